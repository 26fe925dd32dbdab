/**
 * One value in the browser's storage. A browser may forbid storage, or have no room in it.
 * @template T
 */
export class Slot {
  #key;
  #area;

  /**
   * @param {string} name
   * @param {"localStorage" | "sessionStorage"} area The second is one tab's own.
   */
  constructor(name, area = "localStorage") {
    this.#area = area;
    this.#key = `skactive:${name}`;
  }

  /** @returns {T | null} */
  get() {
    try {
      return JSON.parse(window[this.#area].getItem(this.#key) ?? "null");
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
      window[this.#area].setItem(this.#key, JSON.stringify(value));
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
