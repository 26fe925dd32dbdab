/** @import { Server } from "#web/live/server.js" */
/** @import { View } from "#web/live/views.js" */
/** @import { Item, Offer } from "#web/screen/answers.js" */
/** @import { Screen } from "#web/screen/dom/screen.js" */
import { Refusal } from "#web/live/api.js";
import { VIEWS } from "#web/live/views.js";
import { gapsIn, isOpen } from "#web/screen/answers.js";
import { unknownIn } from "#web/screen/class-sets.js";

const N_AHEAD = 8; // With fewer images waiting, more are asked for.
const N_FIXED = 3; // These stay when a new model picks others, so a key never waits for one.
const N_BEHIND = 40; // As far back as the arrows go.

/** Keeps the next images of a view loaded behind the one on the screen. */
export class Queue {
  isExhausted = false;
  #isAsking = false;
  #isStale = false;
  /** @type {number | null | undefined} That of the model which was asked last. */
  #modelVersion;
  /** @type {Set<string>} */
  #broken = new Set();
  #screen;
  #server;
  #view;
  #name;
  #items;
  #notify;

  /**
   * Takes over the screen's deck.
   * @param {Screen} screen
   * @param {Server} server
   * @param {object} options
   * @param {View} options.view
   * @param {string} options.name The class to find.
   * @param {Item[]} options.first The images to begin with.
   * @param {(text: string) => void} options.notify
   */
  constructor(screen, server, { view, name, first, notify }) {
    this.#screen = screen;
    this.#server = server;
    this.#view = view;
    this.#name = name;
    this.#items = [...first];
    this.#notify = notify;
    screen.deck.items = this.#items;
    screen.deck.goToFirstOpen();
  }

  /** Give the image whose turn it is its audit's label, if it has one, and so on with the next. */
  takeAuditLabels() {
    if (!VIEWS[this.#view].takesAuditLabels || !this.#hasDeck) return;
    const edits = [];
    for (let item = this.#deck.item; item && this.#isFree(item); item = this.#deck.item) {
      item.answer = item.extras.audited;
      item.mustAsk = true; // The user may yet clear it.
      if (item.known) item.asked = item.known.asked;
      edits.push({
        item,
        was: null,
        answer: item.answer,
        ...(item.known && { asked: item.asked }),
      });
      this.#deck.goToNextOpen();
    }
    if (edits.length) this.#server.send({ edits }); // No key gave these, so Undo passes them by.
  }

  /**
   * Ask for more if few images are left, or if a newer model may pick others.
   * @param {number | null} modelVersion
   */
  async update(modelVersion) {
    const ahead = this.#items.slice(this.#deck.position).filter(isOpen);
    if (modelVersion === this.#modelVersion && ahead.length >= N_AHEAD) return;
    this.#modelVersion = modelVersion;
    await this.#refill();
  }

  get #deck() {
    return this.#screen.deck;
  }

  /** Another view may have taken the deck while a request was on its way. */
  get #hasDeck() {
    return this.#deck.items === this.#items;
  }

  get #purpose() {
    return VIEWS[this.#view].purpose ?? "label";
  }

  /** @param {Item} item */
  #isFree(item) {
    const isWhole = !item.known || !unknownIn(item.known, this.#classNames()).length;
    return isOpen(item) && Boolean(item.extras.audited) && !item.mustAsk && isWhole;
  }

  /** The images that were answered here before a class was added. They may be offered again. */
  #outdated() {
    if (this.#purpose === "review") return [];
    const scoped = this.#items.filter((item) => item.asked && item !== this.#deck.item);
    const unsaved = this.#server.unsaved.map(({ item }) => item);
    return scoped.filter(
      (item) => !unsaved.includes(item) && gapsIn(item, this.#classNames()).length,
    );
  }

  #classNames() {
    return [...this.#server.classes().keys()];
  }

  async #refill() {
    this.#isStale = this.#isAsking;
    if (this.#isAsking) return;
    this.#isAsking = true;
    try {
      const offers = await this.#server.api.offer(this.#view, this.#name, this.#passed());
      if (this.#hasDeck) this.#merge(offers);
    } catch (error) {
      // The banner tells of any other fault.
      if (error instanceof Refusal) this.#notify(error.message);
    }
    this.#isAsking = false;
    if (this.#isStale) await this.#refill();
  }

  /** The paths that the server should not offer, though it may take them to be open. */
  #passed() {
    const done = this.#items.filter((item, at) => !isOpen(item) || at < this.#deck.position);
    const unsaved = this.#server.unsaved.map(({ item }) => item);
    const outdated = this.#outdated();
    const held = [...done, ...unsaved].filter(
      (item) => item.purpose === this.#purpose && !outdated.includes(item),
    );
    return [...this.#broken, ...held.map((item) => item.path)];
  }

  /** @param {Offer[]} offers */
  #merge(offers) {
    const { item: shown, position } = this.#deck;
    const later = this.#items.slice(position + 1).filter((item) => isOpen(item) && !item.isOdd);
    const spare = byPath(later.slice(N_FIXED));
    const again = this.#outdated().filter(({ path }) => offers.some((each) => each.path === path));
    const kept = this.#items.filter((item) => !spare.has(item.path) && !again.includes(item));
    const keptByPath = byPath(kept);
    const fresh = [];
    for (const offer of offers) {
      const { path, predicted, confidence } = offer;
      const item = keptByPath.get(path);
      // A guess that changed under the user's eyes might be taken by mistake.
      if (item && item !== shown) Object.assign(item, { predicted, confidence });
      // But a random check must lose its guess even so.
      if (item && offer.extras.check) Object.assign(item, offer);
      if (item || this.#broken.has(path)) continue;
      const loaded = spare.get(path);
      const isSamePicture = loaded && loaded.checksum === offer.checksum;
      fresh.push(isSamePicture ? Object.assign(loaded, offer) : this.#newItem(offer));
    }
    const nForgotten = Math.max(0, position - N_BEHIND);
    this.#items.splice(0, this.#items.length, ...kept.slice(nForgotten), ...fresh);
    this.isExhausted = offers.length === 0;
    this.#keepShowing(shown);
  }

  /** @param {Offer} offer */
  #newItem(offer) {
    const item = this.#server.api.asItem(offer, this.#purpose);
    if (VIEWS[this.#view].seeksClass) item.sought = this.#name;
    this.#screen.viewer.preload(item).onerror = () => this.#drop(item);
    return item;
  }

  /** @param {Item} item One whose picture did not load. */
  async #drop(item) {
    if (!this.#hasDeck || !this.#items.includes(item)) return;
    const shown = this.#deck.item;
    this.#deck.remove([item]);
    this.#broken.add(item.path);
    this.#keepShowing(shown);
    // Ask why. If the server was away, or the file was swapped, the path may come again.
    const fault = await this.#server.api.fetch(item.image).catch((error) => error);
    if (fault instanceof Refusal) this.#notify(fault.message);
    else this.#broken.delete(item.path);
  }

  /** @param {Item | undefined} item */
  #keepShowing(item) {
    const isStillThere = item && this.#deck.goTo(item);
    if (!isStillThere) this.#deck.goToFirstOpen();
    this.#screen.render();
    if (this.#deck.item !== item) this.#screen.announce();
  }
}

/** @param {Item[]} items */
function byPath(items) {
  return new Map(items.map((item) => [item.path, item]));
}
