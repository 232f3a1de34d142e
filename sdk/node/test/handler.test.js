// Handlers, run by the `testing` export.

import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { Conversation } from "a2akit-worker/testing";

const run = (handler, content = "hi", options = {}) => new Conversation(handler).send(content, options);

test("a returned string is the last chunk of the output", async () => {
  const result = await run(async (request, work) => {
    await work.status("Thinking");
    await work.text("You said ");
    return request.text;
  });
  assert.deepEqual([result.state, result.text, result.statuses], ["COMPLETED", "You said hi", ["Thinking"]]);
});

test("returning nothing completes the task", async () => {
  assert.equal((await run(() => {})).state, "COMPLETED");
});

test("each outcome gives its state and its words", async () => {
  const states = {
    complete: "COMPLETED",
    fail: "FAILED",
    reject: "REJECTED",
    cancel: "CANCELED",
    ask: "INPUT_REQUIRED",
    requireAuth: "AUTH_REQUIRED",
    wait: "WORKING",
    reply: null,
    refuse: null,
  };
  for (const [method, state] of Object.entries(states)) {
    const result = await run((_, work) => work[method]("Words"));
    assert.deepEqual([result.state, result.text], [state, "Words"], method);
    assert.equal(result.errorCode, method === "refuse" ? -32602 : null);
  }
});

test("saved state reaches the task's next turn, and no other task", async () => {
  const talk = new Conversation(async (request, work) => {
    if (request.saved) return `${request.saved.city}, ${request.text}, ${(await work.task()).history.length}`;
    await work.save({ city: request.text });
    return work.ask("Which day?");
  });
  assert.equal((await talk.send("Oslo")).text, "Which day?");
  assert.equal((await talk.send("Monday")).text, "Oslo, Monday, 3");
  assert.equal((await talk.send("Rome")).text, "Which day?");
});

test("a context keeps its state and its earlier exchanges", async () => {
  const talk = new Conversation(async (_, work) => {
    const count = ((await work.savedContext()) ?? 0) + 1;
    await work.saveContext(count);
    const earlier = await work.earlierExchanges(2);
    return `${count}:${earlier.map((task) => task.history[0].parts[0].text)}`;
  });
  const answers = [];
  for (const text of ["a", "b", "c", "d"]) answers.push((await talk.send(text)).text);
  assert.deepEqual(answers, ["1:", "2:a", "3:a,b", "4:b,c"]);
});

test("a signal or a timer wakes a waiting task", async () => {
  const talk = new Conversation((request, work) =>
    request.firstTurn ? work.wait("Waiting", { wakeAfterSeconds: 60 }) : `${request.cause} ${request.signalValue}`,
  );
  await assert.rejects(talk.signal(true), /no task is paused or waiting/);
  assert.equal((await talk.send("go")).wakeAfterSeconds, 60);
  assert.equal((await talk.signal(true)).text, "signal true");
  await talk.send("go");
  assert.equal((await talk.timer()).text, "timer null");
  await assert.rejects(talk.timer(), /no task is waiting for a timer/);
});

test("files and data go in and out", async () => {
  const parts = [{ raw: Buffer.from([0, 255]), filename: "a.bin" }, { data: null }, { url: "https://example.com/a" }];
  const result = await run(async (request, work) => {
    await work.artifact("copy", request.parts, { last: false });
    await work.append("copy", "end", { last: true });
    await work.setMetadata({ unit: "celsius" });
  }, parts);
  assert.deepEqual(result.artifacts, { copy: [...parts, { text: "end" }] });
  assert.deepEqual(result.metadata, { unit: "celsius" });
});

test("the caller and the call are in the request", async () => {
  const handler = ({ caller, metadata, trace }) => JSON.stringify([caller.subject, caller.scopes, metadata, trace]);
  const talk = new Conversation(handler, { caller: { subject: "ada" } });
  const { text } = await talk.send("hi", { metadata: { a: 1 }, trace: { traceparent: "t" } });
  assert.deepEqual(JSON.parse(text), ["ada", [], { a: 1 }, { traceparent: "t" }]);
});

test("aborting a send aborts the handler's signal, and cancels the task", async () => {
  const abort = new AbortController();
  const sent = run((_, work) => sleep(60_000, null, { signal: work.signal }), "hi", { signal: abort.signal });
  abort.abort();
  assert.equal((await sent).state, "CANCELED");
});

test("a negative delay means at once", async () => {
  assert.equal((await run((_, work) => work.wait(null, { wakeAfterSeconds: -5 }))).wakeAfterSeconds, 0);
});

test("an emoji that is split over two chunks is whole, and a half that stays alone is U+FFFD", async () => {
  const spell = async (request, work) => {
    for (const unit of request.text.split("")) await work.text(unit);
  };
  assert.equal((await run(spell, "a😀b\ud83d")).text, "a😀b\ufffd");
});

test("the server's limits hold to the last unit", async () => {
  const nested = (depth) => JSON.parse("[".repeat(depth) + "]".repeat(depth));
  const limits = [
    [(work, size) => work.save("x".repeat(size)), (1 << 20) - 2, /1 MiB/],
    [(work, size) => work.saveContext("é".repeat(size)), (1 << 19) - 1, /1 MiB/],
    [(work, depth) => work.artifact("a", { data: nested(depth) }), 30, /30 levels/],
    [(work, depth) => work.setMetadata({ key: nested(depth) }), 29, /30 levels/],
  ];
  for (const [write, most, error] of limits) {
    assert.equal((await run((_, work) => write(work, most))).state, "COMPLETED");
    await assert.rejects(run((_, work) => write(work, most + 1)), error);
  }
});

test("a mistake gets an error that names it", async () => {
  const mistakes = [
    [() => ({ degrees: 20 }), /a handler returns .* got { degrees: 20 }/],
    [(_, work) => work.text(5), /work.text takes a string; got 5/],
    [(_, work) => work.artifact({ data: 1 }), /name comes first/],
    [(_, work) => work.artifact("a", { degrees: 20 }), /one of text, data, raw and url; got { degrees: 20 }/],
    [(_, work) => work.artifact("a", { raw: "text" }), /a Buffer or a Uint8Array/],
    [(_, work) => work.append("a", "text"), /no artifact is named a/],
    [(_, work) => work.earlierExchanges(101), /from 0 to 100/],
    [(_, work) => work.ask("When?", { wakeAfterSeconds: NaN }), /wakeAfterSeconds .* NaN/],
    [(_, work) => work.text("x".repeat(32 << 20)), /the limit is 32 MiB/],
  ];
  for (const [handler, error] of mistakes) await assert.rejects(run(handler), error);
});
