// Keeping a tab's images true to the store, which other tabs and programs change too.

/** @import { Standing } from "#web/live/api.js" */
/** @import { Answer, Item, Renaming, Step } from "#web/screen/answers.js" */
import { isOpen, RULED_OUT } from "#web/screen/answers.js";

/**
 * @param {Renaming} renaming
 * @param {Item[]} items
 * @param {readonly Step[]} history
 */
export function followRenaming({ from, to }, items, history) {
  /** @type {<T extends Answer | undefined>(name: T) => T | string} */
  const renamed = (name) => (name === from ? to : name);
  const edits = history.flatMap((step) => step.edits);
  const grids = history.flatMap(({ grid }) => grid ?? []);
  const past = [...edits.map(({ item }) => item), ...grids.flatMap((grid) => grid.items)];
  for (const grid of grids) grid.name = renamed(grid.name);
  for (const edit of edits) {
    edit.was = renamed(edit.was);
    edit.answer = renamed(edit.answer);
  }
  for (const item of [...items, ...past]) {
    item.answer = renamed(item.answer);
    item.predicted = renamed(item.predicted);
    item.sought = renamed(item.sought);
    for (const [name, labels] of Object.entries(item.extras)) {
      item.extras[name] = labels.split("\n").map(renamed).join("\n");
    }
  }
}

/**
 * Give an item the answer that the store has. Returns whether it still belongs in its view.
 * @param {Item} item
 * @param {Standing | null} standing Null if the picture has gone, or has left the audit.
 * @param {boolean} isShown
 */
export function followStanding(item, standing, isShown) {
  if (!standing) return false;
  const { answer, audited, isRuledOut } = standing;
  if (audited) item.extras.audited = audited;
  else delete item.extras.audited;
  const stored = answer ?? (isRuledOut ? RULED_OUT : null);
  if (!isOpen(item)) {
    item.answer = stored;
    return true;
  }
  // The user may be about to answer it. The store then keeps both answers, for Review.
  if (isShown) return true;
  return stored === (item.extras.current ?? null);
}
