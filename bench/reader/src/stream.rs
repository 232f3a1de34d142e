//! Streams over JSON-RPC. Each must bring every chunk once and in order, and then complete.

use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result, bail, ensure};
use bytes::BytesMut;
use http_body_util::BodyExt;
use hyper::body::Incoming;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::connection::Connection;
use crate::{Remaining, excerpt, together};

const COMPLETED: &str = "TASK_STATE_COMPLETED";
/// In a paced chunk, the index is followed by this many digits of time.
const STAMP_DIGITS: usize = 20;

#[derive(Deserialize)]
struct Envelope {
    result: Event,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum Event {
    Task(Task),
    #[serde(rename_all = "camelCase")]
    StatusUpdate {
        task_id: String,
        status: Status,
    },
    ArtifactUpdate {
        artifact: Artifact,
    },
}

#[derive(Deserialize)]
struct Task {
    id: String,
    status: Status,
    #[serde(default)]
    artifacts: Vec<Artifact>,
}

#[derive(Deserialize)]
struct Status {
    state: String,
}

#[derive(Deserialize)]
struct Artifact {
    parts: Vec<Part>,
}

#[derive(Deserialize)]
struct Part {
    text: String,
}

/// The events of an SSE body whose every event is one line.
struct Events {
    body: Incoming,
    unread: BytesMut,
}

impl Events {
    fn new(body: Incoming) -> Self {
        Self { body, unread: BytesMut::new() }
    }

    async fn next(&mut self) -> Result<Option<Event>> {
        loop {
            while let Some(end) = memchr::memchr(b'\n', &self.unread) {
                let line = self.unread.split_to(end + 1);
                if let Some(data) = line.strip_prefix(b"data:") {
                    let envelope = serde_json::from_slice::<Envelope>(data);
                    return Ok(Some(envelope.with_context(|| excerpt(data))?.result));
                }
            }
            let Some(frame) = self.body.frame().await else {
                ensure!(self.unread.is_empty(), "not a stream: {}", excerpt(&self.unread));
                return Ok(None);
            };
            self.unread.extend_from_slice(&frame?.into_data().unwrap_or_default());
        }
    }
}

/// What has been seen of a task.
#[derive(Default)]
struct Seen {
    task_id: String,
    state: String,
    chunks: usize,
    /// How late each chunk came, in microseconds, if chunks carry their time.
    delays: Option<Vec<u64>>,
}

impl Seen {
    fn stamped() -> Self {
        Self { delays: Some(Vec::new()), ..Self::default() }
    }

    fn add(&mut self, event: Event) -> Result<()> {
        match event {
            Event::StatusUpdate { task_id, status } => {
                (self.task_id, self.state) = (task_id, status.state);
            }
            Event::Task(task) => {
                (self.task_id, self.state) = (task.id, task.status.state);
                task.artifacts.into_iter().try_for_each(|it| self.add_chunks(it))?;
            }
            Event::ArtifactUpdate { artifact } => self.add_chunks(artifact)?,
        }
        Ok(())
    }

    fn add_chunks(&mut self, artifact: Artifact) -> Result<()> {
        for Part { text } in artifact.parts {
            ensure!(text.len() == 32 && text.is_ascii(), "{text:?} is not a chunk");
            let mut index = text.trim_end();
            if let Some(delays) = &mut self.delays {
                let due;
                (index, due) = index.split_at(index.len() - STAMP_DIGITS);
                let now = u64::try_from(SystemTime::now().duration_since(UNIX_EPOCH)?.as_micros())?;
                delays.push(now.saturating_sub(due.parse()?));
            }
            ensure!(index.parse() == Ok(self.chunks), "chunk {index} came for {}", self.chunks);
            self.chunks += 1;
        }
        Ok(())
    }

    async fn read_all(mut self, body: Incoming, chunks: usize) -> Result<Self> {
        let mut events = Events::new(body);
        while let Some(event) = events.next().await? {
            self.add(event)?;
        }
        self.whole(chunks)
    }

    fn whole(self, chunks: usize) -> Result<Self> {
        ensure!(self.chunks == chunks, "{} of {chunks} chunks came", self.chunks);
        ensure!(self.state == COMPLETED, "the task ended as {}", self.state);
        Ok(self)
    }
}

fn message(text: String) -> Value {
    json!({"messageId": "bench", "role": "ROLE_USER", "parts": [{"text": text}]})
}

/// Unpaced streams, one after another on each connection.
#[derive(Clone, Copy, Deserialize)]
pub struct Streams {
    port: u16,
    chunks: usize,
    count: usize,
    connections: usize,
    /// Whether a stream counts only once GetTask has all of it.
    stored: bool,
}

impl Streams {
    pub async fn run(self) -> Result<Value> {
        let (remaining, start) = (Remaining::new(self.count), Instant::now());
        let mut ids = together(self.connections, |_| self.work(remaining.clone())).await?;
        let seconds = start.elapsed().as_secs_f64();
        ids.sort();
        ids.dedup();
        ensure!(ids.len() == self.count, "{} streams made {} tasks", self.count, ids.len());
        Ok(json!({"seconds": seconds}))
    }

