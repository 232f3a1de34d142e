//! Makes commits for the tests of this workspace's stores, as an engine would.

use std::sync::Arc;

use a2akit_core::{Event, Message, Task, TaskState, TaskStatus};

use super::{HOUR, LEASE, chunk};
use crate::run::status_entry;
use crate::store::{
    Commit, CommitError, Entry, Guard, Head, Hold, Note, Store, TaskKey, Webhook, fold_into,
};

/// Writes one task. Its methods gather entries, and [`commit`](Self::commit) stores them.
#[derive(Debug)]
pub struct Author {
    /// The task's key.
    pub key: TaskKey,
    /// The fold of all that has been gathered.
    pub task: Arc<Task>,
    head: Option<Head>,
    entries: Vec<Entry>,
    webhook: Option<Webhook>,
}

impl Author {
    /// Begins a task whose first message is `text`, in a context of its own.
    pub fn new(tenant: &str, owner: &str, id: &str, text: &str) -> Self {
        let mut task = Task::new(id, id, TaskStatus::new(TaskState::Submitted, None));
        task.history.push(Message::user(text));
        let key = TaskKey::new(tenant, owner, id);
        let mut author =
            Self { key, task: Arc::default(), head: None, entries: Vec::new(), webhook: None };
        author.event(task);
        author
    }

    fn add(&mut self, entry: Entry) -> &mut Self {
        fold_into(Arc::make_mut(&mut self.task), &entry);
        self.entries.push(entry);
        self
    }

    /// Adds any event.
    pub fn event(&mut self, event: impl Into<Event>) -> &mut Self {
        self.add(Entry::new(event, None))
    }

    /// Adds a status, with a message unless `text` is empty.
    pub fn status(&mut self, state: TaskState, text: &str) -> &mut Self {
        let message = (!text.is_empty()).then(|| text.into());
        self.add(status_entry(self.key.id(), self.key.id(), state, message, None))
    }

    /// Sets a key of the task's metadata.
    pub fn metadata(&mut self, key: &str, value: &str) -> &mut Self {
        let metadata = [(key.into(), value.into())].into_iter().collect();
        self.add(Entry::silent(self.key.id(), self.key.id(), Note::Metadata(metadata)))
    }

    /// Adds text to the task's one artifact.
    pub fn chunk(&mut self, text: &str) -> &mut Self {
        self.add(chunk(&self.key, text))
    }

    /// Adds a webhook, which the gathered entries will be pending for.
    pub fn webhook(&mut self, id: &str) -> &mut Self {
        self.webhook = Some(super::webhook(id, "https://example.com"));
        self
    }

    /// The commit of what has been gathered. The task keeps a lease only if it is working.
    pub fn take(&mut self) -> Commit {
        let guard = match self.head {
            None => Guard::New,
            Some(Head { lease: Some(lease), sequence, .. }) => Guard::Owner { lease, at: sequence },
            Some(Head { sequence, .. }) => Guard::Paused { at: sequence },
        };
        let hold = match self.task.status.state {
            TaskState::Working => Hold::Lease(LEASE, HOUR),
            _ => Hold::Pause(Some(HOUR)),
        };
        let mut commit =
            Commit::new(self.key.clone(), guard, hold, std::mem::take(&mut self.entries));
        commit.webhook = self.webhook.take();
        commit
    }

    /// As [`take`](Self::take), in the middle of a turn.
    pub fn take_keeping_lease(&mut self) -> Commit {
        Commit { hold: Hold::Keep, ..self.take() }
    }

    /// Stores a commit from [`take`](Self::take).
    pub async fn store(&mut self, store: &dyn Store, commit: Commit) -> Result<Head, CommitError> {
        Ok(*self.head.insert(store.commit(&commit).await?))
    }

    /// Stores what has been gathered, with no snapshot.
    pub async fn commit(&mut self, store: &dyn Store) -> Head {
        let commit = self.take();
        self.store(store, commit).await.unwrap()
    }

    /// Stores what has been gathered, with a snapshot, as at the end of a turn.
    pub async fn end_turn(&mut self, store: &dyn Store) -> Head {
        let commit = Commit { snapshot: Some(self.task.clone()), ..self.take() };
        self.store(store, commit).await.unwrap()
    }

    /// Stores `turns` turns, each a message and a chunk of a kilobyte, and a question.
    pub async fn converse(&mut self, store: &dyn Store, turns: usize) {
        let text = "x".repeat(1000);
        for _ in 0..turns {
            self.event(Message::user(text.as_str())).chunk(&text);
            self.status(TaskState::InputRequired, "And?").end_turn(store).await;
        }
    }
}
