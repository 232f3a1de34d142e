#!/usr/bin/env node
// The `a2akit` command: runs the binary, and exits as it does.

const { spawn } = require("node:child_process");
const { constants } = require("node:os");
const { isatty } = require("node:tty");
const { binaryPath } = require("./index.js");

/** @param {unknown} error */
function fail(error) {
  console.error(`error: ${error instanceof Error ? error.message : error}`);
  process.exit(1);
}

function run() {
  const binary = spawn(binaryPath(), process.argv.slice(2), { stdio: "inherit" });
  process.on("SIGTERM", () => binary.kill("SIGTERM"));
  process.on("SIGHUP", () => binary.kill("SIGHUP"));
  // A terminal sends Ctrl-C to the binary too, and a second one would stop a server with no drain.
  process.on("SIGINT", () => [0, 1, 2].some(isatty) || binary.kill("SIGINT"));
  binary.on("exit", (code, signal) => process.exit(signal ? 128 + constants.signals[signal] : code));
  binary.on("error", fail);
}

try {
  run();
} catch (error) {
  fail(error);
}
