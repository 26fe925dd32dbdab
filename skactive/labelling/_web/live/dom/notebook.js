// The same requests as a server gets, sent to a notebook's kernel through the frame's parent.

/** @import { Answer, Item } from "#web/screen/answers.js" */
import { Api, Refusal } from "#web/live/api.js";
import { download, find } from "#web/screen/dom/elements.js";
import { notify } from "#web/screen/dom/messages.js";
import { messageOf } from "#web/screen/text.js";

const N_PICTURES_KEPT = 2000;
const PATIENCE_MILLISECONDS = 10_000;
const NO_ANSWER = "The kernel does not answer. If a cell is running, labels are saved after it.";
const QUICK_ROUTES = ["state", "edits", "undo", "rename"]; // The others may wait for training.

export class NotebookApi extends Api {
  /** @type {Map<string, (reply: Response) => void>} */
  #waiting = new Map();
  /** @type {Map<string, string>} A picture's address, by its path and checksum. */
  #pictures = new Map();
  #nRequests = 0;

  constructor() {
    super("");
    addEventListener("message", ({ source, data: { id, status, type, body } }) => {
      if (source !== parent) return;
      this.#waiting.get(id)?.(new Response(new Blob([body], { type }), { status }));
      this.#waiting.delete(id);
    });
    find("#report").onclick = (event) => {
      event.preventDefault();
      this.#downloadReport().catch((error) => notify(messageOf(error)));
    };
  }

  /**
   * A picture has no address that the page could load, so each is fetched before it is offered.
   * @param {string} route
   * @param {Record<string, string>} values
   */
  url(route, values = {}) {
    if (route !== "preview" && route !== "original") return super.url(route, values);
    return this.#pictures.get(keyOf(values)) ?? "data:,";
  }

  /**
   * @param {string} url
   * @param {object} [body]
   */
  request(url, body) {
    if (!url.startsWith("/")) return Promise.resolve(new Response("", { status: 410 }));
    const [route, query] = url.slice(1).split("?");
    this.#nRequests += 1;
    const id = `${this.tab} ${this.#nRequests}`;
    const values = body ?? Object.fromEntries(new URLSearchParams(query));
    return new Promise((resolve, reject) => {
      this.#waiting.set(id, resolve);
      parent.postMessage({ id, route, values }, "*");
      const giveUp = () => reject(new Error(NO_ANSWER));
      if (QUICK_ROUTES.includes(route)) setTimeout(giveUp, PATIENCE_MILLISECONDS);
    });
  }

  /** @type {Api["offer"]} */
  async offer(view, name, passed) {
    const offers = await super.offer(view, name, passed);
    await this.#fetchPictures(offers);
    return offers;
  }

  /**
   * @param {Answer} answer
   * @param {number} limit
   */
  async answered(answer, limit) {
    const items = await super.answered(answer, limit);
    await this.#fetchPictures(items);
    return items;
  }

  /** @param {Pick<Item, "path" | "checksum">[]} images */
  async #fetchPictures(images) {
    const lacking = images.filter((image) => !this.#pictures.has(keyOf(image)));
    await Promise.all(lacking.map((image) => this.#fetchPicture(image)));
    for (const [key, address] of [...this.#pictures].slice(0, -N_PICTURES_KEPT)) {
      URL.revokeObjectURL(address);
      this.#pictures.delete(key);
    }
  }

  /** @param {Pick<Item, "path" | "checksum">} image */
  async #fetchPicture({ path, checksum = "" }) {
    try {
      const response = await this.fetch(super.url("preview", { path, checksum }));
      this.#pictures.set(keyOf({ path, checksum }), URL.createObjectURL(await response.blob()));
    } catch (error) {
      if (error instanceof Refusal) notify(error.message);
    }
  }

  async #downloadReport() {
    const response = await this.fetch(this.url("report"));
    download(await response.blob(), "report.html");
  }
}

/** @param {{ path?: string, checksum?: string }} image */
const keyOf = ({ path, checksum }) => `${checksum} ${path}`;
