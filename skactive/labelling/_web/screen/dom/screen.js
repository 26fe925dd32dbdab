/** @import { Answer, Classes, Edit, Item } from "#web/screen/answers.js" */
import { isOpen, SKIPPED } from "#web/screen/answers.js";
import { Deck } from "#web/screen/deck.js";
import { element, find, findButton, onSingleClick } from "#web/screen/dom/elements.js";
import { setUpKeyboard } from "#web/screen/dom/keyboard.js";
import { notify, speak } from "#web/screen/dom/messages.js";
import { Picker } from "#web/screen/dom/picker.js";
import { setUpRenaming } from "#web/screen/dom/rename-dialog.js";
import { Slot } from "#web/screen/dom/storage.js";
import { Strip } from "#web/screen/dom/strip.js";
import { Viewer } from "#web/screen/dom/viewer.js";
import { ClassKeys } from "#web/screen/keys.js";
import { counted } from "#web/screen/text.js";

/**
 * @typedef {object} Store All that differs between the pages that show the screen.
 * @property {string} folderKey Pages that share it give a class the same key.
 * @property {boolean} areFixed Whether no class may be added.
 * @property {() => Classes} classes
 * @property {(item: Item, position: number) => string} caption
 * @property {() => Item[]} strip The images in the row under the large one.
 * @property {() => End} end What is shown after the last image.
 * @property {(edits: Edit[], isUndo: boolean) => void} save
 * @property {(name: string) => Item[] | Promise<Item[]>} itemsOf A class's images, to rename it.
 */

/** @typedef {{ title: string, text: string, action?: { name: string, run: () => void } }} End */

const N_PRELOADED = 8;

/** The labelling screen, which shows one image at a time. */
export class Screen {
  deck = new Deck();
  viewer = new Viewer();
  #strip = new Strip((item) => this.go(this.deck.items.indexOf(item)));

  /** @param {Store} store */
  constructor(store) {
    this.store = store;
    this.keys = new ClassKeys(new Slot(`keys:${store.folderKey}`));
    this.picker = new Picker(this.keys, store.areFixed, (name) => this.answer(name));
    find("#skip").onclick = onSingleClick(() => this.answer(SKIPPED));
    find("#clear").onclick = () => this.answer(null);
    find("#undo").onclick = () => this.undo();
    find("#notice button").onclick = () => notify("");
    setUpKeyboard(this);
    setUpRenaming(this);
  }

  /**
   * Nothing is answered before it has been seen.
   * @param {Answer} answer
   * @returns {boolean} Whether the answer was taken.
   */
  answer(answer) {
    const { item } = this.deck;
    if (!item || !this.viewer.isLoaded(item)) return false;
    const edits = this.deck.answer(answer);
    if (!edits) return false;
    this.#save(edits);
    speak(`${inWords(answer)}. ${this.#describe()}`);
    return true;
  }

  /** @param {Edit[]} edits */
  commit(edits) {
    this.deck.commit(edits);
    this.#save(edits);
  }

  undo() {
    const undone = this.deck.undo();
    if (!undone) return;
    const { edits, isShown } = undone;
    const what = edits.length > 1 ? counted(edits.length, "label") : edits[0].item.path;
    const tell = isShown ? speak : notify;
    tell(`Undone: ${what}.`);
    this.#save(edits, true);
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
    const { item, items, position } = this.deck;
    this.viewer.show(item);
    for (const next of items.slice(position, position + N_PRELOADED)) this.viewer.preload(next);
    this.picker.show(this.store.classes(), item);
    find("#end").hidden = Boolean(item);
    if (!item) renderEnd(this.store.end());
    find("#path").textContent = item ? this.store.caption(item, position) : "";
    renderButtons(this.deck);
    this.#strip.show(this.store.strip(), item);
  }

  /** @param {Edit[]} edits */
  #save(edits, isUndo = false) {
    this.store.save(edits, isUndo);
    this.render();
  }

  #describe() {
    const { item, position } = this.deck;
    if (!item) return this.store.end().title;
    const caption = this.store.caption(item, position);
    const { suggestion } = this.picker;
    return suggestion ? `${caption}. Enter gives ${suggestion}.` : caption;
  }
}

/** @param {Answer} answer */
function inWords(answer) {
  if (answer === null) return "Cleared";
  return answer === SKIPPED ? "Skipped" : `Labelled ${answer}`;
}

/** @param {Deck} deck */
function renderButtons({ item, canUndo }) {
  const skip = findButton("#skip");
  const [words] = skip.childNodes;
  words.textContent = item?.extras.current ? "Drop label " : "Skip ";
  skip.ariaPressed = String(item?.answer === SKIPPED);
  skip.disabled = !item;
  findButton("#clear").disabled = !item || isOpen(item);
  findButton("#undo").disabled = !canUndo;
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
