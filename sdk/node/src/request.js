// What a handler is given to read.

import { fromWire } from "./content.js";

/** @import { Caller, Run } from "./model.js" */

/** The message that began this turn, and what is known of its task and its caller. */
export class Request {
  /** @param {Run} run */
  constructor(run) {
    /** The text parts of the message. */
    this.text = run.text;
    /** The whole message, in the JSON of A2A 1.0. */
    this.message = run.message;
    this.taskId = run.taskId;
    this.contextId = run.contextId;
    /** Whether the message begins its task. */
    this.firstTurn = run.firstTurn;
    /** What began this turn. After a signal or a timer, `message` is the caller's last. */
    this.cause = run.cause;
    /** The value of the signal that woke a waiting task, or null. A cancel is `work.signal`. */
    this.signalValue = run.signal;
    /** What this task last gave to `work.save`, or null. */
    this.saved = run.saved;
    /** @type {Caller} */
    this.caller = { subject: "", scopes: [], scheme: "", claims: {}, ...run.caller };
    this.tenant = run.tenant;
    /** The metadata of the call. That of the message is `message.metadata`. */
    this.metadata = run.metadata;
    /** The URIs of the call's extensions. */
    this.extensions = run.extensions;
    this.acceptedOutputModes = run.acceptedOutputModes;
    /** 1, or more when the turn is run again after a crash. */
    this.attempt = run.attempt;
    /** W3C trace context, to send as headers on the calls that this turn makes. */
    this.trace = run.trace;
  }

  /** The message's parts, with each file's bytes decoded. */
  get parts() {
    return this.message.parts.map(fromWire);
  }
}
