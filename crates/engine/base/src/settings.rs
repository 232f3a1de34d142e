//! What a host can tune in an engine.

use std::fmt;
use std::panic::{AssertUnwindSafe, RefUnwindSafe, UnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use a2akit_core::{Budget, VersionPolicy};

use crate::{AllowedHost, Observation, Observer, WebhookSender};

/// The settings that all the agents of an engine share.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Settings {
    /// The protocol versions served.
    pub versions: VersionPolicy,
    /// How long a dead process holds its running tasks. Default 15 s.
    pub lease: Duration,
    /// How long a task with no timer may wait for a message or a signal before it fails.
    /// Default 7 days.
    pub idle_timeout: Option<Duration>,
    /// How long an overdue task is left for a replica that hosts its agent. After that, any replica
    /// fails it. Default one hour.
    pub unhosted_timeout: Duration,
    /// How long a canceled executor may clean up before its future is dropped. Default 5 s.
    pub cancel_grace: Duration,
    /// Whether a message with a `messageId` that its caller has sent before gets the first one's
    /// result, for as long as that is retained. It costs one more commit a task. Default off.
    pub deduplicate: bool,
    /// The memory that the engine may hold for its callers. Default 1 GiB.
    pub budget: Budget,
    /// About the most bytes that a task's events may hold, as JSON. Default 128 MiB. Whatever this
    /// is, a task gets at most three eighths of the budget.
    pub task_bytes: u64,
    /// The most messages and signals that may wait, unread, for a running or queued task. Default 32.
    pub inbox_messages: u64,
    /// The most webhooks on a task. Default 16.
    pub webhooks_per_task: usize,
    /// Hosts that webhooks may reach although they are private. Default none.
    pub allowed_webhook_hosts: Vec<AllowedHost>,
    /// How long a webhook may take to answer. Default 10 s.
    pub webhook_timeout: Duration,
    /// How many tries in a row may fail before a webhook's pending updates are given up. The wait
    /// between tries doubles from a quarter of a second to 30 s. Default 128: about an hour.
    pub webhook_attempts: u32,
    /// Takes the place of HTTP for notifications, in a simulation.
    #[doc(hidden)]
    pub webhook_sender: Option<Arc<dyn WebhookSender>>,
    pub(crate) observers: Vec<Arc<dyn Observer>>,
}

impl Settings {
    /// Adds an observer of the engine's task endings, reruns, backlogs and agents' health.
    pub fn observer(mut self, observer: impl Observer) -> Self {
        self.observers.push(Arc::new(observer));
        self
    }

    pub(crate) fn is_observed(&self) -> bool {
        !self.observers.is_empty()
    }

    pub(crate) fn report(&self, observation: Observation<'_>) {
        for observer in &self.observers {
            _ = catch_unwind(AssertUnwindSafe(|| observer.observe(observation)));
        }
    }
}

// Nothing in the settings can be left half changed by a panic.
impl UnwindSafe for Settings {}
impl RefUnwindSafe for Settings {}

impl fmt::Debug for dyn Observer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Observer")
    }
}

impl fmt::Debug for dyn WebhookSender {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("WebhookSender")
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            versions: VersionPolicy::default(),
            lease: Duration::from_secs(15),
            idle_timeout: Some(Duration::from_secs(7 * 24 * 3600)),
            unhosted_timeout: Duration::from_secs(3600),
            cancel_grace: Duration::from_secs(5),
            deduplicate: false,
            budget: Budget::default(),
            task_bytes: 128 << 20,
            inbox_messages: 32,
            webhooks_per_task: 16,
            allowed_webhook_hosts: Vec::new(),
            webhook_timeout: Duration::from_secs(10),
            webhook_attempts: 128,
            webhook_sender: None,
            observers: Vec::new(),
        }
    }
}
