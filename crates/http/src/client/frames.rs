//! Splitting a stream into its events: Server-Sent Events, or JSON values one after another.

use std::collections::VecDeque;
use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::Duration;

use a2akit_core::tolerant::Tolerance;
use a2akit_core::{Error, ErrorKind, Intake, Result, json};
use bytes::{Bytes, BytesMut};
use serde::de::IgnoredAny;
use serde_json::value::RawValue;
use sse_core::{MessageEvent, SseDecoder, SseEvent};
use tokio::time::{Instant, timeout_at};

use super::body::Body;
use super::meter::Meter;

/// What servers call the events that only keep a connection open.
const FILLERS: [&str; 4] = ["ping", "heartbeat", "keepalive", "keep-alive"];
/// What the first line of Server-Sent Events begins with.
const SSE_STARTS: [&[u8]; 5] = [b":", b"data:", b"event:", b"id:", b"retry:"];
/// The media types of one JSON value a line end with these.
const LINE_TYPES: [&str; 4] = ["ndjson", "jsonl", "jsonlines", "json-seq"];
/// Stands before each value in `application/json-seq`.
const RECORD_SEPARATOR: u8 = 0x1e;
/// How long whole `data:` lines wait for the blank line that should end their event.
const BLANK_LINE_WAIT: Duration = Duration::from_secs(1);
/// What each event takes in the lists that splitting a frame makes.
const SPLIT_BYTES: usize = 128;
/// How the error for a stream that was cut inside an event ends.
const INSIDE_EVENT: &str = "in the middle of an event";

/// Whether the error is of a stream that is known to have had more to say.
pub fn is_cut_inside_event(error: &Error) -> bool {
    error.kind() == ErrorKind::Transport && error.message().ends_with(INSIDE_EVENT)
}

/// The JSON of one event.
pub(super) struct Frame {
    pub(super) json: Bytes,
    pub(super) sequence: Option<u64>,
}

pub(super) struct Frames {
    body: Body,
    /// Measures the unfinished event.
    meter: Meter,
    intake: Intake,
    max_values: usize,
    tolerance: Tolerance,
    media_type: String,
    /// Unknown until the body's first bytes have come.
    framing: Option<Framing>,
    unread: Bytes,
    /// A whole frame, which may hold several events.
    unsplit: Option<Frame>,
    ready: VecDeque<Frame>,
    ended: bool,
    said_done: bool,
    /// When to stop waiting for the blank line after the last SSE line.
    blank_line_due: Option<Instant>,
}

enum Framing {
    Sse {
        decoder: SseDecoder,
        last_id: Option<Arc<str>>,
    },
    /// One JSON value a line. It holds the unfinished line.
    Lines(BytesMut),
    /// A plain reply. It holds the body so far.
    Whole(BytesMut),
}

impl Frames {
    pub(super) fn new(
        body: Body,
        media_type: String,
        meter: Meter,
        intake: Intake,
        max_values: usize,
        tolerance: Tolerance,
    ) -> Self {
        Self {
            body,
            meter,
            intake,
            max_values,
            tolerance,
            media_type,
            framing: None,
            unread: Bytes::new(),
            unsplit: None,
            ready: VecDeque::new(),
            ended: false,
            said_done: false,
            blank_line_due: None,
        }
    }

    /// Whether the body is meant to come bit by bit, so that its first frame may be slow.
    pub(super) fn is_declared_stream(&self) -> bool {
        self.media_type == crate::EVENT_STREAM || self.is_declared_lines()
    }

    fn is_declared_lines(&self) -> bool {
        LINE_TYPES.iter().any(|suffix| self.media_type.ends_with(suffix))
    }

    /// Whether the stream ended with `[DONE]`.
    pub(super) fn said_done(&self) -> bool {
        self.said_done
    }

    /// Records, or refuses, a body that is not a stream at all.
    pub(super) fn forgive_plain_reply(&self) -> Result<()> {
        match self.framing {
            Some(Framing::Whole(_)) => self.tolerance.forgive("a plain reply to a streaming call"),
            _ => Ok(()),
        }
    }

    pub(super) async fn next(&mut self) -> Result<Option<Frame>> {
        loop {
            if let Some(frame) = self.ready.pop_front() {
                return Ok(Some(frame));
            }
            if let Some(frame) = self.unsplit.take() {
                self.split(frame).await?;
                continue;
            }
            if self.ended {
                return Ok(None);
            }
            if !self.unread.is_empty() {
                self.decode()?;
                continue;
            }
            self.meter.check()?;
            // This frees the last event, which its reader has dealt with by now.
            self.intake.buffer(self.meter.on_wire()).await?;
            let chunk = match self.blank_line_due {
                Some(due) => timeout_at(due, self.body.chunk()).await,
                None => Ok(self.body.chunk().await),
            };
            match chunk {
                Ok(Ok(Some(chunk))) => {
                    self.intake.buffer(self.meter.on_wire() + chunk.len()).await?;
                    self.receive(chunk)?;
                }
                Ok(Ok(None)) => self.end()?,
                Ok(Err(error)) => return Err(self.locate_cut(error)),
                Err(_) => self.end_overdue_event()?,
            }
        }
    }

