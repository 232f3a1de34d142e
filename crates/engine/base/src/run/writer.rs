//! The one party that commits a running task's events.

use std::sync::Arc;
use std::time::Duration;

use a2akit_core::{Error, ErrorKind, Event, Task, TaskState};
use tokio::time::Instant;

use super::mailbox::Batch;
use super::pace::Pace;
use super::{Mailbox, Origin};
use crate::background::Renewal;
use crate::load::{Bookmark, Cached, HeldTask};
use crate::shared::Shared;
use crate::store::{
    Commit, CommitError, Entry, Guard, Head, Hold, Lease, Mark, Note, Refusal, TaskKey, Watch,
};
use crate::task::{Closing, Ending, Finish, Input, Progress, close};
use crate::{Agent, Outcome};

/// How many entries of others are read at once.
const CATCH_UP_ENTRIES: usize = 64;

pub(super) struct Writer {
    engine: Arc<Shared>,
    watch: Watch,
    lease: Lease,
    /// Present while the lease is in the store, or may be.
    renewal: Option<Renewal>,
    /// The head and the task as of the last commit that this writer knows of.
    head: Head,
    task: HeldTask,
    /// For a task that is not stored yet, what its first commit begins with.
    creation: Option<Commit>,
}

/// What decides how a turn may end.
#[derive(Clone, Copy)]
pub(super) struct Rules<'a> {
    pub(super) agent: &'a Agent,
    pub(super) origin: &'a Origin,
}

/// What follows a turn.
pub(super) enum After {
    Done,
    /// The turn ended with an input unread or its timer overdue, so the next has begun.
    NextTurn(Box<Progress>),
    /// The task was canceled after the executor had returned, expecting another turn.
    CanceledUnseen,
}

/// Why a turn can commit no more.
enum Halt {
    /// Someone else ended the task, in this state if that is known.
    Ended(Option<TaskState>),
    /// Another replica took the turn over.
    TakenOver,
    /// The lease could not be renewed in time.
    LeaseRanOut,
    Store(Error),
}

/// What the log held beyond the writer's head.
enum Found {
    /// The commit that seemed to fail.
    Ours,
    Inputs(Vec<Entry>),
}

impl Writer {
    /// For a task that `creation` will create, if the turn comes to that.
    pub(super) fn creating(
        engine: Arc<Shared>,
        watch: Watch,
        lease: Lease,
        creation: Commit,
    ) -> Self {
        let task = HeldTask::default();
        Self {
            engine,
            watch,
            lease,
            renewal: None,
            head: Head::default(),
            task,
            creation: Some(creation),
        }
    }

    /// For a stored task whose lease has just been committed.
    pub(super) fn holding(
        engine: Arc<Shared>,
        watch: Watch,
        renewal: Renewal,
        head: Head,
        task: HeldTask,
    ) -> Self {
        let lease = renewal.lease();
        Self { engine, watch, lease, renewal: Some(renewal), head, task, creation: None }
    }

    pub(super) fn key(&self) -> &TaskKey {
        self.watch.key()
    }

    pub(super) fn watch(&self) -> &Watch {
        &self.watch
    }

    pub(super) fn context_id(&self) -> &str {
        let new = self.creation.as_ref().and_then(Commit::creates_in_context);
        new.unwrap_or(self.task.context_id())
    }

    pub(super) fn stored_task(&mut self) -> Option<Arc<Task>> {
        self.creation.is_none().then(|| self.task.current().clone())
    }

    /// What the task counts for against the limit on its size.
    pub(super) fn task_bytes(&self) -> u64 {
        let unstored = self.creation.iter().flat_map(|creation| &creation.entries);
        self.head.bytes + unstored.map(Entry::content_size).sum::<u64>()
    }

