//! The Agent2Agent (A2A) protocol, with no I/O: its types, errors, versions and task state
//! machine, and the [`A2aService`] trait that every engine, binding and client meets at.
//!
//! "§" refers to the A2A 1.0 specification.

#[macro_use]
mod protojson;

mod auth;
mod context;
mod error;
mod error_kind;
mod fold;
pub mod json;
mod limits;
mod model;
mod operation;
mod service;
pub mod v03;
mod validate;
mod version;

pub use async_trait::async_trait;
pub use auth::{Authenticator, Caller, Credentials};
pub use context::{CallContext, Peer, Reply, ResponseMeta};
pub use error::{Error, Result};
pub use error_kind::ErrorKind;
pub use fold::{Illegal, apply};
pub use limits::{Limits, MAX_DEPTH};
pub use model::*;
pub use operation::{Answer, Call, Operation};
pub use service::{A2aService, EventStream, StreamItem};
pub use version::{Binding, Version, VersionPolicy, select_interface};
