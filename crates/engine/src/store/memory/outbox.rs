//! The memory store's webhooks, each a cursor into its task's log.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use crate::store::{Delivery, Lease, TaskKey, Webhook};

#[derive(Default)]
pub(super) struct Outbox {
    tasks: HashMap<TaskKey, BTreeMap<String, Cursor>>,
    /// The webhooks that are behind their task's head, by when they are due.
    queue: BTreeSet<(i64, TaskKey, String)>,
}

struct Cursor {
    webhook: Webhook,
    at: u64,
    head: u64,
    failures: u32,
    due: i64,
    lease: Option<Lease>,
}

impl Outbox {
    pub(super) fn put(&mut self, key: &TaskKey, webhook: &Webhook, head: u64) {
        let id = &webhook.config.id;
        let fresh = |at, head| Cursor {
            webhook: webhook.clone(),
            at,
            head,
            failures: 0,
            due: 0,
            lease: None,
        };
        if self.change(key, id, |old| *old = fresh(old.at, old.head)).is_none() {
            self.tasks.entry(key.clone()).or_default().insert(id.clone(), fresh(head, head));
        }
    }

    pub(super) fn advance(&mut self, key: &TaskKey, head: u64) {
        for (id, cursor) in self.tasks.get_mut(key).into_iter().flatten() {
            if cursor.at >= cursor.head && cursor.at < head {
                self.queue.insert((cursor.due, key.clone(), id.clone()));
            }
            cursor.head = head;
        }
    }

    pub(super) fn webhooks(&self, key: &TaskKey) -> Vec<Webhook> {
        self.cursors(key).map(|cursor| cursor.webhook.clone()).collect()
    }

    pub(super) fn pending(&self) -> usize {
        self.queue.len()
    }

    pub(super) fn is_pending(&self, key: &TaskKey) -> bool {
        self.cursors(key).any(|cursor| cursor.at < cursor.head)
    }

    pub(super) fn delete(&mut self, key: &TaskKey, id: &str) {
        if let Some(cursor) = self.tasks.get_mut(key).and_then(|cursors| cursors.remove(id)) {
            self.queue.remove(&(cursor.due, key.clone(), id.into()));
        }
    }

    /// Forgets a task that has nothing pending.
    pub(super) fn remove(&mut self, key: &TaskKey) {
        if !self.tasks.is_empty() {
            self.tasks.remove(key);
        }
    }

    pub(super) fn claim(
        &mut self,
        limit: usize,
        now: i64,
        horizon: i64,
        until: i64,
    ) -> Vec<Delivery> {
        let soon = self.queue.iter().take_while(|(due, ..)| *due <= horizon);
        let free = soon.filter(|(due, key, id)| *due <= now || self.tasks[key][id].lease.is_none());
        let claimed: Vec<_> = free.take(limit).cloned().collect();
        let lease = |(_, key, id): (i64, TaskKey, String)| {
            self.change(&key, &id, |cursor| {
                cursor.due = until;
                let lease = *cursor.lease.insert(Lease::random());
                Delivery::new(
                    key.clone(),
                    cursor.webhook.clone(),
                    cursor.at,
                    cursor.failures,
                    lease,
                )
            })
        };
        claimed.into_iter().filter_map(lease).collect()
    }

    pub(super) fn update(&mut self, delivery: &Delivery, due: i64, release: bool) -> bool {
        let held = self.change(&delivery.key, &delivery.webhook.config.id, |cursor| {
            let held = cursor.lease == Some(delivery.lease);
            if held {
                (cursor.at, cursor.failures, cursor.due) =
                    (delivery.cursor, delivery.failures, due);
                cursor.lease.take_if(|_| release);
            }
            held
        });
        held == Some(true)
    }

    fn cursors(&self, key: &TaskKey) -> impl Iterator<Item = &Cursor> {
        self.tasks.get(key).into_iter().flat_map(BTreeMap::values)
    }

    /// Edits a cursor and keeps the queue true.
    fn change<T>(
        &mut self,
        key: &TaskKey,
        id: &str,
        edit: impl FnOnce(&mut Cursor) -> T,
    ) -> Option<T> {
        let cursor = self.tasks.get_mut(key)?.get_mut(id)?;
        self.queue.remove(&(cursor.due, key.clone(), id.into()));
        let result = edit(cursor);
        if cursor.at < cursor.head {
            self.queue.insert((cursor.due, key.clone(), id.into()));
        }
        Some(result)
    }
}
