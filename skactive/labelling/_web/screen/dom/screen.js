/** @import { Answer, Classes, Edit, Item, Renaming, Step } from "#web/screen/answers.js" */
/** @import { Listeners } from "#web/screen/dom/picker.js" */
import { answerText, isLabel, isOpen, passFor, storedOf } from "#web/screen/answers.js";
import { Deck } from "#web/screen/deck.js";
import { DigitRun } from "#web/screen/digit-run.js";
import { element, find, findButton, onSingleClick } from "#web/screen/dom/elements.js";
import { setUpKeyboard } from "#web/screen/dom/keyboard.js";
import { notify, retireNotice, speak } from "#web/screen/dom/messages.js";
import { Picker } from "#web/screen/dom/picker.js";
import { setUpRenaming } from "#web/screen/dom/rename-dialog.js";
import { Slot } from "#web/screen/dom/storage.js";
import { Strip } from "#web/screen/dom/strip.js";
import { Ticking } from "#web/screen/dom/ticking.js";
import { Viewer } from "#web/screen/dom/viewer.js";
import { ClassKeys } from "#web/screen/keys.js";
import { counted } from "#web/screen/text.js";

/**
 * @typedef {object} Store All that differs between the pages that show the screen.
 * @property {string} folderKey Pages that share it give a class the same key.
 * @property {boolean} areFixed Whether no class may be added.
 * @property {boolean} isMultiLabel Whether an image may have several classes, or none.
 * @property {() => Classes} classes
 * @property {(item: Item, position: number) => string} caption
 * @property {() => Item[]} strip The images in the row under the large one.
 * @property {() => End} end What is shown after the last image.
 * @property {(step: Step, isUndo: boolean) => void} save
 * @property {(renaming: Renaming) => Edit[]} editsToRename Throws if that cannot be done.
 * @property {() => [name: string, place: number][] | undefined} [places] They fix the keys.
 * @property {() => void} [beforeShowing] May answer the image whose turn it is, and move on.
 */

/** @typedef {{ title: string, text: string, action?: { name: string, run: () => void } }} End */

const N_PRELOADED = 8;

/** The labelling screen, which shows one image at a time. */
export class Screen {
  deck = new Deck();
  digitRun = new DigitRun();
  viewer = new Viewer();
  #strip = new Strip((item) => this.go(this.deck.items.indexOf(item)));

  /** @param {Store} store */
  constructor(store) {
    this.store = store;
    this.keys = new ClassKeys(new Slot(`keys:${store.folderKey}`));
    this.ticking = store.isMultiLabel ? new Ticking(this) : undefined;
    /** @type {Listeners} */
    const listeners = {
      onPick: (name, isTyped) => this.ticking?.toggle(name, isTyped) ?? this.answer(name),
      onNewName: () => this.#takeDigitsAsText(),
      onLeave: () => this.digitRun.end(),
    };
    this.picker = new Picker(this.keys, store.areFixed, listeners, this.ticking?.ticks);
    find("#skip").onclick = onSingleClick(() => this.answer(passFor(this.deck.item)));
    find("#back").onclick = () => this.go(this.deck.position - 1);
    find("#forward").onclick = () => this.go(this.deck.position + 1);
    find("#clear").onclick = () => this.answer(null);
    find("#undo").onclick = () => this.undo();
    find("#notice button").onclick = () => notify("");
    setUpKeyboard(this);
    this.openRenaming = setUpRenaming(this);
  }

  /** Nothing is answered before it has been seen. */
  get isSeen() {
    const { item } = this.deck;
    return item !== undefined && this.viewer.isLoaded(item);
  }

  /**
   * @param {Answer} answer
   * @returns {boolean} Whether the answer was taken.
   */
  answer(answer) {
    const { item } = this.deck;
    if (!item || !this.isSeen) return false;
    // Clearing takes back the ticks first, and only then the answer.
    if (answer === null && this.ticking?.startAgain()) return false;
    const step = this.deck.answer(answer, this.ticking?.ticks.asked);
    if (!step) return false;
    this.ticking?.ticks.reset();
    this.#save(step);
    speak(`${inWords(item)}. ${this.#describe()}`);
    return true;
  }