    /// Gives an event's JSON to `decode`, once there is room for its value.
    pub(super) async fn decode_charged<T>(
        &mut self,
        frame: &Frame,
        mut decode: impl FnMut(&[u8]) -> Result<T>,
    ) -> Result<T> {
        if !self.intake.is_charged() {
            return decode(&frame.json);
        }
        let weight = json::weigh(&frame.json, self.max_values)?;
        let value = self.intake.decode(weight, || decode(&frame.json)).await?;
        // The events of one frame share its bytes.
        if self.ready.is_empty() {
            self.intake.free_buffer();
        }
        value
    }

    /// The SSE data that no blank line has followed yet. Nothing is consumed.
    fn unended_sse(&self) -> Option<Bytes> {
        let Some(Framing::Sse { decoder, .. }) = &self.framing else { return None };
        match decoder.clone().next(&mut Bytes::from_static(b"\n\n"))? {
            Ok(SseEvent::Message(event)) => Some(event.data.into()),
            _ => None,
        }
    }

    fn locate_cut(&self, error: Error) -> Error {
        let is_inside_event = match &self.framing {
            Some(Framing::Lines(line)) => !line.trim_ascii().is_empty(),
            _ => self.unended_sse().is_some(),
        };
        match is_inside_event && error.kind() == ErrorKind::Transport {
            true => Error::new(error.kind(), format!("{}, {INSIDE_EVENT}", error.message())),
            false => error,
        }
    }

    /// Supplies the blank line that some servers never write, if the data before it is whole.
    fn end_overdue_event(&mut self) -> Result<()> {
        self.blank_line_due = None;
        if self.unended_sse().is_some_and(|data| is_whole(&data)) {
            self.tolerance.forgive("SSE events with no blank line after them")?;
            self.unread = Bytes::from_static(b"\n\n");
        }
        Ok(())
    }

    fn receive(&mut self, mut chunk: Bytes) -> Result<()> {
        if self.framing.is_none() {
            chunk = crate::without_bom(chunk);
            match chunk.trim_ascii_start() {
                [] => return Ok(()),
                start => self.framing = Some(self.choose_framing(start)?),
            }
        }
        self.meter.count(&chunk);
        // Comments between events, such as heartbeats, are not part of the next one.
        let is_sse = matches!(self.framing, Some(Framing::Sse { .. }));
        if is_sse && (chunk.ends_with(b"\n\n") || chunk.ends_with(b"\r\n\r\n")) {
            self.meter.restart();
            self.blank_line_due = None;
        } else if is_sse && chunk.ends_with(b"\n") {
            self.blank_line_due.get_or_insert_with(|| Instant::now() + BLANK_LINE_WAIT);
        } else {
            self.blank_line_due = None;
        }
        self.unread = chunk;
        Ok(())
    }

    /// Goes by the first bytes, since servers and proxies mislabel streams.
    fn choose_framing(&self, start: &[u8]) -> Result<Framing> {
        let is_labelled_sse = self.media_type == crate::EVENT_STREAM;
        let begins_json = matches!(start, [b'{' | RECORD_SEPARATOR, ..]);
        let begins_sse = SSE_STARTS.iter().any(|it| start.starts_with(it) || it.starts_with(start));
        if begins_json && self.is_declared_stream() {
            self.tolerance.forgive_in("a stream of JSON lines, and not SSE", &self.media_type)?;
            return Ok(Framing::Lines(BytesMut::new()));
        }
        if !is_labelled_sse && !begins_sse {
            return Ok(Framing::Whole(BytesMut::new()));
        }
        let limit = NonZeroUsize::new(self.meter.wire_limit()).unwrap_or(NonZeroUsize::MIN);
        Ok(Framing::Sse { decoder: SseDecoder::with_limit(limit), last_id: None })
    }

    /// Consumes some of what is unread.
    fn decode(&mut self) -> Result<()> {
        match &mut self.framing {
            Some(Framing::Sse { .. }) => {
                if let Some(frame) = self.next_sse()? {
                    self.push(frame)?;
                }
            }
            Some(Framing::Lines(line)) => {
                let end = self.unread.iter().position(|byte| *byte == b'\n');
                line.extend_from_slice(
                    &self.unread.split_to(end.map_or(self.unread.len(), |at| at + 1)),
                );
                if end.is_some() {
                    let json = std::mem::take(line).freeze();
                    self.meter.restart();
                    self.push(Frame { json, sequence: None })?;
                }
            }
            Some(Framing::Whole(body)) => body.extend_from_slice(&std::mem::take(&mut self.unread)),
            None => self.unread.clear(),
        }
        Ok(())
    }

