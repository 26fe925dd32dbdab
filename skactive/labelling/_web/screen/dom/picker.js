/** @import { Classes, Item } from "#web/screen/answers.js" */
/** @import { ClassKeys } from "#web/screen/keys.js" */
/** @import { Suggestion } from "#web/screen/suggestions.js" */
/** @import { Ticks } from "#web/screen/ticks.js" */
import { classesIn, faultOf, NO_CLASS } from "#web/screen/class-sets.js";
import { element, find, findAs, onSingleClick, setText } from "#web/screen/dom/elements.js";
import { speak } from "#web/screen/dom/messages.js";
import {
  guesses,
  hintFor,
  matches,
  matchesNothing,
  NEW_CLASS,
  questionFor,
} from "#web/screen/suggestions.js";
import { tidy } from "#web/screen/text.js";

/**
 * @typedef {object} Listeners
 * @property {(name: string, isTyped: boolean) => boolean} onPick Returns whether it was taken.
 * @property {() => void} onNewName What is typed has turned out to be no class's name.
 * @property {() => void} onLeave The box has lost the keys.
 */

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
  #listedAs = "";
  #question = "";
  /** @type {Map<string, string>} The class that each abbreviation was confirmed to mean. */
  #meanings = new Map();
  #keys;
  #areFixed;
  #listeners;
  #ticks;

  /**
   * @param {ClassKeys} keys
   * @param {boolean} areFixed
   * @param {Listeners} listeners
   * @param {Ticks} [ticks] With several labels an image.
   */
  constructor(keys, areFixed, listeners, ticks) {
    this.#ticks = ticks;
    this.#keys = keys;
    this.#areFixed = areFixed;
    this.#listeners = listeners;
    this.#search.placeholder = areFixed ? "Type to find a class" : "Type to find or add a class";
    this.#search.oninput = (event) => this.#onInput(/** @type {InputEvent} */ (event));
    this.#search.onblur = listeners.onLeave;
    this.#search.onkeydown = (event) => this.#onKey(event);
  }

  /** @returns {string | undefined} What Enter would answer. */
  get suggestion() {
    return this.#suggestions[this.#chosen]?.name;
  }

  focus() {
    this.#search.focus();
  }

  /** @param {string} text Goes before what is typed. */
  prepend(text) {
    this.#search.value = text + this.#search.value;
    this.#choose(0);
  }

  /**
   * @param {Classes} classes
   * @param {Item | undefined} item
   * @param {[name: string, place: number][]} [places]
   */
  show(classes, item, places) {
    this.#list([...classes.keys()], places);
    if (item !== this.#item) this.#chosen = 0;
    this.#classes = classes;
    this.#item = item;
    this.#render();
  }

  /**
   * @param {string[]} names
   * @param {[name: string, place: number][]} [places]
   */
  #list(names, places) {
    // A new class has no key until it is confirmed.
    const added = this.#ticks?.asked.filter((name) => !names.includes(name)) ?? [];
    const now = JSON.stringify([names, places, added]);
    if (now === this.#listedAs) return;
    this.#listedAs = now;
    this.#shownAs = ""; // The suggestions show the keys too.
    this.#keys.assign(names, places);
    this.#buttons = new Map([...names, ...added].map((name) => [name, this.#button({ name })]));
    const buttons = [...this.#keys.inOrder(), ...added].flatMap(
      (name) => this.#buttons.get(name) ?? [],
    );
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
    if (this.#listeners.onPick(name, Boolean(this.#typed))) this.#leaveSearch();
  }

  get #typed() {
    return tidy(this.#search.value);
  }

  /** @param {InputEvent} event */
  #onInput({ isComposing }) {
    this.#choose(0);
    if (isComposing) return;
    // An emptied box gives the keys back, but on a touch screen that would close the keyboard.
    const hasKeys = !matchMedia("(pointer: coarse)").matches;
    if (!this.#search.value && hasKeys) this.#leaveSearch();
    const names = [...this.#classes.keys()];
    if (this.#typed && matchesNothing(this.#typed, names)) this.#listeners.onNewName();
  }

  /** Take the highlighted class. An abbreviation of it is asked about once. */
  #onEnter() {
    if (this.#suggestions[this.#chosen]?.note === NEW_CLASS) this.#listeners.onNewName();
    const name = this.suggestion;
    if (!name) return;
    const typed = this.#typed;
    const isMeant = this.#chosen > 0 || this.#question || this.#meanings.get(typed) === name;
    this.#question = isMeant ? "" : questionFor(typed, this.#suggestions);
    if (this.#question) {
      this.#search.select();
      this.#render();
    } else {
      this.#meanings.set(typed, name);
      this.#pick(name);
    }
  }

  #leaveSearch() {
    this.#search.value = "";
    this.#search.blur();
    this.#choose(0);
  }

  /** @param {number} position */
  #choose(position) {
    this.#question = "";
    this.#chosen = Math.max(0, Math.min(position, this.#suggestions.length - 1));
    this.#render();
  }

  #render() {
    const item = this.#item;
    const typed = this.#typed;
    const names = this.#ticks?.asked ?? [...this.#classes.keys()];
    const fault = this.#ticks ? faultOf(typed) : "";
    if (!item || fault) this.#suggestions = [];
    else if (typed) this.#suggestions = matches(typed, names, this.#areFixed);
    else this.#suggestions = this.#ticks ? [] : guesses(item, names);
    this.#search.disabled = !item;
    this.#renderSuggestions(typed);
    this.#renderClasses(typed);
    setText(find("#hint"), item ? fault || hintFor(typed, names, this.#suggestions) : "");
    setText(find("#question"), this.#question);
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
      setText(count, this.#ticks?.noteOn(name) || String(this.#classes.get(name) ?? ""));
      if (this.#ticks) showTick(button, name, this.#ticks);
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
        if (!event.repeat) this.#onEnter();
        break;
      default:
        return;
    }
    event.preventDefault();
  }
}

/**
 * @param {HTMLButtonElement} button
 * @param {string} name
 * @param {Ticks} ticks
 */
function showTick(button, name, ticks) {
  button.hidden = !ticks.asked.includes(name);
  button.ariaPressed = String(ticks.has(name));
  button.classList.toggle("guessed", classesIn(ticks.guess ?? NO_CLASS).includes(name));
  button.classList.toggle("noted", Boolean(ticks.noteOn(name)));
}
