// What the screen's edits mean to the server.

/** @import { SentEdit } from "#web/live/api.js" */
/** @import { Edit } from "#web/screen/answers.js" */
import { isLabel, RULED_OUT } from "#web/screen/answers.js";

/**
 * @param {Edit} edit
 * @returns {SentEdit[]}
 */
export function asSent({ item, was, answer }) {
  const { path, checksum, purpose, extras, sought = null } = item;
  const image = { path, checksum };
  if (answer === null && extras.disputed) {
    const labels = extras.disputed.split("\n");
    return labels.map((label, at) => ({ ...image, was: at === 0 ? was : null, answer: label }));
  }
  // Under review, an image with no answer yet still has its label.
  const current = extras.current ?? null;
  const own = {
    was: was === RULED_OUT ? null : (was ?? current),
    answer: answer === RULED_OUT ? null : (answer ?? current),
  };
  const sent = [];
  const isOnlyRuling = own.was === null && own.answer === null;
  if (!isOnlyRuling) sent.push({ ...image, ...own, purpose });
  if (answer === RULED_OUT) sent.push({ ...image, was: null, answer: sought, purpose: "not" });
  else if (was === RULED_OUT) sent.push({ ...image, was: sought, answer: null, purpose: "not" });
  return sent;
}

/**
 * Each class's count of labels, as it will be once the edits are saved.
 * @param {[name: string, count: number][]} saved
 * @param {Edit[]} edits
 * @param {boolean} areFixed Whether a class stays when it has no label left.
 */
export function countsAfter(saved, edits, areFixed) {
  const counts = new Map(saved);
  /** @type {(name: string, step: number) => unknown} */
  const add = (name, step) => counts.set(name, (counts.get(name) ?? 0) + step);
  for (const { item, was, answer } of edits) {
    const isCounted = item.purpose !== "audit";
    if (isCounted && isLabel(was) && counts.has(was)) {
      add(was, -1);
      if (counts.get(was) === 0 && !areFixed) counts.delete(was);
    }
    if (isLabel(answer)) add(answer, isCounted ? 1 : 0);
  }
  return counts;
}
