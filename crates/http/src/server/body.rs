//! Reading a request's body, within the limits of size, time and memory.

use a2akit_core::{Error, ErrorKind, Limits, Meter, Result, json};
use axum::body::Body;
use bytes::Bytes;
use http::HeaderMap;
use http::header::{CONTENT_LENGTH, CONTENT_TYPE, ORIGIN};
use http_body::Body as _;
use http_body_util::BodyExt;

use super::encoding::compression;
use crate::{A2A_JSON, JSON, names};

/// Reads a JSON body, or an empty one, and decodes it with `decode`. It may be compressed.
pub async fn read_json<T: Send + 'static>(
    meter: &Meter,
    headers: &HeaderMap,
    body: Body,
    limits: &Limits,
    decode: impl FnOnce(&[u8]) -> T + Send + 'static,
) -> Result<T> {
    let mut body = read_bytes(meter, headers, body, limits).await?;
    if !body.is_empty() {
        check_type(headers)?;
        if let Some(how) = compression(headers)? {
            body = meter.inflate(body, how, limits.request_bytes).await?;
        }
    }
    let values = limits.request_values;
    meter.decode(crate::without_bom(body), move |body| json::weigh(body, values), decode).await
}

/// Reads any body as it was sent.
pub async fn read_bytes(
    meter: &Meter,
    headers: &HeaderMap,
    mut body: Body,
    limits: &Limits,
) -> Result<Bytes> {
    let limit = limits.request_bytes;
    let too_large =
        || Error::new(ErrorKind::TooLarge, format!("the request is larger than {limit} bytes"));
    let unread = |why| Error::new(ErrorKind::InvalidRequest, format!("the request's body {why}"));
    let announced = headers.get(CONTENT_LENGTH).and_then(|it| it.to_str().ok()?.parse().ok());
    let announced = announced.or(body.size_hint().exact());
    if announced.is_some_and(|length| length > limit as u64) {
        return Err(too_large());
    }
    let reading = async {
        let mut incoming = meter.incoming(announced.map(|length| length as usize));
        while let Some(frame) = body.frame().await {
            let frame = frame.map_err(|error| unread(format!("could not be read: {error}")))?;
            let Ok(chunk) = frame.into_data() else { continue };
            if incoming.length() + chunk.len() > limit {
                return Err(too_large());
            }
            incoming.push(chunk);
        }
        incoming.finish()
    };
    let read = tokio::time::timeout(limits.body_timeout, reading).await;
    read.map_err(|_| unread(format!("did not arrive within {:?}", limits.body_timeout)))?
}

fn check_type(headers: &HeaderMap) -> Result<()> {
    // A web page can post any other type, or none, to another origin without asking first.
    let is_json = match headers.get(CONTENT_TYPE) {
        None => !headers.contains_key(ORIGIN),
        named => names(named, JSON) || names(named, A2A_JSON),
    };
    if !is_json {
        let problem = format!("Content-Type must be {JSON} or {A2A_JSON}");
        return Err(Error::new(ErrorKind::ContentTypeNotSupported, problem));
    }
    Ok(())
}
