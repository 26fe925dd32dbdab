/** @import { Item } from "#web/screen/answers.js" */
import { answerText, isLabel, isOpen } from "#web/screen/answers.js";
import { element, find, setText } from "#web/screen/dom/elements.js";

/** The row of small images under the large one, each with its answer. */
export class Strip {
  #row = find("#strip");
  /** @type {WeakMap<Item, HTMLButtonElement>} */
  #tiles = new WeakMap();
  /** @type {Item | undefined} */
  #scrolledTo;
  #onChoose;

  /** @param {(item: Item) => void} onChoose */
  constructor(onChoose) {
    this.#onChoose = onChoose;
  }

  /**
   * @param {Item[]} items
   * @param {Item | undefined} current
   */
  show(items, current) {
    const tiles = items.map((item) => this.#tile(item, item === current));
    const shown = this.#row.children;
    const isSame = tiles.length === shown.length && tiles.every((tile, at) => tile === shown[at]);
    if (!isSame) this.#row.replaceChildren(...tiles);
    if (current && current !== this.#scrolledTo) {
      this.#tiles.get(current)?.scrollIntoView({ block: "nearest", inline: "nearest" });
    }
    this.#scrolledTo = current;
  }

  /**
   * @param {Item} item
   * @param {boolean} isCurrent
   */
  #tile(item, isCurrent) {
    const tile = this.#tiles.get(item) ?? this.#newTile(item);
    const [, caption] = tile.children;
    tile.className = isOpen(item) || isLabel(item.answer) ? "" : "skipped";
    tile.ariaCurrent = String(isCurrent);
    setText(caption, answerText(item));
    return tile;
  }

  /** @param {Item} item */
  #newTile(item) {
    const tile = element(
      "button",
      { title: item.path, tabIndex: -1, onclick: () => this.#onChoose(item) },
      element("img", { src: item.small ?? item.image, alt: item.path }),
      element("span", { className: "name" }),
    );
    this.#tiles.set(item, tile);
    return tile;
  }
}
