# What the spec requires, in our words. `at` is the section in A2A 1.0, and `legacy` in 0.3.
# A row has cases, or is `always` checked, or says why it is `unseen`.

# The card
- id: card-served
  level: must
  at: 8.1, 14.3
  legacy: "5.1"
  text: The well-known address serves an agent card.
- id: interfaces-work
  level: must
  at: 5.2, 8.3, 8.3.1
  legacy: "5.6"
  text: Each interface in the card is served at the address, and with the binding, that it declares.
  always: true
- id: card-urls
  level: must
  at: 4.4.6
  legacy: "5.6"
  text: An HTTP interface has an absolute URL.
- id: card-transport
  level: must
  legacy: 5.6.1
  text: A 0.3 card names the transport of its main URL.
- id: signature-form
  level: must
  at: 8.4.2
  legacy: 5.5.6
  text: A card's signature and its protected header are base64url, and the header holds a JSON object.
- id: signature-header
  level: must
  at: 8.4.2
  text: A signature's protected header has `alg` and `kid`.
- id: signature-input
  level: must
  at: 8.4.1
  text: A signature covers the RFC 8785 form of the card, without its signatures and with presence as in protobuf.
  unseen: it takes the signer's key, which a verifier must get from a source that it trusts.
- id: all-bindings-declared
  level: must
  at: "5.2"
  text: The card declares every binding that the agent serves.
  unseen: a binding that is not declared has no address to try.

# Sending
- id: send-answers
  level: must
  at: 3.1.1
  legacy: "7.1"
  text: A message is answered with a task or a message.
- id: send-states
  level: must
  at: 3.2.2, 4.1.3
  legacy: "6.3"
  text: A send reports the state in which the task ended or paused.
- id: send-blocks
  level: must
  at: 3.2.2
  legacy: 7.1.1
  text: A blocking send, the default, waits for a terminal or interrupted state.
- id: send-artifacts
  level: must
  at: 3.2.2
  legacy: "6.7"
  text: The answer to a blocking send holds all of the task's artifacts.
- id: send-immediate
  level: must
  at: 3.1.1, 3.2.2
  legacy: 7.1.1
  text: A send that does not block returns while the task is still in progress, and the task goes on.
- id: send-terminal
  level: must
  at: 3.1.1, 3.1.2
  text: A message to a task in a terminal state gets UnsupportedOperationError.
- id: send-terminal-refused
  level: must
  legacy: "7.1"
  text: A message to a task in a terminal state gets an error.
- id: context-returned
  level: must
  at: 3.4.1
  legacy: "6.1"
  text: A context that the agent makes is returned, and is kept when the client names it again.
- id: context-not-replaced
  level: must
  at: 3.4.1
  text: A client's own context id is either kept or refused, never replaced.
- id: task-ids-unique
  level: must
  at: 3.4.2
  legacy: "6.1"
  text: Each new task gets an id of its own, and the client is told it.
- id: task-id-known
  level: must
  at: 3.4.2
  text: A message that names an unknown task gets TaskNotFoundError.
- id: task-continues
  level: must
  at: 3.4.3
  legacy: "7.1"
  text: A message with the id of a paused task continues that task.
- id: context-inferred
  level: must
  at: 3.4.3
  text: A message that names only a task takes that task's context.
- id: context-mismatch
  level: must
  at: 3.4.3
  text: A message whose context is not its task's is refused.
- id: auth-required-state
  level: must
  at: 7.6.1
  legacy: "4.5"
  text: An agent that needs authorization says so with a task in AUTH_REQUIRED and a status message.
- id: auth-out-of-band
  level: must
  at: 7.6.1
  text: Credentials for a paused task arrive out of band, unless another way was agreed.
  unseen: the channel is by definition outside the protocol.
- id: auth-scope
  level: must
  at: 7.6.4
  text: AUTH_REQUIRED authorizes nothing by itself, and a credential got for it covers only what the agent defines.
  unseen: what a credential allows is the agent's own policy.
- id: messages-unreliable
  level: must
  at: "3.7"
  text: Critical information does not depend on a status message being delivered.
  unseen: only the agent's author knows what is critical.

# Tasks
- id: get-task
  level: must
  at: 3.1.3
  legacy: "7.3"
  text: GetTask returns the task's current state and artifacts.
