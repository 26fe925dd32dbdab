/** @import { Server } from "#web/live/server.js" */
/** @import { Answer, Item } from "#web/screen/answers.js" */
/** @import { Screen } from "#web/screen/dom/screen.js" */
import { OddOnes } from "#web/live/odd-ones.js";
import { element, find, onSingleClick } from "#web/screen/dom/elements.js";
import { speak } from "#web/screen/dom/messages.js";
import { counted, messageOf } from "#web/screen/text.js";

const PAGE_SIZE = 120;

/** Many images at once: the guesses of one class to confirm, or its labels to look through. */
export class Gallery {
  oddOnes = new OddOnes();
  /** @type {number | null} The version of the model that had nothing for the grid. */
  emptyFor = null;
  #confirm = find("#confirm");
  #request = 0;
  #screen;
  #server;

  /**
   * @param {Screen} screen
   * @param {Server} server
   */
  constructor(screen, server) {
    this.#screen = screen;
    this.#server = server;
  }

  /** @param {Answer} name */
  async showGuesses(name) {
    const { api, state, unsaved } = this.#server;
    const passed = [...this.oddOnes.paths, ...unsaved.map(({ item }) => item.path)];
    const offers = await this.#latest(api.offer("grid", name, passed));
    if (!offers) return;
    if (!offers.length && state) this.emptyFor = state.modelVersion;
    const items = offers.map((offer) => api.asItem(offer, "label"));
    this.#showGrid(items, name);
  }

  /**
   * @param {Answer} answer
   * @param {(item: Item) => void} onOpen
   */
  async showLabels(answer, onOpen) {
    const items = await this.#latest(this.#server.api.answered(answer));
    if (items) showPage(items, PAGE_SIZE, onOpen);
  }

  focus() {
    find("#tiles").querySelector("button")?.focus();
  }

  close() {
    this.#request += 1;
    this.emptyFor = null;
    this.#confirm.hidden = true;
  }

  /**
   * @param {Item[]} items
   * @param {Answer} name
   */
  #showGrid(items, name) {
    const request = this.#request;
    const pictures = items.map((item) => pictureOf(item, "eager"));
    // An image that has not loaded has not been seen.
    const confirmed = () => items.filter((item, at) => !item.isOdd && pictures[at].naturalWidth);
    const recount = () => {
      this.#confirm.textContent = `Confirm ${confirmed().length} as ${name}`;
      this.#confirm.hidden = !items.length || request !== this.#request;
    };
    const tiles = items.map((item, at) => gridTile(item, pictures[at], recount));
    this.#confirm.onclick = onSingleClick(async () => {
      const edits = confirmed().map((item) => ({ item, was: null, answer: name }));
      this.oddOnes.takeFrom(items);
      if (edits.length) this.#screen.commit(edits);
      speak(`Labelled ${counted(edits.length, "image")} ${name}.`);
      await this.showGuesses(name);
      this.focus();
    });
    recount();
    fill(tiles, `No other image is guessed to be ${name}. Find looks further.`);
  }

  /**
   * Wait for a reply, which is null if it failed or another request has been made since.
   * @template T
   * @param {Promise<T>} pending
   */
  async #latest(pending) {
    this.close();
    const request = this.#request;
    fill([], "Looking…");
    try {
      const reply = await pending;
      return request === this.#request ? reply : null;
    } catch (error) {
      fill([], messageOf(error));
      return null;
    }
  }
}

/**
 * @param {Item} item
 * @param {HTMLImageElement} picture
 * @param {() => void} onChange
 */
function gridTile(item, picture, onChange) {
  const tile = element("button", { title: item.path, ariaPressed: "false" }, picture);
  tile.onclick = () => {
    item.isOdd = !item.isOdd;
    tile.ariaPressed = String(item.isOdd);
    onChange();
  };
  picture.onload = onChange;
  return tile;
}

/**
 * @param {Item[]} items
 * @param {number} size
 * @param {(item: Item) => void} onOpen
 */
function showPage(items, size, onOpen) {
  const tiles = items.slice(0, size).map((item) => {
    const tile = element("button", { title: item.path }, pictureOf(item, "lazy"));
    tile.onclick = () => onOpen(item);
    if (item.purpose === "audit") tile.append(element("small", {}, "audit"));
    return tile;
  });
  if (size < items.length) {
    const onclick = () => showPage(items, 2 * size, onOpen);
    tiles.push(element("button", { onclick }, "Show more"));
  }
  fill(tiles, "There are no labels here yet.");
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
