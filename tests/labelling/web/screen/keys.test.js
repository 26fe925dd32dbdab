import assert from "node:assert/strict";
import { test } from "node:test";
import { ClassKeys } from "#web/screen/keys.js";
import { memorySlot } from "../fakes.js";

function assigned(names, keys = new ClassKeys(memorySlot())) {
  keys.assign(names);
  return names.map((name) => keys.keyOf(name));
}

test("ten classes get the digits in the keyboard's order, and the rest none", () => {
  assert.deepEqual(assigned([..."abcdefghijk"]), [..."1234567890", ""]);
});

test("a class that is a digit gets that digit", () => {
  assert.deepEqual(assigned(["cat", "3", "1"]), ["2", "3", "1"]);
});

test("a digit that begins a longer name is left for typing", () => {
  assert.deepEqual(assigned(["cat", "12", "1"]), ["2", "3", "4"]);
});

test("a class keeps its key in later rounds, even after one without it", () => {
  const slot = memorySlot();
  assigned(["cat", "dog", "eel"], new ClassKeys(slot));
  assert.deepEqual(assigned(["dog", "cat"], new ClassKeys(slot)), ["2", "1"]);
  assert.deepEqual(assigned(["eel", "ant", "cat"], new ClassKeys(slot)), ["3", "2", "1"]);
});

test("without storage, a class keeps its key while the page is open", () => {
  const keys = new ClassKeys({ get: () => null, set: () => false });
  keys.assign(["cat", "dog"]);
  assert.deepEqual(assigned(["dog"], keys), ["2"]);
  assert.deepEqual([keys.classOf("1"), keys.classOf("2")], [undefined, "dog"]);
});

test("a renamed class hands on its key, but a merged one does not", () => {
  const keys = new ClassKeys(memorySlot());
  keys.assign(["kat", "cat", "dog"]);
  keys.pass("kat", "cat");
  keys.pass("dog", "wolf");
  assert.deepEqual(assigned(["cat", "wolf"], keys), ["2", "3"]);
});

test("classes are listed by key, and then by name with numbers in order", () => {
  const keys = new ClassKeys(memorySlot());
  keys.assign([..."jihgfedcba", "a 10", "a 9"]);
  assert.deepEqual(keys.inOrder(), [..."jihgfedcba", "a 9", "a 10"]);
});

test("a server's places give the keys, whatever this browser remembers", () => {
  const keys = new ClassKeys(memorySlot());
  keys.assign(["cat", "dog"]);
  keys.assign(["cat", "dog", "eel"], Object.entries({ dog: 0, cat: 9, eel: 10 }));
  assert.deepEqual(
    [..."012"].map((key) => keys.classOf(key)),
    ["cat", "dog", "eel"],
  );
});
