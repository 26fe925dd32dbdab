import assert from "node:assert/strict";
import { test } from "node:test";
import { counted, knownAs, tidy } from "#web/screen/text.js";

test("differences that cannot be seen are removed from a name", () => {
  assert.equal(tidy(" cafe\u0301\u200b \t\0au\u00a0lait\n"), "caf\u00e9 au lait");
});

test("a name means the class that differs only in case, width or final punctuation", () => {
  for (const typed of ["CAT", "ｃａｔ", "cat;"]) assert.equal(knownAs(typed, ["cat"]), "cat");
  assert.equal(knownAs("cats", ["cat"]), undefined);
});

test("a class of exactly that name wins over a like one", () => {
  assert.equal(knownAs("Cat", ["cat", "Cat"]), "Cat");
});

test("counts have separators, and a plural unless they are one", () => {
  const phrases = [0, 1, 1200].map((n) => counted(n, "label"));
  assert.deepEqual(phrases, ["0 labels", "1 label", "1,200 labels"]);
});
