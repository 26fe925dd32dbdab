// The views of `skactive label`: what each needs, shows and says.

/** @import { State } from "#web/live/api.js" */
/** @import { Item } from "#web/screen/answers.js" */
import { NONE_KEY } from "#web/screen/shortcuts.js";

/** @typedef {keyof typeof TABLE} View The `data-view` of a tab in live.html. */
/** @typedef {(typeof PANELS)[number]} Panel The id of an element in live.html. */

/** @typedef {{ hint?: string, classMenu?: string }} Wording */

/**
 * @typedef {object} Traits
 * @property {"queue" | "guesses" | "labels" | "model"} shows One image at a time, a grid of guesses
 *   to confirm, a class's labels, or the model's panel.
 * @property {(state: State) => string | null} [obstacle] Why it has nothing to show yet.
 * @property {string} [hint] The words above its images.
 * @property {string} [classMenu] The words before its menu of classes, if it has one.
 * @property {"label" | "review" | "audit"} [purpose] What its answers are for; by default, "label".
 * @property {{ title: string, text: string, next?: { name: string, view: string } }} [end]
 *   What follows the last image of its queue.
 * @property {boolean} [listsLabels] It is filled from saved labels, so it waits for those.
 * @property {boolean} [seeksClass] Its images can be ruled out of the chosen class.
 * @property {boolean} [takesOddOnes] The grid's odd ones come first in it.
 * @property {boolean} [takesAuditLabels] An image with an audit's label gets that, unasked.
 * @property {boolean} [drawsAudits] It has the form that draws an audit.
 * @property {boolean} [finishes] It says how much is left, and gives way to the finished folder.
 * @property {string} [within] The view that it is one step of. It then has no tab of its own.
 * @property {Wording} [multiLabel] What it says instead where an image may have several classes.
 * @property {boolean} [offersGaps] It offers to go back over images for a class that is unknown.
 * @property {boolean} [fillsGaps] It does that, and says how many are left.
 */

export const PANELS = /** @type {const} */ ([
  "screen",
  "gallery",
  "empty",
  "new-audit",
  "model",
  "finished",
]);

export const ANOTHER_EXAMPLE =
  "Another example may lead to more: label one that looks different, under Label or Grid.";

/** @satisfies {Record<string, Traits>} */
const TABLE = {
  finish: {
    shows: "queue",
    hint: "Label until the whole folder is known to be right enough.",
    takesOddOnes: true,
    takesAuditLabels: true,
    finishes: true,
    offersGaps: true,
    end: { title: "One moment", text: "The model is choosing the next images." },
  },
  finishGrid: {
    shows: "guesses",
    hint: "Click the odd ones out, then confirm the rest. The odd ones come next.",
    within: "finish",
  },
  label: {
    shows: "queue",
    multiLabel: {
      hint: `Tick every class that you see, then press Enter. “${NONE_KEY}” says that there is none.`,
    },
    offersGaps: true,
    takesOddOnes: true,
    takesAuditLabels: true,
    end: { title: "Nothing is left to label", text: "Every image has an answer." },
  },
  grid: {
    shows: "guesses",
    obstacle: withoutModel,
    hint: "Click the odd ones out, then confirm the rest. The odd ones wait under Label.",
    classMenu: "Guessed to be",
    multiLabel: {
      hint: "Tick those that hold it, then confirm. Their other classes stay unknown.",
      classMenu: "Likeliest to hold",
    },
  },
  gaps: {
    shows: "guesses",
    obstacle: withoutExample,
    hint: "Answered images for which a class is not known.",
    classMenu: "Go back for",
    offersGaps: true,
    fillsGaps: true,
  },
  find: {
    shows: "queue",
    obstacle: (state) => whileReading(state) ?? withoutExample(state),
    hint: "The likeliest first, without their near-copies. Space says that one is something else.",
    classMenu: "Find more of",
    multiLabel: {
      hint: "The likeliest first. If it is there, tick it with ↑ and press Enter. If not, Space.",
    },
    seeksClass: true,
    end: { title: "No more to offer", text: ANOTHER_EXAMPLE },
  },
  review: {
    shows: "queue",
    obstacle: (state) => (state.nConflicts ? null : withoutModel(state)),
    hint: "The labels most likely to be wrong come first. Enter keeps one.",
    multiLabel: {
      hint: "The labels most likely to be wrong come first. Tick all that you see, and press Enter.",
    },
    purpose: "review",
    listsLabels: true,
    end: {
      title: "Nothing to review",
      text: "Every label has been reviewed, or there is no model yet to doubt one.",
    },
  },
  audit: {
    shows: "queue",
    obstacle: (state) => (state.nAudit ? null : withoutModel(state)),
    hint: "A fair sample, by which the report measures the model. A skip widens its intervals.",
    purpose: "audit",
    drawsAudits: true,
    end: {
      title: "The audit is done",
      text: "The report is ready.",
      next: { name: "Go to the report", view: "model" },
    },
  },
  classes: { shows: "labels", hint: "Choose an image to change its label.", listsLabels: true },
  model: { shows: "model", obstacle: withoutModel },
};

/** @type {Record<View, Traits>} */
export const VIEWS = TABLE;

/** @type {Record<Traits["shows"], Panel>} */
const PANEL_OF = { queue: "screen", guesses: "gallery", labels: "gallery", model: "model" };

/**
 * @param {View} view
 * @param {State} state
 * @param {boolean} wantsDraw Whether the user has asked for more images to audit.
 * @returns {Panel}
 */
export function panelFor(view, state, wantsDraw = false) {
  const { shows, drawsAudits, finishes } = VIEWS[view];
  if (finishes && state.finishing?.end) return "finished";
  if (obstacleFor(view, state)) return "empty";
  return drawsAudits && (wantsDraw || !state.nAudit) ? "new-audit" : PANEL_OF[shows];
}

/**
 * @param {View} view
 * @param {State} state
 */
export function obstacleFor(view, state) {
  return VIEWS[view].obstacle?.(state) ?? null;
}

/**
 * @param {View} view
 * @param {boolean} isMultiLabel
 * @returns {Traits}
 */
export function traitsOf(view, isMultiLabel) {
  return isMultiLabel ? { ...VIEWS[view], ...VIEWS[view].multiLabel } : VIEWS[view];
}

/** @param {View} view */
export function hasClass(view) {
  return Boolean(VIEWS[view].classMenu) || VIEWS[view].shows === "labels";
}

/** @param {Item} item */
export function captionFor({ path, extras }) {
  if (extras.check) return `${path} · a random check, so there is no guess`;
  const parts = [path];
  if (extras.disputed) {
    parts.push(`labelled both ways: ${extras.disputed.replaceAll("\n", " or ")}?`);
  }
  if (extras.said) parts.push(extras.said);
  return parts.join(" · ");
}

/** @param {State} state */
function whileReading({ progress }) {
  if (progress === null) return null;
  return "The model needs all the images read first. You can label meanwhile.";
}

/** @param {State} state */
function withoutModel(state) {
  const needs = state.isMultiLabel
    ? "an image that holds some class, and one that is known not to"
    : "labels of two classes first";
  const lack = state.hasModel ? null : `The model needs ${needs}.`;
  return whileReading(state) ?? lack;
}

/** @param {State} state */
function withoutExample({ classes }) {
  return classes.length ? null : "Label one example first.";
}
