// An executor of the official SDK behind the real binary.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { agentPath, FLOOD, Served, textOf, until } from "./support.js";

const agent = await Served.start(agentPath("executor"));
after(() => agent.stop());

const statusOf = ({ status }) => [status.state, textOf(status.message)];

test("the card is the SDK's, with our interfaces", async () => {
  const card = await agent.card();
  assert.deepEqual([card.name, card.version, card.skills[0].id], ["Official", "3.0.0", "story"]);
  assert.doesNotMatch(JSON.stringify(card), /old\.example\.com/);
});

test("progress, appended chunks and metadata are relayed", async () => {
  const events = await agent.stream("story");
  const chunks = events.flatMap((it) => it.artifactUpdate ?? []);
  assert.deepEqual(chunks.map((it) => textOf(it.artifact)), ["Once ", "upon"]);
  assert.deepEqual([chunks[1].append, chunks[1].lastChunk, chunks[1].metadata], [true, true, { words: 2 }]);
  assert.equal(textOf(events.find((it) => it.statusUpdate?.metadata?.step).statusUpdate.status.message), "Writing");
  const task = await agent.call("GetTask", { id: events[0].task.id });
  assert.deepEqual(statusOf(task), ["TASK_STATE_COMPLETED", "The end"]);
  assert.deepEqual(task.metadata, { from: "status", step: 1, words: 2 });
});

test("a follow-up gets its task as it paused, and appends to its artifact", async () => {
  const asked = (await agent.send("question")).task;
  assert.deepEqual(statusOf(asked), ["TASK_STATE_INPUT_REQUIRED", "Which city?"]);
  const { task } = await agent.send("Oslo", { taskId: asked.id });
  assert.equal(task.status.state, "TASK_STATE_COMPLETED");
  assert.equal(textOf(...task.artifacts), "Asked. TASK_STATE_INPUT_REQUIRED Which city? Oslo");
});

test("a direct reply sees the user, the call's metadata and the referenced tasks of its context", async () => {
  const [{ id, contextId }, elsewhere] = [(await agent.send("story")).task, (await agent.send("story")).task];
  const { message } = await agent.send("who", { contextId, referenceTaskIds: [id, elsewhere.id] }, { metadata: { a: 1 } });
  assert.deepEqual(JSON.parse(textOf(message)), ["ada", { a: 1 }, [id]]);
});

test("one task event can be the whole answer", async () => {
  const { task } = await agent.send("whole");
  assert.deepEqual([...statusOf(task), textOf(...task.artifacts)], ["TASK_STATE_REJECTED", "No", "All at once"]);
});

test("AUTH_REQUIRED pauses the task when the executor returns", async () => {
  assert.deepEqual(statusOf((await agent.send("auth")).task), ["TASK_STATE_AUTH_REQUIRED", "Sign in"]);
});

test("AUTH_REQUIRED is progress while the executor goes on, and a cancel calls cancelTask", async () => {
  const { id } = await agent.begin("auth, and go on");
  await until(async () => (await agent.call("GetTask", { id })).status.message);
  assert.deepEqual(statusOf(await agent.call("GetTask", { id })), ["TASK_STATE_WORKING", "Sign in"]);
  assert.equal((await agent.call("CancelTask", { id })).status.state, "TASK_STATE_CANCELED");
  await until(() => agent.run.log.includes(`cancelTask ${id}`));
});

test("an exception or a bad event fails the task, and only the log has the cause", async () => {
  for (const [text, cause] of [["boom", "the secret cause"], ["bad event", "that AgentEvent did not make"]]) {
    const { task } = await agent.send(text);
    assert.equal(task.status.state, "TASK_STATE_FAILED");
    assert.ok(!JSON.stringify(task).includes(cause));
    await until(() => agent.run.log.includes(cause));
  }
});

test("a protocol error of the SDK is a refusal, and publishing nothing fails the task", async () => {
  assert.equal((await agent.send("refuse")).error.code, -32004);
  assert.equal((await agent.send("silent")).task.status.state, "TASK_STATE_FAILED");
  await until(() => agent.run.log.includes("without publishing a task or a message"));
});

test("a burst of many times the credit arrives whole, and returning completes the task", async () => {
  const { task } = await agent.send("flood");
  assert.equal(task.status.state, "TASK_STATE_COMPLETED");
  assert.ok(textOf(...task.artifacts) === FLOOD);
});

test("an event after execute has returned is logged", async () => {
  const { task } = await agent.send("late");
  await until(() => agent.run.log.includes(`published after task ${task.id} had ended`));
  assert.equal((await agent.call("GetTask", { id: task.id })).artifacts, undefined);
});

test("a part outside the card's input modes reaches the executor", async () => {
  const { task } = await agent.send("", { parts: [{ text: "story" }, { data: { a: 1 } }] });
  assert.equal(task.status.state, "TASK_STATE_COMPLETED");
});
