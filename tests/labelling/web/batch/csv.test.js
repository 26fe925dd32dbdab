import assert from "node:assert/strict";
import { test } from "node:test";
import { toCsv } from "#web/batch/csv.js";
import { SKIPPED } from "#web/screen/answers.js";
import { item } from "../fakes.js";

function written(answer) {
  const [, row] = toCsv([item("a", { answer })]).split("\r\n");
  return row.slice("a,".length, -",".length);
}

test("labelled, skipped and open images each get a row, with their extras", () => {
  const items = ["cat", SKIPPED, null].map((answer, at) =>
    item(`${at}.jpg`, { answer, extras: { weight: `${at}.5` } }),
  );
  const lines = [
    "path,label,skipped,weight",
    "0.jpg,cat,,0.5",
    "1.jpg,,yes,1.5",
    "2.jpg,,,2.5",
    "",
  ];
  assert.deepEqual(toCsv(items).split("\r\n"), lines);
});

test("what a spreadsheet would run gets an apostrophe, but a negative number does not", () => {
  for (const name of ["=1", "+1", "@a", "-1-1", "'=1"]) assert.equal(written(name), `'${name}`);
  for (const name of ["-1", "-1.5", "'tis", "a=b"]) assert.equal(written(name), name);
});

test("a cell is quoted if a reader could split or trim it", () => {
  for (const name of ["a,b", "a;b", "a|b", " a"]) assert.equal(written(name), `"${name}"`);
  assert.equal(written('5" nail'), '"5"" nail"');
});

test("only a file that is not ASCII begins with a byte order mark", () => {
  assert.deepEqual([toCsv([item("é")])[0], toCsv([item("e")])[0]], ["\ufeff", "p"]);
});

test("an audit's label is written as a label, with no column of its own", () => {
  const audited = item("a", { answer: "cat", extras: { audited: "cat", checksum: "s1" } });
  assert.equal(toCsv([audited]), "path,label,skipped,checksum\r\na,cat,,s1\r\n");
});
