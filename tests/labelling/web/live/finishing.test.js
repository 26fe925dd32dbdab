import assert from "node:assert/strict";
import { test } from "node:test";
import { workLeft } from "#web/live/finishing.js";

/** @param {number | null} nLeft */
const state = (nLeft) => ({
  finishing: { nLeft, grid: null, end: null },
  nSkipped: 7,
  nConflicts: 1,
});

test("the work that is left is rounded, as it is only an estimate", () => {
  assert.match(workLeft(0.995, state(347)), /^About 350 more labels until 99.5% of the folder/);
  assert.match(workLeft(0.98, state(null)), /^Label until 98% of the folder/);
});

test("with nothing left to ask and no end, the skipped images are named as the cause", () => {
  assert.match(workLeft(0.98, state(0)), /8 skipped or disputed images may all be wrong/);
});
