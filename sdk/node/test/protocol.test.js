// A worker process, with the test as its host.

import assert from "node:assert/strict";
import { test } from "node:test";
import { agentPath, runNode, until } from "./support.js";

async function startWorker(context) {
  const worker = runNode([agentPath("handler")], { A2AKIT_WORKER: "1" });
  context.after(() => worker.child.kill());
  await until(() => worker.lines.length >= 2);
  worker.write = (line) => worker.child.stdin.write(`${JSON.stringify(line)}\n`);
  worker.begin = (turn, text, credit = 1e6) => worker.write({ turn, run: { text, firstTurn: true, credit } });
  // Parsing every line after `ready` also shows that nothing else reached stdout.
  worker.said = () => worker.lines.slice(2).map((line) => JSON.parse(line));
  worker.line = (turn, key) => until(() => worker.said().find((line) => line.turn === turn && key in line));
  return worker;
}

test("ready is on a line of its own, with the card", async (context) => {
  const worker = await startWorker(context);
  assert.deepEqual(JSON.parse(worker.lines[1]), { ready: { protocol: 1, card: { name: "Tester", version: "2.5.0" } } });
});

test("a ping is answered, and unknown lines are ignored", async (context) => {
  const worker = await startWorker(context);
  for (const line of [{ novel: 1 }, { turn: 9, credit: 5 }, { turn: 9, cancel: {} }, { ping: 4 }]) worker.write(line);
  await until(() => worker.said().length > 0);
  assert.deepEqual(worker.said(), [{ pong: 4 }]);
});

test("what a handler prints goes to stderr", async (context) => {
  const worker = await startWorker(context);
  worker.begin(1, "noisy");
  await worker.line(1, "complete");
  assert.equal(worker.said().length, 2);
  await until(() => worker.log.startsWith("a log line\n") && worker.log.length > 1_600_000);
});

test("a long line arrives whole, whatever its characters", async (context) => {
  const worker = await startWorker(context);
  const text = `shout ${"é😀".repeat(100_000)}`;
  worker.begin(1, text);
  assert.equal((await worker.line(1, "text")).text, text.toUpperCase());
});

test("a turn with no credit holds up only itself", async (context) => {
  const worker = await startWorker(context);
  worker.begin(1, "flood", 2500);
  worker.begin(2, "shout");
  await worker.line(2, "complete");
  assert.equal(worker.said().filter((line) => line.turn === 1).length, 3);
  worker.write({ turn: 1, credit: 1e7 });
  await worker.line(1, "complete");
  assert.equal(worker.said().filter((line) => line.turn === 1).length, 3001);
});

test("a write that nothing awaits, after a cancel, does not end the worker", async (context) => {
  const worker = await startWorker(context);
  worker.begin(1, "careless");
  await worker.line(1, "start");
  worker.write({ turn: 1, cancel: {} });
  await worker.line(1, "canceled");
  await until(() => worker.log.includes("saw the cancel"));
  worker.begin(2, "shout");
  assert.equal((await worker.line(2, "text")).text, "SHOUT");
});

test("the end of stdin cancels the turns, and ends the process", async (context) => {
  const worker = await startWorker(context);
  worker.begin(1, "careless");
  await worker.line(1, "start");
  worker.child.stdin.end();
  assert.deepEqual(await worker.closed, [0, null]);
  assert.match(worker.log, /saw the cancel/);
});

test("a timer that writes after a cancel or an ending does not end the worker", async (context) => {
  const worker = await startWorker(context);
  worker.begin(1, "ticking");
  await worker.line(1, "text");
  worker.write({ turn: 1, cancel: {} });
  worker.begin(2, "ticking and return");
  await until(() => worker.log.match(/ticked on/g)?.length === 2);
  worker.begin(3, "shout");
  assert.equal((await worker.line(3, "text")).text, "SHOUT");
  assert.equal(worker.log.match(/an update was dropped/g).length, 1);
});

test("any other unhandled rejection ends the worker, as Node's default does", async (context) => {
  const worker = await startWorker(context);
  worker.begin(1, "stray");
  assert.deepEqual(await worker.closed, [1, null]);
  assert.match(worker.log, /a stray rejection/);
});
