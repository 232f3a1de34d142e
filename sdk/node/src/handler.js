// Runs a handler for one turn.

import { inspect } from "node:util";
import { describe } from "./content.js";
import { Request } from "./request.js";
import { Outcome, Work } from "./work.js";

/** @import { Turn } from "./turn.js" */

/** @typedef {Outcome | string | null | void} Returned */
/**
 * Returning completes the task, and a string is its answer. Throwing fails it.
 * @typedef {(request: Request, work: Work) => Returned | Promise<Returned>} Handler
 */

/**
 * Ends the turn as the handler says, or throws what it throws.
 * @param {Handler} handler
 * @param {Turn} turn
 */
export async function runHandler(handler, turn) {
  const returned = await handler(new Request(turn.run), new Work(turn));
  if (returned instanceof Outcome) {
    turn.end(returned.toJSON());
    return;
  }
  if (typeof returned === "string") {
    // Callers look for the answer in an artifact, and many never read the status message.
    await turn.writeText(returned, { last: true });
  } else if (returned !== undefined && returned !== null) {
    const wanted = "a handler returns a string, an outcome such as work.ask(…), or nothing";
    throw new TypeError(`${wanted}; got ${describe(returned)}. For data, use work.artifact(name, { data })`);
  }
  turn.end({ complete: null });
}

/**
 * Ends a turn whose code threw. The cause goes to the log, and never to the caller.
 * @param {Turn} turn
 * @param {unknown} error
 */
export function endWithError(turn, error) {
  // Throwing is the usual way for canceled code to stop.
  if (turn.stopped) return;
  if (turn.hasEnding) {
    console.error(`task ${turn.run.taskId} threw after its turn had ended:`, error);
  } else {
    turn.end({ error: inspect(error).slice(0, 16_000) });
  }
}
