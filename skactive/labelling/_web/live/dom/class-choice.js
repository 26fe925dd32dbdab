// The two ways to choose a class: the menu of Grid and Find, and the bars of Classes.

/** @import { State } from "#web/live/api.js" */
/** @import { Answer } from "#web/screen/answers.js" */
import { SKIPPED } from "#web/screen/answers.js";
import { NO_CLASS } from "#web/screen/class-sets.js";
import { element, find, findAs, optionsFor } from "#web/screen/dom/elements.js";
import { byName } from "#web/screen/text.js";

export class ClassMenu {
  #menu = findAs("#class", HTMLSelectElement);
  #isByPointer = false;

  /** @param {(name: string) => void} onChoose */
  constructor(onChoose) {
    this.#menu.onpointerdown = () => {
      this.#isByPointer = true;
    };
    this.#menu.onkeydown = () => {
      this.#isByPointer = false;
    };
    this.#menu.onchange = () => {
      // Once a class is chosen by pointer, the keys go back to labelling.
      if (this.#isByPointer) this.#menu.blur();
      onChoose(this.#menu.value);
    };
  }

  /**
   * @param {string[]} names
   * @param {Answer} chosen
   */
  show(names, chosen) {
    const sorted = [...names].sort(byName);
    const shown = [...this.#menu.options].map(({ value }) => value);
    if (JSON.stringify(sorted) !== JSON.stringify(shown)) {
      this.#menu.replaceChildren(...optionsFor(sorted));
    }
    if (this.#menu.value !== chosen) this.#menu.value = String(chosen);
  }
}

export class ClassBars {
  #list = find("#counts");
  #shownAs = "";
  #onChoose;

  /** @param {(answer: Answer) => void} onChoose */
  constructor(onChoose) {
    this.#onChoose = onChoose;
  }

  /**
   * @param {Map<string, number>} counts
   * @param {State} state
   * @param {Answer} chosen
   */
  show(counts, { isMultiLabel, nNone, nSkipped }, chosen) {
    /** @type {[answer: Answer, count: number, caption?: string][]} */
    const rows = [...counts].sort(([a], [b]) => byName(a, b));
    if (isMultiLabel) rows.push([NO_CLASS, nNone, "Images of no class"]);
    rows.push([SKIPPED, nSkipped, "Skipped images"]);
    const now = JSON.stringify([rows, chosen]);
    if (now === this.#shownAs) return;
    this.#shownAs = now;

    const most = Math.max(1, ...rows.map(([, count]) => count));
    const hadFocus = this.#list.contains(document.activeElement);
    const buttons = rows.map(([answer, count, caption]) => {
      const button = this.#button(answer, count, most, caption);
      button.ariaCurrent = String(answer === chosen);
      return button;
    });
    this.#list.replaceChildren(...buttons);
    if (hadFocus) buttons.find((button) => button.ariaCurrent === "true")?.focus();
  }

  /**
   * @param {Answer} answer
   * @param {number} count
   * @param {number} most
   * @param {string} [caption] That of a row which is no class.
   */
  #button(answer, count, most, caption) {
    const bar = element("i", {});
    bar.style.width = `${(100 * count) / most}%`;
    return element(
      "button",
      { onclick: () => this.#onChoose(answer) },
      element(caption ? "em" : "span", { className: "name" }, caption ?? String(answer)),
      element("span", {}, String(count)),
      bar,
    );
  }
}
