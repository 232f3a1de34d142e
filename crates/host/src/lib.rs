//! Hosts programs, workers and other agents as A2A agents. It is `a2akit serve` as a library.

mod card;
#[cfg(feature = "config")]
mod config;
#[cfg(feature = "config")]
#[doc(hidden)]
pub mod flags;
#[cfg(feature = "config")]
mod host;
mod json;
mod output;
mod program;
mod shell;
mod worker;

#[cfg(feature = "config")]
pub use host::Host;
pub use program::Program;
pub use worker::{Supervisor, Worker, Workers};
