/** @import { Api } from "#web/live/api.js" */
/** @import { Item } from "#web/screen/answers.js" */
/** @import { Slot } from "#web/screen/dom/storage.js" */
import { OddOnes } from "#web/live/odd-ones.js";
import { isOpen } from "#web/screen/answers.js";

/**
 * @typedef {object} Kept
 * @property {[place: string, items: Item[]][]} trails
 * @property {Item[]} waiting
 * @property {[string, boolean][]} clicks
 */

export const N_IN_STRIP = 16; // Before the image that is shown.

/** What only this tab knows, and a reload must not lose: the strips, and the grid's odd ones. */
export class Memory {
  oddOnes = new OddOnes();
  /** @type {Map<string, Item[]>} */
  #trails = new Map();
  #slot;

  /**
   * @param {Slot<Kept>} slot
   * @param {Api} api
   */
  constructor(slot, api) {
    this.#slot = slot;
    const kept = slot.get();
    if (!kept) return;
    /** @param {Item[]} items */
    const revived = (items) => items.map((item) => api.asItem(item, item.purpose ?? "label"));
    this.#trails = new Map(kept.trails.map(([place, items]) => [place, revived(items)]));
    for (const item of revived(kept.waiting)) this.oddOnes.add(item);
    this.oddOnes.clicks = new Map(kept.clicks);
  }

  /**
   * The images that were answered last in a view.
   * @param {string} place
   */
  trail(place) {
    return lastAnswered(this.#trails.get(place) ?? []);
  }

  /**
   * @param {string} place
   * @param {Item[]} items The list that the view goes on changing.
   */
  track(place, items) {
    this.#trails.set(place, items);
  }

  items() {
    return [...this.#trails.values(), this.oddOnes.waiting].flat();
  }

  keep() {
    this.#slot.set({
      trails: [...this.#trails.keys()].map((place) => [place, this.trail(place)]),
      waiting: this.oddOnes.waiting.filter(isOpen),
      clicks: [...this.oddOnes.clicks],
    });
  }
}

/** @param {Item[]} items */
function lastAnswered(items) {
  return items.filter((item) => !isOpen(item)).slice(-N_IN_STRIP);
}
