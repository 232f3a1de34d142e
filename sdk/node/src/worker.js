// Speaks the worker protocol on stdin and stdout.

import { endWithError } from "./handler.js";
import { isTurnOver, Turn } from "./turn.js";

/** @import { Link } from "./turn.js" */

const PROTOCOL = 1;

/**
 * Runs turns until stdin ends, and then ends the process.
 * @param {object} agent
 * @param {(turn: Turn) => Promise<void>} agent.runTurn Gives the turn its ending, or throws.
 * @param {object} agent.card
 * @param {(json: string) => any} agent.parse Reads the host's lines.
 */
export function runWorker({ runTurn, card, parse }) {
  const send = batched(takeStdout());
  surviveLateUpdates();
  /** @type {Map<number, Turn>} */
  const turns = new Map();
  /** @type {Link} */
  const link = { send, ended: (id) => turns.delete(id) };

  readLines((text) => {
    const line = parse(text);
    if ("run" in line) {
      const turn = new Turn(line.turn, line.run, link);
      turns.set(line.turn, turn);
      runTurn(turn).catch((error) => endWithError(turn, error));
    } else if ("credit" in line) {
      turns.get(line.turn)?.onCredit(line.credit);
    } else if ("fetched" in line) {
      turns.get(line.turn)?.onFetched(line.fetched);
    } else if ("cancel" in line) {
      turns.get(line.turn)?.onCancel();
    } else if ("ping" in line) {
      send(JSON.stringify({ pong: line.ping }));
    }
  });
  process.stdin.on("end", () => {
    for (const turn of turns.values()) turn.onCancel();
    // Handlers get one pass of the event loop to see the cancel.
    setImmediate(() => process.exit(0));
  });

  // The empty line ends any half line that was printed while the agent loaded.
  send("");
  send(JSON.stringify({ ready: { protocol: PROTOCOL, card } }));
}

/**
 * A timer or a listener may use `work` after its turn is over, with nothing to catch the rejection.
 * Node would end the process for that, and every other turn with it.
 */
function surviveLateUpdates() {
  const logged = new WeakSet();
  process.on("unhandledRejection", (reason) => {
    if (!isTurnOver(reason)) {
      // Any listener turns off Node's default, so it is restored unless the agent has its own.
      if (process.listenerCount("unhandledRejection") === 1) throw reason;
      return;
    }
    const error = /** @type {Error} */ (reason);
    // A cancel is no mistake of the handler's, and a timer would repeat any other without end.
    if (error.name === "AbortError" || logged.has(error)) return;
    logged.add(error);
    console.error("an update was dropped:", error);
  });
}

/**
 * Sends all later writes to stdout, `console.log` among them, to stderr.
 * @returns {(text: string) => void} What writes to the real stdout.
 */
function takeStdout() {
  const write = process.stdout.write.bind(process.stdout);
  process.stdout.write = process.stderr.write.bind(process.stderr);
  // A stream that is piped to stdout waits for this event after a write that filled the buffer.
  process.stderr.on("drain", () => process.stdout.emit("drain"));
  // The host has gone, so there is no one to work for.
  process.stdout.on("error", () => process.exit(1));
  return write;
}

/**
 * Joins the lines of one pass of the event loop into one write. Credit bounds how many they are.
 * @param {(text: string) => void} write
 * @returns {(line: string) => void}
 */
function batched(write) {
  let batch = "";
  const flush = () => {
    write(batch);
    batch = "";
  };
  return (line) => {
    if (batch === "") setImmediate(flush);
    batch += `${line}\n`;
  };
}

/**
 * Not `node:readline`, which in newer versions also splits at U+2028, and JSON may hold that.
 * @param {(line: string) => void} onLine
 */
function readLines(onLine) {
  let unfinished = "";
  process.stdin.setEncoding("utf8");
  process.stdin.on("data", (/** @type {string} */ chunk) => {
    const lines = chunk.split("\n");
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop() ?? "";
    for (const line of lines) {
      if (line !== "") onLine(line);
    }
  });
}
