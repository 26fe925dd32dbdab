import assert from "node:assert/strict";
import { test } from "node:test";
import { newNameFor } from "#web/screen/renaming.js";

const renamed = (typed) => newNameFor("kat", typed, ["cat", "kat"]);

test("another class's name, in any case, means that class", () => {
  assert.equal(renamed("CAT"), "cat");
});

test("a class can be renamed to change only its case", () => {
  assert.equal(renamed("Kat"), "Kat");
});

test("a renaming needs a new name", () => {
  assert.throws(() => renamed(""), /new name/);
  assert.throws(() => renamed("kat"), /new name/);
});
