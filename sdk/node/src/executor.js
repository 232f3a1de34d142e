// Runs an AgentExecutor of the official SDK. Only `serve(executor)` loads this file, and the SDK.

import * as a2a from "@a2a-js/sdk";
import { A2A_ERROR_CODE, isJsonRpcError, isRestError, toJsonRpcError } from "@a2a-js/sdk/errors";
import * as sdk from "@a2a-js/sdk/server";
import { Relay } from "./relay.js";
import { Request } from "./request.js";
import { Work } from "./work.js";

/** @import { Task } from "./model.js" */
/** @import { Turn } from "./turn.js" */

/**
 * Leaves out what described the SDK's server, since a2akit takes its place.
 * @param {Partial<a2a.AgentCard>} card
 */
export function cardToJson(card) {
  const extensions = card.capabilities?.extensions ?? [];
  const capabilities = extensions.length > 0 ? { extensions } : undefined;
  const modes = card.defaultInputModes ?? [];
  // a2akit refuses a part outside these modes, but the SDK's server by default takes it.
  const defaultInputModes = modes.length === 0 || modes.includes("*/*") ? modes : [...modes, "*/*"];
  const kept = { ...card, capabilities, defaultInputModes, supportedInterfaces: [], signatures: [] };
  return /** @type {object} */ (a2a.AgentCard.toJSON(/** @type {a2a.AgentCard} */ (kept)));
}

/**
 * @param {sdk.AgentExecutor} executor
 * @param {Turn} turn
 */
export async function runExecutor(executor, turn) {
  const context = await requestContext(new Request(turn.run), new Work(turn));
  turn.signal.throwIfAborted();
  const relay = new Relay(turn, context.task);
  const bus = new sdk.DefaultExecutionEventBus();
  bus.on("event", (event) => relay.publish(event));
  bus.on("finished", () => relay.finish());
  turn.signal.addEventListener("abort", async () => {
    try {
      await executor.cancelTask(context.taskId, bus);
    } catch (error) {
      console.error(`cancelTask threw for task ${context.taskId}:`, error);
    }
  });
  try {
    await executor.execute(context, bus);
  } catch (error) {
    // The SDK's protocol errors are meant for the caller. Any other may hold secrets, as may one
    // that came over the wire from an agent that this one called.
    const { code, message } = toJsonRpcError(error);
    if (code === A2A_ERROR_CODE.INTERNAL_ERROR || isJsonRpcError(error) || isRestError(error)) throw error;
    turn.end({ refuse: { code, message } });
  }
  relay.finish();
}

/** @param {Request} request @param {Work} work */
async function requestContext(request, work) {
  const { taskId, contextId, caller } = request;
  const message = { ...request.message, taskId, contextId };
  const params = a2a.SendMessageRequest.fromJSON({
    message,
    tenant: request.tenant,
    metadata: request.metadata,
    configuration: { acceptedOutputModes: request.acceptedOutputModes },
  });
  const call = new sdk.ServerCallContext({
    user: { isAuthenticated: caller.subject !== "", userName: caller.subject },
    tenant: request.tenant || undefined,
    requestedExtensions: request.extensions,
    requestedVersion: "1.0",
    state: new Map([[sdk.STATE_HEADERS_KEY, request.trace]]),
  });
  const task = request.firstTurn ? undefined : a2a.Task.fromJSON(asPaused(await work.task(), request.saved));
  return new sdk.RequestContext(params, taskId, contextId, call, task, await referencedTasks(request, work));
}

/**
 * The host's task is running again by now, but an executor reads its paused status to spot an answer.
 * @param {Task} task
 * @param {{state: string, messageId?: string} | null} pause What `Relay` saved.
 */
function asPaused(task, pause) {
  if (!pause) return task;
  const message = task.history?.find((it) => it.messageId === pause.messageId);
  return { ...task, status: { state: pause.state, message } };
}

/**
 * A worker can read no task outside its context, so only those are found.
 * @param {Request} request
 * @param {Work} work
 */
async function referencedTasks(request, work) {
  const ids = request.message.referenceTaskIds ?? [];
  if (ids.length === 0) return undefined;
  const earlier = await work.earlierExchanges(100);
  return ids.flatMap((id) => earlier.filter((task) => task.id === id)).map(a2a.Task.fromJSON);
}
