// The large image, with zoom and pan by wheel, drag, pinch and keys.
class Viewer {
  #box = $("viewer");
  #pointers = new Map();
  #view = { scale: 1, x: 0, y: 0 };
  #item = null;

  constructor() {
    const box = this.#box;
    box.addEventListener("wheel", (event) => {
      event.preventDefault();
      this.zoom(Math.exp(-Math.max(-150, Math.min(event.deltaY, 150)) / 300), event);
    }, { passive: false });
    box.ondblclick = (event) => (this.#view.scale > 1 ? this.fit() : this.zoom(4, event));
    box.onpointerdown = (event) => {
      box.setPointerCapture(event.pointerId);
      this.#pointers.set(event.pointerId, event);
    };
    box.onpointermove = (event) => this.#pointers.has(event.pointerId) && this.#drag(event);
    box.onpointerup = box.onpointercancel = (event) => this.#pointers.delete(event.pointerId);
    $("zoom-in").onclick = () => this.zoom(2);
    $("zoom-out").onclick = () => this.zoom(1 / 2);
    $("zoom-fit").onclick = () => this.fit();
  }

  // An item keeps its decoded picture, so that showing it takes no time.
  static preload(item) {
    item.picture ??= element("img", { src: item.image, alt: item.path, draggable: false });
    item.picture.decode().catch(() => {}); // A broken one is never `isLoaded`.
  }

  static isLoaded = (item) => item.picture?.complete && item.picture.naturalWidth > 0;

  show(item) {
    this.#box.hidden = $("zoom").hidden = !item;
    if (item === this.#item && item?.picture) return;
    this.#item = item;
    if (!item) return;
    Viewer.preload(item);
    this.#box.replaceChildren(item.picture);
    this.fit();
  }

  fit() {
    this.#move(1, 0, 0);
  }

  pan(across, down) {
    const { scale, x, y } = this.#view;
    this.#move(scale, x + across, y + down);
  }

  // The point under the pointer, or else the middle, stays where it is.
  zoom(factor, pointer) {
    const { scale, x, y } = this.#view;
    const box = this.#box.getBoundingClientRect();
    const across = pointer ? pointer.clientX - box.left : box.width / 2;
    const down = pointer ? pointer.clientY - box.top : box.height / 2;
    const next = Math.max(1, Math.min(scale * factor, 64));
    this.#move(next, across - ((across - x) * next) / scale, down - ((down - y) * next) / scale);
    if (next > 1) this.#sharpen();
  }

  async #sharpen() {
    const item = this.#item;
    if (!item?.original || this.#box.firstChild !== item.picture || item.isSharpening) return;
    item.isSharpening = true;
    const whole = element("img", { src: item.original, alt: item.path, draggable: false });
    await whole.decode().catch(() => {});
    item.isSharpening = false;
    if (item !== this.#item || !whole.naturalWidth) return;
    this.#box.replaceChildren(whole);
    this.pan(0, 0);
  }

  #drag(event) {
    const last = this.#pointers.get(event.pointerId);
    const other = [...this.#pointers.values()].find((each) => each !== last);
    const gap = (one) => Math.hypot(one.clientX - other.clientX, one.clientY - other.clientY) || 1;
    this.#pointers.set(event.pointerId, event);
    if (other) this.zoom(gap(event) / gap(last), other);
    else this.pan(event.clientX - last.clientX, event.clientY - last.clientY);
  }

  #move(scale, x, y) {
    const within = (shift, side) => Math.max(side * (1 - scale), Math.min(shift, 0));
    [x, y] = scale > 1 ? [within(x, this.#box.clientWidth), within(y, this.#box.clientHeight)] : [0, 0];
    this.#view = { scale, x, y };
    this.#box.classList.toggle("zoomed", scale > 1);
    const picture = this.#box.firstChild;
    if (picture) picture.style.transform = `translate(${x}px, ${y}px) scale(${scale})`;
  }
}
