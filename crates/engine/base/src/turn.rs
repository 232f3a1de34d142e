//! The handles through which an executor acts. Each step consumes the one before, so events out of
//! order do not compile.

use std::fmt;
use std::pin::pin;
use std::sync::Arc;

use a2akit_core::{Artifact, Error, Message, Metadata, Part, TaskState};
use futures_core::Stream;
use futures_util::StreamExt;
use serde::Serialize;

use crate::run::Mailbox;
use crate::task::Ending;
use crate::{ArtifactWriter, ExecutorError, Outcome, Result};

/// A turn that has not begun its work. It can still answer without a task.
pub struct Turn(pub(crate) Arc<Mailbox>);

impl Turn {
    /// Makes the task WORKING, and creates it if it is new.
    ///
    /// Until this or an outcome, even a non-blocking send waits, so call it early.
    pub async fn start(self) -> Result<Work> {
        self.0.start().await?;
        Ok(Work(self.0))
    }

    /// Answers with a message and no task. If the task has started, this completes it.
    pub fn reply(self, message: impl Into<Message>) -> Outcome {
        Ending::Reply(message.into()).into_outcome()
    }

    /// Answers with a protocol error. If the task has started, this fails it.
    pub fn refuse(self, error: Error) -> Outcome {
        Ending::Refuse(error).into_outcome()
    }

    /// As [`Work::save`]. It does not start the task.
    pub fn save(&self, state: &impl Serialize) -> Result<()> {
        self.0.save(None, state)
    }

    /// As [`Work::save_context`], for a turn that replies directly.
    pub fn save_context(&self, state: &impl Serialize) -> Result<()> {
        self.0.save_context(state)
    }

    /// As [`Work::set_metadata`]. Set before a new task starts, it is in the task's first event.
    pub fn set_metadata(&self, metadata: Metadata) -> Result<()> {
        Ok(self.0.set_metadata(metadata)?)
    }
}

/// A running task. A clone can go to a spawned task, and works until the turn ends.
///
/// Updates go into a bounded buffer and are committed together, so a call waits only when the
/// buffer is full. Once the task is canceled or a commit has failed, every call returns an error.
/// Dropping a call's future loses at most that call's update.
#[derive(Clone)]
pub struct Work(pub(crate) Arc<Mailbox>);

impl Work {
    /// Reports progress. The message joins the task's history.
    pub async fn status(&self, message: impl Into<Message>) -> Result<()> {
        self.publish_status(Some(message.into()), Metadata::new()).await
    }

    /// As [`status`](Self::status), with metadata on the event.
    pub async fn publish_status(&self, message: Option<Message>, metadata: Metadata) -> Result<()> {
        Ok(self.0.set_status(TaskState::Working, message, metadata).await?)
    }

    /// Adds these keys to the task's metadata, or replaces them. No event carries the change, so a
    /// client sees it when it next gets the task.
    pub fn set_metadata(&self, metadata: Metadata) -> Result<()> {
        Ok(self.0.set_metadata(metadata)?)
    }

    /// Adds a whole artifact of one part.
    pub async fn add(&self, name: &str, part: impl Into<Part>) -> Result<()> {
        self.artifact(name).finish_with(part).await
    }

    /// Adds a whole artifact, or replaces the one with its id.
    pub async fn add_artifact(&self, artifact: Artifact) -> Result<()> {
        Ok(self.publish(artifact, false, true, Metadata::new()).await?)
    }

    /// Writes one chunk as given, for an executor that relays another agent's. An `append` to an
    /// artifact that the task lacks creates it.
    pub async fn write_artifact(&self, chunk: Artifact, append: bool, last: bool) -> Result<()> {
        Ok(self.publish(chunk, append, last, Metadata::new()).await?)
    }

