//! The host's own routes, on the agents' port and under its limits.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};

use a2akit_core::{Limits, Meter, Version};
use a2akit_http::JSON;
use a2akit_http::server::{error_response, read_bytes, status_json};
use axum::Router;
use axum::extract::{DefaultBodyLimit, Request, State};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::Response;

use super::{App, Server};

/// Makes routes once the engine has started.
pub(super) type MakeRoutes = Box<dyn FnOnce(&App) -> Router + Send>;

impl Server {
    /// Serves routes of your own beside the agent's, with the same TLS, [limits](Self::limits) and
    /// graceful shutdown. `make` is given the started [`App`], and so its [engine](App::engine).
    ///
    /// The agent's authenticator and CORS do not apply: guard these routes yourself. A route that
    /// clashes with one of the server's is an error when the server starts.
    ///
    /// ```no_run
    /// # use a2akit::prelude::*;
    /// use axum::{Router, routing::get};
    ///
    /// # async fn hello(_: Request, turn: Turn) -> Result<Outcome> { Ok(turn.reply("Hello")) }
    /// let server = Server::new(AgentCard::new("Hello", "Greets you"), hello).routes(|app| {
    ///     let engine = app.engine().cloned().expect("this server hosts an agent");
    ///     Router::new().route("/busy", get(async move || engine.running().to_string()))
    /// });
    /// ```
    pub fn routes(mut self, make: impl FnOnce(&App) -> Router + Send + 'static) -> Self {
        self.routes.push(Box::new(make));
        self
    }
}

/// The server's routes with the host's beside them.
pub(super) fn merge(ours: Router, hosts: Router, limits: Limits) -> io::Result<Router> {
    let hosts = hosts
        // axum's own limit of 2 MB would otherwise override a larger one of ours.
        .layer(DefaultBodyLimit::disable())
        .layer(from_fn_with_state(limits, read_within_limits));
    // axum has no way to report a clash but a panic.
    catch_unwind(AssertUnwindSafe(|| hosts.merge(ours))).map_err(|panic| {
        let cause = panic.downcast_ref::<String>().map_or("no cause is given", String::as_str);
        let problem = format!("an added route clashes with another: {cause}");
        io::Error::new(io::ErrorKind::InvalidInput, problem)
    })
}

/// The handler gets the bytes as they were sent, so that it can check a signature over them.
async fn read_within_limits(
    State(limits): State<Limits>,
    request: Request,
    next: Next,
) -> Response {
    let (mut head, body) = request.into_parts();
    let meter = Meter::attach(&mut head.extensions);
    match read_bytes(&meter, &head.headers, body, &limits).await {
        Ok(bytes) => next.run(Request::from_parts(head, bytes.into())).await,
        Err(error) => {
            error_response(&error, Version::default(), JSON, status_json(&error).to_string())
        }
    }
}
