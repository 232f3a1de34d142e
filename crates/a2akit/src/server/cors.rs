//! Letting pages of other origins call.

use std::io;
use std::time::Duration;

use http::{HeaderName, HeaderValue, Method};
use tower_http::cors::{AllowHeaders, AllowOrigin, CorsLayer};

use super::Server;
use super::exposure::Exposure;

/// The response headers that a page's script needs to read.
const EXPOSED: [&str; 6] = [
    "a2a-extensions",
    "x-a2a-extensions",
    "etag",
    "retry-after",
    "www-authenticate",
    "mcp-session-id",
];

impl Server {
    /// Lets pages from an origin such as `https://app.example.com`, or from any with `*`, call the
    /// HTTP bindings. They may send credentials in headers, but no cookies. Default: none may.
    pub fn cors(mut self, origin: impl Into<String>) -> Self {
        self.exposure.origins.push(origin.into());
        self
    }
}

impl Exposure {
    pub(super) fn cors(&self) -> io::Result<Option<CorsLayer>> {
        let allowed = match &self.origins[..] {
            [] => return Ok(None),
            all if all.iter().any(|origin| origin == "*") => AllowOrigin::any(),
            all => {
                AllowOrigin::list(all.iter().map(|it| origin(it)).collect::<io::Result<Vec<_>>>()?)
            }
        };
        let layer = CorsLayer::new()
            .allow_origin(allowed)
            .allow_methods([Method::GET, Method::POST, Method::DELETE])
            .allow_headers(AllowHeaders::mirror_request())
            .expose_headers(EXPOSED.map(HeaderName::from_static))
            .max_age(Duration::from_secs(600));
        Ok(Some(layer))
    }
}

/// As a browser writes it, whatever the case, default port or final slash.
fn origin(text: &str) -> io::Result<HeaderValue> {
    let url = url::Url::parse(text).ok().filter(|it| it.origin().is_tuple() && it.path() == "/");
    url.and_then(|url| url.origin().ascii_serialization().parse().ok()).ok_or_else(|| {
        let problem = format!("the CORS origin {text:?} is not *, or like https://app.example.com");
        io::Error::new(io::ErrorKind::InvalidInput, problem)
    })
}
