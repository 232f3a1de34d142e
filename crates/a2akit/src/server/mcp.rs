//! Serving every agent as an MCP tool, on the agents' port.

use std::io;

use a2akit_core::{CallContext, Limits, Result, Version, async_trait};
use a2akit_engine_base::Engine;
use a2akit_mcp::Options;
use a2akit_mcp::http::{SignIn, Site};
use axum::Router;
use futures_util::FutureExt;
use ipnet::IpNet;
use url::Url;

use super::advertise::{parse_base, requested_base};
use super::{App, Server};

impl Server {
    /// Also serves every agent as an MCP tool at `/mcp`, to the same callers and under the same
    /// limits. The server does not start if a tenant is named `mcp`.
    ///
    /// ```no_run
    /// # use a2akit::prelude::*;
    /// # async fn hello(_: Request, turn: Turn) -> Result<Outcome> { Ok(turn.reply("Hello")) }
    /// # async fn run() -> Result<()> {
    /// let server = Server::new(AgentCard::new("Hello", "Greets you"), hello);
    /// server.mcp(Default::default()).serve("127.0.0.1:9000").await?;
    /// # Ok(()) }
    /// ```
    pub fn mcp(mut self, options: Options) -> Self {
        self.mcp = Some(options);
        self
    }

    pub(super) fn mcp_plan(&self) -> io::Result<Option<McpPlan>> {
        let Some(options) = self.mcp.clone() else { return Ok(None) };
        let site = ServerSite {
            engine: None,
            limits: self.limits,
            version: self.settings.versions.served.iter().copied().max().unwrap_or_default(),
            public_url: self.public_url.as_deref().map(parse_base).transpose()?,
            scheme: self.exposure.scheme(),
            proxies: self.exposure.proxies.clone(),
            allows_any_origin: self.exposure.origins.iter().any(|it| it == "*"),
            origins: self.exposure.origins.iter().filter_map(|it| it.parse().ok()).collect(),
        };
        Ok(Some(McpPlan { options, site }))
    }
}

/// The endpoint's settings, before the engine has started.
pub(super) struct McpPlan {
    options: Options,
    site: ServerSite,
}

impl McpPlan {
    pub(super) fn into_router(mut self, app: &App) -> io::Result<Router> {
        // Tenants that must be looked up elsewhere cannot be waited for here.
        let tenants = app.engine().and_then(|engine| engine.tenants().listed().now_or_never());
        if tenants.and_then(Result::ok).is_some_and(|names| names.iter().any(|it| it == "mcp")) {
            let problem = "a tenant cannot be named \"mcp\" while MCP is served at /mcp";
            return Err(io::Error::new(io::ErrorKind::InvalidInput, problem));
        }
        self.site.engine = app.engine().cloned();
        Ok(a2akit_mcp::http::router(app.service(), self.options, self.site))
    }
}

struct ServerSite {
    engine: Option<Engine>,
    limits: Limits,
    version: Version,
    public_url: Option<Url>,
    scheme: &'static str,
    proxies: Vec<IpNet>,
    allows_any_origin: bool,
    origins: Vec<Url>,
}

#[async_trait]
impl Site for ServerSite {
    fn limits(&self) -> &Limits {
        &self.limits
    }

    fn version(&self) -> Version {
        self.version
    }

    fn base_url(&self, context: &CallContext) -> Option<Url> {
        self.public_url.clone().or_else(|| requested_base(self.scheme, &self.proxies, context))
    }

    fn allows_origin(&self, origin: &Url) -> bool {
        let mut allowed = self.origins.iter().chain(&self.public_url);
        self.allows_any_origin || allowed.any(|it| it.origin() == origin.origin())
    }

    async fn sign_in(&self) -> Result<SignIn> {
        let mut sign_in = SignIn::default();
        let Some(tenants) = self.engine.as_ref().map(Engine::tenants) else { return Ok(sign_in) };
        for tenant in tenants.listed().await? {
            let Some(agent) = tenants.agent(&tenant).await? else { continue };
            let issuers = agent.issuers();
            if !issuers.is_empty() {
                let required = agent.card().security_requirements.iter();
                let scopes = required.flat_map(|it| it.schemes.values()).flat_map(|it| &it.list);
                sign_in.scopes.extend(scopes.cloned());
                sign_in.issuers.extend(issuers);
            }
        }
        Ok(sign_in)
    }
}
