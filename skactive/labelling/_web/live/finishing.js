// What the Finish view says of the work that is left.

/** @import { State } from "#web/live/api.js" */
import { counted } from "#web/screen/text.js";

/**
 * @param {number} accuracy
 * @param {Pick<State, "finishing" | "nSkipped" | "nConflicts">} state
 */
export function workLeft(accuracy, { finishing, nSkipped, nConflicts }) {
  const goal = `${Number((100 * accuracy).toPrecision(6))}% of the folder is known to be right`;
  const nLeft = finishing?.nLeft ?? null;
  if (nLeft === null) return `Label until ${goal}.`;
  if (nLeft > 0) {
    return `About ${counted(Number(nLeft.toPrecision(2)), "more label")} until ${goal}.`;
  }
  const setAside = counted(nSkipped + nConflicts, "skipped or disputed image");
  return `The ${setAside} may all be wrong, which is too many. Label some, under Classes or Review.`;
}
