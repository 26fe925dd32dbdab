// Which parts of the page a view shows.

/** @import { Panel, View } from "#web/live/views.js" */
import { PANELS, PURPOSES } from "#web/live/views.js";
import { find } from "#web/screen/dom/elements.js";

/** @param {(view: View) => void} onOpen */
export function setUpTabs(onOpen) {
  for (const tab of tabs()) {
    tab.onclick = () => {
      onOpen(/** @type {View} */ (tab.dataset.view));
      find("#screen").focus(); // If it is shown, Enter and Space now go to it.
    };
  }
}

/** @param {Panel} panel */
export function showPanel(panel) {
  for (const id of PANELS) find(`#${id}`).hidden = id !== panel;
}

/**
 * @param {View} view
 * @param {Panel} panel
 * @param {string | null} obstacle
 */
export function layOut(view, panel, obstacle) {
  const hasImages = panel === "screen" || panel === "gallery";
  showPanel(panel);
  for (const tab of tabs()) tab.ariaCurrent = String(tab.dataset.view === view);
  find("#toolbar").hidden = !PURPOSES[view] || !hasImages;
  find("#purpose").textContent = PURPOSES[view] ?? "";
  find("#class-choice").hidden = view !== "grid" && view !== "find";
  find("#class-choice span").textContent = view === "grid" ? "Guessed to be" : "Find more of";
  find("#grid-undo").hidden = panel !== "gallery";
  find("#counts").hidden = view !== "classes";
  find("#tiles").className = view === "grid" ? "all-in-view" : "";
  find("#empty h2").textContent = "Not yet";
  find("#empty p").textContent = obstacle;
}

function tabs() {
  return find("#tabs").querySelectorAll("button");
}
