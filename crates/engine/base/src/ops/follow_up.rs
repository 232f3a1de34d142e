//! A message to a task that exists: it begins a turn, or joins the inbox of one.

use std::time::Duration;

use a2akit_core::{Charge, Error, ErrorKind, Result, Task};

use super::accept::{Accepted, Incoming};
use super::{TRIES, contended, unsupported};
use crate::load::{Loaded, LogReader, PATIENCE};
use crate::run::{Admission, Inputs, Start};
use crate::shared::Shared;
use crate::store::{CommitError, Entry, Lease, Note, StoredCall, fold, fold_into};
use crate::task::{Phase, Progress, Seen};

impl Incoming {
    pub(super) async fn follow_up(mut self) -> Result<Accepted> {
        let key = self.watch.key().clone();
        let mut added_webhook = None;
        let result = self.commit_follow_up(&mut added_webhook).await;
        // After a failure of the store the message may be there, and then it needs its webhook.
        if let (Err(error), Some(id)) = (&result, added_webhook)
            && error.kind() != ErrorKind::Unavailable
        {
            _ = self.engine.store.delete_webhook(&key, &id).await;
        }
        result
    }

    async fn commit_follow_up(&mut self, added_webhook: &mut Option<String>) -> Result<Accepted> {
        let engine = self.engine.clone();
        let key = self.watch.key().clone();
        for _ in 0..TRIES {
            let peeked = engine.peek_listed(&key).await?;
            let mut loaded = engine.load_beside(self.call_bytes, &key, peeked, PATIENCE).await?;
            let progress = Progress::decode(&key, loaded.peeked.progress.as_ref())?;
            let caller = &self.origin.context.caller;
            self.agent.authorize_follow_up(caller, loaded.task.current(), &progress)?;
            if let Some(number) = self.number_if_repeated(loaded.task.current()) {
                let number = number.min(loaded.peeked.head.messages);
                return Ok(self.rejoin(loaded, number));
            }
            let context_id = loaded.task.context_id().to_owned();
            let seen = engine.seen(&key, &context_id, loaded.peeked.head, &progress);
            self.check_follow_up(&seen)?;
            // It goes in first and by itself, since only that keeps to the limit on their number.
            if let Some(webhook) = self.webhook.take()
                && engine.put_webhook(&key, &webhook).await?
            {
                *added_webhook = Some(webhook.config.id);
            }
            let accepted = match seen.phase() {
                Phase::Waiting => self.wake(&seen, loaded).await,
                _ => self.join(&seen, loaded).await,
            };
            match accepted {
                Ok(accepted) => return Ok(accepted),
                Err(CommitError::Refused(_)) => {}
                Err(CommitError::Failed(error)) => return Err(error),
            }
        }
        Err(contended())
    }

    fn number_if_repeated(&self, task: &Task) -> Option<u64> {
        if !self.engine.settings.deduplicate {
            return None;
        }
        let mut sent = task.history.iter().filter(|message| message.role == self.message.role);
        let position = sent.position(|message| message.message_id == self.message.message_id)?;
        Some(position as u64)
    }

    fn check_follow_up(&mut self, seen: &Seen<'_>) -> Result<()> {
        let context_id = self.message.context_id.get_or_insert_with(|| seen.context_id.into());
        if context_id != seen.context_id {
            return Err(Error::invalid("message.contextId", "is not the context of the task"));
        }
        if seen.phase() == Phase::Ended {
            let (id, state) = (seen.key.id(), seen.head.state);
            return Err(unsupported(format!(
                "task {id:?} has ended as {state}, and takes no message"
            )));
        }
        self.check_size(seen.head.bytes)?;
        self.engine.check_inbox(seen)
    }

    /// Begins a turn of a waiting task, or queues one.
    async fn wake(&self, seen: &Seen<'_>, mut loaded: Loaded) -> Result<Accepted, CommitError> {
        let is_shared = self.agent.shares_queue();
        let call = if is_shared { self.origin.stored() } else { self.origin.stored_caller() };
        let input = seen.next_input(self.entry(call));
        self.charge_input(&mut loaded.charge, &input.entry)?;
        let admission = self.agent.admit_turn(&self.origin.context.caller)?;
        let mut task = loaded.task.recent(self.history_length);
        let head = match admission {
            Admission::Run(slot) => {
                let mut start = Start {
                    agent: self.agent.clone(),
                    origin: self.origin.clone(),
                    slot,
                    lease: Lease::random(),
                    task: loaded.task,
                    charge: loaded.charge,
                    inputs: Inputs { own: Some(input.entry.clone()), ..Inputs::default() },
                };
                let step = seen.wake(&input, !is_shared, start.place());
                task = fold(task, &step.commit.entries);
                start.commit_and_run(&self.engine, &self.watch, step).await?
            }
            Admission::Queue(place) => {
                let ticket = self.ticket(place);
                let queue = ticket.queue(&self.engine);
                let step = seen.wake(&input, !is_shared, queue);
                task = fold(task, &step.commit.entries);
                ticket.commit(&self.engine, &self.watch, step, queue).await?
            }
        };
        Ok(Accepted::At { task, sequence: head.sequence, message: input.number })
    }

    /// Adds the message to the inbox of a queued or running task.
    async fn join(&self, seen: &Seen<'_>, loaded: Loaded) -> Result<Accepted, CommitError> {
        let Loaded { task, mut charge, .. } = loaded;
        let input = seen.next_input(self.entry(self.origin.stored()));
        self.charge_input(&mut charge, &input.entry)?;
        // Before the commit, since the turn may read the message before that has returned.
        self.watch.keep_sender(self.origin.clone(), self.engine.settings.inbox_messages as usize);
        let committed = self.engine.commit_and_publish(&self.watch, seen.join(&input)).await;
        if let Err(CommitError::Refused(_)) = committed {
            self.watch.take_sender(self.origin.id);
        }
        let sequence = committed?.sequence;

        // The turn may have added events between the load and the message.
        let mut task = task.into_recent(self.history_length);
        let mut log = LogReader::new(&self.engine, seen.key, seen.head.sequence, sequence - 1);
        while let Some(entries) = log.next_batch().await? {
            task = fold(task, &entries);
        }
        fold_into(&mut task, &input.entry);
        Ok(Accepted::At { task, sequence, message: input.number })
    }

    /// Adds the message to the charge for its task.
    fn charge_input(&self, charge: &mut Charge, input: &Entry) -> Result<()> {
        // The log entry holds the message, and so does the task.
        let bytes = charge.bytes() + 2 * input.weight().max(self.message_size);
        self.engine.size_limits.check_turn(bytes)?;
        self.engine.size_limits.check_call(self.call_bytes + bytes)?;
        charge.resize(bytes).or_else(|_| {
            // The cache may have a charge of its own for the same task.
            self.engine.cache.remove(self.watch.key());
            charge.resize(bytes)
        })
    }

    fn entry(&self, call: StoredCall) -> Entry {
        Entry::new(self.message.clone(), None).with_note(Note::SentBy(call))
    }
}

impl Shared {
    /// Checks that a task can take one more input.
    pub(crate) fn check_inbox(&self, seen: &Seen<'_>) -> Result<()> {
        let limit = self.settings.inbox_messages;
        if seen.phase() != Phase::Waiting && seen.unread() >= limit {
            let problem = format!("the task is at its limit of {limit} unread messages");
            return Err(Error::new(ErrorKind::RateLimited, problem)
                .with_retry_after(Duration::from_secs(1)));
        }
        Ok(())
    }
}
