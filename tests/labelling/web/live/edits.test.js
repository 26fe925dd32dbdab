import assert from "node:assert/strict";
import { test } from "node:test";
import { asSent, countsAfter } from "#web/live/edits.js";
import { SKIPPED } from "#web/screen/answers.js";
import { item } from "../fakes.js";

const edit = (was, answer, more) => ({ item: item("a", more), was, answer });

function counts(edits, areFixed = false) {
  return Object.fromEntries(countsAfter(Object.entries({ cat: 2, dog: 1 }), edits, areFixed));
}

test("under review, no answer means the label that the image had", () => {
  const doubted = { purpose: "review", extras: { current: "cat" } };
  const sent = (was, answer) => [{ path: "a", purpose: "review", was, answer }];
  assert.deepEqual(asSent(edit(null, SKIPPED, doubted)), sent("cat", SKIPPED));
  assert.deepEqual(asSent(edit(SKIPPED, null, doubted)), sent(SKIPPED, "cat"));
});

test("undoing a settled dispute brings back both labels", () => {
  assert.deepEqual(asSent(edit("eel", null, { extras: { disputed: "cat\ndog" } })), [
    { path: "a", was: "eel", answer: "cat" },
    { path: "a", was: null, answer: "dog" },
  ]);
});

test("unsaved edits move labels between classes, and a skip is no class", () => {
  assert.deepEqual(counts([edit("cat", "eel"), edit(null, SKIPPED)]), { cat: 1, dog: 1, eel: 1 });
});

test("a class goes with its last label, unless the classes are fixed", () => {
  assert.deepEqual(counts([edit("dog", null)]), { cat: 2 });
  assert.deepEqual(counts([edit("dog", null)], true), { cat: 2, dog: 0 });
});

test("an audit's answer can add a class, but is not counted", () => {
  assert.deepEqual(counts([edit("dog", "eel", { purpose: "audit" })]), { cat: 2, dog: 1, eel: 0 });
});
