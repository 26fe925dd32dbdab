// What Enter could answer: the classes that match what is typed, or else the guess.

/** @import { Item } from "#web/screen/answers.js" */
import { knownAs, notAClass } from "#web/screen/text.js";

/** @typedef {{ name: string, note?: string }} Suggestion */

const MAX_MATCHES = 6;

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
  const canAdd = known === undefined && !areFixed;
  return canAdd ? [...found, { name: typed, note: "new class" }] : found;
}

/**
 * The label that is there comes first, so that in a review Enter keeps it.
 * @param {Item} item
 * @param {string[]} names
 * @returns {Suggestion[]}
 */
export function guesses({ answer, predicted, confidence, extras }, names) {
  const current = answer || extras.current;
  const suggestions = current ? [{ name: current, note: "current label" }] : [];
  if (predicted !== null && predicted !== current && names.includes(predicted)) {
    const note = confidence === null ? "guess" : `guess, ${Math.round(100 * confidence)}%`;
    suggestions.push({ name: predicted, note });
  }
  return suggestions;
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

/** @param {string} text */
function plain(text) {
  return text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();
}
