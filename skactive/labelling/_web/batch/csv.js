// The label file that a batch is saved as.

/** @import { Item } from "#web/screen/answers.js" */
import { isLabel, SKIPPED } from "#web/screen/answers.js";

// As `_FORMULA` in _safe_csv.py: a spreadsheet must not run a name as a formula.
const FORMULA = /^(?!-[0-9]+(\.[0-9]+)?$)'*[=+\-@]/;
const NEEDS_QUOTES = /[",;|]|^ /;
const BYTE_ORDER_MARK = "\ufeff"; // Excel needs it to read accents.

/** @param {Item[]} items */
export function toCsv(items) {
  const extraNames = Object.keys(items[0].extras).filter((name) => name !== "audited");
  const header = ["path", "label", "skipped", ...extraNames];
  const rows = items.map(({ path, answer, extras }) => [
    path,
    isLabel(answer) ? answer : "",
    answer === SKIPPED ? "yes" : "",
    ...extraNames.map((name) => extras[name]),
  ]);
  const text = [header, ...rows].map((row) => `${row.map(cell).join(",")}\r\n`).join("");
  return /\P{ASCII}/u.test(text) ? BYTE_ORDER_MARK + text : text;
}

/** @param {string} text */
function cell(text) {
  const safe = FORMULA.test(text) ? `'${text}` : text;
  return NEEDS_QUOTES.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
}
