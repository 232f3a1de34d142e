//! Wakes the readers of a task's log when it grows.

use std::collections::VecDeque;
use std::fmt;
use std::sync::{Arc, Weak};

use a2akit_core::{Charge, Error, Task};
use parking_lot::Mutex;
use tokio::sync::{Notify, watch};

use super::{Entry, KeyMap, TaskKey};
use crate::run::Origin;

/// The tasks that this process is reading or running. Clones share one set.
#[derive(Clone, Default)]
pub struct Watchers(Arc<Registry>);

#[derive(Default)]
struct Registry {
    tasks: Mutex<KeyMap<Weak<WatchedTask>>>,
    turn_queued: watch::Sender<()>,
}

impl Watchers {
    /// Says that a task's log has reached `sequence`. A repeated or late word is harmless.
    pub fn wake(&self, key: &TaskKey, sequence: u64) {
        let task = self.0.tasks.lock().get(key).and_then(Weak::upgrade);
        if let Some(task) = task {
            task.publish(sequence, Vec::new(), None);
        }
    }

    /// Says that a turn has been [queued](super::Head::is_queued). A needless word is harmless.
    pub fn wake_queue(&self) {
        self.0.turn_queued.send_replace(());
    }

    /// Every watched task, for a store that rescans in case it missed a commit.
    pub fn keys(&self) -> Vec<TaskKey> {
        self.0.tasks.lock().keys().cloned().collect()
    }

    /// Whether a task is watched, and so still needed.
    pub fn contains(&self, key: &TaskKey) -> bool {
        self.0.tasks.lock().contains_key(key)
    }

    /// Changes at each [`wake_queue`](Self::wake_queue).
    pub(crate) fn turn_queued(&self) -> watch::Receiver<()> {
        self.0.turn_queued.subscribe()
    }

    /// Begins to watch a task, which need not exist yet. Watch first and load after, to miss nothing.
    pub(crate) fn watch(&self, key: &TaskKey) -> Watch {
        let mut tasks = self.0.tasks.lock();
        let known = tasks.entry(key.clone()).or_default();
        let task = known.upgrade().unwrap_or_else(|| {
            let task = Arc::new(WatchedTask {
                key: key.clone(),
                watchers: self.clone(),
                latest: Mutex::default(),
                changed: Notify::new(),
            });
            *known = Arc::downgrade(&task);
            task
        });
        drop(tasks);
        let faults_seen = task.latest.lock().faults;
        Watch { task, faults_seen }
    }
}

impl fmt::Debug for Watchers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Watchers").field("tasks", &self.0.tasks.lock().len()).finish()
    }
}

/// What all the watches of one task share. It goes with the last of them.
struct WatchedTask {
    key: TaskKey,
    watchers: Watchers,
    latest: Mutex<Latest>,
    changed: Notify,
}

/// The newest that this process knows of a task.
#[derive(Default)]
struct Latest {
    sequence: u64,
    /// The entries that end at `sequence`, so that a reader who keeps up never asks the store.
    entries: Vec<Entry>,
    _entries_charge: Option<Charge>,
    /// The task as its last commit left it, so that one waiting sender need not fold it again.
    result: Option<Arc<Task>>,
    /// The calls whose messages joined the running turn from this replica, oldest first.
    senders: VecDeque<Arc<Origin>>,
    faults: u64,
    fault: Option<Error>,
}

impl WatchedTask {
    fn publish(&self, sequence: u64, entries: Vec<Entry>, charge: Option<Charge>) {
        let mut latest = self.latest.lock();
        if sequence > latest.sequence || (sequence == latest.sequence && !entries.is_empty()) {
            latest.sequence = sequence;
            latest.entries = entries;
            latest._entries_charge = charge;
            drop(latest);
            self.changed.notify_waiters();
        }
    }
}

impl Drop for WatchedTask {
    fn drop(&mut self) {
        let mut tasks = self.watchers.0.tasks.lock();
        // A new watcher may have replaced this one already.
        if tasks.get(&self.key).is_some_and(|task| task.strong_count() == 0) {
            tasks.remove(&self.key);
        }
    }
}

/// One party's interest in a task.
#[derive(Clone)]
pub(crate) struct Watch {
    task: Arc<WatchedTask>,
    faults_seen: u64,
}

impl Watch {
    pub(crate) fn key(&self) -> &TaskKey {
        &self.task.key
    }

    /// Says that the log has reached `sequence`.
    pub(crate) fn reached(&self, sequence: u64) {
        self.task.publish(sequence, Vec::new(), None);
    }

    /// Whether this process has heard of any entry in the log.
    pub(crate) fn has_entries(&self) -> bool {
        self.task.latest.lock().sequence > 0
    }

    /// Hands the entries of a commit, which end at `sequence`, to the readers.
    pub(crate) fn publish(&self, sequence: u64, entries: Vec<Entry>, charge: Option<Charge>) {
        self.task.publish(sequence, entries, charge);
    }

    /// Leaves a task that has ended for the first sender to take.
    pub(crate) fn leave_result(&self, task: Arc<Task>) {
        self.task.latest.lock().result = Some(task);
    }

    pub(crate) fn take_result(&self) -> Option<Task> {
        let result = self.task.latest.lock().result.take();
        result.map(Arc::unwrap_or_clone)
    }

    /// Keeps a call for the turn that its message may begin here. Only the last `most` are kept.
    pub(crate) fn keep_sender(&self, origin: Arc<Origin>, most: usize) {
        let senders = &mut self.task.latest.lock().senders;
        senders.push_back(origin);
        if senders.len() > most {
            senders.pop_front();
        }
    }

    pub(crate) fn take_sender(&self, call: i64) -> Option<Arc<Origin>> {
        let senders = &mut self.task.latest.lock().senders;
        let index = senders.iter().position(|origin| origin.id == call)?;
        senders.remove(index)
    }

    /// Tells the present readers that the turn they wait on cannot commit.
    pub(crate) fn interrupt(&self, error: Error) {
        let mut latest = self.task.latest.lock();
        latest.faults += 1;
        latest.fault = Some(error);
        drop(latest);
        self.task.changed.notify_waiters();
    }

    /// Waits until the log passes `after`. Returns the new entries if they are at hand.
    pub(crate) async fn beyond(&mut self, after: u64) -> Result<Option<Vec<Entry>>, Error> {
        loop {
            let changed = self.task.changed.notified();
            {
                let latest = self.task.latest.lock();
                if latest.sequence > after {
                    let missed = (latest.sequence - after) as usize;
                    let first = latest.entries.len().checked_sub(missed);
                    return Ok(first.map(|first| latest.entries[first..].to_vec()));
                }
                if latest.faults > self.faults_seen
                    && let Some(fault) = &latest.fault
                {
                    self.faults_seen = latest.faults;
                    return Err(fault.clone());
                }
            }
            changed.await;
        }
    }
}
