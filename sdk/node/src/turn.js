// One turn's side of the protocol: its credit, its reads and its single ending.
//
// A turn is open, then ending, then ended. Lines leave in the order that they were written, so
// the ending waits behind any line that is waiting for credit. A cancel drops those lines, and
// ends the turn at once, since a handler that ignores it may never return.

import { stringify } from "./json.js";

/** @import { Run } from "./model.js" */

/** The host fails every turn of a worker that sends a longer line. */
const MAX_LINE_BYTES = 32 << 20;
/** How much may wait for credit. Only code that does not await its writes comes near it. */
const MAX_BACKLOG_BYTES = 64 << 20;
const MAX_SAVED_BYTES = 1 << 20;
const WRITTEN = Promise.resolve();

/** The errors with which turns that are over reject their updates. @type {WeakSet<Error>} */
const turnOverErrors = new WeakSet();

/**
 * Whether an error says only that a turn is over. Node's own AbortError has that as its cause.
 * @param {unknown} error
 */
export function isTurnOver(error) {
  return error instanceof Error && (turnOverErrors.has(error) || turnOverErrors.has(/** @type {Error} */ (error.cause)));
}

/**
 * Where a turn's lines go.
 * @typedef {object} Link
 * @property {(line: string) => void} send
 * @property {(turn: number) => void} ended Called after the turn's last line.
 */

export class Turn {
  #id;
  #link;
  #credit;
  #abort = new AbortController();
  /** Why the turn was stopped: a cancel, or too long a backlog. @type {Error | undefined} */
  #stopReason;
  /** @type {string | undefined} */
  #ending;
  /** Whether the ending has left. */
  #ended = false;
  /** @type {{line: string, bytes: number}[]} */
  #backlog = [];
  #backlogBytes = 0;
  /** Settles when the backlog has gone. @type {Deferred<void> | undefined} */
  #drained;
  /** @type {Deferred<any>[]} */
  #fetches = [];
  /** The first half of a surrogate pair, with which the last chunk of text ended. */
  #halfCharacter = "";
  /** @type {Error | undefined} */
  #endedError;

  /** @param {number} id @param {Run} run @param {Link} link */
  constructor(id, run, link) {
    this.#id = id;
    this.#link = link;
    this.#credit = run.credit;
    this.run = run;
  }

  get signal() {
    return this.#abort.signal;
  }

  /** Whether the turn was stopped before its ending left. */
  get stopped() {
    return this.#stopReason !== undefined;
  }

  get hasEnding() {
    return this.#ending !== undefined;
  }

