//! Serve and call Agent2Agent (A2A) agents.
//!
//! One executor is served over JSON-RPC, HTTP+JSON and gRPC, in A2A 1.0 and 0.3, on one port. The
//! client reads an agent's card and picks the binding and version.
//!
//! ```
//! use a2akit::prelude::*;
//!
//! async fn hello(request: Request, turn: Turn) -> Result<Outcome> {
//!     Ok(turn.reply(format!("Hello, {}!", request.text())))
//! }
//!
//! # #[tokio::main]
//! # async fn main() -> Result<()> {
//! let server = Server::new(AgentCard::new("Hello", "Greets you"), hello).bind("127.0.0.1:0").await?;
//! let client = Client::connect(server.url()).await?;
//! assert_eq!(client.send("world").await?.text(), "Hello, world!");
//! # Ok(()) }
//! ```
//!
//! | Feature | Adds | Default |
//! |---|---|---|
//! | `server`, `client` | `Server` with the engine; `Client`. Both together add `Relay` | yes |
//! | `lean-server` | `server` without TLS, push, CORS, compressed requests or typed input. It needs no C compiler | part of `server` |
//! | `jsonrpc`, `rest`, `grpc` | That binding, for each side that is on | yes |
//! | `auth` | Authenticators, client credentials, signed cards, and `webhook` | yes |
//! | `agentcore` | Hosting on, and calling, Amazon Bedrock AgentCore | yes |
//! | `sigv4` | Signing AgentCore calls with AWS credentials | no |
//! | `admin` | The operator's API and console: `admin`, and `Server::for_admin` | no |
//! | `sqlite`, `postgres` | `SqlStore` | no |
//! | `mcp` | `Server::mcp`, which serves every agent as an MCP tool | no |
//! | `logs`, `otlp`, `metrics` | See [`telemetry`] | no |
//! | `test-kit` | `store::kit`, which checks a store of your own | no |

#[cfg(feature = "client")]
mod client;
#[cfg(all(feature = "client", feature = "server"))]
mod relay;
#[cfg(feature = "lean-server")]
mod server;
pub mod telemetry;
#[cfg(any(feature = "client", feature = "server", feature = "otlp"))]
pub mod tls;
#[cfg(all(feature = "server", feature = "auth"))]
mod webhook;

#[cfg(feature = "admin")]
pub use a2akit_admin as admin;
#[cfg(feature = "agentcore")]
pub use a2akit_agentcore as agentcore;
#[cfg(feature = "auth")]
pub use a2akit_auth as auth;
pub use a2akit_core::*;
#[cfg(feature = "server")]
pub use a2akit_engine_base::Skill;
#[cfg(feature = "lean-server")]
pub use a2akit_engine_base::{
    Agent, AllowedHost, ArtifactWriter, CallerLimits, Cause, Engine, Executor, ExecutorError,
    MethodCall, Observation, Observer, Outcome, Request, Settings, SignalError, Signaled,
    TenantMap, Tenants, Turn, TurnScope, Work, store,
};
#[cfg(feature = "grpc")]
pub use a2akit_grpc as grpc;
#[cfg(feature = "jsonrpc")]
pub use a2akit_jsonrpc as jsonrpc;
#[cfg(feature = "mcp")]
pub use a2akit_mcp as mcp;
#[cfg(feature = "rest")]
pub use a2akit_rest as rest;
#[cfg(any(feature = "sqlite", feature = "postgres"))]
#[doc(hidden)]
pub use a2akit_sql::Finding;
#[cfg(any(feature = "sqlite", feature = "postgres"))]
pub use a2akit_sql::{Migrated, Migration, SqlOptions, SqlStore};
#[cfg(feature = "client")]
pub use client::{Client, ClientBuilder, Conversation, TaskStream};
#[cfg(all(feature = "client", feature = "server"))]
pub use relay::{Relay, Relayed};
#[cfg(feature = "lean-server")]
pub use server::{App, Running, Server};
#[cfg(all(feature = "server", feature = "auth"))]
pub use webhook::webhook;

/// What an agent or a caller needs most. Its `Result` is the executor's, which takes any error.
pub mod prelude {
    pub use a2akit_core::{
        AgentCard, AgentSkill, Artifact, ErrorKind, Event, Message, Part, SendMessageResponse,
        Task, TaskState, async_trait,
    };
    #[cfg(feature = "lean-server")]
    pub use a2akit_engine_base::{Agent, Cause, Executor, Outcome, Request, Result, Turn, Work};

    #[cfg(feature = "client")]
    pub use crate::Client;
    #[cfg(feature = "lean-server")]
    pub use crate::Server;
}

/// Wraps a service in middleware.
#[cfg(any(feature = "client", feature = "lean-server"))]
type Wrapper =
    Box<dyn FnOnce(std::sync::Arc<dyn A2aService>) -> std::sync::Arc<dyn A2aService> + Send>;

/// The bindings whose features are on, in the order that a card lists them.
#[cfg(any(feature = "client", feature = "lean-server"))]
fn compiled_bindings() -> Vec<Binding> {
    let compiled = [cfg!(feature = "jsonrpc"), cfg!(feature = "rest"), cfg!(feature = "grpc")];
    Binding::ALL.iter().zip(compiled).filter_map(|(binding, on)| on.then_some(*binding)).collect()
}
