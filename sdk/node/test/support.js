// Starts agents, and talks to them.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";

export const agentPath = (name) => fileURLToPath(new URL(`agents/${name}.js`, import.meta.url));

/** Waits for `check` to give a true value. The limit only keeps a broken test from hanging. */
export async function until(check) {
  for (let tries = 0; tries < 3000; tries++) {
    const value = await check();
    if (value) return value;
    await sleep(10);
  }
  assert.fail(`never true: ${check}`);
}

/** Runs Node, and gathers its lines of stdout and the text of its stderr. */
export function runNode(args, env = {}) {
  const child = spawn(process.execPath, args, { env: { ...process.env, ...env } });
  const run = { child, lines: [], log: "", closed: once(child, "close") };
  createInterface({ input: child.stdout }).on("line", (line) => run.lines.push(line));
  child.stderr.setEncoding("utf8").on("data", (text) => (run.log += text));
  return run;
}

/** An agent that was run by hand, and so is behind the real binary. */
export class Served {
  static async start(script) {
    assert.ok(process.env.A2AKIT_BINARY, "A2AKIT_BINARY must name the a2akit binary");
    const served = new Served();
    served.run = runNode([script, "--listen", "127.0.0.1:0", "--store", "memory", "--bearer", "token=ada"]);
    await until(() => served.run.lines.length > 0 || served.run.child.exitCode !== null);
    assert.ok(served.run.lines.length > 0, served.run.log);
    served.url = served.run.lines[0].split(" ").at(-1);
    return served;
  }

  async stop() {
    this.run.child.kill();
    await this.run.closed;
  }

  async card() {
    return (await fetch(new URL("/.well-known/agent-card.json", this.url))).json();
  }

  post(method, params, headers = {}) {
    return fetch(this.url, {
      method: "POST",
      headers: { authorization: "Bearer token", "content-type": "application/json", "a2a-version": "1.0", ...headers },
      body: JSON.stringify({ jsonrpc: "2.0", id: 1, method, params }),
      signal: AbortSignal.timeout(30_000),
    });
  }

  /** The call's result, or `{error}`. */
  async call(method, params, headers) {
    const { result, error } = await (await this.post(method, params, headers)).json();
    return result ?? { error };
  }

  send(text, fields, params, headers) {
    return this.call("SendMessage", { message: userMessage(text, fields), ...params }, headers);
  }

  async begin(text) {
    return (await this.send(text, {}, { configuration: { returnImmediately: true } })).task;
  }

  async stream(text, fields) {
    const body = await (await this.post("SendStreamingMessage", { message: userMessage(text, fields) })).text();
    return [...body.matchAll(/^data: ?(.*)$/gm)].map(([, data]) => JSON.parse(data).result);
  }
}

function userMessage(text, fields) {
  return { messageId: crypto.randomUUID(), role: "ROLE_USER", parts: [{ text }], ...fields };
}

export const textOf = (...holders) => holders.flatMap((it) => it.parts.map((part) => part.text ?? "")).join("");
export const FLOOD = Array.from({ length: 3000 }, (_, index) => `${index}`.padEnd(1000)).join("");
