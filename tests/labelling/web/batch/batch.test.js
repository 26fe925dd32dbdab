import assert from "node:assert/strict";
import { test } from "node:test";
import { Batch } from "#web/batch/batch.js";
import { SKIPPED } from "#web/screen/answers.js";
import { item, memorySlot, pathsOf } from "../fakes.js";

function batchOf(settings = {}, slot = memorySlot()) {
  const items = [..."abcd"].map((path) => item(path));
  return new Batch({ items, classes: ["cat"], ...settings }, slot);
}

function give(batch, at, answer) {
  batch.items[at].answer = answer;
  return batch.keep();
}

const namesOf = (batch) => [...batch.classes().keys()];

test("a new class lasts while it has a label, and a given one always", () => {
  const batch = batchOf();
  give(batch, 0, "dog");
  assert.deepEqual(namesOf(batch), ["cat", "dog"]);
  give(batch, 0, SKIPPED);
  assert.deepEqual(namesOf(batch), ["cat"]);
});

test("the answers and the order of new classes survive a reload", () => {
  const slot = memorySlot();
  const before = batchOf({}, slot);
  give(before, 2, "zebra");
  give(before, 1, "ant");
  give(before, 0, SKIPPED);
  const after = batchOf({}, slot);
  after.restore();
  assert.deepEqual(after.items, before.items);
  assert.deepEqual(namesOf(after), ["cat", "zebra", "ant"]);
  assert.deepEqual(after.tally(), { labelled: 2, skipped: 1, left: 1 });
});

test("a browser that keeps nothing is noticed", () => {
  assert.equal(give(batchOf({}, { set: () => false }), 0, "cat"), false);
});

test("the file names the new classes in the order in which they were added", () => {
  const batch = batchOf();
  give(batch, 3, "cat");
  give(batch, 2, "zebra");
  give(batch, 1, "ant");
  assert.equal(pathsOf(batch.inFileOrder()), "cbad");
});

test("a class of earlier label files cannot be renamed here, but a fixed one can be merged", () => {
  assert.throws(() => batchOf().editsToRename({ from: "cat", to: "lion" }), /--rename/);
  const fixed = batchOf({ areFixed: true, classes: ["cat", "kat"] });
  give(fixed, 1, "kat");
  const edits = [{ item: fixed.items[1], was: "kat", answer: "cat" }];
  assert.deepEqual(fixed.editsToRename({ from: "kat", to: "cat" }), edits);
  assert.throws(() => fixed.editsToRename({ from: "kat", to: "lion" }), /“lion” is not one of/);
  assert.throws(() => fixed.editsToRename({ from: "cat", to: "kat" }), /Nothing is labelled “cat”/);
});

test("an image that was labelled in an audit starts with that answer, until it is changed", () => {
  const slot = memorySlot();
  const items = ["dog", ""].map((audited) => item("a", { extras: { audited } }));
  const batch = batchOf({ items }, slot);
  batch.restore();
  assert.deepEqual(batch.tally(), { labelled: 1, skipped: 0, left: 1 });
  assert.deepEqual(namesOf(batch), ["cat", "dog"]);
  give(batch, 0, null);
  const reopened = batchOf({ items }, slot);
  reopened.restore();
  assert.equal(reopened.tally().left, 2);
});

test("each kind of batch names the flag that takes its labels", () => {
  const flags = ["query", "review", "audit"].map((purpose) => batchOf({ purpose }).flag);
  assert.deepEqual(flags, ["--labels", "--corrections", "--audit"]);
});
