//! The one-port server, and its settings.

mod activity;
#[cfg(feature = "admin")]
mod admin;
mod advertise;
#[cfg(feature = "agentcore")]
mod agentcore;
#[cfg_attr(
    not(any(feature = "jsonrpc", feature = "rest", feature = "grpc")),
    allow(unused, reason = "a server of MCP alone mounts no A2A binding")
)]
mod app;
mod catalog;
mod connection;
mod cork;
#[cfg(feature = "server")]
mod cors;
mod exchange;
mod exposure;
mod gateway;
#[cfg(feature = "mcp")]
mod mcp;
mod memory;
mod readiness;
mod routes;
mod running;
#[cfg(feature = "auth")]
mod signing;
mod slots;
#[cfg(feature = "server")]
mod tls;

use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

use a2akit_core::{A2aService, AgentCard, AgentInterface, Binding, Limits};
use a2akit_engine_base::store::Store;
use a2akit_engine_base::{Agent, Executor, Settings, Tenants};
use tokio::net::{TcpListener, ToSocketAddrs};

pub use self::app::App;
pub use self::running::Running;
use crate::Wrapper;

type Start = Box<dyn FnOnce(Arc<dyn Store>, Settings) -> a2akit_engine_base::Engine + Send>;

enum Source {
    Agents(Start),
    Service(Arc<dyn A2aService>),
}

/// Serves agents on one port: every binding, the card, the catalog, `/ready`, and gRPC health and reflection.
///
/// ```no_run
/// # use a2akit::prelude::*;
/// # async fn hello(_: Request, turn: Turn) -> Result<Outcome> { Ok(turn.reply("Hello")) }
/// # async fn run() -> Result<()> {
/// let agent = Agent::new(AgentCard::new("Hello", "Greets you"), hello).concurrency(64, 1000);
/// Server::host(agent).public_url("https://hello.example.com").serve("0.0.0.0:9000").await?;
/// # Ok(()) }
/// ```
#[must_use]
pub struct Server {
    source: Source,
    memory: memory::Memory,
    settings: Settings,
    limits: Limits,
    bindings: Vec<Binding>,
    interfaces: Vec<AgentInterface>,
    routes: Vec<routes::MakeRoutes>,
    /// These take the place of all others.
    only_routes: Option<axum::Router>,
    public_url: Option<String>,
    agentcore: bool,
    #[cfg(feature = "mcp")]
    mcp: Option<a2akit_mcp::Options>,
    python_bytes: bool,
    drain: Duration,
    wrappers: Vec<Wrapper>,
    exposure: exposure::Exposure,
    /// Apart from the settings, which may be replaced later.
    #[cfg(feature = "metrics")]
    metrics: Vec<crate::telemetry::Metrics>,
    /// Why it must not start.
    flaw: Option<a2akit_core::Error>,
}

impl Server {
    /// A server for one agent with the default rules.
    pub fn new(card: AgentCard, executor: impl Executor) -> Self {
        Self::host(Agent::new(card, executor))
    }

    /// A server for one [`Agent`], or for many behind [`Tenants`].
    pub fn host(agents: impl Tenants) -> Self {
        let flaw = agents.check().err();
        let start =
            |store, settings| a2akit_engine_base::Engine::with_store(agents, store, settings);
        Self { flaw, ..Self::from_source(Source::Agents(Box::new(start))) }
    }

    /// A server for any service, such as an engine that exists already, or a client: that makes a
    /// transparent gateway, which adds no isolation between callers.
    ///
    /// Add middleware with [`wrap`](Self::wrap), so that it cannot hide the service's readiness.
    pub fn for_service(service: Arc<dyn A2aService>) -> Self {
        Self::from_source(Source::Service(service))
    }

    fn from_source(source: Source) -> Self {
        Self {
            source,
            memory: memory::Memory::default(),
            settings: Settings::default(),
            limits: Limits::default(),
            bindings: crate::compiled_bindings(),
            interfaces: Vec::new(),
            routes: Vec::new(),
            only_routes: None,
            public_url: None,
            agentcore: false,
            #[cfg(feature = "mcp")]
            mcp: None,
            python_bytes: false,
            drain: Duration::from_secs(20),
            wrappers: Vec::new(),
            exposure: Default::default(),
            #[cfg(feature = "metrics")]
            metrics: Vec::new(),
            flaw: None,
        }
    }

