/** @import { State } from "#web/live/api.js" */
/** @import { Panel, View } from "#web/live/views.js" */
/** @import { Answer, Edit, Item } from "#web/screen/answers.js" */
/** @import { End } from "#web/screen/dom/screen.js" */
import { Api } from "#web/live/api.js";
import { ClassBars, ClassMenu } from "#web/live/dom/class-choice.js";
import { renderModel, setUpModel, setUpNewAudit } from "#web/live/dom/forms.js";
import { Gallery } from "#web/live/dom/gallery.js";
import { layOut, setUpTabs, showPanel } from "#web/live/dom/layout.js";
import { renderStatus } from "#web/live/dom/status-bar.js";
import { Navigation } from "#web/live/navigation.js";
import { Queue } from "#web/live/queue.js";
import { Server } from "#web/live/server.js";
import { captionFor, ENDS, obstacleFor, panelFor } from "#web/live/views.js";
import { find, findButton } from "#web/screen/dom/elements.js";
import { notify } from "#web/screen/dom/messages.js";
import { Screen } from "#web/screen/dom/screen.js";

/** @typedef {{ folderKey: string, areFixed: boolean, file: string }} Settings From `live_page`. */

const SYNC_MILLISECONDS = 1000;
const N_IN_STRIP = 16; // Before the image that is shown.

/**
 * Run the page of `skactive label`, and return its link to the server.
 * @param {Settings} settings
 */
export function start(settings) {
  const api = new Api(new URLSearchParams(location.search).get("token") ?? "");
  // A server that is started again has a new token. Its page hands that to the tabs left open,
  // which can then save what they hold.
  const restarts = new BroadcastChannel(`${settings.folderKey} ${settings.file}`);
  restarts.onmessage = ({ data }) => {
    api.token = data;
  };
  restarts.postMessage(api.token);

  const { server, screen } = new Page(api, settings);
  addEventListener("beforeunload", (event) => {
    if (server.unsaved.length) event.preventDefault();
  });
  screen.render();
  server.sync();
  setInterval(() => server.sync(), SYNC_MILLISECONDS);
  return server;
}

/** Joins the views to the server. */
class Page {
  #navigation = new Navigation();
  #menu = new ClassMenu((name) => this.#open(this.#navigation.view, name));
  #bars = new ClassBars((answer) => this.#open(this.#navigation.view, answer));
  /** @type {Queue | null} */
  #queue = null;
  #gallery;
  #file;

  /**
   * @param {Api} api
   * @param {Settings} settings
   */
  constructor(api, { folderKey, areFixed, file }) {
    this.#file = file;
    /** @type {Server} */
    this.server = new Server(api, areFixed, {
      onState: () => this.#render(),
      onNotice: notify,
      onRefusal: (edits, message) => {
        this.screen.deck.revert(edits);
        notify(`Not saved. ${message}`);
      },
    });
    /** @type {Screen} */
    this.screen = new Screen({
      folderKey,
      areFixed,
      classes: () => this.server.classes(),
      caption: captionFor,
      strip: () => this.#strip(),
      end: () => this.#end(),
      save: (edits, isUndo) => this.#save(edits, isUndo),
      itemsOf: (name) => this.#itemsOf(name),
    });
    this.#gallery = new Gallery(this.screen, this.server);

    setUpTabs((view) => this.#open(view));
    setUpModel(api);
    setUpNewAudit(this.server);
    find("#grid-undo").onclick = () => this.screen.undo();
    find("#screen").onkeydown = ({ key, target, currentTarget }) => {
      const isGoingBack = key === "Escape" && target === currentTarget;
      if (isGoingBack && this.#navigation.view === "classes") this.#open("classes");
    };
  }

  /**
   * @param {View} view
   * @param {Answer} [chosen]
   */
  #open(view, chosen) {
    this.#navigation.open(view, chosen);
    this.#render();
  }

  #render() {
    const { view } = this.#navigation;
    const { state } = this.server;
    renderStatus(view, this.server, this.#file);
    if (!state) return;
    const counts = this.server.classes();
    const names = [...counts.keys()];
    this.#navigation.chooseAmong(names);
    this.#fillIfStale(state);
    const { chosen } = this.#navigation;
    this.#menu.show(names, chosen);
    if (view === "classes") this.#bars.show(counts, state.nSkipped, chosen);
    findButton("#grid-undo").disabled = !this.screen.deck.canUndo;
    renderModel(state);
    this.#queue?.update(state.modelVersion);
    this.screen.render();
  }

  /** @param {State} state */
  #fillIfStale(state) {
    const { view } = this.#navigation;
    const { emptyFor } = this.#gallery;
    if (emptyFor !== null && emptyFor !== state.modelVersion) this.#navigation.expire();
    const panel = panelFor(view, state);
    const isSaving = this.server.unsaved.length > 0 && !this.server.problem;
    if (!this.#navigation.claimFill(panel, isSaving)) return;
    layOut(view, panel, obstacleFor(view, state));
    this.#fill(panel);
  }

  /** @param {Panel} panel */
  #fill(panel) {
    const { view, chosen } = this.#navigation;
    this.#gallery.close();
    this.#gallery.oddOnes.dropAnswered();
    this.#queue = null;
    this.screen.deck.items = [];
    if (panel === "screen") {
      const first = view === "label" ? this.#gallery.oddOnes.waiting : [];
      const options = { view, name: chosen || "", first, notify };
      this.#queue = new Queue(this.screen, this.server, options);
    } else if (panel === "gallery" && view === "grid") {
      this.#gallery.showGuesses(chosen);
    } else if (panel === "gallery") {
      this.#showLabels(chosen);
    }
  }

  /** @param {Answer} answer */
  async #showLabels(answer) {
    const focused = document.activeElement;
    const isFocusLost = focused === document.body || find("#screen").contains(focused);
    await this.#gallery.showLabels(answer, (item) => this.#showAlone(item));
    if (isFocusLost) this.#gallery.focus();
  }

  /** @param {Item} item */
  #showAlone(item) {
    this.screen.deck.items = [item];
    showPanel("screen");
    this.screen.go(0);
    find("#screen").focus();
    find("#purpose").textContent =
      "Choose its class. Enter keeps the one that it has, and Esc goes back.";
  }

  #strip() {
    const { items, position } = this.screen.deck;
    return items.slice(Math.max(0, position - N_IN_STRIP), position + 1);
  }

  /** @returns {End} */
  #end() {
    const { view } = this.#navigation;
    if (!this.#queue) return { title: "Saving", text: "" };
    if (!this.#queue.isExhausted) return { title: "One moment", text: "" };
    if (view !== "audit") return ENDS[view];
    return { ...ENDS.audit, action: { name: "Go to the report", run: () => this.#open("model") } };
  }

  /**
   * @param {Edit[]} edits
   * @param {boolean} isUndo
   */
  #save(edits, isUndo) {
    this.server.send(edits);
    this.#navigation.noteEdits(edits, isUndo);
    this.#render();
  }

  /** @param {string} name */
  async #itemsOf(name) {
    if (this.server.unsaved.length) {
      throw new Error("Some labels are not saved yet. Try again in a moment.");
    }
    const items = await this.server.api.answered(name);
    // An edit must change the very item that the screen holds.
    const shown = this.screen.deck.items.filter((item) => item.answer === name);
    return items.map((item) => {
      const twin = shown.find(
        ({ path, purpose }) => path === item.path && purpose === item.purpose,
      );
      return twin ?? item;
    });
  }
}
