import assert from "node:assert/strict";
import { test } from "node:test";
import { Deck } from "#web/screen/deck.js";
import { commandFor } from "#web/screen/shortcuts.js";
import { Ticks } from "#web/screen/ticks.js";
import { item } from "../fakes.js";

const CLASSES = ["car", "dog", "van"];

function ticksOn(more) {
  const ticks = new Ticks();
  ticks.show(item("a", more), CLASSES);
  return ticks;
}

test("a guess is not ticked until it is taken, and then joins what the user has ticked", () => {
  const ticks = ticksOn({ predicted: "car|gone" });
  assert.equal(ticks.cell, null);
  ticks.toggle("van");
  ticks.takeGuess();
  assert.equal(ticks.cell, "car|van");
});

test("taking off the last tick leaves nothing to confirm, which is not no class", () => {
  const ticks = ticksOn({ predicted: "(none)" });
  ticks.toggle("car");
  ticks.toggle("car");
  assert.equal(ticks.cell, null);
  ticks.takeGuess();
  assert.equal(ticks.cell, "(none)");
});

test("what is known comes ticked, but a no to one class is not a no to all", () => {
  const partial = ticksOn({ known: { cell: "car", asked: ["car", "dog"] } });
  assert.deepEqual([partial.cell, partial.inWords], ["car", "car, and no other class"]);
  assert.deepEqual(
    CLASSES.map((name) => partial.noteOn(name)),
    ["", "", "not known"],
  );
  assert.equal(ticksOn({ known: { cell: "(none)", asked: ["car"] } }).cell, null);
  assert.equal(ticksOn({ answer: "(none)", asked: ["car"] }).cell, null);
  assert.equal(ticksOn({ extras: { current: "(none)" } }).cell, "(none)");
});

test("under review the label comes ticked, and the guess takes its place", () => {
  const ticks = ticksOn({ predicted: "dog", extras: { current: "car|dog" } });
  assert.equal(ticks.cell, "car|dog");
  ticks.takeGuess();
  assert.equal(ticks.cell, "dog");
});

test("a dispute ticks neither side, and marks where they differ", () => {
  const ticks = ticksOn({ extras: { disputed: "car|dog\ncar" } });
  assert.equal(ticks.cell, null);
  assert.deepEqual(
    CLASSES.map((name) => ticks.noteOn(name)),
    ["", "disputed", ""],
  );
});

test("a new class is asked about while it is ticked, and ticks stay with their image", () => {
  const ticks = ticksOn();
  ticks.toggle("bus");
  assert.deepEqual(ticks.asked, [...CLASSES, "bus"]);
  ticks.follow({ from: "bus", to: "coach" });
  assert.equal(ticks.cell, "coach");
  ticks.show(item("b"), CLASSES);
  assert.deepEqual([ticks.cell, ticks.asked], [null, CLASSES]);
});

test("Find asks about its own class alone", () => {
  const ticks = ticksOn({ sought: "dog", known: { cell: "car", asked: ["car"] } });
  ticks.toggle("van");
  assert.deepEqual([ticks.cell, ticks.asked], [null, ["dog"]]);
});

test("the keys tick and confirm, and none of them acts while held down", () => {
  const kinds = (modifiers, isMultiLabel) =>
    ["1", "Enter", ".", "ArrowUp"].map((key) => {
      const keyedClass = key === "1" ? "car" : undefined;
      return commandFor({ key, ...modifiers }, { isMultiLabel, keyedClass })?.kind;
    });
  assert.deepEqual(kinds({}, true), ["tick", "confirm", "none", "guess"]);
  assert.deepEqual(kinds({ repeat: true }, true), Array(4).fill("swallow"));
  assert.deepEqual(kinds({}, false), ["answer", undefined, "type", undefined]);
});

test("Undo brings back the classes that the earlier answer covered", () => {
  const deck = new Deck();
  deck.items = [item("a", { answer: "car", asked: ["car"] })];
  deck.answer("dog", CLASSES);
  deck.undo();
  assert.deepEqual([deck.item.answer, deck.item.asked], ["car", ["car"]]);
});
