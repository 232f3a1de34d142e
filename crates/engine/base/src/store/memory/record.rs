//! One task in the memory store.

use std::sync::Arc;

use a2akit_core::{Error, ErrorKind, Event, Result, Task, Weight, split};
use bytes::Bytes;

use super::ledger::Finish;
use super::listing::Groups;
use super::log::Log;
use super::snapshot::Snapshot;
use crate::store::{Commit, Entry, Head, READ_BYTES, TaskKey, fold};
use crate::task::Story;

/// What a task costs in the store's maps and indexes, beside its record and its names.
const INDEX_BYTES: u64 = 512;

pub(super) struct Record {
    pub(super) head: Head,
    /// In milliseconds since 1970.
    pub(super) created: i64,
    pub(super) progress: Option<Bytes>,
    pub(super) groups: Groups,
    /// Set while the task is finished, and no reader or webhook needs it.
    pub(super) spare_since: Option<Finish>,
    /// Whole, or empty once it has been dropped.
    log: Log,
    summary: Summary,
    summary_bytes: u64,
}

/// What spares a reader from folding the whole log.
#[derive(Clone)]
enum Summary {
    /// The task without its history and artifacts. An unfinished task has no more than this, so
    /// that a turn costs only its own entries.
    Outline(Arc<Task>),
    /// All of a finished task.
    Snapshot(Snapshot),
}

/// How much of a task a reader wants.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Wanted {
    /// How many of the last messages.
    pub(super) messages: usize,
    pub(super) artifacts: bool,
}

impl Wanted {
    pub(super) const ALL: Self = Self { messages: usize::MAX, artifacts: true };
}

impl Record {
    pub(super) fn new(groups: Groups, created: i64) -> Self {
        Self {
            head: Head::default(),
            created,
            progress: None,
            groups,
            spare_since: None,
            log: Log::default(),
            summary: Summary::Outline(Arc::default()),
            summary_bytes: 0,
        }
    }

    /// What a task costs before it has any content.
    pub(super) fn bare_bytes(key: &TaskKey, context_id: &str) -> u64 {
        let names = 2 * (key.tenant().len() + key.owner().len()) + key.id().len();
        INDEX_BYTES + (size_of::<Self>() + names + context_id.len()) as u64
    }

    pub(super) fn bytes(&self, key: &TaskKey) -> u64 {
        let content = self.log.bytes() + self.summary_bytes + self.progress.heap_weight();
        Self::bare_bytes(key, self.groups.context.id()) + content
    }

    pub(super) fn append(&mut self, commit: &Commit, head: Head, snapshot: Option<Snapshot>) {
        self.head = head;
        for entry in &commit.entries {
            self.log.push(entry);
        }
        if let Some(progress) = &commit.progress {
            // A copy, since the original may be a slice of a far larger block.
            self.progress = Some(Bytes::copy_from_slice(progress));
        }
        if let Some(snapshot) = snapshot {
            return self.set_snapshot(snapshot);
        }
        let mut changes =
            commit.entries.iter().filter(|entry| may_change_outline(entry)).peekable();
        if let Summary::Outline(outline) = &mut self.summary
            && changes.peek().is_some()
        {
            let outline = Arc::make_mut(outline);
            *outline = match &commit.snapshot {
                Some(task) => split::outline(task),
                None => changes.fold(std::mem::take(outline), fold_outline),
            };
            self.summary_bytes = outline.weight();
        }
    }

    pub(super) fn set_snapshot(&mut self, snapshot: Snapshot) {
        self.summary_bytes = snapshot.bytes();
        self.summary = Summary::Snapshot(snapshot);
    }

    pub(super) fn has_log(&self) -> bool {
        self.log.len() > 0
    }

    /// Keeps only the snapshot and the story of a finished task.
    pub(super) fn drop_log(&mut self) {
        // There was no room for a snapshot beside the log.
        if matches!(self.summary, Summary::Outline(_)) {
            let Ok(task) = self.view(Wanted::ALL).fold() else { return };
            self.set_snapshot(Snapshot::new(&Arc::new(task)));
        }
        self.log = Log::default();
        let story = Story::read(self.progress.as_ref()).into_record();
        self.progress = story.map(|record| Bytes::copy_from_slice(&record));
    }

    pub(super) fn read(&self, after: u64, limit: usize) -> Option<Vec<Entry>> {
        if after >= self.head.sequence {
            return Some(Vec::new());
        }
        let mut bytes = 0;
        let fits = |entry: &Entry| {
            let had_room = bytes < READ_BYTES;
            bytes += entry.weight();
            had_room
        };
        let entries = self.log.after(after as usize).take(limit).take_while(fits);
        self.has_log().then(|| entries.collect())
    }

    pub(super) fn view(&self, wanted: Wanted) -> View {
        let log = match self.summary {
            Summary::Outline(_) => self.log.select(wanted),
            Summary::Snapshot(_) => Log::default(),
        };
        View { head: self.head, summary: self.summary.clone(), log, wanted }
    }
}

fn may_change_outline(entry: &Entry) -> bool {
    !matches!(entry.event(), Event::ArtifactUpdate(_) | Event::Message(_))
}

fn fold_outline(outline: Task, entry: &Entry) -> Task {
    match entry.event() {
        // This spares a copy of the first message, which may be a large upload.
        Event::Task(task) => split::outline(task),
        _ => {
            let mut outline = fold(outline, [entry]);
            outline.history = Vec::new();
            outline.artifacts = Vec::new();
            outline
        }
    }
}

/// What it takes to fold a task once the store's lock is released.
pub(super) struct View {
    pub(super) head: Head,
    summary: Summary,
    /// The entries that hold what is wanted and is not in the summary.
    log: Log,
    wanted: Wanted,
}

impl View {
    /// The weight of the entries that it holds.
    pub(super) fn log_bytes(&self) -> u64 {
        self.log.bytes()
    }

    pub(super) fn fold(self) -> Result<Task> {
        let mut task = match self.summary {
            Summary::Outline(outline) => Arc::unwrap_or_clone(outline),
            Summary::Snapshot(snapshot) => {
                let unreadable = |_| Error::new(ErrorKind::Internal, "a stored task is unreadable");
                return snapshot.unpack(self.wanted).map_err(unreadable);
            }
        };
        let content = self.log.after(0).fold(Task::default(), |task, entry| fold(task, [&entry]));
        task.history = content.history;
        task.history.drain(..task.history.len().saturating_sub(self.wanted.messages));
        if self.wanted.artifacts {
            task.artifacts = content.artifacts;
        }
        Ok(task)
    }
}
