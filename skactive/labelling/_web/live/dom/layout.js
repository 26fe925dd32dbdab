// Which parts of the page a view shows.

/** @import { Panel, Traits, View } from "#web/live/views.js" */
import { PANELS } from "#web/live/views.js";
import { find, setText } from "#web/screen/dom/elements.js";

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
 * @param {Traits} traits
 * @param {Panel} panel
 * @param {string | null} obstacle
 */
export function layOut(view, { shows, hint, classMenu, drawsAudits, within }, panel, obstacle) {
  const hasImages = panel === "screen" || panel === "gallery";
  showPanel(panel);
  for (const tab of tabs()) tab.ariaCurrent = String(tab.dataset.view === (within ?? view));
  find("#toolbar").hidden = !hint || !hasImages;
  find("#purpose").textContent = hint ?? "";
  find("#purpose").className = "";
  find("#class-choice").hidden = !classMenu;
  find("#class-choice span").textContent = classMenu ?? "";
  find("#grid-undo").hidden = panel !== "gallery";
  find("#toolbar .draw-more").hidden = !drawsAudits;
  find("#class-rename").hidden = shows !== "labels";
  find("#counts").hidden = shows !== "labels";
  find("#tiles").className = shows === "guesses" ? "all-in-view" : "";
  find("#empty h2").textContent = "Not yet";
  find("#empty p").textContent = obstacle;
}

/**
 * @param {Traits} traits
 * @param {string | null} advice It takes the place of the view's hint.
 */
export function advise({ hint }, advice) {
  setText(find("#purpose"), advice ?? hint ?? "");
  find("#purpose").className = advice ? "advice" : "";
}

function tabs() {
  return find("#tabs").querySelectorAll("button");
}
