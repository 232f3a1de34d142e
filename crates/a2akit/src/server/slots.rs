//! How many connections a server keeps, and which ones make way for a new one.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use a2akit_core::Budget;
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::timeout;

use super::activity::Activity;

/// The open-file limit is raised no further. Child processes inherit it, and some begin by closing
/// every possible descriptor.
#[cfg(unix)]
const WANTED_FILES: u64 = 1 << 17;
/// About what the buffers of a connection take.
const CONNECTION_BYTES: u64 = 32 << 10;
/// However small the budget, this many connections are kept if there are descriptors for them.
const FEWEST: u64 = 1024;
/// How long a connection may be idle before it can be made to give up its slot.
const GRACE: Duration = Duration::from_millis(500);
/// How often a full server looks for idle connections.
const LOOK_AGAIN: Duration = Duration::from_millis(100);

/// Raises the limit on open files, and returns the most connections to keep.
pub(super) fn most_connections(budget: &Budget) -> usize {
    let files = raise_open_file_limit();
    // A quarter is kept for the store, webhooks and programs.
    let by_files = files - files / 4;
    let by_memory = (budget.limit() / CONNECTION_BYTES).max(FEWEST);
    by_files.min(by_memory).try_into().unwrap_or(usize::MAX)
}

#[cfg(unix)]
fn raise_open_file_limit() -> u64 {
    if let Err(error) = rlimit::increase_nofile_limit(WANTED_FILES) {
        tracing::warn!(%error, "could not raise the limit on open files");
    }
    rlimit::Resource::NOFILE.get_soft().unwrap_or(u64::MAX)
}

#[cfg(not(unix))]
fn raise_open_file_limit() -> u64 {
    u64::MAX
}

pub(super) struct Slots {
    most: usize,
    /// By the address of the activity.
    taken: Mutex<HashMap<usize, Arc<Activity>>>,
    freed: Notify,
}

/// A connection's place, until this is dropped.
pub(super) struct Slot {
    slots: Arc<Slots>,
    pub(super) activity: Arc<Activity>,
}

impl Slots {
    pub(super) fn new(most: usize) -> Arc<Self> {
        Arc::new(Self { most, taken: Mutex::default(), freed: Notify::new() })
    }

    /// Waits until a slot is free, closing idle connections if need be.
    pub(super) async fn make_room(&self) {
        while self.taken.lock().len() >= self.most {
            self.close_idlest();
            _ = timeout(LOOK_AGAIN, self.freed.notified()).await;
        }
    }

    pub(super) fn take(self: &Arc<Self>, activity: Arc<Activity>) -> Slot {
        self.taken.lock().insert(Arc::as_ptr(&activity).addr(), activity.clone());
        Slot { slots: self.clone(), activity }
    }

    /// Those that never sent a request go first, so a flood of them cuts off no established caller.
    fn close_idlest(&self) {
        let taken = self.taken.lock();
        let mut idle: Vec<_> = taken.values().filter_map(|it| Some((it.idle()?, it))).collect();
        idle.sort_unstable_by_key(|(idle, _)| *idle);
        let has_unused = idle.first().is_some_and(|(idle, _)| !idle.used);
        // Looking costs as much as there are connections, so several go at once.
        for (idle, activity) in idle.into_iter().take(self.most.div_ceil(8)) {
            if idle.since.elapsed() < GRACE || (idle.used && has_unused) {
                break;
            }
            activity.cut.cancel();
        }
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        self.slots.taken.lock().remove(&Arc::as_ptr(&self.activity).addr());
        self.slots.freed.notify_waiters();
    }
}
