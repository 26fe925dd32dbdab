import assert from "node:assert/strict";
import { test } from "node:test";
import { asSent, countsAfter } from "#web/live/edits.js";
import { RULED_OUT, SKIPPED } from "#web/screen/answers.js";
import { item } from "../fakes.js";

const edit = (was, answer, more) => ({ item: item("a", { checksum: "s1", ...more }), was, answer });

function counts(edits, areFixed = false) {
  return Object.fromEntries(countsAfter(Object.entries({ cat: 2, dog: 1 }), edits, areFixed));
}

test("under review, no answer means the label that the image had", () => {
  const doubted = { purpose: "review", extras: { current: "cat" } };
  const sent = (was, answer) => [{ path: "a", checksum: "s1", purpose: "review", was, answer }];
  assert.deepEqual(asSent(edit(null, SKIPPED, doubted)), sent("cat", SKIPPED));
  assert.deepEqual(asSent(edit(SKIPPED, null, doubted)), sent(SKIPPED, "cat"));
});

test("clearing a settled dispute brings back both labels", () => {
  assert.deepEqual(asSent(edit("eel", null, { extras: { disputed: "cat\ndog" } })), [
    { path: "a", checksum: "s1", was: "eel", answer: "cat" },
    { path: "a", checksum: "s1", was: null, answer: "dog" },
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

test("ruling out the sought class is an answer of its own, which another one withdraws", () => {
  const sent = (was, answer) =>
    asSent(edit(was, answer, { purpose: "label", sought: "cat" })).map(
      (each) => `${each.purpose}: ${each.was} ${each.answer}`,
    );
  assert.deepEqual(sent(null, RULED_OUT), ["not: null cat"]);
  assert.deepEqual(sent("cat", RULED_OUT), ["label: cat null", "not: null cat"]);
  assert.deepEqual(sent(RULED_OUT, "cat"), ["label: null cat", "not: cat null"]);
  assert.deepEqual(sent(RULED_OUT, null), ["not: cat null"]);
});

function sentOfSeveral(was, answer, more) {
  const sent = asSent({ ...edit(was, answer, more), asked: ["cat", "dog"] });
  return sent.map((each) => `${each.was} to ${each.answer} of ${each.asked}`);
}

test("an answer of several classes says what was asked, and what its author saw", () => {
  const known = { cell: "cat", asked: ["cat"] };
  assert.deepEqual(sentOfSeveral(null, "dog", { known }), ["cat to dog of cat,dog"]);
  const audited = { known, purpose: "label", extras: { audited: "cat" } };
  assert.deepEqual(sentOfSeveral(null, "dog", audited), ["null to dog of cat,dog"]);
});

test("clearing it leaves what was known before, and the rest unknown again", () => {
  assert.deepEqual(sentOfSeveral("dog", null), ["dog to null of cat,dog"]);
  assert.deepEqual(sentOfSeveral("dog", null, { known: { cell: "cat", asked: ["cat"] } }), [
    "dog to cat of cat",
    "dog to null of dog",
  ]);
});

test("unsaved answers of several classes count for each, and no class for none", () => {
  const edits = [edit("cat", "dog|eel"), edit(null, "(none)")];
  const several = edits.map((each) => ({ ...each, asked: [] }));
  assert.deepEqual(counts(several), { cat: 1, dog: 2, eel: 1 });
});
