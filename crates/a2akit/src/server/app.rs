//! A server's routes, apart from any listener.

use std::sync::Arc;
use std::{fmt, io};

use a2akit_core::{A2aService, Binding, Budget};
use a2akit_engine_base::Engine;
use axum::Router;
use axum::routing::get;
use http::StatusCode;
use tower::ServiceExt;

use super::Server;
use super::advertise::{Advertise, is_loopback, parse_base};
use super::readiness::Readiness;

/// A started engine and its routes, to mount in your own server.
///
/// ```
/// # use a2akit::prelude::*;
/// # async fn hello(_: Request, turn: Turn) -> Result<Outcome> { Ok(turn.reply("Hello")) }
/// # #[tokio::main]
/// # async fn main() -> Result<()> {
/// let agent = Server::new(AgentCard::new("Hello", "Greets you"), hello).build()?;
/// let site: axum::Router = axum::Router::new().nest_service("/agent", agent.router());
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct App {
    service: Arc<dyn A2aService>,
    engine: Option<Engine>,
    pub(super) budget: Budget,
    http: Router,
    grpc: Option<Router>,
}

impl App {
    /// `listening` is the URL of the listener, where that can be advertised.
    pub(super) fn new(mut server: Server, listening: Option<String>) -> io::Result<Self> {
        if let Some(flaw) = &server.flaw {
            return Err(io::Error::new(io::ErrorKind::InvalidInput, flaw.message()));
        }
        #[cfg(feature = "server")]
        let cors = server.exposure.cors()?;
        let scheme = server.exposure.scheme();
        let proxies = server.exposure.proxies.clone();
        // Behind a proxy, the listener's address is not the one that clients reach.
        let listening = listening.filter(|_| proxies.is_empty());
        let budget = server.divide_memory();
        #[cfg(feature = "mcp")]
        let mcp = server.mcp_plan()?;
        let Server { source, memory, settings, bindings, public_url, wrappers, .. } = server;
        let is_listener = public_url.is_none();
        let base = public_url.or(listening).as_deref().map(parse_base).transpose()?;
        #[cfg(feature = "metrics")]
        let settings =
            server.metrics.into_iter().fold(settings, a2akit_engine_base::Settings::observer);
        let versions = settings.versions.served.clone();
        let (inner, engine) = source.start(memory, settings);
        let replace = engine.is_none();
        let advertise = Arc::new(Advertise {
            inner,
            base: base.clone(),
            is_loopback: is_listener && base.as_ref().is_some_and(is_loopback),
            scheme,
            proxies,
            versions,
            bindings: bindings.clone(),
            added: server.interfaces,
            replace,
        });
        let service = Readiness::wrap(advertise.clone(), wrappers);
        #[cfg(feature = "auth")]
        let (service, jwks) = super::signing::sign(service, server.exposure.keys, base.as_ref())?;

        let probe = service.clone();
        let ready = async move || match probe.ready().await {
            Ok(()) => (StatusCode::OK, "ready\n".to_owned()),
            Err(error) => (StatusCode::SERVICE_UNAVAILABLE, format!("{}\n", error.message())),
        };
        let mut cards = a2akit_http::server::CardOptions::default();
        if server.agentcore {
            cards.schemes = a2akit_core::v03::SchemeForm::Typeless;
        }
        let http = a2akit_http::server::card_router(service.clone(), cards);
        let http = http.merge(super::catalog::router(service.clone(), advertise));
        #[cfg(feature = "auth")]
        let http = http.merge(jwks);
        let mut app =
            Self { http: http.route("/ready", get(ready)), grpc: None, service, engine, budget };
        for binding in bindings {
            let service = app.service.clone();
            match binding {
                #[cfg(feature = "jsonrpc")]
                Binding::JsonRpc => {
                    app.http = app.http.merge(a2akit_jsonrpc::router(service, server.limits))
                }
                #[cfg(feature = "rest")]
                Binding::Rest => {
                    let mut options = a2akit_rest::Options::default();
                    options.python_bytes = server.python_bytes;
                    app.http = app.http.merge(a2akit_rest::router(service, server.limits, options));
                }
                #[cfg(feature = "grpc")]
                Binding::Grpc => {
                    let grpc = a2akit_grpc::GrpcServer::new(service).limits(server.limits);
                    app.grpc = Some(grpc.python_bytes(server.python_bytes).router());
                }
                _ => {}
            }
        }
        #[cfg(feature = "mcp")]
        if let Some(mcp) = mcp {
            app.http = mcp.into_router(&app)?.merge(app.http);
        }
        #[cfg(feature = "agentcore")]
        if server.agentcore {
            let engine = app.engine.clone();
            let busy = move || engine.as_ref().is_some_and(|engine| engine.running() > 0);
            app.http = a2akit_agentcore::host::adapt(app.http, busy);
        }
        #[cfg(feature = "server")]
        if let Some(cors) = cors {
            app.http = app.http.layer(cors);
        }
        for make in server.routes {
            let added = make(&app);
            app.http = super::routes::merge(app.http, added, server.limits)?;
        }
        app.http = server.only_routes.unwrap_or(app.http);
        Ok(app)
    }

    /// Every route. Under a prefix, mount it with `nest_service`; the card then has that prefix.
    pub fn router(&self) -> Router {
        let app = self.clone();
        Router::new().fallback_service(tower::service_fn(
            move |mut request: axum::extract::Request| {
                request.extensions_mut().insert(app.budget.clone());
                app.route(request.headers()).clone().oneshot(request)
            },
        ))
    }

    /// The service behind the routes, for mounting one binding alone or a binding of your own.
    pub fn service(&self) -> Arc<dyn A2aService> {
        self.service.clone()
    }

    /// The engine, unless the server was made [for a service](Server::for_service). Shut it down
    /// before your server exits.
    pub fn engine(&self) -> Option<&Engine> {
        self.engine.as_ref()
    }

    /// By content type, so that a wrong path gets the "not found" of its own binding.
    pub(super) fn route(&self, headers: &http::HeaderMap) -> &Router {
        let content_type = headers.get(http::header::CONTENT_TYPE);
        let is_grpc = content_type.is_some_and(|it| it.as_bytes().starts_with(b"application/grpc"));
        self.grpc.as_ref().filter(|_| is_grpc).unwrap_or(&self.http)
    }
}

impl fmt::Debug for App {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("App").field("has_engine", &self.engine.is_some()).finish_non_exhaustive()
    }
}
