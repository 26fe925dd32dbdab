/** @import { Item } from "#web/screen/answers.js" */
/** @import { Zoom } from "#web/screen/zoom.js" */
import { element, find } from "#web/screen/dom/elements.js";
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

  /** @param {Item | undefined} item */
  show(item) {
    this.#box.hidden = !item;
    find("#zoom").hidden = !item;
    if (item === this.#item) return;
    this.#item = item;
    if (!item) return;
    this.#box.replaceChildren(this.preload(item));
    this.fit();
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
    if (item !== this.#item || !whole.naturalWidth) return;
    this.#box.replaceChildren(whole);
    this.#move(this.#zoom);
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
