import assert from "node:assert/strict";
import { test } from "node:test";
import { asSent } from "#web/live/edits.js";
import { gapInWords, widestGap } from "#web/live/gaps.js";
import { confirmingInWords, editsFor } from "#web/live/grids.js";
import { OddOnes } from "#web/live/odd-ones.js";
import { item } from "../fakes.js";

test("with one label an image, the odd ones get no answer", () => {
  const grid = [item("a"), item("b", { isOdd: true })];
  assert.deepEqual(editsFor(grid, "cat"), [{ item: grid[0], was: null, answer: "cat" }]);
});

test("with several, every tile is answered, about the grid's class alone", () => {
  const audited = { cell: "cat", asked: null };
  const grid = [{ predicted: "cat" }, {}, { known: audited, extras: { audited: "cat" } }].map(
    (more) => item("a", { sought: "cat", ...more }),
  );
  const oddOnes = new OddOnes();
  oddOnes.mark(grid, "cat");
  assert.equal(confirmingInWords(grid, "cat", true), "Confirm 2 with cat, 1 without");
  const sent = editsFor(grid, "cat").flatMap(asSent);
  assert.deepEqual(
    sent.map(({ was, answer, asked }) => [was, answer, asked]),
    ["cat", "(none)", "cat"].map((answer) => [null, answer, ["cat"]]),
  );
  oddOnes.takeFrom(grid, "cat");
  assert.deepEqual(oddOnes.waiting, []);
});

test("the class to go back for is the one that most answers leave unknown", () => {
  const gaps = Object.entries({ cat: 3, dog: 7, eel: 1 });
  assert.deepEqual(
    [widestGap({ gaps }), widestGap({ gaps: [] })],
    [{ name: "dog", count: 7 }, null],
  );
  assert.match(gapInWords({ gaps }, "eel"), /^1 image left/);
});
