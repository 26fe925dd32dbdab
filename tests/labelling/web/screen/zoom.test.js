import assert from "node:assert/strict";
import { test } from "node:test";
import { confined, FIT, wheelFactor, zoomed } from "#web/screen/zoom.js";

const POINT = { across: 100, down: 60 };
const BOX = { clientWidth: 400, clientHeight: 300 };

test("the part of the image under the pointer stays there, also at the limit", () => {
  const under = ({ scale, x, y }) => [(POINT.across - x) / scale, (POINT.down - y) / scale];
  const before = { scale: 2, x: -50, y: -20 };
  for (const factor of [4, 1000]) {
    assert.deepEqual(under(zoomed(before, factor, POINT)), under(before));
  }
});

test("the scale stays between 1 and 64", () => {
  assert.deepEqual([zoomed(FIT, 0.5, POINT).scale, zoomed(FIT, 100, POINT).scale], [1, 64]);
});

test("the image cannot be panned off its box", () => {
  assert.deepEqual(confined({ scale: 2, x: 30, y: -999 }, BOX), { scale: 2, x: 0, y: -300 });
  assert.deepEqual(confined({ scale: 2, x: -999, y: -5 }, BOX), { scale: 2, x: -400, y: -5 });
  assert.deepEqual(confined({ scale: 1, x: -5, y: 5 }, BOX), FIT);
});

test("the wheel zooms in when turned up, and never by a leap", () => {
  assert.ok(wheelFactor(-100) > 1 && wheelFactor(-9000) < 2);
  assert.ok(wheelFactor(100) < 1 && wheelFactor(9000) > 1 / 2);
});
