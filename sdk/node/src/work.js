// What a handler writes with.

import { describe, toParts, toWords } from "./content.js";

/** @import { Content } from "./content.js" */
/** @import { Metadata, Task } from "./model.js" */
/** @import { Turn } from "./turn.js" */

/** @typedef {{metadata?: Metadata}} EventOptions The metadata is that of the event. */
/** @typedef {{last?: boolean, eventMetadata?: Metadata}} ChunkOptions `last` marks the artifact as whole. */
/** @typedef {EventOptions & {wakeAfterSeconds?: number}} PauseOptions With `wakeAfterSeconds`, a timer begins the next turn. */

const MOST_EXCHANGES = 100;

/** How a turn ends. It takes effect when the handler returns it. */
export class Outcome {
  #line;

  /** @param {object} line */
  constructor(line) {
    this.#line = line;
  }

  /** Its line of the worker protocol. */
  toJSON() {
    return this.#line;
  }
}

/**
 * Updates the task. Await each update: that is what holds a fast handler back for a slow store.
 * After a cancel, each rejects with the reason of `signal`.
 */
export class Work {
  #turn;

  /** @param {Turn} turn */
  constructor(turn) {
    this.#turn = turn;
  }

  /** Aborts when the turn is canceled or times out. Give it to `fetch`, timers and model clients. */
  get signal() {
    return this.#turn.signal;
  }

  /** Makes the task WORKING, as any first update does. Until then even a non-blocking send waits. */
  start() {
    return this.#turn.write({ start: {} });
  }

  /**
   * Streams a chunk of the artifact `output`.
   * @param {string} chunk
   * @param {{last?: boolean}} [options]
   */
  text(chunk, { last } = {}) {
    if (typeof chunk !== "string") throw new TypeError(`work.text takes a string; got ${describe(chunk)}`);
    return this.#turn.writeText(chunk, { last });
  }

  /**
   * Reports progress.
   * @param {Content} words
   * @param {EventOptions} [options]
   */
  status(words, { metadata } = {}) {
    return this.#turn.write({ status: toWords(words), metadata });
  }

  /**
   * Adds an artifact, or replaces the one of this name, which is also its id.
   * With `last: false`, `append` adds the rest.
   * @param {string} name
   * @param {Content} content
   * @param {ChunkOptions & {description?: string, metadata?: Metadata}} [options]
   */
  artifact(name, content, { last = true, description, metadata, eventMetadata } = {}) {
    const artifact = { artifactId: checkedName(name), name, description, parts: toParts(content), metadata };
    return this.#turn.write({ artifact, last, metadata: eventMetadata });
  }

  /**
   * Streams a chunk of an artifact that `artifact` began.
   * @param {string} name
   * @param {Content} content
   * @param {ChunkOptions} [options]
   */
  append(name, content, { last, eventMetadata } = {}) {
    const append = { artifactId: checkedName(name), parts: toParts(content) };
    return this.#turn.write({ append, last, metadata: eventMetadata });
  }

  /**
   * Keeps up to 1 MiB of JSON privately, as `request.saved` of the task's later turns and attempts.
   * @param {unknown} value
   */
  save(value) {
    return this.#turn.write({ save: value ?? null });
  }

  /**
   * The same, for all this caller's tasks in the context: see `savedContext`.
   * @param {unknown} value
   */
  saveContext(value) {
    return this.#turn.write({ saveContext: value ?? null });
  }

  /**
   * Adds these keys to the task's metadata.
   * @param {Metadata} metadata
   */
  setMetadata(metadata) {
    return this.#turn.write({ taskMetadata: metadata });
  }

  /**
   * The task as it was when the turn began, with its history.
   * @returns {Promise<Task>}
   */
  task() {
    return this.#turn.fetch({ task: {} });
  }

  /**
   * What this caller's tasks in the context last gave to `saveContext`, or null.
   * @returns {Promise<any>}
   */
  savedContext() {
    return this.#turn.fetch({ savedContext: {} });
  }

  /**
   * This caller's last other tasks in the context, oldest first.
   * @param {number} [limit] At most 100.
   * @returns {Promise<Task[]>}
   */
  earlierExchanges(limit = 10) {
    if (!Number.isInteger(limit) || limit < 0 || limit > MOST_EXCHANGES) {
      throw new RangeError(`the limit must be a whole number from 0 to ${MOST_EXCHANGES}, and is ${limit}`);
    }
    return this.#turn.fetch({ earlierExchanges: { limit } });
  }

  /** @param {Content} [words] @param {EventOptions} [options] */
  complete(words, { metadata } = {}) {
    return new Outcome({ complete: toWords(words), metadata });
  }

  /**
   * Fails the task, with words that the caller sees.
   * @param {Content} [words] @param {EventOptions} [options]
   */
  fail(words, { metadata } = {}) {
    return new Outcome({ fail: toWords(words), metadata });
  }

  /** @param {Content} [words] @param {EventOptions} [options] */
  reject(words, { metadata } = {}) {
    return new Outcome({ reject: toWords(words), metadata });
  }

  /** @param {Content} [words] @param {EventOptions} [options] */
  cancel(words, { metadata } = {}) {
    return new Outcome({ canceled: toWords(words), metadata });
  }

  /**
   * Pauses the task with a question. The answer runs the handler again, from the top.
   * @param {Content} words @param {PauseOptions} [options]
   */
  ask(words, { metadata, wakeAfterSeconds } = {}) {
    return new Outcome({ ask: toWords(words), metadata, afterSeconds: checkedSeconds(wakeAfterSeconds) });
  }

  /**
   * Pauses the task until the caller brings credentials.
   * @param {Content} words @param {PauseOptions} [options]
   */
  requireAuth(words, { metadata, wakeAfterSeconds } = {}) {
    return new Outcome({ requireAuth: toWords(words), metadata, afterSeconds: checkedSeconds(wakeAfterSeconds) });
  }

  /**
   * Leaves the task WORKING until a signal, a timer or a message gives it another turn.
   * @param {Content | null} [words] @param {PauseOptions} [options]
   */
  wait(words, { metadata, wakeAfterSeconds } = {}) {
    const wait = { afterSeconds: checkedSeconds(wakeAfterSeconds), status: toWords(words) ?? undefined };
    return new Outcome({ wait, metadata });
  }

  /**
   * Answers with a message and no task. If the task has started, this completes it.
   * @param {Content} words
   */
  reply(words) {
    return new Outcome({ reply: toWords(words) });
  }

  /**
   * Answers with an A2A error and no task. If the task has started, this fails it.
   * @param {string} message
   * @param {{code?: number}} [options] The error's JSON-RPC code. Default: invalid params.
   */
  refuse(message, { code = -32602 } = {}) {
    return new Outcome({ refuse: { code, message } });
  }
}

/** @param {unknown} name */
function checkedName(name) {
  if (typeof name === "string" && name !== "") return name;
  throw new TypeError(`an artifact's name comes first, and is a string; got ${describe(name)}`);
}

/**
 * NaN would be written as null, and leave the task waiting with no timer. A deadline that has
 * passed gives a negative delay, which means at once.
 * @param {number | undefined} seconds
 */
function checkedSeconds(seconds) {
  if (seconds === undefined) return undefined;
  if (Number.isFinite(seconds)) return Math.max(seconds, 0);
  throw new RangeError(`wakeAfterSeconds is a finite number; got ${describe(seconds)}`);
}
