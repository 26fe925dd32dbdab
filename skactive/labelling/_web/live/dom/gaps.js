/** @import { State } from "#web/live/api.js" */
/** @import { Traits } from "#web/live/views.js" */
import { gapIn, gapInWords, widestGap } from "#web/live/gaps.js";
import { find, setText } from "#web/screen/dom/elements.js";
import { counted } from "#web/screen/text.js";

/**
 * Offer to go back over the images for which a class is unknown, and say how many are left.
 * @param {Traits} traits
 * @param {State} state
 * @param {string} chosen
 * @param {(name: string) => void} onGoBack
 */
export function renderGaps({ offersGaps, fillsGaps }, state, chosen, onGoBack) {
  if (fillsGaps) setText(find("#purpose"), gapInWords(state, chosen));
  const isAtIt = fillsGaps && gapIn(state, chosen) > 0;
  const gap = offersGaps && !isAtIt ? widestGap(state) : null;
  const button = find("#go-back");
  button.hidden = !gap;
  if (!gap) return;
  setText(button, `Go back over ${counted(gap.count, "image")} for “${gap.name}”`);
  button.title = `They were answered without being asked about “${gap.name}”.`;
  button.onclick = () => onGoBack(gap.name);
}
