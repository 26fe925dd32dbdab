// What the screen's edits mean to the server.

/** @import { SentEdit } from "#web/live/api.js" */
/** @import { Edit } from "#web/screen/answers.js" */
import { isLabel } from "#web/screen/answers.js";

/**
 * Under review, an image with no answer yet still has its label, or its two.
 * @param {Edit} edit
 * @returns {SentEdit[]}
 */
export function asSent({ item, was, answer }) {
  const { path, purpose, extras } = item;
  if (answer === null && extras.disputed) {
    const labels = extras.disputed.split("\n");
    return labels.map((label, at) => ({ path, was: at === 0 ? was : null, answer: label }));
  }
  const current = extras.current ?? null;
  return [{ path, was: was ?? current, answer: answer ?? current, purpose }];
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
