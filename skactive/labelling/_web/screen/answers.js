// What the labelling screen deals in: images, their answers, and changes to those.

/** @import { ClassSet } from "#web/screen/class-sets.js" */
import { classesIn, unknownIn } from "#web/screen/class-sets.js";

/**
 * @typedef {string | typeof SKIPPED | typeof RULED_OUT | null} Answer
 * A class's name, or with several labels an image their cell; null while there is none.
 */

/**
 * @typedef {object} Offer An image to label, as `as_item` in __init__.py gives it.
 * @property {string} path
 * @property {string | null} predicted
 * @property {number | null} confidence
 * @property {Record<string, string>} extras A review's `current` or `disputed` labels, the label
 *   that it was given when `audited`, and so on.
 * @property {string} [checksum] That of its picture, by which a server knows it.
 * @property {ClassSet | null} [known] With several labels an image, what had been said of it.
 */

/**
 * @typedef {object} ItemState
 * @property {Answer} answer
 * @property {string[] | null} [asked] With several labels an image, the classes that it covers.
 * @property {string} image The address of its picture.
 * @property {string} [small] That of a smaller one, for tiles.
 * @property {string} [original] That of the whole file, for zooming.
 * @property {(name: string) => string} [evidenceFor] That of the picture, lit where the model
 *   finds a class.
 * @property {string} [purpose] What its answer is for: "label", "review" or "audit".
 * @property {boolean} [isOdd] Whether it was the odd one out in a grid: not of its class.
 * @property {string} [sought] The class that Find offered it as, or the only one that it is asked
 *   about.
 * @property {boolean} [mustAsk] Whether its audit's label may no longer answer for it.
 */

/** @typedef {Offer & ItemState} Item */

/**
 * @typedef {object} Edit
 * @property {Item} item
 * @property {Answer} was
 * @property {Answer} answer
 * @property {string[] | null} [asked] With several labels an image, the classes that it covers.
 * @property {string[] | null} [wasAsked]
 */

/** @typedef {{ from: string, to: string }} Renaming */

/**
 * @typedef {object} Step What one Undo takes back.
 * @property {Edit[]} edits
 * @property {Renaming} [renaming]
 * @property {{ name: string, items: Item[], view: string }} [grid] The grid that it confirmed.
 */

/** @typedef {Map<string, number | null>} Classes Each one's count of labels, if that is known. */

export const SKIPPED = false;
export const RULED_OUT = true; // Not of the class that is sought, and open to any other.

/** @param {Answer} answer */
export const isLabel = (answer) => typeof answer === "string";

/** @param {Item} item */
export const isOpen = (item) => item.answer === null;

/**
 * @param {Answer} answer
 * @param {boolean} isMultiLabel
 */
export function namesIn(answer, isMultiLabel) {
  if (!isLabel(answer)) return [];
  return isMultiLabel ? classesIn(answer) : [answer];
}

/**
 * With several labels an image, the latest that a person has said of it.
 * @param {Item} item
 * @returns {ClassSet | null}
 */
export function saidOf({ answer, asked = null, known, extras }) {
  if (isLabel(answer)) return { cell: answer, asked };
  return known ?? (extras.current ? { cell: extras.current, asked: null } : null);
}

/**
 * With several labels an image, the earlier answer that the item's own would replace.
 * @param {Item} item
 */
export function storedOf({ known, extras, purpose }) {
  const isAnotherPlace = extras.audited && purpose !== "audit";
  return isAnotherPlace ? null : known;
}

/**
 * The classes that an image's own answer leaves unknown.
 * @param {Item} item
 * @param {string[]} names
 */
export function gapsIn(item, names) {
  return isLabel(item.answer) && item.asked && !item.sought ? unknownIn(saidOf(item), names) : [];
}

/**
 * An answer as a tile's caption gives it.
 * @param {Item} item
 */
export function answerText({ answer, sought }) {
  if (answer === SKIPPED) return "skipped";
  return answer === RULED_OUT ? `not ${sought}` : (answer ?? "");
}

/**
 * What Space answers.
 * @param {Item | undefined} item
 */
export const passFor = (item) => (item?.sought ? RULED_OUT : SKIPPED);
