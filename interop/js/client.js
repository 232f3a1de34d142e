// Checks an agent with the official JavaScript client: `client.js URL BINDING`.
import assert from "node:assert/strict";
import { EventEmitter, on, once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import * as a2a from "@a2a-js/sdk";
import * as sdk from "@a2a-js/sdk/client";
import { GrpcTransportFactory } from "@a2a-js/sdk/client/grpc";
import * as errors from "@a2a-js/sdk/errors";

const TIMEOUT_MS = 30_000;
const { TaskState: State, Role } = a2a;
/** @type {(got: unknown, wanted: unknown) => void} */
const same = assert.deepEqual;
const [url, binding] = process.argv.slice(2);
const Transport = { jsonrpc: sdk.JsonRpcTransportFactory, rest: sdk.RestTransportFactory, grpc: GrpcTransportFactory }[binding];
if (!Transport) throw new Error("usage: client.js URL jsonrpc|rest|grpc");
const transport = new Transport();
const card = await new sdk.DefaultAgentCardResolver().resolve(url);
/** @type {sdk.CallInterceptor} */
const credentials = {
  async before(call) {
    const serviceParameters = { ...call.options?.serviceParameters, Authorization: "Bearer interop" };
    call.options = { ...call.options, serviceParameters };
  },
  async after() {},
};
const factory = new sdk.ClientFactory({ transports: [transport], clientConfig: { interceptors: [credentials] } });
const client = await factory.createFromAgentCard(card);

/** @param {string | object[]} content @param {object} [ids] @param {object} [configuration] */
function request(content, ids, configuration) {
  const parts = typeof content === "string" ? [{ text: content }] : content;
  const message = { ...ids, messageId: crypto.randomUUID(), role: "ROLE_USER", parts };
  return a2a.SendMessageRequest.fromJSON({ message, configuration });
}

/** @param {Parameters<typeof request>} args */
async function send(...args) {
  const reply = await client.sendMessage(request(...args));
  assert.ok("status" in reply, "wanted a task");
  return reply;
}

/** Events in their JSON form. @param {AsyncIterable<a2a.StreamResponse>} stream */
async function collect(stream) {
  /** @type {any[]} */
  const events = [];
  for await (const event of stream) events.push(a2a.StreamResponse.toJSON(event));
  return events;
}

/** @param {string} text */
const start = (text) => send(text, {}, { returnImmediately: true });
/** @param {string} id @param {number} [historyLength] */
const get = (id, historyLength) => client.getTask({ tenant: "", id, historyLength });
/** @param {string} id */
const cancel = (id) => client.cancelTask(a2a.CancelTaskRequest.fromJSON({ id }));
/** @param {string} id */
const subscribe = (id) => client.resubscribeTask({ tenant: "", id });
/** @param {a2a.Part[]} parts */
const values = (parts) => parts.map((part) => part.content?.value);
/** @param {a2a.Task} task */
const output = (task) => task.artifacts.map((artifact) => artifact.parts.map(a2a.Part.toJSON));
/** @param {number} length */
const chunks = (length) => Array.from({ length }, (_, i) => `${i}\n`.padStart(32, "0"));

/** A loopback listener for push notifications. */
async function webhook() {
  const emitter = new EventEmitter();
  const deliveries = on(emitter, "push");
  const server = createServer(async (incoming, response) => {
    emitter.emit("push", incoming.headers["x-a2a-notification-token"], await json(incoming));
    response.end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${/** @type {import("node:net").AddressInfo} */ (server.address()).port}/hook`,
    /** @param {string} taskId */
    async seesCompletion(taskId) {
      for await (const [token, body] of deliveries) {
        same(token, "secret");
        const event = body.statusUpdate ?? body.task;
        if (event?.status.state === "TASK_STATE_COMPLETED") return same(event.taskId ?? event.id, taskId);
      }
    },
  };
}

/** @type {Record<string, () => Promise<void>>} */
const checks = {
  async card() {
    same([client.transport.protocolName, client.protocolVersion], [transport.protocolName, "1.0"]);
    assert.ok(card.name && card.skills.length);
    assert.ok(card.capabilities?.streaming && card.capabilities.pushNotifications);
  },

  async blocking_send() {
    same((await send("sleep:200")).status?.state, State.TASK_STATE_COMPLETED);
    for (const [text, state] of Object.entries({
      "tck-complete-task": State.TASK_STATE_COMPLETED,
      "tck-input-required": State.TASK_STATE_INPUT_REQUIRED,
      "tck-task-failure": State.TASK_STATE_FAILED,
      "tck-reject-task": State.TASK_STATE_REJECTED,
    })) {
      const task = await send(text);
      same(task.status?.state, state);
      assert.ok(task.id && task.contextId && task.status?.message?.parts.length);
    }
  },

  async non_blocking_send() {
    let task = await start("sleep:2000");
    const running = () => [State.TASK_STATE_SUBMITTED, State.TASK_STATE_WORKING].includes(task.status?.state ?? 0);
    assert.ok(running(), JSON.stringify(task));
    while (running()) task = await sleep(100).then(() => get(task.id));
    same(task.status?.state, State.TASK_STATE_COMPLETED);
  },

  async every_part_kind() {
    const raw = Buffer.from(Array.from({ length: 256 }, (_, i) => i)).toString("base64");
    const object = { count: 42, ratio: -0.5, nested: { list: [1, "two", true, null] } };
    const parts = [
      { text: 'héllo "wörld" \u{1f980}\r\n\u2028end', metadata: { note: "kept" } },
      { text: "" },
      { raw, filename: "all.bin", mediaType: "application/octet-stream" },
      { url: "http://127.0.0.1/a.png?x=1&y=2", filename: "a.png", mediaType: "image/png" },
      ...[object, [1, "two"], "text", 0, false].map((data) => ({ data })),
    ];
    same(output(await send(parts)), [parts]);
  },

  async file_bytes() {
    same(output(await send("tck-artifact-file")), [[{ raw: btoa("tck"), filename: "output.txt", mediaType: "text/plain" }]]);
  },

  async direct_message() {
    const reply = await client.sendMessage(request("tck-message-response"));
    assert.ok("messageId" in reply, "wanted a message");
    same([reply.role, values(reply.parts)], [Role.ROLE_AGENT, ["Direct message response"]]);
    const events = await collect(client.sendMessageStream(request("tck-message-response")));
    same(events.map((event) => event.message.parts[0].text), ["Direct message response"]);
  },

  async streaming() {
    const events = await collect(client.sendMessageStream(request("stream:20")));
    const updates = events.flatMap((event) => event.artifactUpdate ?? []);
    same(
      updates.map((update) => [update.artifact.parts[0].text, !!update.append, !!update.lastChunk]),
      chunks(20).map((text, i) => [text, i > 0, i === 19]),
    );
    same(events.at(-1).statusUpdate.status.state, "TASK_STATE_COMPLETED");
    same(values((await get(events[0].task.id)).artifacts[0].parts).join(""), chunks(20).join(""));
  },

  async multi_turn() {
    const { id: taskId, contextId } = await send("tck-multi-turn");
    const events = await collect(client.sendMessageStream(request("more", { taskId })));
    same(events.at(-1).statusUpdate.status.state, "TASK_STATE_INPUT_REQUIRED");
    const last = await send("done", { taskId, contextId });
    same([last.id, last.contextId, last.status?.state], [taskId, contextId, State.TASK_STATE_COMPLETED]);
    const said = last.history.filter(({ role }) => role === Role.ROLE_USER).flatMap(({ parts }) => values(parts));
    same(said, ["tck-multi-turn", "more", "done"]);
  },

  async history_length() {
    const { id } = await send("tck-multi-turn");
    await send("done", { taskId: id });
    const { history } = await get(id);
    assert.ok(history.length >= 2);
    same((await get(id, 1)).history, history.slice(-1));
    same((await get(id, 0)).history, []);
  },

  async list_tasks() {
    const { contextId } = await send("tck-input-required");
    const done = [];
    while (done.length < 3) done.unshift((await send("sleep:20", { contextId })).id);
    const query = a2a.ListTasksRequest.fromJSON({ contextId, status: "TASK_STATE_COMPLETED", pageSize: 2 });
    const first = await client.listTasks(query);
    const second = await client.listTasks({ ...query, pageToken: first.nextPageToken });
    same([...first.tasks, ...second.tasks].map(({ id }) => id), done);
    same([first.tasks.length, first.totalSize, second.nextPageToken], [2, 3, ""]);
  },

  async cancel() {
    const { id } = await start("tck-cancel");
    same((await cancel(id)).status?.state, State.TASK_STATE_CANCELED);
    same((await get(id)).status?.state, State.TASK_STATE_CANCELED);
  },

  async subscribe() {
    const { id } = await start("stream:600:50");
    const events = subscribe(id);
    const snapshot = (await events.next()).value?.payload;
    assert.ok(snapshot?.$case === "task" && snapshot.value.id === id, "wanted the task first");
    const seen = snapshot.value.artifacts.flatMap(({ parts }) => values(parts));
    for (const wanted = seen.length + 3; seen.length < wanted; ) {
      const event = (await events.next()).value?.payload;
      assert.ok(event, "the stream ended early");
      if (event.$case === "artifactUpdate") seen.push(...values(event.value.artifact?.parts ?? []));
    }
    same(seen, chunks(seen.length));
    await cancel(id);
    same((await collect(events)).at(-1).statusUpdate.status.state, "TASK_STATE_CANCELED");
  },

  async push_configs() {
    const hook = await webhook();
    const { id: taskId } = await send("tck-multi-turn");
    const query = a2a.ListTaskPushNotificationConfigsRequest.fromJSON({ taskId });
    const listed = async () => (await client.listTaskPushNotificationConfig(query)).configs.map(({ id }) => id).sort();
    for (const [id, token] of [["dropped", "unwanted"], ["kept", "secret"]]) {
      const config = a2a.TaskPushNotificationConfig.fromJSON({ taskId, id, url: hook.url, token });
      same((await client.createTaskPushNotificationConfig(config)).id, id);
    }
    const got = await client.getTaskPushNotificationConfig({ tenant: "", taskId, id: "kept" });
    same([got.taskId, got.id, got.url], [taskId, "kept", hook.url]);
    same(await listed(), ["dropped", "kept"]);
    await client.deleteTaskPushNotificationConfig({ tenant: "", taskId, id: "dropped" });
    same(await listed(), ["kept"]);
    await send("done", { taskId });
    await hook.seesCompletion(taskId);
  },

  async inline_push() {
    const hook = await webhook();
    const task = await send("sleep:100", {}, { taskPushNotificationConfig: { url: hook.url, token: "secret" } });
    await hook.seesCompletion(task.id);
  },

  async extended_card() {
    assert.ok(card.capabilities?.extendedAgentCard);
    const extended = await client.getAgentCard();
    same(extended.name, card.name);
    assert.ok(card.skills.every((skill) => extended.skills.some(({ id }) => id === skill.id)));
  },

  async typed_errors() {
    const { id } = await send("hello");
    await assert.rejects(get("missing"), errors.TaskNotFoundError);
    await assert.rejects(send("hello", { taskId: "missing" }), errors.TaskNotFoundError);
    await assert.rejects(cancel(id), errors.TaskNotCancelableError);
    await assert.rejects(send("again", { taskId: id }), errors.UnsupportedOperationError);
  },

  async typed_stream_errors() {
    await assert.rejects(collect(subscribe("missing")), errors.TaskNotFoundError);
    await assert.rejects(collect(subscribe((await send("hello")).id)), errors.UnsupportedOperationError);
  },
};

let failed = false;
for (const [name, check] of Object.entries(checks)) {
  try {
    await Promise.race([check(), sleep(TIMEOUT_MS).then(() => assert.fail("timed out"))]);
    console.log("PASS", name);
  } catch (error) {
    console.log(`FAIL ${name}:`, error);
    failed = true;
  }
}
// Open channels and listeners would keep the process alive.
process.stdout.write("", () => process.exit(failed ? 1 : 0));
