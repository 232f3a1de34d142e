// The host's part in a test: it applies a turn's lines to a task.

import { fromWire } from "./content.js";

/** @import { Part } from "./content.js" */
/** @import { Artifact, Message, Metadata, Task, WirePart } from "./model.js" */

/**
 * What the caller has after a turn.
 * @typedef {object} Result
 * @property {string | null} state Such as `COMPLETED`. Null if a reply or a refusal made no task.
 * @property {string} text The text that this turn wrote to artifacts or, if there is none, of `message`.
 * @property {Part[]} message What the ending said: a question, a reply or a reason.
 * @property {string[]} statuses The text of each report of progress in this turn.
 * @property {Record<string, Part[]>} artifacts The parts of each of the task's artifacts, by name.
 * @property {Metadata} metadata The task's metadata.
 * @property {number | null} wakeAfterSeconds The timer that the ending set.
 * @property {number | null} errorCode The JSON-RPC code of a refusal.
 */

/** @type {Record<string, string>} */
const STATES = {
  complete: "COMPLETED",
  fail: "FAILED",
  reject: "REJECTED",
  canceled: "CANCELED",
  ask: "INPUT_REQUIRED",
  requireAuth: "AUTH_REQUIRED",
  wait: "WORKING",
  reply: "COMPLETED",
  refuse: "FAILED",
};

const MAX_DEPTH = 30;

/** The record of one turn. */
export class Recording {
  #task;
  #taskExists;
  #outputId = crypto.randomUUID();
  /** @type {Set<Artifact>} */
  #written = new Set();
  /** @type {string[]} */
  #statuses = [];
  /** Set by the turn's ending. @type {Result | undefined} */
  result;

  /** @param {Required<Task>} task @param {{firstTurn: boolean}} turn */
  constructor(task, { firstTurn }) {
    this.#task = task;
    this.#taskExists = !firstTurn;
  }

  /**
   * Takes an update or an ending.
   * @param {string} key
   * @param {Record<string, any>} line
   */
  apply(key, line) {
    if (nestsTooDeep(line)) throw new RangeError(`data or metadata nests deeper than the limit of ${MAX_DEPTH} levels`);
    const value = line[key];
    if (key in STATES) {
      this.#end(key, line);
    } else if (key === "taskMetadata") {
      Object.assign(this.#task.metadata, value);
    } else {
      this.#taskExists = true;
      if (key === "status") this.#statuses.push(textOf(this.#say(value)));
      if (key === "text") this.#artifact(this.#outputId, "output").parts.push({ text: value });
      if (key === "artifact") Object.assign(this.#artifact(value.artifactId, value.name), value);
      if (key === "append") this.#artifact(value.artifactId).parts.push(...value.parts);
    }
  }

  /**
   * @param {string} artifactId
   * @param {string} [name] With one, the artifact is added if the task lacks it.
   */
  #artifact(artifactId, name) {
    let artifact = this.#task.artifacts.find((it) => it.artifactId === artifactId);
    if (!artifact) {
      if (!name) throw new Error(`no artifact is named ${artifactId}; begin it with work.artifact`);
      artifact = { artifactId, name, parts: [] };
      this.#task.artifacts.push(artifact);
    }
    this.#written.add(artifact);
    return artifact;
  }

  /** @param {string | WirePart[] | null | undefined} words */
  #say(words) {
    if (words === null || words === undefined) return [];
    return addMessage(this.#task, "ROLE_AGENT", typeof words === "string" ? [{ text: words }] : words).parts;
  }

  /** @param {string} key @param {Record<string, any>} line */
  #end(key, line) {
    const { wait, refuse } = line;
    const said = this.#say(wait ? wait.status : refuse ? refuse.message : line[key]);
    const madeNoTask = !this.#taskExists && (key === "reply" || key === "refuse");
    this.#task.status = { state: `TASK_STATE_${STATES[key]}` };
    this.result = {
      state: madeNoTask ? null : STATES[key],
      text: textOf([...this.#written].flatMap((it) => it.parts)) || textOf(said),
      message: said.map(fromWire),
      statuses: this.#statuses,
      artifacts: Object.fromEntries(this.#task.artifacts.map((it) => [it.name, it.parts.map(fromWire)])),
      metadata: { ...this.#task.metadata },
      wakeAfterSeconds: (wait ?? line).afterSeconds ?? null,
      errorCode: refuse?.code ?? null,
    };
  }
}

/**
 * @param {Required<Task>} task
 * @param {Message["role"]} role
 * @param {WirePart[]} parts
 * @returns {Message}
 */
export function addMessage(task, role, parts) {
  const message = { messageId: crypto.randomUUID(), role, parts, taskId: task.id, contextId: task.contextId };
  task.history.push(message);
  return message;
}

/** @param {WirePart[]} parts */
function textOf(parts) {
  return parts.map((it) => it.text ?? "").join("");
}

/**
 * Whether the server would refuse any data or metadata in this piece of a line.
 * @param {unknown} value
 * @returns {boolean}
 */
function nestsTooDeep(value) {
  if (typeof value !== "object" || value === null) return false;
  return Object.entries(value).some(([key, inner]) =>
    ["data", "metadata", "taskMetadata"].includes(key) ? depth(inner) > MAX_DEPTH : nestsTooDeep(inner),
  );
}

/** @param {unknown} value @returns {number} */
function depth(value) {
  if (typeof value !== "object" || value === null) return 0;
  return 1 + Object.values(value).reduce((most, inner) => Math.max(most, depth(inner)), 0);
}
