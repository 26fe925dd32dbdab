/**
 * One value in the browser's storage. A browser may forbid storage, or have no room in it.
 * @template T
 */
export class Slot {
  #key;

  /** @param {string} name */
  constructor(name) {
    this.#key = `skactive:${name}`;
  }

  /** @returns {T | null} */
  get() {
    try {
      return JSON.parse(localStorage.getItem(this.#key) ?? "null");
    } catch {
      return null;
    }
  }

  /**
   * Returns whether the value was kept.
   * @param {T} value
   */
  set(value) {
    try {
      localStorage.setItem(this.#key, JSON.stringify(value));
      return true;
    } catch {
      return false;
    }
  }

  /** @param {() => void} onChange Called when another tab sets the value. */
  watch(onChange) {
    addEventListener("storage", (event) => {
      if (event.key === this.#key) onChange();
    });
  }
}
