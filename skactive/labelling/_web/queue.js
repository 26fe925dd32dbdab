// Keeps the next images of a view loaded behind the one on the screen.
class Queue {
  static TAB = String(Math.random());
  static N_FIXED = 3; // These stay when a new model picks others, so a key never waits for one.
  static N_KEPT = 40;
  isExhausted = false;
  #isAsking = false;
  #isStale = false;
  #broken = new Set();

  constructor(screen, server, view, name = "", first = []) {
    Object.assign(this, { screen, server, view, name });
    [screen.items, screen.position] = [first, 0];
    this.items = first;
  }

  get waiting() {
    return this.items.filter((item) => item.answer === null);
  }

  get isShort() {
    return this.items.slice(this.screen.position).filter((item) => item.answer === null).length < 8;
  }

  async refill() {
    this.#isStale = this.#isAsking;
    if (this.#isAsking) return;
    this.#isAsking = true;
    try {
      const { view, name } = this;
      const held = [...this.items.filter((item, at) => item.answer !== null || at < this.screen.position), ...this.server.unsaved.map(({ item }) => item)];
      const passed = [...this.#broken, ...held.filter((item) => item.purpose === this.#purpose).map(({ path }) => path)];
      this.#merge(await Server.ask("offer", { view, name, passed, tab: Queue.TAB }));
    } catch (error) {
      if (error.isRefusal) notify(error.message); // The banner tells of any other fault.
    }
    this.#isAsking = false;
    if (this.#isStale) this.refill();
  }

  get #purpose() {
    return this.view === "find" ? "label" : this.view;
  }

  #merge(offers) {
    const { screen, items } = this;
    if (screen.items !== items) return;
    const shown = screen.item;
    const later = this.waiting.filter((item) => items.indexOf(item) > screen.position && !item.isOdd);
    const spare = new Map(later.slice(Queue.N_FIXED).map((item) => [item.path, item]));
    const kept = items.filter((item) => !spare.has(item.path));
    const byPath = new Map(kept.map((item) => [item.path, item]));
    for (const { path, predicted, confidence } of offers) {
      // A guess that changed under the user's eyes might be taken by mistake.
      if (byPath.has(path) && byPath.get(path) !== shown) Object.assign(byPath.get(path), { predicted, confidence });
    }
    const fresh = offers.filter(({ path }) => !byPath.has(path) && !this.#broken.has(path))
      .map((offer) => Object.assign(spare.get(offer.path) ?? this.#newItem(offer), offer));
    const old = Math.max(0, screen.position - Queue.N_KEPT);
    items.splice(0, items.length, ...kept.slice(old), ...fresh);
    this.isExhausted = !offers.length;
    this.#keepShowing(shown);
  }

  #newItem(offer) {
    const item = asItem(offer, this.#purpose);
    Viewer.preload(item);
    item.picture.onerror = () => this.#drop(item);
    return item;
  }

  #drop(item) {
    if (this.screen.items !== this.items || !this.items.includes(item)) return;
    const shown = this.screen.item;
    this.items.splice(this.items.indexOf(item), 1);
    this.#broken.add(item.path);
    this.#keepShowing(shown);
    // Ask why. If it is only that the server was away, the image may come again.
    const forgive = () => this.#broken.delete(item.path);
    Server.fetch(item.image).then(forgive, (error) => (error.isRefusal ? notify(error.message) : forgive()));
  }

  #keepShowing(item) {
    const position = this.items.indexOf(this.items.includes(item) ? item : this.waiting[0]);
    this.screen.position = position < 0 ? this.items.length : position;
    this.screen.render();
    if (this.screen.item !== item) this.screen.announce();
  }
}