- id: not-found
  level: must
  at: 3.1.3, 3.1.5, 3.1.6, 3.3.2
  legacy: "8.2"
  text: An operation on a task that does not exist gets TaskNotFoundError.
- id: history-limit
  level: must
  at: 3.2.4
  legacy: 7.3.1
  text: "`historyLength` limits history to that many of the latest messages."
- id: history-zero
  level: must
  at: 3.2.4
  text: With `historyLength` 0, no history is returned.
- id: cancel
  level: must
  at: 3.1.5
  legacy: "7.4"
  text: Cancelling a task returns it, and a task that can be stopped ends CANCELED.
- id: cancel-terminal
  level: must
  at: 3.1.5
  legacy: "8.2"
  text: Cancelling a finished task gets TaskNotCancelableError and changes nothing.
- id: cancel-idempotent
  level: must
  at: 3.3.1
  text: A second cancellation has no further effect.
- id: terminal-is-final
  level: must
  at: 3.1.2, 4.1.3
  legacy: "6.3"
  text: A task has one terminal state, on which replies, streams and GetTask agree.
- id: list-filters
  level: must
  at: 3.1.4
  text: ListTasks returns the tasks that match its filters, and no others.
- id: list-token
  level: must
  at: 3.1.4
  text: "`nextPageToken` is always present, and is empty on the last page."
- id: list-pages
  level: must
  at: 3.1.4
  text: A cursor leads through every task once, in pages no larger than `pageSize`.
- id: list-order
  level: must
  at: 3.1.4
  text: Tasks are listed by the time of their status, latest first.
- id: list-artifacts
  level: must
  at: 3.1.4
  text: Listed tasks have no `artifacts` field unless `includeArtifacts` is set.

# Streams
- id: stream-shape
  level: must
  at: 3.1.2, 11.7
  legacy: "7.2"
  text: A stream is one message, or a task followed by that task's updates up to a terminal state.
  always: true
- id: stream-message
  level: must
  at: 3.1.2
  legacy: "7.2"
  text: A stream that answers with a message holds only that message, and closes.
- id: stream-closes
  level: must
  at: 3.1.2, 3.1.6
  legacy: "3.3"
  text: A stream closes when its task reaches a terminal state.
- id: stream-final
  level: must
  legacy: 7.2.2
  text: "The status update that ends a stream has `final: true`."
- id: stream-live
  level: must
  at: 3.1.2
  legacy: "7.2"
  text: Progress and intermediate results are sent as they happen.
- id: stream-order
  level: must
  at: 3.5.2
  legacy: "7.2"
  text: Events arrive in the order in which they were made.
- id: subscribe-snapshot
  level: must
  at: 3.1.6
  text: A subscription begins with the task as it is, and loses nothing that follows.
- id: subscribe-resumes
  level: must
  legacy: "7.9"
  text: A client can subscribe again to a task that is running.
- id: subscribe-terminal
  level: must
  at: 3.1.6, 9.4.6
  text: Subscribing to a task in a terminal state gets UnsupportedOperationError.
- id: streams-agree
  level: must
  at: 3.5.2
  text: All of a task's streams get the same events in the same order.
- id: streams-independent
  level: must
  at: 3.5.2
  text: Closing a stream affects neither the task nor its other streams.
- id: sse
  level: must
  at: 9.1, 9.4.2, 11.7
  legacy: "3.3"
  text: On HTTP, a stream is well-formed `text/event-stream`.
  always: true

# Push notifications
- id: push-create
  level: must
  at: 3.1.7, 3.1.8
  legacy: 7.5, 7.6
  text: A push config is given an id, is kept, and can be read back.
- id: push-not-found
  level: must
  at: 3.1.7, 3.1.8, 3.1.9, 3.1.10
  text: A push operation on an unknown task, or reading an unknown config, gets TaskNotFoundError.
- id: push-list
  level: must
  at: 3.1.9
  legacy: "7.7"
  text: All of a task's push configs are listed.
- id: push-delete
  level: must
  at: 3.1.10
  legacy: "7.8"
  text: A deleted push config is gone, and gets no more notifications.
- id: push-delete-idempotent
  level: must
  at: 3.1.10
  text: Deleting a push config twice has the effect of deleting it once.
