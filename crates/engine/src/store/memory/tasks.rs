//! The memory store's records, and their retention.

use std::collections::VecDeque;
use std::sync::Arc;

use a2akit_core::{Error, ErrorKind, Result, Task};
use bytes::Bytes;

use super::listing::{Listing, Shelf};
use super::log::Log;
use super::millis;
use super::outbox::Outbox;
use super::schedule::Schedule;
use super::snapshot::Snapshot;
use crate::store::{KeyMap, *};

/// The newest finished tasks keep their logs a little while, for callers who resume.
const RECENT_LOGS: usize = 64;
const RECENT_LOG_MILLIS: i64 = 30_000;

pub(super) struct Record {
    pub(super) head: Head,
    pub(super) progress: Option<Bytes>,
    shelf: Shelf,
    /// Whole, or empty once it has been dropped.
    log: Log,
    snapshot: Option<Snapshot>,
    /// How many entries the snapshot covers.
    folded: usize,
    /// The size of the context's state, if this task saved it.
    context_bytes: u64,
}

impl Record {
    pub(super) fn read(&self, after: u64, limit: usize) -> Option<Vec<Entry>> {
        if after >= self.head.sequence {
            return Some(Vec::new());
        }
        (self.log.len() > 0).then(|| self.log.after(after as usize).take(limit).collect())
    }

    pub(super) fn view(&self, artifacts: bool) -> View {
        let (head, snapshot, folded) = (self.head, self.snapshot.clone(), self.folded);
        View { head, snapshot, folded, tail: self.log.tail(folded, artifacts), artifacts }
    }

    fn bytes(&self) -> u64 {
        let snapshot = self.snapshot.as_ref().map_or(0, |it| it.bytes(self.head.bytes));
        let progress = self.progress.as_ref().map_or(0, Bytes::len) as u64;
        snapshot + self.log.bytes + progress + self.context_bytes
    }
}

/// What it takes to fold a task once the store's lock is released.
pub(super) struct View {
    pub(super) head: Head,
    snapshot: Option<Snapshot>,
    folded: usize,
    tail: Log,
    artifacts: bool,
}

impl View {
    pub(super) fn fold(&self) -> Result<Task> {
        let base = self.snapshot.as_ref().map(|it| it.unpack(self.artifacts)).transpose();
        let base =
            base.map_err(|_| Error::new(ErrorKind::Internal, "a stored task is unreadable"))?;
        Ok(self
            .tail
            .after(self.folded)
            .fold(base.unwrap_or_default(), |task, it| fold(task, [&it])))
    }
}

pub(super) struct Tasks {
    pub(super) records: KeyMap<Box<Record>>,
    pub(super) listing: Listing,
    pub(super) outbox: Outbox,
    pub(super) expiries: Schedule,
    pub(super) queued: Schedule,
    /// Finished tasks that still have a log, with when they finished.
    logged: VecDeque<(i64, TaskKey)>,
    /// Finished tasks that nothing needs any more, the next to go first.
    spare: VecDeque<(i64, TaskKey)>,
    bytes: u64,
    retention: Retention,
    watchers: Watchers,
}

impl Tasks {
    pub(super) fn new(retention: Retention, watchers: Watchers) -> Self {
        let (records, listing, outbox, expiries, queued, logged, spare) = Default::default();
        Self {
            records,
            listing,
            outbox,
            expiries,
            queued,
            logged,
            spare,
            bytes: 0,
            retention,
            watchers,
        }
    }

