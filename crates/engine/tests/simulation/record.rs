//! What happened in a run, as each party saw it. The checks compare their accounts.

use std::collections::{BTreeMap, HashMap};

use a2akit_core::{Event, StreamItem, Task, TaskState, TaskStatus, Version};
use a2akit_engine::store::{Entry, Head, TaskKey, fold};

use crate::plan::{FINISHED, Tenant};
use crate::world::Millis;

#[derive(Default)]
pub(crate) struct Record {
    pub(crate) story: Vec<String>,
    pub(crate) violations: Vec<String>,
    /// By their numbers. Unlike their ids, these are the same in every replay.
    pub(crate) tasks: BTreeMap<usize, TaskRecord>,
    pub(crate) numbers: HashMap<TaskKey, usize>,
    pub(crate) troubles: Vec<Trouble>,
}

#[derive(Default)]
pub(crate) struct TaskRecord {
    // What the database stored.
    pub(crate) key: Option<TaskKey>,
    pub(crate) log: Vec<Entry>,
    pub(crate) commits: Vec<Committed>,

    // What the executor and the observer saw.
    pub(crate) attempts: Vec<Attempt>,
    pub(crate) hooks: usize,
    pub(crate) endings_observed: usize,

    // What its callers were told.
    pub(crate) snapshots: Vec<Task>,
    /// The status that each blocking send returned with, if it was no retry.
    pub(crate) answers: Vec<TaskStatus>,
    pub(crate) streams: Vec<Vec<StreamItem>>,
    pub(crate) accepted_messages: Vec<String>,
    /// Each signal that was called new, as often as it was.
    pub(crate) accepted_signals: Vec<String>,
    pub(crate) webhooks: BTreeMap<String, WebhookRecord>,
}

pub(crate) struct Committed {
    pub(crate) at: Millis,
    pub(crate) process: usize,
    /// The head that it found, with the expiry that renewals had given it.
    pub(crate) before: Head,
    pub(crate) after: Head,
}

pub(crate) struct Attempt {
    pub(crate) label: String,
    pub(crate) began: Millis,
    pub(crate) stopped: Option<Millis>,
}

#[derive(Default)]
pub(crate) struct WebhookRecord {
    /// Once its caller has been told that it exists: how many entries the log had by then.
    pub(crate) promised_after: Option<usize>,
    pub(crate) version: Version,
    pub(crate) received: Vec<Vec<u8>>,
}

/// A time in which something was wrong with a process.
pub(crate) struct Trouble {
    pub(crate) process: usize,
    pub(crate) kind: TroubleKind,
    pub(crate) from: Millis,
    pub(crate) until: Millis,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum TroubleKind {
    /// It may lose its leases: it crashed, shut down, was cut off, or a call of its panicked.
    Outage,
    Flaky,
    Lacks(Tenant),
    /// Its store panicked in a write for this task.
    WritePanics(usize),
}

impl Record {
    pub(crate) fn task(&mut self, number: usize) -> &mut TaskRecord {
        self.tasks.entry(number).or_default()
    }

    pub(crate) fn stored(&self, key: &TaskKey) -> Option<&TaskRecord> {
        self.tasks.get(self.numbers.get(key)?)
    }

    pub(crate) fn troubles(&self, from: Millis, until: Millis) -> impl Iterator<Item = &Trouble> {
        self.troubles.iter().filter(move |trouble| trouble.from <= until && from <= trouble.until)
    }
}

impl TaskRecord {
    pub(crate) fn head(&self) -> Option<Head> {
        Some(self.commits.last()?.after)
    }

    pub(crate) fn tenant(&self) -> Option<Tenant> {
        Tenant::named(self.key.as_ref()?.tenant())
    }

    /// Notes that a webhook, if it was asked for, is owed every entry after the first `length`.
    pub(crate) fn promise_webhook(&mut self, id: &str, length: usize) {
        if let Some(webhook) = self.webhooks.get_mut(id) {
            webhook.promised_after = Some(length);
        }
    }

    /// The task as it was after `length` entries.
    pub(crate) fn as_of(&self, length: usize) -> Task {
        fold(Task::default(), &self.log[..length])
    }

    /// Each message or signal that a turn finished with, and the commit that says so.
    pub(crate) fn finished(&self) -> Vec<(String, &Committed)> {
        let labels = |event: &Event| {
            let text = event.status()?.message.as_ref()?.text();
            Some(text.strip_prefix(FINISHED)?.to_owned())
        };
        let mut finished = Vec::new();
        for commit in &self.commits {
            let entries =
                &self.log[commit.before.sequence as usize..commit.after.sequence as usize];
            for labels in entries.iter().filter_map(|entry| labels(entry.event())) {
                finished.extend(labels.split(' ').map(|label| (label.to_owned(), commit)));
            }
        }
        finished
    }
}

/// An event without its random ids and its time.
pub(crate) fn describe(event: &Event) -> String {
    match event {
        Event::Task(task) => format!("task {}", task.history[0].message_id),
        Event::Message(message) => format!("message {}", message.message_id),
        Event::ArtifactUpdate(update) => format!("chunk {}", update.artifact.text()),
        // A signal is private, so its entry shows as a status with no state.
        _ if event.state() == Some(TaskState::Unspecified) => "signal".into(),
        Event::StatusUpdate(update) => match &update.status.message {
            Some(message) => format!("{} {:?}", update.status.state, message.text()),
            None => update.status.state.to_string(),
        },
        other => format!("{other:?}"),
    }
}
