//! The memory store's records and indexes, and the changes that keep them in step.

use std::collections::VecDeque;

use a2akit_core::{Result, Weight};
use bytes::Bytes;

use super::ledger::{Finish, Holding, Ledger, Line, Usage};
use super::listing::Listing;
use super::log::Log;
use super::outbox::{self, Outbox};
use super::record::{Record, View, Wanted};
use super::retention::{self, Growth};
use super::schedule::Schedule;
use super::snapshot::Snapshot;
use super::usage::Counts;
use crate::store::{
    Commit, CommitError, Head, KeyMap, Lease, PAGE_BYTES, Page, Query, Retention, Tally, TaskKey,
    Watchers, Webhook, WebhookPut,
};

pub(super) struct Tasks {
    pub(super) records: KeyMap<Box<Record>>,
    pub(super) listing: Listing,
    pub(super) outbox: Outbox,
    /// By [`Head::expires`].
    pub(super) expiries: Schedule,
    /// The queued tasks, by [`Head::updated`].
    pub(super) queued: Schedule,
    pub(super) ledger: Ledger,
    /// Finished tasks that a reader or a webhook may still need.
    pub(super) finishing: VecDeque<(Finish, TaskKey)>,
    /// Spare tasks that still have a log.
    pub(super) logged: VecDeque<Finish>,
    pub(super) usage: Counts,
    pub(super) retention: Retention,
    pub(super) watchers: Watchers,
    finishes: u64,
}

impl Tasks {
    pub(super) fn new(retention: Retention, watchers: Watchers) -> Self {
        Self {
            records: KeyMap::default(),
            listing: Listing::default(),
            outbox: Outbox::default(),
            expiries: Schedule::default(),
            queued: Schedule::default(),
            ledger: Ledger::new(retention::allowance(&retention)),
            finishing: VecDeque::new(),
            logged: VecDeque::new(),
            usage: Counts::default(),
            retention,
            watchers,
            finishes: 0,
        }
    }

    /// Runs `edit`, which may change what is held for one task, and keeps the ledger true.
    pub(super) fn change<T>(&mut self, key: &TaskKey, edit: impl FnOnce(&mut Self) -> T) -> T {
        let context = self.records.get(key).map(|record| record.groups.context.clone());
        self.change_in(key, context.as_ref(), edit)
    }

    /// As [`change`](Self::change), for a task of this context that need not be stored yet.
    fn change_in<T>(
        &mut self,
        key: &TaskKey,
        context: Option<&TaskKey>,
        edit: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let old = self.line(key, context);
        let result = edit(self);
        let new = self.line(key, context);
        self.ledger.update(key, old, new);
        result
    }

    /// What a task and its context hold. The context's state is spare only if all its tasks are.
    fn line(&self, key: &TaskKey, context: Option<&TaskKey>) -> Line {
        let mut line = Line::default();
        let Holding { needed, spare } = &mut line.holding;
        if let Some(record) = self.records.get(key) {
            let webhooks = if record.head.has_webhooks { self.outbox.bytes(key) } else { 0 };
            let part = if record.spare_since.is_some() { &mut *spare } else { &mut *needed };
            *part = Usage { tasks: 1, bytes: record.bytes(key) + webhooks };
            line.spare_since = record.spare_since;
        }
        if let Some(context) = context.and_then(|context| self.listing.context(context)) {
            let part = if context.needed_tasks == 0 { spare } else { needed };
            part.bytes += context.state.heap_weight();
        }
        line
    }

    /// The `snapshot` of a task that this ends is kept if there is room beside its log.
    pub(super) fn commit(
        &mut self,
        commit: &Commit,
        snapshot: Option<Snapshot>,
        now: i64,
    ) -> Result<Head, CommitError> {
        let key = &commit.key;
        let stored = self.records.get(key);
        let old = stored.map(|record| record.head);
        let head = commit.advance(old.as_ref(), now)?;
        let context_id = commit.creates_in_context().unwrap_or_default();
        let (groups, created) = match stored {
            Some(record) => (record.groups.clone(), record.created),
            None => (self.listing.groups(key, context_id), commit.created().unwrap_or(0)),
        };

        let mut bytes = self.growth(commit, &groups.context);
        if old.is_none() {
            bytes += Record::bare_bytes(key, context_id);
            self.make_room(key, Growth::NewTask(bytes), now)?;
        } else if let Err(full) = self.make_room(key, Growth::Bytes(bytes), now) {
            // An ending is always stored: only then can the task go.
            if !head.state.is_terminal() {
                return Err(full.into());
            }
        }
        let snapshot = snapshot.filter(|snapshot| {
            let with_log = Growth::Bytes(bytes + snapshot.bytes());
            head.state.is_terminal() && self.make_room(key, with_log, now).is_ok()
        });

        self.change_in(key, Some(&groups.context), |tasks| {
            let record = tasks.records.entry(key.clone());
            let record = record.or_insert_with(|| Box::new(Record::new(groups.clone(), created)));
            record.append(commit, head, snapshot);
            tasks.listing.update(key, &groups, old.as_ref(), Some(&head));
            if let Some(context) = tasks.listing.context_mut(&groups.context) {
                context.needed_tasks += usize::from(old.is_none());
                if let Some(state) = &commit.context_state {
                    context.state = Some(Bytes::copy_from_slice(state));
                }
            }
            if let Some(webhook) = &commit.webhook {
                tasks.outbox.put(key, webhook, old.map_or(0, |old| old.sequence));
            }
        });
        if let Some(tally) = Tally::of_commit(old.as_ref(), &head, created) {
            self.usage.add(&groups.owner, head.updated / 1000, tally);
        }
        if head.has_webhooks {
            self.outbox.advance(key, head.sequence);
        }
        self.expiries.reschedule(key, old.and_then(|old| old.expires), head.expires);
        let queued_at = |head: Head| head.is_queued().then_some(head.updated);
        self.queued.reschedule(key, old.and_then(queued_at), queued_at(head));
        if head.state.is_terminal() {
            self.finishes += 1;
            self.finishing.push_back((Finish { millis: now, serial: self.finishes }, key.clone()));
        }
        Ok(head)
    }