  /** @param {Step} step */
  commit(step) {
    this.deck.commit(step);
    this.#save(step);
  }

  undo() {
    const undone = this.deck.undo();
    if (!undone) return;
    const { step, isShown } = undone;
    if (step.renaming) this.keys.pass(step.renaming.to, step.renaming.from);
    this.#save(step, true);
    const tell = isShown ? speak : notify;
    tell(`Undone: ${stepInWords(step)}.`);
  }

  /** @param {number} time When the first letter was pressed. */
  beginTyping(time) {
    this.digitRun.noteTyping(time);
    if (!this.deck.item) this.#takeDigitsAsText(); // They answered the last image.
    this.picker.focus();
  }

  /** @param {number} position */
  go(position) {
    this.deck.go(position);
    this.render();
    this.announce();
  }

  announce() {
    speak(this.#describe());
  }

  render() {
    this.store.beforeShowing?.();
    const { item, items, position } = this.deck;
    const classes = this.store.classes();
    this.ticking?.show(item, [...classes.keys()]);
    this.viewer.show(item, this.ticking?.guessed);
    for (const next of items.slice(position, position + N_PRELOADED)) this.viewer.preload(next);
    this.picker.show(classes, item, this.store.places?.());
    find("#end").hidden = Boolean(item);
    if (!item) renderEnd(this.store.end());
    find("#path").textContent = item ? this.store.caption(item, position) : "";
    renderButtons(this.deck, this.ticking?.ticks.isChanged);
    this.#strip.show(this.store.strip(), item);
  }

  /** @param {Step} step */
  #save(step, isUndo = false) {
    retireNotice();
    this.store.save(step, isUndo);
    this.render();
  }

  /** The digits that came just before were the start of a name, so their labels are undone. */
  #takeDigitsAsText() {
    const { text, nAnswers } = this.digitRun.end();
    for (let count = 0; count < nAnswers; count += 1) this.undo();
    if (text) this.picker.prepend(text);
  }

  #describe() {
    const { item, position } = this.deck;
    if (!item) return this.store.end().title;
    const caption = this.store.caption(item, position);
    const suggestion = this.ticking?.ticks.inWords ?? this.picker.suggestion;
    return suggestion ? `${caption}. Enter gives ${suggestion}.` : caption;
  }
}

/** @param {Item} item */
function inWords(item) {
  if (isOpen(item)) return "Cleared";
  return isLabel(item.answer) ? `Labelled ${item.answer}` : `Marked as ${answerText(item)}`;
}

/** @param {Step} step */
function stepInWords({ edits, renaming, grid }) {
  if (renaming) return `renaming “${renaming.from}” to “${renaming.to}”`;
  return grid ? counted(edits.length, "label") : edits[0].item.path;
}

/** @param {Item | undefined} item */
function passInWords(item) {
  if (item?.sought) return `Not ${item.sought}`;
  return item && (item.extras.current || storedOf(item)) ? "Drop label" : "Skip";
}

/** @param {Deck} deck */
function renderButtons({ item, items, position, canUndo }, hasNewTicks = false) {
  const skip = findButton("#skip");
  find("#skip .name").textContent = passInWords(item);
  skip.ariaPressed = String(item?.answer === passFor(item));
  skip.disabled = !item;
  findButton("#clear").disabled = !item || (isOpen(item) && !hasNewTicks);
  findButton("#undo").disabled = !canUndo;
  findButton("#back").disabled = position === 0;
  findButton("#forward").disabled = position >= items.length - Number(items.some(isOpen));
}

/** @param {End} end */
function renderEnd({ title, text, action }) {
  const [heading, paragraph, row] = find("#end").children;
  // A button that is made again loses the focus.
  if (heading.textContent !== title) {
    row.replaceChildren();
    if (action) {
      const onclick = onSingleClick(action.run);
      row.append(element("button", { className: "primary", onclick }, action.name));
    }
  }
  heading.textContent = title;
  paragraph.textContent = text;
}
