//! The one party that commits a running task's events.

use std::mem::take;
use std::sync::Arc;
use std::time::Duration;

use a2akit_core::{Error, ErrorKind, Event, Message, Result, Task, TaskState};
use tokio::time::Instant;

use super::mailbox::Batch;
use super::{Mailbox, Progress, status_entry};
use crate::engine::Shared;
use crate::executor::Ending;
use crate::store::*;

pub(crate) struct Writer {
    engine: Arc<Shared>,
    watch: Watch,
    lease: Lease,
    /// Whether the engine is renewing the lease.
    renewed: bool,
    /// The head and the task as of the last commit that this writer knows of.
    pub(super) head: Head,
    pub(super) task: Task,
    /// For a task that is not stored yet, what its first commit begins with.
    creation: Option<Commit>,
}

/// What follows a turn.
pub(super) enum After {
    Done,
    /// The turn paused with a message unread, so the next has begun.
    NextTurn(Box<Progress>),
}

impl Writer {
    /// For a task that `creation` will create, if the turn comes to that.
    pub(crate) fn creating(engine: Arc<Shared>, watch: Watch, creation: Commit) -> Self {
        let (head, task, lease) = (Head::default(), Task::default(), Lease::random());
        Self { engine, watch, lease, renewed: false, head, task, creation: Some(creation) }
    }

    /// For a stored task that `lease` has just been committed for.
    pub(crate) fn holding(
        engine: Arc<Shared>,
        watch: Watch,
        lease: Lease,
        head: Head,
        task: Task,
    ) -> Self {
        engine.leases.lock().insert(lease, watch.key().clone());
        Self { engine, watch, lease, renewed: true, head, task, creation: None }
    }

    /// Commits all that the turn puts in `mailbox`, up to its ending.
    pub(super) async fn run(&mut self, mailbox: &Mailbox) -> After {
        let error = match self.write(mailbox).await {
            Ok(after) => return after,
            Err(error) => error,
        };
        // A task that is only another replica's now must not have its remote work canceled.
        let superseded = !self.task.status.state.is_terminal() && error.kind() == SUPERSEDED;
        mailbox.stop(error.clone(), !superseded);
        if error.kind() != SUPERSEDED {
            tracing::error!(%error, "the task's updates could not be stored");
            if self.creation.is_some() || !self.record_failure(mailbox).await {
                self.watch.interrupt(error);
            }
        }
        After::Done
    }

    async fn write(&mut self, mailbox: &Mailbox) -> Result<After> {
        loop {
            let mut batch = tokio::select! {
                biased;
                batch = mailbox.take(self.creation.is_none()) => batch,
                news = self.watch.beyond(self.head.sequence), if self.creation.is_none() => {
                    // If the store cannot be read now, the next commit finds out what happened.
                    if news.is_ok() && let Err(error) = self.catch_up(mailbox, &[]).await {
                        if error.kind() == SUPERSEDED {
                            return Err(error);
                        }
                        tokio::time::sleep(Duration::from_millis(100)).await;
                    }
                    continue;
                }
            };
            if let (Some(Ending::Refuse(error)), true) = (&batch.ending, self.creation.is_some())
                && batch.entries.is_empty()
            {
                self.watch.interrupt(error.clone());
                return Ok(After::Done);
            }
            if let Some(after) = self.commit(mailbox, &mut batch).await? {
                return Ok(after);
            }
            mailbox.committed(batch.revision);
        }
    }

