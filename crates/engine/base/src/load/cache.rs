//! The long conversations that were used last, so that a turn does not cost its task's history.

use std::collections::BTreeMap;
use std::time::Duration;

use a2akit_core::{Account, Budget, Charge};
use parking_lot::Mutex;
use tokio::time::Instant;

use super::HeldTask;
use crate::store::{Entry, KeyMap, TaskKey};

/// A task with a shorter history is cheap enough to load.
const LONG_HISTORY: usize = 16;
/// The cache may hold one part in this many of the budget.
const BUDGET_PARTS: u64 = 8;
const KEPT_FOR: Duration = Duration::from_secs(300);

pub(crate) struct TaskCache {
    most_bytes: u64,
    tasks: Mutex<Tasks>,
}

/// A task as of one entry of its log.
pub(crate) struct Cached {
    pub(crate) task: HeldTask,
    pub(crate) sequence: u64,
    /// That entry. It tells this task from a later one with the same id.
    pub(crate) last: Entry,
}

#[derive(Default)]
struct Tasks {
    by_key: KeyMap<Kept>,
    /// The keys by their `order`, oldest first.
    by_age: BTreeMap<u64, TaskKey>,
    next_order: u64,
    bytes: u64,
}

struct Kept {
    cached: Cached,
    order: u64,
    since: Instant,
    charge: Charge,
}

impl TaskCache {
    pub(crate) fn new(budget: &Budget) -> Self {
        Self { most_bytes: budget.limit() / BUDGET_PARTS, tasks: Mutex::default() }
    }

    pub(crate) fn wants(&self, task: &mut HeldTask) -> bool {
        let fits = task.weight() <= self.most_bytes;
        let task = task.current();
        fits && task.history.len() >= LONG_HISTORY && !task.status.state.is_terminal()
    }

    /// Keeps a task that it [wants](Self::wants), if its owner has room.
    pub(crate) fn put(&self, key: &TaskKey, account: &Account, cached: Cached) {
        self.remove(key);
        let Ok(charge) = account.charge(cached.task.weight()) else { return };
        let mut tasks = self.tasks.lock();
        // Freed after the lock, since a long task takes a while to free.
        let mut evicted = Vec::from_iter(tasks.remove(key));
        let order = tasks.next_order;
        tasks.next_order += 1;
        tasks.bytes += charge.bytes();
        tasks.by_age.insert(order, key.clone());
        tasks.by_key.insert(key.clone(), Kept { cached, order, since: Instant::now(), charge });
        while tasks.bytes > self.most_bytes {
            evicted.extend(tasks.remove_oldest_if(|_| true));
        }
        drop(tasks);
    }

    pub(crate) fn remove(&self, key: &TaskKey) -> Option<Cached> {
        let kept = self.tasks.lock().remove(key);
        kept.map(|kept| kept.cached)
    }

    pub(crate) fn forget_idle(&self) {
        let is_idle = |kept: &Kept| kept.since.elapsed() >= KEPT_FOR;
        let next_idle = || self.tasks.lock().remove_oldest_if(is_idle);
        while next_idle().is_some() {}
    }
}

impl Tasks {
    fn remove(&mut self, key: &TaskKey) -> Option<Kept> {
        let kept = self.by_key.remove(key)?;
        self.by_age.remove(&kept.order);
        self.bytes -= kept.charge.bytes();
        Some(kept)
    }

    fn remove_oldest_if(&mut self, is_due: impl Fn(&Kept) -> bool) -> Option<Kept> {
        let (_, key) = self.by_age.first_key_value()?;
        let key = is_due(self.by_key.get(key)?).then(|| key.clone())?;
        self.remove(&key)
    }
}
