import assert from "node:assert/strict";
import { test } from "node:test";
import { followRenaming, followStanding } from "#web/live/following.js";
import { RULED_OUT } from "#web/screen/answers.js";
import { item } from "../fakes.js";

const standing = (answer, more) => ({ answer, audited: null, isRuledOut: false, ...more });

test("a renaming reaches answers, guesses, disputes and what Undo would bring back", () => {
  const named = (name) => {
    const extras = { disputed: `dog\n${name}` };
    const items = [item("a", { answer: name, predicted: name, sought: name, extras })];
    const past = item("b", { answer: "dog", sought: name });
    return [
      items,
      [{ edits: [{ item: past, was: name, answer: "dog" }], grid: { name, items: [] } }],
    ];
  };
  const held = named("kat");
  followRenaming({ from: "kat", to: "cat" }, ...held);
  assert.deepEqual(held, named("cat"));
});

test("an answered image takes a correction that was made elsewhere", () => {
  const answered = item("a", { answer: "cat" });
  assert.equal(followStanding(answered, standing("dog"), true), true);
  assert.equal(answered.answer, "dog");
  followStanding(answered, standing(null, { isRuledOut: true }), true);
  assert.equal(answered.answer, RULED_OUT);
});

test("a waiting image leaves once it is answered elsewhere, but not from under the eyes", () => {
  const stays = (answer, isShown, extras = {}) =>
    followStanding(item("a", { extras }), standing(answer), isShown);
  assert.deepEqual(
    [stays(null, false), stays("cat", false), stays("cat", true)],
    [true, false, true],
  );
  const doubted = { current: "cat" };
  assert.deepEqual([stays("cat", false, doubted), stays("dog", false, doubted)], [true, false]);
});

test("a picture that has gone leaves, and a waiting one learns of its audit's label", () => {
  const waiting = item("a");
  assert.equal(followStanding(waiting, null, true), false);
  followStanding(waiting, standing(null, { audited: "cat" }), false);
  assert.deepEqual(waiting.extras, { audited: "cat" });
});

test("a renaming reaches the classes within a cell, and those that were asked about", () => {
  const known = { cell: "ant|cat", asked: ["ant"] };
  const items = [item("a", { predicted: "ant|antler", known })];
  followRenaming({ from: "ant", to: "eel" }, items, [], true);
  assert.deepEqual(
    [items[0].predicted, known],
    ["antler|eel", { cell: "cat|eel", asked: ["eel"] }],
  );
});

test("a waiting image that is partly answered elsewhere stays, and learns of it unless shown", () => {
  const known = { cell: "cat", asked: ["cat"] };
  const [waiting, shown] = [item("a"), item("b")];
  const partial = standing("cat", { known, hasGaps: true });
  assert.ok(followStanding(waiting, partial, false) && followStanding(shown, partial, true));
  assert.deepEqual([waiting.known, waiting.answer, shown.known], [known, null, undefined]);
  assert.equal(followStanding(waiting, standing("cat", { known, hasGaps: false }), false), false);
});
