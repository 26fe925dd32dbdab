/** @import { Answer, Classes, Edit, Item, Offer, Renaming } from "#web/screen/answers.js" */
/** @import { Slot } from "#web/screen/dom/storage.js" */
import { gapsIn, isLabel, isOpen, namesIn } from "#web/screen/answers.js";
import { renamedAsked, renamedCell } from "#web/screen/class-sets.js";
import { notAClass } from "#web/screen/text.js";

/**
 * @typedef {object} Settings As `batch_page` in __init__.py gives them.
 * @property {string} key
 * @property {string} name
 * @property {string} purpose
 * @property {(Offer & { image: string })[]} items
 * @property {string[]} classes
 * @property {string} folderKey
 * @property {boolean} areFixed
 * @property {boolean} isMultiLabel
 */

/** @typedef {{ answers: Answer[], added: string[], asked?: Item["asked"][] }} Kept */

/** @type {Record<string, string | undefined>} */
const FLAGS = { review: "--corrections", audit: "--audit" };

/** A batch's answers, and the classes that they add. Both are kept in the browser. */
export class Batch {
  /** @type {string[]} In the order in which they were first given, which is that of their keys. */
  #added = [];
  #settings;
  #slot;

  /**
   * @param {Settings} settings
   * @param {Slot<Kept>} slot
   */
  constructor(settings, slot) {
    this.#settings = settings;
    this.#slot = slot;
    /** @type {Item[]} */
    this.items = settings.items.map((item) => ({ ...item, answer: item.extras.audited || null }));
    if (settings.isMultiLabel) for (const item of this.items) item.asked = settings.classes;
    this.#noteClasses();
  }

  /** The flag with which the next command takes these labels. */
  get flag() {
    return FLAGS[this.#settings.purpose] ?? "--labels";
  }

  /** @returns {Classes} */
  classes() {
    return new Map([...this.#settings.classes, ...this.#added].map((name) => [name, null]));
  }

  tally() {
    const labelled = this.items.filter((item) => isLabel(item.answer)).length;
    const left = this.items.filter(isOpen).length;
    return { labelled, skipped: this.items.length - labelled - left, left };
  }

  /**
   * The classes that were added after an image was answered.
   * @param {Item} item
   */
  gapsIn(item) {
    return gapsIn(item, this.#added);
  }

  /** Take note of the answers as they are now. Returns whether the browser kept them. */
  keep() {
    this.#noteClasses();
    const answers = this.items.map((item) => item.answer);
    const asked = this.#settings.isMultiLabel ? this.items.map((item) => item.asked) : undefined;
    return this.#slot.set({ answers, added: this.#added, asked });
  }

  restore() {
    const kept = this.#slot.get();
    if (!kept) return;
    for (const [at, answer] of kept.answers.entries()) this.items[at].answer = answer;
    for (const [at, asked] of kept.asked?.entries() ?? []) this.items[at].asked = asked;
    this.#added = kept.added;
  }

  /**
   * @param {Renaming} renaming
   * @returns {Edit[]}
   */
  editsToRename({ from, to }) {
    const { areFixed, classes } = this.#settings;
    if (areFixed && !classes.includes(to)) throw new Error(notAClass(to));
    if (!areFixed && classes.includes(from)) {
      throw new Error(
        `“${from}” is in earlier label files. Rename it with --rename in the next command.`,
      );
    }
    const items = this.items.filter((item) => this.#namesOn(item).includes(from));
    if (!items.length) throw new Error(`Nothing is labelled “${from}”.`);
    if (!this.#settings.isMultiLabel) return items.map((item) => ({ item, was: from, answer: to }));
    const isMerge = this.classes().has(to);
    return this.items.flatMap((item) => renamingEdit(item, { from, to }, isMerge) ?? []);
  }

  /** The next round orders its classes as the file first names them, so each keeps its key. */
  inFileOrder() {
    const firsts = this.#added.flatMap(
      (name) => this.items.find((item) => this.#namesOn(item).includes(name)) ?? [],
    );
    return [...new Set([...firsts, ...this.items])];
  }

  /** @param {Item} item */
  #namesOn({ answer }) {
    return namesIn(answer, this.#settings.isMultiLabel);
  }

  #noteClasses() {
    const labels = this.items.flatMap((item) => this.#namesOn(item));
    this.#added = [...new Set([...this.#added, ...labels])]
      .filter((name) => labels.includes(name))
      .filter((name) => !this.#settings.classes.includes(name));
  }
}

/**
 * An image that lacks the class is changed too, since it was asked about it.
 * @param {Item} item
 * @param {Renaming} renaming
 * @param {boolean} isMerge
 * @returns {Edit | null}
 */
function renamingEdit(item, renaming, isMerge) {
  const { answer: was, asked: wasAsked } = item;
  if (!isLabel(was) || !wasAsked) return null;
  const asked = renamedAsked(wasAsked, renaming, isMerge);
  return { item, was, answer: renamedCell(was, renaming), asked, wasAsked };
}
