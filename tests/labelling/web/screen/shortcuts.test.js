import assert from "node:assert/strict";
import { test } from "node:test";
import { SKIPPED } from "#web/screen/answers.js";
import { commandFor } from "#web/screen/shortcuts.js";

function press(key, modifiers = {}, context = {}) {
  const keyedClass = key === "1" ? "cat" : undefined;
  return commandFor(
    { key, ...modifiers },
    { suggestion: "dog", keyedClass, pass: SKIPPED, ...context },
  );
}

test("a digit labels, Enter takes the suggestion, Space skips and Delete clears", () => {
  const answers = ["1", "Enter", " ", "Delete"].map((key) => press(key).answer);
  assert.deepEqual(answers, ["cat", "dog", SKIPPED, null]);
});

test("Enter does nothing when there is no suggestion", () => {
  assert.equal(press("Enter", {}, { suggestion: undefined }), null);
});

test("a key held down neither answers, nor undoes, nor presses a button", () => {
  assert.equal(press("1", { repeat: true }).kind, "swallow");
  assert.equal(press("Enter", { repeat: true }, { isOnButton: true }).kind, "swallow");
  assert.equal(press("z", { repeat: true, ctrlKey: true }), null);
});

test("a focused button keeps Enter and Space, but not the digits", () => {
  const onButton = (key) => press(key, {}, { isOnButton: true });
  assert.deepEqual([onButton("Enter"), onButton(" "), onButton("1").answer], [null, null, "cat"]);
});

test("letters, dead keys and digits with no class begin a search", () => {
  for (const key of ["a", "𩸽", "Dead", "Process", "7"]) assert.equal(press(key).kind, "type");
  assert.equal(press("Tab"), null);
});

test("the browser keeps its own shortcuts, but AltGr types", () => {
  for (const name of ["ctrlKey", "metaKey", "altKey"]) {
    assert.equal(press("1", { [name]: true }), null);
  }
  assert.equal(press("z", { ctrlKey: true, altKey: true }).kind, "type");
});

test("only undo works while the screen is hidden", () => {
  assert.equal(press("z", { metaKey: true }, { isHidden: true }).kind, "undo");
  assert.equal(press("1", {}, { isHidden: true }), null);
});

test("the arrows move between images, and with Shift they pan", () => {
  assert.deepEqual(press("ArrowLeft"), { kind: "step", by: -1 });
  assert.deepEqual(press("ArrowLeft", { shiftKey: true }), { kind: "pan", across: 80, down: 0 });
  assert.equal(press("ArrowUp"), null);
});

test("undo works with Caps Lock, but not with Shift", () => {
  assert.equal(press("Z", { ctrlKey: true }).kind, "undo");
  for (const key of "zZ") assert.equal(press(key, { ctrlKey: true, shiftKey: true }), null);
});
