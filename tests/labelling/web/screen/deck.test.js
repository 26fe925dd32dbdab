import assert from "node:assert/strict";
import { test } from "node:test";
import { SKIPPED } from "#web/screen/answers.js";
import { Deck } from "#web/screen/deck.js";
import { item } from "../fakes.js";

function deckOf(answers, position = 0) {
  const items = answers.map((answer, at) => item(`${at}.jpg`, { answer }));
  return Object.assign(new Deck(), { items, position });
}

const answersOf = (deck) => deck.items.map(({ answer }) => answer);

test("an answer leads to the next open image, then round to the first, then to the end", () => {
  const deck = deckOf([null, null, SKIPPED, null], 1);
  const visited = ["cat", SKIPPED, "dog"].map((answer) => deck.answer(answer) && deck.position);
  assert.deepEqual(visited, [3, 0, 4]);
  assert.deepEqual(answersOf(deck), ["dog", "cat", SKIPPED, SKIPPED]);
});

test("clearing an answer stays on its image", () => {
  const deck = deckOf(["cat", null]);
  assert.deepEqual(deck.answer(null).edits, [{ item: deck.items[0], was: "cat", answer: null }]);
  assert.equal(deck.position, 0);
});

test("clearing an open image, or answering at the end, leaves nothing to undo", () => {
  const [open, finished] = [deckOf([null]), deckOf(["cat"], 1)];
  assert.equal(open.answer(null), null);
  assert.equal(finished.answer("dog"), null);
  assert.equal(open.canUndo || finished.canUndo, false);
});

test("the end is out of reach while an image is open", () => {
  const deck = deckOf(["cat", null]);
  deck.go(9);
  assert.equal(deck.position, 1);
  deck.answer("cat");
  deck.go(-1);
  assert.equal(deck.position, 0);
  deck.go(9);
  assert.equal(deck.position, 2);
});

test("undo restores the answers, the latest first, and shows each image again", () => {
  const deck = deckOf(["cat", null]);
  deck.answer("dog");
  deck.answer(SKIPPED);
  deck.undo();
  assert.deepEqual([answersOf(deck), deck.position], [["dog", null], 1]);
  const edits = [{ item: deck.items[0], was: "cat", answer: "dog" }];
  assert.deepEqual(deck.undo(), { step: { edits }, isShown: true });
  assert.deepEqual([answersOf(deck), deck.position], [["cat", null], 0]);
  assert.equal(deck.undo(), null);
});

test("edits made together are undone together, without a move", () => {
  const deck = deckOf(["kat", "kat"], 2);
  deck.commit({ edits: deck.items.map((each) => ({ item: each, was: "kat", answer: "cat" })) });
  assert.equal(deck.undo().isShown, false);
  assert.deepEqual([answersOf(deck), deck.position], [["kat", "kat"], 2]);
});

test("an answer is undone even after its image has left the deck", () => {
  const deck = deckOf([null, null]);
  const [edit] = deck.answer("cat").edits;
  deck.items = [item("x"), item("y")];
  assert.equal(deck.undo().isShown, false);
  assert.deepEqual([edit.item.answer, deck.position], [null, 1]);
});

test("a refused answer is taken back and shown, and later ones can still be undone", () => {
  const deck = deckOf([null, null, null]);
  const refused = deck.answer("a;b");
  deck.answer("cat");
  deck.revert(refused);
  assert.deepEqual([answersOf(deck), deck.position], [[null, "cat", null], 0]);
  assert.equal(deck.undo().step.edits[0].answer, "cat");
  assert.equal(deck.canUndo, false);
});

test("a step with no edits is undone by itself", () => {
  const deck = deckOf([null]);
  deck.answer("cat");
  deck.commit({ edits: [] });
  deck.undo();
  assert.deepEqual([answersOf(deck), deck.canUndo], [["cat"], true]);
});

test("when images are taken out, the one shown stays, or else the first open one comes", () => {
  const deck = deckOf(["cat", "cat", null, null], 2);
  deck.remove([deck.items[0]]);
  assert.equal(deck.item.path, "2.jpg");
  deck.remove([deck.item]);
  assert.equal(deck.item.path, "3.jpg");
});
