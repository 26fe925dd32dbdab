/** @import { OddOnes } from "#web/live/odd-ones.js" */
/** @import { Server } from "#web/live/server.js" */
/** @import { Answer, Item } from "#web/screen/answers.js" */
/** @import { Screen } from "#web/screen/dom/screen.js" */
import { confirmingInWords, editsFor, emptyInWords } from "#web/live/grids.js";
import { Latest } from "#web/live/latest.js";
import { gapsIn } from "#web/screen/answers.js";
import { element, find, onSingleClick } from "#web/screen/dom/elements.js";
import { speak } from "#web/screen/dom/messages.js";
import { counted, messageOf } from "#web/screen/text.js";

const PAGE_SIZE = 120;

/** Many images at once: the guesses of one class to confirm, or its labels to look through. */
export class Gallery {
  /** @type {number | null} The version of the model that had nothing for the grid. */
  emptyFor = null;
  #confirm = find("#confirm");
  #latest = new Latest();
  /** @type {Item[] | null} The grid that the button would confirm. */
  #grid = null;
  #screen;
  #server;
  #oddOnes;

  /**
   * @param {Screen} screen
   * @param {Server} server
   * @param {OddOnes} oddOnes
   */
  constructor(screen, server, oddOnes) {
    this.#screen = screen;
    this.#server = server;
    this.#oddOnes = oddOnes;
  }

  /**
   * @param {string} name
   * @param {string} view
   * @param {() => void} [onDone] In place of the next grid.
   */
  async showGuesses(name, view = "grid", onDone) {
    const { api, state, unsaved } = this.#server;
    const passed = [...this.#oddOnes.paths, ...unsaved.map(({ item }) => item.path)];
    const offers = await this.#load(api.offer(view, name, passed));
    if (!offers) return;
    if (!offers.length && state) this.emptyFor = state.modelVersion;
    const scope = this.#isMultiLabel ? { sought: name } : {};
    const items = offers.map((offer) => api.asItem({ ...offer, ...scope }, "label"));
    this.#oddOnes.mark(items, name);
    if (onDone && !items.length) onDone();
    else this.showGrid(items, name, view, onDone);
  }

  /**
   * @param {Item[]} items
   * @param {string} name
   * @param {string} view
   * @param {() => void} [onDone]
   */
  showGrid(items, name, view, onDone) {
    this.close();
    this.#grid = items;
    const pictures = items.map((item) => pictureOf(item, "eager"));
    // An image that has not loaded has not been seen.
    const seen = () => items.filter((_, at) => pictures[at].naturalWidth);
    const recount = () => {
      if (this.#grid !== items) return;
      this.#confirm.textContent = confirmingInWords(seen(), name, this.#isMultiLabel);
      this.#confirm.hidden = !items.length;
    };
    const tiles = items.map((item, at) => {
      pictures[at].onload = recount;
      return gridTile(item, pictures[at], () => {
        this.#oddOnes.toggle(item, name);
        recount();
      });
    });
    this.#confirm.onclick = onSingleClick(async () => {
      const edits = editsFor(seen(), name);
      this.#oddOnes.takeFrom(items, name);
      this.#screen.commit({ edits, grid: { name, items, view } });
      const images = counted(edits.length, "image");
      speak(this.#isMultiLabel ? `Answered for ${images}.` : `Labelled ${images} ${name}.`);
      if (onDone) return onDone();
      await this.showGuesses(name, view);
      this.focus();
    });
    recount();
    fill(tiles, emptyInWords(name, view, this.#isMultiLabel));
  }

  /**
   * @param {Answer} answer
   * @param {(item: Item) => void} onOpen
   */
  async showLabels(answer, onOpen, size = PAGE_SIZE) {
    const pending = this.#server.api.answered(answer, size + 1);
    const items = await this.#load(pending, size > PAGE_SIZE);
    if (!items) return;
    const names = [...this.#server.classes().keys()];
    const tiles = items.slice(0, size).map((item) => labelTile(item, names, onOpen));
    if (size < items.length) {
      const onclick = () => this.showLabels(answer, onOpen, 2 * size);
      tiles.push(element("button", { onclick }, "Show more"));
    }
    fill(tiles, "There are no labels here yet.");
  }

  focus() {
    find("#tiles").querySelector("button")?.focus();
  }

  close() {
    this.#latest.cancel();
    this.#grid = null;
    this.emptyFor = null;
    this.#confirm.hidden = true;
  }

  get #isMultiLabel() {
    return this.#screen.store.isMultiLabel;
  }

  /**
   * Wait for a reply, which is null if it failed or another request has been made since.
   * @template T
   * @param {Promise<T>} pending
   */
  #load(pending, keepsTiles = false) {
    this.close();
    if (!keepsTiles) fill([], "Looking…");
    return this.#latest.wait(pending).catch((error) => {
      fill([], messageOf(error));
      return null;
    });
  }
}

/**
 * @param {Item} item
 * @param {HTMLImageElement} picture
 * @param {() => void} toggle
 */
function gridTile(item, picture, toggle) {
  // A tile is pressed to tick the class that is sought, or else to pick it out as odd.
  const pressed = () => String(item.sought ? !item.isOdd : item.isOdd);
  const tile = element("button", { title: item.path, ariaPressed: pressed() }, picture);
  if (item.sought) tile.dataset.sought = item.sought;
  tile.onclick = () => {
    toggle();
    tile.ariaPressed = pressed();
  };
  return tile;
}

/**
 * @param {Item} item
 * @param {string[]} names
 * @param {(item: Item) => void} onOpen
 */
function labelTile(item, names, onOpen) {
  const tile = element("button", { title: item.path }, pictureOf(item, "lazy"));
  tile.onclick = () => onOpen(item);
  const notes = [];
  if (item.purpose === "audit") notes.push("audit");
  if (gapsIn(item, names).length) notes.push("in part");
  if (notes.length) tile.append(element("small", {}, notes.join(", ")));
  return tile;
}

/**
 * @param {Item} item
 * @param {"eager" | "lazy"} loading
 */
function pictureOf(item, loading) {
  return element("img", { loading, src: item.small, alt: item.path });
}

/**
 * @param {HTMLElement[]} tiles
 * @param {string} otherwise
 */
function fill(tiles, otherwise) {
  const children = tiles.length ? tiles : [element("p", {}, otherwise)];
  find("#tiles").replaceChildren(...children);
}
