//! The body of a reply: its messages, and then the trailers that hold its status.

use std::pin::Pin;
use std::task::{Context, Poll};

use a2akit_core::{Error, ErrorKind, EventStream, Outgoing, Result};
use bytes::Bytes;
use http::{HeaderMap, HeaderValue};
use http_body::Frame;
use tonic::Status;

use crate::codec::Codec;
use crate::status;

/// tonic's own body copies each message into a buffer for each reader, and keeps that buffer.
pub(super) struct Replies {
    codec: &'static dyn Codec,
    out: Outgoing,
    state: State,
}

enum State {
    Streaming(EventStream),
    /// The trailers follow what is left to write.
    Ending(Result<()>),
    Ended,
}

impl Replies {
    pub(super) fn one(codec: &'static dyn Codec, out: Outgoing, message: Bytes) -> Self {
        let mut replies = Self { codec, out, state: State::Ended };
        replies.state = State::Ending(replies.push(message));
        replies
    }

    pub(super) fn stream(codec: &'static dyn Codec, out: Outgoing, events: EventStream) -> Self {
        Self { codec, out, state: State::Streaming(events) }
    }

    fn push(&mut self, message: Bytes) -> Result<()> {
        let too_large = |_| Error::new(ErrorKind::TooLarge, "gRPC cannot carry over 4 GiB");
        let length = u32::try_from(message.len()).map_err(too_large)?;
        // Not compressed.
        self.out.text().push(0);
        self.out.text().extend_from_slice(&length.to_be_bytes());
        self.out.push(message);
        Ok(())
    }

    fn take_ready_events(&mut self, cx: &mut Context<'_>) {
        let codec = self.codec;
        while !self.out.is_full()
            && let State::Streaming(events) = &mut self.state
        {
            let next = |cx: &mut Context<'_>| events.as_mut().poll_next(cx);
            match self.out.poll_event(cx, next, move |item, out| codec.write_event(item, out)) {
                Poll::Pending => return,
                Poll::Ready(None) => self.state = State::Ending(Ok(())),
                Poll::Ready(Some(message)) => {
                    if let Err(error) = message.and_then(|message| self.push(message)) {
                        self.state = State::Ending(Err(error));
                    }
                }
            }
        }
    }
}

impl http_body::Body for Replies {
    type Data = Bytes;
    type Error = Status;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Status>>> {
        if self.out.is_empty() {
            self.take_ready_events(cx);
        }
        if let Some(piece) = self.out.pop() {
            return Poll::Ready(Some(Ok(Frame::data(piece))));
        }
        let trailers = match &self.state {
            State::Streaming(_) => return Poll::Pending,
            State::Ending(outcome) => trailers(outcome),
            State::Ended => return Poll::Ready(None),
        };
        self.state = State::Ended;
        Poll::Ready(Some(trailers.map(Frame::trailers)))
    }

    fn is_end_stream(&self) -> bool {
        matches!(self.state, State::Ended)
    }
}

fn trailers(outcome: &Result<()>) -> Result<HeaderMap, Status> {
    let mut trailers = HeaderMap::new();
    match outcome {
        Ok(()) => _ = trailers.insert(Status::GRPC_STATUS, HeaderValue::from_static("0")),
        Err(error) => status::from_error(error).add_header(&mut trailers)?,
    }
    Ok(trailers)
}
