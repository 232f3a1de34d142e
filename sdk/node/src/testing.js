// Tests a handler in the test's own process, with no server.

import { describe, toParts } from "./content.js";
import { runHandler } from "./handler.js";
import { parse } from "./json.js";
import { addMessage, Recording } from "./recording.js";
import { Turn } from "./turn.js";

/** @import { Content } from "./content.js" */
/** @import { Handler } from "./handler.js" */
/** @import { Caller, Run, Task } from "./model.js" */

/** @typedef {import("./recording.js").Result} Result */
/** @typedef {{signal?: AbortSignal}} TurnOptions Aborting the signal cancels the turn. */
/** @typedef {Partial<Pick<Run, "metadata" | "extensions" | "acceptedOutputModes" | "trace">>} CallOptions */

const OPEN_STATES = ["WORKING", "INPUT_REQUIRED", "AUTH_REQUIRED"];
const MOST_EARLIER_TASKS = 100;

/**
 * One caller's messages to a handler, in one context. A message continues the last task if that
 * is paused or waiting, and otherwise begins a new one. What the handler throws reaches the test.
 */
export class Conversation {
  #handler;
  #caller;
  #contextId = crypto.randomUUID();
  /** @type {Task[]} */
  #earlier = [];
  /** @type {unknown} */
  #savedContext = null;
  /**
   * The task that is paused or waiting.
   * @type {{task: Required<Task>, run: Run, hasTimer: boolean} | undefined}
   */
  #open;

  /** @param {Handler} handler @param {{caller?: Partial<Caller>}} [options] */
  constructor(handler, { caller = {} } = {}) {
    if (typeof handler !== "function") throw new TypeError(`a handler is a function; got ${describe(handler)}`);
    this.#handler = handler;
    this.#caller = caller;
  }

  /**
   * Runs a turn for this message.
   * @param {Content} content
   * @param {CallOptions & TurnOptions} [options]
   * @returns {Promise<Result>}
   */
  async send(content, { metadata = {}, extensions = [], acceptedOutputModes = [], trace = {}, signal } = {}) {
    const parts = toParts(content);
    const task = this.#open?.task ?? this.#newTask();
    /** @type {Run} */
    const run = {
      text: parts.flatMap((it) => it.text ?? []).join("\n"),
      message: addMessage(task, "ROLE_USER", parts),
      taskId: task.id,
      contextId: task.contextId,
      firstTurn: !this.#open,
      cause: "message",
      signal: null,
      saved: this.#open?.run.saved ?? null,
      caller: this.#caller,
      tenant: "",
      metadata,
      extensions,
      acceptedOutputModes,
      trace,
      attempt: 1,
      credit: Infinity,
    };
    return this.#run(task, run, signal);
  }

  /**
   * Runs the turn that a signal with this value would begin.
   * @param {unknown} value
   * @param {TurnOptions} [options]
   * @returns {Promise<Result>}
   */
  async signal(value, { signal } = {}) {
    if (!this.#open) throw new Error("no task is paused or waiting");
    return this.#run(this.#open.task, { ...this.#open.run, firstTurn: false, cause: "signal", signal: value }, signal);
  }

  /**
   * Runs the turn that the task's timer would begin, without waiting for it.
   * @param {TurnOptions} [options]
   * @returns {Promise<Result>}
   */
  async timer({ signal } = {}) {
    if (!this.#open?.hasTimer) throw new Error("no task is waiting for a timer");
    return this.#run(this.#open.task, { ...this.#open.run, firstTurn: false, cause: "timer", signal: null }, signal);
  }

  /** @returns {Required<Task>} */
  #newTask() {
    const status = { state: "TASK_STATE_SUBMITTED" };
    return { id: crypto.randomUUID(), contextId: this.#contextId, status, history: [], artifacts: [], metadata: {} };
  }

  /** @param {Required<Task>} task @param {Run} run @param {AbortSignal | undefined} signal */
  async #run(task, run, signal) {
    signal?.throwIfAborted();
    if (!run.firstTurn) task.status = { state: "TASK_STATE_WORKING" };
    const taskAtStart = structuredClone(task);
    const recording = new Recording(task, run);
    let { saved } = run;

    const send = (/** @type {string} */ text) => {
      const line = parse(text);
      // A turn writes its number first, then the line's kind, then any options.
      const key = Object.keys(line)[1];
      if (key === "fetch") turn.onFetched(structuredClone(this.#fetch(line.fetch, taskAtStart)));
      else if (key === "save") saved = line.save;
      else if (key === "saveContext") this.#savedContext = line.saveContext;
      else recording.apply(key, line);
    };
    const turn = new Turn(1, structuredClone(run), { send, ended: () => {} });
    const cancel = () => turn.onCancel();
    signal?.addEventListener("abort", cancel);
    this.#open = undefined;
    try {
      await runHandler(this.#handler, turn);
    } catch (error) {
      // Throwing is the usual way for canceled code to stop.
      if (!turn.stopped) throw error;
    } finally {
      signal?.removeEventListener("abort", cancel);
    }

    const result = /** @type {Result} */ (recording.result);
    if (OPEN_STATES.includes(result.state ?? "")) {
      this.#open = { task, run: { ...run, saved }, hasTimer: result.wakeAfterSeconds !== null };
    } else if (result.state !== null || result.errorCode === null) {
      this.#earlier = [...this.#earlier, task].slice(-MOST_EARLIER_TASKS);
    }
    return result;
  }

  /** @param {Record<string, any>} what @param {Task} task */
  #fetch(what, task) {
    if (what.task) return task;
    if (what.savedContext) return this.#savedContext;
    return this.#earlier.slice(Math.max(0, this.#earlier.length - what.earlierExchanges.limit));
  }
}