  /**
   * Resolves once the line is within the turn's credit.
   * @param {object} fields
   * @returns {Promise<void>}
   */
  write(fields) {
    if (this.hasEnding) return rejection(this.#whyOver());
    const line = this.#encode(fields);
    const bytes = checkedLength(line);
    if (bytes > MAX_SAVED_BYTES) checkSaved(fields);
    if (this.#credit > 0 && this.#backlog.length === 0) {
      this.#credit -= bytes;
      this.#link.send(line);
      return WRITTEN;
    }
    if (this.#backlogBytes + bytes > MAX_BACKLOG_BYTES) return this.#overflow();
    this.#backlog.push({ line, bytes });
    this.#backlogBytes += bytes;
    this.#drained ??= new Deferred();
    return this.#drained.promise;
  }

  /**
   * Half an emoji is not UTF-8, so it waits for the next chunk.
   * @param {string} chunk
   * @param {{last?: boolean}} options
   */
  writeText(chunk, { last }) {
    const text = this.#halfCharacter + chunk;
    const isCut = !last && /[\ud800-\udbff]/.test(text.slice(-1));
    this.#halfCharacter = isCut ? text.slice(-1) : "";
    return this.write({ text: isCut ? text.slice(0, -1) : text, last });
  }

  /**
   * @param {object} what
   * @returns {Promise<any>}
   */
  fetch(what) {
    if (this.hasEnding) return rejection(this.#whyOver());
    const answer = new Deferred();
    this.#fetches.push(answer);
    this.write({ fetch: what });
    return answer.promise;
  }

  /**
   * Only the first ending counts.
   * @param {object} fields
   */
  end(fields) {
    if (this.hasEnding) return;
    const line = this.#encode(fields);
    checkedLength(line);
    if (this.#halfCharacter) this.writeText("", { last: true });
    this.#ending ??= line;
    if (this.#backlog.length === 0) this.#sendEnding();
  }

  /** @param {number} bytes */
  onCredit(bytes) {
    this.#credit += bytes;
    let sent = 0;
    for (const waiting of this.#backlog) {
      if (this.#credit <= 0) break;
      this.#credit -= waiting.bytes;
      this.#backlogBytes -= waiting.bytes;
      this.#link.send(waiting.line);
      sent += 1;
    }
    this.#backlog.splice(0, sent);
    if (sent === 0 || this.#backlog.length > 0) return;
    this.#drained?.resolve();
    this.#drained = undefined;
    this.#sendEnding();
  }

  /** @param {unknown} value */
  onFetched(value) {
    this.#fetches.shift()?.resolve(value);
  }

  onCancel() {
    this.#stop(new DOMException("the turn was canceled", "AbortError"), { canceled: null });
  }

  #overflow() {
    const error = new RangeError("over 64 MiB of updates were waiting for the server; await each one");
    this.#stop(error, { error: error.message });
    return rejection(error);
  }

  /** @param {Error} reason @param {object} ending */
  #stop(reason, ending) {
    if (this.#ended) return;
    this.#stopReason = reason;
    turnOverErrors.add(reason);
    this.#ending = this.#encode(ending);
    this.#backlog = [];
    this.#drained?.reject(reason);
    this.#sendEnding();
    this.#abort.abort(reason);
  }

  #sendEnding() {
    if (this.#ending === undefined) return;
    this.#ended = true;
    this.#link.send(this.#ending);
    this.#link.ended(this.#id);
    for (const answer of this.#fetches.splice(0)) answer.reject(this.#whyOver());
  }

  #whyOver() {
    if (this.#stopReason) return this.#stopReason;
    this.#endedError ??= new Error(`the turn has ended, so its \`work\` can no longer be used (task ${this.run.taskId})`);
    turnOverErrors.add(this.#endedError);
    return this.#endedError;
  }

  /** @param {object} fields */
  #encode(fields) {
    return stringify({ turn: this.#id, ...fields });
  }
}

/**
 * The line's bytes, with its newline.
 * @param {string} line
 */
function checkedLength(line) {
  const bytes = Buffer.byteLength(line) + 1;
  if (bytes >= MAX_LINE_BYTES) {
    throw new RangeError(`one update has ${bytes} bytes of JSON, and the limit is 32 MiB; send it in chunks`);
  }
  return bytes;
}

/** @param {{save?: unknown, saveContext?: unknown}} fields */
function checkSaved({ save, saveContext }) {
  const state = save ?? saveContext;
  const bytes = state ? Buffer.byteLength(stringify(state)) : 0;
  if (bytes > MAX_SAVED_BYTES) throw new RangeError(`this saved state has ${bytes} bytes of JSON, and the limit is 1 MiB`);
}

/**
 * A promise whose rejection may go unheard. Otherwise one cancel, during a write that nothing
 * awaits, would end the process and every turn in it.
 * @template T
 */
class Deferred {
  /** @type {(value: T) => void} */
  resolve = () => {};
  /** @type {(reason: Error) => void} */
  reject = () => {};
  /** @type {Promise<T>} */
  promise = new Promise((resolve, reject) => {
    this.resolve = resolve;
    this.reject = reject;
  });

  constructor() {
    this.promise.catch(() => {});
  }
}

/** @param {Error} reason @returns {Promise<never>} */
function rejection(reason) {
  /** @type {Deferred<never>} */
  const failure = new Deferred();
  failure.reject(reason);
  return failure.promise;
}
