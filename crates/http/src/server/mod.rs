//! Reading requests and writing responses.

mod body;
mod card;
mod encoding;
mod sse;

use std::convert::Infallible;

use a2akit_core::{CallContext, Error, Outgoing, ResponseMeta, Result, Version};
use axum::body::Body;
use axum::response::Response;
use bytes::Bytes;
use futures_util::stream;
use http::header::{CONTENT_LENGTH, CONTENT_TYPE, RETRY_AFTER};
use http::{HeaderValue, StatusCode};
use serde_json::{Value, json};

pub use body::{read_bytes, read_json};
pub use card::{CardOptions, card_router, keep_http_interfaces, wants_http_card};
pub use sse::{Encoder, stream_response};

/// The version that a request asks for, if that can be read. The service refuses one that cannot.
pub fn asked_version(context: &CallContext) -> Option<Version> {
    context.requested_version()?.parse().ok()
}

/// Percent-decodes one segment of a path, which holds `field`.
pub fn decode_segment(field: &str, segment: &str) -> Result<String> {
    let text = percent_encoding::percent_decode_str(segment).decode_utf8();
    text.map(Into::into).map_err(|_| Error::invalid(field, "is not UTF-8 in the path"))
}

/// A 200 response with the headers of `meta`.
pub fn response(
    meta: &ResponseMeta,
    version: Version,
    content_type: &'static str,
    body: impl Into<Body>,
) -> Response {
    let mut response = Response::new(body.into());
    *response.headers_mut() = meta.response_headers(version);
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}

/// Gives a response the whole of `parts` as its body, one after another.
pub fn with_body(mut response: Response, parts: impl IntoIterator<Item = Outgoing>) -> Response {
    let mut pieces = parts.into_iter().flat_map(|mut part| std::iter::from_fn(move || part.pop()));
    let first = pieces.next().unwrap_or_default();
    let Some(second) = pieces.next() else { return response.map(|_| first.into()) };
    let pieces: Vec<_> = [first, second].into_iter().chain(pieces).collect();
    let length: usize = pieces.iter().map(Bytes::len).sum();
    response.headers_mut().insert(CONTENT_LENGTH, length.into());
    response.map(|_| Body::from_stream(stream::iter(pieces.into_iter().map(Ok::<_, Infallible>))))
}

/// A response with an error's status and headers, `Retry-After` among them.
pub fn error_response(
    error: &Error,
    version: Version,
    content_type: &'static str,
    body: impl Into<Body>,
) -> Response {
    let mut response = response(error.meta(), version, content_type, body);
    *response.status_mut() = StatusCode::from_u16(error.kind().http_status())
        .unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    if let Some(delay) = error.retry_after() {
        response.headers_mut().insert(RETRY_AFTER, (delay.as_secs_f64().ceil() as u64).into());
    }
    response
}

/// An error as a `google.rpc.Status` (§11.6).
pub fn status_json(error: &Error) -> Value {
    json!({"error": {
        "code": error.kind().http_status(),
        "status": error.kind().grpc_name(),
        "message": error.message(),
        "details": error.details(),
    }})
}
