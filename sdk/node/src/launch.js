// Starts the a2akit server, with the running script as its worker.

import { spawn } from "node:child_process";
import { createRequire } from "node:module";
import { constants } from "node:os";
import { isAbsolute } from "node:path";
import { isDeepStrictEqual } from "node:util";

const WINDOWS = process.platform === "win32";
/** @type {NodeJS.Signals[]} */
const PASSED_ON = ["SIGINT", "SIGTERM", "SIGHUP"];
/** The arguments before the script could take its own options out of them. */
const TYPED = process.argv.slice(2);

/** Passes the script's arguments and signals to the server, and exits as the server does. */
export function launch() {
  const [node, script, ...flags] = process.argv;
  if (script === undefined || !isAbsolute(script)) {
    throw new Error("serve() must be called from a script file, which the server runs again as its worker");
  }
  // If the script took none, they are all the server's. They may hold its secrets, so the worker gets none.
  const workerArguments = isDeepStrictEqual(flags, TYPED) ? [] : TYPED;
  const command = [node, ...process.execArgv, script, ...workerArguments].map(quote).join(" ");
  const binary = process.env.A2AKIT_BINARY || packagedBinary(script) || "a2akit";
  // Two signals stop the server with no drain. In a process group of its own it gets a terminal's
  // Ctrl-C only once, from here. On Windows the console tells it, and it ends with this process.
  const server = spawn(binary, ["serve", "--worker", command, ...flags], { stdio: "inherit", detached: !WINDOWS });
  for (const signal of PASSED_ON) process.on(signal, () => WINDOWS || server.kill(signal));
  if (!WINDOWS) server.on("spawn", () => stopIfOrphaned(server));
  server.on("close", (code, signal) => process.exit(signal ? 128 + constants.signals[signal] : code));
  server.on("error", (error) => {
    console.error(`error: cannot run the a2akit server (${error.message}).`);
    console.error("Install it with `npm install a2akit-cli`, put it on PATH, or set A2AKIT_BINARY to its path.");
    process.exit(1);
  });
}

/**
 * `kill -9` cannot be passed on. A shell waits on a pipe from this process, and stops the server
 * if that pipe closes first.
 * @param {import("node:child_process").ChildProcess} server
 */
function stopIfOrphaned(server) {
  const script = `read -r _ || kill ${server.pid}`;
  const guard = spawn("/bin/sh", ["-c", script], { stdio: ["pipe", "ignore", "ignore"], detached: true });
  server.on("exit", () => guard.kill());
}

/**
 * The binary of the `a2akit-cli` package, if the script's project has that.
 * @param {string} script
 * @returns {string | undefined}
 */
function packagedBinary(script) {
  try {
    return createRequire(script)("a2akit-cli").binaryPath();
  } catch (error) {
    if (/** @type {NodeJS.ErrnoException} */ (error).code === "MODULE_NOT_FOUND") return undefined;
    throw error;
  }
}

/**
 * One word for the shell that the server runs its worker in.
 * @param {string} word
 */
function quote(word) {
  if (!WINDOWS) return `'${word.replaceAll("'", "'\\''")}'`;
  if (/["%]/.test(word)) throw new Error(`cmd cannot be given ${word} as text, since it holds " or %`);
  return `"${word}"`;
}
