// The link to the server: its state, and the edits that it has not yet put on disk.
class Server {
  static #token = new URLSearchParams(location.search).get("token");
  state = null;
  problem = null;
  #outbox = [];
  #isSending = false;
  #nNotices = Infinity; // Those from before this page was opened are old news.

  constructor({ onState, onRefusal }) {
    Object.assign(this, { onState, onRefusal });
    addEventListener("beforeunload", (event) => this.unsaved.length && event.preventDefault());
    // A server that is started again has a new token. Its page hands that to the tabs left open,
    // which can then save what they hold.
    const restarts = new BroadcastChannel(`${settings.folderKey} ${settings.file}`);
    restarts.onmessage = ({ data }) => (Server.#token = data);
    restarts.postMessage(Server.#token);
  }

  static url(route, values = {}) {
    return `/${route}?${new URLSearchParams({ ...values, token: Server.#token })}`;
  }

  static async fetch(url, body) {
    const request = body && { method: "POST", body: JSON.stringify(body) };
    const response = await fetch(url, request).catch(() => {
      throw new Error("The server does not answer. Is `skactive label` still running?");
    });
    if (response.ok) return response;
    throw Object.assign(new Error(await response.text()), { isRefusal: response.status === 400 });
  }

  static async ask(route, body) {
    return (await Server.fetch(Server.url(route), body)).json();
  }

  get unsaved() {
    return this.#outbox.flat();
  }

  // The counts on disk, with the edits that are on their way.
  classes() {
    const counts = new Map(this.state?.classes);
    for (const { item, was, answer } of this.unsaved) {
      const step = item.purpose === "audit" ? 0 : 1;
      if (counts.has(was)) counts.set(was, counts.get(was) - step);
      if (step && !counts.get(was) && !settings.areFixed) counts.delete(was);
      if (isLabel(answer)) counts.set(answer, (counts.get(answer) ?? 0) + step);
    }
    return counts;
  }

  send(edits) {
    this.#outbox.push(edits);
    return this.sync();
  }

  // One request at a time, so that edits and states keep their order.
  async sync() {
    if (this.#isSending) return;
    this.#isSending = true;
    try {
      do await this.#exchange(this.#outbox[0]);
      while (this.#outbox.length && !this.problem);
    } finally {
      this.#isSending = false;
    }
  }

  async #exchange(edits) {
    try {
      this.state = await (edits ? Server.ask("edits", { edits: edits.flatMap(Server.#asSent) }) : Server.ask("state"));
      this.problem = this.state.fileError;
      if (edits) this.#outbox.shift();
      const { notices } = this.state;
      if (notices.length > this.#nNotices) notify(notices.slice(this.#nNotices).slice(-3).join(" "));
      this.#nNotices = notices.length;
    } catch (error) {
      const isRefused = edits && error.isRefusal;
      this.problem = isRefused ? null : error.message;
      if (isRefused) this.onRefusal(this.#outbox.shift(), error.message);
    }
    this.onState();
  }

  // Under review, an image with no answer yet still has its label, or its two.
  static #asSent({ item, was, answer }) {
    if (answer === null && item.extras.disputed) {
      return item.extras.disputed.split("\n").map((label, at) => ({ path: item.path, was: at ? null : was, answer: label }));
    }
    const current = item.extras.current ?? null;
    return { path: item.path, was: was ?? current, answer: answer ?? current, purpose: item.purpose };
  }
}

function asItem(offered, purpose) {
  const { path } = offered;
  return {
    predicted: null, confidence: null, extras: {}, answer: null, purpose, ...offered,
    image: Server.url("preview", { path }),
    small: Server.url("preview", { path, tile: "" }),
    original: Server.url("original", { path }),
  };
}