    /// Commits all that the turn puts in `mailbox`, up to its ending.
    pub(super) async fn run(&mut self, mailbox: &Mailbox, rules: Rules<'_>) -> After {
        let leases = self.engine.leases.clone();
        let (lease, patience) = (self.lease, self.engine.settings.lease);
        let give_up = async {
            leases.run_out(lease).await;
            // With no executor left to stop, an ending that is on its way may as well be heard.
            if mailbox.is_stopped() {
                tokio::time::sleep(patience).await;
            }
        };
        let written = tokio::select! {
            biased;
            written = self.write(mailbox, rules) => written,
            () = give_up => Err(Halt::LeaseRanOut),
        };
        let after = match written {
            Ok(after) => after,
            Err(halt) => Box::pin(self.halt(halt, mailbox, rules)).await,
        };
        if !matches!(after, After::NextTurn(_)) {
            self.renewal = None;
        }
        after
    }

    async fn halt(&mut self, halt: Halt, mailbox: &Mailbox, rules: Rules<'_>) -> After {
        let stopped = |reason: &str| {
            Error::new(ErrorKind::TaskNotCancelable, format!("the turn was stopped: {reason}"))
        };
        match halt {
            Halt::Ended(state) => {
                if state == Some(TaskState::Canceled) && mailbox.expects_another_turn() {
                    return After::CanceledUnseen;
                }
                let reason = state.map_or("the task has ended".into(), |state| {
                    format!("the task became {state} elsewhere")
                });
                mailbox.stop(stopped(&reason), true);
            }
            // The other replica will rejoin the turn's remote tasks, so they are left running.
            Halt::TakenOver => {
                mailbox.stop(stopped("this replica no longer holds the task"), false)
            }
            Halt::LeaseRanOut => {
                let problem = "the task store is unavailable, and the task's lease has run out";
                tracing::error!("{problem}");
                let error = Error::new(ErrorKind::Unavailable, problem);
                mailbox.stop(error.clone(), rules.agent.0.reruns.is_none());
                self.watch.interrupt(error);
            }
            Halt::Store(error) => {
                tracing::error!(%error, "the task's updates could not be stored");
                mailbox.stop(error.clone(), true);
                if self.creation.is_some() || !self.record_failure(mailbox).await {
                    self.watch.interrupt(error);
                }
            }
        }
        After::Done
    }

    async fn write(&mut self, mailbox: &Mailbox, rules: Rules<'_>) -> Result<After, Halt> {
        let mut pace = Pace::new(rules.agent.0.quotas.committing(&rules.origin.context.caller));
        loop {
            let is_shown = self.head.listed;
            // Filled in place: as the select's output, an idle turn would hold room for it twice.
            let mut batch = Batch::default();
            let next = async {
                let mut place = None;
                if is_shown {
                    mailbox.has_news().await;
                    place = pace.place().await;
                }
                batch = mailbox.take(is_shown).await;
                place
            };
            let _place = tokio::select! {
                biased;
                place = next => place,
                grown = self.watch.beyond(self.head.sequence), if self.creation.is_none() => {
                    if grown.is_ok() {
                        Box::pin(self.follow_others(mailbox)).await?;
                    }
                    continue;
                }
            };
            if self.creation.is_some()
                && batch.entries.is_empty()
                && let Some(Outcome { ending: Ending::Refuse(error), .. }) = &batch.outcome
            {
                self.watch.interrupt(error.clone());
                return Ok(After::Done);
            }
            pace.begin(!batch.entries.is_empty() && batch.entries.iter().all(Entry::is_chunk));
            let after = self.commit(mailbox, rules, &mut batch).await?;
            mailbox.committed(batch.revision, self.task.weight());
            if let Some(after) = after {
                return Ok(after);
            }
        }
    }

    async fn follow_others(&mut self, mailbox: &Mailbox) -> Result<(), Halt> {
        match self.read_ahead(&[]).await {
            Ok(Found::Inputs(inputs)) => self.receive(mailbox, inputs),
            Ok(Found::Ours) => {}
            // If the store stays unreadable, the next commit finds out what happened.
            Err(Halt::Store(_)) => tokio::time::sleep(Duration::from_millis(100)).await,
            Err(halt) => return Err(halt),
        }
        Ok(())
    }

