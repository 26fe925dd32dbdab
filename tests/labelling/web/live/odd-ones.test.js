import assert from "node:assert/strict";
import { test } from "node:test";
import { OddOnes } from "#web/live/odd-ones.js";
import { item } from "../fakes.js";

test("an odd one waits without its guess until it is answered, and stays out of grids", () => {
  const oddOnes = new OddOnes();
  const odd = item("b", { predicted: "cat", isOdd: true });
  oddOnes.takeFrom([item("a"), odd]);
  oddOnes.dropAnswered();
  assert.deepEqual([oddOnes.waiting, odd.predicted], [[odd], null]);
  odd.answer = "dog";
  oddOnes.dropAnswered();
  assert.deepEqual([oddOnes.waiting, [...oddOnes.paths]], [[], ["b"]]);
});
