//! Typed skills, and questions that carry a schema.

mod questions;
mod schemas;
mod skills;

use a2akit::Engine;
use a2akit::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

const ORDER: &str = "application/vnd.test.order.v1+json";

#[derive(Deserialize, Serialize, JsonSchema)]
struct Order {
    lines: Vec<Line>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct Line {
    #[schemars(range(min = 1))]
    count: u32,
}

#[derive(Deserialize, JsonSchema)]
struct Address {
    #[schemars(length(min = 2))]
    city: String,
}

fn typed(media_type: &str, data: Value) -> Part {
    Part::data(data).with_media_type(media_type)
}

fn to(task: &Task, part: impl Into<Part>) -> Message {
    Message::user(part).with_task_id(&task.id)
}

/// The text of the task's status.
fn said(task: &Task) -> String {
    task.status.message.as_ref().map(Message::text).unwrap_or_default()
}

async fn local(agent: Agent) -> Client {
    Client::local(Engine::new(agent.reveal_errors())).await.unwrap()
}
