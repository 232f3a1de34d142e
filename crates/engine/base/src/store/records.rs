//! What a store is asked for, and what it answers with.

use std::time::Duration;

use a2akit_core::{Task, TaskPushNotificationConfig, TaskState, Version};
use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::{Head, Lease, TaskKey};

/// A page takes no more tasks once they hold this much.
pub const PAGE_BYTES: u64 = 16 << 20;
/// A read takes no more commits' entries once they hold this much.
pub const READ_BYTES: u64 = 1 << 20;

/// A task as a store holds it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Stored {
    /// Its head.
    pub head: Head,
    /// The fold of its log, up to `head.sequence`.
    pub task: Task,
    /// The last `progress` committed.
    pub progress: Option<Bytes>,
}

impl Stored {
    /// Gathers the results of a load.
    pub fn new(head: Head, task: Task, progress: Option<Bytes>) -> Self {
        Self { head, task, progress }
    }
}

/// A task without its content.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Peeked {
    /// Its head.
    pub head: Head,
    /// The last `progress` committed.
    pub progress: Option<Bytes>,
}

impl Peeked {
    /// Gathers the results of a peek.
    pub fn new(head: Head, progress: Option<Bytes>) -> Self {
        Self { head, progress }
    }
}

/// One caller of one tenant: who shares are counted for.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Owner {
    /// The tenant; empty for the default one.
    pub tenant: String,
    /// The caller's subject; empty for the anonymous one.
    pub subject: String,
}

impl From<&TaskKey> for Owner {
    fn from(key: &TaskKey) -> Self {
        Self { tenant: key.tenant().into(), subject: key.owner().into() }
    }
}

/// What became of a webhook that was put within a limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum WebhookPut {
    /// It is a new one.
    Added,
    /// It took the place of one with its id.
    Replaced,
    /// The task is at its limit, and nothing changed.
    Full,
    /// There is no such task.
    NoTask,
}

/// Which tasks to list. They come in descending order of [`Head::updated`], then of id.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Query {
    /// Only this tenant's.
    pub tenant: String,
    /// Only this owner's.
    pub owner: String,
    /// Only those in this context.
    pub context_id: Option<String>,
    /// Only those in this state.
    pub state: Option<TaskState>,
    /// Only those whose `updated` is at least this.
    pub updated_from: Option<i64>,
    /// Also those that are not [`Head::listed`]. Only set together with `context_id`.
    pub unlisted: bool,
    /// Begin below this `updated` and id. That task need not exist.
    pub below: Option<(i64, String)>,
    /// The most tasks to return.
    pub limit: usize,
    /// Whether the tasks need their artifacts.
    pub artifacts: bool,
}

/// One page of tasks.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Page {
    /// The tasks, each with its head.
    pub tasks: Vec<(Head, Task)>,
    /// Whether any follow.
    pub more: bool,
    /// How many match, whatever `below` and `limit` are.
    pub total: u64,
}

/// A push config, with the version that its notifications are written in.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Webhook {
    /// The config. Its id is set.
    pub config: TaskPushNotificationConfig,
    /// The version of the request that made it.
    pub version: Version,
}

/// A webhook with entries to deliver, leased to one engine.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Delivery {
    /// The task.
    pub key: TaskKey,
    /// The webhook.
    pub webhook: Webhook,
    /// The sequence number of the last entry that is done with.
    pub cursor: u64,
    /// How many tries in a row have failed.
    pub failures: u32,
    /// The lease on the webhook.
    pub lease: Lease,
    /// Why a try has failed under this lease, if one has. Only an [`Oversight`](super::Oversight)
    /// needs to keep it.
    pub error: Option<String>,
}

impl Delivery {
    /// Gathers the results of a claim.
    pub fn new(key: TaskKey, webhook: Webhook, cursor: u64, failures: u32, lease: Lease) -> Self {
        Self { key, webhook, cursor, failures, lease, error: None }
    }
}

/// How much a store keeps. It removes the oldest finished tasks first, and never one that a reader
/// or a webhook still needs.
///
/// The stores here take them first from a tenant or a caller that has over a sixteenth of a limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Retention {
    /// The most finished tasks kept. Default 10,000.
    pub finished_tasks: usize,
    /// How long a finished task is kept. Default: no limit.
    pub age: Option<Duration>,
    /// How long a reader may lag behind a finished task. After that the log may go, and the reader
    /// gets an error. Default 5 minutes.
    pub stalled_reader: Duration,
    /// In memory, the most tasks of any state. Past it, new ones are refused. One caller's
    /// unfinished tasks can take four fifths of it. Default 100,000.
    pub tasks_in_memory: usize,
    /// In memory, about the most bytes. Past it, finished tasks go, and then whatever would add to
    /// the store is refused, except an ending. One caller's new tasks can take four fifths of it.
    /// Default 1 GiB.
    pub bytes_in_memory: u64,
}

impl Default for Retention {
    fn default() -> Self {
        Self {
            finished_tasks: 10_000,
            age: None,
            stalled_reader: Duration::from_secs(300),
            tasks_in_memory: 100_000,
            bytes_in_memory: 1 << 30,
        }
    }
}
