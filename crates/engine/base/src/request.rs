//! What an executor is told: the message, its task, its caller, and what came before.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::time::Instant;

use a2akit_core::{CallContext, Caller, Event, Message, Metadata, Payer, Task, TaskState, Weight};
use serde::de::DeserializeOwned;

use crate::pause::BadSignal;
use crate::run::{Mailbox, Origin};
use crate::store::{Query, Store, TaskKey};
use crate::{Agent, Cause, Result, media};

/// The most tasks that one look back loads.
const MAX_RECALL: usize = 100;

/// One message for an executor, with all that is known about it.
pub struct Request {
    /// The event that holds the message: the new task, or a follow-up.
    pub(crate) event: Arc<Event>,
    /// The task, unless it is `event`.
    pub(crate) task: Option<Arc<Task>>,
    pub(crate) agent: Agent,
    pub(crate) origin: Arc<Origin>,
    pub(crate) cause: Cause,
    /// These three hold JSON text.
    pub(crate) signal: Option<String>,
    pub(crate) saved: Option<String>,
    pub(crate) saved_by_name: BTreeMap<String, String>,
    pub(crate) attempt: u32,
    pub(crate) scope: TurnScope,
    pub(crate) store: Arc<dyn Store>,
}

impl Request {
    /// The message that this turn is for. After a signal or a timer, the caller's last.
    pub fn message(&self) -> &Message {
        match &*self.event {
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
        match (&self.task, &*self.event) {
            (Some(task), _) => task,
            (None, Event::Task(task)) => task,
            _ => unreachable!("a follow-up comes with its task"),
        }
    }

    /// Whether the message begins its task, rather than continuing it.
    pub fn is_first_turn(&self) -> bool {
        matches!(*self.event, Event::Task(_))
    }

    /// What began this turn.
    pub fn cause(&self) -> Cause {
        self.cause
    }

    /// The value of the [signal](crate::Engine::signal) that began this turn, if one did.
    ///
    /// Passed on with `?`, a value that is not a `T` is logged, and the task waits as it did.
    pub fn signal<T: DeserializeOwned>(&self) -> Result<Option<T>> {
        Ok(self.signal.as_deref().map(serde_json::from_str).transpose().map_err(BadSignal)?)
    }

    /// What names the task to [`Engine::signal`](crate::Engine::signal). It can be serialised.
    pub fn key(&self) -> &TaskKey {
        &self.scope.mailbox.key
    }

    /// False if the sender asked to be answered at once, without waiting for the result.
    pub fn is_blocking(&self) -> bool {
        !self.origin.returns_at_once
    }

    /// Who sent the [message](Self::message).
    pub fn caller(&self) -> &Caller {
        &self.origin.context.caller
    }

    /// The call's tenant, version, active extensions, headers and host values.
    ///
    /// It is always that of the call that sent the message. Headers and host values are never
    /// stored, so a turn lacks them if it is run again, if it runs on another replica than the one
    /// that took its message, or if a signal or a timer began it.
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

    /// Who pays for what this turn reads from other agents and from programs.
    #[doc(hidden)]
    pub fn payer(&self) -> Payer {
        Payer::new(self.origin.account().clone(), self.message().weight())
    }

    /// What an earlier turn or attempt of this task [saved](crate::Work::save).
    pub fn saved<T: DeserializeOwned>(&self) -> Result<Option<T>> {
        decode(self.saved.as_ref())
    }

    /// What a library [saved](crate::Work::save_named) under its own name.
    #[doc(hidden)]
    pub fn saved_named<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        decode(self.saved_by_name.get(name))
    }

    /// What a turn last [saved](crate::Work::save_context) for this caller and context.
    pub async fn saved_context<T: DeserializeOwned>(&self) -> Result<Option<T>> {
        let state = self.store.context_state(self.key(), &self.task().context_id).await?;
        Ok(state.map(|json| serde_json::from_slice(&json)).transpose()?)
    }

    /// The first 100 tasks that the message refers to. One that is missing, or that is another
    /// caller's, is left out.
    pub async fn referenced_tasks(&self) -> Result<Vec<Task>> {
        let mut tasks = Vec::new();
        let mut weight = 0;
        for id in self.message().reference_task_ids.iter().take(MAX_RECALL) {
            let stored = self.store.load(&self.key().sibling(id)).await?;
            if let Some(stored) = stored.filter(|stored| stored.head.listed) {
                weight += stored.task.weight();
                self.scope.mailbox.recall(weight)?;
                tasks.push(stored.task);
            }
        }
        Ok(tasks)
    }

    /// This caller's last `limit` other exchanges in the context, oldest first; at most 100.
    ///
    /// A direct reply comes as a completed task, whose history is the message and the reply.
    pub async fn earlier_exchanges(&self, limit: usize) -> Result<Vec<Task>> {
        let limit = limit.min(MAX_RECALL);
        let mut query = Query {
            tenant: self.key().tenant().into(),
            owner: self.key().owner().into(),
            context_id: Some(self.task().context_id.clone()),
            unlisted: true,
            artifacts: true,
            ..Query::default()
        };
        let mut others = Vec::new();
        let mut weight = 0;
        // A page may be short, when its tasks are large.
        while others.len() < limit {
            query.limit = limit - others.len() + 1;
            let page = self.store.list(&query).await?;
            query.below = page.tasks.last().map(|(head, task)| (head.updated, task.id.clone()));
            for (head, task) in page.tasks {
                let was_refused = !head.listed && head.state == TaskState::Failed;
                if task.id != self.key().id() && !was_refused {
                    weight += task.weight();
                    others.push(task);
                }
            }
            self.scope.mailbox.recall(weight)?;
            if !page.more || query.below.is_none() {
                break;
            }
        }
        others.truncate(limit);
        others.reverse();
        Ok(others)
    }
}

fn decode<T: DeserializeOwned>(json: Option<&String>) -> Result<Option<T>> {
    Ok(json.map(|json| serde_json::from_str(json)).transpose()?)
}

/// What the caller wrote is left out.
impl fmt::Debug for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Request")
            .field("key", self.key())
            .field("cause", &self.cause)
            .field("attempt", &self.attempt)
            .finish_non_exhaustive()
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

impl fmt::Debug for TurnScope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("TurnScope").field(&self.mailbox.key).finish()
    }
}
