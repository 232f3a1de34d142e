//! The memory store's webhooks, each a cursor into its task's log.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use a2akit_core::Weight;

use super::schedule::in_turns;
use crate::store::{self, Delivery, KeyMap, Lease, Owner, TaskKey, Webhook};

/// What a webhook costs in the maps that find it.
const INDEX_BYTES: u64 = 256;

/// What the store holds for a webhook. Its id is also a key, twice.
pub(super) fn bytes_of(webhook: &Webhook) -> u64 {
    let config = webhook.config.heap_weight() + 2 * webhook.config.id.len() as u64;
    INDEX_BYTES + size_of::<Cursor>() as u64 + config
}

#[derive(Default)]
pub(super) struct Outbox {
    /// A task's cursors are in the order of their ids.
    tasks: KeyMap<Vec<Cursor>>,
    backlog: Backlog,
}

struct Cursor {
    webhook: Webhook,
    /// The sequence number of the last entry that is done with.
    delivered: u64,
    /// That of the task's last entry.
    head: u64,
    failures: u32,
    due: i64,
    lease: Option<Lease>,
    last_error: Option<Box<str>>,
}

impl Cursor {
    fn id(&self) -> &str {
        &self.webhook.config.id
    }

    fn is_pending(&self) -> bool {
        self.delivered < self.head
    }
}

/// Names a webhook that is behind its task's head.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Pending {
    due: i64,
    key: TaskKey,
    id: String,
}

/// The pending webhooks of each owner that has any, so that a busy owner's are passed over at once.
#[derive(Default)]
struct Backlog(BTreeMap<Owner, BTreeSet<Pending>>);

impl Backlog {
    fn add(&mut self, key: &TaskKey, cursor: &Cursor) {
        if cursor.is_pending() {
            let pending = Pending { due: cursor.due, key: key.clone(), id: cursor.id().into() };
            self.0.entry(key.into()).or_default().insert(pending);
        }
    }

    fn remove(&mut self, key: &TaskKey, cursor: &Cursor) {
        let owner = Owner::from(key);
        let Some(owned) = self.0.get_mut(&owner) else { return };
        owned.remove(&Pending { due: cursor.due, key: key.clone(), id: cursor.id().into() });
        if owned.is_empty() {
            self.0.remove(&owner);
        }
    }
}

fn find(cursors: &[Cursor], id: &str) -> Result<usize, usize> {
    cursors.binary_search_by(|cursor| cursor.id().cmp(id))
}

impl Outbox {
    /// Adds a webhook with its cursor at `head`, or replaces one and keeps its cursor.
    pub(super) fn put(&mut self, key: &TaskKey, webhook: &Webhook, head: u64) {
        let webhook = webhook.clone();
        let mut new = Cursor {
            webhook,
            delivered: head,
            head,
            failures: 0,
            due: 0,
            lease: None,
            last_error: None,
        };
        let cursors = self.tasks.entry(key.clone()).or_default();
        match find(cursors, new.id()) {
            Ok(index) => {
                let old = &mut cursors[index];
                new.delivered = old.delivered;
                self.backlog.remove(key, old);
                self.backlog.add(key, &new);
                *old = new;
            }
            Err(index) => {
                // Most tasks never have a second webhook.
                cursors.reserve_exact(1);
                cursors.insert(index, new);
            }
        }
    }

    /// Notes that a task's log has grown to `head`.
    pub(super) fn advance(&mut self, key: &TaskKey, head: u64) {
        for cursor in self.tasks.get_mut(key).into_iter().flatten() {
            let was_pending = cursor.is_pending();
            cursor.head = head;
            if !was_pending {
                self.backlog.add(key, cursor);
            }
        }
    }

    pub(super) fn webhooks(&self, key: &TaskKey) -> impl Iterator<Item = &Webhook> {
        self.cursors(key).iter().map(|cursor| &cursor.webhook)
    }

    pub(super) fn bytes(&self, key: &TaskKey) -> u64 {
        self.webhooks(key).map(bytes_of).sum()
    }