- id: push-delivery
  level: must
  at: 3.1.7, 4.3.3
  legacy: 6.8, 9.5
  text: Each of a task's webhooks is sent its updates, to the end of the task.
- id: push-payload
  level: must
  at: 4.3.3
  legacy: "9.5"
  text: A notification is a POST; in 1.0, of a StreamResponse.
  always: true
- id: push-credentials
  level: must
  at: 4.3.3, 13.2
  text: A notification carries the credentials of its config in `Authorization`.

# Capabilities, extensions and versions
- id: push-unsupported
  level: must
  at: 3.3.4
  text: Without the push capability, push operations get PushNotificationNotSupportedError.
- id: streaming-unsupported
  level: must
  at: 3.3.4
  text: Without the streaming capability, streaming operations get UnsupportedOperationError.
- id: extended-unsupported
  level: must
  at: 3.3.4, 13.3
  text: Without the extended card capability, asking for it gets UnsupportedOperationError.
- id: extended-card
  level: must
  at: 3.3.4, 13.3
  legacy: "7.10"
  text: With the capability, a caller gets the extended card, or ExtendedAgentCardNotConfiguredError.
- id: extension-required
  level: must
  at: 3.3.4, 4.6.3
  text: A request without a required extension, or with another version of it, gets ExtensionSupportRequiredError.
- id: extension-uris
  level: must
  at: 4.6.3
  text: A breaking change to an extension takes a new URI.
  unseen: it concerns the history of an extension, not one agent.
- id: version-unsupported
  level: must
  at: 3.6.2, 9.2, 10.2, 11.2, 14.2.1
  text: The version is read from headers or metadata, and one that is not served gets VersionNotSupportedError.
- id: version-patch
  level: must
  at: "3.6"
  text: A patch number plays no part in choosing the version.
- id: version-default
  level: must
  at: 3.6.2
  legacy: "3.2"
  text: A request with no version, or an empty one, is served as 0.3.

# Errors
- id: validation
  level: must
  at: 3.3.2, 13.4, 14.1.1
  legacy: "10.2"
  text: Input is validated before it is processed, and bad input gets a validation error.
- id: error-payload
  level: must
  at: 3.3.2
  text: An error has a code and a message.
  always: true
- id: error-details
  level: must
  at: 3.3.2, 9.5, 11.6
  text: An error's details are an array of objects that each have a `@type`.
  always: true
- id: error-mapping
  level: must
  at: 3.3.2, 5.4
  text: Each A2A error has the code or status that §5.4 gives it.
  always: true
- id: error-info
  level: must
  at: 10.6, 11.6
  text: On gRPC and HTTP+JSON, an A2A error has an ErrorInfo with its reason and the domain `a2a-protocol.org`.
  always: true
- id: rest-error-body
  level: must
  at: "11.6"
  text: On HTTP+JSON, an error's body is a google.rpc.Status whose code is the HTTP status.
  always: true

# The data model and the bindings
- id: data-model
  level: must
  at: "4"
  legacy: "6"
  text: Objects have the fields and types of the schema, and exactly one member of each choice.
  always: true
- id: required-fields
  level: must
  at: "5.7"
  legacy: "6"
  text: REQUIRED fields are present and set.
  always: true
- id: camel-case
  level: must
  at: "5.5"
  legacy: "6"
  text: JSON field names are camelCase.
  always: true
- id: enum-names
  level: must
  at: "5.5"
  legacy: "6"
  text: Enums are written by the names that the schema gives them.
  always: true
- id: timestamps
  level: must
  at: 5.6.1
  legacy: "6.2"
  text: Timestamps are ISO 8601; in 1.0, in UTC with a `Z`.
  always: true
- id: utf-8
  level: must
  at: 14.1.1
  legacy: "3.2"
  text: JSON is UTF-8.
  always: true
- id: content-intact
  level: must
  at: 4, 4.1.6
  legacy: "6.5"
  text: Text, bytes, URLs and data pass through the agent unchanged.
- id: bindings-agree
  level: must
  at: "5.1"
  legacy: 3.4.1
  text: Every binding gives the same operations, results and errors.
- id: jsonrpc-envelope
  level: must
  at: 9.1, 9.3
  legacy: "6.11"
  text: A JSON-RPC response is `application/json`, and has the version, the request's id, and a result or an error.
  always: true
