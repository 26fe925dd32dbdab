/** @import { Standing, State } from "#web/live/api.js" */
/** @import { Panel, View } from "#web/live/views.js" */
/** @import { Answer, Item, Renaming, Step } from "#web/screen/answers.js" */
/** @import { End } from "#web/screen/dom/screen.js" */
import { Api } from "#web/live/api.js";
import { ClassBars, ClassMenu } from "#web/live/dom/class-choice.js";
import { renderFinishing } from "#web/live/dom/finishing.js";
import { renderForms, setUpModel, setUpNewAudit } from "#web/live/dom/forms.js";
import { renderGaps } from "#web/live/dom/gaps.js";
import { Gallery } from "#web/live/dom/gallery.js";
import { advise, layOut, setUpTabs, showPanel } from "#web/live/dom/layout.js";
import { NotebookApi } from "#web/live/dom/notebook.js";
import { reloadPictures, shareToken } from "#web/live/dom/restarts.js";
import { renderStatus } from "#web/live/dom/status-bar.js";
import { drySpellIn } from "#web/live/dry-spell.js";
import { workLeft } from "#web/live/finishing.js";
import { followRenaming, followStanding } from "#web/live/following.js";
import { widestGap } from "#web/live/gaps.js";
import { Memory, N_IN_STRIP } from "#web/live/memory.js";
import { Navigation } from "#web/live/navigation.js";
import { Queue } from "#web/live/queue.js";
import { Server } from "#web/live/server.js";
import { captionFor, obstacleFor, panelFor, traitsOf, VIEWS } from "#web/live/views.js";
import { isLabel } from "#web/screen/answers.js";
import { NO_CLASS } from "#web/screen/class-sets.js";
import { find, findButton, setText } from "#web/screen/dom/elements.js";
import { interrupt, retireNotice } from "#web/screen/dom/messages.js";
import { Screen } from "#web/screen/dom/screen.js";
import { Slot } from "#web/screen/dom/storage.js";

/**
 * @typedef {object} Settings From `live_page` or `notebook_page`.
 * @property {string} folderKey
 * @property {boolean} areFixed
 * @property {boolean} isMultiLabel
 * @property {string} file
 * @property {number | null} finish
 * @property {boolean} [isInNotebook]
 */

const SYNC_MILLISECONDS = 1000;

/**
 * Run the page of `skactive label`, and return its link to the server.
 * @param {Settings} settings
 */
