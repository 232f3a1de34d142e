//! Every kind of error, with its form on each binding: §5.4, and the categories of §3.3.2.

macro_rules! error_kinds {
    ($($(#[$doc:meta])* $kind:ident = $reason:literal, $jsonrpc:literal, $grpc:ident, $http:literal;)*) => {
        /// What went wrong, the same on every binding.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum ErrorKind { $($(#[$doc])* $kind,)* }

        impl ErrorKind {
            /// Every kind. Where several share a code, the first is what that code means.
            pub const ALL: &[Self] = &[$(Self::$kind,)*];

            /// The `reason` of its `google.rpc.ErrorInfo`.
            pub fn reason(self) -> &'static str {
                match self { $(Self::$kind => $reason,)* }
            }

            /// The JSON-RPC error code.
            pub fn jsonrpc_code(self) -> i32 {
                match self { $(Self::$kind => $jsonrpc,)* }
            }

            /// The gRPC status code.
            pub fn grpc_code(self) -> i32 {
                match self { $(Self::$kind => $grpc,)* }
            }

            /// The name of the gRPC status code, which REST errors carry as `status`.
            pub fn grpc_name(self) -> &'static str {
                match self { $(Self::$kind => stringify!($grpc),)* }
            }

            /// The HTTP status on REST.
            pub fn http_status(self) -> u16 {
                match self { $(Self::$kind => $http,)* }
            }
        }
    };
}

const INVALID_ARGUMENT: i32 = 3;
const DEADLINE_EXCEEDED: i32 = 4;
const NOT_FOUND: i32 = 5;
const PERMISSION_DENIED: i32 = 7;
const RESOURCE_EXHAUSTED: i32 = 8;
const FAILED_PRECONDITION: i32 = 9;
const UNIMPLEMENTED: i32 = 12;
const INTERNAL: i32 = 13;
const UNAVAILABLE: i32 = 14;
const UNAUTHENTICATED: i32 = 16;

// A2A keeps -32001 to -32099 for itself, so our own kinds share -32000 and differ by reason.
error_kinds! {
    /// No such task or push config, or it is another caller's.
    TaskNotFound = "TASK_NOT_FOUND", -32001, NOT_FOUND, 404;
    /// The task has already ended.
    TaskNotCancelable = "TASK_NOT_CANCELABLE", -32002, FAILED_PRECONDITION, 400;
    /// The agent has no webhooks.
    PushNotificationNotSupported = "PUSH_NOTIFICATION_NOT_SUPPORTED", -32003, FAILED_PRECONDITION, 400;
    /// The agent, or the task in its state, does not allow the operation.
    UnsupportedOperation = "UNSUPPORTED_OPERATION", -32004, FAILED_PRECONDITION, 400;
    /// The agent does not take a part's media type.
    ContentTypeNotSupported = "CONTENT_TYPE_NOT_SUPPORTED", -32005, INVALID_ARGUMENT, 400;
    /// The agent's answer breaks the protocol.
    InvalidAgentResponse = "INVALID_AGENT_RESPONSE", -32006, INTERNAL, 500;
    /// The agent declares an extended card and has none.
    ExtendedAgentCardNotConfigured = "EXTENDED_AGENT_CARD_NOT_CONFIGURED", -32007, FAILED_PRECONDITION, 400;
    /// The request lacks an extension that the agent requires.
    ExtensionSupportRequired = "EXTENSION_SUPPORT_REQUIRED", -32008, FAILED_PRECONDITION, 400;
    /// The protocol version is not served.
    VersionNotSupported = "VERSION_NOT_SUPPORTED", -32009, FAILED_PRECONDITION, 400;
    /// A field is missing or wrong.
    InvalidParams = "INVALID_PARAMS", -32602, INVALID_ARGUMENT, 400;
    /// The request's envelope is wrong.
    InvalidRequest = "INVALID_REQUEST", -32600, INVALID_ARGUMENT, 400;
    /// The body is not JSON.
    Parse = "PARSE_ERROR", -32700, INVALID_ARGUMENT, 400;
    /// No such method or route.
    MethodNotFound = "METHOD_NOT_FOUND", -32601, UNIMPLEMENTED, 404;
    /// The agent failed.
    Internal = "INTERNAL_ERROR", -32603, INTERNAL, 500;
    /// Credentials are missing or bad.
    Unauthenticated = "UNAUTHENTICATED", -32000, UNAUTHENTICATED, 401;
    /// The caller may not do this.
    PermissionDenied = "PERMISSION_DENIED", -32000, PERMISSION_DENIED, 403;
    /// A limit refused the request before it ran. Try again later.
    RateLimited = "RATE_LIMITED", -32000, RESOURCE_EXHAUSTED, 429;
    /// A body or task is past its size limit.
    TooLarge = "TOO_LARGE", -32600, RESOURCE_EXHAUSTED, 413;
    /// The agent cannot answer now. The request may have run.
    Unavailable = "UNAVAILABLE", -32603, UNAVAILABLE, 503;
    /// No answer came in time. The request may have run.
    Timeout = "DEADLINE_EXCEEDED", -32603, DEADLINE_EXCEEDED, 504;
    /// A client could not connect, so the request was not sent.
    Unreachable = "UNREACHABLE", -32603, UNAVAILABLE, 502;
    /// A client's connection broke. The request may have run.
    Transport = "TRANSPORT_ERROR", -32603, UNAVAILABLE, 502;
}

impl ErrorKind {
    /// The kind with this `ErrorInfo` reason. A client tries this before any code.
    pub fn from_reason(reason: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|kind| kind.reason() == reason)
    }

    /// The kind that a JSON-RPC code stands for, if it stands for one.
    pub fn from_jsonrpc_code(code: i32) -> Option<Self> {
        Self::ALL.iter().copied().find(|kind| kind.jsonrpc_code() == code && code != -32000)
    }

    /// The likeliest kind for a gRPC status that gives no reason.
    pub fn from_grpc_code(code: i32) -> Self {
        match code {
            INVALID_ARGUMENT => Self::InvalidParams,
            FAILED_PRECONDITION | UNIMPLEMENTED => Self::UnsupportedOperation,
            INTERNAL => Self::Internal,
            _ => Self::ALL
                .iter()
                .copied()
                .find(|kind| kind.grpc_code() == code)
                .unwrap_or(Self::Internal),
        }
    }

    /// The likeliest kind for an HTTP status that gives no reason.
    pub fn from_http_status(status: u16) -> Self {
        match status {
            400 | 422 => Self::InvalidParams,
            401 => Self::Unauthenticated,
            403 => Self::PermissionDenied,
            404 => Self::TaskNotFound,
            405 | 501 => Self::UnsupportedOperation,
            408 | 504 => Self::Timeout,
            413 => Self::TooLarge,
            415 => Self::ContentTypeNotSupported,
            429 => Self::RateLimited,
            502 | 503 => Self::Unavailable,
            _ => Self::Internal,
        }
    }

    /// Whether a later try could succeed with the request unchanged.
    pub fn is_transient(self) -> bool {
        use ErrorKind::*;
        matches!(self, RateLimited | Unavailable | Timeout | Unreachable | Transport)
    }
}
