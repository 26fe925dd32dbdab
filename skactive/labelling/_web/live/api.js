// The requests that the page makes of its server.

/** @import { Answer, Edit, Item, Offer } from "#web/screen/answers.js" */
/** @import { ClassSet } from "#web/screen/class-sets.js" */

/**
 * @typedef {object} State As the server's `Session.state` gives it.
 * @property {[name: string, count: number][]} classes
 * @property {[name: string, place: number][]} places
 * @property {[from: string, to: string][]} renames All that there have been, in order.
 * @property {(Standing | null)[]} standings Those of the images that the request watched.
 * @property {number} nImages
 * @property {number} nLabels
 * @property {number} nPartial Those of the labels that leave a class unknown.
 * @property {[name: string, count: number][]} gaps How many leave each class unknown, if any do.
 * @property {number} nNone The labels that hold no class.
 * @property {boolean} isMultiLabel
 * @property {number} nSkipped
 * @property {number} nConflicts
 * @property {number} nAudit
 * @property {number} nAudited
 * @property {number} nPartlyAudited They are not among `nAudited`, and are offered again.
 * @property {number | null} progress The share of the images read; null once they all are.
 * @property {number} version
 * @property {number | null} modelVersion
 * @property {number | null} nLearnt The labels that the last finished model has seen.
 * @property {boolean} isSlow Whether the model is the user's own, which may lag far behind.
 * @property {boolean} hasModel
 * @property {Finishing | null} finishing With --finish, once the images are read.
 * @property {string | null} modelError
 * @property {string | null} fileError Why the CSV is behind the journal, which has every label.
 * @property {string[]} notices
 */

/**
 * @typedef {object} Finishing
 * @property {number | null} nLeft About how many labels; null while that can't be told.
 * @property {{ name: string, size: number } | null} grid Images that are quicker to do together.
 * @property {{ claim: string, table: string[][] } | null} end Once the folder is finished.
 */

/**
 * @typedef {object} Standing
 * @property {Answer} answer
 * @property {string | null} audited
 * @property {boolean} isRuledOut
 * @property {ClassSet | null} [known] With several labels an image; its audit's, if `audited`.
 * @property {boolean} [hasGaps] Whether its answer leaves a class unknown.
 */

/** @typedef {Pick<Edit, "was" | "answer" | "asked"> & { was_asked?: Edit["asked"] }} SentAnswer */
/** @typedef {Pick<Item, "path" | "checksum" | "purpose"> & SentAnswer} SentEdit */
/** @typedef {{ route: "state" | "edits" | "undo" | "rename", body: object }} Change */

/** The server will not do this, so trying again is no use. */
export class Refusal extends Error {}

export class Api {
  tab = String(Math.random()); // By it the server offers each tab other images.

  /** @param {string} token */
  constructor(token) {
    this.token = token;
  }

  /**
   * @param {string} route
   * @param {Record<string, string>} values
   */
  url(route, values = {}) {
    return `/${route}?${new URLSearchParams({ ...values, token: this.token })}`;
  }

  /**
   * @param {string} url
   * @param {object} [body]
   */
  async fetch(url, body) {
    const response = await this.request(url, body);
    if (response.ok) return response;
    const message = await response.text();
    throw response.status === 400 ? new Refusal(message) : new Error(message);
  }

  /**
   * @param {string} url
   * @param {object} [body]
   * @returns {Promise<Response>}
   */
  request(url, body) {
    return fetch(url, body && { method: "POST", body: JSON.stringify(body) }).catch(() => {
      throw new Error("The server does not answer. Is `skactive label` still running?");
    });
  }

  /**
   * @param {Change} change
   * @param {Item[]} items Those whose standing afterwards is wanted.
   * @returns {Promise<State>}
   */
  exchange({ route, body }, items) {
    const watched = items.map(({ path, checksum, purpose, sought }) => {
      return { path, checksum, purpose, sought };
    });
    return this.#ask(route, { ...body, watched });
  }

  /**
   * @param {string} view
   * @param {Answer} name The class of Grid or Find.
   * @param {string[]} passed The paths not to offer.
   * @returns {Promise<Offer[]>}
   */
  offer(view, name, passed) {
    return this.#ask("offer", { view, name, passed, tab: this.tab });
  }

  /**
   * The images with an answer: the labelled, and then the audited.
   * @param {Answer} answer
   * @param {number} limit
   */
  async answered(answer, limit) {
    /** @type {{ path: string, checksum: string, purpose: string, known?: ClassSet }[]} */
    const images = await this.#ask("answered", { answer, limit });
    return images.map(({ known, ...image }) => {
      const own = known ? { answer: known.cell, asked: known.asked } : { answer };
      return this.asItem({ ...image, ...own }, image.purpose);
    });
  }

  /** @param {number} size */
  async drawAudit(size) {
    await this.#ask("audit", { size });
  }

  /** @param {string} kind */
  async model(kind) {
    const response = await this.fetch(this.url("model", { kind }));
    return response.blob();
  }

  /**
   * @param {Pick<Item, "path"> & Partial<Item>} known
   * @param {string} purpose
   * @returns {Item}
   */
  asItem(known, purpose) {
    const { path, checksum = "" } = known;
    /** @type {(route: string, more?: object) => string} */
    const address = (route, more) => this.url(route, { path, checksum, ...more });
    return {
      predicted: null,
      confidence: null,
      extras: {},
      answer: null,
      ...known,
      purpose,
      // An address is made when it is needed, since a restart changes the token.
      get image() {
        return address("preview");
      },
      get small() {
        return address("preview", { tile: "" });
      },
      get original() {
        return address("original");
      },
      evidenceFor: (name) => address("evidence", { name }),
    };
  }

  /** @param {string} address One that may have an earlier token. */
  renewed(address) {
    return address.replace(/([?&]token=)[^&]*$/, `$1${encodeURIComponent(this.token)}`);
  }

  /**
   * @param {string} route
   * @param {object} [body]
   */
  async #ask(route, body) {
    const response = await this.fetch(this.url(route), body);
    return response.json();
  }
}
