//! What an executor is told: the message, its task, its caller, and what came before.

use std::sync::Arc;
use std::time::Instant;

use a2akit_core::{CallContext, Caller, Event, Message, Metadata, Task};
use futures_util::future::try_join_all;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::run::{Mailbox, Origin};
use crate::store::{Query, Store, TaskKey};
use crate::{Agent, Result, media};

/// The most tasks that one look back loads.
const MAX_RECALL: usize = 100;

/// One message for an executor, with all that is known about it.
pub struct Request {
    /// The log entry that holds the message: the new task, or a follow-up.
    pub(crate) entry: Arc<Event>,
    /// The task, unless it is `entry`.
    pub(crate) task: Option<Task>,
    pub(crate) agent: Agent,
    pub(crate) origin: Arc<Origin>,
    pub(crate) saved: Option<Value>,
    pub(crate) attempt: u32,
    pub(crate) scope: TurnScope,
    pub(crate) store: Arc<dyn Store>,
}

impl Request {
    /// The message that this turn is for.
    pub fn message(&self) -> &Message {
        match &*self.entry {
            Event::Message(message) => message,
            Event::Task(task) => &task.history[0],
            _ => unreachable!("a turn begins with a message or a task"),
        }
    }

    /// The message's text parts, a line apart.
    pub fn text(&self) -> String {
        self.message().text()
    }

    /// The task as it was when this turn began. Its history includes this turn's message.
    pub fn task(&self) -> &Task {
        match (&self.task, &*self.entry) {
            (Some(task), _) | (None, Event::Task(task)) => task,
            _ => unreachable!("a follow-up comes with its task"),
        }
    }

    /// Whether the message begins its task, rather than continuing it.
    pub fn is_first_turn(&self) -> bool {
        matches!(*self.entry, Event::Task(_))
    }

    /// Who is calling.
    pub fn caller(&self) -> &Caller {
        &self.origin.context.caller
    }

    /// The call's tenant, version, active extensions, headers and host values.
    ///
    /// A message that waited for a running turn has the context of the call that began that turn.
    /// A turn that is run again has no headers or host values, since those are never stored.
    pub fn context(&self) -> &CallContext {
        &self.origin.context
    }

    /// The metadata of the request, as apart from that of its message.
    pub fn metadata(&self) -> &Metadata {
        &self.origin.metadata
    }

    /// The media types that the client can use. Empty means any.
    pub fn accepted_output_modes(&self) -> &[String] {
        &self.origin.output_modes
    }

    /// Whether the client can use output of this media type.
    pub fn accepts(&self, media_type: &str) -> bool {
        let modes = self.accepted_output_modes();
        modes.is_empty() || modes.iter().any(|mode| media::covers(mode, media_type))
    }

    /// 1, or more when the turn is [run again](crate::Agent::rerun).
    pub fn attempt(&self) -> u32 {
        self.attempt
    }

    /// The turn's deadline and end, for work that must not outlive it.
    pub fn scope(&self) -> TurnScope {
        self.scope.clone()
    }

    /// What an earlier turn or attempt of this task [saved](crate::Work::save).
    pub fn saved<T: DeserializeOwned>(&self) -> Result<Option<T>> {
        Ok(self.saved.as_ref().map(T::deserialize).transpose()?)
    }

    /// What a turn last [saved](crate::Work::save_context) for this caller and context.
    pub async fn saved_context<T: DeserializeOwned>(&self) -> Result<Option<T>> {
        let state = self.store.context_state(self.key(), &self.task().context_id).await?;
        Ok(state.map(|json| serde_json::from_slice(&json)).transpose()?)
    }

    /// The first 100 tasks that the message refers to. One that is missing, or that is another
    /// caller's, is left out.
    pub async fn referenced_tasks(&self) -> Result<Vec<Task>> {
        let load = |id: &String| {
            let key = TaskKey::new(self.key().tenant(), self.key().owner(), id);
            async move { self.store.load(&key).await }
        };
        let ids = self.message().reference_task_ids.iter().take(MAX_RECALL);
        let found = try_join_all(ids.map(load)).await?.into_iter().flatten();
        Ok(found.filter(|stored| stored.head.listed).map(|stored| stored.task).collect())
    }

    /// This caller's last `limit` other exchanges in the context, oldest first; at most 100.
    ///
    /// A direct reply comes as a completed task, whose history is the message and the reply.
    pub async fn earlier_exchanges(&self, limit: usize) -> Result<Vec<Task>> {
        let limit = limit.min(MAX_RECALL);
        let query = Query {
            tenant: self.key().tenant().into(),
            owner: self.key().owner().into(),
            context_id: Some(self.task().context_id.clone()),
            unlisted: true,
            artifacts: true,
            limit: limit + 1,
            ..Query::default()
        };
        let tasks = self.store.list(&query).await?.tasks.into_iter().map(|(_, task)| task);
        let mut others: Vec<_> =
            tasks.filter(|task| task.id != self.key().id()).take(limit).collect();
        others.reverse();
        Ok(others)
    }

    fn key(&self) -> &TaskKey {
        &self.scope.mailbox.key
    }
}

/// The life of a turn, seen from outside it. Clones are cheap, and may outlive the turn.
#[derive(Clone)]
pub struct TurnScope {
    pub(crate) mailbox: Arc<Mailbox>,
    pub(crate) deadline: Option<Instant>,
}

impl TurnScope {
    /// When the turn will be timed out.
    pub fn deadline(&self) -> Option<Instant> {
        self.deadline
    }

    /// Waits until the turn is over or told to stop. True if it was cut short: canceled, timed out,
    /// or ended by an error or a panic.
    pub async fn ended_early(&self) -> bool {
        self.mailbox.ended_early().await
    }
}
