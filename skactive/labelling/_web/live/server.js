/** @import { Api, State } from "#web/live/api.js" */
/** @import { Edit } from "#web/screen/answers.js" */
import { Refusal } from "#web/live/api.js";
import { asSent, countsAfter } from "#web/live/edits.js";
import { messageOf } from "#web/screen/text.js";

/**
 * @typedef {object} Listeners
 * @property {() => void} onState Called after every exchange, even one that failed.
 * @property {(text: string) => void} onNotice
 * @property {(edits: Edit[], message: string) => void} onRefusal
 */

const MAX_NOTICES = 3;

/** The link to the server: its state, and the edits that it has not yet put on disk. */
export class Server {
  /** @type {State | null} */
  state = null;
  /** @type {string | null} Why nothing can be saved just now. */
  problem = null;
  /** @type {Edit[][]} */
  #outbox = [];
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
    return this.#outbox.flat();
  }

  /** The counts on disk, with the edits that are on their way. */
  classes() {
    return countsAfter(this.state?.classes ?? [], this.unsaved, this.#areFixed);
  }

  /** @param {Edit[]} edits */
  send(edits) {
    this.#outbox.push(edits);
    return this.sync();
  }

  /** One request at a time, so that edits and states keep their order. */
  async sync() {
    if (this.#isSending) return;
    this.#isSending = true;
    try {
      do {
        await this.#exchange(this.#outbox.at(0));
      } while (this.#outbox.length && !this.problem);
    } finally {
      this.#isSending = false;
    }
  }

  /** @param {Edit[] | undefined} edits */
  async #exchange(edits) {
    try {
      this.state = await (edits ? this.api.save(edits.flatMap(asSent)) : this.api.state());
      this.problem = this.state.fileError;
      if (edits) this.#outbox.shift();
      this.#passOn(this.state.notices);
    } catch (error) {
      if (edits && error instanceof Refusal) {
        this.problem = null;
        this.#outbox.shift();
        this.#listeners.onRefusal(edits, error.message);
      } else {
        this.problem = messageOf(error);
      }
    }
    this.#listeners.onState();
  }

  /** @param {string[]} notices */
  #passOn(notices) {
    const news = notices.slice(this.#nNotices);
    if (news.length) this.#listeners.onNotice(news.slice(-MAX_NOTICES).join(" "));
    this.#nNotices = notices.length;
  }
}