    /// Commits one batch exactly once, through others' commits and passing faults of the store.
    async fn commit(
        &mut self,
        mailbox: &Mailbox,
        rules: Rules<'_>,
        batch: &mut Batch,
    ) -> Result<Option<After>, Halt> {
        let mut commit = self.compose(mailbox, batch);
        let own_entries = commit.entries.len();
        let mut ending = batch.outcome.as_ref().map(|outcome| {
            // The snapshot is folded in place, since a copy would cost the task's history.
            let bookmark = self.task.bookmark();
            let after = self.add_ending(&mut commit, mailbox, rules, outcome);
            self.task.extend(&commit.entries);
            commit.snapshot = Some(self.task.current().clone());
            (outcome, bookmark, after)
        });
        let asked_at = Instant::now();
        // The executor runs on, so its lease counts from now, even if no answer ever comes.
        if self.creation.is_some() && ending.is_none() {
            self.renewal = Some(self.engine.leases.hold(&commit.key, self.lease, asked_at));
        }
        let mut outage = Outage::default();
        let head = loop {
            let error = match self.engine.commit(&commit).await {
                Ok(head) => break head,
                // The sender of a new task is told at once, unless it may have seen the task.
                Err(CommitError::Failed(error))
                    if self.creation.is_some() && !self.watch.has_entries() =>
                {
                    return Err(Halt::Store(error));
                }
                Err(CommitError::Failed(error)) => error,
                Err(CommitError::Refused(refusal)) => {
                    // After a fault, the commit that came first may be our own.
                    let ours = if outage.has_begun() { &commit.entries[..] } else { &[] };
                    match Box::pin(self.read_ahead(ours)).await {
                        Ok(Found::Ours) => break self.head_after(&commit)?,
                        Ok(Found::Inputs(inputs))
                            if refusal == Refusal::Moved && !inputs.is_empty() =>
                        {
                            commit.entries.truncate(own_entries);
                            self.rebase(&mut commit, inputs, mailbox, rules, ending.as_mut());
                            continue;
                        }
                        Ok(Found::Inputs(inputs)) => {
                            return Err(self.find_end(refusal, inputs).await);
                        }
                        Err(Halt::Store(error)) => error,
                        Err(halt) => return Err(halt),
                    }
                }
            };
            outage.wait(error, self.engine.settings.lease).await.map_err(Halt::Store)?;
        };
        let after = ending.map(|(_, _, after)| after);
        self.advance(head, commit, after.as_ref(), asked_at);
        Ok(after)
    }

    /// The executor's own part of the batch, as a commit on the present head.
    fn compose(&mut self, mailbox: &Mailbox, batch: &mut Batch) -> Commit {
        let key = mailbox.key.clone();
        let is_shown = self.head.listed || !batch.entries.is_empty();
        let metadata = std::mem::take(&mut batch.metadata);
        let mut commit = match &mut self.creation {
            Some(creation) => {
                let spent = Commit::new(key, Guard::New, Hold::Keep, Vec::new());
                let mut commit = std::mem::replace(creation, spent);
                if !metadata.is_empty()
                    && let Event::Task(task) = Arc::make_mut(&mut commit.entries[0].event)
                {
                    task.metadata = metadata;
                }
                commit.entries.append(&mut batch.entries);
                commit
            }
            None => {
                let mut entries = std::mem::take(&mut batch.entries);
                if !metadata.is_empty() && is_shown {
                    entries.push(Entry::silent(
                        key.id(),
                        &mailbox.context_id,
                        Note::Metadata(metadata),
                    ));
                }
                Commit::new(key, self.guard(), Hold::Keep, entries)
            }
        };
        commit.progress = batch.progress.take().or(commit.progress);
        commit.context_state = batch.context_state.take();
        commit
    }

