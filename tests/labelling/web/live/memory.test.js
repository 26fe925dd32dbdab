import assert from "node:assert/strict";
import { test } from "node:test";
import { Api } from "#web/live/api.js";
import { Memory } from "#web/live/memory.js";
import { item, memorySlot, pathsOf } from "../fakes.js";

test("the last sixteen answered images and the odd ones outlast a reload and its token", () => {
  const slot = memorySlot();
  const before = new Memory(slot, new Api("old"));
  const answered = [..."abcdefghijklmnopq"].map((path) =>
    item(path, { answer: "cat", image: "old" }),
  );
  before.track("label", [...answered, item("r")]);
  before.oddOnes.takeFrom([item("x", { isOdd: true })], "cat");
  before.oddOnes.toggle(item("y"), "cat");
  before.keep();

  const after = new Memory(slot, new Api("new"));
  assert.equal(pathsOf(after.trail("label")), "bcdefghijklmnopq");
  assert.match(after.trail("label")[0].image, /token=new/);
  assert.deepEqual([pathsOf(after.oddOnes.waiting), [...after.oddOnes.paths]], ["x", ["x"]]);
  const grid = [item("y")];
  after.oddOnes.mark(grid, "cat");
  assert.equal(grid[0].isOdd, true);
});
