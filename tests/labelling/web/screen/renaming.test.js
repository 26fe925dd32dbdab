import assert from "node:assert/strict";
import { test } from "node:test";
import { planRenaming } from "#web/screen/renaming.js";
import { item } from "../fakes.js";

const ITEMS = [item("a", { answer: "kat" }), item("b", { answer: "kat" })];

function rename(old, typed, areFixed = false) {
  const classes = () => new Map(Object.entries({ cat: 0, kat: 2 }));
  const itemsOf = (name) => ITEMS.filter(({ answer }) => answer === name);
  return planRenaming({ areFixed, classes, itemsOf }, old, typed);
}

test("another class's name, in any case, merges every image into that class", async () => {
  const edits = ITEMS.map((each) => ({ item: each, was: "kat", answer: "cat" }));
  assert.deepEqual(await rename("kat", "CAT", true), { name: "cat", edits });
});

test("a class can be renamed to change only its case", async () => {
  assert.equal((await rename("kat", "Kat")).name, "Kat");
});

test("a renaming that cannot be done says why", async () => {
  await assert.rejects(rename("kat", ""), /new name/);
  await assert.rejects(rename("kat", "kat"), /new name/);
  await assert.rejects(rename("kat", "lion", true), /“lion” is not one of the classes/);
  await assert.rejects(rename("cat", "lion"), /Nothing is labelled “cat”/);
});