    pub(super) fn pending(&self) -> usize {
        self.backlog.0.values().map(BTreeSet::len).sum()
    }

    pub(super) fn is_pending(&self, key: &TaskKey) -> bool {
        self.cursors(key).iter().any(Cursor::is_pending)
    }

    pub(super) fn delete(&mut self, key: &TaskKey, id: &str) {
        if let Some(cursors) = self.tasks.get_mut(key)
            && let Ok(index) = find(cursors, id)
        {
            self.backlog.remove(key, &cursors.remove(index));
            cursors.shrink_to_fit();
        }
    }

    /// Forgets a task, with whatever it has pending.
    pub(super) fn remove(&mut self, key: &TaskKey) {
        for cursor in self.tasks.remove(key).unwrap_or_default() {
            self.backlog.remove(key, &cursor);
        }
    }

    pub(super) fn report(&self, key: &TaskKey, now: i64) -> Vec<store::Cursor> {
        let report = |cursor: &Cursor| store::Cursor {
            webhook: cursor.webhook.clone(),
            behind: cursor.head.saturating_sub(cursor.delivered),
            failures: cursor.failures,
            due_in: Duration::from_millis((cursor.due - now).max(0).cast_unsigned()),
            last_error: cursor.last_error.as_deref().map(Into::into),
        };
        self.cursors(key).iter().map(report).collect()
    }

    /// Up to `limit` webhooks that are due by `now`, or by `horizon` if no one holds them.
    pub(super) fn due(&self, limit: usize, now: i64, horizon: i64, busy: &[Owner]) -> Vec<Pending> {
        let is_free = |pending: &&Pending| {
            let cursors = self.cursors(&pending.key);
            pending.due <= now
                || find(cursors, &pending.id).is_ok_and(|at| cursors[at].lease.is_none())
        };
        let mut due = Vec::new();
        for (_, owned) in self.backlog.0.iter().filter(|(owner, _)| !busy.contains(owner)) {
            let soon = owned.iter().take_while(|pending| pending.due <= horizon);
            due.extend(soon.filter(is_free).take(limit));
        }
        due.sort_unstable();
        let chosen = in_turns(due.into_iter().map(|pending| (&pending.key, pending)), limit);
        chosen.into_iter().cloned().collect()
    }

    pub(super) fn claim(&mut self, due: Vec<Pending>, until: i64) -> Vec<Delivery> {
        let claim = |Pending { key, id, .. }| {
            self.change(&key, &id, |cursor| {
                let lease = Lease::random();
                cursor.lease = Some(lease);
                cursor.due = until;
                let webhook = cursor.webhook.clone();
                Delivery::new(key.clone(), webhook, cursor.delivered, cursor.failures, lease)
            })
        };
        due.into_iter().filter_map(claim).collect()
    }

    pub(super) fn update(&mut self, delivery: &Delivery, due: i64, release: bool) -> bool {
        let held = self.change(&delivery.key, &delivery.webhook.config.id, |cursor| {
            if cursor.lease != Some(delivery.lease) {
                return false;
            }
            cursor.delivered = delivery.cursor;
            cursor.failures = delivery.failures;
            cursor.due = due;
            if let Some(error) = &delivery.error {
                cursor.last_error = Some(error.as_str().into());
            }
            if release {
                cursor.lease = None;
            }
            true
        });
        held == Some(true)
    }

    fn cursors(&self, key: &TaskKey) -> &[Cursor] {
        self.tasks.get(key).map_or(&[], Vec::as_slice)
    }

    /// Edits a cursor and keeps the backlog true.
    fn change<T>(
        &mut self,
        key: &TaskKey,
        id: &str,
        edit: impl FnOnce(&mut Cursor) -> T,
    ) -> Option<T> {
        let cursors = self.tasks.get_mut(key)?;
        let index = find(cursors, id).ok()?;
        let cursor = &mut cursors[index];
        self.backlog.remove(key, cursor);
        let result = edit(cursor);
        self.backlog.add(key, cursor);
        Some(result)
    }
}
