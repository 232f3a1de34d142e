//! Blocking sends. Each reply must be a new, completed task that echoes the message.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use a2a_grpc_pb::proto::{self, send_message_response::Payload};
use anyhow::{Context, Result, bail, ensure};
use bytes::Bytes;
use http_body_util::BodyExt;
use prost::Message;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::connection::Connection;
use crate::{Remaining, excerpt, together};

/// A gRPC message follows a flag and a length.
const GRPC_PREFIX: usize = 5;

#[derive(Deserialize)]
pub struct Sends {
    port: u16,
    binding: String,
    path: String,
    /// The file that holds the request, the same that h2load gets.
    request: PathBuf,
    /// Where to leave one reply.
    reply: PathBuf,
    count: usize,
    connections: usize,
    /// The time between two sends, over all connections. With none, each follows its last at once.
    gap_us: Option<u32>,
}

/// The parts that were sent.
enum Sent {
    Json(Value),
    Grpc(Vec<proto::Part>),
}

impl Sent {
    fn read(binding: &str, request: &[u8]) -> Result<Self> {
        if binding == "grpc" {
            let request = proto::SendMessageRequest::decode(&request[GRPC_PREFIX..])?;
            return Ok(Self::Grpc(request.message.context("no message")?.parts));
        }
        let request: Value = serde_json::from_slice(request)?;
        Ok(Self::Json(request.get("params").unwrap_or(&request)["message"]["parts"].clone()))
    }

    /// The id of the task, if the reply is right.
    fn check(&self, reply: &[u8]) -> Result<String> {
        match self {
            Self::Json(parts) => {
                let reply: Value = serde_json::from_slice(reply)?;
                let task = &reply.get("result").unwrap_or(&reply)["task"];
                ensure!(task["status"]["state"] == "TASK_STATE_COMPLETED", "not completed");
                ensure!(task["artifacts"][0]["parts"] == *parts, "not an echo");
                Ok(task["id"].as_str().context("no id")?.into())
            }
            Self::Grpc(parts) => {
                let reply = reply.get(GRPC_PREFIX..).context("no message")?;
                let Some(Payload::Task(task)) = proto::SendMessageResponse::decode(reply)?.payload
                else {
                    bail!("not a task");
                };
                let state = task.status.map(|it| it.state());
                ensure!(state == Some(proto::TaskState::Completed), "not completed");
                ensure!(task.artifacts.first().is_some_and(|it| it.parts == *parts), "not an echo");
                Ok(task.id)
            }
        }
    }
}

struct Reply {
    task_id: String,
    body: Bytes,
    seconds: f64,
}

impl Sends {
    pub async fn run(self) -> Result<Value> {
        let request = Bytes::from(std::fs::read(&self.request)?);
        let sent = Arc::new(Sent::read(&self.binding, &request)?);
        let (remaining, job) = (Remaining::new(self.count), Arc::new(self));
        let worker =
            |index| job.clone().work(index, request.clone(), sent.clone(), remaining.clone());
        let mut replies = together(job.connections, worker).await?;
        replies.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
        std::fs::write(&job.reply, &replies[0].body)?;
        Ok(json!({
            "tasks": replies.iter().map(|it| &it.task_id).collect::<HashSet<_>>().len(),
            "mean_bytes": replies.iter().map(|it| it.body.len()).sum::<usize>() as f64
                / replies.len() as f64,
            "median_seconds": replies[replies.len() / 2].seconds,
            "p99_seconds": replies[replies.len() * 99 / 100].seconds,
        }))
    }

    async fn work(
        self: Arc<Self>,
        index: usize,
        request: Bytes,
        sent: Arc<Sent>,
        remaining: Remaining,
    ) -> Result<Vec<Reply>> {
        let grpc = self.binding == "grpc";
        let mut connection = Connection::open(self.port, grpc).await?;
        let mut replies = Vec::new();
        let mut ticks = self.gap_us.map(|gap| {
            let gap = Duration::from_micros(gap.into());
            let first = tokio::time::Instant::now() + gap * index as u32;
            tokio::time::interval_at(first, gap * self.connections as u32)
        });
        while remaining.take() {
            if let Some(ticks) = &mut ticks {
                ticks.tick().await;
            }
            let start = Instant::now();
            let reply = connection.post(&self.path, request.clone()).await?.collect().await?;
            let seconds = start.elapsed().as_secs_f64();
            let status = reply.trailers().and_then(|it| it.get("grpc-status"));
            ensure!(!grpc || status.is_some_and(|it| it == "0"), "gRPC status {status:?}");
            let body = reply.to_bytes();
            let task_id = sent.check(&body).with_context(|| excerpt(&body))?;
            replies.push(Reply { task_id, body, seconds });
        }
        Ok(replies)
    }
}