    /// Commits one batch exactly once, through others' commits and passing faults of the store.
    async fn commit(&mut self, mailbox: &Mailbox, batch: &mut Batch) -> Result<Option<After>> {
        let (mut commit, mut after) = self.compose(mailbox, batch);
        let mut outage = Outage::default();
        loop {
            let error = match self.engine.commit(&commit).await {
                Ok(head) => {
                    self.advance(head, take(&mut commit.entries), commit.snapshot.take(), &after);
                    return Ok(after);
                }
                Err(CommitError::Failed(error)) if self.creation.is_some() => return Err(error),
                Err(CommitError::Failed(error)) => error,
                Err(CommitError::Refused(refusal)) => {
                    // After a fault, the commit that came first may be our own.
                    let ours = if outage.began() { &commit.entries[..] } else { &[] };
                    let before = self.head.sequence;
                    match self.catch_up(mailbox, ours).await {
                        Ok(true) => return Ok(after),
                        Ok(false) if refusal == Refusal::Moved && self.head.sequence > before => {
                            commit.entries.truncate(batch.length);
                            batch.entries = commit.entries;
                            (commit, after) = self.compose(mailbox, batch);
                            continue;
                        }
                        Ok(false) => {
                            return Err(superseded("this replica no longer holds the task"));
                        }
                        Err(error) => error,
                    }
                }
            };
            outage.wait(error, self.engine.settings.lease).await?;
        }
    }

    /// Turns a batch into a commit on the present head, and says what follows if it succeeds.
    fn compose(&mut self, mailbox: &Mailbox, batch: &mut Batch) -> (Commit, Option<After>) {
        let settings = &self.engine.settings;
        let shown = self.head.listed || !batch.entries.is_empty();
        batch.length = batch.entries.len();
        let mut commit = match &mut self.creation {
            Some(creation) => {
                let spent = Commit::new(creation.key.clone(), Guard::New, Hold::Keep, Vec::new());
                let mut commit = std::mem::replace(creation, spent);
                commit.hold = Hold::Lease(self.lease, settings.lease);
                commit.entries.append(&mut batch.entries);
                commit
            }
            None => {
                let guard = Guard::Owner { lease: self.lease, at: self.head.sequence };
                Commit::new(mailbox.key.clone(), guard, Hold::Keep, take(&mut batch.entries))
            }
        };
        commit.progress = batch.progress.clone().or(commit.progress.take());
        commit.context_state.clone_from(&batch.context_state);
        let Some(ending) = &batch.ending else { return (commit, None) };

        let status = |state, message: Option<Message>, mark| {
            status_entry(mailbox.key.id(), &mailbox.context_id, state, message, mark)
        };
        let failed = |reason: &str| status(TaskState::Failed, Some(reason.into()), None);
        let mut next_turn = None;
        match ending {
            Ending::Reply(message) => {
                if !shown && self.creation.is_some() {
                    commit.entries[0].mark = Some(Mark::Provisional);
                }
                let mark = (!shown).then_some(Mark::Reply);
                commit.webhook.take_if(|_| !shown);
                commit.entries.push(status(TaskState::Completed, Some(message.clone()), mark));
            }
            Ending::Refuse(error) => commit.entries.push(failed(error.message())),
            Ending::Status(state, message) if state.is_interrupted() => {
                let progress = mailbox.progress();
                let mark = Mark::Pause { read: progress.read, alive: false };
                commit.entries.push(status(*state, message.clone(), Some(mark)));
                if mailbox.unread().is_empty() {
                    commit.hold = Hold::Pause(settings.idle_timeout);
                } else {
                    commit.entries.push(status(TaskState::Working, None, None));
                    next_turn = Some(progress);
                }
            }
            Ending::Status(state, message) => {
                commit.entries.push(status(*state, message.clone(), None))
            }
            Ending::HandOver => match mailbox.progress() {
                progress if progress.origin.is_some() => {
                    commit.progress = Progress { handed_over: true, ..progress }.encode();
                    // A new token, so that a renewal under way cannot prolong it.
                    commit.hold = Hold::Lease(Lease::random(), Duration::ZERO);
                }
                _ => commit.entries.push(failed("The server shut down before the task finished.")),
            },
        }
        let snapshot = fold(self.task.clone(), &commit.entries);
        let after = next_turn.map_or(After::Done, |progress| {
            let turn = progress.read + 1;
            let progress = progress.next_turn(turn, snapshot.artifacts.len());
            commit.progress = progress.encode();
            After::NextTurn(Box::new(progress))
        });
        commit.snapshot = Some(Arc::new(snapshot));
        (commit, Some(after))
    }

