import assert from "node:assert/strict";
import { test } from "node:test";
import { guesses, hintFor, matches, questionFor } from "#web/screen/suggestions.js";
import { item } from "../fakes.js";

const found = (typed, names) => matches(typed, names, true).map(({ name }) => name);

test("matches come by where the text is in them, and then the shortest first", () => {
  const names = ["bobcat", "caterpillar", "dog", "cattle"];
  assert.deepEqual(found("cat", names), ["cattle", "caterpillar", "bobcat"]);
});

test("case and accents do not hinder a match", () => {
  assert.deepEqual(found("ecu", ["Écureuil"]), ["Écureuil"]);
});

test("the class that the text names comes first, and is not offered as new", () => {
  assert.deepEqual(matches("Cat.", ["cat.5", "cat"], false), [{ name: "cat" }, { name: "cat.5" }]);
});

test("a new class comes after at most six matches, unless the classes are fixed", () => {
  const names = [..."abcdefgh"].map((letter) => `x${letter}`);
  assert.deepEqual(matches("x", names, false).slice(6), [{ name: "x", note: "new class" }]);
  assert.deepEqual(matches("y", names, true), []);
});

test("the label that is there comes before the guess", () => {
  const doubted = item("a", { predicted: "dog", confidence: 0.666, extras: { current: "cat" } });
  assert.deepEqual(guesses(doubted, ["cat", "dog"]), [
    { name: "cat", note: "current label" },
    { name: "dog", note: "guess, 67%" },
  ]);
  doubted.answer = "dog";
  assert.deepEqual(guesses(doubted, ["cat", "dog"]), [{ name: "dog", note: "current label" }]);
});

test("a guess is offered only while its class exists", () => {
  const guessed = item("a", { predicted: "dog" });
  assert.deepEqual(guesses(guessed, ["dog"]), [{ name: "dog", note: "guess" }]);
  assert.deepEqual(guesses(guessed, ["cat"]), []);
});

test("a hint is given only when there is nothing to choose", () => {
  assert.match(hintFor("", [], []), /no classes yet/);
  assert.match(hintFor("eel", ["cat"], []), /“eel” is not one of the classes/);
  assert.equal(hintFor("", ["cat"], []), "");
  assert.equal(hintFor("eel", [], [{ name: "eel" }]), "");
});

test("a word, an ending or a number of another class's name is taken as typed", () => {
  const longer = {
    defect: "no defect",
    milk: "oat-milk",
    oat: "oat-milk",
    ripe: "unripe",
    1: "10",
  };
  for (const [typed, name] of Object.entries(longer)) {
    const suggestions = matches(typed, [name], false);
    assert.deepEqual(suggestions, [{ name: typed, note: "new class" }, { name }]);
    assert.equal(questionFor(typed, suggestions), "");
  }
});

test("the start of a word is completed only after a question, unless the classes are fixed", () => {
  const question = (typed, areFixed) => questionFor(typed, matches(typed, ["carrot"], areFixed));
  assert.match(question("car", false), /again for “carrot”, or choose “car”/);
  assert.deepEqual([question("car", true), question("carrot", false)], ["", ""]);
});
