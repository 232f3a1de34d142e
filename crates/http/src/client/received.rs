//! Reading a response, whole or as Server-Sent Events, within the size limit.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use a2akit_core::*;
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use http::{StatusCode, header};
use sse_core::{MessageEvent, SseDecoder, SseEvent};

use super::sender::failure;

/// How long the opening of a stream waits to see whether its first frame is an error.
const FIRST_FRAME: Duration = Duration::from_secs(1);

/// A response whose body has not been read yet.
pub struct Received {
    response: reqwest::Response,
    meta: ResponseMeta,
    pub(super) limit: usize,
    values: usize,
}

impl Received {
    pub(super) fn new(response: reqwest::Response, limits: &Limits) -> Self {
        let meta = ResponseMeta::from_headers(response.headers().clone());
        Self { response, meta, limit: limits.reply_bytes, values: limits.reply_values }
    }

    /// Reads the whole body and gives it to `decode`, whatever the status. An error gains the
    /// response's headers and `Retry-After`, and the status if it has no code from the peer.
    pub async fn decode<T>(
        mut self,
        decode: impl FnOnce(StatusCode, Bytes) -> Result<T>,
    ) -> Result<Reply<T>> {
        let status = self.response.status();
        let body = self.whole().await?;
        match decode(status, crate::without_bom(body)) {
            Ok(value) => Ok(Reply::with_meta(value, self.meta)),
            Err(error) => Err(annotate(error, status, self.meta)),
        }
    }

    /// Reads a stream, giving the data of each frame to `decode`. A plain reply is one frame.
    ///
    /// 0.3 puts an early error in the first frame, so that is awaited briefly. The stream ends
    /// after an error or a `last` item.
    pub async fn events(
        self,
        deadline: Option<Instant>,
        decode: impl Fn(StatusCode, &[u8]) -> Result<StreamItem> + Send + 'static,
    ) -> Result<Reply<EventStream>> {
        let (status, content_type) =
            (self.response.status(), self.meta.headers.get(header::CONTENT_TYPE));
        if !status.is_success() || !crate::names(content_type, crate::EVENT_STREAM) {
            let only = self.decode(move |status, body| decode(status, &body));
            let only = super::within(deadline, only).await?;
            return Ok(only.map(|item| stream::iter([Ok(item)]).boxed()));
        }
        let meta = self.meta.clone();
        let limit = NonZeroUsize::new(self.limit).unwrap_or(NonZeroUsize::MIN);
        let decoder = SseDecoder::with_limit(limit);
        let frames = Frames { source: self, decoder, unread: Bytes::new(), line: 0, id: None };
        let events = stream::unfold(Some((frames, decode)), move |state| async move {
            let (mut frames, decode) = state?;
            let item = frames.next().await.transpose()?.and_then(|frame| {
                json::check_values(frame.data.as_bytes(), frames.source.values)?;
                let mut item = decode(status, frame.data.as_bytes())?;
                item.sequence = frames.sequence(frame);
                Ok(item)
            });
            let more = item.as_ref().is_ok_and(|item| !item.last);
            Some((item, more.then_some((frames, decode))))
        });
        let mut events = Box::pin(events.fuse());
        let patience = deadline.into_iter().fold(Instant::now() + FIRST_FRAME, Instant::min);
        match tokio::time::timeout_at(patience.into(), events.next()).await.ok().flatten() {
            Some(Err(error)) => Err(annotate(error, status, meta)),
            first => Ok(Reply::with_meta(stream::iter(first).chain(events).boxed(), meta)),
        }
    }

    async fn whole(&mut self) -> Result<Bytes> {
        if self.response.content_length().is_some_and(|length| length > self.limit as u64) {
            return Err(self.too_large());
        }
        let mut body = Vec::new();
        while let Some(chunk) = self.chunk().await? {
            if body.len() + chunk.len() > self.limit {
                return Err(self.too_large());
            }
            body.extend_from_slice(&chunk);
        }
        json::check_values(&body, self.values)?;
        Ok(body.into())
    }

    async fn chunk(&mut self) -> Result<Option<Bytes>> {
        self.response.chunk().await.map_err(|error| failure(self.response.url(), error))
    }

    fn too_large(&self) -> Error {
        let problem = format!("the agent's answer is larger than {} bytes", self.limit);
        Error::new(ErrorKind::TooLarge, problem)
    }
}

fn annotate(mut error: Error, status: StatusCode, meta: ResponseMeta) -> Error {
    if error.peer_code().is_none() && !status.is_success() {
        error = error.with_peer_code(status.as_u16().into());
    }
    let delay = meta.headers.get(header::RETRY_AFTER).and_then(|value| {
        let text = value.to_str().ok()?;
        let until = || httpdate::parse_http_date(text).ok()?.duration_since(SystemTime::now()).ok();
        text.parse().ok().map(Duration::from_secs).or_else(until)
    });
    if let (None, Some(delay)) = (error.retry_after(), delay) {
        error = error.with_retry_after(delay);
    }
    *error.meta_mut() = meta;
    error
}

struct Frames {
    source: Received,
    decoder: SseDecoder,
    unread: Bytes,
    /// The length of the unfinished line. The decoder caps only the fields that it keeps.
    line: usize,
    id: Option<Arc<str>>,
}

impl Frames {
    async fn next(&mut self) -> Result<Option<MessageEvent>> {
        loop {
            match self.decoder.next(&mut self.unread) {
                Some(Ok(SseEvent::Message(frame))) if !is_filler(&frame) => return Ok(Some(frame)),
                Some(Ok(_)) => {}
                None if self.line <= self.source.limit.saturating_add("data: ".len()) => {
                    let Some(chunk) = self.source.chunk().await? else { return Ok(None) };
                    let tail = chunk.iter().rev().position(|byte| matches!(byte, b'\n' | b'\r'));
                    self.line = tail.unwrap_or(self.line + chunk.len());
                    self.unread = chunk;
                }
                Some(Err(_)) | None => return Err(self.source.too_large()),
            }
        }
    }

    /// In SSE a frame with no id inherits the last one, which is not its place in the log.
    fn sequence(&mut self, frame: MessageEvent) -> Option<u64> {
        let previous = std::mem::replace(&mut self.id, frame.last_event_id);
        self.id.as_ref().filter(|_| previous != self.id)?.parse().ok()
    }
}

fn is_filler(frame: &MessageEvent) -> bool {
    frame.data.is_empty() || frame.event == "ping"
}
