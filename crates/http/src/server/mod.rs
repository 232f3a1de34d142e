//! Reading requests and writing responses.

mod card;
mod encoding;
mod sse;

use std::error::Error as _;

use a2akit_core::{CallContext, Error, ErrorKind, Limits, ResponseMeta, Result, Version};
use axum::body::Body;
use axum::response::Response;
use bytes::Bytes;
use http::header::{CONTENT_LENGTH, CONTENT_TYPE, ORIGIN, RETRY_AFTER};
use http::{HeaderMap, HeaderValue, StatusCode};
use serde_json::{Value, json};

pub use card::{CardOptions, card_router, keep_http_interfaces, wants_http_card};
pub use sse::{Encoder, stream_response};

use self::encoding::Encoding;
use crate::{A2A_JSON, JSON, names};

/// Reads a JSON body, or an empty one, within the limits of size and time. It may be compressed.
pub async fn read_body(headers: &HeaderMap, body: Body, limits: &Limits) -> Result<Bytes> {
    let body = read_bytes(headers, body, limits).await?;
    if body.is_empty() {
        return Ok(body);
    }
    // A web page can post any other type, or none, to another origin without asking first.
    let is_json = match headers.get(CONTENT_TYPE) {
        None => !headers.contains_key(ORIGIN),
        named => names(named, JSON) || names(named, A2A_JSON),
    };
    if !is_json {
        let problem = format!("Content-Type must be {JSON} or {A2A_JSON}");
        return Err(Error::new(ErrorKind::ContentTypeNotSupported, problem));
    }
    let body = match Encoding::of(headers)? {
        Some(encoding) => encoding.inflate(&body, limits.request_bytes)?,
        None => body,
    };
    a2akit_core::json::check_values(&body, limits.request_values)?;
    Ok(crate::without_bom(body))
}

/// Reads any body as it was sent, within the limits of size and time.
pub async fn read_bytes(headers: &HeaderMap, body: Body, limits: &Limits) -> Result<Bytes> {
    let limit = limits.request_bytes;
    let too_large =
        || Error::new(ErrorKind::TooLarge, format!("the request is larger than {limit} bytes"));
    let length = headers.get(CONTENT_LENGTH).and_then(|length| length.to_str().ok()?.parse().ok());
    if length.is_some_and(|length: u64| length > limit as u64) {
        return Err(too_large());
    }
    let unread = |why| Error::new(ErrorKind::InvalidRequest, format!("the request's body {why}"));
    tokio::time::timeout(limits.body_timeout, axum::body::to_bytes(body, limit))
        .await
        .map_err(|_| unread(format!("did not arrive within {:?}", limits.body_timeout)))?
        .map_err(|error| match error.source() {
            Some(cause) if cause.is::<http_body_util::LengthLimitError>() => too_large(),
            _ => unread(format!("could not be read: {error}")),
        })
}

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
