import { knownAs } from "#web/screen/text.js";

/**
 * The name that a class is to get. Another class's name, in any case, merges the two.
 * @param {string} old
 * @param {string} typed
 * @param {string[]} names
 */
export function newNameFor(old, typed, names) {
  const others = names.filter((name) => name !== old);
  const name = knownAs(typed, others) ?? typed;
  if (!name || name === old) throw new Error("Give it a new name.");
  return name;
}