    /// Where tasks are kept. Default: a [`MemoryStore`](crate::store::MemoryStore).
    pub fn store(mut self, store: Arc<dyn Store>) -> Self {
        self.memory.store = Some(store);
        self
    }

    /// The engine's settings, among them the versions served.
    pub fn settings(mut self, settings: Settings) -> Self {
        self.settings = settings;
        self
    }

    /// Sizes and waits on the wire.
    pub fn limits(mut self, limits: Limits) -> Self {
        self.limits = limits;
        self
    }

    /// Serves only these bindings, and lists only them in the card. Default: all that are compiled in.
    pub fn bindings(mut self, bindings: &[Binding]) -> Self {
        self.bindings.retain(|binding| bindings.contains(binding));
        self
    }

    /// Lists one more interface in every card, after the others: a binding that you serve yourself,
    /// say. In a tenant's card it gets that tenant, unless it names one or is of version 0.3.
    pub fn interface(mut self, interface: AgentInterface) -> Self {
        self.interfaces.push(interface);
        self
    }

    /// The URL that the card advertises. Default: the listener's address, or where that is
    /// `0.0.0.0` or unknown, the host that each request names.
    ///
    /// A URL with a path offers no gRPC, whose clients cannot be given a prefix. A card that lists
    /// its own interfaces is served as it is.
    pub fn public_url(mut self, url: impl Into<String>) -> Self {
        self.public_url = Some(url.into());
        self
    }

    /// On 0.3 REST and gRPC, puts base64 text in a file's bytes field, as the Python SDKs do.
    pub fn python_bytes(mut self, on: bool) -> Self {
        self.python_bytes = on;
        self
    }

    /// How long a shutdown lets running turns finish. Default 20 s.
    pub fn drain(mut self, drain: Duration) -> Self {
        self.drain = drain;
        self
    }

    /// Adds middleware, which every binding then passes through. The last added is outermost.
    ///
    /// It need not pass on [`ready`](A2aService::ready): the server asks the engine itself too.
    /// Unless it passes on [`catalog`](A2aService::catalog), no named tenant is listed.
    pub fn wrap(
        mut self,
        wrap: impl FnOnce(Arc<dyn A2aService>) -> Arc<dyn A2aService> + Send + 'static,
    ) -> Self {
        self.wrappers.push(Box::new(wrap));
        self
    }

    /// Measures its calls, as [middleware](Self::wrap), and its engine, as an observer.
    #[cfg(feature = "metrics")]
    pub fn metrics(mut self, metrics: &crate::telemetry::Metrics) -> Self {
        let metrics = metrics.clone();
        self.metrics.push(metrics.clone());
        self.wrap(move |service| metrics.wrap(service))
    }

    /// Starts the engine without listening, to mount in your own axum server. It needs a runtime.
    pub fn build(self) -> io::Result<App> {
        App::new(self, None)
    }

    /// Listens and serves in the background, until the result is shut down or dropped.
    pub async fn bind(self, address: impl ToSocketAddrs) -> io::Result<Running> {
        Running::start(self, TcpListener::bind(address).await?)
    }

    /// Listens and serves until Ctrl-C or SIGTERM, and then shuts down gracefully.
    pub async fn serve(self, address: impl ToSocketAddrs) -> io::Result<()> {
        self.bind(address).await?.until_signal().await
    }
}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Server")
            .field("bindings", &self.bindings)
            .field("versions", &self.settings.versions)
            .field("limits", &self.limits)
            .finish_non_exhaustive()
    }
}

impl Source {
    fn start(
        self,
        memory: memory::Memory,
        settings: Settings,
    ) -> (Arc<dyn A2aService>, Option<a2akit_engine_base::Engine>) {
        match self {
            Self::Service(inner) => {
                (Arc::new(gateway::Gateway { inner, versions: settings.versions }), None)
            }
            Self::Agents(start) => {
                let engine = start(memory.into_store(), settings);
                (Arc::new(engine.clone()), Some(engine))
            }
        }
    }
}
