// Answers of several classes, as class_sets.py writes them.

/** @import { Renaming } from "#web/screen/answers.js" */
import { knownAs } from "#web/screen/text.js";

/**
 * @typedef {object} ClassSet
 * @property {string} cell The classes that an image holds.
 * @property {string[] | null} asked Any other class is not known. Null is every class.
 */

const BETWEEN = "|";
export const NO_CLASS = "(none)";

/** @param {Iterable<string>} names */
export const asCell = (names) => [...new Set(names)].sort(byCodePoint).join(BETWEEN) || NO_CLASS;

/** @param {string} cell */
export const classesIn = (cell) => (cell === NO_CLASS ? [] : cell.split(BETWEEN));

/** @param {string} cell */
export const cellInWords = (cell) => classesIn(cell).join(", ") || "no class";

/**
 * Whether the image holds a class; null if that is not known.
 * @param {ClassSet | null | undefined} set
 * @param {string} name
 */
export function says(set, name) {
  if (!set) return null;
  if (classesIn(set.cell).includes(name)) return true;
  return !set.asked || set.asked.includes(name) ? false : null;
}

/**
 * @param {ClassSet | null | undefined} set
 * @param {string[]} names
 */
export const unknownIn = (set, names) => names.filter((name) => says(set, name) === null);

/**
 * The classes that some of the cells hold, and others do not.
 * @param {string[]} cells
 */
export function disputedIn(cells) {
  const sets = cells.map(classesIn);
  return [...new Set(sets.flat())].filter((name) => !sets.every((set) => set.includes(name)));
}

/**
 * @param {string} cell
 * @param {Renaming} renaming
 */
export function renamedCell(cell, { from, to }) {
  return asCell(classesIn(cell).map((name) => (name === from ? to : name)));
}

/**
 * @param {string[]} asked
 * @param {Renaming} renaming
 * @param {boolean} isMerge A merged class is known to be absent only if both its parts were.
 */
export function renamedAsked(asked, { from, to }, isMerge = false) {
  const others = asked.filter((name) => name !== from && name !== to);
  const nParts = asked.length - others.length;
  return nParts >= (isMerge ? 2 : 1) ? [...others, to] : others;
}

/**
 * Why a name cannot be one of a cell's classes; empty if it can.
 * @param {string} name
 */
export function faultOf(name) {
  if (name.includes(BETWEEN)) return `A class's name cannot contain “${BETWEEN}”.`;
  return knownAs(name, [NO_CLASS]) ? `“${NO_CLASS}” stands for an image of no class.` : "";
}

/**
 * As Python sorts. JavaScript's own order differs from it beyond U+FFFF.
 * @param {string} a
 * @param {string} b
 */
function byCodePoint(a, b) {
  let at = 0;
  while (at < a.length && a[at] === b[at]) at += 1;
  return (a.codePointAt(at) ?? -1) - (b.codePointAt(at) ?? -1);
}
