//! A task in memory, which grows at the cost of what is added to it.

use std::sync::Arc;

use a2akit_core::{Task, TaskStatus, Weight, split};

use crate::store::{Entry, fold_into};

/// Below this, the error of the estimate is not worth weighing a task again for.
const ROUGH_BYTES: u64 = 64 << 10;

/// A task that others may share, such as the executor's `Request`.
///
/// Changing a shared task copies it. So entries wait in a tail until the others have let go, or
/// until the tail outweighs the task and has paid for the copy.
#[derive(Clone, Default)]
pub(crate) struct HeldTask {
    task: Arc<Task>,
    tail: Vec<Entry>,
    tail_weight: u64,
    /// The task's weight when it was last weighed, and that plus what has been folded in since.
    weighed: u64,
    estimate: u64,
}

/// A task's status and history at some time.
pub(crate) struct Bookmark {
    status: TaskStatus,
    messages: usize,
}

impl HeldTask {
    pub(crate) fn new(task: Task) -> Self {
        let weight = task.weight();
        Self { task: Arc::new(task), weighed: weight, estimate: weight, ..Self::default() }
    }

    pub(crate) fn weight(&self) -> u64 {
        self.estimate + self.tail_weight
    }

    pub(crate) fn context_id(&self) -> &str {
        &self.task.context_id
    }

    pub(crate) fn extend<'a>(&mut self, entries: impl IntoIterator<Item = &'a Entry>) {
        for entry in entries {
            if self.tail.is_empty() && Arc::strong_count(&self.task) == 1 {
                self.fold(entry);
            } else {
                self.tail_weight += entry.weight();
                self.tail.push(entry.clone());
            }
        }
        if self.tail_weight > self.estimate {
            self.fold_tail();
        }
    }

    /// The task, with every entry folded in.
    pub(crate) fn current(&mut self) -> &Arc<Task> {
        self.fold_tail();
        &self.task
    }

    /// A copy with only the newest `history_length` messages, at the cost of that copy.
    pub(crate) fn recent(&mut self, history_length: Option<i32>) -> Task {
        let keep = history_length.and_then(|length| usize::try_from(length).ok());
        split::excerpt(self.current(), keep.unwrap_or(usize::MAX), true)
    }

    /// As [`recent`](Self::recent), with no copy if no one shares the task.
    pub(crate) fn into_recent(mut self, history_length: Option<i32>) -> Task {
        if Arc::strong_count(self.current()) > 1 {
            return self.recent(history_length);
        }
        let mut task = Arc::unwrap_or_clone(self.task);
        task.trim_history(history_length);
        task
    }

    pub(crate) fn bookmark(&mut self) -> Bookmark {
        let task = self.current();
        Bookmark { status: task.status.clone(), messages: task.history.len() }
    }

    /// Takes back the statuses since `bookmark`. Artifacts and metadata stay as they are.
    pub(crate) fn take_back_statuses(&mut self, bookmark: &Bookmark) {
        self.fold_tail();
        let task = Arc::make_mut(&mut self.task);
        task.status.clone_from(&bookmark.status);
        task.history.truncate(bookmark.messages);
    }

    fn fold_tail(&mut self) {
        self.tail_weight = 0;
        for entry in std::mem::take(&mut self.tail) {
            self.fold(&entry);
        }
    }

    fn fold(&mut self, entry: &Entry) {
        fold_into(Arc::make_mut(&mut self.task), entry);
        self.estimate += entry.folded_weight();
        // The estimate does not see what an entry replaces, and counts spare capacity that the task
        // does not keep. Weighing each time that it grows by a quarter costs little.
        if self.estimate > ROUGH_BYTES.max(self.weighed + self.weighed / 4) {
            self.weighed = self.task.weight();
            self.estimate = self.weighed;
        }
    }
}
