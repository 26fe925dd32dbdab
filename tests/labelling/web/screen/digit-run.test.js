import assert from "node:assert/strict";
import { test } from "node:test";
import { DigitRun } from "#web/screen/digit-run.js";

/** Press each key at its time, and begin to type at the last. Digits and Space answer. */
function runOf(keys, times) {
  const run = new DigitRun();
  for (const [at, key] of [...keys].entries()) run.noteCommand(key, times[at], /[\d ]/.test(key));
  run.noteTyping(times.at(-1));
  return Object.values(run.end());
}

test("a digit that a letter follows at once is text, and one followed later is a label", () => {
  assert.deepEqual(runOf("7", [0, 600]), ["7", 1]);
  assert.deepEqual(runOf("7", [0, 1500]), ["", 0]);
});

test("digits, spaces and hyphens that are typed in one go all count", () => {
  assert.deepEqual(runOf("12 ", [0, 150, 300, 450]), ["12 ", 3]);
  assert.deepEqual(runOf("3-", [0, 200, 400]), ["3-", 1]);
});

test("the labels of a quick labeller before that digit stay", () => {
  assert.deepEqual(runOf("127", [0, 500, 1000, 1100]), ["7", 1]);
});

test("a run begins with a digit, and any key that is not text ends it", () => {
  assert.deepEqual(runOf(" ", [0, 100]), ["", 0]);
  for (const key of ["/", "Enter"]) assert.deepEqual(runOf(["7", key], [0, 50, 100]), ["", 0]);
});
