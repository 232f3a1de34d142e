//! The JSON-RPC binding of A2A 1.0 (§9) and 0.3.
//!
//! The feature `server` gives `router`, and `client` gives `JsonRpcTransport`. Both only translate:
//! every rule of the protocol is behind [`A2aService`](a2akit_core::A2aService).

#[cfg(feature = "client")]
mod client;
#[cfg(feature = "server")]
mod request;
#[cfg(feature = "server")]
mod server;

#[cfg(feature = "client")]
pub use a2akit_http::client::{FoundCard, Sender, discover};
#[cfg(feature = "server")]
pub use a2akit_http::server::{CardOptions, card_router};
#[cfg(feature = "client")]
pub use client::JsonRpcTransport;
#[cfg(feature = "server")]
pub use server::router;

/// Reads a member so that null differs from absent.
#[cfg(any(feature = "client", feature = "server"))]
fn present<'de, D: serde::Deserializer<'de>>(
    input: D,
) -> Result<Option<&'de serde_json::value::RawValue>, D::Error> {
    serde::Deserialize::deserialize(input).map(Some)
}
