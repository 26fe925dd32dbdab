// What the labelling screen deals in: images, their answers, and changes to those.

/** @typedef {string | typeof SKIPPED | null} Answer A class's name; null while there is none. */

/**
 * @typedef {object} Offer An image to label, as `as_item` in __init__.py gives it.
 * @property {string} path
 * @property {string | null} predicted
 * @property {number | null} confidence
 * @property {Record<string, string>} extras A review's `current` or `disputed` labels, and so on.
 */

/**
 * @typedef {object} ItemState
 * @property {Answer} answer
 * @property {string} image The address of its picture.
 * @property {string} [small] That of a smaller one, for tiles.
 * @property {string} [original] That of the whole file, for zooming.
 * @property {string} [purpose] What its answer is for: "label", "review" or "audit".
 * @property {boolean} [isOdd] Whether it was the odd one out in a grid.
 */

/** @typedef {Offer & ItemState} Item */
/** @typedef {{ item: Item, was: Answer, answer: Answer }} Edit */
/** @typedef {Map<string, number | null>} Classes Each one's count of labels, if that is known. */

export const SKIPPED = false;

/** @param {Answer} answer */
export const isLabel = (answer) => typeof answer === "string";

/** @param {Item} item */
export const isOpen = (item) => item.answer === null;
