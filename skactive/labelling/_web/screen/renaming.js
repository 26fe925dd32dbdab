/** @import { Store } from "#web/screen/dom/screen.js" */
import { knownAs, notAClass } from "#web/screen/text.js";

/**
 * The edits that rename a class, or merge it into another. Throws if that cannot be done.
 * @param {Pick<Store, "areFixed" | "classes" | "itemsOf">} store
 * @param {string} old
 * @param {string} typed
 */
export async function planRenaming(store, old, typed) {
  const others = [...store.classes().keys()].filter((name) => name !== old);
  const name = knownAs(typed, others) ?? typed;
  if (!name || name === old) throw new Error("Give it a new name.");
  if (store.areFixed && !others.includes(name)) throw new Error(notAClass(name));
  const items = await store.itemsOf(old);
  if (!items.length) throw new Error(`Nothing is labelled “${old}”.`);
  return { name, edits: items.map((item) => ({ item, was: old, answer: name })) };
}
