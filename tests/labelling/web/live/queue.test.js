import assert from "node:assert/strict";
import { test } from "node:test";
import { Api } from "#web/live/api.js";
import { Queue } from "#web/live/queue.js";
import { Deck } from "#web/screen/deck.js";
import { heldRequests, item, pathsOf } from "../fakes.js";

function offers(paths, predicted = "cat") {
  return [...paths].map((path) => ({ path, predicted, confidence: 0.5, extras: {} }));
}

/** A queue that model 1 has filled. Each letter of `paths` is an image. */
async function filled(t, paths, { view = "label", first = [] } = {}) {
  const requests = heldRequests(t);
  const deck = new Deck();
  const pictures = {};
  const notices = [];
  function preload({ path }) {
    pictures[path] = {};
    return pictures[path];
  }
  const screen = { deck, viewer: { preload }, render() {}, announce() {} };
  const server = { api: new Api("secret"), unsaved: [] };
  const notify = (text) => notices.push(text);
  const queue = new Queue(screen, server, { view, name: "cat", first, notify });
  let version = 1;
  async function retrain(...offered) {
    version += 1;
    queue.update(version);
    await requests.reply(offers(...offered));
  }
  queue.update(version);
  await requests.reply(offers(paths));
  return { queue, deck, server, requests, pictures, notices, retrain };
}

test("more is asked for only when fewer than eight images wait, or the model is new", async (t) => {
  const { queue, deck, requests } = await filled(t, "abcdefgh");
  queue.update(1);
  assert.equal(requests.waiting.length, 0);
  queue.update(2);
  await requests.reply(offers("abcdefgh"));
  deck.answer("cat");
  queue.update(2);
  assert.equal(requests.waiting.length, 1);
});

test("a new model replaces all but the image shown and the next three", async (t) => {
  const { deck, retrain } = await filled(t, "abcdefg");
  deck.answer("cat");
  const loaded = deck.items[6];
  await retrain("xgc");
  assert.deepEqual([pathsOf(deck.items), deck.item.path], ["abcdexg", "b"]);
  assert.equal(deck.items[6], loaded);
});

test("a new model changes the guesses, but not the one on the screen", async (t) => {
  const { deck, retrain } = await filled(t, "ab");
  await retrain("ab", "dog");
  assert.deepEqual([deck.items[0].predicted, deck.items[1].predicted], ["cat", "dog"]);
});

test("the odd ones come first, and no model replaces them", async (t) => {
  const first = [..."uvwxyz"].map((path) => item(path, { isOdd: true }));
  const { deck } = await filled(t, "a", { first });
  assert.equal(pathsOf(deck.items), "uvwxyza");
});

test("images passed over, answered or being saved are not asked for again", async (t) => {
  const { queue, deck, server, requests } = await filled(t, "abcd", { view: "find" });
  deck.go(1);
  deck.items[2].answer = "cat";
  server.unsaved.push({ item: item("x", { purpose: "label" }) });
  server.unsaved.push({ item: item("y", { purpose: "review" }) });
  queue.update(2);
  assert.deepEqual(requests.waiting[0].body.passed, ["a", "c", "x"]);
});

test("needs that arise during a request lead to one more", async (t) => {
  const { queue, requests } = await filled(t, "a");
  for (const version of [2, 3, 4]) queue.update(version);
  assert.equal(requests.waiting.length, 1);
  await requests.reply(offers("a"));
  assert.equal(requests.waiting.length, 1);
  await requests.reply(offers("a"));
  assert.equal(requests.waiting.length, 0);
});

test("a reply that comes after the view has changed is ignored", async (t) => {
  const { queue, deck, requests } = await filled(t, "a");
  queue.update(2);
  Object.assign(deck, { items: [item("x"), item("y")], position: 1 });
  await requests.reply([]);
  assert.deepEqual([queue.isExhausted, deck.item.path], [false, "y"]);
});