- id: jsonrpc-errors
  level: must
  at: "9.5"
  legacy: "8.1"
  text: Bad JSON, a bad request and an unknown method get the standard JSON-RPC codes.
- id: grpc-service
  level: must
  at: "10.1"
  legacy: 3.2.2
  text: gRPC serves A2AService, in the protobuf of the spec.
  always: true
- id: rest-json
  level: must
  at: "11.1"
  legacy: 3.2.3
  text: HTTP+JSON answers with a JSON media type.
  always: true
- id: rest-routes
  level: must
  at: 11.3, 11.5
  legacy: 3.5.3
  text: HTTP+JSON serves the spec's paths, and reads camelCase, percent-encoded query parameters.
- id: custom-bindings
  level: must
  at: 5.4, 5.8, 12, 12.1, 12.2, 12.3, 12.4, 12.5, 12.6, 12.7, 13.4
  text: A custom binding is complete, equivalent, documented, and declared under a URI of its own.
  unseen: the suite speaks only the three standard bindings.

# Security
- id: authentication
  level: must
  at: 3.3.2, 5.1, 7.4, 14.1.1
  legacy: "4.4"
  text: An agent that declares authentication refuses missing and invalid credentials, on every binding.
- id: extended-authentication
  level: must
  at: "13.3"
  legacy: "7.10"
  text: The extended card is given only to an authenticated caller.
- id: task-isolation
  level: must
  at: 3.1.8, 3.3.2, 13.1
  text: A caller can neither read nor change another caller's task or push configs.
- id: list-isolation
  level: must
  at: 3.1.4, 13.1
  text: ListTasks returns only the caller's tasks, with or without filters.
- id: permissions
  level: must
  at: 3.3.2, 13.3
  text: A caller who lacks a permission gets an authorization error, and no privileged part of the extended card.
  unseen: which permissions exist is the agent's own policy.
- id: checks-come-first
  level: must
  at: "13.1"
  text: Authorization is checked before any query that could reveal a resource.
  unseen: the order of work inside the agent does not show; the answers are checked under `task-isolation`.
- id: tls
  level: must
  at: 7.1, 13.4
  text: A production deployment uses TLS.
  unseen: the suite cannot tell production from a test deployment. It does verify the certificate of an HTTPS agent.
- id: secrets
  level: must
  at: 13.4, 14.1.1
  text: Credentials and personal data are kept secret, kept out of logs, and handled as the law requires.
  unseen: storage and logs are not exposed.
- id: content-sanitized
  level: must
  at: 14.1.1
  text: Users' content is sanitized, and file references are validated against request forgery.
  unseen: it depends on what the agent does with content, and the suite hands an agent no address that is not its own.

# Recommended
- id: card-caching
  level: should
  at: 8.6.1
  text: The card has `Cache-Control` with a `max-age`, and an `ETag`.
- id: card-versions
  level: should
  at: "3.6"
  text: The card gives versions as Major.Minor.
- id: card-addresses
  level: should
  at: 4.4.6
  text: The card advertises addresses that a client can call, and gRPC as `host:port`.
- id: unknown-fields
  level: should
  at: "5.7"
  text: Unknown fields in a request are ignored.
- id: unknown-extension
  level: should
  at: 4.6.3
  text: An extension that the agent does not know is ignored.
- id: history-omitted
  level: should
  at: 3.2.4
  text: With `historyLength` 0, the `history` field is left out.
- id: message-context
  level: should
  at: 4.1.4
  text: An agent's message names its context.
- id: auth-required-messages
  level: should
  at: 7.6.1
  text: A task in AUTH_REQUIRED accepts messages.
- id: required-validated
  level: should
  at: "5.7"
  legacy: "8.1"
  text: A request that lacks a REQUIRED field is refused.
- id: negative-history
  level: should
  at: 3.3.2, 6.5
  text: A negative `historyLength` is refused.
- id: invalid-params-code
  level: should
  at: 3.3.2, 9.5
  legacy: "8.1"
  text: Bad parameters get the code for invalid parameters, and not a more general one.
- id: validation-names-field
  level: should
  at: 3.3.2, 9.5, 11.6
  text: A validation error names the parameter at fault.
