// Writes the events of an executor of the official SDK as the lines of its turn.

import * as a2a from "@a2a-js/sdk";
import { endWithError } from "./handler.js";

/** @import { AgentExecutionEvent } from "@a2a-js/sdk/server" */
/** @import { Metadata } from "./model.js" */
/** @import { Turn } from "./turn.js" */

const ENDINGS = new Map([
  [a2a.TaskState.TASK_STATE_COMPLETED, "complete"],
  [a2a.TaskState.TASK_STATE_FAILED, "fail"],
  [a2a.TaskState.TASK_STATE_REJECTED, "reject"],
  [a2a.TaskState.TASK_STATE_CANCELED, "canceled"],
  [a2a.TaskState.TASK_STATE_INPUT_REQUIRED, "ask"],
  [a2a.TaskState.TASK_STATE_AUTH_REQUIRED, "requireAuth"],
]);
/** An executor that runs this long after asking for credentials is waiting for them out of band. */
const SHOW_AUTH_AFTER_MS = 1000;

/** @typedef {{status: a2a.TaskStatus, metadata?: Metadata}} Update */

export class Relay {
  #turn;
  /** The JSON of each artifact that the task had when the turn began. */
  #earlierArtifacts;
  /** The artifacts that exist, since the SDK lets an append create one. */
  #artifactIds;
  #published = false;
  #warned = false;
  /**
   * A status that ends the turn only if no other follows it. The SDK goes on after AUTH_REQUIRED,
   * and after any `task` event: a follow-up begins with one that has the paused status.
   * @type {Update | undefined}
   */
  #held;

  /** @param {Turn} turn @param {a2a.Task | undefined} task */
  constructor(turn, task) {
    const artifacts = task?.artifacts ?? [];
    this.#turn = turn;
    this.#earlierArtifacts = new Set(artifacts.map((it) => JSON.stringify(a2a.Artifact.toJSON(it))));
    this.#artifactIds = new Set(artifacts.map((it) => it.artifactId));
  }

  /** @param {AgentExecutionEvent} event */
  publish(event) {
    // After a cancel, late events are usual: `cancelTask` itself publishes one.
    if (this.#turn.hasEnding && !this.#turn.stopped && !this.#warned) {
      this.#warned = true;
      console.error(`dropped an event that the executor published after task ${this.#turn.run.taskId} had ended or paused`);
    }
    this.#whileOpen(() => {
      this.#published = true;
      if (event.kind === "message") this.#turn.end({ reply: toWords(event.data) });
      else if (event.kind === "task") this.#onTask(event.data);
      else if (event.kind === "statusUpdate") this.#onStatus(event.data);
      else if (event.kind === "artifactUpdate") this.#onArtifact(event.data);
      else throw new TypeError("the executor published an event that AgentEvent did not make");
    });
  }

  /** The executor has no more events. */
  finish() {
    this.#whileOpen(() => {
      if (!this.#published) throw new Error("the executor finished without publishing a task or a message");
      if (this.#held) this.#end(this.#held);
      else this.#turn.end({ complete: null });
    });
  }

  /**
   * An error ends the turn here. The SDK's bus would report it as uncaught, which ends the process.
   * @param {() => void} step
   */
  #whileOpen(step) {
    if (this.#turn.hasEnding) return;
    try {
      step();
    } catch (error) {
      endWithError(this.#turn, error);
    }
  }

  /** @param {a2a.Task} task */
  #onTask({ status, metadata, artifacts }) {
    this.#held = status && ENDINGS.has(status.state) ? { status } : undefined;
    this.#addToTask(metadata);
    this.#turn.write({ start: {} });
    for (const it of artifacts ?? []) {
      const artifact = a2a.Artifact.toJSON(it);
      if (this.#earlierArtifacts.has(JSON.stringify(artifact))) continue;
      this.#artifactIds.add(it.artifactId);
      this.#turn.write({ artifact });
    }
  }

  /** @param {a2a.TaskStatusUpdateEvent} event */
  #onStatus({ status, metadata }) {
    if (!status) throw new TypeError("the executor published a status update with no status");
    const update = { status, metadata: this.#addToTask(metadata) };
    this.#held = undefined;
    if (status.state === a2a.TaskState.TASK_STATE_AUTH_REQUIRED) this.#holdAuth(update);
    else if (ENDINGS.has(status.state)) this.#end(update);
    else if (status.message || update.metadata) this.#report(update);
    else this.#turn.write({ start: {} });
  }

  /** @param {a2a.TaskArtifactUpdateEvent} event */
  #onArtifact({ artifact, append, lastChunk, metadata }) {
    if (!artifact) throw new TypeError("the executor published an artifact update with no artifact");
    const key = append && this.#artifactIds.has(artifact.artifactId) ? "append" : "artifact";
    this.#artifactIds.add(artifact.artifactId);
    const options = { last: lastChunk || undefined, metadata: this.#addToTask(metadata) };
    this.#turn.write({ [key]: a2a.Artifact.toJSON(artifact), ...options });
  }

  /**
   * If the executor goes on, the caller gets the request as progress: it may hold a sign-in link.
   * @param {Update} update
   */
  #holdAuth(update) {
    this.#held = update;
    const show = () => {
      // The copy has an id of its own, since the message itself may yet end the turn.
      const message = update.status.message && { ...update.status.message, messageId: crypto.randomUUID() };
      if (this.#held === update) this.#report({ status: { ...update.status, message } });
    };
    setTimeout(() => this.#whileOpen(show), SHOW_AUTH_AFTER_MS);
  }

  /** @param {Update} update */
  #report({ status, metadata }) {
    this.#turn.write({ status: toWords(status.message), metadata });
  }

  /** @param {Update} update */
  #end({ status, metadata }) {
    const key = /** @type {string} */ (ENDINGS.get(status.state));
    if (key === "ask" || key === "requireAuth") {
      this.#turn.write({ save: { state: a2a.taskStateToJSON(status.state), messageId: status.message?.messageId } });
    }
    this.#turn.end({ [key]: toWords(status.message), metadata });
  }

  /**
   * The SDK's server adds each event's metadata to its task's, and executors rely on that.
   * @param {Metadata | undefined} metadata
   * @returns {Metadata | undefined} The metadata, unless it is empty.
   */
  #addToTask(metadata) {
    if (!metadata || Object.keys(metadata).length === 0) return undefined;
    this.#turn.write({ taskMetadata: metadata });
    return metadata;
  }
}

/**
 * The host knows the task and the context, and takes no message without parts.
 * @param {a2a.Message | undefined} message
 */
function toWords(message) {
  return message?.parts?.length ? a2a.Message.toJSON({ ...message, taskId: "", contextId: "" }) : null;
}
