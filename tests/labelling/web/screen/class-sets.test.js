import assert from "node:assert/strict";
import { test } from "node:test";
import {
  asCell,
  classesIn,
  faultOf,
  renamedAsked,
  renamedCell,
  says,
} from "#web/screen/class-sets.js";

test("a cell has its classes once each, in Python's order", () => {
  assert.equal(asCell(["🐛", "car park", "ｚ", "car", "Van", "car"]), "Van|car|car park|ｚ|🐛");
  assert.deepEqual([asCell([]), classesIn("(none)")], ["(none)", []]);
});

test("a class that was not asked about is unknown, and not absent", () => {
  const said = (asked) => ["car", "dog", "van"].map((name) => says({ cell: "car", asked }, name));
  assert.deepEqual(said(["dog"]), [true, false, null]);
  assert.deepEqual(said(null), [true, false, false]);
});

test("a merged class is held if either part was, and absent only if both were", () => {
  const merge = { from: "auto", to: "van" };
  assert.equal(renamedCell("auto|car|van", merge), "car|van");
  assert.deepEqual(renamedAsked(["auto", "car", "van"], merge, true), ["car", "van"]);
  assert.deepEqual(renamedAsked(["car", "van"], merge, true), ["car"]);
  assert.deepEqual(renamedAsked(["auto", "car"], merge), ["car", "van"]);
});

test("a name that would be read as something else is refused", () => {
  const refused = ["a|b", "(none)", "(None)", "none"].map((name) => Boolean(faultOf(name)));
  assert.deepEqual(refused, [true, true, true, false]);
});
