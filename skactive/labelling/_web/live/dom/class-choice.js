// The two ways to choose a class: the menu of Grid and Find, and the bars of Classes.

/** @import { Answer } from "#web/screen/answers.js" */
import { isLabel, SKIPPED } from "#web/screen/answers.js";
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
   * @param {number} nSkipped
   * @param {Answer} chosen
   */
  show(counts, nSkipped, chosen) {
    /** @type {[Answer, number][]} */
    const rows = [...counts].sort(([a], [b]) => byName(a, b));
    rows.push([SKIPPED, nSkipped]);
    const now = JSON.stringify([rows, chosen]);
    if (now === this.#shownAs) return;
    this.#shownAs = now;

    const most = Math.max(1, ...counts.values(), nSkipped);
    const hadFocus = this.#list.contains(document.activeElement);
    const buttons = rows.map(([answer, count]) => {
      const button = this.#button(answer, count, most);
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
   */
  #button(answer, count, most) {
    const bar = element("i", {});
    bar.style.width = `${(100 * count) / most}%`;
    const name = isLabel(answer) ? answer : "Skipped images";
    return element(
      "button",
      { onclick: () => this.#onChoose(answer) },
      element(answer ? "span" : "em", { className: "name" }, name),
      element("span", {}, String(count)),
      bar,
    );
  }
}
