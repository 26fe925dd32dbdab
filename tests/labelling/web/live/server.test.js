import assert from "node:assert/strict";
import { test } from "node:test";
import { Api } from "#web/live/api.js";
import { Server } from "#web/live/server.js";
import { heldRequests, item, state } from "../fakes.js";

function setUp(t) {
  const heard = [];
  const server = new Server(new Api("secret"), false, {
    onState() {},
    onNotice: (text) => heard.push(text),
    onRefusal: (edits, message) => heard.push([edits, message]),
  });
  return { server, heard, requests: heldRequests(t) };
}

const labelling = (path) => [{ item: item(path), was: null, answer: "cat" }];
const beingSent = ({ waiting }) => waiting.map(({ body }) => body.edits[0].path);

test("edits go one request at a time, in order, and are unsaved until answered", async (t) => {
  const { server, requests } = setUp(t);
  server.send(labelling("a"));
  server.send(labelling("b"));
  assert.deepEqual([beingSent(requests), server.unsaved.length], [["a"], 2]);
  await requests.reply(state({ classes: [["cat", 1]] }));
  assert.deepEqual([beingSent(requests), server.unsaved.length], [["b"], 1]);
  assert.equal(server.classes().get("cat"), 2);
  await requests.reply(state());
  assert.deepEqual([beingSent(requests), server.unsaved.length], [[], 0]);
});

test("an edit outlasts a full disk and an absent server, with one try a sync", async (t) => {
  const { server, requests } = setUp(t);
  server.send(labelling("a"));
  await requests.fail(503, "No space left");
  assert.deepEqual([server.problem, beingSent(requests)], ["No space left", []]);
  server.sync();
  await requests.drop();
  assert.match(server.problem, /does not answer/);
  server.sync();
  assert.deepEqual(beingSent(requests), ["a"]);
  await requests.reply(state());
  assert.deepEqual([server.problem, server.unsaved], [null, []]);
});

test("a refused edit is handed back, and does not hold up the next", async (t) => {
  const { server, heard, requests } = setUp(t);
  server.send(labelling("a"));
  server.send(labelling("b"));
  await requests.fail(400, "Not a name.");
  assert.deepEqual(heard, [[labelling("a"), "Not a name."]]);
  assert.deepEqual([server.problem, beingSent(requests)], [null, ["b"]]);
});

test("an edit made during a request for the state is not taken for saved", async (t) => {
  const { server, requests } = setUp(t);
  server.sync();
  server.send(labelling("a"));
  await requests.reply(state());
  assert.deepEqual(beingSent(requests), ["a"]);
});

test("a fault in the label file is a problem even with nothing to save", async (t) => {
  const { server, requests } = setUp(t);
  server.sync();
  await requests.reply(state({ fileError: "It has no header." }));
  assert.equal(server.problem, "It has no header.");
});

test("only notices since the page opened are told, once, and the last three at most", async (t) => {
  const { server, heard, requests } = setUp(t);
  for (const letters of ["a", "ab", "ab", "abcdef"]) {
    server.sync();
    await requests.reply(state({ notices: [...letters] }));
  }
  assert.deepEqual(heard, ["b", "d e f"]);
});