    /// About how many bytes a commit adds.
    fn growth(&self, commit: &Commit, context: &TaskKey) -> u64 {
        let mut bytes: u64 = commit.entries.iter().map(Log::most_bytes).sum();
        bytes += commit.webhook.as_ref().map_or(0, outbox::bytes_of);
        if let Some(progress) = &commit.progress {
            let old = self.records.get(&commit.key).map_or(0, |old| old.progress.heap_weight());
            bytes += progress.heap_weight().saturating_sub(old);
        }
        if let Some(state) = &commit.context_state {
            let old = self.listing.context(context).map_or(0, |old| old.state.heap_weight());
            bytes += state.heap_weight().saturating_sub(old);
        }
        bytes
    }

    /// Keeps the snapshot of a task that ended with this head, if there is room beside its log.
    pub(super) fn offer_snapshot(
        &mut self,
        key: &TaskKey,
        head: &Head,
        snapshot: Snapshot,
        now: i64,
    ) {
        if self.make_room(key, Growth::Bytes(snapshot.bytes()), now).is_err() {
            return;
        }
        self.change(key, |tasks| {
            // Meanwhile the task may have gone, and another may have taken its key.
            if let Some(record) = tasks.records.get_mut(key).filter(|record| record.head == *head) {
                record.set_snapshot(snapshot);
            }
        });
    }

    pub(super) fn put_webhook(
        &mut self,
        key: &TaskKey,
        webhook: &Webhook,
        limit: usize,
        now: i64,
    ) -> Result<WebhookPut> {
        if !self.records.contains_key(key) {
            return Ok(WebhookPut::NoTask);
        }
        let replaces = self.outbox.webhooks(key).any(|old| old.config.id == webhook.config.id);
        if !replaces && self.outbox.webhooks(key).count() >= limit {
            return Ok(WebhookPut::Full);
        }
        self.make_room(key, Growth::Bytes(outbox::bytes_of(webhook)), now)?;
        Ok(self.change(key, |tasks| {
            // If the task had finished, making room may have removed it.
            let Some(record) = tasks.records.get_mut(key) else { return WebhookPut::NoTask };
            record.head.has_webhooks = true;
            tasks.outbox.put(key, webhook, record.head.sequence);
            if replaces { WebhookPut::Replaced } else { WebhookPut::Added }
        }))
    }

    /// Removes a finished task, whatever still needs it.
    pub(super) fn delete(&mut self, key: &TaskKey) {
        self.change(key, |tasks| {
            let Some(record) = tasks.records.remove(key) else { return };
            if record.spare_since.is_none()
                && let Some(context) = tasks.listing.context_mut(&record.groups.context)
            {
                context.needed_tasks -= 1;
            }
            tasks.listing.update(key, &record.groups, Some(&record.head), None);
            if record.head.has_webhooks {
                tasks.outbox.remove(key);
            }
        });
    }

    pub(super) fn renew(&mut self, key: &TaskKey, lease: Lease, expires: i64) {
        if let Some(record) = self.records.get_mut(key)
            && record.head.lease == Some(lease)
        {
            let old = record.head.expires.replace(expires);
            self.expiries.reschedule(key, old, Some(expires));
        }
    }

    /// The tasks of a page, and the page without them.
    pub(super) fn list(&self, query: &Query, wanted: Wanted) -> (Vec<View>, Page) {
        let (keys, total) = self.listing.page(query, |key| self.records[key].head);
        let mut views = Vec::new();
        let mut bytes = 0;
        for key in keys.iter().take(query.limit) {
            if bytes >= PAGE_BYTES {
                break;
            }
            let view = self.records[key].view(wanted);
            bytes += view.log_bytes();
            views.push(view);
        }
        let more = keys.len() > views.len();
        (views, Page { tasks: Vec::new(), more, total })
    }
}
