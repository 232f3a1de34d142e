// The public API.

import { describe } from "./content.js";
import { runHandler } from "./handler.js";
import { parse } from "./json.js";
import { launch } from "./launch.js";
import { runWorker } from "./worker.js";

/** @typedef {import("./handler.js").Handler} Handler */
/** @typedef {import("./request.js").Request} Request */
/** @typedef {import("./work.js").Work} Work */
/** @typedef {import("./work.js").Outcome} Outcome */
/** @typedef {import("./content.js").Content} Content */
/** @typedef {import("./model.js").Artifact} Artifact */
/** @typedef {import("./model.js").Caller} Caller */
/** @typedef {import("./model.js").Message} Message */
/** @typedef {import("./content.js").Part} Part */
/** @typedef {import("./model.js").Task} Task */

/**
 * An `AgentExecutor` of `@a2a-js/sdk`, described here so that these types do not need that package.
 * @typedef {object} Executor
 * @property {(context: any, bus: any) => Promise<void>} execute
 * @property {(taskId: string, bus: any) => Promise<void>} cancelTask
 */

/**
 * @typedef {object} ServeOptions
 * @property {string} [name] The agent's name, in place of the card's.
 * @property {string} [description] The same for its description.
 * @property {object} [card] Any fields of an agent card: in A2A's JSON, or with an executor, as its SDK has them.
 */

let serving = false;

/**
 * Serves an agent until the process ends. Under `a2akit serve --worker` this runs the turns. Run
 * by hand, it starts that server, with this script as the worker and its arguments as the flags.
 * @param {Handler | Executor} agent
 * @param {ServeOptions} [options]
 * @returns {void}
 */
export function serve(agent, { name, description, card = {} } = {}) {
  const isHandler = typeof agent === "function";
  if (!isHandler && (typeof agent?.execute !== "function" || typeof agent.cancelTask !== "function")) {
    throw new TypeError(`serve takes a function or an AgentExecutor; got ${describe(agent)}`);
  }
  if (isHandler && /^class\b/.test(String(agent))) throw new TypeError(`${agent.name} is a class; pass an instance`);
  const named = { ...card, ...(name && { name }), ...(description && { description }) };

  if (serving) throw new Error("serve was called twice; a process serves one agent");
  serving = true;
  const isWorker = Boolean(process.env.A2AKIT_WORKER);
  // An agent that this one starts must not take itself for a worker.
  delete process.env.A2AKIT_WORKER;

  if (!isWorker) {
    launch();
  } else if (isHandler) {
    runWorker({ runTurn: (turn) => runHandler(agent, turn), card: named, parse });
  } else {
    import("./executor.js").then(({ cardToJson, runExecutor }) => {
      // The SDK's server rounds large integers, so an executor expects no bigint.
      runWorker({ runTurn: (turn) => runExecutor(agent, turn), card: cardToJson(named), parse: JSON.parse });
    });
  }
}
