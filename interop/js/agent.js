// The reference behaviours on the official JavaScript SDK.
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs, promisify } from "node:util";
import * as a2a from "@a2a-js/sdk";
import * as sdk from "@a2a-js/sdk/server";
import { agentCardHandler, jsonRpcHandler, restHandler, UserBuilder } from "@a2a-js/sdk/server/express";
import { A2AService, grpcService } from "@a2a-js/sdk/server/grpc";
import grpc from "@grpc/grpc-js";
import express from "express";

/**
 * One turn. A chunk is a part in JSON; `until` is the text that completes the task.
 * @typedef {{reply?: string, panic?: boolean, wait_ms?: number, echo?: boolean, chunks?: object[],
 *   gap_ms?: number, state?: string, say?: string, until?: string}} Plan
 */
/** @type {Record<string, Plan>} */
const BEHAVIOURS = JSON.parse(readFileSync(new URL("../behaviours.json", import.meta.url), "utf8"));

/** @param {a2a.Message} message */
function firstText({ parts }) {
  return parts[0]?.content?.$case === "text" ? parts[0].content.value : "";
}

/**
 * The task's first text picks the behaviour; failing that, the message id does.
 * @param {string} text
 * @param {a2a.Message} latest
 * @returns {Plan}
 */
function choose(text, latest) {
  const stream = /^stream:(\d+)(?::(\d+))?/.exec(text);
  if (stream) {
    const chunks = Array.from({ length: Number(stream[1]) }, (_, i) => ({ text: `${i}\n`.padStart(32, "0") }));
    return { chunks, gap_ms: Number(stream[2] ?? 0) };
  }
  const wait = /^sleep:(\d+)/.exec(text);
  if (wait) return { wait_ms: Number(wait[1]) };
  const names = Object.keys(BEHAVIOURS).sort((a, b) => b.length - a.length);
  const name = names.find((n) => text.startsWith(n)) ?? names.find((n) => latest.messageId.startsWith(n));
  if (!name) return { echo: true };
  const plan = BEHAVIOURS[name];
  return plan.until && firstText(latest).startsWith(plan.until) ? {} : plan;
}

/** @param {string} text @param {object} ids */
const agentMessage = (text, ids) => ({ ...ids, messageId: crypto.randomUUID(), role: "ROLE_AGENT", parts: [{ text }] });

/** @param {sdk.ExecutionEventBus} bus @param {object} ids @param {string} state @param {string} [say] */
function publishStatus(bus, ids, state, say) {
  const status = {
    state: `TASK_STATE_${state.toUpperCase()}`,
    message: say ? agentMessage(say, ids) : undefined,
    timestamp: new Date().toISOString(),
  };
  bus.publish(sdk.AgentEvent.statusUpdate(a2a.TaskStatusUpdateEvent.fromJSON({ ...ids, status })));
}

/** The latest turn of each task. @type {Map<string, {contextId: string, stop: AbortController}>} */
const turns = new Map();

/** @type {sdk.AgentExecutor} */
const executor = {
  async execute({ userMessage, task, taskId, contextId }, bus) {
    const plan = choose(firstText(task?.history[0] ?? userMessage), userMessage);
    if (plan.reply) {
      bus.publish(sdk.AgentEvent.message(a2a.Message.fromJSON(agentMessage(plan.reply, { contextId }))));
      return;
    }
    const ids = { taskId, contextId };
    const stop = new AbortController();
    turns.set(taskId, { contextId, stop });
    const pause = (ms = 0) => ms && sleep(ms, null, { signal: stop.signal }).catch(() => null);
    const submitted = a2a.Task.fromJSON({ id: taskId, contextId, status: { state: "TASK_STATE_SUBMITTED" } });
    bus.publish(sdk.AgentEvent.task(task ?? { ...submitted, history: [userMessage] }));
    publishStatus(bus, ids, "working");
    if (plan.panic) throw new Error("asked to panic");
    await pause(plan.wait_ms);
    const chunks = plan.echo ? [userMessage.parts.map(a2a.Part.toJSON)] : (plan.chunks ?? []).map((part) => [part]);
    for (const [i, parts] of chunks.entries()) {
      if (i > 0) await pause(plan.gap_ms);
      if (stop.signal.aborted) return;
      const update = { artifact: { artifactId: "output", parts }, append: i > 0, lastChunk: i === chunks.length - 1 };
      bus.publish(sdk.AgentEvent.artifactUpdate(a2a.TaskArtifactUpdateEvent.fromJSON({ ...ids, ...update })));
    }
    if (!stop.signal.aborted) publishStatus(bus, ids, plan.state ?? "completed", plan.say);
  },

  async cancelTask(taskId, bus) {
    const turn = turns.get(taskId);
    publishStatus(bus, { taskId, contextId: turn?.contextId }, "canceled");
    turn?.stop.abort();
  },
};

const { values } = parseArgs({ options: { bindings: { type: "string", default: "jsonrpc,rest,grpc" } } });
const bindings = values.bindings.split(",");
const app = express();
const listener = app.listen(0, "127.0.0.1");
await once(listener, "listening");
const url = `http://127.0.0.1:${/** @type {import("node:net").AddressInfo} */ (listener.address()).port}`;
const grpcServer = new grpc.Server();
const bindGrpc = promisify(grpcServer.bindAsync.bind(grpcServer));
const grpcPort = bindings.includes("grpc") && (await bindGrpc("127.0.0.1:0", grpc.ServerCredentials.createInsecure()));

/** @type {Record<string, object>} */
const interfaces = {
  jsonrpc: { protocolBinding: "JSONRPC", url: `${url}/` },
  rest: { protocolBinding: "HTTP+JSON", url: `${url}/rest` },
  grpc: { protocolBinding: "GRPC", url: `127.0.0.1:${grpcPort}` },
};
if (!bindings.every((name) => name in interfaces)) throw new Error("--bindings takes a list of jsonrpc, rest, grpc");
const skill = { id: "echo", name: "Echo", description: "Echoes a message", tags: ["test"] };
const card = a2a.AgentCard.fromJSON({
  name: "js",
  description: "The reference behaviours on an official SDK",
  version: "1.0.0",
  defaultInputModes: ["*/*"],
  defaultOutputModes: ["*/*"],
  skills: [skill],
  capabilities: { streaming: true, pushNotifications: true, extendedAgentCard: true },
  supportedInterfaces: bindings.map((name) => ({ ...interfaces[name], protocolVersion: "1.0" })),
});
const extendedSkill = a2a.AgentSkill.fromJSON({ ...skill, id: "extended", name: "Extended" });
const configs = new sdk.InMemoryPushNotificationStore();
const requestHandler = new sdk.DefaultRequestHandler(
  card,
  new sdk.InMemoryTaskStore(),
  executor,
  undefined,
  configs,
  new sdk.DefaultPushNotificationSender(configs),
  async () => ({ ...card, skills: [...card.skills, extendedSkill] }),
);
const options = { requestHandler, userBuilder: UserBuilder.noAuthentication };
app.use(`/${a2a.AGENT_CARD_PATH}`, agentCardHandler({ agentCardProvider: requestHandler }));
if (bindings.includes("rest")) app.use("/rest", restHandler(options));
if (bindings.includes("jsonrpc")) app.use(jsonRpcHandler(options));
if (bindings.includes("grpc")) grpcServer.addService(A2AService, grpcService(options));
console.log(url);
// The SDK logs to stdout, which a parent may close once it has read the address.
globalThis.console = new console.Console(process.stderr);
