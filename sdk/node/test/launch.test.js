// A script that is run by hand, with a stand-in for the binary.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { after, test } from "node:test";
import { serve } from "a2akit-worker";
import { runNode, until } from "./support.js";

const root = mkdtempSync(join(tmpdir(), "a2akit-"));
after(() => rmSync(root, { recursive: true }));

function write(path, text) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text, { mode: 0o755 });
  return path;
}

const LIBRARY = JSON.stringify(new URL("../src/index.js", import.meta.url).href);
const agentIn = (folder) => write(join(root, folder, "agent.mjs"), `import { serve } from ${LIBRARY}; serve(() => {});`);
const binaryIn = (folder) =>
  write(
    join(root, folder, "a2akit"),
    `#!${process.execPath}
    process.on("SIGHUP", () => console.log("SIGHUP"));
    process.on("SIGINT", () => console.log("SIGINT"));
    process.on("SIGTERM", () => { console.log("SIGTERM"); process.exit(7); });
    console.log(JSON.stringify(process.argv.slice(1)));
    setTimeout(() => {}, 60_000);`,
  );

async function launch(context, args, env) {
  const run = runNode(args, env);
  context.after(() => run.child.kill());
  run.argv = JSON.parse(await until(() => run.lines[0]));
  return run;
}

test("arguments and signals are passed on, and the exit code is passed back", async (context) => {
  const run = await launch(context, [agentIn("plain"), "--listen", "a b"], { A2AKIT_BINARY: binaryIn("named") });
  assert.deepEqual(run.argv.toSpliced(3, 1).slice(1), ["serve", "--worker", "--listen", "a b"]);
  for (const signal of ["SIGHUP", "SIGINT", "SIGTERM"]) {
    run.child.kill(signal);
    await until(() => run.lines.at(-1) === signal);
  }
  assert.deepEqual(await run.closed, [7, null]);
});

test("a script that takes options gets them again as a worker", async (context) => {
  const source = `import { serve } from ${LIBRARY}; process.argv.splice(2, 2); serve(() => {});`;
  const script = write(join(root, "options/agent.mjs"), source);
  const run = await launch(context, [script, "--model", "a b", "--name", "A"], { A2AKIT_BINARY: binaryIn("named") });
  assert.ok(run.argv[3].endsWith("agent.mjs' '--model' 'a b' '--name' 'A'"), run.argv[3]);
  assert.deepEqual(run.argv.slice(4), ["--name", "A"]);
});

test("the server stops when the script is killed", async (context) => {
  const run = await launch(context, [agentIn("plain")], { A2AKIT_BINARY: binaryIn("named") });
  run.child.kill("SIGKILL");
  await until(() => run.lines.at(-1) === "SIGTERM");
});

test("the script's path and Node's flags stay text in the worker's command", async (context) => {
  const script = agentIn(`it's $(a) "b" ;c`);
  const run = await launch(context, ["--no-warnings", script], { A2AKIT_BINARY: binaryIn("named") });
  const words = execFileSync("/bin/sh", ["-c", `printf '%s\\n' ${run.argv[3]}`], { encoding: "utf8" });
  assert.equal(words, `${process.execPath}\n--no-warnings\n${script}\n`);
});

test("the binary is A2AKIT_BINARY, or else the package's, or else on PATH", async (context) => {
  const [named, packaged, onPath] = ["named", "packaged", "path"].map(binaryIn);
  write(join(root, "project/node_modules/a2akit-cli/index.js"), `exports.binaryPath = () => ${JSON.stringify(packaged)}`);
  const found = async (folder, A2AKIT_BINARY) =>
    (await launch(context, [agentIn(folder)], { A2AKIT_BINARY, PATH: dirname(onPath) })).argv[0];
  assert.equal(await found("project", named), named);
  assert.equal(await found("project", ""), packaged);
  assert.equal(await found("plain", ""), onPath);
});

test("with no binary, the error says how to get one", async () => {
  const run = runNode([agentIn("plain")], { A2AKIT_BINARY: "", PATH: root });
  assert.deepEqual(await run.closed, [1, null]);
  assert.match(run.log, /npm install a2akit-cli/);
});

test("with no script, the error says that one is needed", async () => {
  const run = runNode(["--input-type=module", "--eval", `(await import(${LIBRARY})).serve(() => {})`]);
  assert.deepEqual(await run.closed, [1, null]);
  assert.match(run.log, /must be called from a script file/);
});

test("serve refuses what is not an agent", () => {
  assert.throws(() => serve({ name: "Shout" }), /a function or an AgentExecutor; got { name: 'Shout' }/);
  assert.throws(() => serve(class Executor {}), /Executor is a class/);
});
