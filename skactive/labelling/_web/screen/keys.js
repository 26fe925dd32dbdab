/** @import { Slot } from "#web/screen/dom/storage.js" */
import { byName } from "#web/screen/text.js";

const DIGITS = "1234567890"; // In the keyboard's order.

/** The digit that labels with each class. A class keeps its digit from round to round. */
export class ClassKeys {
  /** @type {Map<string, string>} */
  #keys = new Map();
  /** @type {string[]} */
  #names = [];
  #slot;

  /** @param {Slot<[name: string, key: string][]>} slot */
  constructor(slot) {
    this.#slot = slot;
  }

  /** @param {string} name */
  keyOf(name) {
    return this.#keys.get(name) ?? "";
  }

  /** @param {string} key */
  classOf(key) {
    return [...this.#keys].find(([, each]) => each === key)?.[0];
  }

  /** The classes by their keys, and then those with none by name. */
  inOrder() {
    /** @param {string} name */
    const place = (name) =>
      this.#keys.has(name) ? DIGITS.indexOf(this.keyOf(name)) : DIGITS.length;
    return [...this.#names].sort((a, b) => place(a) - place(b) || byName(a, b));
  }

  /**
   * @param {string[]} names
   * @param {[name: string, place: number][]} [places] A server's, which hold in every browser.
   */
  assign(names, places) {
    this.#names = names;
    this.#keys = deal(names, places ? keysAt(places) : new Map([...this.#stored(), ...this.#keys]));
    this.#store(this.#keys);
  }

  /**
   * A class that takes another's place takes its key.
   * @param {string} from
   * @param {string} to
   */
  pass(from, to) {
    const key = this.keyOf(from);
    if (!key || this.#names.includes(to)) return;
    this.#keys.set(to, key);
    this.#store([[to, key]]);
  }

  #stored() {
    return this.#slot.get() ?? [];
  }

  /** @param {Iterable<[string, string]>} pairs */
  #store(pairs) {
    this.#slot.set([...new Map([...this.#stored(), ...pairs])]);
  }
}

/** @param {[name: string, place: number][]} places */
function keysAt(places) {
  return new Map(places.map(([name, place]) => [name, DIGITS.charAt(place)]));
}

/**
 * @param {string[]} names
 * @param {Map<string, string>} earlier
 */
function deal(names, earlier) {
  // A digit that begins a longer name is left for typing.
  const beginnings = names.filter((name) => name.length > 1).map((name) => name[0]);
  const free = new Set([...DIGITS].filter((digit) => !beginnings.includes(digit)));
  /** @type {((name: string) => string | undefined)[]} */
  const wishes = [(name) => name, (name) => earlier.get(name), () => [...free][0]];
  /** @type {Map<string, string>} */
  const keys = new Map();
  for (const wish of wishes) {
    for (const name of names) {
      const key = wish(name);
      if (keys.has(name) || !key || !free.has(key)) continue;
      keys.set(name, key);
      free.delete(key);
    }
  }
  return keys;
}
