//! The source of `a2akit-engine`, which is the crate to depend on.
//!
//! Without the feature `full` it has no push delivery and no typed input, and so needs no TLS.

#![cfg_attr(not(feature = "full"), allow(dead_code, reason = "only the lean build leaves any"))]

mod access;
mod agent;
mod artifact;
mod background;
mod catalog;
mod engine;
mod entrance;
mod executor;
mod follow;
mod load;
mod lookup;
mod media;
mod methods;
#[cfg(doctest)]
mod misuse;
mod neighbours;
mod observer;
#[doc(hidden)]
pub mod operator;
mod ops;
mod pause;
mod quota;
mod request;
mod run;
mod settings;
mod shared;
mod signal;
mod size_limits;
pub mod store;
mod task;
mod tenant_map;
#[cfg(test)]
mod tests;
mod turn;
#[cfg(feature = "full")]
mod typed;

pub use agent::{Agent, Tenants};
pub use artifact::ArtifactWriter;
pub use background::AllowedHost;
#[doc(hidden)]
pub use background::WebhookSender;
pub use engine::Engine;
pub use executor::{Executor, ExecutorError, Outcome, Result};
pub use methods::MethodCall;
pub use observer::{Observation, Observer};
pub use quota::CallerLimits;
pub use request::{Request, TurnScope};
pub use settings::Settings;
pub use signal::{SignalError, Signaled};
pub use task::Cause;
pub use tenant_map::TenantMap;
pub use turn::{Turn, Work};
#[cfg(feature = "full")]
pub use typed::Skill;
