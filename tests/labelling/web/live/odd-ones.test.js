import assert from "node:assert/strict";
import { test } from "node:test";
import { OddOnes } from "#web/live/odd-ones.js";
import { item } from "../fakes.js";

test("an odd one waits without its guess until it is answered, and stays out of grids", () => {
  const oddOnes = new OddOnes();
  const odd = item("b", { predicted: "cat", isOdd: true });
  oddOnes.takeFrom([item("a"), odd], "cat");
  oddOnes.dropAnswered();
  assert.deepEqual([oddOnes.waiting, odd.predicted], [[odd], null]);
  odd.answer = "dog";
  oddOnes.dropAnswered();
  assert.deepEqual([oddOnes.waiting, [...oddOnes.paths]], [[], ["b"]]);
});

test("an image starts odd if its audit gave another class, unless the user has said otherwise", () => {
  const oddOnes = new OddOnes();
  const grid = () =>
    [{}, { audited: "cat" }, { audited: "dog" }].map((extras, at) => item(at, { extras }));
  const marked = (items) => {
    oddOnes.mark(items, "cat");
    return items.map(({ isOdd }) => isOdd);
  };
  const first = grid();
  assert.deepEqual(marked(first), [false, false, true]);
  for (const each of first) oddOnes.toggle(each, "cat");
  assert.deepEqual(marked(grid()), [true, true, false]);
  oddOnes.takeFrom(first, "cat");
  assert.deepEqual(
    oddOnes.waiting.map(({ mustAsk }) => mustAsk),
    [false, true],
  );
});