    /// As [`write_artifact`](Self::write_artifact), with metadata on the event.
    pub async fn publish_artifact(
        &self,
        chunk: Artifact,
        append: bool,
        last: bool,
        metadata: Metadata,
    ) -> Result<()> {
        Ok(self.publish(chunk, append, last, metadata).await?)
    }

    /// Not `async`, or every executor's future would have room for more copies of the chunk.
    pub(crate) fn publish(
        &self,
        chunk: Artifact,
        append: bool,
        last: bool,
        metadata: Metadata,
    ) -> impl Future<Output = Result<(), Error>> {
        let mut update = self.0.artifact_update(chunk);
        update.append = append;
        update.last_chunk = last;
        update.metadata = metadata;
        self.0.write_artifact(update)
    }

    /// Begins an artifact that is written in chunks.
    ///
    /// When a turn is run again, it replaces what the earlier attempt wrote under this name.
    pub fn artifact(&self, name: &str) -> ArtifactWriter<'_> {
        ArtifactWriter::new(self, name, self.0.earlier_artifact(name).map(|(id, _)| (id, 0)))
    }

    /// As [`artifact`](Self::artifact), but goes on after the parts that an earlier attempt
    /// committed. [`ArtifactWriter::parts`] says how many there are.
    pub fn resume_artifact(&self, name: &str) -> ArtifactWriter<'_> {
        ArtifactWriter::new(self, name, self.0.earlier_artifact(name))
    }

    /// Writes a stream of text to a new artifact, a chunk an item, and returns the whole text.
    ///
    /// With `join`, the last event replaces the chunks with one part. A cancel drops the stream.
    pub async fn pipe<T, E>(
        &self,
        name: &str,
        text: impl Stream<Item = Result<T, E>>,
        join: bool,
    ) -> Result<String>
    where
        T: Into<String>,
        E: Into<ExecutorError>,
    {
        let mut text = pin!(text);
        let mut artifact = self.artifact(name);
        let mut whole = String::new();
        loop {
            let item = tokio::select! {
                biased;
                item = text.next() => item,
                error = self.0.stopped() => return Err(error.into()),
            };
            let Some(chunk) = item.map(|item| item.map(T::into).map_err(E::into)) else { break };
            let chunk: String = chunk?;
            if !chunk.is_empty() {
                whole.push_str(&chunk);
                artifact.append(chunk).await?;
            }
        }
        match join {
            true => artifact.replace_with(whole.as_str()).await?,
            false => artifact.finish().await?,
        }
        Ok(whole)
    }

    /// Saves a private state of up to 1 MiB for the task's later turns and attempts. It is committed
    /// with the updates before it, and never goes on the wire.
    pub fn save(&self, state: &impl Serialize) -> Result<()> {
        self.0.save(None, state)
    }

    /// As [`save`](Self::save), for a library that must leave the executor's own state alone.
    #[doc(hidden)]
    pub fn save_named(&self, name: &str, state: &impl Serialize) -> Result<()> {
        self.0.save(Some(name), state)
    }

    /// As [`save`](Self::save), for all this caller's tasks in the context. The last to commit wins.
    pub fn save_context(&self, state: &impl Serialize) -> Result<()> {
        self.0.save_context(state)
    }

    /// Waits until everything so far is committed.
    pub async fn flush(&self) -> Result<()> {
        Ok(self.0.flush().await?)
    }

    /// Waits until the turn must stop: the task was canceled, timed out, or was lost to another
    /// replica. The executor then has a short grace to clean up, and its outcome is ignored.
    pub async fn canceled(&self) {
        self.0.stopped().await;
    }

    /// Waits until the server begins to shut down. Finish soon, or [`hand_over`](Self::hand_over).
    pub async fn draining(&self) {
        self.0.draining().await;
    }

    /// Waits for the next message sent to this task while it runs. One that is still unread when
    /// the turn pauses begins the next turn.
    pub async fn next_message(&self) -> Result<Message> {
        Ok(self.0.next_message().await?)
    }

    /// Holds the task in AUTH_REQUIRED until `credentials` arrive out of band (§7.6.1), then goes
    /// back to WORKING. Streams stay open meanwhile, and the turn's timeout keeps running.
    pub async fn wait_for_auth<T>(
        &self,
        message: impl Into<Message>,
        credentials: impl Future<Output = T>,
    ) -> Result<T> {
        self.0.set_status(TaskState::AuthRequired, Some(message.into()), Metadata::new()).await?;
        let arrived = tokio::select! {
            arrived = credentials => arrived,
            error = self.0.stopped() => return Err(error.into()),
        };
        self.0.set_status(TaskState::Working, None, Metadata::new()).await?;
        Ok(arrived)
    }

    /// Ends the task as COMPLETED.
    pub fn complete(self) -> Outcome {
        Ending::Status(TaskState::Completed, None).into_outcome()
    }

    /// Ends the task as COMPLETED, with a closing message.
    pub fn complete_with(self, message: impl Into<Message>) -> Outcome {
        ending(TaskState::Completed, message)
    }

    /// Ends the task as FAILED, with a reason that the client sees.
    pub fn fail(self, reason: impl Into<Message>) -> Outcome {
        ending(TaskState::Failed, reason)
    }

    /// Ends the task as REJECTED.
    pub fn reject(self, reason: impl Into<Message>) -> Outcome {
        ending(TaskState::Rejected, reason)
    }

    /// Ends the task as CANCELED, from the agent's side.
    pub fn cancel(self, reason: impl Into<Message>) -> Outcome {
        ending(TaskState::Canceled, reason)
    }

    /// Pauses the task as INPUT_REQUIRED. The client's answer begins the next turn.
    pub fn ask(self, question: impl Into<Message>) -> Outcome {
        ending(TaskState::InputRequired, question)
    }

    /// Pauses the task as AUTH_REQUIRED. The client's next message begins the next turn.
    pub fn require_auth(self, message: impl Into<Message>) -> Outcome {
        ending(TaskState::AuthRequired, message)
    }

    /// Leaves the task WORKING, with no turn and no memory, until a [signal](crate::Engine::signal),
    /// a [timer](Outcome::wake_after) or a message begins the next turn.
    pub fn wait(self) -> Outcome {
        Ending::Status(TaskState::Working, None).into_outcome()
    }

    /// As [`wait`](Self::wait), with a message that says what for.
    pub fn wait_with(self, message: impl Into<Message>) -> Outcome {
        ending(TaskState::Working, message)
    }

    /// Gives the turn up, for another replica to [run again](crate::Agent::rerun). If the agent
    /// does not allow that, the task fails.
    pub fn hand_over(self) -> Outcome {
        Ending::HandOver.into_outcome()
    }

    /// Says that what was running the turn has died, such as another process. The turn is
    /// [run again](crate::Agent::rerun) if the agent allows for one more crash. Otherwise the task
    /// fails, with a reason that the client sees.
    pub fn crash(self, reason: impl Into<Message>) -> Outcome {
        Ending::Crash(reason.into()).into_outcome()
    }

    /// Ends the turn in a state that another process chose, which may come with no message.
    #[doc(hidden)]
    pub fn end_in(self, state: TaskState, message: Option<Message>) -> Outcome {
        Ending::Status(state, message).into_outcome()
    }

    /// The id of what an earlier attempt of this turn wrote under this name. Each is given once.
    #[doc(hidden)]
    pub fn earlier_artifact_id(&self, name: &str) -> Option<String> {
        self.0.earlier_artifact(name).map(|(id, _)| id)
    }
}

fn ending(state: TaskState, message: impl Into<Message>) -> Outcome {
    Ending::Status(state, Some(message.into())).into_outcome()
}

impl fmt::Debug for Turn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Turn").field(&self.0.key).finish()
    }
}

impl fmt::Debug for Work {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Work").field(&self.0.key).finish()
    }
}
