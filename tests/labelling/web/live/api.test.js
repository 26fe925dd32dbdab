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
  await requests.reply([
    { path: "a", purpose: "label" },
    { path: "b", purpose: "audit" },
  ]);
  const found = (await pending).map(({ path, answer, purpose }) => `${path} ${answer} ${purpose}`);
  assert.deepEqual(found, ["a cat label", "b cat audit"]);
});

test("an image's addresses name its picture, and follow a restart's token", () => {
  const api = new Api("old");
  const image = api.asItem({ path: "a", checksum: "s1" }, "label");
  const before = image.small;
  api.token = "new";
  assert.equal(image.original, "/original?path=a&checksum=s1&token=new");
  assert.equal(api.renewed(before), image.small);
});