    async fn work(self, remaining: Remaining) -> Result<Vec<String>> {
        let mut connection = Connection::open(self.port, false).await?;
        let mut ids = Vec::new();
        while remaining.take() {
            let params = json!({"message": message(format!("stream:{}", self.chunks))});
            let body = connection.begin("SendStreamingMessage", params).await?;
            let id = Seen::default().read_all(body, self.chunks).await?.task_id;
            if self.stored {
                let task = stored(&mut connection, &id, Seen::default).await?;
                task.whole(self.chunks).context("in the store")?;
            }
            ids.push(id);
        }
        Ok(ids)
    }
}

/// The task as its store has it, once it has ended there.
async fn stored(connection: &mut Connection, id: &str, new: fn() -> Seen) -> Result<Seen> {
    loop {
        let mut seen = new();
        let task = connection.call("GetTask", json!({"id": id})).await?;
        seen.add(Event::Task(serde_json::from_value(task)?))?;
        if !["TASK_STATE_SUBMITTED", "TASK_STATE_WORKING"].contains(&seen.state.as_str()) {
            return Ok(seen);
        }
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
}

/// Opens streams on sleeping tasks, and reads the server's memory while all of them are open.
#[derive(Clone, Copy, Deserialize)]
pub struct Hold {
    port: u16,
    pid: u32,
    count: usize,
}

impl Hold {
    pub async fn run(self) -> Result<Value> {
        let remaining = Remaining::new(self.count);
        let mut held = together(32, |_| self.work(remaining.clone())).await?;
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.pid))?;
        for (_, events) in &mut held {
            if futures::FutureExt::now_or_never(events.next()).is_some() {
                bail!("a stream did not stay idle");
            }
        }
        Ok(json!({"status": status}))
    }

    async fn work(self, remaining: Remaining) -> Result<Vec<(Connection, Events)>> {
        let mut held = Vec::new();
        while remaining.take() {
            let mut connection = Connection::open(self.port, false).await?;
            let params = json!({"message": message("sleep:600000".into())});
            let mut events = Events::new(connection.begin("SendStreamingMessage", params).await?);
            let mut seen = Seen::default();
            while seen.state != "TASK_STATE_WORKING" {
                seen.add(events.next().await?.context("a stream ended")?)?;
            }
            held.push((connection, events));
        }
        Ok(held)
    }
}

/// Streams whose chunks come on a timetable, and carry the time at which they were due.
#[derive(Clone, Copy, Deserialize)]
pub struct Paced {
    port: u16,
    /// Another replica, through which the tasks are read.
    second_port: Option<u16>,
    count: usize,
    chunks: usize,
    gap_ms: u64,
    /// The starts are spread evenly over this time.
    ramp_ms: u64,
    /// Whether a stream counts only once GetTask has all of it.
    #[serde(default)]
    stored: bool,
}

impl Paced {
    pub async fn run(self) -> Result<Value> {
        let mut delays = together(self.count, |index| self.work(index)).await?;
        delays.sort_unstable();
        let ms = |percent: usize| delays[(delays.len() - 1) * percent / 100] as f64 / 1000.0;
        Ok(json!({"chunks": delays.len(), "p50_ms": ms(50), "p99_ms": ms(99), "max_ms": ms(100)}))
    }

    async fn work(self, index: usize) -> Result<Vec<u64>> {
        let share = index as f64 / self.count as f64;
        tokio::time::sleep(Duration::from_millis(self.ramp_ms).mul_f64(share)).await;
        let (mut connection, body) = self.begin().await?;
        let seen = Seen::stamped().read_all(body, self.chunks).await?;
        if self.stored {
            let task = stored(&mut connection, &seen.task_id, Seen::stamped).await?;
            task.whole(self.chunks).context("in the store")?;
        }
        Ok(seen.delays.unwrap_or_default())
    }

    async fn begin(self) -> Result<(Connection, Incoming)> {
        let message = message(format!("stream:{}:{}", self.chunks, self.gap_ms));
        let mut first = Connection::open(self.port, false).await?;
        let Some(second_port) = self.second_port else {
            let body = first.begin("SendStreamingMessage", json!({"message": message})).await?;
            return Ok((first, body));
        };
        let params = json!({"message": message, "configuration": {"returnImmediately": true}});
        let started = first.call("SendMessage", params).await?;
        let mut second = Connection::open(second_port, false).await?;
        let body = second.begin("SubscribeToTask", json!({"id": started["task"]["id"]})).await?;
        Ok((second, body))
    }
}
