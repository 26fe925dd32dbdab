// Many images at once: the guesses of one class to confirm, or the labels of one to look through.
class Gallery {
  static PAGE = 120;
  oddOnes = []; // They wait to be labelled one at a time.
  emptyFor = null; // The model that had nothing for the grid.
  #passed = new Set();
  #items = [];
  #request = 0;

  constructor(screen, server) {
    Object.assign(this, { screen, server });
  }

  async showGuesses(name) {
    const { modelVersion } = this.server.state;
    const passed = [...this.#passed, ...this.server.unsaved.map(({ item }) => item.path)];
    const offers = await this.#ask("offer", { view: "grid", name, passed, tab: Queue.TAB });
    if (!offers) return;
    const items = (this.#items = offers.map((offer) => asItem(offer, "label")));
    this.emptyFor = items.length ? null : modelVersion;
    // An image that has not loaded has not been seen.
    const confirmed = () => items.filter((item) => !item.isOdd && item.button.firstChild.naturalWidth);
    const recount = () => {
      $("confirm").textContent = `Confirm ${confirmed().length} as ${name}`;
      $("confirm").hidden = !items.length || items !== this.#items;
    };
    for (const item of items) {
      item.button = Gallery.#tile(item, "eager", () => {
        item.button.ariaPressed = item.isOdd = !item.isOdd;
        recount();
      });
      item.button.ariaPressed = false;
      item.button.firstChild.onload = recount;
    }
    $("confirm").onclick = onSingleClick(() => {
      const edits = confirmed().map((item) => ({ item, was: null, answer: name }));
      for (const item of items.filter(({ isOdd }) => isOdd)) {
        this.oddOnes.push(Object.assign(item, { predicted: null }));
        this.#passed.add(item.path);
      }
      if (edits.length) this.screen.commit(edits);
      speak(`Labelled ${counted(edits.length, "image")} ${name}.`);
      this.showGuesses(name).then(() => $("tiles").firstChild?.focus());
    });
    recount();
    this.#fill(items.map((item) => item.button), `No other image is guessed to be ${name}. Find looks further.`);
  }

  async showLabels(answer, onOpen) {
    const found = await this.#ask("answered", { answer });
    if (!found) return;
    const items = Object.entries(found).flatMap(([purpose, paths]) => paths.map((path) => asItem({ path, answer }, purpose)));
    const show = (size) => {
      const tiles = items.slice(0, size).map((item) => Gallery.#tile(item, "lazy", () => onOpen(item)));
      for (const tile of tiles.slice(found.label.length)) tile.append(element("small", {}, "audit"));
      const more = element("button", { onclick: () => show(2 * size) }, "Show more");
      this.#fill(size < items.length ? [...tiles, more] : tiles, "There are no labels here yet.");
    };
    show(Gallery.PAGE);
  }

  showCounts(chosen, onChoose) {
    const classes = [...this.server.classes()].sort(([a], [b]) => a.localeCompare(b, undefined, { numeric: true }));
    const rows = [...classes, [SKIPPED, this.server.state.nSkipped]];
    const shown = JSON.stringify([rows, chosen]);
    if (shown === this.shown) return;
    this.shown = shown;
    const [most, hadFocus] = [Math.max(1, ...rows.map(([, count]) => count)), $("counts").contains(document.activeElement)];
    $("counts").replaceChildren(...rows.map(([answer, count]) =>
      element("button", { ariaCurrent: answer === chosen, onclick: () => onChoose(answer) },
        element(answer ? "span" : "em", { className: "name" }, answer || "Skipped images"),
        element("span", {}, String(count)), element("i", { style: `width: ${(100 * count) / most}%` }))));
    if (hadFocus) $("counts").querySelector("[aria-current=true]")?.focus();
  }

  close() {
    this.#request += 1;
    [this.#items, this.emptyFor] = [[], null];
    $("confirm").hidden = true;
  }

  // Only the latest request is answered.
  async #ask(route, body) {
    this.close();
    const request = this.#request;
    this.#fill([], "Looking…");
    try {
      const answer = await Server.ask(route, body);
      return request === this.#request ? answer : null;
    } catch (error) {
      this.#fill([], error.message);
    }
  }

  #fill(tiles, otherwise) {
    $("tiles").replaceChildren(...(tiles.length ? tiles : [element("p", {}, otherwise)]));
  }

  static #tile(item, loading, onclick) {
    return element("button", { title: item.path, onclick }, element("img", { loading, src: item.small, alt: item.path }));
  }
}
