import assert from "node:assert/strict";
import { test } from "node:test";
import { Latest } from "#web/live/latest.js";

test("an outdated request gives neither its reply nor its error", async () => {
  const latest = new Latest();
  const pending = [Promise.resolve("old"), Promise.reject(new Error()), Promise.resolve("new")];
  assert.deepEqual(await Promise.all(pending.map((each) => latest.wait(each))), [
    null,
    null,
    "new",
  ]);
});

test("the last request's error is thrown", async () => {
  await assert.rejects(new Latest().wait(Promise.reject(new Error("Away"))), /Away/);
});
