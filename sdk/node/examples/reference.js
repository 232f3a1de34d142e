// The reference behaviours of docs/conformance.md, as one handler.

import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { serve } from "a2akit-worker";

/** @import { Handler, Message } from "a2akit-worker" */

const FILE = { filename: "output.txt", mediaType: "text/plain" };

/** @type {Record<string, Handler>} */
const TCK = {
  "tck-complete-task": (_, work) => work.complete("Hello from TCK"),
  "tck-message-response": (_, work) => work.reply("Direct message response"),
  "tck-input-required": (_, work) => work.ask("More input is needed"),
  "tck-auth-required": (_, work) => work.requireAuth("Authorization is needed"),
  "tck-multi-turn": (request, work) =>
    firstText(request.message).startsWith("done") ? work.complete() : work.ask("Say more, or say done"),
  "tck-task-failure": (_, work) => work.fail("The task failed, as asked"),
  "tck-reject-task": (_, work) => work.reject("The task was rejected, as asked"),
  "tck-artifact-text": (_, work) => work.artifact("text", "Generated text content"),
  "tck-artifact-data": (_, work) => work.artifact("data", { data: { key: "value", count: 42 } }),
  "tck-artifact-file": (_, work) => work.artifact("file", { ...FILE, raw: Buffer.from("tck") }),
  "tck-artifact-file-url": (_, work) => work.artifact("file", { ...FILE, url: "https://example.com/output.txt" }),
  "tck-stream-basic": (_, work) => work.artifact("text", "Generated text content"),
  async "tck-stream-chunked"(_, work) {
    await work.artifact("text", "Generated ", { last: false });
    await work.append("text", "text ");
    await work.append("text", "content", { last: true });
  },
  async "tck-long-running"(_, work) {
    await work.start();
    await sleep(1000, null, { signal: work.signal });
    return "Done";
  },
  async "tck-cancel"(_, work) {
    await work.start();
    if (!work.signal.aborted) await once(work.signal, "abort");
  },
};
const LONGEST_FIRST = Object.keys(TCK).sort((a, b) => b.length - a.length);

/** @type {Handler} */
const echo = (request, work) => work.artifact("echo", request.parts);

/** @type {Handler} */
async function panic(_, work) {
  await work.start();
  throw new Error("the message asked for a panic");
}

/** @param {number} chunks @param {number} gapMs @returns {Handler} */
function stream(chunks, gapMs) {
  return async (_, work) => {
    for (let index = 0; index < chunks; index++) {
      if (index > 0 && gapMs > 0) await sleep(gapMs, null, { signal: work.signal });
      await work.text(`${index}\n`.padStart(32, "0"), { last: index === chunks - 1 });
    }
  };
}

/** @param {number} ms @returns {Handler} */
function workFor(ms) {
  return async (_, work) => {
    await work.start();
    await sleep(ms, null, { signal: work.signal });
  };
}

/** @param {number} ms @returns {Handler} */
function waitFor(ms) {
  return (request, work) => (request.firstTurn ? work.wait(null, { wakeAfterSeconds: ms / 1000 }) : work.complete());
}

/** @param {Message} message */
function firstText(message) {
  return message.parts[0]?.text ?? "";
}

/**
 * The task's first text picks the behaviour. Where it names none, the latest message's id may.
 * @param {string} text
 * @param {string} messageId
 * @returns {Handler}
 */
function pick(text, messageId) {
  const [, kind, number, gap] = /^(stream|sleep|wait):(\d+)(?::(\d+))?/.exec(text) ?? [];
  if (kind === "stream") return stream(Number(number), Number(gap ?? 0));
  if (kind === "sleep") return workFor(Number(number));
  if (kind === "wait") return waitFor(Number(number));
  if (text.startsWith("panic")) return panic;
  const name = LONGEST_FIRST.find((it) => text.startsWith(it)) ?? LONGEST_FIRST.find((it) => messageId.startsWith(it));
  return name ? TCK[name] : echo;
}

/** @type {Handler} */
async function reference(request, work) {
  const history = request.firstTurn ? [] : (await work.task()).history;
  const first = history?.[0] ?? request.message;
  return pick(firstText(first), request.message.messageId)(request, work);
}

const MODES = ["text/plain", "application/json", "*/*"];
serve(reference, {
  card: {
    name: "Node reference agent",
    description: "An agent with predictable behaviours",
    defaultInputModes: MODES,
    defaultOutputModes: MODES,
    skills: [{ id: "echo", name: "Echo", description: "Returns the message's parts as one artifact", tags: ["test"] }],
  },
});