    fn guard(&self) -> Guard {
        Guard::Owner { lease: self.lease, at: self.head.sequence }
    }

    /// Makes `commit` end the turn, and says what follows if it succeeds.
    fn add_ending(
        &self,
        commit: &mut Commit,
        mailbox: &Mailbox,
        rules: Rules<'_>,
        outcome: &Outcome,
    ) -> After {
        let mut summary = mailbox.summary();
        let waits = matches!(&outcome.ending, Ending::Status(state, _) if !state.is_terminal());
        if waits && summary.progress.call.is_none() {
            summary.progress.call = Some(rules.origin.stored_caller());
        }
        if let Some(cause) = &outcome.cause {
            summary.progress.story.blame(cause);
        }
        let seen =
            self.engine.seen(&mailbox.key, &mailbox.context_id, self.head, &summary.progress);
        let finish = Finish {
            ending: &outcome.ending,
            metadata: &outcome.metadata,
            timer: outcome.timer,
            is_overdue: outcome.is_overdue,
            started: summary.started,
            unread: summary.unread.as_ref(),
            artifacts: summary.artifacts,
            reruns: rules.agent.0.reruns,
            needs_headers: !rules.agent.shares_queue(),
        };
        let Closing { entries, hold, progress } = close(&seen, &finish);
        if self.creation.is_some() && entries.iter().any(Entry::is_hidden) {
            commit.entries[0].mark = Some(Mark::Provisional);
            commit.webhook = None;
        }
        commit.entries.extend(entries);
        if self.creation.is_none() || hold != Hold::Keep {
            commit.hold = hold;
        }
        let Some(progress) = progress else {
            if outcome.cause.is_some() {
                commit.progress = summary.progress.story.into_record();
            }
            return After::Done;
        };
        commit.progress = progress.encode();
        if hold == Hold::Keep { After::NextTurn(Box::new(progress)) } else { After::Done }
    }

    /// Moves the executor's part of a commit past `inputs`, and decides its ending again.
    fn rebase(
        &mut self,
        commit: &mut Commit,
        inputs: Vec<Entry>,
        mailbox: &Mailbox,
        rules: Rules<'_>,
        ending: Option<&mut (&Outcome, Bookmark, After)>,
    ) {
        commit.snapshot = None;
        if let Some((_, bookmark, _)) = &ending {
            self.task.take_back_statuses(bookmark);
        }
        self.receive(mailbox, inputs);
        commit.guard = self.guard();
        if let Some((outcome, bookmark, after)) = ending {
            *bookmark = self.task.bookmark();
            *after = self.add_ending(commit, mailbox, rules, outcome);
            self.task.extend(commit.entries.iter().filter(|entry| entry.state().is_some()));
            commit.snapshot = Some(self.task.current().clone());
        }
    }

    /// The head after a commit that the log shows, though the store never confirmed it.
    fn head_after(&self, commit: &Commit) -> Result<Head, Halt> {
        let before = self.creation.is_none().then_some(&self.head);
        let head = commit.advance(before, 0).map_err(|_| Halt::TakenOver)?;
        self.engine.after_commit(&commit.key, &head);
        Ok(head)
    }

    /// Takes in a commit that is stored, and passes it to the readers.
    fn advance(&mut self, head: Head, commit: Commit, after: Option<&After>, asked_at: Instant) {
        let Commit { key, entries, snapshot, .. } = commit;
        self.head = head;
        self.creation = None;
        match (after, snapshot) {
            (Some(After::Done), Some(task)) if head.state.is_terminal() => {
                // The sender gets the task without a copy only if no one else holds it.
                self.task = HeldTask::default();
                self.watch.leave_result(task);
            }
            (Some(After::Done), _) => self.leave_in_cache(&key, &entries),
            (Some(_), _) => {}
            (None, _) => self.task.extend(&entries),
        }
        if head.lease.is_some() && self.renewal.is_none() {
            self.renewal = Some(self.engine.leases.hold(&key, self.lease, asked_at));
        }
        self.engine.publish(&self.watch, head.sequence, entries);
    }

