/** @import { Api, Change, Standing, State } from "#web/live/api.js" */
/** @import { Edit, Item, Renaming, Step } from "#web/screen/answers.js" */
import { Refusal } from "#web/live/api.js";
import { asSent, countsAfter } from "#web/live/edits.js";
import { inverse } from "#web/screen/deck.js";
import { messageOf } from "#web/screen/text.js";

/**
 * @typedef {object} Listeners
 * @property {() => void} onState Called after every exchange, even one that failed.
 * @property {(text: string) => void} onNotice
 * @property {(step: Step | null, message: string) => void} onRefusal An undo has no step.
 * @property {(renaming: Renaming) => void} onRenaming
 * @property {() => Item[]} watched The images to keep up with.
 * @property {(standings: Map<Item, Standing | null>, isUndo: boolean) => void} onStandings
 * @property {() => void} onReturn The server answers again.
 */

/** @typedef {Change & { step: Step | null, edits: Edit[] }} Parcel */

/** @type {Parcel} */
const NO_CHANGE = { route: "state", body: {}, step: null, edits: [] };
const MAX_NOTICES = 3;

/** The link to the server: its state, and the edits that it has not yet put on disk. */
export class Server {
  /** @type {State | null} */
  state = null;
  /** @type {string | null} Why nothing can be saved just now. */
  problem = null;
  /** @type {Parcel[]} */
  #outbox = [];
  /** @type {WeakMap<Step, string>} By its id, the server knows a step that is sent twice. */
  #ids = new WeakMap();
  #nSteps = 0;
  #isSending = false;
  #nNotices = Infinity; // Those from before this page was opened are old news.
  #areFixed;
  #listeners;

  /**
   * @param {Api} api
   * @param {boolean} areFixed
   * @param {Listeners} listeners
   */
  constructor(api, areFixed, listeners) {
    this.api = api;
    this.#areFixed = areFixed;
    this.#listeners = listeners;
  }

  get unsaved() {
    return this.#outbox.flatMap(({ edits }) => edits);
  }

  /** A renaming is on its way too, though it has no edits. */
  get isSaving() {
    return this.#outbox.length > 0;
  }

  /** The counts on disk, with the edits that are on their way. */
  classes() {
    return countsAfter(this.state?.classes ?? [], this.unsaved, this.#areFixed);
  }

  /** @param {Step} step */
  send(step) {
    const { edits, renaming } = step;
    if (!edits.length && !renaming) return;
    this.#nSteps += 1;
    const id = `${this.api.tab} ${this.#nSteps}`;
    this.#ids.set(step, id);
    const nRenames = this.state?.renames.length ?? 0;
    const body = { step: id, ...(renaming ?? { edits: edits.flatMap(asSent), nRenames }) };
    this.#outbox.push({ route: renaming ? "rename" : "edits", body, step, edits });
    this.sync();
  }

  /** @param {Step} step */
  undo(step) {
    const id = this.#ids.get(step);
    if (!id) return;
    const edits = step.edits.map(inverse);
    this.#outbox.push({ route: "undo", body: { step: id }, step: null, edits });
    this.sync();
  }

  /** One request at a time, so that edits and states keep their order. */
  async sync() {
    if (this.#isSending) return;
    this.#isSending = true;
    try {
      do {
        await this.#exchange(this.#outbox.at(0) ?? NO_CHANGE);
      } while (this.#outbox.length && !this.problem);
    } finally {
      this.#isSending = false;
    }
  }

  /** @param {Parcel} parcel */
  async #exchange(parcel) {
    const isChange = parcel !== NO_CHANGE;
    const watched = this.#listeners.watched();
    try {
      const state = await this.api.exchange(parcel, watched);
      if (isChange) this.#outbox.shift();
      this.#adopt(state, watched, parcel.route === "undo");
    } catch (error) {
      if (isChange && error instanceof Refusal) {
        this.problem = null;
        this.#outbox.shift();
        this.#listeners.onRefusal(parcel.step, error.message);
      } else {
        this.problem = messageOf(error);
      }
    }
    this.#listeners.onState();
  }

  /**
   * @param {State} state
   * @param {Item[]} watched
   * @param {boolean} isUndo
   */
  #adopt(state, watched, isUndo) {
    const renames = state.renames.slice(this.state?.renames.length ?? Infinity);
    const wasAway = this.problem !== null;
    this.state = state;
    this.problem = null;
    for (const [from, to] of renames) this.#listeners.onRenaming({ from, to });
    const standings = new Map(watched.map((item, at) => [item, state.standings[at]]));
    // The reply knows nothing of what was answered while it was on its way.
    for (const { item } of this.unsaved) standings.delete(item);
    this.#listeners.onStandings(standings, isUndo);
    this.#passOn(state.notices);
    if (wasAway) this.#listeners.onReturn();
  }

  /** @param {string[]} notices */
  #passOn(notices) {
    const news = notices.slice(this.#nNotices);
    if (news.length) this.#listeners.onNotice(news.slice(-MAX_NOTICES).join(" "));
    this.#nNotices = notices.length;
  }
}
