import assert from "node:assert/strict";
import { test } from "node:test";
import { drySpellIn } from "#web/live/dry-spell.js";
import { RULED_OUT } from "#web/screen/answers.js";
import { item } from "../fakes.js";

const after = (...answers) =>
  drySpellIn(answers.map((answer) => item("a", { answer, sought: "cat" })));
const misses = Array(11).fill(RULED_OUT);

test("twelve misses in a row ask for another example, until the next find", () => {
  assert.equal(after("cat", ...misses, null), null);
  assert.match(after("cat", ...misses, "dog", null), /last 12 was “cat”\. Another example/);
  assert.equal(after(...misses, "dog", "cat"), null);
});
