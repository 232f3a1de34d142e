//! Writing a stream as Server-Sent Events.

use std::convert::Infallible;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use a2akit_core::codec::Codec;
use a2akit_core::{Error, EventStream, Outgoing, ResponseMeta, Result, StreamItem};
use axum::body::Body;
use axum::response::Response;
use bytes::Bytes;
use http::HeaderValue;
use http_body::Frame;
use tokio::time::{Sleep, sleep};

/// What a binding puts in the `data:` of each frame, besides the event. It must be one line.
pub trait Encoder: Send + Unpin + 'static {
    /// Sees each event before it is encoded.
    fn observe(&mut self, _item: &StreamItem) {}
    /// Appends an event's JSON, in the binding's envelope if it has one.
    fn event(&self, json: Bytes, out: &mut Outgoing) {
        out.push(json);
    }
    /// Appends the error that ends the stream.
    fn error(&self, error: &Error, out: &mut Vec<u8>);
}

/// A response that streams `events`, with a comment after each `heartbeat` of silence.
pub fn stream_response(
    meta: &ResponseMeta,
    codec: Codec,
    events: EventStream,
    encoder: impl Encoder,
    out: Outgoing,
    heartbeat: Duration,
) -> Response {
    let silence = Box::pin(sleep(heartbeat));
    let events = Events { stream: Some(events), closing: None, sequence: None, codec };
    let body = Body::new(Sse { events, encoder, out, has_ended: false, heartbeat, silence });
    let mut response = super::response(meta, codec.version(), crate::EVENT_STREAM, body);
    let headers = response.headers_mut();
    headers.insert(http::header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    // nginx holds events back without this.
    headers.insert("x-accel-buffering", HeaderValue::from_static("no"));
    response
}

/// A service's events, with those that the version adds.
struct Events {
    stream: Option<EventStream>,
    closing: Option<Box<StreamItem>>,
    /// That of the event last taken.
    sequence: Option<u64>,
    codec: Codec,
}

impl Events {
    fn poll_next(&mut self, cx: &mut Context<'_>) -> Poll<Option<Result<StreamItem>>> {
        let next = match (self.closing.take(), &mut self.stream) {
            (Some(closing), _) => Some(*closing),
            (None, Some(stream)) => ready!(stream.as_mut().poll_next(cx)?),
            (None, None) => None,
        };
        if next.as_ref().is_none_or(|item| item.last) {
            self.stream = None;
        }
        if let Some(item) = &next {
            self.sequence = item.sequence;
            self.closing = self.codec.closing_event(item).map(Box::new);
        }
        Poll::Ready(next.map(Ok))
    }

    fn stop(&mut self) {
        self.stream = None;
        self.closing = None;
    }
}

struct Sse<E> {
    events: Events,
    encoder: E,
    out: Outgoing,
    has_ended: bool,
    heartbeat: Duration,
    silence: Pin<Box<Sleep>>,
}

impl<E: Encoder> Sse<E> {
    /// Writes frames while events are ready. It is ready itself once there are no more to come.
    fn poll_events(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        let codec = self.events.codec;
        while !self.out.is_full() {
            let next = |cx: &mut Context<'_>| {
                let next = self.events.poll_next(cx);
                if let Poll::Ready(Some(Ok(item))) = &next {
                    self.encoder.observe(item);
                }
                next
            };
            let write = move |item, out: &mut Vec<u8>| codec.write_event(item, out);
            match ready!(self.out.poll_event(cx, next, write)) {
                Some(Ok(json)) => self.write_event(json),
                Some(Err(error)) => self.write_error(&error),
                None => return Poll::Ready(()),
            }
        }
        Poll::Pending
    }

    fn write_event(&mut self, json: Bytes) {
        let text = self.out.text();
        if let Some(sequence) = self.events.sequence {
            text.extend_from_slice(b"id: ");
            // A number cannot fail to serialise.
            _ = crate::write_json(text, &sequence);
            text.push(b'\n');
        }
        text.extend_from_slice(b"data: ");
        self.encoder.event(json, &mut self.out);
        self.out.text().extend_from_slice(b"\n\n");
    }

    fn write_error(&mut self, error: &Error) {
        self.events.stop();
        let text = self.out.text();
        if self.events.codec.conventions().has_error_frames {
            text.extend_from_slice(b"event: error\n");
        }
        text.extend_from_slice(b"data: ");
        self.encoder.error(error, text);
        text.extend_from_slice(b"\n\n");
    }
}

impl<E: Encoder> http_body::Body for Sse<E> {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        if self.out.is_empty() {
            self.has_ended = self.poll_events(cx).is_ready();
        }
        if self.out.is_empty() && !self.has_ended {
            ready!(self.silence.as_mut().poll(cx));
            let heartbeat = self.events.codec.conventions().heartbeat;
            self.out.text().extend_from_slice(heartbeat.as_bytes());
        }
        if let Some(next) = tokio::time::Instant::now().checked_add(self.heartbeat) {
            self.silence.as_mut().reset(next);
        }
        Poll::Ready(self.out.pop().map(|piece| Ok(Frame::data(piece))))
    }

    fn is_end_stream(&self) -> bool {
        self.has_ended && self.out.is_empty()
    }
}