    fn leave_in_cache(&mut self, key: &TaskKey, entries: &[Entry]) {
        let mut task = std::mem::take(&mut self.task);
        if let Some(last) = entries.last().filter(|_| self.engine.cache.wants(&mut task)) {
            let cached = Cached { task, sequence: self.head.sequence, last: last.clone() };
            self.engine.cache.put(key, &self.engine.account(key), cached);
        }
    }

    /// Reads what was committed without this writer's knowledge.
    ///
    /// Others add only inputs to a task that is still ours. Anything else halts the turn.
    async fn read_ahead(&self, ours: &[Entry]) -> Result<Found, Halt> {
        let key = self.key();
        let after = self.head.sequence;
        let read = match ours.len() {
            0 => self.engine.store.read(key, after, CATCH_UP_ENTRIES).await,
            count => self.engine.read_up_to(key, after, count).await,
        };
        let entries = read.map_err(Halt::Store)?.ok_or(Halt::Ended(None))?;
        if !ours.is_empty() && entries == ours {
            return Ok(Found::Ours);
        }
        if entries.iter().all(Entry::is_input) {
            return Ok(Found::Inputs(entries));
        }
        self.watch.reached(after + entries.len() as u64);
        Err(match entries.iter().filter_map(Entry::state).find(|state| state.is_terminal()) {
            Some(state) => Halt::Ended(Some(state)),
            None => Halt::TakenOver,
        })
    }

    /// Why a commit was refused, when the log has shown only `inputs` so far.
    async fn find_end(&self, refusal: Refusal, inputs: Vec<Entry>) -> Halt {
        self.watch.reached(self.head.sequence + inputs.len() as u64);
        if refusal != Refusal::Ended {
            return Halt::TakenOver;
        }
        let peeked = self.engine.store.peek(self.key()).await;
        Halt::Ended(peeked.ok().flatten().map(|peeked| peeked.head.state))
    }

    /// Takes in the inputs that others committed next.
    fn receive(&mut self, mailbox: &Mailbox, inputs: Vec<Entry>) {
        self.task.extend(&inputs);
        for entry in inputs {
            let size = entry.content_size();
            self.head.sequence += 1;
            self.head.messages += 1;
            self.head.bytes += size;
            mailbox.count_bytes(size);
            let Head { messages: number, sequence, .. } = self.head;
            mailbox.deliver([Input { number, sequence, entry }]);
        }
        self.watch.reached(self.head.sequence);
    }

    /// Tries once to fail the task. If even that cannot be stored, the lease runs out and fails it.
    async fn record_failure(&self, mailbox: &Mailbox) -> bool {
        let progress = Progress::default();
        let seen = self.engine.seen(&mailbox.key, &mailbox.context_id, self.head, &progress);
        let commit = seen.fail_now("The task's updates could not be stored.");
        self.engine.commit_and_publish(&self.watch, commit).await.is_ok()
    }
}

/// Backs off while the store is unavailable, for as long as a lease would last.
#[derive(Default)]
struct Outage {
    began: Option<Instant>,
}

impl Outage {
    fn has_begun(&self) -> bool {
        self.began.is_some()
    }

    async fn wait(&mut self, error: Error, patience: Duration) -> Result<(), Error> {
        let lasted = self.began.get_or_insert_with(Instant::now).elapsed();
        if !error.kind().is_transient() || lasted >= patience {
            return Err(error);
        }
        let pause = lasted.clamp(Duration::from_millis(20), Duration::from_millis(500));
        tokio::time::sleep(pause).await;
        Ok(())
    }
}