export function start(settings) {
  const { folderKey, file, isInNotebook } = settings;
  const token = new URLSearchParams(location.search).get("token") ?? "";
  const api = isInNotebook ? new NotebookApi() : new Api(token);
  // A notebook's pictures go with its frame, so a new frame has no use for the old one's memory.
  const name = isInNotebook ? api.tab : `${folderKey} ${file}`;
  if (!isInNotebook) shareToken(api, name);
  const memory = new Memory(new Slot(name, "sessionStorage"), api);
  const { server, screen } = new Page(api, memory, settings);
  addEventListener("beforeunload", (event) => {
    if (server.isSaving) event.preventDefault();
  });
  // A phone may discard a hidden tab without another word.
  document.addEventListener("visibilitychange", () => memory.keep());
  addEventListener("pagehide", () => memory.keep());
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
  /** @type {Step["grid"]} One that was undone, and is to be shown again. */
  #returningGrid;
  #gallery;
  #memory;
  #file;
  #accuracy;
  #isMultiLabel;

  /**
   * @param {Api} api
   * @param {Memory} memory
   * @param {Settings} settings
   */
  constructor(api, memory, { folderKey, areFixed, isMultiLabel, file, finish }) {
    this.#isMultiLabel = isMultiLabel;
    this.#memory = memory;
    this.#file = file;
    this.#accuracy = finish;
    if (finish !== null) this.#navigation.open("finish");
    /** @type {Server} */
    this.server = new Server(api, areFixed, {
      onState: () => this.#render(),
      onNotice: interrupt,
      onRefusal: (step, message) => {
        if (step) this.screen.deck.revert(step);
        interrupt(`Not saved. ${message}`);
      },
      onRenaming: (renaming) => this.#followRenaming(renaming),
      watched: () => [...this.screen.deck.items],
      onStandings: (standings, isUndo) => this.#followStandings(standings, isUndo),
      onReturn: () => reloadPictures(api),
    });
    /** @type {Screen} */
    this.screen = new Screen({
      folderKey,
      areFixed,
      isMultiLabel,
      classes: () => this.server.classes(),
      places: () => this.server.state?.places,
      caption: captionFor,
      strip: () => this.#strip(),
      end: () => this.#end(),
      save: (step, isUndo) => this.#save(step, isUndo),
      editsToRename: () => [], // The store renames, and the tab then follows as any other does.
      beforeShowing: () => this.#queue?.takeAuditLabels(),
    });
    this.#gallery = new Gallery(this.screen, this.server, memory.oddOnes);
    this.#setUpControls();
  }

  get #traits() {
    return traitsOf(this.#navigation.view, this.#isMultiLabel);
  }

  #setUpControls() {
    setUpTabs((view) => {
      const { state } = this.server;
      const gap = VIEWS[view].fillsGaps && state ? widestGap(state) : null;
      this.#open(view, gap?.name);
    });
    setUpModel(this.server.api);
    setUpNewAudit(this.server, {
      onOpen: () => this.#open("audit", undefined, true),
      onClose: () => this.#open(this.#navigation.view),
    });
    find("#grid-undo").onclick = () => this.screen.undo();
    find("#class-rename").onclick = () => this.screen.openRenaming(this.#className || undefined);
    find("#screen").onkeydown = ({ key, target, currentTarget }) => {
      const isGoingBack = key === "Escape" && target === currentTarget;
      if (isGoingBack && this.#traits.shows === "labels") this.#open(this.#navigation.view);
    };
  }

  get #className() {
    const { chosen } = this.#navigation;
    const isNoClass = this.#isMultiLabel && chosen === NO_CLASS;
    return isLabel(chosen) && !isNoClass ? chosen : "";
  }

  /**
   * @param {View} view
   * @param {Answer} [chosen]
   */
  #open(view, chosen, wantsDraw = false) {
    retireNotice();
    this.#navigation.open(view, chosen);
    this.#navigation.wantsDraw = wantsDraw;
    this.#render();
  }

  #render() {
    const { view } = this.#navigation;
    const { state, api } = this.server;
    renderStatus(view, this.server, this.#file, this.#isMultiLabel);
    if (!state) return;
    document.body.classList.toggle("own-model", state.isSlow);
    const counts = this.server.classes();
    const names = [...counts.keys()];
    const listsNoClass = this.#isMultiLabel && this.#traits.shows === "labels";
    this.#navigation.chooseAmong(listsNoClass ? [...names, NO_CLASS] : names);
    this.#fillIfStale(state);
    const { chosen } = this.#navigation;
    this.#menu.show(names, chosen);
    if (this.#traits.shows === "labels") this.#bars.show(counts, state, chosen);
    if (this.#traits.seeksClass) advise(this.#traits, drySpellIn(this.screen.deck.items));
    this.#renderFinishing(state);
    renderGaps(this.#traits, state, this.#className, (name) => this.#open("gaps", name));
    findButton("#grid-undo").disabled = !this.screen.deck.canUndo;
    findButton("#class-rename").disabled = !names.length;
    renderForms(state, api);
    this.#queue?.update(state.modelVersion);
    this.screen.render();
  }

  /** @param {State} state */
  #renderFinishing(state) {
    const accuracy = this.#traits.finishes ? this.#accuracy : null;
    if (accuracy !== null) setText(find("#purpose"), workLeft(accuracy, state));
    const finishing = accuracy === null ? null : state.finishing;
    renderFinishing(finishing, (name) => this.#open("finishGrid", name));
  }

  /** @param {State} state */
  #fillIfStale(state) {
    const { view, wantsDraw } = this.#navigation;
    const { emptyFor } = this.#gallery;
    if (emptyFor !== null && emptyFor !== state.modelVersion) this.#navigation.expire();
    const panel = panelFor(view, state, wantsDraw);
    const isSaving = this.server.isSaving && !this.server.problem;
    if (!this.#navigation.claimFill(panel, isSaving)) return;
    layOut(view, this.#traits, panel, obstacleFor(view, state));
    this.#fill(panel);
  }

  /** @param {Panel} panel */
  #fill(panel) {
    const grid = this.#returningGrid;
    this.#returningGrid = undefined;
    this.#gallery.close();
    this.#memory.oddOnes.dropAnswered();
    this.#queue = null;
    this.screen.deck.items = [];
    if (panel === "screen") this.#startQueue();
    if (panel !== "gallery") return;
    if (this.#traits.shows === "labels") this.#showLabels(this.#navigation.chosen);
    else if (grid) this.#gallery.showGrid(grid.items, grid.name, this.#navigation.view);
    else this.#showGuesses();
  }

  #showGuesses() {
    const within = /** @type {View | undefined} */ (this.#traits.within);
    const onDone = within && (() => this.#open(within));
    this.#gallery.showGuesses(this.#className, this.#navigation.view, onDone);
  }

  #startQueue() {
    const { view, place } = this.#navigation;
    const { listsLabels, takesOddOnes } = this.#traits;
    const trail = listsLabels ? [] : this.#memory.trail(place);
    const first = takesOddOnes ? [...trail, ...this.#memory.oddOnes.waiting] : trail;
    const options = { view, name: this.#className, first, notify: interrupt };
    this.#queue = new Queue(this.screen, this.server, options);
    this.#memory.track(place, this.screen.deck.items);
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
    find("#purpose").textContent = this.#isMultiLabel
      ? "Change its ticks, and press Enter. Esc goes back."
      : "Choose its class. Enter keeps the one that it has, and Esc goes back.";
  }

  #strip() {
    const { items, position } = this.screen.deck;
    return items.slice(Math.max(0, position - N_IN_STRIP), position + 1);
  }

  /** @returns {End} */
  #end() {
    const { end, finishes } = this.#traits;
    if (!this.#queue || !end) return { title: "Saving", text: "" };
    if (!this.#queue.isExhausted) return { title: "One moment", text: "" };
    if (finishes && this.server.state?.finishing?.nLeft === 0) {
      return { title: "Not finished yet", text: find("#purpose").textContent ?? "" };
    }
    if (!end.next) return end;
    const view = /** @type {View} */ (end.next.view);
    return { ...end, action: { name: end.next.name, run: () => this.#open(view) } };
  }

  /**
   * @param {Step} step
   * @param {boolean} isUndo
   */
  #save(step, isUndo) {
    if (isUndo) this.server.undo(step);
    else this.server.send(step);
    const isOnScreen = step.edits.every(({ item }) => this.screen.deck.items.includes(item));
    this.#navigation.noteStep(step, isOnScreen);
    if (isUndo && step.grid) {
      this.#memory.oddOnes.release(step.grid.items);
      this.#returningGrid = step.grid;
      this.#navigation.open(step.grid.view === "gaps" ? "gaps" : "grid", step.grid.name);
    }
    this.#render();
  }

  /** @param {Renaming} renaming */
  #followRenaming(renaming) {
    const { items, history } = this.screen.deck;
    followRenaming(renaming, [...items, ...this.#memory.items()], history, this.#isMultiLabel);
    this.screen.ticking?.ticks.follow(renaming);
    this.#navigation.follow(renaming);
  }

  /**
   * @param {Map<Item, Standing | null>} standings
   * @param {boolean} isUndo Then the shown image may have kept another's answer, and is not open.
   */
  #followStandings(standings, isUndo) {
    const { deck } = this.screen;
    const stale = [];
    for (const [item, standing] of standings) {
      const isBeingAsked = item === deck.item && !isUndo;
      if (!followStanding(item, standing, isBeingAsked)) stale.push(item);
    }
    if (!stale.length) return;
    deck.remove(stale);
    this.#memory.oddOnes.release(stale);
    if (this.#traits.shows === "labels") this.#navigation.expire();
  }
}
