// The panels with no images: the one that draws an audit, and the model's.

/** @import { Api, State } from "#web/live/api.js" */
/** @import { Server } from "#web/live/server.js" */
import { download, find, findAs, findButton, setText } from "#web/screen/dom/elements.js";
import { notify } from "#web/screen/dom/messages.js";
import { counted, messageOf } from "#web/screen/text.js";

/**
 * @param {Server} server
 * @param {{ onOpen: () => void, onClose: () => void }} listeners
 */
export function setUpNewAudit(server, { onOpen, onClose }) {
  for (const button of document.querySelectorAll(".draw-more")) {
    button.addEventListener("click", onOpen);
  }
  find("#audit-cancel").onclick = onClose;
  find("#new-audit").onsubmit = (event) => {
    event.preventDefault();
    busy(findButton("#new-audit button"), async () => {
      await server.api.drawAudit(findAs("#audit-size", HTMLInputElement).valueAsNumber);
      await server.sync();
      onClose();
    });
  };
}

/** @param {Api} api */
export function setUpModel(api) {
  for (const button of find("#downloads").querySelectorAll("button")) {
    const kind = /** @type {string} */ (button.dataset.kind);
    button.onclick = () => busy(button, () => downloadModel(api, kind));
  }
}

/**
 * @param {State} state
 * @param {Api} api
 */
export function renderForms({ nAudit, nAudited, nPartlyAudited }, api) {
  const nAnswered = nAudited + nPartlyAudited;
  const inPart = nPartlyAudited ? `, ${nPartlyAudited} of them with a class unknown` : "";
  find("#audit-again").hidden = !nAudit;
  find("#audit-cancel").hidden = !nAudit;
  setText(find("#model .draw-more"), nAudit ? "Audit more…" : "Start an audit…");
  findAs("#report", HTMLAnchorElement).href = api.url("report");
  find("#report").hidden = !nAnswered;
  find("#audit-status").textContent = nAnswered
    ? `It goes by the ${counted(nAnswered, "audited image")}${inPart}.`
    : "It needs an audit with labels.";
}

/**
 * @param {Api} api
 * @param {string} kind
 */
async function downloadModel(api, kind) {
  notify(`Making model.${kind}…`);
  download(await api.model(kind), `model.${kind}`);
  notify("");
}

/**
 * A button stays off until its work is done.
 * @param {HTMLButtonElement} button
 * @param {() => Promise<void>} work
 */
async function busy(button, work) {
  button.disabled = true;
  await work().catch((error) => notify(messageOf(error)));
  button.disabled = false;
}
