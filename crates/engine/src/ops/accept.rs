//! Where a message goes (§3.4): into a new task, into a new turn, or into a running turn's inbox.

use std::sync::Arc;
use std::time::Duration;

use a2akit_core::*;

use super::unsupported;
use crate::Agent;
use crate::engine::Shared;
use crate::run::{Mailbox, Origin, Progress, Run, Ticket, Writer, status_entry};
use crate::store::*;

/// A message that has passed every check that needs no task.
pub(super) struct Incoming {
    pub(super) engine: Arc<Shared>,
    pub(super) agent: Agent,
    pub(super) origin: Arc<Origin>,
    pub(super) watch: Watch,
    pub(super) message: Message,
    pub(super) webhook: Option<Webhook>,
}

/// Where the sender reads from.
pub(super) enum Accepted {
    /// From the start of the log.
    FromStart,
    /// After `task`, which is as of `sequence`. The sender's message is follow-up number `message`.
    At { task: Task, sequence: u64, message: u64 },
    /// Nowhere: it is a repeat, and this is its answer.
    Settled(SendMessageResponse),
}

impl Incoming {
    /// Runs the first turn of a task that is stored only when the executor acts.
    pub(super) fn run_new(mut self) -> Result<()> {
        let ticket = self.agent.admit_turn(&self.origin.context.caller)?;
        let (creation, mailbox) = self.creation()?;
        let entry = creation.entries[0].event.clone();
        let writer = Writer::creating(self.engine.clone(), self.watch.clone(), creation);
        self.run(entry, mailbox, writer, ticket).begin();
        Ok(())
    }

    /// Commits the message before any executor sees it.
    pub(super) async fn commit_and_run(self) -> Result<Accepted> {
        if self.message.task_id.is_some() { self.follow_up().await } else { self.reserve().await }
    }

    fn creation(&mut self) -> Result<(Commit, Arc<Mailbox>)> {
        let key = self.watch.key().clone();
        let mut message = std::mem::take(&mut self.message);
        let context_id = message.context_id.get_or_insert_with(new_id).clone();
        message.task_id = Some(key.id().into());
        let bytes = self.check_size(0, &message)?;
        let mut task = Task::new(key.id(), context_id, TaskStatus::new(TaskState::Submitted, None));
        task.history = vec![message];

        let progress = self.with_origin(Progress::default());
        let mut entries = Vec::with_capacity(4);
        let encoded = progress.origin.is_some().then(|| progress.encode()).flatten();
        let mailbox = Mailbox::new(&self.engine, key.clone(), &task, bytes, progress);
        entries.push(Entry::new(task, None));
        let mut commit = Commit::new(key, Guard::New, Hold::Keep, entries);
        (commit.progress, commit.webhook) = (encoded, self.webhook.take());
        Ok((commit, mailbox))
    }

    /// With deduplication, only the sender whose commit creates the task runs it.
    async fn reserve(mut self) -> Result<Accepted> {
        let ticket = match self.agent.admit_turn(&self.origin.context.caller) {
            Ok(ticket) => ticket,
            Err(busy) => return self.repeat().await?.ok_or(busy),
        };
        let (mut commit, mailbox) = self.creation()?;
        let lease = Lease::random();
        commit.hold = Hold::Lease(lease, self.engine.settings.lease);
        commit.entries[0].mark = Some(Mark::Provisional);
        let (entry, task) =
            (commit.entries[0].event.clone(), fold(Task::default(), &commit.entries));
        match self.engine.commit_and_publish(&self.watch, commit).await {
            Ok(head) => {
                let writer =
                    Writer::holding(self.engine.clone(), self.watch.clone(), lease, head, task);
                self.run(entry, mailbox, writer, ticket).spawn();
                Ok(Accepted::FromStart)
            }
            Err(CommitError::Refused(_)) => self.repeat().await?.ok_or_else(contended),
            Err(CommitError::Failed(error)) => Err(error),
        }
    }

    /// The answer to a repeat of a task's first message, if the task exists.
    async fn repeat(&self) -> Result<Option<Accepted>> {
        let Some(stored) = self.engine.store.load(self.watch.key()).await? else { return Ok(None) };
        Ok(Some(match (stored.head.listed, &stored.task.status.message) {
            (true, _) => rejoin(stored, 0),
            (false, Some(reply)) => Accepted::Settled(reply.clone().into()),
            (false, None) => {
                self.watch.publish(stored.head.sequence, Vec::new());
                Accepted::FromStart
            }
        }))
    }