test("the end lasts until the server offers more, which is then shown", async (t) => {
  const { queue, deck, retrain } = await filled(t, "a");
  deck.answer("cat");
  await retrain("");
  assert.deepEqual([queue.isExhausted, deck.item], [true, undefined]);
  await retrain("b");
  assert.deepEqual([queue.isExhausted, deck.item.path], [false, "b"]);
});

test("only forty images are kept behind the one shown", async (t) => {
  const paths = Array.from({ length: 50 }, (_, at) => String(at));
  const { deck, retrain } = await filled(t, paths);
  deck.go(45);
  await retrain("");
  assert.deepEqual([deck.items[0].path, deck.item.path], ["5", "45"]);
});

test("a broken image is dropped for good, with the server's reason", async (t) => {
  const { deck, pictures, requests, notices, retrain } = await filled(t, "ab");
  pictures.a.onerror();
  await requests.fail(400, "a: not an image");
  await retrain("ab");
  assert.deepEqual([pathsOf(deck.items), notices], ["b", ["a: not an image"]]);
});

test("an image that failed only because the server was away may come again", async (t) => {
  const { deck, pictures, requests, notices, retrain } = await filled(t, "ab");
  pictures.a.onerror();
  await requests.drop();
  await retrain("ab");
  assert.deepEqual([pathsOf(deck.items), notices], ["ba", []]);
});

test("Label takes an audit's label once its image's turn comes, and no sooner", async (t) => {
  const { queue, deck, server } = await filled(t, "abcd");
  const sent = [];
  server.send = ({ edits }) => sent.push(...edits.map((edit) => edit.item.path + edit.answer));
  for (const at of [1, 2]) deck.items[at].extras.audited = "dog";
  queue.takeAuditLabels();
  assert.deepEqual(sent, []);
  deck.answer("cat");
  queue.takeAuditLabels();
  assert.deepEqual([sent, deck.item.path, deck.history.length], [["bdog", "cdog"], "d", 1]);
  deck.go(1);
  deck.answer(null);
  queue.takeAuditLabels();
  assert.deepEqual([sent.length, deck.item.path], [2, "b"]);
});

test("Find shows an audited image like any other, as one of the class that it seeks", async (t) => {
  const { queue, deck } = await filled(t, "ab", { view: "find" });
  deck.item.extras.audited = "dog";
  queue.takeAuditLabels();
  assert.deepEqual([deck.item.path, deck.item.answer, deck.item.sought], ["a", null, "cat"]);
});

test("a loaded image is not reused for another picture at its path", async (t) => {
  const { queue, deck, requests } = await filled(t, "abcde");
  queue.update(2);
  await requests.reply([{ ...offers("e")[0], checksum: "s2" }]);
  assert.match(deck.items[4].image, /checksum=s2/);
});

test("an image that was answered before a class was added comes again", async (t) => {
  const { queue, deck, server, requests } = await filled(t, "abc", { view: "audit" });
  server.classes = () => new Map(Object.entries({ cat: 1, dog: 1 }));
  deck.answer("cat", ["cat"]);
  deck.answer("dog", ["cat", "dog"]);
  queue.update(2);
  assert.deepEqual(requests.waiting[0].body.passed, ["b"]);
  await requests.reply(offers("ca"));
  assert.deepEqual([pathsOf(deck.items), deck.items[2].answer], ["bca", null]);
});

test("an audit's label answers for an image only if it covers every class", async (t) => {
  const first = [["cat", "dog"], ["cat"]].map((asked, at) =>
    item(at, { extras: { audited: "cat" }, known: { cell: "cat", asked } }),
  );
  const { queue, server } = await filled(t, "", { first });
  server.classes = () => new Map(Object.entries({ cat: 1, dog: 1 }));
  server.send = t.mock.fn();
  queue.takeAuditLabels();
  const [{ edits }] = server.send.mock.calls[0].arguments;
  assert.deepEqual(edits, [{ item: first[0], was: null, answer: "cat", asked: ["cat", "dog"] }]);
});
