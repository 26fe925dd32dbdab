// Class names as people type them, and the wording that the pages share.

/**
 * As `tidy` in _records.py.
 * @param {string} text
 */
export function tidy(text) {
  return text
    .normalize("NFC")
    .replace(/[\u200b\ufeff]/g, "")
    .replace(/[\s\p{Cc}]+/gu, " ")
    .trim();
}

/**
 * "Cat" typed beside "cat" means the class that is there.
 * @param {string} typed
 * @param {string[]} names
 */
export function knownAs(typed, names) {
  return names.includes(typed) ? typed : names.find((name) => gist(name) === gist(typed));
}

/** @param {string} name */
function gist(name) {
  const folded = name.normalize("NFKC").toLowerCase();
  return folded.replace(/[.,;]+$/, "");
}

/** @type {(a: string, b: string) => number} */
export const byName = (a, b) => a.localeCompare(b, undefined, { numeric: true });

/** @type {(n: number, word: string) => string} */
export const counted = (n, word) => `${n.toLocaleString("en")} ${word}${n === 1 ? "" : "s"}`;

/** @param {string} name */
export const notAClass = (name) => `“${name}” is not one of the classes given with --classes.`;

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));
