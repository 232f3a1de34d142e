// A handler behind the real binary.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { agentPath, FLOOD, Served, textOf, until } from "./support.js";

const agent = await Served.start(agentPath("handler"));
after(() => agent.stop());

test("a returned string reaches the caller", async () => {
  const { task } = await agent.send("shout é\u2028!");
  assert.deepEqual([task.status.state, textOf(...task.artifacts)], ["TASK_STATE_COMPLETED", "SHOUT É\u2028!"]);
});

test("the card is the script's", async () => {
  const { name, version } = await agent.card();
  assert.deepEqual([name, version], ["Tester", "2.5.0"]);
});

test("an exception fails the task, and only the log has its cause", async () => {
  const { task } = await agent.send("boom");
  assert.equal(task.status.state, "TASK_STATE_FAILED");
  assert.doesNotMatch(JSON.stringify(task), /secret/);
  await until(() => agent.run.log.includes("the secret cause"));
});

test("a question is answered, with saved state", async () => {
  const asked = (await agent.send("city Oslo")).task;
  assert.deepEqual([asked.status.state, textOf(asked.status.message)], ["TASK_STATE_INPUT_REQUIRED", "Which day?"]);
  const { task } = await agent.send("Monday", { taskId: asked.id });
  assert.equal(task.status.state, "TASK_STATE_COMPLETED");
  assert.match(textOf(...task.artifacts), /Oslo on Monday$/);
});

test("a context keeps its state and its earlier exchanges", async () => {
  const { contextId } = (await agent.send("count")).task;
  assert.equal(textOf(...(await agent.send("count", { contextId })).task.artifacts), "2 after 1");
});

test("files, data and metadata reach the caller", async () => {
  const file = { raw: "AP8=", filename: "a.txt", mediaType: "text/plain" };
  const events = await agent.stream("", { parts: [{ text: "copy" }, file] });
  assert.ok(events.some((it) => it.statusUpdate?.metadata?.step === 1));
  const task = await agent.call("GetTask", { id: events[0].task.id });
  const parts = [file, { data: { size: 2 } }];
  assert.deepEqual(task.artifacts, [{ artifactId: "copy", name: "copy", parts, metadata: { kind: "copy" } }]);
  assert.deepEqual([task.metadata.unit, textOf(task.status.message)], ["celsius", "Copied"]);
});

test("a timer wakes a waiting task", async () => {
  assert.equal(textOf(...(await agent.send("nap")).task.artifacts), "timer");
});

test("the request has the caller, the call's metadata and the trace", async () => {
  const traceparent = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";
  const { message } = await agent.send("who", {}, { metadata: { a: 1 } }, { traceparent });
  const { caller, metadata, trace, attempt, tenant, extensions, saved } = message.parts[0].data;
  assert.deepEqual([caller.subject, metadata, attempt, tenant, extensions, saved], ["ada", { a: 1 }, 1, "", [], null]);
  assert.equal(trace.traceparent.split("-")[1], traceparent.split("-")[1]);
});

test("a refusal is an A2A error", async () => {
  const { error } = await agent.send("no");
  assert.equal(error.code, -32004);
  assert.match(error.message, /Not here/);
});

test("a cancel aborts the signal", async () => {
  const { id } = await agent.begin("careless");
  assert.equal((await agent.call("CancelTask", { id })).status.state, "TASK_STATE_CANCELED");
  await until(() => agent.run.log.includes("saw the cancel"));
});

test("output of many times the credit arrives whole", async () => {
  assert.ok(textOf(...(await agent.send("flood")).task.artifacts) === FLOOD);
});
