/** @import { Item } from "#web/screen/answers.js" */
import { isOpen } from "#web/screen/answers.js";

/** The images that were picked out of a grid as wrongly guessed. */
export class OddOnes {
  /** @type {Item[]} They wait to be labelled one at a time. */
  waiting = [];
  /** @type {Set<string>} No grid offers these again. */
  paths = new Set();

  /** @param {Item[]} grid */
  takeFrom(grid) {
    for (const item of grid.filter(({ isOdd }) => isOdd)) {
      item.predicted = null; // Or Enter would give the guess that was just turned down.
      this.waiting.push(item);
      this.paths.add(item.path);
    }
  }

  dropAnswered() {
    this.waiting = this.waiting.filter(isOpen);
  }
}
