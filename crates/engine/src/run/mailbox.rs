//! What an executor and its writer share for one turn: the bounded buffer, the inbox, the signals.

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;

use a2akit_core::*;
use bytes::Bytes;
use parking_lot::Mutex;
use serde::Serialize;
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use super::{Progress, status_entry};
use crate::executor::Ending;
use crate::store::{Entry, Mark, TaskKey};
use crate::weight::Weight;

const BUFFER_ENTRIES: usize = 256;
const BUFFER_BYTES: u64 = 1 << 20;
const STATE_BYTES: usize = 1 << 20;
/// A chunk finds its artifact by a scan, so their number is bounded.
const MAX_ARTIFACTS: usize = 10_000;

pub(crate) struct Mailbox {
    pub(crate) key: TaskKey,
    pub(crate) context_id: String,
    task_bytes: u64,
    draining: CancellationToken,
    state: Mutex<State>,
    for_writer: Notify,
    for_executor: Notify,
}

#[derive(Default)]
struct State {
    batch: Batch,
    batch_bytes: u64,
    /// Counts changes to the batch, so that a flush knows what it waits for.
    revision: u64,
    committed: u64,
    task_bytes: u64,
    working: bool,
    progress: Progress,
    progress_changed: bool,
    artifact_ids: HashSet<String>,
    /// What earlier attempts of this turn wrote: name, id and number of parts.
    unfinished: Vec<(Option<String>, String, usize)>,
    inbox: VecDeque<Arc<Event>>,
    stop: Option<Error>,
    /// Set once the executor is done: whether it was cut short.
    ended_early: Option<bool>,
}

/// What the writer takes to commit.
#[derive(Default)]
pub(super) struct Batch {
    pub(super) entries: Vec<Entry>,
    pub(super) progress: Option<Bytes>,
    pub(super) context_state: Option<Bytes>,
    pub(super) ending: Option<Ending>,
    pub(super) revision: u64,
    /// How many entries the executor gave, as apart from those that its ending adds.
    pub(super) length: usize,
}

impl Mailbox {
    /// The mailbox of a turn on `task`, whose events hold `bytes` so far.
    pub(crate) fn new(
        engine: &crate::engine::Shared,
        key: TaskKey,
        task: &Task,
        bytes: u64,
        progress: Progress,
    ) -> Arc<Self> {
        let this_turn = task.artifacts.iter().skip(progress.artifacts);
        let state = State {
            task_bytes: bytes,
            working: task.status.state == TaskState::Working,
            artifact_ids: task.artifacts.iter().map(|it| it.artifact_id.clone()).collect(),
            unfinished: this_turn
                .map(|it| (it.name.clone(), it.artifact_id.clone(), it.parts.len()))
                .collect(),
            progress,
            ..State::default()
        };
        Arc::new(Self {
            key,
            context_id: task.context_id.clone(),
            task_bytes: engine.settings.task_bytes,
            draining: engine.draining.clone(),
            state: Mutex::new(state),
            for_writer: Notify::new(),
            for_executor: Notify::new(),
        })
    }

    pub(crate) async fn start(&self) -> Result<()> {
        let working = self.state.lock().working;
        if working { Ok(()) } else { self.set_status(TaskState::Working, None).await }
    }

    pub(crate) async fn set_status(&self, to: TaskState, message: Option<Message>) -> Result<()> {
        message.as_ref().map(Message::validate).transpose()?;
        self.push(|state| {
            let read = state.progress.read;
            let mark = to.is_interrupted().then_some(Mark::Pause { read, alive: true });
            Ok(status_entry(self.key.id(), &self.context_id, to, message, mark))
        })
        .await
    }

    pub(crate) async fn write_artifact(
        &self,
        chunk: Artifact,
        append: bool,
        last: bool,
    ) -> Result<()> {
        chunk.validate()?;
        self.push(|state| {
            let known = state.artifact_ids.contains(&chunk.artifact_id);
            if !known {
                if state.artifact_ids.len() >= MAX_ARTIFACTS {
                    return Err(too_large(format!("the task has {MAX_ARTIFACTS} artifacts")));
                }
                state.artifact_ids.insert(chunk.artifact_id.clone());
            }
            let mut update = TaskArtifactUpdateEvent::new(self.key.id(), &self.context_id, chunk);
            (update.append, update.last_chunk) = (append && known, last);
            Ok(Entry::new(update, None))
        })
        .await
    }

    /// Waits for room first, so that nothing can be committed between a push and a `save` after it.
    async fn push(&self, make: impl FnOnce(&mut State) -> Result<Entry>) -> Result<()> {
        let mut make = Some(make);
        self.when(|state| {
            if state.batch.entries.len() >= BUFFER_ENTRIES || state.batch_bytes >= BUFFER_BYTES {
                return None;
            }
            Some(make.take()?(state).and_then(|entry| self.enqueue(state, entry)))
        })
        .await?
    }

    fn enqueue(&self, state: &mut State, entry: Entry) -> Result<()> {
        let bytes = entry.event.content_size();
        if state.task_bytes + bytes > self.task_bytes {
            return Err(too_large(format!("the task would pass {} bytes", self.task_bytes)));
        }
        state.task_bytes += bytes;
        state.batch_bytes += entry.event.weight();
        state.batch.entries.push(entry);
        self.changed(state);
        Ok(())
    }

