//! The limits that every binding enforces alike.

use std::time::Duration;

/// How deeply the JSON of a data part or of metadata may nest.
///
/// Protobuf decoders stop at 100 levels of messages, and each JSON object takes three.
pub const MAX_DEPTH: usize = 30;

/// Sizes and waits on the wire, for servers and clients.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// The largest request that a server reads. Default 32 MiB.
    pub request_bytes: usize,
    /// The most JSON values in a request, since a tiny one takes hundreds of bytes once decoded. On
    /// gRPC the count is an estimate that errs towards admitting. Default 262,144.
    pub request_values: usize,
    /// The most calls in a JSON-RPC batch. Default 64.
    pub batch_calls: usize,
    /// How long a new connection may take to send its first headers. Default 10 s.
    pub header_timeout: Duration,
    /// How long it may take to send each later request's. Default 75 s, which outlasts the 60 s for
    /// which load balancers keep an idle connection.
    pub idle_timeout: Duration,
    /// How long a client may leave a reply unread before it is disconnected. Default 5 minutes.
    pub stall_timeout: Duration,
    /// How long a client may take to send its body. Default 60 s.
    pub body_timeout: Duration,
    /// How long a stream is silent before a heartbeat. Default 15 s.
    pub heartbeat: Duration,
    /// The largest reply or event that a client reads. A JSON escape counts as one byte. Default
    /// 224 MiB, which is room for a task of 128 MiB in base64.
    pub reply_bytes: usize,
    /// The most JSON values in one, counted as for a request. Default 9,437,184.
    pub reply_values: usize,
    /// About the largest task that a client puts together from a stream. Default 160 MiB.
    pub stream_bytes: usize,
    /// The largest card that a client reads. Default 1 MiB.
    pub card_bytes: usize,
    /// How long a client waits for a connection. Default 10 s.
    pub connect_timeout: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            request_bytes: 32 << 20,
            request_values: 1 << 18,
            batch_calls: 64,
            header_timeout: Duration::from_secs(10),
            idle_timeout: Duration::from_secs(75),
            stall_timeout: Duration::from_secs(300),
            body_timeout: Duration::from_secs(60),
            heartbeat: Duration::from_secs(15),
            reply_bytes: 224 << 20,
            reply_values: 9 << 20,
            stream_bytes: 160 << 20,
            card_bytes: 1 << 20,
            connect_timeout: Duration::from_secs(10),
        }
    }
}
