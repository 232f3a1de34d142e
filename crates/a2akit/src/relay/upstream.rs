//! One upstream as a turn sees it. Everything that crosses is translated here: ids and errors.

use a2akit_core::{
    Error, ErrorKind, Event, Message, Metadata, Role, SendMessageRequest, Task, TaskState,
    TaskStatus, new_id,
};
use a2akit_engine_base::{Request, Result, Work};

use super::Relay;
use super::ids::{Context, Contexts, Link};
use crate::Client;

const LOST_MIDWAY: &str =
    "The connection to the upstream agent was lost. The message may have run.";
const FAILED_MIDWAY: &str = "The upstream agent is unavailable. The message may have run.";

pub(super) struct Upstream<'a> {
    pub(super) relay: &'a Relay,
    pub(super) request: &'a Request,
    /// Its calls end with the turn.
    pub(super) client: Client,
    context: Context,
}

impl<'a> Upstream<'a> {
    pub(super) async fn new(relay: &'a Relay, request: &'a Request) -> Result<Self> {
        let client = relay.client_for(request).within(request);
        let context = std::mem::take(Contexts::of(request).await?.at(&relay.agent));
        Ok(Self { relay, request, client, context })
    }

    /// A message for the linked task, or for a new one.
    pub(super) fn outgoing(&self, mut message: Message, link: Option<&Link>) -> SendMessageRequest {
        // To the upstream all our callers are one, so their message ids could collide there.
        message.message_id = new_id();
        message.role = Role::User;
        message.task_id = link.map(|link| link.task_id.clone());
        message.context_id = match link {
            Some(link) => link.context_id.clone(),
            None => self.context.id.clone(),
        };
        let references = message.reference_task_ids.iter();
        message.reference_task_ids = references.filter_map(|id| self.context.theirs(id)).collect();
        let mut send = SendMessageRequest::from(message);
        send.metadata = self.request.metadata().clone();
        send.configuration.accepted_output_modes = self.request.accepted_output_modes().into();
        send
    }

    /// A message of the upstream's, or `None` if it has no parts, as ours may not.
    pub(super) fn incoming(&self, mut message: Message) -> Option<Message> {
        let references = message.reference_task_ids.iter();
        message.reference_task_ids = references.filter_map(|id| self.context.ours(id)).collect();
        (!message.parts.is_empty()).then_some(message)
    }

    pub(super) fn reply(&self, reply: Message) -> Message {
        self.incoming(reply).unwrap_or_else(|| Message::agent(""))
    }

    /// The upstream's task as it ended or paused, for the executor.
    pub(super) fn result(&self, task: &Task) -> Task {
        let mut task = task.clone();
        task.status.message = task.status.message.and_then(|said| self.incoming(said));
        task
    }

    /// The context's state with these ids. It is read anew, since other tasks write it too.
    pub(super) async fn remember(
        &mut self,
        context_id: Option<&str>,
        task_id: Option<&str>,
    ) -> Result<Contexts> {
        let mut contexts = Contexts::of(self.request).await?;
        for context in [contexts.at(&self.relay.agent), &mut self.context] {
            if let Some(id) = context_id.filter(|id| !id.is_empty()) {
                context.id = Some(id.into());
            }
            if let Some(task_id) = task_id {
                context.note(&self.request.task().id, task_id);
            }
        }
        Ok(contexts)
    }

    /// Writes a chunk or a progress report to our task. An ending is left to the executor.
    pub(super) async fn publish(&self, work: &Work, link: &Link, event: Event) -> Result<()> {
        match event {
            Event::StatusUpdate(update) => {
                self.progress(work, update.status, update.metadata).await
            }
            Event::ArtifactUpdate(update) => {
                let chunk = link.adopt(update.artifact);
                work.publish_artifact(chunk, update.append, update.last_chunk, update.metadata)
                    .await
            }
            _ => Ok(()),
        }
    }

    /// Writes the artifacts that a snapshot has and `seen` lacks. It takes them, to save a copy.
    pub(super) async fn publish_artifacts(
        &self,
        work: &Work,
        link: &Link,
        now: &mut Task,
        seen: &Task,
    ) -> Result<()> {
        let is_whole = now.status.state == TaskState::Completed;
        for theirs in std::mem::take(&mut now.artifacts) {
            if seen.artifacts.contains(&theirs) {
                continue;
            }
            let ours = link.adopt(theirs);
            if !seen.artifacts.contains(&ours) {
                work.write_artifact(ours, false, is_whole).await?;
            }
        }
        Ok(())
    }

    pub(super) async fn progress(
        &self,
        work: &Work,
        status: TaskStatus,
        metadata: Metadata,
    ) -> Result<()> {
        if !is_running(&status) {
            return Ok(());
        }
        let said = status.message.and_then(|said| self.incoming(said));
        if said.is_some() || !metadata.is_empty() {
            work.publish_status(said, metadata).await?;
        }
        Ok(())
    }

    /// Our caller learns what is wrong with its request, and nothing of the upstream's address,
    /// credentials or ids.
    pub(super) fn disclose(&self, error: &Error) -> Error {
        let (kind, text) = match error.kind() {
            ErrorKind::ContentTypeNotSupported
            | ErrorKind::InvalidParams
            | ErrorKind::InvalidRequest
            | ErrorKind::UnsupportedOperation
            | ErrorKind::ExtensionSupportRequired
            | ErrorKind::TooLarge
            | ErrorKind::RateLimited => {
                let text = self.context.hide(error.message(), &self.request.task().context_id);
                let fields = error.field().into_iter();
                let refusal = fields.fold(Error::new(error.kind(), text), Error::with_field);
                return error.retry_after().into_iter().fold(refusal, Error::with_retry_after);
            }
            ErrorKind::Timeout => {
                (ErrorKind::Timeout, "The upstream agent did not answer in time.")
            }
            ErrorKind::Unreachable if error.peer_code().is_none() && error.task_id().is_none() => {
                (ErrorKind::Unavailable, "The upstream agent cannot be reached.")
            }
            ErrorKind::Unavailable => (ErrorKind::Unavailable, FAILED_MIDWAY),
            kind if kind.is_transient() => (ErrorKind::Unavailable, LOST_MIDWAY),
            // The stream ended early, and the upstream has no way to read the task.
            ErrorKind::MethodNotFound if error.task_id().is_some() => {
                (ErrorKind::Internal, LOST_MIDWAY)
            }
            ErrorKind::Unauthenticated | ErrorKind::PermissionDenied => {
                (ErrorKind::Internal, "The upstream agent refused this agent's credentials.")
            }
            ErrorKind::TaskNotFound => {
                (ErrorKind::Internal, "The upstream agent has lost the task.")
            }
            _ => (ErrorKind::Internal, "The upstream agent failed."),
        };
        let call = self.request.context();
        let [tenant, caller] = [&call.tenant, &call.caller.subject]
            .map(|name| Some(name.as_str()).filter(|name| !name.is_empty()));
        tracing::warn!(tenant, caller, %error, "a call to the upstream agent failed");
        Error::new(kind, text)
    }
}

pub(super) fn is_running(status: &TaskStatus) -> bool {
    !status.state.is_terminal() && !status.state.is_interrupted()
}
