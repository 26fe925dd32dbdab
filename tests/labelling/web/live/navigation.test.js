import assert from "node:assert/strict";
import { test } from "node:test";
import { Navigation } from "#web/live/navigation.js";
import { SKIPPED } from "#web/screen/answers.js";

const VIEWS = ["label", "grid", "find", "review", "audit", "classes"];

function filled(view, chosen = "cat") {
  const navigation = new Navigation();
  navigation.open(view, chosen);
  navigation.claimFill("screen", false);
  return navigation;
}

function refilledAfter(change, isSaving = false) {
  return VIEWS.filter((view) => {
    const navigation = filled(view);
    change(navigation);
    return navigation.claimFill("screen", isSaving);
  });
}

const noting = (step, isOnScreen) => (navigation) => navigation.noteStep(step, isOnScreen);

test("a view is filled once, and again when its panel changes", () => {
  const navigation = filled("grid");
  assert.equal(navigation.claimFill("screen", false), false);
  assert.equal(navigation.claimFill("empty", false), true);
});

test("opening a view again fills it afresh, but lists of labels wait until all is saved", () => {
  const reopen = (navigation) => navigation.open(navigation.view);
  assert.deepEqual(refilledAfter(reopen), VIEWS);
  assert.deepEqual(refilledAfter(reopen, true), ["label", "grid", "find", "audit"]);
});

test("when the chosen class goes, only the views of one class start again", () => {
  const loseCat = (navigation) => navigation.chooseAmong(["dog"]);
  assert.deepEqual(refilledAfter(loseCat), ["grid", "find", "classes"]);
});

test("any step refills Classes, and a renaming or the undo of an image gone by Review", () => {
  assert.deepEqual(refilledAfter(noting({}, true)), ["classes"]);
  assert.deepEqual(refilledAfter(noting({ renaming: {} }, true)), ["review", "classes"]);
  assert.deepEqual(refilledAfter(noting({}, false)), ["review", "classes"]);
});

test("the chosen class stays so under a new name", () => {
  const navigation = filled("grid", "kat");
  navigation.follow({ from: "kat", to: "cat" });
  navigation.chooseAmong(["ant", "cat"]);
  assert.equal(navigation.chosen, "cat");
});

test("the chosen class carries over to another view, but the skipped images do not", () => {
  const chosenIn = (view, before) => {
    const navigation = filled("classes", before);
    navigation.open(view);
    navigation.chooseAmong(["cat", "dog"]);
    return navigation.chosen;
  };
  assert.equal(chosenIn("grid", "dog"), "dog");
  assert.equal(chosenIn("grid", SKIPPED), "cat");
  assert.equal(chosenIn("classes", SKIPPED), SKIPPED);
});
