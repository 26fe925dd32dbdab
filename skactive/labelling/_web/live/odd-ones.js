/** @import { Item } from "#web/screen/answers.js" */
import { isOpen } from "#web/screen/answers.js";
import { says } from "#web/screen/class-sets.js";

/** The images that were picked out of a grid as wrongly guessed. */
export class OddOnes {
  /** @type {Item[]} They wait to be labelled one at a time. */
  waiting = [];
  /** @type {Map<string, boolean>} Whether an image is odd, by the clicks on unconfirmed grids. */
  clicks = new Map();
  /** @type {Set<string>} No grid offers these again. */
  paths = new Set();

  /**
   * Mark a new grid as the user left it, or else as the audit has it, or else as it is guessed.
   * @param {Item[]} grid
   * @param {string} name
   */
  mark(grid, name) {
    for (const item of grid) {
      const { audited = name } = item.extras;
      const isOf = item.sought
        ? (says(item.known, name) ?? item.predicted === name)
        : audited === name;
      item.isOdd = this.clicks.get(clickOn(item, name)) ?? !isOf;
    }
  }

  /**
   * @param {Item} item
   * @param {string} name
   */
  toggle(item, name) {
    item.isOdd = !item.isOdd;
    this.clicks.set(clickOn(item, name), item.isOdd);
  }

  /**
   * @param {Item[]} grid One that is confirmed.
   * @param {string} name
   */
  takeFrom(grid, name) {
    for (const item of grid) this.clicks.delete(clickOn(item, name));
    // Where the grid asked only about its own class, "no" is the whole answer.
    for (const item of grid.filter(({ isOdd, sought }) => isOdd && !sought)) {
      item.predicted = null; // Or Enter would give the guess that was just turned down.
      item.mustAsk = item.extras.audited === name;
      this.add(item);
    }
  }

  /** @param {Item} item */
  add(item) {
    this.waiting.push(item);
    this.paths.add(item.path);
  }

  /** @param {Item[]} items Those that are to wait no longer. */
  release(items) {
    for (const { path } of items) this.paths.delete(path);
    this.waiting = this.waiting.filter((item) => !items.includes(item));
  }

  dropAnswered() {
    this.waiting = this.waiting.filter(isOpen);
  }
}

/** @type {(item: Item, name: string) => string} */
const clickOn = ({ path, checksum }, name) => JSON.stringify([path, checksum, name]);