    fn changed(&self, state: &mut State) {
        // The writer has been told already unless it has taken everything.
        if state.revision == state.batch.revision {
            self.for_writer.notify_one();
        }
        state.revision += 1;
    }

    pub(crate) fn save(&self, value: &impl Serialize) -> crate::Result<()> {
        let (json, state) = (encode_state(value)?, &mut *self.state.lock());
        (state.progress.saved, state.progress_changed) = (Some(json), true);
        self.changed(state);
        Ok(())
    }

    pub(crate) fn save_context(&self, value: &impl Serialize) -> crate::Result<()> {
        let (json, state) = (encode_state(value)?, &mut *self.state.lock());
        state.batch.context_state = Some(json.into());
        self.changed(state);
        Ok(())
    }

    pub(crate) async fn flush(&self) -> Result<()> {
        let wanted = self.state.lock().revision;
        self.when(|state| (state.committed >= wanted).then_some(())).await
    }

    pub(crate) async fn next_message(&self) -> Result<Message> {
        self.when(|state| {
            let Event::Message(message) = &*state.inbox.pop_front()? else { return None };
            state.progress.read += 1;
            state.progress_changed = true;
            self.changed(state);
            Some(message.clone())
        })
        .await
    }

    /// The id and length of the artifact that an earlier attempt wrote under this name, once.
    pub(crate) fn unfinished(&self, name: &str) -> Option<(String, usize)> {
        let unfinished = &mut self.state.lock().unfinished;
        let index =
            unfinished.iter().position(|(it, ..)| it.as_deref().unwrap_or_default() == name)?;
        let (_, id, parts) = unfinished.remove(index);
        Some((id, parts))
    }

    /// Waits until the turn is told to stop, and says why.
    pub(crate) async fn stopped(&self) -> Error {
        self.watch(|state| state.stop.clone()).await
    }

    pub(crate) async fn draining(&self) {
        self.draining.cancelled().await;
    }

    pub(crate) async fn ended_early(&self) -> bool {
        self.watch(|state| state.ended_early).await
    }

    /// Waits until `ready` gives a value, or the turn is stopped.
    async fn when<T>(&self, mut ready: impl FnMut(&mut State) -> Option<T>) -> Result<T> {
        self.watch(|state| state.stop.clone().map(Err).or_else(|| ready(state).map(Ok))).await
    }

    async fn watch<T>(&self, mut ready: impl FnMut(&mut State) -> Option<T>) -> T {
        loop {
            let changed = self.for_executor.notified();
            if let Some(value) = ready(&mut self.state.lock()) {
                return value;
            }
            changed.await;
        }
    }

    fn tell_executor<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let result = change(&mut self.state.lock());
        self.for_executor.notify_waiters();
        result
    }
}

/// The engine's side.
impl Mailbox {
    pub(crate) fn progress(&self) -> Progress {
        self.state.lock().progress.clone()
    }

    pub(super) fn is_stopped(&self) -> bool {
        self.state.lock().stop.is_some()
    }

    /// Ends the turn, unless it has ended already. A handle that outlives it gets errors.
    pub(super) fn end(&self, ending: Ending, early: bool) {
        self.tell_executor(|state| {
            if state.ended_early.is_none() {
                (state.batch.ending, state.ended_early) = (Some(ending), Some(early));
                state.stop =
                    Some(Error::new(ErrorKind::UnsupportedOperation, "the turn has ended"));
                self.changed(state);
            }
        });
    }

    /// Tells the executor that nothing more can be committed.
    pub(crate) fn stop(&self, reason: Error, early: bool) {
        self.tell_executor(|state| {
            state.stop.get_or_insert(reason);
            state.ended_early.get_or_insert(early);
        });
    }

    /// Waits for something to commit. A save alone does not create a task. Cancel safe.
    pub(super) async fn take(&self, exists: bool) -> Batch {
        loop {
            let taken = self.tell_executor(|state| {
                let due = !state.batch.entries.is_empty() || state.batch.ending.is_some();
                let changed = state.revision > state.batch.revision;
                state.batch.revision = state.revision;
                (due || (changed && exists)).then(|| {
                    let empty = Batch { revision: state.revision, ..Batch::default() };
                    let mut batch = std::mem::replace(&mut state.batch, empty);
                    if std::mem::take(&mut state.progress_changed) {
                        batch.progress = state.progress.encode();
                    }
                    state.batch_bytes = 0;
                    batch
                })
            });
            match taken {
                Some(batch) => return batch,
                None => self.for_writer.notified().await,
            }
        }
    }

    pub(super) fn committed(&self, revision: u64) {
        self.tell_executor(|state| state.committed = revision);
    }

    pub(crate) fn deliver(&self, messages: impl IntoIterator<Item = Arc<Event>>) {
        self.tell_executor(|state| state.inbox.extend(messages));
    }

    pub(super) fn unread(&self) -> VecDeque<Arc<Event>> {
        self.state.lock().inbox.clone()
    }
}

fn encode_state(value: &impl Serialize) -> crate::Result<String> {
    let json = serde_json::to_string(value)?;
    if json.len() > STATE_BYTES {
        return Err(too_large(format!("saved state is over {STATE_BYTES} bytes")).into());
    }
    // What could not be read back, for its depth, must not look saved.
    serde_json::from_str::<serde_json::Value>(&json)?;
    Ok(json)
}

fn too_large(problem: String) -> Error {
    Error::new(ErrorKind::TooLarge, format!("past a size limit: {problem}"))
}
