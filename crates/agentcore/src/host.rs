//! What the platform asks of a container: its address, `/ping`, and errors as HTTP 200.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::UNIX_EPOCH;

use axum::Router;
use axum::response::Response;
use http::header::CONTENT_TYPE;
use http::{Method, StatusCode};
use parking_lot::Mutex;

/// Port 9000, or `A2A_PORT`. As with AWS's own helper, it is on every interface only in a
/// container, which `/.dockerenv` or `DOCKER_CONTAINER` shows, and on loopback elsewhere.
pub fn address() -> io::Result<SocketAddr> {
    let port = variable("A2A_PORT").map_or(Ok(9000), |text| {
        let problem = format!("A2A_PORT is {text:?}, which is not a port number");
        text.parse().map_err(|_| io::Error::new(io::ErrorKind::InvalidInput, problem))
    })?;
    let contained =
        variable("DOCKER_CONTAINER").is_some() || std::path::Path::new("/.dockerenv").exists();
    Ok((if contained { Ipv4Addr::UNSPECIFIED } else { Ipv4Addr::LOCALHOST }, port).into())
}

/// `AGENTCORE_RUNTIME_URL`, which is what the card must advertise.
pub fn public_url() -> Option<String> {
    variable("AGENTCORE_RUNTIME_URL")
}

fn variable(name: &str) -> Option<String> {
    let value = std::env::var(name).ok()?;
    Some(value.trim().to_owned()).filter(|value| !value.is_empty())
}

/// Adds `/ping` to JSON-RPC routes, and gives their errors the status 200: the platform would
/// replace any other with a 424 of its own. The instance is kept alive while it is `busy`.
#[doc(hidden)]
pub fn adapt(routes: Router, busy: impl Fn() -> bool + Clone + Send + Sync + 'static) -> Router {
    let now = || UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
    let last = Arc::new(Mutex::new((false, now())));
    let ping = async move || {
        let (was_busy, since) = &mut *last.lock();
        // A new time on every ping would defeat the idle timeout.
        if std::mem::replace(was_busy, busy()) != *was_busy {
            *since = now();
        }
        let status = if *was_busy { "HealthyBusy" } else { "Healthy" };
        let body = format!(r#"{{"status":"{status}","time_of_last_update":{since}}}"#);
        ([(CONTENT_TYPE, "application/json")], body)
    };
    routes.layer(axum::middleware::map_response(as_200)).route("/ping", axum::routing::get(ping))
}

async fn as_200(method: Method, mut response: Response) -> Response {
    let is_json = response.headers().get(CONTENT_TYPE).is_some_and(|it| it == "application/json");
    if method == Method::POST && is_json {
        *response.status_mut() = StatusCode::OK;
    }
    response
}
