//! Reading the one message of a request, within the limits of size, time and memory.

use a2akit_core::{Compression, Error, ErrorKind, Limits, Meter, Result};
use bytes::Bytes;
use http_body_util::BodyExt;
use tokio::time::timeout;
use tonic::body::Body;
use tonic::codec::CompressionEncoding;

use crate::framing::{PREFIX_BYTES, over_the_limit};

/// tonic's reader is not used here: it reserves whatever length is announced, and charges nobody.
pub(super) async fn read_message(
    meter: &Meter,
    body: Body,
    encoding: Option<CompressionEncoding>,
    limits: &Limits,
) -> Result<Bytes> {
    let reading = timeout(limits.body_timeout, read(meter, body, limits.request_bytes));
    let (flag, message) = reading.await.map_err(|_| too_slow(limits))??;
    let how = match (flag, encoding) {
        (0, _) => return Ok(message),
        (1, Some(CompressionEncoding::Gzip)) => Compression::Gzip,
        (1, Some(CompressionEncoding::Deflate)) => Compression::Deflate,
        (1, _) => return Err(bad_body("it has the compression flag, but no grpc-encoding")),
        _ => return Err(bad_body(&format!("its compression flag is {flag}, not 0 or 1"))),
    };
    meter.inflate(message, how, limits.request_bytes).await
}

pub(super) fn too_slow(limits: &Limits) -> Error {
    let problem = format!("the request took over {:?} to send", limits.body_timeout);
    Error::new(ErrorKind::Timeout, problem)
}

/// The compression flag, and the message as it was sent.
async fn read(meter: &Meter, mut body: Body, limit: usize) -> Result<(u8, Bytes)> {
    let mut prefix = [0; PREFIX_BYTES];
    let mut filled = 0;
    let mut chunk = Bytes::new();
    while filled < PREFIX_BYTES {
        let missing = || if filled == 0 { not_one_message() } else { cut_short() };
        chunk = next_chunk(&mut body).await?.ok_or_else(missing)?;
        let taken = chunk.split_to(chunk.len().min(PREFIX_BYTES - filled));
        prefix[filled..][..taken.len()].copy_from_slice(&taken);
        filled += taken.len();
    }
    let [flag, length @ ..] = prefix;
    let length = u32::from_be_bytes(length) as usize;
    if length > limit {
        return Err(over_the_limit(limit));
    }

    let mut incoming = meter.incoming(Some(length));
    loop {
        if incoming.length() + chunk.len() > length {
            return Err(not_one_message());
        }
        incoming.push(chunk);
        match next_chunk(&mut body).await? {
            Some(next) => chunk = next,
            None if incoming.length() < length => return Err(cut_short()),
            None => return Ok((flag, incoming.finish()?)),
        }
    }
}

/// Only trailers are not data, and nothing follows them.
async fn next_chunk(body: &mut Body) -> Result<Option<Bytes>> {
    let frame = body.frame().await.transpose().map_err(|status| bad_body(status.message()))?;
    Ok(frame.and_then(|frame| frame.into_data().ok()))
}

fn not_one_message() -> Error {
    Error::new(ErrorKind::InvalidRequest, "send exactly one gRPC message")
}

fn cut_short() -> Error {
    bad_body("unexpected EOF inside a message")
}

fn bad_body(why: &str) -> Error {
    Error::new(ErrorKind::InvalidRequest, format!("bad gRPC body: {why}"))
}
