//! The executor's side of the mailbox: what `Turn` and `Work` do.

use std::sync::Arc;
use std::time::Duration;

use a2akit_core::{
    Artifact, ContentSize, Error, ErrorKind, Event, Message, Metadata, Result,
    TaskArtifactUpdateEvent, TaskState, Timestamp, Weight, validate_metadata,
};
use serde::Serialize;
use tokio::time::Instant;

use super::{Mailbox, Over, State};
use crate::store::{Entry, Mark};
use crate::task::Status;

const BUFFER_ENTRIES: usize = 256;
const BUFFER_BYTES: u64 = 1 << 20;
const STATE_BYTES: usize = 1 << 20;
/// Even a task that is full may end with a message of this size.
const LAST_WORDS_BYTES: u64 = 16 << 10;
/// A chunk finds its artifact by a scan, so their number is bounded.
const MAX_ARTIFACTS: usize = 10_000;
/// An executor that computes between its updates lets the writer run this often.
const YIELD_EVERY: Duration = Duration::from_millis(10);
/// How long an update waits for memory before it fails its turn.
const MEMORY_PATIENCE: Duration = Duration::from_secs(10);
const MEMORY_RETRY: Duration = Duration::from_millis(50);

impl Mailbox {
    pub(crate) async fn start(&self) -> Result<()> {
        if self.state.lock().started {
            return Ok(());
        }
        self.set_status(TaskState::Working, None, Metadata::new()).await?;
        if self.start_is_awaited {
            // The executor may now compute for long, so the sender gets its answer first.
            self.flush().await?;
            tokio::task::yield_now().await;
        }
        Ok(())
    }

    pub(crate) async fn set_status(
        &self,
        to: TaskState,
        message: Option<Message>,
        metadata: Metadata,
    ) -> Result<()> {
        message.as_ref().map(Message::validate).transpose()?;
        validate_metadata(&metadata)?;
        let status = Status { state: to, message, mark: None, metadata };
        let entry = status.into_entry(self.key.id(), &self.context_id, Timestamp::now());
        self.push(entry, |state, entry| {
            let pause = Mark::Pause { read: state.progress.read, alive: true };
            entry.mark = to.is_interrupted().then_some(pause);
            state.started = true;
            Ok(())
        })
        .await
    }

    /// An `append` to an artifact that the task lacks creates it.
    pub(crate) async fn write_artifact(&self, update: TaskArtifactUpdateEvent) -> Result<()> {
        update.artifact.validate()?;
        validate_metadata(&update.metadata)?;
        self.push(Entry::new(update, None), |state, entry| {
            let Event::ArtifactUpdate(update) = Arc::make_mut(&mut entry.event) else {
                return Ok(());
            };
            let id = &update.artifact.artifact_id;
            if !state.artifact_ids.contains(id) {
                if state.artifact_ids.len() >= MAX_ARTIFACTS {
                    return Err(too_large(format!("the task has {MAX_ARTIFACTS} artifacts")));
                }
                state.artifact_ids.insert(id.clone());
                update.append = false;
            }
            Ok(())
        })
        .await
    }

    /// An update of this task that holds `chunk`.
    pub(crate) fn artifact_update(&self, chunk: Artifact) -> TaskArtifactUpdateEvent {
        TaskArtifactUpdateEvent::new(self.key.id(), &self.context_id, chunk)
    }

    /// Marks an artifact's newest chunk as its last. False if the writer has taken that chunk.
    pub(crate) fn mark_last_chunk(&self, artifact_id: &str) -> bool {
        let mut state = self.state.lock();
        for entry in state.batch.entries.iter_mut().rev() {
            if let Event::ArtifactUpdate(update) = Arc::make_mut(&mut entry.event)
                && update.artifact.artifact_id == artifact_id
            {
                update.last_chunk = true;
                return true;
            }
        }
        false
    }

    /// Waits for room first, so that nothing can be committed between a push and a `save` after it.
    /// `complete` runs under the lock, just before the entry is buffered.
    async fn push(
        &self,
        entry: Entry,
        complete: impl FnOnce(&mut State, &mut Entry) -> Result<()>,
    ) -> Result<()> {
        if self.is_time_to_yield() {
            tokio::task::yield_now().await;
        }
        let size = entry.content_size();
        // A store holds the entry as JSON, which escapes can make the larger of the two.
        let weight = entry.weight().max(size);
        self.check_size(&self.state.lock(), size)?;
        let reserved = self.state.lock().memory.reserve(weight);
        if let Err(refusal) = reserved {
            Box::pin(self.wait_for_memory(weight, refusal)).await?;
        }
        let mut pending = Some((entry, complete));
        self.when(|state| {
            if state.batch.entries.len() >= BUFFER_ENTRIES || state.batch_weight >= BUFFER_BYTES {
                return None;
            }
            let (mut entry, complete) = pending.take()?;
            let checked = self.check_size(state, size).and_then(|()| complete(state, &mut entry));
            Some(checked.map(|()| {
                state.task_bytes += size;
                state.batch_weight += weight;
                state.batch.entries.push(entry);
                self.changed(state);
            }))
        })
        .await?
    }