- id: jsonrpc-error-info
  level: should
  at: "9.5"
  text: A JSON-RPC error has an ErrorInfo.
- id: rest-media-type
  level: should
  at: "11.1"
  text: HTTP+JSON accepts and answers `application/a2a+json`.
- id: version-query
  level: should
  at: 3.6.1
  text: The version may be given as a query parameter.
- id: stream-pauses
  level: should
  at: "11.7"
  text: On HTTP+JSON, the stream of a send closes when the task needs input.
- id: failure-reported
  level: should
  at: 3.3.2
  legacy: "8.1"
  text: An agent that crashes gives a prompt error or a FAILED task.
- id: push-media-type
  level: should
  at: 4.3.3
  text: A notification is `application/a2a+json`.
- id: push-retry
  level: should
  at: "13.2"
  text: A delivery that fails is tried again.
- id: push-url-validated
  level: should
  at: "13.2"
  text: A webhook that is not a URL is refused.
- id: push-private
  level: should
  at: "13.2"
  text: Webhooks at private addresses are refused.
  unseen: an operator may allow any address, and must allow the suite's own.
- id: auth-challenge
  level: should
  at: 3.3.2, 7.4
  legacy: "4.4"
  text: Missing credentials get the binding's authentication error, on HTTP with a challenge.
- id: not-found-hides
  level: should
  at: 3.3.2
  text: Another caller's task gets the same error as one that does not exist.

# Optional
- id: card-conditional
  level: may
  at: "8.6"
  text: A conditional request for an unchanged card gets 304.
- id: proto-json-input
  level: may
  at: "5.5"
  text: Requests may use the other spellings of ProtoJSON.
- id: exact-numbers
  level: may
  at: 4.1.6
  legacy: 6.5.3
  text: On JSON bindings, integers in data stay integers, of any size.
- id: history-kept
  level: may
  at: "3.7"
  legacy: "6.1"
  text: A task's history keeps the client's messages, in order.
- id: messages-while-working
  level: may
  at: 3.3.3
  text: A message to a running task is kept, or refused.
- id: subscribe-through-pause
  level: may
  at: 3.1.6
  text: A subscription stays open while its task waits for input.
- id: versions-agree
  level: may
  at: 3.6.2
  legacy: 3.4.1
  text: A task made in one version can be read in the other.
- id: jsonrpc-batches
  level: may
  at: "9.1"
  legacy: "6.11"
  text: JSON-RPC batches are answered, or refused whole.
- id: push-token
  level: may
  at: 4.3.1
  legacy: "6.8"
  text: A notification carries the config's token in `X-A2A-Notification-Token`.

# Clients
- id: client-version
  level: must
  at: 3.6.1
  text: A client sends `A2A-Version` with each request.
  always: true
- id: client-requests
  level: must
  at: 5.3, 9.3, 11.3, 11.5
  text: A client makes each call as its binding spells it, with all of its parameters.
  always: true
- id: client-interface
  level: must
  at: 8.3.2
  text: A client takes the first interface that it supports, at its URL.
- id: client-tenant
  level: must
  at: 8.3.2
  text: A client sends the tenant of the interface that it took, and no other.
- id: client-results
  level: must
  at: "4"
  text: A client reads every kind of result and part.
- id: client-errors
  level: must
  at: 3.3.2, 5.4
  text: A client tells each error from the others.
- id: client-streams
  level: must
  at: 3.5.2, 9.4.2, 11.7
  text: A client yields a stream's events in order, however they are framed or split.
- id: client-stream-errors
  level: must
  at: 3.3.2
  text: A client reports an error that refuses or ends a stream.
- id: client-cut-streams
  level: must
  at: 3.1.2
  text: A client does not take a stream that broke for one that ended.
- id: client-unfinished-streams
  level: should
  at: 3.1.2, 3.5.2
  text: When a stream closes on a task that is still working, a client subscribes again or fails.
- id: client-unknown-fields
  level: should
  at: "5.7"
  text: A client ignores unknown fields.
- id: client-proto-json
  level: should
  at: 5.5, 5.6.1
  text: A client reads the other spellings of ProtoJSON.
- id: client-large-events
  level: may
  at: 3.5.2
  text: A client reads an event of several megabytes.
