//! Wakes the readers of a task's log when it grows.

use std::sync::{Arc, Weak};

use a2akit_core::{Error, Task};
use parking_lot::Mutex;
use tokio::sync::Notify;

use super::{Entry, KeyMap, TaskKey};

/// The tasks that this process is reading or running. Clones share one set.
#[derive(Clone, Default)]
pub struct Watchers(Arc<Mutex<KeyMap<Weak<Slot>>>>, Arc<Notify>);

impl Watchers {
    /// Says that a task's log has reached `sequence`. A repeated or late word is harmless.
    pub fn wake(&self, key: &TaskKey, sequence: u64) {
        let slot = self.0.lock().get(key).and_then(Weak::upgrade);
        if let Some(slot) = slot {
            slot.publish(sequence, Vec::new());
        }
    }

    /// Says that a turn has been [queued](super::Head::is_queued). A needless word is harmless.
    pub fn wake_queue(&self) {
        self.1.notify_waiters();
    }

    /// Every watched task, for a store that rescans in case it missed a commit.
    pub fn keys(&self) -> Vec<TaskKey> {
        self.0.lock().keys().cloned().collect()
    }

    /// Whether a task is watched, and so still needed.
    pub fn contains(&self, key: &TaskKey) -> bool {
        self.0.lock().contains_key(key)
    }

    /// Begins to watch a task, which need not exist yet. Watch first and load after, to miss nothing.
    pub(crate) fn watch(&self, key: &TaskKey) -> Watch {
        let mut slots = self.0.lock();
        let known = slots.entry(key.clone()).or_default();
        let slot = known.upgrade().unwrap_or_else(|| {
            let (news, changed) = Default::default();
            let slot = Arc::new(Slot { key: key.clone(), watchers: self.clone(), news, changed });
            *known = Arc::downgrade(&slot);
            slot
        });
        drop(slots);
        let faults_seen = slot.news.lock().faults;
        Watch { slot, faults_seen }
    }
}

struct Slot {
    key: TaskKey,
    watchers: Watchers,
    news: Mutex<News>,
    changed: Notify,
}

#[derive(Default)]
struct News {
    sequence: u64,
    /// The entries that end at `sequence`, so that a reader who keeps up never asks the store.
    latest: Vec<Entry>,
    /// The task as its last commit left it, so that one waiting sender need not fold it again.
    result: Option<Arc<Task>>,
    faults: u64,
    fault: Option<Error>,
}

impl Slot {
    fn publish(&self, sequence: u64, latest: Vec<Entry>) {
        let mut news = self.news.lock();
        if sequence > news.sequence || (sequence == news.sequence && !latest.is_empty()) {
            (news.sequence, news.latest) = (sequence, latest);
            drop(news);
            self.changed.notify_waiters();
        }
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        let mut slots = self.watchers.0.lock();
        // A new watcher may have replaced this slot already.
        if slots.get(&self.key).is_some_and(|slot| slot.strong_count() == 0) {
            slots.remove(&self.key);
        }
    }
}

/// One party's interest in a task.
#[derive(Clone)]
pub(crate) struct Watch {
    slot: Arc<Slot>,
    faults_seen: u64,
}

impl Watch {
    pub(crate) fn key(&self) -> &TaskKey {
        &self.slot.key
    }

    /// Hands the entries of a commit, which end at `sequence`, to the readers.
    pub(crate) fn publish(&self, sequence: u64, entries: Vec<Entry>) {
        self.slot.publish(sequence, entries);
    }

    /// Leaves a task that has ended for the first sender to take.
    pub(crate) fn leave_result(&self, task: Arc<Task>) {
        self.slot.news.lock().result = Some(task);
    }

    pub(crate) fn take_result(&self) -> Option<Task> {
        self.slot.news.lock().result.take().map(Arc::unwrap_or_clone)
    }

    /// Tells the present readers that the turn they wait on cannot commit.
    pub(crate) fn interrupt(&self, error: Error) {
        let mut news = self.slot.news.lock();
        (news.faults, news.fault) = (news.faults + 1, Some(error));
        drop(news);
        self.slot.changed.notify_waiters();
    }

    /// Waits until the log passes `after`. Returns the new entries if they are at hand.
    pub(crate) async fn beyond(&mut self, after: u64) -> Result<Option<Vec<Entry>>, Error> {
        loop {
            let changed = self.slot.changed.notified();
            {
                let news = self.slot.news.lock();
                if news.sequence > after {
                    let first = news.latest.len().checked_sub((news.sequence - after) as usize);
                    return Ok(first.map(|first| news.latest[first..].to_vec()));
                }
                if let Some(fault) = news.fault.as_ref().filter(|_| news.faults > self.faults_seen)
                {
                    self.faults_seen = news.faults;
                    return Err(fault.clone());
                }
            }
            changed.await;
        }
    }
}
