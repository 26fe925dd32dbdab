// The label file that a batch is saved as.

/** @import { Item } from "#web/screen/answers.js" */
import { isLabel, SKIPPED } from "#web/screen/answers.js";
import { asCell } from "#web/screen/class-sets.js";

// As `_FORMULA` in _safe_csv.py: a spreadsheet must not run a name as a formula.
const FORMULA = /^(?!-[0-9]+(\.[0-9]+)?$)'*[=+\-@]/;
const NEEDS_QUOTES = /[",;|]|^ /;
const BYTE_ORDER_MARK = "\ufeff"; // Excel needs it to read accents.

/**
 * @param {Item[]} items
 * @param {string[]} [classes] With several labels an image, those that the page has now.
 */
export function toCsv(items, classes) {
  const extraNames = Object.keys(items[0].extras).filter((name) => name !== "audited");
  const header = ["path", "label", ...(classes ? ["asked_about"] : []), "skipped", ...extraNames];
  const rows = items.map(({ path, answer, asked, extras }) => [
    path,
    isLabel(answer) ? answer : "",
    ...(classes ? [isLabel(answer) ? askedAbout(asked, classes) : ""] : []),
    answer === SKIPPED ? "yes" : "",
    ...extraNames.map((name) => extras[name]),
  ]);
  const text = [header, ...rows].map((row) => `${row.map(cell).join(",")}\r\n`).join("");
  return /\P{ASCII}/u.test(text) ? BYTE_ORDER_MARK + text : text;
}

/**
 * @param {Item["asked"]} asked It may name a class that was a slip, and has gone.
 * @param {string[]} classes
 */
function askedAbout(asked, classes) {
  return asCell(classes.filter((name) => asked?.includes(name)));
}

/** @param {string} text */
function cell(text) {
  const safe = FORMULA.test(text) ? `'${text}` : text;
  return NEEDS_QUOTES.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
}
