/** @import { Panel, View } from "#web/live/views.js" */
/** @import { Answer, Renaming, Step } from "#web/screen/answers.js" */
import { hasClass, VIEWS } from "#web/live/views.js";
import { isLabel, SKIPPED } from "#web/screen/answers.js";

/** Which view is open, on which class, and whether it has to be filled afresh. */
export class Navigation {
  /** @type {View} */
  view = "label";
  /** @type {Answer} The class of Grid, Find and Classes. */
  chosen = null;
  /** Whether the form that draws an audit was asked for. */
  wantsDraw = false;
  /** @type {string | null} What the view depended on when it was filled. */
  #filledAs = null;

  /**
   * @param {View} view
   * @param {Answer} chosen
   */
  open(view, chosen = this.chosen) {
    this.view = view;
    this.chosen = chosen;
    this.wantsDraw = false;
    this.expire();
  }

  /** The view and its class, as one name. */
  get place() {
    return JSON.stringify([this.view, hasClass(this.view) ? this.chosen : null]);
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
    const listsSkipped = VIEWS[this.view].shows === "labels" && this.chosen === SKIPPED;
    if (!isThere && !listsSkipped) this.chosen = names[0] ?? SKIPPED;
  }

  /** @param {Renaming} renaming */
  follow({ from, to }) {
    if (this.chosen === from) this.chosen = to;
  }

  /**
   * @param {Step} step One that was taken, or undone.
   * @param {boolean} isOnScreen Whether it concerns only an image of the view's queue.
   */
  noteStep({ renaming }, isOnScreen) {
    const { shows, listsLabels } = VIEWS[this.view];
    if (shows === "labels" || (listsLabels && (renaming || !isOnScreen))) this.expire();
  }

  /**
   * Returns whether the view is to be filled now, and takes it that the caller then does so.
   * @param {Panel} panel
   * @param {boolean} isSaving
   */
  claimFill(panel, isSaving) {
    // Labels are listed once the edits to them are on disk.
    if (isSaving && VIEWS[this.view].listsLabels) return false;
    const now = `${panel} ${this.place}`;
    const isStale = now !== this.#filledAs;
    this.#filledAs = now;
    return isStale;
  }
}
