/** @import { Finishing } from "#web/live/api.js" */
import { element, find, setText } from "#web/screen/dom/elements.js";

/**
 * Offer a grid where the server has one, and fill in the page of a finished folder.
 * @param {Finishing | null} finishing Null in any other view.
 * @param {(name: string) => void} onGrid
 */
export function renderFinishing(finishing, onGrid) {
  const { grid, end } = finishing ?? {};
  const button = find("#finish-grid");
  button.hidden = !grid;
  if (grid) {
    setText(button, `Do ${grid.size} likely ${grid.name} in a grid`);
    button.onclick = () => onGrid(grid.name);
  }
  const table = find("#finished table");
  const shown = JSON.stringify(end);
  if (!end || table.dataset.shown === shown) return;
  table.dataset.shown = shown;
  setText(find("#finished p"), end.claim);
  const [headings, ...rows] = end.table;
  table.replaceChildren(rowOf("th", headings), ...rows.map((cells) => rowOf("td", cells)));
}

/**
 * @param {"th" | "td"} tag
 * @param {string[]} cells
 */
function rowOf(tag, cells) {
  return element("tr", {}, ...cells.map((text) => element(tag, {}, text)));
}
