//! The HTTP+JSON binding of A2A 1.0 (§11) and 0.3.
//!
//! The feature `server` gives `router`, and `client` gives `RestTransport`. Both only translate:
//! every rule of the protocol is behind [`A2aService`](a2akit_core::A2aService).

#[cfg(feature = "client")]
mod client;
#[cfg(feature = "server")]
mod route;
#[cfg(feature = "server")]
mod server;

#[cfg(feature = "client")]
pub use a2akit_http::client::{FoundCard, Sender, discover};
#[cfg(feature = "server")]
pub use a2akit_http::server::{CardOptions, card_router};
#[cfg(feature = "client")]
pub use client::RestTransport;
#[cfg(feature = "server")]
pub use server::router;

/// 0.3 has no error frame, so a broken stream ends with a failed status. This key of its metadata
/// holds the error, and tells our client that the stream failed and not the task.
#[cfg(any(feature = "client", feature = "server"))]
const STREAM_ERROR: &str = "a2akit/error";

/// What the path of an extension's method starts with. No tenant's name has a colon.
#[cfg(any(feature = "client", feature = "server"))]
const EXTENSION: &str = "extension:";

/// Settings of a server or client.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Options {
    /// Whether a file's bytes in 0.3 are base64 twice over, as the Python SDKs have them. Off by
    /// default, as the schema and the JS SDK have them.
    pub python_bytes: bool,
}
