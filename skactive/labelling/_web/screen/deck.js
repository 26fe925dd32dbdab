/** @import { Answer, Edit, Item } from "#web/screen/answers.js" */
import { isOpen } from "#web/screen/answers.js";

/** The images on the screen, which of them is shown, and the edits that Undo takes back. */
export class Deck {
  /** @type {Item[]} */
  items = [];
  /** One past the last item is the end, where keys do nothing. */
  position = 0;
  /** @type {Edit[][]} */
  #history = [];

  /** @returns {Item | undefined} */
  get item() {
    return this.items[this.position];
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
   * @returns {Edit[] | null} Null if there was nothing to do.
   */
  answer(answer) {
    const { item } = this;
    if (!item || (answer === null && isOpen(item))) return null;
    const edits = [{ item, was: item.answer, answer }];
    this.commit(edits);
    if (answer !== null) this.#goToNextOpen();
    return edits;
  }

  /** @param {Edit[]} edits One Undo takes them all back. */
  commit(edits) {
    this.#history.push(edits);
    apply(edits);
  }

  /** Returns the edits that took the last ones back, and whether their image is now shown. */
  undo() {
    const edits = this.#history.pop()?.map(inverse);
    if (!edits) return null;
    apply(edits);
    const isShown = edits.length === 1 && this.goTo(edits[0].item);
    return { edits, isShown };
  }

  /**
   * Take back edits that could not be kept.
   * @param {Edit[]} edits
   */
  revert(edits) {
    this.#history = this.#history.filter((each) => each !== edits);
    apply(edits.map(inverse));
    this.goTo(edits[0].item);
  }

  #goToNextOpen() {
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
function inverse({ item, was, answer }) {
  return { item, was: answer, answer: was };
}
