/** @import { Item } from "#web/screen/answers.js" */
/** @import { Zoom } from "#web/screen/zoom.js" */
import { element, find, findButton } from "#web/screen/dom/elements.js";
import { notify } from "#web/screen/dom/messages.js";
import { confined, FIT, wheelFactor, ZOOM_STEP, zoomed } from "#web/screen/zoom.js";

const DOUBLE_CLICK_ZOOM = 4;

/** The large image, with zoom and pan by wheel, drag, pinch and keys. */
export class Viewer {
  #box = find("#viewer");
  /** @type {Map<number, PointerEvent>} */
  #pointers = new Map();
  /** @type {WeakMap<Item, HTMLImageElement>} */
  #pictures = new WeakMap();
  /** @type {Set<Item>} */
  #sharpening = new Set();
  /** @type {Item | undefined} */
  #item;
  #zoom = FIT;
  #why = findButton("#why");
  /** @type {HTMLImageElement | undefined} The shown item's evidence, once that is asked for. */
  #evidence;
  /** @type {string[]} The classes of the shown item's guess. */
  #guessed = [];
  /** How many of those have had their evidence asked for. */
  #nLit = 0;
  #namesEvidence = false;

  constructor() {
    const box = this.#box;
    box.addEventListener("wheel", (event) => this.#onWheel(event), { passive: false });
    box.ondblclick = (event) => {
      if (this.#zoom.scale > 1) this.fit();
      else this.zoom(DOUBLE_CLICK_ZOOM, event);
    };
    box.onpointerdown = (event) => {
      box.setPointerCapture(event.pointerId);
      this.#pointers.set(event.pointerId, event);
    };
    box.onpointermove = (event) => this.#drag(event);
    box.onpointerup = (event) => this.#pointers.delete(event.pointerId);
    box.onpointercancel = box.onpointerup;
    find("#zoom-in").onclick = () => this.zoom(ZOOM_STEP);
    find("#zoom-out").onclick = () => this.zoom(1 / ZOOM_STEP);
    find("#zoom-fit").onclick = () => this.fit();
    this.#why.onclick = () => this.toggleEvidence();
  }

  /**
   * An item keeps its decoded picture, so that showing it takes no time.
   * @param {Item} item
   */
  preload(item) {
    const picture = this.#pictures.get(item) ?? pictureOf(item, item.image);
    this.#pictures.set(item, picture);
    const hasNewAddress = picture.getAttribute("src") !== item.image;
    if (hasNewAddress && !picture.naturalWidth) picture.src = item.image;
    picture.decode().catch(() => {}); // A broken one is never `isLoaded`.
    return picture;
  }

  /** @param {Item} item */
  isLoaded(item) {
    const picture = this.#pictures.get(item);
    return picture !== undefined && picture.complete && picture.naturalWidth > 0;
  }

  /**
   * @param {Item | undefined} item
   * @param {string[]} [guessed] With several labels an image, the classes of its guess.
   */
  show(item, guessed) {
    this.#guessed = guessed ?? (item?.predicted ? [item.predicted] : []);
    this.#namesEvidence = guessed !== undefined;
    this.#box.hidden = !item;
    find("#zoom").hidden = !item;
    this.#why.hidden = !(item?.predicted && item.evidenceFor && this.#guessed.length);
    if (item === this.#item) return;
    this.#item = item;
    this.#wantEvidence(undefined);
    if (!item) return;
    this.#box.replaceChildren(this.preload(item));
    this.fit();
  }

  /** Show where the evidence lies for each class of the guess in turn, and then the plain image. */
  async toggleEvidence() {
    const item = this.#item;
    if (!item?.predicted || !item.evidenceFor) return;
    const name = this.#guessed.at(this.#nLit);
    if (name === undefined) {
      this.#wantEvidence(undefined);
      this.#swap(this.preload(item));
      if (this.#zoom.scale > 1) this.#sharpen();
      return;
    }
    const lit = pictureOf(item, item.evidenceFor(name));
    lit.alt = `${item.path}, lit where the evidence for ${name} lies`;
    this.#wantEvidence(lit, name);
    await lit.decode().catch(() => {});
    if (lit !== this.#evidence) return;
    this.#why.ariaBusy = "false";
    if (lit.naturalWidth) return this.#swap(lit);
    this.#wantEvidence(undefined);
    this.#swap(this.preload(item)); // The class before it may still be lit.
    notify("The model cannot show its evidence for this image.");
  }

  /** @param {HTMLImageElement | undefined} picture */
  #wantEvidence(picture, name = "") {
    this.#evidence = picture;
    this.#nLit = picture ? this.#nLit + 1 : 0;
    this.#why.textContent = name && this.#namesEvidence ? `Why ${name}?` : "Why?";
    this.#why.ariaPressed = String(Boolean(picture));
    this.#why.ariaBusy = this.#why.ariaPressed; // The first time, the backbones must load.
  }

  /** @param {HTMLImageElement} picture Another picture of the same item, at the same zoom. */
  #swap(picture) {
    this.#box.replaceChildren(picture);
    this.#move(this.#zoom);
  }

  fit() {
    this.#move(FIT);
  }

  /**
   * @param {number} across
   * @param {number} down
   */
  pan(across, down) {
    const { scale, x, y } = this.#zoom;
    this.#move({ scale, x: x + across, y: y + down });
  }

  /**
   * @param {number} factor
   * @param {MouseEvent} [pointer] The point under it, or else the middle, stays where it is.
   */
  zoom(factor, pointer) {
    const box = this.#box.getBoundingClientRect();
    const across = pointer ? pointer.clientX - box.left : box.width / 2;
    const down = pointer ? pointer.clientY - box.top : box.height / 2;
    this.#move(zoomed(this.#zoom, factor, { across, down }));
    if (this.#zoom.scale > 1) this.#sharpen();
  }

  /** Put the original in its preview's place. */
  async #sharpen() {
    const item = this.#item;
    if (!item?.original || this.#sharpening.has(item)) return;
    if (this.#box.firstChild !== this.#pictures.get(item)) return;
    this.#sharpening.add(item);
    const whole = pictureOf(item, item.original);
    await whole.decode().catch(() => {});
    this.#sharpening.delete(item);
    if (item === this.#item && whole.naturalWidth && !this.#evidence) this.#swap(whole);
  }

  /** @param {WheelEvent} event */
  #onWheel(event) {
    event.preventDefault();
    this.zoom(wheelFactor(event.deltaY), event);
  }

  /** @param {PointerEvent} event */
  #drag(event) {
    const last = this.#pointers.get(event.pointerId);
    if (!last) return;
    const other = [...this.#pointers.values()].find((each) => each !== last);
    this.#pointers.set(event.pointerId, event);
    if (other) this.zoom(gap(event, other) / gap(last, other), other);
    else this.pan(event.clientX - last.clientX, event.clientY - last.clientY);
  }

  /** @param {Zoom} zoom */
  #move(zoom) {
    this.#zoom = confined(zoom, this.#box);
    const { scale, x, y } = this.#zoom;
    this.#box.classList.toggle("zoomed", scale > 1);
    const picture = this.#box.querySelector("img");
    if (picture) picture.style.transform = `translate(${x}px, ${y}px) scale(${scale})`;
  }
}

/** @type {(item: Item, src: string) => HTMLImageElement} */
const pictureOf = (item, src) => element("img", { src, alt: item.path, draggable: false });

/** @type {(a: PointerEvent, b: PointerEvent) => number} */
const gap = (a, b) => Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY) || 1;
