//! Writing a stream as Server-Sent Events.

use std::convert::Infallible;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use a2akit_core::codec::Codec;
use a2akit_core::{Error, EventStream, ResponseMeta, Result, StreamItem};
use axum::body::Body;
use axum::response::Response;
use bytes::Bytes;
use http::HeaderValue;
use http_body::Frame;
use tokio::time::{Sleep, sleep};

/// Events that are ready together share a write, up to about this size.
const WRITE_BYTES: usize = 32 << 10;

/// A binding's JSON for the `data:` of each frame. It must be one line.
pub trait Encoder: Send + Unpin + 'static {
    /// Appends an event.
    fn event(&mut self, item: StreamItem, out: &mut Vec<u8>) -> Result<()>;
    /// Appends the error that ends the stream.
    fn error(&mut self, error: &Error, out: &mut Vec<u8>);
}

/// A response that streams `events`, with a comment after each `heartbeat` of silence.
pub fn stream_response(
    meta: &ResponseMeta,
    codec: Codec,
    events: EventStream,
    encoder: impl Encoder,
    heartbeat: Duration,
) -> Response {
    let silence = Box::pin(sleep(heartbeat));
    let body = Body::new(Sse { events: Some(events), encoder, codec, heartbeat, silence });
    let mut response = super::response(meta, codec.version(), crate::EVENT_STREAM, body);
    let headers = response.headers_mut();
    headers.insert(http::header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    // nginx holds events back without this.
    headers.insert("x-accel-buffering", HeaderValue::from_static("no"));
    response
}

/// It keeps no buffer between writes, so an idle stream is small.
struct Sse<E> {
    events: Option<EventStream>,
    encoder: E,
    codec: Codec,
    heartbeat: Duration,
    silence: Pin<Box<Sleep>>,
}

impl<E: Encoder> Sse<E> {
    fn write_item(&mut self, item: StreamItem, out: &mut Vec<u8>) -> Result<()> {
        let closing = self.codec.closing_event(&item);
        if item.last {
            self.events = None;
        }
        if let Some(sequence) = item.sequence {
            out.extend_from_slice(b"id: ");
            crate::write_json(out, &sequence)?;
            out.push(b'\n');
        }
        out.extend_from_slice(b"data: ");
        self.encoder.event(item, out)?;
        out.extend_from_slice(b"\n\n");
        closing.map_or(Ok(()), |item| self.write_item(item, out))
    }

    fn write_error(&mut self, error: &Error, out: &mut Vec<u8>) {
        self.events = None;
        if self.codec.conventions().has_error_frames {
            out.extend_from_slice(b"event: error\n");
        }
        out.extend_from_slice(b"data: ");
        self.encoder.error(error, out);
        out.extend_from_slice(b"\n\n");
    }
}

impl<E: Encoder> http_body::Body for Sse<E> {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        let mut out = Vec::new();
        while out.len() < WRITE_BYTES
            && let Some(events) = &mut self.events
            && let Poll::Ready(next) = events.as_mut().poll_next(cx)
        {
            let Some(next) = next else {
                self.events = None;
                break;
            };
            let whole_frames = out.len();
            out.reserve(512);
            if let Err(error) = next.and_then(|item| self.write_item(item, &mut out)) {
                out.truncate(whole_frames);
                self.write_error(&error, &mut out);
            }
        }
        if out.is_empty() {
            if self.events.is_none() {
                return Poll::Ready(None);
            }
            ready!(self.silence.as_mut().poll(cx));
            out.extend_from_slice(self.codec.conventions().heartbeat.as_bytes());
        }
        if let Some(next) = tokio::time::Instant::now().checked_add(self.heartbeat) {
            self.silence.as_mut().reset(next);
        }
        Poll::Ready(Some(Ok(Frame::data(out.into()))))
    }

    fn is_end_stream(&self) -> bool {
        self.events.is_none()
    }
}
