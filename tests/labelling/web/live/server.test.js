import assert from "node:assert/strict";
import { test } from "node:test";
import { Api } from "#web/live/api.js";
import { Server } from "#web/live/server.js";
import { heldRequests, item, state } from "../fakes.js";

function setUp(t, watched = []) {
  const heard = [];
  const server = new Server(new Api("secret"), false, {
    onState() {},
    onNotice: (text) => heard.push(text),
    onRefusal: (step, message) => heard.push([step, message]),
    onRenaming: (renaming) => heard.push(renaming),
    watched: () => watched,
    onStandings: (standings) => heard.push(...standings.values()),
    onReturn() {},
  });
  return { server, heard, requests: heldRequests(t) };
}

const labelling = (path) => ({ edits: [{ item: item(path), was: null, answer: "cat" }] });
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

test("a step is sent again under the same id, and undone by that id alone", async (t) => {
  const { server, requests } = setUp(t);
  const step = labelling("a");
  server.send(step);
  const id = requests.waiting[0].body.step;
  await requests.drop();
  server.undo(step);
  assert.equal(requests.waiting[0].body.step, id);
  await requests.reply(state());
  assert.match(requests.waiting[0].url, /^\/undo/);
  assert.deepEqual(requests.waiting[0].body, { step: id, watched: [] });
});

test("a step that changed nothing is neither sent nor undone", (t) => {
  const { server, requests } = setUp(t);
  const step = { edits: [] };
  server.send(step);
  server.undo(step);
  assert.deepEqual(requests.waiting, []);
});

test("new renamings are passed on, and an edit says how many its author had seen", async (t) => {
  const { server, heard, requests } = setUp(t);
  const renames = Object.entries({ a: "b", c: "d" });
  server.sync();
  await requests.reply(state({ renames: renames.slice(0, 1) }));
  server.sync();
  server.send(labelling("a"));
  await requests.reply(state({ renames }));
  assert.deepEqual([heard, requests.waiting[0].body.nRenames], [[{ from: "c", to: "d" }], 1]);
});

test("the store's word on an image is ignored if that has been answered since", async (t) => {
  const step = labelling("a");
  const { server, heard, requests } = setUp(t, [step.edits[0].item, item("b")]);
  server.sync();
  server.send(step);
  await requests.reply(state({ standings: ["of a", "of b"] }));
  assert.deepEqual(heard, ["of b"]);
});

test("only notices since the page opened are told, once, and the last three at most", async (t) => {
  const { server, heard, requests } = setUp(t);
  for (const letters of ["a", "ab", "ab", "abcdef"]) {
    server.sync();
    await requests.reply(state({ notices: [...letters] }));
  }
  assert.deepEqual(heard, ["b", "d e f"]);
});
