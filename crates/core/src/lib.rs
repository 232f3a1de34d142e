//! The Agent2Agent (A2A) protocol, with no I/O: its types, errors, versions and task state
//! machine, and the [`A2aService`] trait that every engine, binding and client meets at.
//!
//! A binding of your own needs only this crate. It decodes a call, makes it and encodes the
//! answer; every rule of the protocol is behind the trait.
//!
//! ```
//! use a2akit_core::{A2aService, Answer, Call, CallContext, Result};
//! use futures_util::TryStreamExt;
//!
//! /// Answers a line such as `GetTask {"id":"…"}` with lines of JSON.
//! async fn answer(agent: &dyn A2aService, line: &str) -> Result<Vec<serde_json::Value>> {
//!     let (method, json) = line.split_once(' ').unwrap_or((line, "{}"));
//!     let call = Call::from_json(method.parse()?, json.as_bytes())?;
//!     match agent.call(CallContext::default(), call).await?.value {
//!         Answer::Stream(items) => {
//!             items.map_ok(|item| serde_json::json!(item.event)).try_collect().await
//!         }
//!         answer => Ok(vec![serde_json::json!(answer)]),
//!     }
//! }
//! ```
//!
//! "§" refers to the A2A 1.0 specification.

#[macro_use]
mod protojson;

mod auth;
mod budget;
mod card_check;
mod catalog;
#[doc(hidden)]
pub mod causes;
#[doc(hidden)]
pub mod codec;
mod content_size;
mod context;
mod error;
mod error_kind;
mod extension;
mod fold;
pub mod json;
mod limits;
mod model;
mod operation;
mod question;
mod service;
#[doc(hidden)]
pub mod split;
#[doc(hidden)]
pub mod tolerant;
#[doc(hidden)]
pub mod v03;
mod validate;
mod version;
mod weight;
mod write_json;

pub use async_trait::async_trait;
pub use auth::{Authenticator, Caller, Credentials};
pub use budget::Budget;
#[doc(hidden)]
pub use budget::{
    Account, Charge, Compression, Gathered, Incoming, Intake, Mending, Meter, Outgoing, Payer,
};
pub use bytes::Bytes;
pub use card_check::CardCheck;
pub use catalog::{Catalog, CatalogEntry};
#[doc(hidden)]
pub use content_size::ContentSize;
pub use context::{CallContext, Peer, Reply, ResponseMeta};
pub use error::{Error, Result};
pub use error_kind::ErrorKind;
pub use extension::ExtensionRequest;
pub use fold::{Illegal, apply};
pub use limits::{Limits, MAX_DEPTH};
pub use model::*;
pub use operation::{Answer, Call, Operation};
pub use question::Question;
pub use service::{A2aService, EventStream, StreamItem};
#[doc(hidden)]
pub use validate::validate_metadata;
pub use version::{Binding, Version, VersionPolicy, select_interface};
#[doc(hidden)]
pub use weight::Weight;
#[doc(hidden)]
pub use write_json::WriteJson;

/// What our HTTP and gRPC clients call themselves. Firewalls block requests that name no agent.
#[doc(hidden)]
pub const USER_AGENT: &str = concat!("a2akit/", env!("CARGO_PKG_VERSION"));
