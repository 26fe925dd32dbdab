// Answers that leave a class unknown, because it was added later or a grid asked about another.

/** @import { State } from "#web/live/api.js" */
import { counted } from "#web/screen/text.js";

/**
 * The class that most answers leave unknown, which is as a rule the one that was added last.
 * @param {Pick<State, "gaps">} state
 */
export function widestGap({ gaps }) {
  const most = Math.max(...gaps.map(([, count]) => count));
  const [name] = gaps.filter(([, count]) => count === most).at(-1) ?? [];
  return name === undefined ? null : { name, count: most };
}

/**
 * @param {Pick<State, "gaps">} state
 * @param {string} name
 */
export const gapIn = ({ gaps }, name) => new Map(gaps).get(name) ?? 0;

/**
 * @param {Pick<State, "gaps">} state
 * @param {string} name
 */
export function gapInWords(state, name) {
  const count = gapIn(state, name);
  if (!count) return "No image is left.";
  return `${counted(count, "image")} left, the likeliest first. Tick those that hold “${name}”.`;
}
