// What Enter could answer: the classes that match what is typed, or else the guess.

/** @import { Item } from "#web/screen/answers.js" */
import { isLabel } from "#web/screen/answers.js";
import { knownAs, notAClass } from "#web/screen/text.js";

/** @typedef {{ name: string, note?: string }} Suggestion */

const MAX_MATCHES = 6;
export const NEW_CLASS = "new class";

/**
 * @param {string} typed
 * @param {string[]} names
 * @param {boolean} areFixed Whether no class may be added.
 * @returns {Suggestion[]}
 */
export function matches(typed, names, areFixed) {
  const wanted = plain(typed);
  const known = knownAs(typed, names);
  /** @param {string} name */
  const rank = (name) => (name === known ? -1 : plain(name).indexOf(wanted));
  const found = names
    .filter((name) => name === known || rank(name) >= 0)
    .sort((a, b) => rank(a) - rank(b) || a.length - b.length)
    .slice(0, MAX_MATCHES)
    .map((name) => ({ name }));
  if (known !== undefined || areFixed) return found;
  // Only an abbreviation comes before the name as typed: "defect" is not "no defect".
  const completions = found.filter(({ name }) => abbreviates(typed, name));
  const others = found.filter((each) => !completions.includes(each));
  return [...completions, { name: typed, note: NEW_CLASS }, ...others];
}

/**
 * Whether the text is no part of any class's name.
 * @param {string} typed
 * @param {string[]} names
 */
export const matchesNothing = (typed, names) => matches(typed, names, true).length === 0;

/**
 * What to ask before Enter completes a text that may be a name itself, as "car" beside "carrot".
 * @param {string} typed
 * @param {Suggestion[]} suggestions
 */
export function questionFor(typed, suggestions) {
  const isInDoubt = suggestions.findIndex(({ note }) => note === NEW_CLASS) > 0;
  if (!isInDoubt) return "";
  const [{ name }] = suggestions;
  return `Not labelled yet. Press Enter again for “${name}”, or choose “${typed}” as a new class.`;
}

/**
 * The label that is there comes first, so that in a review Enter keeps it.
 * @param {Item} item
 * @param {string[]} names
 * @returns {Suggestion[]}
 */
export function guesses({ answer, predicted, confidence, extras }, names) {
  const current = isLabel(answer) ? answer : extras.current;
  const suggestions = current ? [{ name: current, note: "current label" }] : [];
  if (predicted !== null && predicted !== current && names.includes(predicted)) {
    suggestions.push({ name: predicted, note: guessNote(confidence) });
  }
  return suggestions;
}

/** @param {number | null} confidence */
export function guessNote(confidence) {
  return confidence === null ? "guess" : `guess, ${Math.round(100 * confidence)}%`;
}

/**
 * What to say when there is nothing to choose.
 * @param {string} typed
 * @param {string[]} names
 * @param {Suggestion[]} suggestions
 */
export function hintFor(typed, names, suggestions) {
  if (typed) return suggestions.length ? "" : notAClass(typed);
  if (names.length) return "";
  return "There are no classes yet. Type what this image shows, and press Enter.";
}

/**
 * Whether the text begins a word of the name, and stops short of that word's last letter.
 * @param {string} typed
 * @param {string} name
 */
function abbreviates(typed, name) {
  const [before, after] = plain(name).split(plain(typed));
  return !/[\p{L}\p{N}]$/u.test(before) && /^\p{L}/u.test(after);
}

/** @param {string} text */
function plain(text) {
  return text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();
}
