// Credit, order and endings.

import assert from "node:assert/strict";
import { test } from "node:test";
import { setImmediate as tick } from "node:timers/promises";
import { Turn } from "../src/turn.js";

function turnWith(credit) {
  const sent = [];
  const link = { send: (line) => sent.push(JSON.parse(line)), ended: () => sent.push("ended") };
  return { turn: new Turn(7, { credit }, link), sent };
}

test("a write waits for credit, which is counted in bytes", async () => {
  const bytes = Buffer.byteLength('{"turn":7,"text":"ééé"}\n');
  const { turn, sent } = turnWith(bytes);
  await turn.write({ text: "ééé" });
  let done = false;
  const second = turn.write({ text: "b" }).then(() => (done = true));
  await tick();
  assert.deepEqual([sent.length, done], [1, false]);
  turn.onCredit(bytes);
  await second;
  assert.deepEqual(sent[1], { turn: 7, text: "b" });
});

test("the ending needs no credit, but follows the writes that wait", () => {
  const { turn, sent } = turnWith(0);
  turn.write({ text: "a" });
  turn.write({ text: "b" });
  turn.end({ complete: null });
  turn.onCredit(1);
  assert.deepEqual(sent, [{ turn: 7, text: "a" }]);
  turn.onCredit(22);
  assert.deepEqual(sent.slice(1), [{ turn: 7, text: "b" }, { turn: 7, complete: null }, "ended"]);
});

test("nothing follows the ending", async () => {
  const { turn, sent } = turnWith(1000);
  turn.end({ ask: "Why?" });
  turn.end({ complete: null });
  turn.onCancel();
  await assert.rejects(turn.write({ text: "late" }), /the turn has ended/);
  await assert.rejects(turn.fetch({ task: {} }));
  assert.deepEqual(sent, [{ turn: 7, ask: "Why?" }, "ended"]);
});

test("a cancel rejects what waits, and drops its lines", async () => {
  const { turn, sent } = turnWith(0);
  const waiting = [turn.write({ text: "a" }), turn.fetch({ task: {} })];
  turn.onCancel();
  for (const promise of [...waiting, turn.write({ text: "b" })]) await assert.rejects(promise, { name: "AbortError" });
  turn.onCredit(1000);
  turn.end({ complete: null });
  assert.ok(turn.signal.aborted);
  assert.deepEqual(sent, [{ turn: 7, canceled: null }, "ended"]);
});

test("fetches are answered in order", async () => {
  const { turn } = turnWith(1000);
  const answers = Promise.all([turn.fetch({ task: {} }), turn.fetch({ savedContext: {} })]);
  turn.onFetched("first");
  turn.onFetched(null);
  assert.deepEqual(await answers, ["first", null]);
});

test("writes that are never awaited fail the turn at 64 MiB", () => {
  const { turn, sent } = turnWith(0);
  const text = "x".repeat(1 << 20);
  for (let count = 0; count < 70; count++) turn.write({ text });
  assert.match(sent[0].error, /over 64 MiB/);
  assert.deepEqual(sent.slice(1), ["ended"]);
  assert.ok(turn.signal.aborted);
});
