/** @import { Item } from "#web/screen/answers.js" */
/** @import { Screen } from "#web/screen/dom/screen.js" */
import { RULED_OUT } from "#web/screen/answers.js";
import { cellInWords, classesIn, NO_CLASS } from "#web/screen/class-sets.js";
import { find, findButton, onSingleClick, setText } from "#web/screen/dom/elements.js";
import { speak } from "#web/screen/dom/messages.js";
import { NONE_KEY } from "#web/screen/shortcuts.js";
import { guessNote } from "#web/screen/suggestions.js";
import { Ticks } from "#web/screen/ticks.js";

/** What the screen gains where an image may have several classes: ticking, and confirming. */
export class Ticking {
  ticks = new Ticks();
  /** @type {Item | undefined} One that Enter was pressed on, with nothing ticked. */
  #refused;
  #screen;

  /** @param {Screen} screen */
  constructor(screen) {
    this.#screen = screen;
    find("#guess").onclick = () => this.takeGuess();
    find("#none").onclick = onSingleClick(() => this.sayNone());
    find("#confirm-ticks").onclick = onSingleClick(() => this.confirm());
  }

  /**
   * @param {string} name
   * @param {boolean} isTyped A name that is typed is meant, even if it came ticked.
   * @returns {boolean} Whether the image could be seen.
   */
  toggle(name, isTyped = false) {
    return this.#change(() => {
      if (!isTyped || !this.ticks.has(name)) this.ticks.toggle(name);
    });
  }

  takeGuess() {
    this.#change(() => this.ticks.takeGuess());
  }

  /** Returns whether there were ticks to take back. */
  startAgain() {
    return this.ticks.isChanged && this.#change(() => this.ticks.reset());
  }

  confirm() {
    const { cell } = this.ticks;
    if (cell !== null) {
      this.#screen.answer(cell);
      return;
    }
    this.#refused = this.#screen.deck.item;
    this.#screen.render();
  }

  sayNone() {
    this.ticks.reset(); // A new class that was ticked is not to be asked about.
    this.#screen.answer(this.#screen.deck.item?.sought ? RULED_OUT : NO_CLASS);
  }

  /** The classes whose evidence the model may show. */
  get guessed() {
    return classesIn(this.ticks.guess ?? NO_CLASS);
  }

  /**
   * @param {Item | undefined} item
   * @param {string[]} classes
   */
  show(item, classes) {
    this.ticks.show(item, classes);
    const { cell, guess, inWords } = this.ticks;
    if (item !== this.#refused || cell !== null) this.#refused = undefined;

    const isSeeking = Boolean(item?.sought);
    find("#search").hidden = isSeeking;
    find("#guess").hidden = guess === null || isSeeking;
    setText(find("#guess .name"), cellInWords(guess ?? NO_CLASS));
    setText(find("#guess small"), guessNote(item?.confidence ?? null));

    const none = findButton("#none");
    none.hidden = isSeeking;
    none.disabled = !item;
    none.ariaPressed = String(cell === NO_CLASS);

    const confirm = findButton("#confirm-ticks");
    confirm.disabled = !item;
    confirm.className = cell === null ? "" : "primary";
    setText(find("#confirm-ticks .name"), inWords ? `Confirm: ${inWords}` : "Confirm");
    setText(find("#unticked"), this.#refused ? whyNot(this.#refused) : "");
  }

  /** @param {() => void} change */
  #change(change) {
    if (!this.#screen.isSeen) return false;
    change();
    this.#screen.render();
    const { cell } = this.ticks;
    speak(cell === null ? "Nothing is ticked." : `Ticked: ${cellInWords(cell)}.`);
    return true;
  }
}

/** @param {Item} item */
function whyNot({ sought }) {
  const otherwise = sought ? "Space if it is not there" : `“${NONE_KEY}” if there is none`;
  return `Not labelled yet. Tick ${sought ? `“${sought}”` : "a class"}, or press ${otherwise}.`;
}
