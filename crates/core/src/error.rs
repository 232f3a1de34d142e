//! The one error type of the protocol, and its `google.rpc` details.

use std::fmt;
use std::time::Duration;

use serde_json::{Value, json};

use crate::{ErrorKind, ResponseMeta};

/// A result whose error is a protocol [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

const MAX_TEXT_BYTES: usize = 64 << 10;

const ERROR_INFO: &str = "type.googleapis.com/google.rpc.ErrorInfo";
const BAD_REQUEST: &str = "type.googleapis.com/google.rpc.BadRequest";
const RETRY_INFO: &str = "type.googleapis.com/google.rpc.RetryInfo";

/// An error that any binding can carry. Match on its [`kind`](Self::kind).
#[derive(Clone, Debug)]
pub struct Error(Box<Inner>);

#[derive(Clone, Debug)]
struct Inner {
    kind: ErrorKind,
    message: String,
    field: Option<String>,
    retry_after: Option<Duration>,
    code: Option<i32>,
    task_id: Option<String>,
    meta: ResponseMeta,
}

impl Error {
    /// The `domain` of every `ErrorInfo`.
    pub const DOMAIN: &str = "a2a-protocol.org";

    /// An error whose message says what was wrong. The message goes to the peer, cut at 64 KiB.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Box::new(Inner {
            kind,
            message: bounded(message.into()),
            field: None,
            retry_after: None,
            code: None,
            task_id: None,
            meta: ResponseMeta::default(),
        }))
    }

    /// Invalid params, for the field at a JSON path such as `message.parts[0]`.
    pub fn invalid(field: impl Into<String>, problem: impl fmt::Display) -> Self {
        let field = field.into();
        Self::new(ErrorKind::InvalidParams, format!("{field}: {problem}")).with_field(field)
    }

    /// The error for a task that is missing, or that belongs to someone else.
    pub fn task_not_found(id: &str) -> Self {
        Self::new(ErrorKind::TaskNotFound, format!("task {id:?} was not found"))
    }

    /// The error for a message that holds more than `limit` values.
    #[doc(hidden)]
    pub fn too_many_values(limit: usize) -> Self {
        Self::new(ErrorKind::TooLarge, format!("the message is over the limit of {limit} values"))
    }

    /// Rebuilds a peer's error from its details: an array of `google.rpc` objects, or one.
    ///
    /// A known `ErrorInfo` reason decides the kind; without one it is `fallback`.
    pub fn from_details(fallback: ErrorKind, message: impl Into<String>, details: &Value) -> Self {
        let mut error = Self::new(fallback, message);
        for detail in details.as_array().map_or(std::slice::from_ref(details), Vec::as_slice) {
            if let Some(kind) = detail["reason"].as_str().and_then(ErrorKind::from_reason) {
                error.0.kind = kind;
            }
            if let Some(field) = detail["fieldViolations"][0]["field"].as_str() {
                error.0.field = Some(field.into());
            }
            let delay = detail["retryDelay"].as_str().and_then(|delay| {
                Duration::try_from_secs_f64(delay.strip_suffix('s')?.parse().ok()?).ok()
            });
            error.0.retry_after = delay.or(error.0.retry_after);
        }
        error
    }

    /// Its `google.rpc` details, as ProtoJSON: `ErrorInfo`, then `BadRequest` and `RetryInfo`.
    pub fn details(&self) -> Vec<Value> {
        let info =
            json!({"@type": ERROR_INFO, "reason": self.kind().reason(), "domain": Self::DOMAIN});
        let field = self.field().map(|field| {
            let violation = json!({"field": field, "description": self.message()});
            json!({"@type": BAD_REQUEST, "fieldViolations": [violation]})
        });
        let retry = self.retry_after().map(|delay| {
            json!({"@type": RETRY_INFO, "retryDelay": format!("{:.3}s", delay.as_secs_f64())})
        });
        [Some(info), field, retry].into_iter().flatten().collect()
    }

    /// Names the field at fault.
    pub fn with_field(mut self, field: impl Into<String>) -> Self {
        self.0.field = Some(bounded(field.into()));
        self
    }

    /// Says how long to wait before another try.
    pub fn with_retry_after(mut self, delay: Duration) -> Self {
        self.0.retry_after = Some(delay);
        self
    }

    /// Records the code that a peer sent.
    pub fn with_peer_code(mut self, code: i32) -> Self {
        self.0.code = Some(code);
        self
    }

    /// Names the task that a client was following.
    #[doc(hidden)]
    pub fn with_task_id(mut self, id: impl Into<String>) -> Self {
        self.0.task_id = Some(id.into());
        self
    }

    /// What kind of error this is.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// What was wrong, for people. From a peer, it is untrusted.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The JSON path of the field at fault.
    pub fn field(&self) -> Option<&str> {
        self.0.field.as_deref()
    }

    /// How long to wait before another try.
    pub fn retry_after(&self) -> Option<Duration> {
        self.0.retry_after
    }

    /// The JSON-RPC code, gRPC code or HTTP status that a peer sent.
    pub fn peer_code(&self) -> Option<i32> {
        self.0.code
    }

    /// The task that a client was following, such as when a send timed out. It may still be running.
    pub fn task_id(&self) -> Option<&str> {
        self.0.task_id.as_deref()
    }

    /// The headers and extensions that go with the error.
    pub fn meta(&self) -> &ResponseMeta {
        &self.0.meta
    }

    /// The same, to change: an authenticator puts its challenge here.
    pub fn meta_mut(&mut self) -> &mut ResponseMeta {
        &mut self.0.meta
    }
}

/// An error may quote its request, and is then written out several times over.
fn bounded(mut text: String) -> String {
    if text.len() > MAX_TEXT_BYTES {
        text.truncate(text.floor_char_boundary(MAX_TEXT_BYTES));
        text.shrink_to_fit();
    }
    text
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.0.message, self.0.kind.reason())
    }
}

impl std::error::Error for Error {}
