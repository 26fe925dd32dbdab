/** @import { Classes, Item } from "#web/screen/answers.js" */
/** @import { ClassKeys } from "#web/screen/keys.js" */
/** @import { Suggestion } from "#web/screen/suggestions.js" */
import { element, find, findAs, onSingleClick, setText } from "#web/screen/dom/elements.js";
import { speak } from "#web/screen/dom/messages.js";
import { guesses, hintFor, matches } from "#web/screen/suggestions.js";
import { tidy } from "#web/screen/text.js";

/** The list of classes, the suggestions above it, and the box that finds or adds a class. */
export class Picker {
  #search = findAs("#search", HTMLInputElement);
  /** @type {Map<string, HTMLButtonElement>} */
  #buttons = new Map();
  /** @type {Classes} */
  #classes = new Map();
  /** @type {Item | undefined} */
  #item;
  /** @type {Suggestion[]} */
  #suggestions = [];
  #chosen = 0;
  #shownAs = "";
  #keys;
  #areFixed;
  #onPick;

  /**
   * @param {ClassKeys} keys
   * @param {boolean} areFixed
   * @param {(name: string) => boolean} onPick Returns whether the answer was taken.
   */
  constructor(keys, areFixed, onPick) {
    this.#keys = keys;
    this.#areFixed = areFixed;
    this.#onPick = onPick;
    this.#search.placeholder = areFixed ? "Type to find a class" : "Type to find or add a class";
    this.#search.oninput = () => this.#choose(0);
    this.#search.onkeydown = (event) => this.#onKey(event);
  }

  /** @returns {string | undefined} What Enter would answer. */
  get suggestion() {
    return this.#suggestions[this.#chosen]?.name;
  }

  focus() {
    this.#search.focus();
  }

  /**
   * @param {Classes} classes
   * @param {Item | undefined} item
   */
  show(classes, item) {
    const names = [...classes.keys()];
    if (JSON.stringify(names) !== JSON.stringify([...this.#buttons.keys()])) this.#list(names);
    if (item !== this.#item) this.#chosen = 0;
    this.#classes = classes;
    this.#item = item;
    this.#render();
  }

  /** @param {string[]} names */
  #list(names) {
    this.#keys.assign(names);
    this.#buttons = new Map(names.map((name) => [name, this.#button({ name })]));
    const buttons = this.#keys.inOrder().flatMap((name) => this.#buttons.get(name) ?? []);
    find("#classes").replaceChildren(...buttons);
  }

  /** @param {Suggestion} suggestion */
  #button({ name, note = "" }, key = this.#keys.keyOf(name)) {
    return element(
      "button",
      { title: name, onclick: onSingleClick(() => this.#pick(name)) },
      element("kbd", {}, key),
      element("span", { className: "name" }, name),
      element("small", {}, note),
    );
  }

  /** @param {string} name */
  #pick(name) {
    if (this.#onPick(name)) this.#leaveSearch();
  }

  #leaveSearch() {
    this.#search.value = "";
    this.#search.blur();
    this.#choose(0);
  }

  /** @param {number} position */
  #choose(position) {
    this.#chosen = Math.max(0, Math.min(position, this.#suggestions.length - 1));
    this.#render();
  }

  #render() {
    const item = this.#item;
    const typed = tidy(this.#search.value);
    const names = [...this.#classes.keys()];
    if (!item) this.#suggestions = [];
    else if (typed) this.#suggestions = matches(typed, names, this.#areFixed);
    else this.#suggestions = guesses(item, names);
    this.#search.disabled = !item;
    this.#renderSuggestions(typed);
    this.#renderClasses(typed);
    setText(find("#hint"), item ? hintFor(typed, names, this.#suggestions) : "");
  }

  /** @param {string} typed */
  #renderSuggestions(typed) {
    const now = JSON.stringify([this.#suggestions, this.#chosen]);
    if (now === this.#shownAs) return;
    this.#shownAs = now;
    const chosen = this.#suggestions.at(this.#chosen);
    const buttons = this.#suggestions.map((each) => {
      const button = each === chosen ? this.#button(each, "Enter") : this.#button(each);
      button.className = each === chosen ? "chosen" : "";
      return button;
    });
    find("#suggestions").replaceChildren(...buttons);
    if (typed && chosen) speak(`${chosen.name} ${chosen.note ?? ""}`);
  }

  /** @param {string} typed */
  #renderClasses(typed) {
    find("#classes").hidden = Boolean(typed);
    for (const [name, button] of this.#buttons) {
      const [, , count] = button.children;
      button.disabled = !this.#item;
      button.ariaPressed = String(name === this.#item?.answer);
      setText(count, String(this.#classes.get(name) ?? ""));
    }
  }

  /** @param {KeyboardEvent} event */
  #onKey(event) {
    if (event.isComposing) return;
    switch (event.key) {
      case "ArrowDown":
        this.#choose(this.#chosen + 1);
        break;
      case "ArrowUp":
        this.#choose(this.#chosen - 1);
        break;
      case "Escape":
        this.#leaveSearch();
        break;
      case "Enter":
        if (this.suggestion && !event.repeat) this.#pick(this.suggestion);
        break;
      default:
        return;
    }
    event.preventDefault();
  }
}