    fn advance(
        &mut self,
        head: Head,
        entries: Vec<Entry>,
        snapshot: Option<Arc<Task>>,
        after: &Option<After>,
    ) {
        (self.head, self.creation) = (head, None);
        if !matches!(after, Some(After::Done)) {
            self.task =
                snapshot.map_or_else(|| fold(take(&mut self.task), &entries), Arc::unwrap_or_clone);
            if !std::mem::replace(&mut self.renewed, true) {
                self.engine.leases.lock().insert(self.lease, self.watch.key().clone());
            }
        } else if let Some(task) = snapshot.filter(|_| head.state.is_terminal()) {
            self.watch.leave_result(task);
        }
        self.watch.publish(head.sequence, entries);
    }

    /// Reads what was committed without this writer's knowledge. True if that was `ours`.
    ///
    /// Others add only messages to a task that is still ours; anything else supersedes the turn.
    async fn catch_up(&mut self, mailbox: &Mailbox, ours: &[Entry]) -> Result<bool> {
        let mut entries = Vec::new();
        loop {
            let after = self.head.sequence + entries.len() as u64;
            let read = self.engine.store.read(&mailbox.key, after, ours.len() + 64).await?;
            let read = read.ok_or_else(|| superseded("the task has ended"))?;
            let done = read.is_empty();
            entries.extend(read);
            if done || entries.len() >= ours.len() {
                break;
            }
        }
        let landed = !ours.is_empty() && entries.starts_with(ours);
        if landed {
            entries.truncate(ours.len());
            self.head.listed = true;
        }
        self.head.sequence += entries.len() as u64;
        self.task = fold(take(&mut self.task), &entries);
        self.watch.publish(self.head.sequence, entries.clone());
        if landed {
            return Ok(true);
        }
        if entries.iter().any(|entry| !matches!(*entry.event, Event::Message(_))) {
            return Err(superseded(&format!(
                "the task became {} elsewhere",
                self.task.status.state
            )));
        }
        mailbox.deliver(entries.into_iter().map(|entry| entry.event));
        Ok(false)
    }

    /// Tries once to fail the task. If even that cannot be stored, the lease runs out and fails it.
    async fn record_failure(&mut self, mailbox: &Mailbox) -> bool {
        let reason = Some("The task's updates could not be stored.".into());
        let entry =
            status_entry(mailbox.key.id(), &mailbox.context_id, TaskState::Failed, reason, None);
        let guard = Guard::Owner { lease: self.lease, at: self.head.sequence };
        let commit = Commit::new(mailbox.key.clone(), guard, Hold::Keep, vec![entry]);
        self.engine.commit_and_publish(&self.watch, commit).await.is_ok()
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        if self.renewed {
            self.engine.leases.lock().remove(&self.lease);
        }
    }
}

/// The kind of the errors that say the task is no longer this turn's. No store returns it.
const SUPERSEDED: ErrorKind = ErrorKind::TaskNotCancelable;

fn superseded(reason: &str) -> Error {
    Error::new(SUPERSEDED, format!("the turn was stopped: {reason}"))
}

/// Backs off while the store is unavailable, for as long as a lease would last.
#[derive(Default)]
struct Outage(Option<Instant>);

impl Outage {
    fn began(&self) -> bool {
        self.0.is_some()
    }

    async fn wait(&mut self, error: Error, patience: Duration) -> Result<()> {
        let lasted = self.0.get_or_insert_with(Instant::now).elapsed();
        if !error.kind().is_transient() || lasted >= patience {
            return Err(error);
        }
        tokio::time::sleep(lasted.clamp(Duration::from_millis(20), Duration::from_millis(500)))
            .await;
        Ok(())
    }
}