    pub(super) fn commit(
        &mut self,
        commit: &Commit,
        snapshot: Option<Snapshot>,
        now: i64,
    ) -> Result<Head, CommitError> {
        let key = &commit.key;
        let old = self.records.get(key).map(|record| record.head);
        let head = commit.advance(old.as_ref(), now)?;
        if old.is_none() {
            self.make_room(now)?;
        }
        let record = self.records.entry(key.clone()).or_insert_with(|| {
            let shelf = self.listing.shelf(key, commit.creates_in_context().unwrap_or_default());
            let (head, progress, log, snapshot, folded, context_bytes) = Default::default();
            Box::new(Record { head, progress, shelf, log, snapshot, folded, context_bytes })
        });
        self.bytes -= record.bytes();
        record.head = head;
        commit.entries.iter().for_each(|entry| record.log.push(entry));
        if snapshot.is_some() {
            (record.snapshot, record.folded) = (snapshot, record.log.len());
        }
        if commit.progress.is_some() {
            record.progress.clone_from(&commit.progress);
        }
        if let Some(state) = &commit.context_state {
            record.context_bytes = state.len() as u64;
        }
        self.bytes += record.bytes();

        self.listing.update(key, &record.shelf, old.as_ref(), Some(&head));
        if commit.context_state.is_some()
            && let Some(state) = self.listing.context_state(&record.shelf.context)
        {
            state.clone_from(&commit.context_state);
        }
        if let Some(webhook) = &commit.webhook {
            self.outbox.put(key, webhook, old.map_or(0, |old| old.sequence));
        }
        if head.has_webhooks {
            self.outbox.advance(key, head.sequence);
        }
        self.expiries.reschedule(key, old.and_then(|old| old.expires), head.expires);
        let queued_at = |head: Head| head.is_queued().then_some(head.updated);
        self.queued.reschedule(key, old.and_then(queued_at), queued_at(head));
        if head.state.is_terminal() {
            self.logged.push_back((now, key.clone()));
        }
        Ok(head)
    }

    pub(super) fn renew(&mut self, key: &TaskKey, lease: Lease, expires: i64) {
        if let Some(record) = self.records.get_mut(key).filter(|it| it.head.lease == Some(lease)) {
            let old = record.head.expires.replace(expires);
            self.expiries.reschedule(key, old, Some(expires));
        }
    }

    pub(super) fn list(&self, query: &Query) -> (Vec<View>, bool, u64) {
        let (mut keys, total) = self.listing.page(query, |key| self.records[key].head);
        let more = keys.len() > query.limit;
        keys.truncate(query.limit);
        (keys.iter().map(|key| self.records[key].view(query.artifacts)).collect(), more, total)
    }

    fn make_room(&mut self, now: i64) -> Result<(), Error> {
        self.sweep(now, 2);
        if self.is_full() {
            self.sweep(now, 4096);
        }
        if self.is_full() {
            let problem = "the task store is full of tasks that are still in use";
            return Err(Error::new(ErrorKind::Unavailable, problem));
        }
        Ok(())
    }

    fn is_full(&self) -> bool {
        self.records.len() >= self.retention.tasks_in_memory
            || self.bytes >= self.retention.bytes_in_memory
    }

    fn has_too_many(&self) -> bool {
        self.logged.len() + self.spare.len() > self.retention.finished_tasks || self.is_full()
    }

    /// Looks at up to `steps` finished tasks, to drop their logs and then the tasks themselves.
    pub(super) fn sweep(&mut self, now: i64, steps: usize) {
        let max_age = self.retention.age.map_or(i64::MAX, millis);
        self.evict(now, max_age, steps);
        for _ in 0..steps.min(self.logged.len()) {
            let pressed =
                self.logged.len() > RECENT_LOGS || (self.spare.is_empty() && self.has_too_many());
            let due =
                |(at, _): &mut (i64, _)| pressed || now - *at >= RECENT_LOG_MILLIS.min(max_age);
            let Some((finished, key)) = self.logged.pop_front_if(due) else { break };
            let stalled = now - finished >= millis(self.retention.stalled_reader);
            if self.outbox.is_pending(&key) || (!stalled && self.watchers.contains(&key)) {
                self.logged.push_back((finished, key));
            } else {
                self.drop_log(&key);
                self.spare.push_back((finished, key));
                self.evict(now, max_age, 1);
            }
        }
    }

    fn evict(&mut self, now: i64, max_age: i64, steps: usize) {
        for _ in 0..steps {
            let pressed = self.has_too_many();
            let due = |(finished, _): &mut (i64, _)| pressed || now - *finished >= max_age;
            let Some((_, key)) = self.spare.pop_front_if(due) else { break };
            let Some(record) = self.records.remove(&key) else { continue };
            self.bytes -= record.bytes();
            self.listing.update(&key, &record.shelf, Some(&record.head), None);
            self.outbox.remove(&key);
        }
    }

    fn drop_log(&mut self, key: &TaskKey) {
        let Some(record) = self.records.get_mut(key) else { return };
        let bytes = record.bytes();
        if record.folded < record.log.len() {
            let Ok(task) = record.view(true).fold() else { return };
            record.snapshot = Some(Snapshot::new(&Arc::new(task)));
        }
        (record.log, record.progress) = (Log::default(), None);
        self.bytes -= bytes;
        self.bytes += record.bytes();
    }
}
