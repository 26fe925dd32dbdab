// What the screen's edits mean to the server.

/** @import { SentEdit } from "#web/live/api.js" */
/** @import { Answer, Edit } from "#web/screen/answers.js" */
/** @import { ClassSet } from "#web/screen/class-sets.js" */
import { namesIn, RULED_OUT, storedOf } from "#web/screen/answers.js";
import { asCell, disputedIn, NO_CLASS, says, unknownIn } from "#web/screen/class-sets.js";

/**
 * @param {Edit} edit
 * @returns {SentEdit[]}
 */
export function asSent(edit) {
  return edit.asked === undefined ? oneLabelAsSent(edit) : severalAsSent(edit);
}

/**
 * @param {Edit} edit
 * @returns {SentEdit[]}
 */
function oneLabelAsSent({ item, was, answer }) {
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
 * With no answer, an image goes back to what was known of it before this tab asked.
 * @param {Edit} edit
 * @returns {SentEdit[]}
 */
function severalAsSent({ item, was, answer, asked, wasAsked }) {
  const { path, checksum, purpose, extras } = item;
  const before = storedOf(item);
  const seen =
    was === null
      ? { was: before?.cell ?? null, was_asked: before?.asked }
      : { was: asStored(was), was_asked: wasAsked };
  const image = { path, checksum, purpose, ...seen };
  if (answer !== null || !asked) return [{ ...image, answer: asStored(answer), asked }];
  if (extras.disputed) {
    const cells = extras.disputed.split("\n");
    const disputed = disputedIn(cells);
    return cells.map((cell, at) => {
      const side = within({ cell, asked: null }, disputed);
      return { path, checksum, was: at === 0 ? image.was : null, ...side };
    });
  }
  const unknown = unknownIn(before, asked);
  const known = asked.filter((name) => !unknown.includes(name));
  const sent = [];
  if (before && known.length) sent.push({ ...image, ...within(before, known) });
  if (unknown.length || !before) sent.push({ ...image, answer: null, asked: unknown });
  return sent;
}

/** @param {Answer} answer */
const asStored = (answer) => (answer === RULED_OUT ? NO_CLASS : answer);

/**
 * @param {ClassSet} set
 * @param {string[]} asked
 */
function within(set, asked) {
  return { answer: asCell(asked.filter((name) => says(set, name))), asked };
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
  for (const { item, was, answer, asked } of edits) {
    const isCounted = item.purpose !== "audit";
    const isMultiLabel = asked !== undefined;
    for (const name of namesIn(was, isMultiLabel)) {
      if (!isCounted || !counts.has(name)) continue;
      add(name, -1);
      // With several labels an image, a class stays while any answer was asked about it.
      if (counts.get(name) === 0 && !areFixed && !isMultiLabel) counts.delete(name);
    }
    for (const name of namesIn(answer, isMultiLabel)) add(name, isCounted ? 1 : 0);
  }
  return counts;
}
