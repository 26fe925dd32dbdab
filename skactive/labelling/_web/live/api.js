// The requests that the page makes of its server.

/** @import { Answer, Item, Offer } from "#web/screen/answers.js" */

/**
 * @typedef {object} State As the server's `Session.state` gives it.
 * @property {[name: string, count: number][]} classes
 * @property {number} nImages
 * @property {number} nSkipped
 * @property {number} nConflicts
 * @property {number} nAudit
 * @property {number} nAudited
 * @property {number | null} progress The share of the images read; null once they all are.
 * @property {number} version
 * @property {number | null} modelVersion
 * @property {boolean} hasModel
 * @property {string | null} modelError
 * @property {string | null} fileError
 * @property {string[]} notices
 */

/** @typedef {{ path: string, was: Answer, answer: Answer, purpose?: string }} SentEdit */

/** The server will not do this, so trying again is no use. */
export class Refusal extends Error {}

export class Api {
  #tab = String(Math.random()); // By it the server offers each tab other images.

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
    const request = body && { method: "POST", body: JSON.stringify(body) };
    const response = await fetch(url, request).catch(() => {
      throw new Error("The server does not answer. Is `skactive label` still running?");
    });
    if (response.ok) return response;
    const message = await response.text();
    throw response.status === 400 ? new Refusal(message) : new Error(message);
  }

  /** @returns {Promise<State>} */
  state() {
    return this.#ask("state");
  }

  /**
   * @param {SentEdit[]} edits
   * @returns {Promise<State>}
   */
  save(edits) {
    return this.#ask("edits", { edits });
  }

  /**
   * @param {string} view
   * @param {Answer} name The class of Grid or Find.
   * @param {string[]} passed The paths not to offer.
   * @returns {Promise<Offer[]>}
   */
  offer(view, name, passed) {
    return this.#ask("offer", { view, name, passed, tab: this.#tab });
  }

  /**
   * The images with an answer: the labelled, and then the audited.
   * @param {Answer} answer
   */
  async answered(answer) {
    /** @type {Record<string, string[]>} */
    const pathsByPurpose = await this.#ask("answered", { answer });
    return Object.entries(pathsByPurpose).flatMap(([purpose, paths]) =>
      paths.map((path) => this.asItem({ path, answer }, purpose)),
    );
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
   * @param {Offer | { path: string, answer: Answer }} known
   * @param {string} purpose
   * @returns {Item}
   */
  asItem(known, purpose) {
    const { path } = known;
    return {
      predicted: null,
      confidence: null,
      extras: {},
      answer: null,
      ...known,
      purpose,
      image: this.url("preview", { path }),
      small: this.url("preview", { path, tile: "" }),
      original: this.url("original", { path }),
    };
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
