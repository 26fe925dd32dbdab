/** @import { Answer, Edit, Item, Step } from "#web/screen/answers.js" */
import { isOpen } from "#web/screen/answers.js";

/** The images on the screen, which of them is shown, and the steps that Undo takes back. */
export class Deck {
  /** @type {Item[]} */
  items = [];
  /** One past the last item is the end, where keys do nothing. */
  position = 0;
  /** @type {Step[]} */
  #history = [];

  /** @returns {Item | undefined} */
  get item() {
    return this.items[this.position];
  }

  /** @returns {readonly Step[]} */
  get history() {
    return this.#history;
  }

  get canUndo() {
    return this.#history.length > 0;
  }

  /**
   * The end can be reached only once every image has an answer.
   * @param {number} position
   */
  go(position) {
    const last = this.items.some(isOpen) ? this.items.length - 1 : this.items.length;
    this.position = Math.max(0, Math.min(position, last));
  }

  goToFirstOpen() {
    const first = this.items.findIndex(isOpen);
    this.position = first < 0 ? this.items.length : first;
  }

  /**
   * Returns whether the item is in the deck.
   * @param {Item} item
   */
  goTo(item) {
    const position = this.items.indexOf(item);
    if (position >= 0) this.position = position;
    return position >= 0;
  }

  /**
   * Answer the image that is shown, and move on unless that cleared it.
   * @param {Answer} answer
   * @returns {Step | null} Null if there was nothing to do.
   */
  answer(answer) {
    const { item } = this;
    if (!item || (answer === null && isOpen(item))) return null;
    const step = { edits: [{ item, was: item.answer, answer }] };
    this.commit(step);
    if (answer !== null) this.goToNextOpen();
    return step;
  }

  /** @param {Step} step */
  commit(step) {
    this.#history.push(step);
    apply(step.edits);
  }

  /** Returns the step that was taken back, and whether its image is now shown. */
  undo() {
    const step = this.#history.pop();
    if (!step) return null;
    const { edits, renaming } = step;
    apply(edits.map(inverse));
    const isShown = !renaming && edits.length === 1 && this.goTo(edits[0].item);
    return { step, isShown };
  }

  /**
   * Take back a step that could not be kept.
   * @param {Step} step
   */
  revert(step) {
    const { edits } = step;
    this.#history = this.#history.filter((each) => each !== step);
    apply(edits.map(inverse));
    if (edits.length) this.goTo(edits[0].item);
  }

  /**
   * Take images out. The one that is shown stays so, unless it is among them.
   * @param {Item[]} unwanted
   */
  remove(unwanted) {
    const shown = this.item;
    const kept = this.items.filter((item) => !unwanted.includes(item));
    this.items.splice(0, this.items.length, ...kept);
    const isStillThere = shown && this.goTo(shown);
    if (!isStillThere) this.goToFirstOpen();
  }

  goToNextOpen() {
    const next = this.items.findIndex((item, at) => at > this.position && isOpen(item));
    if (next < 0) this.goToFirstOpen();
    else this.position = next;
  }
}

/** @param {Edit[]} edits */
function apply(edits) {
  for (const { item, answer } of edits) item.answer = answer;
}

/** @param {Edit} edit */
export function inverse({ item, was, answer }) {
  return { item, was: answer, answer: was };
}
