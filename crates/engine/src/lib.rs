//! Runs A2A executors: the task lifecycle, the event log, stores and push delivery.
//!
//! An [`Engine`] is an `A2aService`, so any binding can serve it, and a test can call it with no
//! socket:
//!
//! ```
//! use a2akit_core::{A2aService, AgentCard, CallContext};
//! use a2akit_engine::{Agent, Engine, Outcome, Request, Result, Turn};
//!
//! async fn hello(request: Request, turn: Turn) -> Result<Outcome> {
//!     Ok(turn.reply(format!("Hello, {}!", request.text())))
//! }
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> a2akit_core::Result<()> {
//! let engine = Engine::new(Agent::new(AgentCard::new("Hello", "Greets you"), hello));
//! let reply = engine.send_message(CallContext::default(), "world".into()).await?;
//! assert_eq!(reply.value.text(), "Hello, world!");
//! # Ok(()) }
//! ```

// The source is in `base`. This crate has always had push delivery, whatever its features, so only
// a crate below it can leave that out for a lean server.
pub use a2akit_engine_base::*;
