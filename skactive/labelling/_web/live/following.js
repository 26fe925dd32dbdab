// Keeping a tab's images true to the store, which other tabs and programs change too.

/** @import { Standing } from "#web/live/api.js" */
/** @import { Answer, Item, Renaming, Step } from "#web/screen/answers.js" */
/** @import { ClassSet } from "#web/screen/class-sets.js" */
import { isOpen, namesIn, RULED_OUT } from "#web/screen/answers.js";
import { renamedAsked, renamedCell } from "#web/screen/class-sets.js";

/**
 * @param {Renaming} renaming
 * @param {Item[]} items
 * @param {readonly Step[]} history
 */
export function followRenaming(renaming, items, history, isMultiLabel = false) {
  const { from, to } = renaming;
  /** @type {<T extends Answer | undefined>(name: T) => T | string} */
  const renamed = (name) => {
    if (!namesIn(name ?? null, isMultiLabel).includes(from)) return name;
    return isMultiLabel ? renamedCell(String(name), renaming) : to;
  };
  /** @param {{ asked?: string[] | null }} holder */
  const renameAsked = (holder) => {
    holder.asked &&= renamedAsked(holder.asked, renaming);
  };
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
    renameAsked(item);
    if (item.known) {
      item.known.cell = renamed(item.known.cell);
      renameAsked(item.known);
    }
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
  const { answer, audited, isRuledOut, known, hasGaps = false } = standing;
  const stored = answer ?? (isRuledOut ? RULED_OUT : null);
  if (known !== undefined) {
    // Its ticks must not change under the user's eyes.
    if (isOpen(item) && isShown) return true;
    followKnown(item, known, stored);
  }
  if (audited) item.extras.audited = audited;
  else delete item.extras.audited;
  if (!isOpen(item)) {
    item.answer = stored;
    return true;
  }
  // The user may be about to answer it. The store then keeps both answers, for Review.
  if (isShown) return true;
  return stored === (item.extras.current ?? null) || (hasGaps && item.purpose !== "review");
}

/**
 * An answered item keeps what was known before its answer, since clearing goes back to that.
 * @param {Item} item
 * @param {ClassSet | null} known
 * @param {Answer} stored
 */
function followKnown(item, known, stored) {
  if (isOpen(item) || stored === null) {
    item.known = known;
    return;
  }
  const hasLeftAudit = item.extras.audited && item.purpose !== "audit";
  if (hasLeftAudit) item.known = null;
  if (known) item.asked = known.asked;
}
