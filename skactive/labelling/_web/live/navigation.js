/** @import { Panel, View } from "#web/live/views.js" */
/** @import { Answer, Edit } from "#web/screen/answers.js" */
import { isLabel, SKIPPED } from "#web/screen/answers.js";

/** Which view is open, on which class, and whether it has to be filled afresh. */
export class Navigation {
  /** @type {View} */
  view = "label";
  /** @type {Answer} The class of Grid, Find and Classes. */
  chosen = null;
  /** @type {string | null} What the view depended on when it was filled. */
  #filledAs = null;

  /**
   * @param {View} view
   * @param {Answer} chosen
   */
  open(view, chosen = this.chosen) {
    this.view = view;
    this.chosen = chosen;
    this.expire();
  }

  expire() {
    this.#filledAs = null;
  }

  /**
   * Choose the first class if the chosen one is gone. Only Classes lists the skipped images.
   * @param {string[]} names
   */
  chooseAmong(names) {
    const isThere = isLabel(this.chosen) && names.includes(this.chosen);
    const listsSkipped = this.view === "classes" && this.chosen === SKIPPED;
    if (!isThere && !listsSkipped) this.chosen = names[0] ?? SKIPPED;
  }

  /**
   * @param {Edit[]} edits
   * @param {boolean} isUndo
   */
  noteEdits(edits, isUndo) {
    const { view } = this;
    const isRenaming = view === "review" && edits[0].item.purpose !== "review";
    if (view === "classes" || isRenaming || (view === "grid" && isUndo)) this.expire();
  }

  /**
   * Returns whether the view is to be filled now, and takes it that the caller then does so.
   * @param {Panel} panel
   * @param {boolean} isSaving
   */
  claimFill(panel, isSaving) {
    const { view } = this;
    // Labels are listed once the edits to them are on disk.
    if (isSaving && (view === "classes" || view === "review")) return false;
    const hasClass = view === "grid" || view === "find" || view === "classes";
    const now = JSON.stringify([view, panel, hasClass ? this.chosen : null]);
    const isStale = now !== this.#filledAs;
    this.#filledAs = now;
    return isStale;
  }
}
