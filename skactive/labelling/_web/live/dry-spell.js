/** @import { Item } from "#web/screen/answers.js" */
import { ANOTHER_EXAMPLE } from "#web/live/views.js";
import { isOpen } from "#web/screen/answers.js";

const N_MISSES = 12; // So many in a row, and the examples have probably given what they can.

/**
 * What to say if Find has stopped finding its class.
 * @param {Item[]} items
 */
export function drySpellIn(items) {
  const latest = items.filter((item) => !isOpen(item)).slice(-N_MISSES);
  const misses = latest.filter(({ sought, answer }) => sought && answer !== sought);
  if (misses.length < N_MISSES) return null;
  return `None of the last ${N_MISSES} was “${misses[0].sought}”. ${ANOTHER_EXAMPLE}`;
}
