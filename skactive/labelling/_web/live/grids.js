// What confirming a grid means. With several labels an image, its odd ones are answered too.

/** @import { Edit, Item } from "#web/screen/answers.js" */
import { RULED_OUT } from "#web/screen/answers.js";

/**
 * @param {Item[]} seen
 * @param {string} name
 * @returns {Edit[]}
 */
export function editsFor(seen, name) {
  return seen.flatMap((item) => {
    const edit = { item, was: null, answer: item.isOdd ? RULED_OUT : name };
    if (item.sought) return [{ ...edit, asked: [name] }];
    return item.isOdd ? [] : [edit];
  });
}

/**
 * @param {Item[]} seen
 * @param {string} name
 * @param {boolean} isMultiLabel
 */
export function confirmingInWords(seen, name, isMultiLabel) {
  const nOf = seen.filter(({ isOdd }) => !isOdd).length;
  if (!isMultiLabel) return `Confirm ${nOf} as ${name}`;
  return `Confirm ${nOf} with ${name}, ${seen.length - nOf} without`;
}

/**
 * @param {string} name
 * @param {string} view
 * @param {boolean} isMultiLabel
 */
export function emptyInWords(name, view, isMultiLabel) {
  if (!isMultiLabel) return `No other image is guessed to be ${name}. Find looks further.`;
  return `No ${view === "gaps" ? "answered" : "other"} image is left to ask about ${name}.`;
}