    fn is_time_to_yield(&self) -> bool {
        let now = Instant::now();
        let yielded_at = &mut self.state.lock().yielded_at;
        let is_time = now - *yielded_at >= YIELD_EVERY;
        if is_time {
            *yielded_at = now;
        }
        is_time
    }

    fn check_size(&self, state: &State, more: u64) -> Result<()> {
        let checked = self.limits.check_size("the agent's output", state.task_bytes + more);
        checked.map_err(|refusal| too_large(refusal.message().into()))
    }

    /// Checks that the task has room for the message that ends the turn.
    pub(crate) fn check_last_message(&self, message: &Message) -> Result<()> {
        let size = message.content_size();
        if size <= LAST_WORDS_BYTES {
            return Ok(());
        }
        // The task has it twice: in its status, and in its history.
        self.check_size(&self.state.lock(), 2 * size)
    }

    async fn wait_for_memory(&self, bytes: u64, mut refusal: Error) -> Result<()> {
        let began = Instant::now();
        while refusal.kind().is_transient() && began.elapsed() < MEMORY_PATIENCE {
            tokio::select! {
                () = tokio::time::sleep(MEMORY_RETRY) => {}
                stopped = self.stopped() => return Err(stopped),
            }
            match self.state.lock().memory.reserve(bytes) {
                Ok(()) => return Ok(()),
                Err(again) => refusal = again,
            }
        }
        Err(too_large(refusal.message().into()))
    }

    /// Charges the turn for the other tasks that it is loading, which weigh `bytes` so far.
    pub(crate) fn recall(&self, bytes: u64) -> Result<()> {
        let charged = self.state.lock().memory.recall(bytes);
        charged.map_err(|refusal| too_large(refusal.message().into()))
    }

    pub(crate) fn set_metadata(&self, metadata: Metadata) -> Result<()> {
        validate_metadata(&metadata)?;
        let size = metadata.content_size();
        let state = &mut *self.state.lock();
        self.check_size(state, size)?;
        let reserved = state.memory.reserve(metadata.heap_weight().max(size));
        reserved.map_err(|refusal| too_large(refusal.message().into()))?;
        state.task_bytes += size;
        state.batch.metadata.extend(metadata);
        self.changed(state);
        Ok(())
    }

    /// Saves the executor's own state, or a library's under its `name`.
    pub(crate) fn save(&self, name: Option<&str>, value: &impl Serialize) -> crate::Result<()> {
        let json = encode_state(value)?;
        let state = &mut *self.state.lock();
        state.memory.hold_saved(json.len() as u64);
        match name {
            Some(name) => _ = state.progress.saved_by_name.insert(name.into(), json),
            None => state.progress.saved = Some(json),
        }
        state.progress_changed = true;
        self.changed(state);
        Ok(())
    }

    pub(crate) fn save_context(&self, value: &impl Serialize) -> crate::Result<()> {
        let json = encode_state(value)?;
        let state = &mut *self.state.lock();
        state.memory.hold_saved(json.len() as u64);
        state.batch.context_state = Some(json.into());
        self.changed(state);
        Ok(())
    }

    pub(crate) async fn flush(&self) -> Result<()> {
        let wanted = self.state.lock().revision;
        self.when(|state| (state.committed >= wanted).then_some(())).await
    }

    /// Signals stay in the inbox, for turns of their own.
    pub(crate) async fn next_message(&self) -> Result<Message> {
        self.when(|state| {
            let index = state.inbox.iter().position(|input| input.entry.is_message())?;
            let input = state.inbox.remove(index)?;
            let Event::Message(message) = input.entry.event() else { return None };
            state.memory.release_input(input.entry.weight());
            state.progress.read = input.number;
            state.progress_changed = true;
            self.changed(state);
            Some(message.clone())
        })
        .await
    }

    /// The id and length of the artifact that an earlier attempt wrote under this name, once.
    pub(crate) fn earlier_artifact(&self, name: &str) -> Option<(String, usize)> {
        let earlier = &mut self.state.lock().earlier_artifacts;
        let index = earlier.iter().position(|artifact| artifact.name == name)?;
        let artifact = earlier.remove(index);
        Some((artifact.id, artifact.parts))
    }

    /// Waits until the turn is told to stop, and says why.
    pub(crate) async fn stopped(&self) -> Error {
        self.watch(|state| state.stop.clone()).await
    }

    pub(crate) async fn draining(&self) {
        self.draining.cancelled().await;
    }

    pub(crate) async fn ended_early(&self) -> bool {
        self.watch(|state| state.over).await == Over::CutShort
    }

    /// Waits until `ready` gives a value, or the turn is stopped.
    async fn when<T>(&self, mut ready: impl FnMut(&mut State) -> Option<T>) -> Result<T> {
        self.watch(|state| match &state.stop {
            Some(reason) => Some(Err(reason.clone())),
            None => ready(state).map(Ok),
        })
        .await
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
