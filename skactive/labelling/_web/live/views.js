// The views of `skactive label`: what each needs, shows and says.

/** @import { State } from "#web/live/api.js" */
/** @import { Item } from "#web/screen/answers.js" */

/** @typedef {"label" | "grid" | "find" | "review" | "audit" | "classes" | "model"} View */
/** @typedef {(typeof PANELS)[number]} Panel The id of an element in live.html. */

export const PANELS = /** @type {const} */ (["screen", "gallery", "empty", "new-audit", "model"]);

/** @type {Partial<Record<View, string>>} */
export const PURPOSES = {
  grid: "Click the odd ones out, then confirm the rest. The odd ones wait under Label.",
  find: "The likeliest first, without their near-copies.",
  review: "The labels most likely to be wrong come first. Enter keeps one.",
  audit: "A fair sample, by which the report measures the model. It never learns from these.",
  classes: "Choose an image to change its label.",
};

/** @type {Record<string, { title: string, text: string }>} For the views that have a queue. */
export const ENDS = {
  label: {
    title: "Nothing is left to label",
    text: "Every image has an answer, or is in the audit.",
  },
  find: {
    title: "No more to offer",
    text: "No unlabelled image is left, or the class has no label to go by.",
  },
  review: {
    title: "Nothing to review",
    text: "Every label has been reviewed, or there is no model yet to doubt one.",
  },
  audit: { title: "The audit is done", text: "The report is ready." },
};

/**
 * @param {View} view
 * @param {State} state
 * @returns {Panel}
 */
export function panelFor(view, state) {
  if (obstacleFor(view, state)) return "empty";
  switch (view) {
    case "grid":
    case "classes":
      return "gallery";
    case "model":
      return "model";
    case "audit":
      return state.nAudit ? "screen" : "new-audit";
    default:
      return "screen";
  }
}

/**
 * Why a view has nothing to show yet, if that is so.
 * @param {View} view
 * @param {State} state
 */
export function obstacleFor(view, state) {
  const isReading = state.progress !== null;
  if (isReading && (view === "find" || needsModel(view, state))) {
    return "The model needs all the images read first. You can label meanwhile.";
  }
  if (needsModel(view, state) && !state.hasModel) {
    return "The model needs labels of two classes first.";
  }
  return view === "find" && !state.classes.length ? "Label one example first." : null;
}

/**
 * @param {View} view
 * @param {State} state
 */
function needsModel(view, state) {
  switch (view) {
    case "grid":
    case "model":
      return true;
    case "audit":
      return !state.nAudit;
    case "review":
      return !state.nConflicts;
    default:
      return false;
  }
}

/** @param {Item} item */
export function captionFor({ path, extras }) {
  if (!extras.disputed) return path;
  return `${path} · labelled both ways: ${extras.disputed.replaceAll("\n", " or ")}?`;
}
