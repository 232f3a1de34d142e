//! Reading a response, whole or as a stream of events, within the size limit.

use std::time::{Duration, Instant, SystemTime};

use a2akit_core::tolerant::Tolerance;
use a2akit_core::{
    Error, ErrorKind, EventStream, Intake, Reply, ResponseMeta, Result, StreamItem, json,
};
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use http::{StatusCode, header};

use super::Sender;
use super::body::Body;
use super::events::Events;
use super::frames::Frames;
use super::meter::Meter;

/// How long the opening of a stream waits to see whether its first frame is an error.
const FIRST_FRAME: Duration = Duration::from_secs(1);

/// A response whose body has not been read yet.
pub struct Received {
    status: StatusCode,
    meta: ResponseMeta,
    body: Body,
    pub(super) meter: Meter,
    pub(super) intake: Intake,
    max_values: usize,
    tolerance: Tolerance,
    reads_past_messages: bool,
}

impl Received {
    pub(super) fn new(
        response: reqwest::Response,
        sender: &Sender,
        intake: Intake,
    ) -> Result<Self> {
        Ok(Self {
            status: response.status(),
            meta: ResponseMeta::from_headers(response.headers().clone()),
            body: Body::new(response)?,
            meter: Meter::new(sender.limits.reply_bytes),
            intake,
            max_values: sender.limits.reply_values,
            tolerance: sender.tolerance.clone(),
            reads_past_messages: sender.reads_past_messages,
        })
    }

    /// Whether it is a successful stream of Server-Sent Events.
    pub fn is_event_stream(&self) -> bool {
        self.status.is_success() && self.media_type() == crate::EVENT_STREAM
    }

    fn media_type(&self) -> String {
        let header = self.meta.headers.get(header::CONTENT_TYPE);
        let header = header.and_then(|value| value.to_str().ok()).unwrap_or_default();
        header.split(';').next().unwrap_or_default().trim().to_ascii_lowercase()
    }

    /// Reads the whole body and gives it to `decode`, whatever the status. An error gains the
    /// response's headers and `Retry-After`, and the status if it has no code from the peer.
    pub async fn decode<T>(
        mut self,
        decode: impl FnOnce(StatusCode, Bytes) -> Result<T>,
    ) -> Result<Reply<T>> {
        let body = self.whole().await?;
        json::check_values(&body, self.max_values)?;
        let decoded = decode(self.status, body);
        self.reply(decoded)
    }

    /// The same, once the call's payer has room for the value. `decode` may be called twice.
    #[doc(hidden)]
    pub async fn decode_charged<T>(
        mut self,
        mut decode: impl FnMut(StatusCode, Bytes) -> Result<T>,
    ) -> Result<Reply<T>> {
        if !self.intake.is_charged() {
            return self.decode(decode).await;
        }
        let body = self.whole().await?;
        let weight = json::weigh(&body, self.max_values)?;
        let decoded = self.intake.decode(weight, || decode(self.status, body.clone())).await?;
        self.reply(decoded)
    }

    fn reply<T>(self, decoded: Result<T>) -> Result<Reply<T>> {
        match decoded {
            Ok(value) => Ok(Reply::with_meta(value, self.meta)),
            Err(error) => Err(annotate(error, self.status, self.meta)),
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
        if !self.status.is_success() {
            let only = self.decode_charged(move |status, body| decode(status, &body));
            let only = super::within(deadline, only).await?;
            return Ok(only.map(|item| stream::iter([Ok(item)]).boxed()));
        }
        let media_type = self.media_type();
        let Self { status, meta, body, meter, intake, max_values, tolerance, reads_past_messages } =
            self;
        let frames = Frames::new(body, media_type, meter, intake, max_values, tolerance);
        let may_be_slow = frames.is_declared_stream();
        let decode = move |json: &[u8]| decode(status, json);
        let events = Events::new(frames, decode, reads_past_messages);
        let events =
            stream::unfold(
                events,
                |mut events| async move { Some((events.next().await?, events)) },
            );
        let mut events = Box::pin(events.fuse());
        let first = if may_be_slow {
            let patience = deadline.into_iter().fold(Instant::now() + FIRST_FRAME, Instant::min);
            tokio::time::timeout_at(patience.into(), events.next()).await.ok().flatten()
        } else {
            let first = super::within(deadline, async { Ok(events.next().await) }).await?;
            Some(first.unwrap_or_else(|| Err(no_event(status))))
        };
        match first {
            Some(Err(error)) => Err(annotate(error, status, meta)),
            first => Ok(Reply::with_meta(stream::iter(first).chain(events).boxed(), meta)),
        }
    }

    async fn whole(&mut self) -> Result<Bytes> {
        if self.body.declared_length().is_some_and(|bytes| bytes > self.meter.wire_limit() as u64) {
            return Err(self.meter.too_large());
        }
        self.intake.expect(self.body.declared_length().unwrap_or(0))?;
        let mut body = Vec::new();
        while let Some(chunk) = self.body.chunk().await? {
            self.meter.count(&chunk);
            self.meter.check()?;
            self.intake.buffer(body.len() + chunk.len()).await?;
            body.extend_from_slice(&chunk);
        }
        Ok(crate::without_bom(body.into()))
    }
}

impl std::fmt::Debug for Received {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Received").field("status", &self.status).finish_non_exhaustive()
    }
}

fn no_event(status: StatusCode) -> Error {
    let problem = format!("the server answered {status} with neither a stream nor JSON");
    Error::new(ErrorKind::InvalidAgentResponse, problem)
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
