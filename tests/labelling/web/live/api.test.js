import assert from "node:assert/strict";
import { test } from "node:test";
import { Api } from "#web/live/api.js";
import { heldRequests } from "../fakes.js";

test("an address has its values escaped, and the latest token", () => {
  const api = new Api("old");
  api.token = "new";
  assert.equal(api.url("preview", { path: "a&b#.jpg" }), "/preview?path=a%26b%23.jpg&token=new");
});

test("a class's images know whether they were labelled or audited", async (t) => {
  const requests = heldRequests(t);
  const pending = new Api("secret").answered("cat");
  await requests.reply({ label: ["a"], audit: ["b"] });
  const found = (await pending).map(({ path, answer, purpose }) => `${path} ${answer} ${purpose}`);
  assert.deepEqual(found, ["a cat label", "b cat audit"]);
});
