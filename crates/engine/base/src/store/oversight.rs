//! The optional ability to look across tenants and callers, which only an operator may do.

use std::time::Duration;

use a2akit_core::{Result, TaskState};
use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use super::{Head, Span, TaskKey, Usage, Webhook};

/// What the admin API needs of a store. No A2A operation reaches it.
///
/// A store that has it also adds a [`Tally`](super::Tally) to its usage in each commit.
#[async_trait]
pub trait Oversight: Send + Sync {
    /// One page of [listed](Head::listed) tasks. Its cost must not grow with the number of tasks.
    async fn search(&self, search: &Search) -> Result<Vec<Found>>;

    /// The listed task with this id, whoever owns it.
    async fn find(&self, id: &str) -> Result<Option<Found>>;

    /// The counts of each tenant that has an unfinished task.
    async fn workloads(&self) -> Result<Vec<Workload>>;

    /// How far each of a task's webhooks has got, in the byte order of their ids.
    async fn cursors(&self, key: &TaskKey) -> Result<Vec<Cursor>>;

    /// The usage that `query` asks for, the latest period first, and then by tenant and subject.
    async fn usage(&self, query: &UsageQuery) -> Result<Vec<Usage>>;

    /// Adds to the audit log. Returns once that is durable.
    async fn audit(&self, entry: &AuditEntry) -> Result<()>;

    /// Up to `limit` entries of the audit log that are numbered below `below`, the newest first.
    async fn audit_log(&self, below: u64, limit: usize) -> Result<Vec<(u64, AuditEntry)>>;

    /// Stores an erasure, in place of any other of the same subject. Returns once that is durable.
    async fn begin_erasure(&self, erasure: &Erasure) -> Result<()>;

    /// The erasures that have begun and not ended.
    async fn erasures(&self) -> Result<Vec<Erasure>>;

    /// Up to `limit` of the tasks that `erasure` covers and that have not ended.
    async fn unfinished(&self, erasure: &Erasure, limit: usize) -> Result<Vec<TaskKey>>;

    /// Removes a bounded number of the finished tasks that `erasure` covers, listed or not, whose
    /// [`Head::updated`] is at most `ended_by`, with their webhooks and the contexts that they leave
    /// empty. If no task that it covers is left, removes the subject's usage and ends the erasure.
    async fn erase(&self, erasure: &Erasure, ended_by: i64) -> Result<Erased>;
}

/// Which tasks to find. They come in descending order of [`Head::updated`], then of id.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Search {
    /// Only this tenant's.
    pub tenant: Option<String>,
    /// Only those of the caller with this subject.
    pub subject: Option<String>,
    /// Only those in one of these states, which are all different.
    pub states: Vec<TaskState>,
    /// Begin below this `updated` and id. That task need not exist.
    pub below: Option<(i64, String)>,
    /// The most tasks to return.
    pub limit: usize,
}

/// A task without its content.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Found {
    /// Its key.
    pub key: TaskKey,
    /// Its head.
    pub head: Head,
    /// Its [`Commit::created`](super::Commit::created), or 0 if that was not kept.
    pub created: i64,
}

impl Found {
    /// Gathers the results of a search.
    pub fn new(key: TaskKey, head: Head, created: i64) -> Self {
        Self { key, head, created }
    }

    /// Brings the results of several searches into the order of one, and keeps the first `limit`.
    pub fn merge(mut found: Vec<Self>, limit: usize) -> Vec<Self> {
        found.sort_unstable_by(|a, b| (b.head.updated, &b.key).cmp(&(a.head.updated, &a.key)));
        found.truncate(limit);
        found
    }
}

/// How many unfinished tasks a tenant has.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Workload {
    /// The tenant.
    pub tenant: String,
    /// Those that are SUBMITTED.
    pub queued: u64,
    /// The others that have a lease.
    pub running: u64,
    /// The rest.
    pub waiting: u64,
}

impl Workload {
    /// A tenant with no task.
    pub fn new(tenant: impl Into<String>) -> Self {
        Self { tenant: tenant.into(), ..Self::default() }
    }

    /// Counts this many more tasks, which are in `state`.
    pub fn add(&mut self, state: TaskState, is_leased: bool, tasks: u64) {
        match (state, is_leased) {
            (TaskState::Submitted, _) => self.queued += tasks,
            (_, true) => self.running += tasks,
            (_, false) => self.waiting += tasks,
        }
    }
}

/// How far a webhook has got through its task's log.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Cursor {
    /// The webhook.
    pub webhook: Webhook,
    /// How many entries it is behind the task's head.
    pub behind: u64,
    /// How many tries in a row have failed.
    pub failures: u32,
    /// How long it is until it may next be claimed.
    pub due_in: Duration,
    /// The last [`Delivery::error`](super::Delivery::error) that was set.
    pub last_error: Option<String>,
}

impl Cursor {
    /// A webhook that has nothing to deliver, and has never failed.
    pub fn new(webhook: Webhook) -> Self {
        Self { webhook, behind: 0, failures: 0, due_in: Duration::ZERO, last_error: None }
    }
}

/// Which usage to report.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct UsageQuery {
    /// The length of a period.
    pub span: Span,
    /// Only periods that begin at this time or later, in milliseconds since 1970.
    pub from: i64,
    /// Only this tenant's.
    pub tenant: Option<String>,
    /// Only that of the caller with this subject.
    pub subject: Option<String>,
    /// The most rows to return.
    pub limit: usize,
}

/// One thing that an operator did. Store it whole, through serde.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct AuditEntry {
    /// When, in milliseconds since 1970.
    pub time: i64,
    /// Who did it.
    pub operator: String,
    /// What was done, such as `cancel`.
    pub action: String,
    /// The tenant that it was done to, if one.
    pub tenant: Option<String>,
    /// The caller that it was done to, if one.
    pub subject: Option<String>,
    /// The task that it was done to, if one.
    pub task: Option<String>,
}

/// The removal of all that one caller has, in every tenant.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Erasure {
    /// The caller's subject.
    pub subject: String,
    /// It covers the tasks that were [created](Found::created) by this time. So it comes to an end
    /// even if the caller goes on sending.
    pub upto: i64,
}

impl Erasure {
    /// An erasure of the tasks that `subject` has created by the time `upto`.
    pub fn new(subject: impl Into<String>, upto: i64) -> Self {
        Self { subject: subject.into(), upto }
    }
}

/// What one step of an erasure did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Erased {
    /// It removed this many tasks, and the erasure goes on.
    Tasks(usize),
    /// Nothing is left, and the erasure has ended.
    All,
}
