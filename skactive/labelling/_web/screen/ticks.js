/** @import { Item, Renaming } from "#web/screen/answers.js" */
import { isLabel, isOpen, saidOf } from "#web/screen/answers.js";
import {
  asCell,
  cellInWords,
  classesIn,
  disputedIn,
  NO_CLASS,
  renamedCell,
  says,
  unknownIn,
} from "#web/screen/class-sets.js";

const UNKNOWN = "not known";

/**
 * The classes that are ticked on the shown image, until they are confirmed.
 *
 * Only a person ticks, and "nothing ticked" is not "no class". So a careless Enter can make a label
 * of neither a guess nor an empty list.
 */
export class Ticks {
  /** @type {Item | undefined} */
  #item;
  /** @type {string[]} */
  #classes = [];
  /** @type {string | null | undefined} Undefined until a tick is changed. */
  #draft;

  /**
   * @param {Item | undefined} item
   * @param {string[]} classes
   */
  show(item, classes) {
    if (item !== this.#item) this.reset();
    this.#item = item;
    this.#classes = classes;
  }

  reset() {
    this.#draft = undefined;
  }

  /** What Enter would confirm; null if nothing is ticked. */
  get cell() {
    return this.#draft === undefined ? this.#given : this.#draft;
  }

  get isChanged() {
    return this.cell !== this.#given;
  }

  /** The classes that the image is asked about, with any new ones that are ticked. */
  get asked() {
    const sought = this.#item?.sought;
    return sought ? [sought] : [...new Set([...this.#classes, ...this.#held])];
  }

  /** What the guess key would tick. */
  get guess() {
    const { sought, predicted = null } = this.#item ?? {};
    if (sought || predicted === null) return sought ?? null;
    return asCell(classesIn(predicted).filter((name) => this.#classes.includes(name)));
  }

  /** @param {string} name */
  has(name) {
    return this.#held.includes(name);
  }

  /** @param {string} name */
  toggle(name) {
    const sought = this.#item?.sought;
    if (sought && name !== sought) return;
    const others = this.#held.filter((each) => each !== name);
    const held = this.has(name) ? others : [...others, name];
    this.#draft = held.length ? asCell(held) : null;
  }

  /** Tick the guess in place of what came ticked. What has been ticked since stays. */
  takeGuess() {
    if (this.guess === null) return;
    const given = classesIn(this.#given ?? NO_CLASS);
    const own = this.#held.filter((name) => !given.includes(name));
    this.#draft = asCell([...classesIn(this.guess), ...own]);
  }

  /**
   * What to say beside a class.
   * @param {string} name
   */
  noteOn(name) {
    const item = this.#item;
    if (!item || item.sought) return "";
    if (!this.#classes.includes(name)) return "new class";
    const { disputed } = item.extras;
    if (disputed && isOpen(item) && disputedIn(disputed.split("\n")).includes(name)) {
      return "disputed";
    }
    const said = saidOf(item);
    return said && says(said, name) === null ? UNKNOWN : "";
  }

  /** What Enter would say. That settles the unknown classes too, which is easy to overlook. */
  get inWords() {
    const { cell } = this;
    if (cell === null) return "";
    const isSettling = this.asked.some((name) => !this.has(name) && this.noteOn(name) === UNKNOWN);
    return cellInWords(cell) + (isSettling && cell !== NO_CLASS ? ", and no other class" : "");
  }

  /** @param {Renaming} renaming */
  follow(renaming) {
    if (this.#draft) this.#draft = renamedCell(this.#draft, renaming);
  }

  get #held() {
    return classesIn(this.cell ?? NO_CLASS);
  }

  /** What a person has said of the image before. */
  get #given() {
    const item = this.#item;
    if (!item) return null;
    const isAsked = isOpen(item) && !item.sought;
    const said = isAsked || isLabel(item.answer) ? saidOf(item) : null;
    // "No" to some of the classes is not a reason for Enter to say "no" to all.
    const isPartlyNone = said?.cell === NO_CLASS && unknownIn(said, this.#classes).length > 0;
    return said && !isPartlyNone ? said.cell : null;
  }
}
