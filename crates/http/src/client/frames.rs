//! Splitting a stream into its events: Server-Sent Events, or JSON values one after another.

use std::collections::VecDeque;
use std::num::NonZeroUsize;
use std::sync::Arc;

use a2akit_core::tolerant::Tolerance;
use a2akit_core::{Result, json};
use bytes::{Bytes, BytesMut};
use serde_json::value::RawValue;
use sse_core::{MessageEvent, SseDecoder, SseEvent};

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

/// The JSON of one event.
pub(super) struct Frame {
    pub(super) json: Bytes,
    pub(super) sequence: Option<u64>,
}

pub(super) struct Frames {
    body: Body,
    /// Measures the unfinished event.
    meter: Meter,
    max_values: usize,
    tolerance: Tolerance,
    media_type: String,
    /// Unknown until the body's first bytes have come.
    framing: Option<Framing>,
    unread: Bytes,
    ready: VecDeque<Frame>,
    ended: bool,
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
        max_values: usize,
        tolerance: Tolerance,
    ) -> Self {
        Self {
            body,
            meter,
            max_values,
            tolerance,
            media_type,
            framing: None,
            unread: Bytes::new(),
            ready: VecDeque::new(),
            ended: false,
        }
    }

    /// Whether the body is meant to come bit by bit, so that its first frame may be slow.
    pub(super) fn is_declared_stream(&self) -> bool {
        self.media_type == crate::EVENT_STREAM || self.is_declared_lines()
    }

    fn is_declared_lines(&self) -> bool {
        LINE_TYPES.iter().any(|suffix| self.media_type.ends_with(suffix))
    }

    pub(super) async fn next(&mut self) -> Result<Option<Frame>> {
        loop {
            if let Some(frame) = self.ready.pop_front() {
                return Ok(Some(frame));
            }
            if self.ended {
                return Ok(None);
            }
            if !self.unread.is_empty() {
                self.decode()?;
                continue;
            }
            self.meter.check()?;
            match self.body.chunk().await? {
                Some(chunk) => self.receive(chunk)?,
                None => self.end()?,
            }
        }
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
                    let json = line.split().freeze();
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
                let json = body.split().freeze();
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
        // Anything but whole JSON is an event that was cut short.
        let Some(frame) = rest.filter(|frame| split_values(&frame.json).is_some()) else {
            return Ok(());
        };
        self.tolerance.forgive("a last event with no line end after it")?;
        self.push(frame)
    }

    fn push(&mut self, mut frame: Frame) -> Result<()> {
        let json = frame.json.strip_prefix(&[RECORD_SEPARATOR]).unwrap_or(&frame.json).trim_ascii();
        frame.json = frame.json.slice_ref(json);
        if frame.json.is_empty() {
            return Ok(());
        }
        if frame.json == "[DONE]" {
            self.ended = true;
            return self.tolerance.forgive("a stream that ends with [DONE]");
        }
        self.meter.check_whole(&frame.json)?;
        json::check_values(&frame.json, self.max_values)?;
        let may_be_several = frame.json.starts_with(b"[") || frame.json.contains(&b'\n');
        match may_be_several.then(|| split_values(&frame.json)).flatten() {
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

/// The items of an array, or the values of a run of JSON. `None` if it is not whole JSON.
fn split_values(json: &Bytes) -> Option<Vec<Bytes>> {
    let values: Result<Vec<&RawValue>, _> = match json.starts_with(b"[") {
        true => serde_json::from_slice(json),
        false => serde_json::Deserializer::from_slice(json).into_iter().collect(),
    };
    Some(values.ok()?.iter().map(|value| json.slice_ref(value.get().as_bytes())).collect())
}
