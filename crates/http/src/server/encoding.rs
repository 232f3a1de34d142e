//! The `Content-Encoding` of a request.

use a2akit_core::{Compression, Error, ErrorKind, Result};
use http::HeaderMap;
use http::header::CONTENT_ENCODING;

/// How a request's body is compressed, if it is.
pub(super) fn compression(headers: &HeaderMap) -> Result<Option<Compression>> {
    let lists = headers.get_all(CONTENT_ENCODING).into_iter();
    let mut names = lists
        .flat_map(|list| list.as_bytes().split(|byte| *byte == b','))
        .map(|name| String::from_utf8_lossy(name.trim_ascii()).to_ascii_lowercase())
        .filter(|name| !name.is_empty() && name != "identity");
    match (names.next().as_deref(), names.next()) {
        (None, _) => Ok(None),
        (Some("gzip" | "x-gzip"), None) => Ok(Some(Compression::Gzip)),
        (Some("deflate"), None) => Ok(Some(Compression::Deflate)),
        (Some(name), None) => Err(unsupported(&format!("{name:.32}"))),
        (Some(_), Some(_)) => Err(unsupported("with several layers")),
    }
}

fn unsupported(what: &str) -> Error {
    let problem = format!("Content-Encoding {what} is not supported; use gzip, deflate or none");
    Error::new(ErrorKind::InvalidRequest, problem)
}
