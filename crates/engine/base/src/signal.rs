//! Signals: how the host wakes a task that waits for the world.

use std::fmt;
use std::sync::Arc;

use a2akit_core::{Error, ErrorKind, TaskState};
use serde::Serialize;

use crate::Engine;
use crate::load::LogReader;
use crate::ops::{TRIES, contended};
use crate::run::start_if_free;
use crate::shared::Shared;
use crate::store::{CommitError, Entry, Head, Note, Peeked, TaskKey, Watch};
use crate::task::{Phase, Place, Progress, Seen};

const ID_BYTES: usize = 1024;
const VALUE_BYTES: usize = 1 << 20;

/// What became of a signal that was taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Signaled {
    /// It is stored, and gets a turn.
    Delivered,
    /// The task has had a signal with this id, so nothing was done.
    Repeated,
}

/// Why a signal was not taken.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum SignalError {
    /// There is no such task.
    Missing,
    /// The task has ended, in this state.
    Ended(TaskState),
    /// A limit refused it, or the store failed. Sending it again with the same id is safe.
    Failed(Error),
}

impl Engine {
    /// Gives a task a turn whose [`Request::signal`](crate::Request::signal) is `value`, once for
    /// each `id`. It returns when the signal is stored.
    ///
    /// It works on any replica. If the task is in a turn now, the signal is kept until that turn
    /// leaves it waiting. No caller can send a signal or see one. The id may have 1 KiB, and the
    /// value 1 MiB of JSON.
    pub async fn signal(
        &self,
        task: &TaskKey,
        id: &str,
        value: &impl Serialize,
    ) -> Result<Signaled, SignalError> {
        let value = serde_json::to_string(value).map_err(|error| Error::invalid("value", error))?;
        if id.len() > ID_BYTES || value.len() > VALUE_BYTES {
            let problem =
                format!("a signal's id may have {ID_BYTES} bytes, and its value {VALUE_BYTES}");
            return Err(Error::new(ErrorKind::TooLarge, problem).into());
        }
        let engine = &self.shared;
        engine.detached(deliver(engine.clone(), engine.watch(task), id.into(), value)).await?
    }
}

async fn deliver(
    engine: Arc<Shared>,
    watch: Watch,
    id: String,
    value: String,
) -> Result<Signaled, SignalError> {
    let key = watch.key();
    let mut searched = 0;
    for _ in 0..TRIES {
        let peeked = engine.peek_listed(key).await?;
        let head = peeked.head;
        if head.state.is_terminal() {
            return Err(SignalError::Ended(head.state));
        }
        // Each commit below is refused if another input came first, so no repeat can slip in.
        if has_signal(&engine, key, &head, searched, &id).await? {
            return Ok(Signaled::Repeated);
        }
        searched = head.sequence;
        let progress = Progress::decode(key, peeked.progress.as_ref())?;
        let context_id = engine.context_id(key).await?;
        let seen = engine.seen(key, &context_id, head, &progress);
        let note = Note::Signal { id: id.clone(), value: value.clone() };
        let mut entry = Entry::silent(key.id(), &context_id, note);
        entry.make_unique();
        engine.check_inbox(&seen)?;
        engine.size_limits.check_size("the signal", head.bytes + entry.content_size())?;
        match commit(&engine, &watch, &seen, peeked, entry).await {
            Ok(_) => return Ok(Signaled::Delivered),
            Err(CommitError::Refused(_)) => {}
            Err(CommitError::Failed(error)) => return Err(error.into()),
        }
    }
    Err(contended().into())
}

/// Whether the log has a signal with this id, after sequence number `after`.
async fn has_signal(
    engine: &Shared,
    key: &TaskKey,
    head: &Head,
    after: u64,
    id: &str,
) -> Result<bool, Error> {
    if head.messages == 0 {
        return Ok(false);
    }
    let mut log = LogReader::new(engine, key, after, head.sequence);
    while let Some(entries) = log.next_batch().await? {
        if entries.iter().filter_map(Entry::signal).any(|(known, _)| known == id) {
            return Ok(true);
        }
    }
    Ok(false)
}

async fn commit(
    engine: &Arc<Shared>,
    watch: &Watch,
    seen: &Seen<'_>,
    peeked: Peeked,
    entry: Entry,
) -> Result<Head, CommitError> {
    let input = seen.next_input(entry);
    if seen.phase() != Phase::Waiting {
        return engine.commit_and_publish(watch, seen.join(&input)).await;
    }
    let next = seen.progress.for_input(&input, false);
    let start = match engine.tenants.agent(seen.key.tenant()).await? {
        Some(agent) => start_if_free(engine, &agent, seen.key, peeked, &next).await,
        None => None,
    };
    let Some(mut start) = start else {
        let step = seen.wake(&input, false, Place::StoreQueue);
        return engine.commit_and_publish(watch, step.commit).await;
    };
    let step = seen.wake(&input, false, start.place());
    start.inputs.own = Some(input.entry);
    start.commit_and_run(engine, watch, step).await
}

impl From<Error> for SignalError {
    fn from(error: Error) -> Self {
        match error.kind() {
            ErrorKind::TaskNotFound => Self::Missing,
            _ => Self::Failed(error),
        }
    }
}

impl fmt::Display for SignalError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Missing => f.write_str("there is no such task"),
            Self::Ended(state) => write!(f, "the task has already ended as {state}"),
            Self::Failed(error) => error.fmt(f),
        }
    }
}

impl std::error::Error for SignalError {}
