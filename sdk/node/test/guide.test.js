// The code of docs/workers-node.md.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { runNode } from "./support.js";

test("the guide's test passes on the guide's handler", async () => {
  const guide = readFileSync(new URL("../../../docs/workers-node.md", import.meta.url), "utf8");
  const [agent, check] = [...guide.matchAll(/```js\n(.*?)```/gs)].map(([, code]) => code);
  const run = runNode(["--input-type=module", "--eval", agent.replace(/^serve\(.*/m, "") + check]);
  assert.deepEqual(await run.closed, [0, null], run.log);
});
