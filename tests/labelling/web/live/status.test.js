import assert from "node:assert/strict";
import { test } from "node:test";
import { statusFor, warningFor } from "#web/live/status.js";
import { state } from "../fakes.js";

const link = (more) => ({ state: state(), problem: null, unsaved: [], ...more });
const warning = (more) => warningFor(link(more), "labels.csv");

test("a label is called saved only once it is on disk", () => {
  const status = (more) => statusFor("label", state(), link(more));
  assert.equal(status({}), "2 labels saved");
  assert.equal(status({ unsaved: [{}] }), "2 labels saved · 1 saving…");
  assert.equal(status({ unsaved: [{}], problem: "Full" }), "2 labels saved · 1 not saved");
});

test("an audit's progress is shown only in its view", () => {
  const audited = state({ nAudit: 8, nAudited: 3 });
  assert.equal(statusFor("audit", audited, link()), "3 of 8 audited · 2 labels saved");
  assert.equal(statusFor("label", audited, link()), "2 labels saved");
});

test("a warning gives the problem as a sentence, and the labels at risk", () => {
  assert.equal(warning({ problem: "Full" }), "Can't save to labels.csv. Full. ");
  assert.match(warning({ problem: "Running?", unsaved: [{}] }), /Running\? 1 label not saved\./);
});

test("a stopped model is warned of, unless saving fails too", () => {
  const stopped = state({ modelError: "No memory" });
  assert.match(warning({ state: stopped }), /stopped learning.*No memory/);
  assert.match(warning({ state: stopped, problem: "Full" }), /^Can't save/);
  assert.equal(warning({ state: null }), "");
});

test("a label file that cannot be written is warned of, though the labels are safe", () => {
  const held = state({ fileError: "Close it in Excel." });
  assert.match(warning({ state: held }), /^Close it in Excel\. Your labels are safe/);
});
