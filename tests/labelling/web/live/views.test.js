import assert from "node:assert/strict";
import { test } from "node:test";
import { captionFor, obstacleFor, panelFor } from "#web/live/views.js";
import { item, state } from "../fakes.js";

const VIEWS = ["label", "grid", "find", "review", "audit", "classes", "model"];

const usable = (more) => VIEWS.filter((view) => panelFor(view, state(more)) !== "empty");

test("with a model, each view shows its panel", () => {
  assert.deepEqual(
    VIEWS.map((view) => panelFor(view, state())),
    ["screen", "gallery", "screen", "screen", "new-audit", "gallery", "model"],
  );
  assert.equal(panelFor("audit", state({ nAudit: 5 })), "screen");
});

test("while the images are read, only Label and Classes work", () => {
  const reading = { progress: 0, hasModel: false };
  assert.deepEqual(usable(reading), ["label", "classes"]);
  assert.match(obstacleFor("grid", state(reading)), /images read first/);
});

test("Find needs one label, and the model's views two classes", () => {
  assert.deepEqual(usable({ hasModel: false }), ["label", "find", "classes"]);
  assert.deepEqual(usable({ hasModel: false, classes: [] }), ["label", "classes"]);
  assert.match(obstacleFor("grid", state({ hasModel: false })), /two classes/);
});

test("conflicts are settled, and a drawn audit is labelled, with no model", () => {
  const reading = { progress: 0.5, hasModel: false };
  assert.deepEqual(usable({ ...reading, nConflicts: 1 }), ["label", "review", "classes"]);
  assert.deepEqual(usable({ ...reading, nAudit: 5 }), ["label", "audit", "classes"]);
});

test("a disputed image's caption gives its labels", () => {
  const disputed = item("a.jpg", { extras: { disputed: "cat\ndog" } });
  assert.equal(captionFor(disputed), "a.jpg · labelled both ways: cat or dog?");
  assert.equal(captionFor(item("a.jpg")), "a.jpg");
});

test("more can be drawn while there is an audit", () => {
  assert.equal(panelFor("audit", state({ nAudit: 5 }), true), "new-audit");
});
