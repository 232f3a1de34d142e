//! The gRPC binding of the Agent2Agent (A2A) protocol (§10), in versions 1.0 and 0.3.
//!
//! With the feature `server`, [`GrpcServer`] serves any [`a2akit_core::A2aService`]. With `client`,
//! [`GrpcTransport`] is such a service, backed by a remote agent.
//!
//! Protobuf carries every JSON number as a double. Whole ones are read back as integers, so
//! integers are exact up to 2^53 and rounded beyond it; send larger ones as strings.
//!
//! Version 0.3 has no tenants and no `ListTasks`, and reads a history length of 0 as unset.
//! The rest of what it lacks travels in metadata.

#![cfg(any(feature = "server", feature = "client"))]
// Each side uses half of the codec.
#![cfg_attr(not(all(feature = "server", feature = "client")), allow(dead_code))]

#[cfg(feature = "client")]
mod client;
mod codec;
mod framing;
#[cfg(feature = "server")]
mod server;
mod status;

#[rustfmt::skip]
#[allow(clippy::all, dead_code, deprecated, unreachable_pub)]
mod generated {
    pub(crate) mod v03;
    pub(crate) mod v10;
}

#[cfg(feature = "client")]
pub use client::{GrpcTransport, GrpcTransportBuilder};
#[cfg(feature = "server")]
pub use server::{GrpcServer, GrpcService};
