// One image at a time. `store` gives the classes, takes each edit, and says what the end is like.
// An edit is { item, was, answer }.
class Screen {
  items = [];
  position = 0; // One past the last item is the end, where keys do nothing.
  viewer = new Viewer();
  picker = new Picker((name) => this.answer(name));
  #history = [];

  constructor(store) {
    this.store = store;
    $("skip").onclick = onSingleClick(() => this.answer(SKIPPED));
    $("clear").onclick = () => this.answer(null);
    $("undo").onclick = () => this.undo();
    addEventListener("keydown", (event) => this.#onKey(event));
  }

  get item() {
    return this.items[this.position];
  }

  get canUndo() {
    return this.#history.length > 0;
  }

  // Nothing is answered before it has been seen.
  answer(answer) {
    const { item, items } = this;
    if (!item || !Viewer.isLoaded(item) || (answer === null && item.answer === null)) return false;
    const open = [...items.keys()].filter((at) => at !== this.position && items[at].answer === null);
    if (answer !== null) this.position = open.find((at) => at > this.position) ?? open[0] ?? items.length;
    this.commit([{ item, was: item.answer, answer }]);
    const done = answer === null ? "Cleared" : answer === SKIPPED ? "Skipped" : `Labelled ${answer}`;
    speak(`${done}. ${this.#describe()}`);
    return true;
  }

  commit(edits) {
    this.#history.push(edits);
    this.#apply(edits);
  }

  undo() {
    const edits = this.#history.pop();
    if (!edits) return;
    const position = edits.length === 1 ? this.items.indexOf(edits[0].item) : -1;
    if (position >= 0) this.position = position;
    const what = edits.length > 1 ? counted(edits.length, "label") : edits[0].item.path;
    (position < 0 ? notify : speak)(`Undone: ${what}.`);
    this.#apply(edits.map(({ item, was, answer }) => ({ item, was: answer, answer: was })), true);
  }

  // Take back edits that could not be kept.
  revert(edits) {
    this.#history = this.#history.filter((each) => each !== edits);
    for (const { item, was } of edits) item.answer = was;
    if (this.items.includes(edits[0].item)) this.position = this.items.indexOf(edits[0].item);
  }

  go(position) {
    const last = this.items.length - (this.items.some((item) => item.answer === null) ? 1 : 0);
    this.position = Math.max(0, Math.min(position, last));
    this.render();
    this.announce();
  }

  announce() {
    speak(this.#describe());
  }

  render() {
    const { item, items, position } = this;
    this.viewer.show(item);
    items.slice(position, position + 8).forEach(Viewer.preload);
    this.picker.show(this.store.classes(), item);
    $("end").hidden = Boolean(item);
    if (!item) this.#renderEnd(this.store.end());
    $("path").textContent = item ? this.store.caption(item, position) : "";
    $("skip").ariaPressed = item?.answer === SKIPPED;
    $("skip").firstChild.data = item?.extras.current ? "Drop label " : "Skip ";
    $("skip").disabled = !item;
    $("clear").disabled = !item || item.answer === null;
    $("undo").disabled = !this.canUndo;
    this.#renderStrip();
  }

  #apply(edits, isUndo = false) {
    for (const { item, answer } of edits) item.answer = answer;
    this.store.save(edits, isUndo);
    this.render();
  }

  #describe() {
    if (!this.item) return this.store.end().title;
    const { suggestion } = this.picker;
    return this.store.caption(this.item, this.position) + (suggestion ? `. Enter gives ${suggestion}.` : "");
  }

  #renderEnd({ title, text, action }) {
    const [heading, paragraph, row] = $("end").children;
    if (heading.textContent !== title) {
      const onclick = onSingleClick(() => action.run());
      row.replaceChildren(...(action ? [element("button", { className: "primary", onclick }, action.name)] : []));
    }
    heading.textContent = title;
    paragraph.textContent = text;
  }

  #renderStrip() {
    const tiles = this.store.strip().map((item) => {
      item.tile ??= element("button",
        { title: item.path, tabIndex: -1, onclick: () => this.go(this.items.indexOf(item)) },
        element("img", { src: item.small ?? item.image, alt: item.path }), element("span", { className: "name" }));
      item.tile.className = item.answer === SKIPPED ? "skipped" : "";
      item.tile.ariaCurrent = item === this.item;
      setText(item.tile.lastChild, item.answer === SKIPPED ? "skipped" : item.answer ?? "");
      return item.tile;
    });
    const shown = $("strip").children;
    if (tiles.length !== shown.length || tiles.some((tile, at) => tile !== shown[at])) $("strip").replaceChildren(...tiles);
    if (this.item !== this.scrolledTo) this.item?.tile?.scrollIntoView({ block: "nearest", inline: "nearest" });
    this.scrolledTo = this.item;
  }

  #onKey(event) {
    const { key, target } = event;
    if (event.defaultPrevented || target.closest("input, select, dialog")) return;
    const isCommand = (event.ctrlKey || event.metaKey) && !event.altKey; // Ctrl and Alt is AltGr.
    // A key held down must not label images unseen, nor undo them.
    if (event.repeat && key === "Enter") return event.preventDefault();
    if (isCommand && key === "z") return event.repeat || this.undo();
    if (isCommand || (event.altKey && !event.ctrlKey) || $("screen").hidden) return;
    const action = this.#actionFor(event);
    if (action) {
      event.preventDefault();
      action();
    } else if (key === "Dead" || key === "Process" || (key !== " " && [...key].length === 1)) {
      this.picker.focus(); // The letter lands in the box, so typing never labels.
    }
  }

  #actionFor({ key, shiftKey, repeat, target }) {
    const pan = { ArrowLeft: [80, 0], ArrowRight: [-80, 0], ArrowUp: [0, 80], ArrowDown: [0, -80] }[key];
    if (pan && shiftKey) return () => this.viewer.pan(...pan);
    if (pan?.[0]) return () => this.go(this.position - Math.sign(pan[0]));
    if (key === "+" || key === "=") return () => this.viewer.zoom(2);
    if (key === "-") return () => this.viewer.zoom(1 / 2);
    if (key === "Escape") return () => this.viewer.fit();
    if (key === "/") return () => this.picker.focus();
    const answers = { Delete: null };
    // Enter and Space belong to a button that was reached with Tab.
    if (!target.closest("button, a")) Object.assign(answers, { " ": SKIPPED, Enter: this.picker.suggestion });
    const answer = Object.hasOwn(answers, key) ? answers[key] : this.picker.classOf(key);
    if (answer === undefined) return null;
    return () => repeat || this.answer(answer);
  }
}