    async fn follow_up(mut self) -> Result<Accepted> {
        let (engine, key) = (self.engine.clone(), self.watch.key().clone());
        // Each refusal means that someone else made progress on this one task.
        for _ in 0..64 {
            let stored = engine.load(&key).await?;
            let Stored { head, task, progress } = &stored;
            let progress = Progress::decode(progress.as_ref());
            let mut sent = task.history.iter().filter(|message| message.role == self.message.role);
            if engine.settings.deduplicate
                && let Some(number) = sent.position(|it| it.message_id == self.message.message_id)
            {
                let number = head.messages.min(number as u64);
                return Ok(rejoin(stored, number));
            }
            self.check_follow_up(head, task, &progress).await?;

            let (lease, number) = (Lease::random(), head.messages + 1);
            let guard = Guard::Running { messages: head.messages };
            let entry = Entry::new(self.message.clone(), None);
            let mut commit = Commit::new(key.clone(), guard, Hold::Keep, vec![entry.clone()]);
            commit.webhook.clone_from(&self.webhook);
            let mut turn = None;
            if head.lease.is_none() {
                let ticket = self.agent.admit_turn(&self.origin.context.caller)?;
                let progress = self.with_origin(progress.next_turn(number, task.artifacts.len()));
                let state =
                    if ticket.is_queued() { TaskState::Submitted } else { TaskState::Working };
                commit.entries.push(status_entry(key.id(), &task.context_id, state, None, None));
                commit.guard = Guard::Paused { at: head.sequence };
                commit.hold = Hold::Lease(lease, engine.settings.lease);
                commit.progress = progress.encode();
                turn = Some((ticket, progress, fold(stored.task.clone(), &commit.entries)));
            }
            let committed = match engine.commit_and_publish(&self.watch, commit).await {
                Ok(committed) => committed,
                Err(CommitError::Refused(_)) => continue,
                Err(CommitError::Failed(error)) => return Err(error),
            };
            let Some((ticket, progress, task)) = turn else {
                return self.joined(stored, committed.sequence, number).await;
            };
            let mailbox = Mailbox::new(&engine, key, &task, committed.bytes, progress);
            let writer =
                Writer::holding(engine, self.watch.clone(), lease, committed, task.clone());
            self.run(entry.event, mailbox, writer, ticket).spawn();
            return Ok(Accepted::At { task, sequence: committed.sequence, message: number });
        }
        Err(contended())
    }

    async fn check_follow_up(
        &mut self,
        head: &Head,
        task: &Task,
        progress: &Progress,
    ) -> Result<()> {
        if *self.message.context_id.get_or_insert_with(|| task.context_id.clone())
            != task.context_id
        {
            return Err(Error::invalid("message.contextId", "is not the context of the task"));
        }
        if head.state.is_terminal() {
            let problem =
                format!("task {:?} has ended as {}, and takes no message", task.id, head.state);
            return Err(unsupported(problem));
        }
        self.check_size(head.bytes, &self.message)?;
        let limit = self.engine.settings.inbox_messages;
        if head.lease.is_some() && head.messages.saturating_sub(progress.read) >= limit {
            let problem = format!("the task is at its limit of {limit} unread messages");
            return Err(Error::new(ErrorKind::RateLimited, problem)
                .with_retry_after(Duration::from_secs(1)));
        }
        let Some(webhook) = &self.webhook else { return Ok(()) };
        let known = self.engine.store.webhooks(self.watch.key()).await?.unwrap_or_default();
        self.engine.check_room(&known, webhook)
    }

    /// Brings the task up to the message that joined it: its turn may have added events meanwhile.
    async fn joined(self, stored: Stored, sequence: u64, message: u64) -> Result<Accepted> {
        let mut follower =
            crate::follow::Follower::new(self.engine, self.watch, stored.head.sequence);
        let mut task = stored.task;
        while follower.at < sequence {
            task = fold(task, [&follower.next().await?]);
        }
        Ok(Accepted::At { task, sequence, message })
    }

    fn check_size(&self, so_far: u64, message: &Message) -> Result<u64> {
        let (bytes, limit) = (so_far + message.content_size(), self.engine.settings.task_bytes);
        if bytes > limit {
            let problem = format!("the message takes its task past the limit of {limit} bytes");
            return Err(Error::new(ErrorKind::TooLarge, problem));
        }
        Ok(bytes)
    }

    fn with_origin(&self, progress: Progress) -> Progress {
        Progress { origin: self.agent.0.reruns.map(|_| (&*self.origin).into()), ..progress }
    }

    fn run(self, entry: Arc<Event>, mailbox: Arc<Mailbox>, writer: Writer, ticket: Ticket) -> Run {
        let Self { engine, agent, origin, .. } = self;
        Run { engine, agent, origin, entry, mailbox, writer, ticket }
    }
}

/// A repeated message waits on the task as its first copy does, unless the task is at rest.
fn rejoin(Stored { head, task, .. }: Stored, message: u64) -> Accepted {
    match head.lease.is_none() || (head.state.is_interrupted() && head.messages == 0) {
        true => Accepted::Settled(task.into()),
        false => Accepted::At { task, sequence: head.sequence, message },
    }
}

fn contended() -> Error {
    let problem = "the task kept changing while the message was being added";
    Error::new(ErrorKind::RateLimited, problem).with_retry_after(Duration::from_secs(1))
}
