/** @import { State } from "#web/live/api.js" */
/** @import { Server } from "#web/live/server.js" */
/** @import { View } from "#web/live/views.js" */
import { statusFor, warningFor } from "#web/live/status.js";
import { find, findAs, setText } from "#web/screen/dom/elements.js";
import { warn } from "#web/screen/dom/messages.js";
import { counted } from "#web/screen/text.js";

/**
 * Show how the server is doing, above whichever view is open.
 * @param {View} view
 * @param {Server} server
 * @param {string} file
 * @param {boolean} isMultiLabel
 */
export function renderStatus(view, server, file, isMultiLabel) {
  warn(warningFor(server, file, isMultiLabel));
  const { state } = server;
  if (!state) return;
  setText(find("#status"), statusFor(view, state, server));
  find("#status").title = `${file}, of ${counted(state.nImages, "image")}`;
  const review = state.nConflicts ? `Review (${state.nConflicts})` : "Review";
  setText(find("[data-view=review]"), review);
  renderReading(state);
}

/** @param {State} state */
function renderReading({ progress, modelError, nImages, isSlow }) {
  const share = progress ?? 0;
  const isTraining = isSlow && share === 1;
  const reading = isTraining
    ? "Training the first model."
    : `Reading ${counted(nImages, "image")}: ${Math.floor(100 * share)}%.`;
  find("#reading").hidden = progress === null || Boolean(modelError);
  findAs("#reading progress", HTMLProgressElement).value = share;
  find("#reading span").textContent = `${reading} Until then, images come in random order.`;
}
