/** @import { Answer, Edit, Item, Step } from "#web/screen/answers.js" */
import { isOpen } from "#web/screen/answers.js";

/** The images on the screen, which of them is shown, and the steps that Undo takes back. */
export class Deck {
  /** @type {Item[]} */
  items = [];
  /** One past the last item is the end, where keys do nothing. */
  position = 0;
  /** @type {(item: Item) => boolean} Which images an answer moves on to. */
  isDue = isOpen;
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
    const first = this.items.findIndex(this.isDue);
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
   * @param {string[]} [asked] With several labels an image, the classes that were shown.
   * @returns {Step | null} Null if there was nothing to do.
   */
  answer(answer, asked) {
    const { item } = this;
    if (!item || (answer === null && isOpen(item))) return null;
    const scope = asked && { asked, wasAsked: item.asked ?? null };
    const step = { edits: [{ item, was: item.answer, answer, ...scope }] };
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
    const next = this.items.findIndex((item, at) => at > this.position && this.isDue(item));
    if (next < 0) this.goToFirstOpen();
    else this.position = next;
  }
}

/** @param {Edit[]} edits */
function apply(edits) {
  for (const { item, answer, asked } of edits) {
    item.answer = answer;
    if (asked !== undefined) item.asked = asked;
  }
}

/**
 * @param {Edit} edit
 * @returns {Edit}
 */
export function inverse({ item, was, answer, asked, wasAsked = null }) {
  const scope = asked === undefined ? {} : { asked: wasAsked, wasAsked: asked };
  return { item, was: answer, answer: was, ...scope };
}
