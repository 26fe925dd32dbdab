// The panels with no images: the one that draws an audit, and the model's.

/** @import { Api, State } from "#web/live/api.js" */
/** @import { Server } from "#web/live/server.js" */
import { download, find, findAs, findButton } from "#web/screen/dom/elements.js";
import { notify } from "#web/screen/dom/messages.js";
import { counted, messageOf } from "#web/screen/text.js";

/** @param {Server} server */
export function setUpNewAudit(server) {
  find("#new-audit").onsubmit = (event) => {
    event.preventDefault();
    busy(findButton("#new-audit button"), async () => {
      await server.api.drawAudit(findAs("#audit-size", HTMLInputElement).valueAsNumber);
      await server.sync();
    });
  };
}

/** @param {Api} api */
export function setUpModel(api) {
  findAs("#report", HTMLAnchorElement).href = api.url("report");
  for (const button of find("#model").querySelectorAll("button")) {
    const kind = /** @type {string} */ (button.dataset.kind);
    button.onclick = () => busy(button, () => downloadModel(api, kind));
  }
}

/** @param {State} state */
export function renderModel({ nAudited }) {
  find("#report").hidden = !nAudited;
  find("#audit-status").textContent = nAudited
    ? `It goes by the ${counted(nAudited, "audited image")}.`
    : "It needs an audit. Label one under Audit.";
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
