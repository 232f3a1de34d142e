// The JSON of A2A 1.0, and what the host says of a turn. This file has only types.

/** @typedef {Record<string, any>} Metadata */

/**
 * Has one of `text`, `data`, `raw` (a file's bytes, in base64) and `url`.
 * @typedef {object} WirePart
 * @property {string} [text]
 * @property {any} [data]
 * @property {string} [raw]
 * @property {string} [url]
 * @property {string} [filename]
 * @property {string} [mediaType]
 * @property {Metadata} [metadata]
 */

/**
 * @typedef {object} Message
 * @property {WirePart[]} parts
 * @property {string} messageId
 * @property {"ROLE_USER" | "ROLE_AGENT"} role
 * @property {string} [taskId]
 * @property {string} [contextId]
 * @property {string[]} [referenceTaskIds]
 * @property {string[]} [extensions]
 * @property {Metadata} [metadata]
 */

/**
 * @typedef {object} Artifact
 * @property {WirePart[]} parts
 * @property {string} artifactId
 * @property {string} [name]
 * @property {string} [description]
 * @property {string[]} [extensions]
 * @property {Metadata} [metadata]
 */

/**
 * @typedef {object} Task
 * @property {string} id
 * @property {string} contextId
 * @property {{state: string, message?: Message, timestamp?: string}} status
 * @property {Message[]} [history]
 * @property {Artifact[]} [artifacts]
 * @property {Metadata} [metadata]
 */

/**
 * @typedef {object} Caller
 * @property {string} subject Callers with the same subject see the same tasks. Empty if anonymous.
 * @property {string[]} scopes
 * @property {string} scheme The card's name for the scheme that let the caller in.
 * @property {Metadata} claims What else the server verified, such as a token's claims.
 */

/**
 * The line that begins a turn.
 * @typedef {object} Run
 * @property {string} text
 * @property {Message} message
 * @property {string} taskId
 * @property {string} contextId
 * @property {boolean} firstTurn
 * @property {"message" | "signal" | "timer"} cause
 * @property {any} signal
 * @property {any} saved
 * @property {Partial<Caller>} caller
 * @property {string} tenant
 * @property {Metadata} metadata
 * @property {string[]} extensions
 * @property {string[]} acceptedOutputModes
 * @property {number} attempt
 * @property {{traceparent?: string, tracestate?: string}} trace
 * @property {number} credit
 */

export {};
