//! Where a message goes (§3.4). This file has the message that begins a task, and
//! [`follow_up`](super::follow_up) the one that continues it.

use std::sync::Arc;

use a2akit_core::{
    ErrorKind, Message, Result, SendMessageResponse, Task, TaskState, TaskStatus, Weight, new_id,
};

use super::contended;
use crate::Agent;
use crate::load::{HeldTask, Loaded, PATIENCE};
use crate::run::{Admission, Inputs, Origin, QueuePlace, Slot, Start, Ticket};
use crate::shared::Shared;
use crate::store::{CommitError, Head, Lease, Mark, StoredError, Watch, Webhook};
use crate::task::{self, Place, Progress, Step};

/// A message that has passed every check that needs no task.
pub(super) struct Incoming {
    pub(super) engine: Arc<Shared>,
    pub(super) agent: Agent,
    pub(super) origin: Arc<Origin>,
    pub(super) watch: Watch,
    pub(super) message: Message,
    /// The length of its JSON.
    pub(super) message_size: u64,
    /// What the call has been charged already.
    pub(super) call_bytes: u64,
    pub(super) webhook: Option<Webhook>,
    /// How much of the history its sender wants back.
    pub(super) history_length: Option<i32>,
}

/// Where the sender reads from.
pub(super) enum Accepted {
    /// From the start of the log.
    FromStart,
    /// After `task`, which is as of `sequence`. The sender's message is input number `message`.
    At { task: Task, sequence: u64, message: u64 },
    /// Nowhere: it is a repeat, and this is its answer.
    Settled(SendMessageResponse),
}

impl Incoming {
    pub(super) async fn accept(mut self) -> Result<Accepted> {
        let engine = self.engine.clone();
        if self.message.task_id.is_some() {
            return engine.detached(Box::pin(self.follow_up())).await?;
        }
        self.check_size(0)?;
        if engine.settings.deduplicate {
            return engine.detached(Box::pin(self.create_once())).await?;
        }
        match self.agent.admit_turn(&self.origin.context.caller)? {
            Admission::Run(slot) => {
                let (start, step) = self.first_turn(slot)?;
                start.run_unstored(&engine, self.watch, step);
            }
            Admission::Queue(place) => {
                let queueing = Box::pin(async move { self.queue_first_turn(place).await });
                engine.detached(queueing).await?.map_err(|error| match error {
                    CommitError::Refused(_) => contended(),
                    CommitError::Failed(error) => error,
                })?;
            }
        }
        Ok(Accepted::FromStart)
    }

    /// With deduplication, only the sender whose commit creates the task runs it.
    async fn create_once(mut self) -> Result<Accepted> {
        let created = match self.agent.admit_turn(&self.origin.context.caller) {
            Ok(Admission::Run(slot)) => self.reserve_first_turn(slot).await,
            Ok(Admission::Queue(place)) => self.queue_first_turn(place).await,
            Err(busy) => Err(busy.into()),
        };
        match created {
            Ok(_) => Ok(Accepted::FromStart),
            Err(CommitError::Refused(_)) => self.repeat().await?.ok_or_else(contended),
            // A repeat needs no room, so it is answered even when a new task would be refused.
            Err(CommitError::Failed(busy)) if busy.kind() == ErrorKind::RateLimited => {
                self.repeat().await?.ok_or(busy)
            }
            Err(CommitError::Failed(error)) => Err(error),
        }
    }

    /// Stores the task unseen, since its executor may yet answer without one.
    async fn reserve_first_turn(&mut self, slot: Slot) -> Result<Head, CommitError> {
        let (start, mut step) = self.first_turn(slot)?;
        step.commit.entries[0].mark = Some(Mark::Provisional);
        start.commit_and_run(&self.engine, &self.watch, step).await
    }

    async fn queue_first_turn(&mut self, place: QueuePlace) -> Result<Head, CommitError> {
        let ticket = self.ticket(place);
        let queue = ticket.queue(&self.engine);
        let step = self.create(queue);
        ticket.commit(&self.engine, &self.watch, step, queue).await
    }

    fn first_turn(&mut self, slot: Slot) -> Result<(Start, Step)> {
        // The executor has the message, and so has the task that is folded for the store. Escapes
        // can make what the store holds far longer than the message.
        let bytes = 2 * self.message.weight().max(self.message_size);
        self.engine.size_limits.check_call(self.call_bytes + bytes)?;
        let charge = self.origin.account().charge(bytes)?;
        let lease = Lease::random();
        let step = self.create(Place::Slot { lease, artifacts: 0 });
        let start = Start {
            agent: self.agent.clone(),
            origin: self.origin.clone(),
            slot,
            lease,
            task: HeldTask::default(),
            charge,
            inputs: Inputs { own: step.commit.entries.first().cloned(), ..Inputs::default() },
        };
        Ok((start, step))
    }

    fn create(&mut self, place: Place) -> Step {
        let key = self.watch.key();
        let mut message = std::mem::take(&mut self.message);
        let context_id = message.context_id.get_or_insert_with(new_id).clone();
        message.task_id = Some(key.id().into());
        let mut task = Task::new(key.id(), context_id, TaskStatus::new(TaskState::Submitted, None));
        task.history = vec![message];
        let call = self.agent.shares_queue().then(|| self.origin.stored());
        let progress = Progress { call, ..Progress::default() };
        let mut step = task::create(key.clone(), task, progress, place, self.engine.terms);
        step.commit.webhook = self.webhook.take();
        step
    }

    /// The answer to a repeat of a task's first message, if the task exists.
    async fn repeat(&self) -> Result<Option<Accepted>> {
        let key = self.watch.key();
        let Some(peeked) = self.engine.store.peek(key).await? else { return Ok(None) };
        let is_hidden = !peeked.head.listed;
        if is_hidden && !peeked.head.state.is_terminal() {
            self.watch.reached(peeked.head.sequence);
            return Ok(Some(Accepted::FromStart));
        }
        let mut loaded = self.engine.load(key, peeked, PATIENCE).await?;
        let status = &loaded.task.current().status;
        match &status.message {
            Some(reason) if is_hidden && status.state == TaskState::Failed => {
                Err(StoredError::from_message(reason))
            }
            Some(reply) if is_hidden => Ok(Some(Accepted::Settled(reply.clone().into()))),
            _ => Ok(Some(self.rejoin(loaded, 0))),
        }
    }

    /// A repeated message waits on the task as its first copy does, unless the task is at rest.
    pub(super) fn rejoin(&self, loaded: Loaded, message: u64) -> Accepted {
        let head = loaded.peeked.head;
        let task = loaded.task.into_recent(self.history_length);
        let has_answered =
            head.state.is_interrupted() && (head.lease.is_none() || head.messages == 0);
        if has_answered || head.state.is_terminal() {
            return Accepted::Settled(task.into());
        }
        Accepted::At { task, sequence: head.sequence, message }
    }

    pub(super) fn ticket(&self, place: QueuePlace) -> Ticket {
        Ticket { agent: self.agent.clone(), origin: self.origin.clone(), place }
    }

    /// Checks that the message fits in a task whose log holds `so_far` bytes.
    pub(super) fn check_size(&self, so_far: u64) -> Result<()> {
        self.engine.size_limits.check_size("the message", so_far + self.message_size)
    }
}
