// The list of classes: their keys, the guess, and the box that finds or adds one.
class Picker {
  #search = $("search");
  #keys = new Map();
  #buttons = new Map();
  #classes = new Map();
  #options = [];
  #chosen = 0;
  #item = null;

  constructor(onPick) {
    this.onPick = onPick;
    this.#search.placeholder = settings.areFixed ? "Type to find a class" : "Type to find or add a class";
    this.#search.oninput = () => this.#choose(0);
    this.#search.onkeydown = (event) => this.#onKey(event);
  }

  // What Enter would answer.
  get suggestion() {
    return this.#options[this.#chosen]?.name;
  }

  classOf(key) {
    return [...this.#keys].find(([, each]) => each === key)?.[0];
  }

  focus() {
    this.#search.focus();
  }

  // `classes` maps each name to its count of labels, or to null where that is not known.
  show(classes, item) {
    const names = [...classes.keys()];
    if (JSON.stringify(names) !== JSON.stringify([...this.#buttons.keys()])) this.#list(names);
    if (item !== this.#item) this.#chosen = 0;
    [this.#classes, this.#item] = [classes, item];
    this.#render();
  }

  // A class that takes another's place takes its key.
  passKey(from, to) {
    const kept = storage.get(`keys:${settings.folderKey}`) ?? [];
    if (this.#keys.has(from) && !this.#classes.has(to)) this.#remember([[to, this.#keys.get(from)]], kept);
  }

  #remember(pairs, kept) {
    this.#keys = new Map([...this.#keys, ...pairs]);
    storage.set(`keys:${settings.folderKey}`, [...new Map([...kept, ...pairs])]);
  }

  // A class keeps its digit from round to round. A digit that begins a longer name is left for typing.
  #list(names) {
    const kept = storage.get(`keys:${settings.folderKey}`) ?? [];
    const earlier = new Map([...kept, ...this.#keys]);
    const free = new Set([..."1234567890"].filter((digit) =>
      !names.some((name) => name !== digit && name.startsWith(digit))));
    this.#keys = new Map();
    for (const wish of [(name) => name, (name) => earlier.get(name), () => [...free][0]]) {
      for (const name of names) {
        const key = wish(name);
        if (!this.#keys.has(name) && free.delete(key)) this.#keys.set(name, key);
      }
    }
    this.#remember([...this.#keys], kept);
    this.#buttons = new Map(names.map((name) => [name, this.#button(name, this.#keys.get(name) ?? "")]));
    const place = (name) => (this.#keys.has(name) ? "1234567890".indexOf(this.#keys.get(name)) : 10);
    const order = (a, b) => place(a) - place(b) || a.localeCompare(b, undefined, { numeric: true });
    $("classes").replaceChildren(...names.toSorted(order).map((name) => this.#buttons.get(name)));
  }

  #button(name, key, note = "") {
    return element("button", { title: name, onclick: onSingleClick(() => this.#pick(name)) },
      element("kbd", {}, key), element("span", { className: "name" }, name), element("small", {}, note));
  }

  #pick(name) {
    if (!this.onPick(name)) return;
    this.#search.value = "";
    this.#search.blur();
    this.#choose(0);
  }

  #choose(position) {
    this.#chosen = position;
    this.#render();
  }

  #matches(typed) {
    const names = [...this.#classes.keys()];
    const plain = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();
    const [wanted, known] = [plain(typed), knownAs(typed, names)];
    const rank = (name) => (name === known ? -1 : plain(name).indexOf(wanted));
    const found = names.filter((name) => name === known || rank(name) >= 0)
      .sort((a, b) => rank(a) - rank(b) || a.length - b.length).slice(0, 6).map((name) => ({ name }));
    return known === undefined && !settings.areFixed ? [...found, { name: typed, note: "new class" }] : found;
  }

  // In a review, Enter keeps the label that is there.
  #guesses() {
    const { predicted, confidence, extras } = this.#item;
    const note = confidence === null ? "guess" : `guess, ${Math.round(100 * confidence)}%`;
    const kept = this.#item.answer || extras.current;
    const options = kept ? [{ name: kept, note: "current label" }] : [];
    return this.#classes.has(predicted) && predicted !== kept ? [...options, { name: predicted, note }] : options;
  }

  #render() {
    const typed = tidy(this.#search.value);
    this.#options = !this.#item ? [] : typed ? this.#matches(typed) : this.#guesses();
    this.#search.disabled = !this.#item;
    const shown = JSON.stringify([this.#options, this.#chosen]);
    if (shown !== this.shown) {
      $("suggestions").replaceChildren(...this.#options.map(({ name, note }, position) => {
        const isChosen = position === this.#chosen;
        const button = this.#button(name, isChosen ? "Enter" : this.#keys.get(name) ?? "", note);
        return Object.assign(button, { className: isChosen ? "chosen" : "" });
      }));
      if (typed && this.suggestion) speak(`${this.suggestion} ${this.#options[this.#chosen].note ?? ""}`);
    }
    this.shown = shown;
    $("classes").hidden = Boolean(typed);
    for (const [name, button] of this.#buttons) {
      button.disabled = !this.#item;
      button.ariaPressed = name === this.#item?.answer;
      setText(button.lastChild, String(this.#classes.get(name) ?? ""));
    }
    let hint = "";
    if (typed && !this.#options.length) hint = `“${typed}” is not one of the classes given with --classes.`;
    if (!typed && !this.#classes.size) hint = "There are no classes yet. Type what this image shows, and press Enter.";
    setText($("hint"), this.#item ? hint : "");
  }

  #onKey(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.isComposing || !(step || event.key === "Enter" || event.key === "Escape")) return;
    event.preventDefault();
    if (step) {
      this.#choose(Math.max(0, Math.min(this.#chosen + step, this.#options.length - 1)));
    } else if (event.key === "Escape") {
      this.#search.value = "";
      this.#search.blur();
      this.#choose(0);
    } else if (this.suggestion && !event.repeat) {
      this.#pick(this.suggestion);
    }
  }
}
