// What the page says of the labels' safety.

/** @import { State } from "#web/live/api.js" */
/** @import { Server } from "#web/live/server.js" */
/** @import { View } from "#web/live/views.js" */
import { VIEWS } from "#web/live/views.js";
import { counted } from "#web/screen/text.js";

const KEEP_OPEN =
  "Keep this tab open: it tries again, also if you restart the server on this port.";

/**
 * @param {Pick<Server, "state" | "problem" | "unsaved">} server
 * @param {string} file
 * @param {boolean} isMultiLabel As it was when the page was opened.
 */
export function warningFor({ state, problem, unsaved }, file, isMultiLabel = false) {
  if (problem) {
    const atRisk = `${counted(unsaved.length, "label")} not saved. ${KEEP_OPEN}`;
    return `Can't save to ${file}. ${asSentence(problem)} ${unsaved.length ? atRisk : ""}`;
  }
  if (state?.fileError) {
    const safety = `Your labels are safe in the journal beside ${file}, and you can go on.`;
    return `${asSentence(state.fileError)} ${safety}`;
  }
  if (state && state.isMultiLabel !== isMultiLabel) {
    const kind = state.isMultiLabel ? "several labels" : "one label";
    return `${file} now has ${kind} an image. Open this page again before you go on.`;
  }
  if (!state?.modelError) return "";
  return `The model has stopped learning, so the images may be random ones: ${state.modelError}`;
}

/**
 * @param {View} view
 * @param {State} state
 * @param {Pick<Server, "problem" | "unsaved">} server
 */
export function statusFor(view, state, { problem, unsaved }) {
  const parts = [];
  const isAuditing = VIEWS[view].purpose === "audit" && state.nAudit > 0;
  if (isAuditing) parts.push(`${state.nAudited} of ${state.nAudit} audited`);
  parts.push(`${counted(state.nLabels, "label")} saved`);
  if (state.nPartial) parts.push(`${state.nPartial} in part`);
  if (unsaved.length) parts.push(`${unsaved.length} ${problem ? "not saved" : "saving…"}`);
  if (state.isSlow) parts.push(`the model has seen ${state.nLearnt ?? 0}`);
  return parts.join(" · ");
}

/** @param {string} text */
function asSentence(text) {
  return /[.?]$/.test(text) ? text : `${text}.`;
}