    fn next_sse(&mut self) -> Result<Option<Frame>> {
        let Some(Framing::Sse { decoder, last_id }) = &mut self.framing else { return Ok(None) };
        let event = decoder.next(&mut self.unread).transpose();
        let Some(SseEvent::Message(event)) = event.map_err(|_| self.meter.too_large())? else {
            return Ok(None);
        };
        self.meter.restart();
        if self.media_type != crate::EVENT_STREAM {
            self.tolerance.forgive_in("SSE under another media type", &self.media_type)?;
        }
        Ok((!FILLERS.contains(&&*event.event)).then(|| sse_frame(event, last_id)))
    }

    /// Takes what the body's end leaves unfinished.
    fn end(&mut self) -> Result<()> {
        self.ended = true;
        let rest = match &mut self.framing {
            None => return Ok(()),
            Some(Framing::Whole(body)) => {
                let json = std::mem::take(body).freeze();
                return self.push(Frame { json, sequence: None });
            }
            Some(Framing::Lines(line)) => {
                Some(Frame { json: line.split().freeze(), sequence: None })
            }
            Some(Framing::Sse { .. }) => {
                self.unread = Bytes::from_static(b"\n\n");
                self.next_sse()?
            }
        };
        let Some(frame) = rest.filter(|frame| !frame.json.trim_ascii().is_empty()) else {
            return Ok(());
        };
        if !is_whole(&frame.json) {
            let problem = format!("the agent closed the connection {INSIDE_EVENT}");
            return Err(Error::new(ErrorKind::Transport, problem));
        }
        self.tolerance.forgive("a last event with no line end after it")?;
        self.push(frame)
    }

    fn push(&mut self, mut frame: Frame) -> Result<()> {
        let json = frame.json.strip_prefix(&[RECORD_SEPARATOR]).unwrap_or(&frame.json).trim_ascii();
        frame.json = frame.json.slice_ref(json);
        if let Some(inner) = frame.json.strip_prefix(b"data:") {
            self.tolerance.forgive("an SSE event inside another")?;
            frame.json = frame.json.slice_ref(inner.trim_ascii());
        }
        if frame.json.is_empty() {
            return Ok(());
        }
        if frame.json == "{}" && self.is_declared_stream() {
            return self.tolerance.forgive("an empty object as a heartbeat");
        }
        // With no blank lines, it shares a frame with the events before it.
        if let Some(before) = frame.json.strip_suffix(b"[DONE]") {
            self.ended = true;
            self.said_done = true;
            self.tolerance.forgive("a stream that ends with [DONE]")?;
            if before.is_empty() {
                return Ok(());
            }
            frame.json = frame.json.slice_ref(before.trim_ascii());
        }
        self.meter.check_whole(&frame.json)?;
        json::check_values(&frame.json, self.max_values)?;
        self.unsplit = Some(frame);
        Ok(())
    }

    /// Makes the events of a frame ready.
    async fn split(&mut self, frame: Frame) -> Result<()> {
        let may_be_several = frame.json.starts_with(b"[") || frame.json.contains(&b'\n');
        let count = may_be_several.then(|| count_values(&frame.json)).flatten();
        self.intake.buffer(frame.json.len() + count.unwrap_or(0) * SPLIT_BYTES).await?;
        match count.and_then(|_| split_values(&frame.json)) {
            Some(values) if values != [&frame.json] => {
                self.tolerance.forgive("several events in one frame")?;
                self.ready.extend(values.into_iter().map(|json| Frame { json, sequence: None }));
            }
            _ => self.ready.push_back(frame),
        }
        Ok(())
    }
}

/// In SSE an event with no id inherits the last one, which is not its place in the log.
fn sse_frame(event: MessageEvent, last_id: &mut Option<Arc<str>>) -> Frame {
    let previous = std::mem::replace(last_id, event.last_event_id);
    let own_id = last_id.as_ref().filter(|_| previous != *last_id);
    Frame { json: event.data.into(), sequence: own_id.and_then(|id| id.parse().ok()) }
}

/// Whether it is whole JSON, with or without a `[DONE]` after it.
fn is_whole(data: &Bytes) -> bool {
    let json = data.trim_ascii();
    count_values(json.strip_suffix(b"[DONE]").unwrap_or(json)).is_some()
}

/// How many values [`split_values`] would give. A list of `IgnoredAny` takes no memory.
fn count_values(json: &[u8]) -> Option<usize> {
    let values: Result<Vec<IgnoredAny>, _> = match json.starts_with(b"[") {
        true => serde_json::from_slice(json),
        false => serde_json::Deserializer::from_slice(json).into_iter().collect(),
    };
    Some(values.ok()?.len())
}

/// The items of an array, or the values of a run of JSON. `None` if it is not whole JSON.
fn split_values(json: &Bytes) -> Option<Vec<Bytes>> {
    let values: Result<Vec<&RawValue>, _> = match json.starts_with(b"[") {
        true => serde_json::from_slice(json),
        false => serde_json::Deserializer::from_slice(json).into_iter().collect(),
    };
    Some(values.ok()?.iter().map(|value| json.slice_ref(value.get().as_bytes())).collect())
}
