//! A run of messages that share a context.

use std::sync::Arc;

use a2akit_core::{Result, SendMessageRequest, SendMessageResponse};
use parking_lot::Mutex;

use super::{Client, TaskStream};

/// Messages to one agent that carry their ids by themselves: each has the context's id, and the
/// last task's while that task has not ended. So the answer to a question reaches its task.
pub struct Conversation {
    client: Client,
    ids: Ids,
}

/// The context's id and the open task's. A stream updates them as it is read.
#[derive(Clone, Default)]
pub(super) struct Ids(Arc<Mutex<Known>>);

#[derive(Default)]
struct Known {
    context_id: Option<String>,
    task_id: Option<String>,
}

impl Ids {
    pub(super) fn note(&self, response: &SendMessageResponse) {
        let (context_id, task_id) = match response {
            SendMessageResponse::Message(message) => (message.context_id.as_ref(), None),
            SendMessageResponse::Task(task) => {
                (Some(&task.context_id), (!task.status.state.is_terminal()).then_some(&task.id))
            }
        };
        let ids = &mut *self.0.lock();
        if let Some(id) = context_id.filter(|id| !id.is_empty()) {
            ids.context_id = Some(id.clone());
        }
        ids.task_id = task_id.cloned();
    }
}

impl std::fmt::Debug for Conversation {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Conversation")
            .field("context_id", &self.context_id())
            .field("task_id", &self.task_id())
            .finish_non_exhaustive()
    }
}

impl Conversation {
    pub(super) fn new(client: Client) -> Self {
        Self { client, ids: Ids::default() }
    }

    /// Goes on in a context that exists already.
    pub fn in_context(self, context_id: impl Into<String>) -> Self {
        self.ids.0.lock().context_id = Some(context_id.into());
        self
    }

    /// The context's id, once it is known.
    pub fn context_id(&self) -> Option<String> {
        self.ids.0.lock().context_id.clone()
    }

    /// The id of the task that the next message will continue, if any.
    pub fn task_id(&self) -> Option<String> {
        self.ids.0.lock().task_id.clone()
    }

    /// As [`Client::send`].
    pub async fn send(
        &mut self,
        request: impl Into<SendMessageRequest>,
    ) -> Result<SendMessageResponse> {
        let response = self
            .client
            .send(self.address(request.into()))
            .await
            .inspect_err(|error| self.refused(error))?;
        self.ids.note(&response);
        Ok(response)
    }

    /// As [`Client::stream`].
    pub async fn stream(&mut self, request: impl Into<SendMessageRequest>) -> Result<TaskStream> {
        let mut stream = self
            .client
            .stream(self.address(request.into()))
            .await
            .inspect_err(|error| self.refused(error))?;
        stream.conversation = Some(self.ids.clone());
        Ok(stream)
    }

    fn address(&self, mut request: SendMessageRequest) -> SendMessageRequest {
        let message = &mut request.message;
        message.context_id = message.context_id.take().or_else(|| self.context_id());
        message.task_id = message.task_id.take().or_else(|| self.task_id());
        request
    }

    /// A task that ended out of our sight must not hold up every later message.
    fn refused(&self, error: &a2akit_core::Error) {
        use a2akit_core::ErrorKind::{TaskNotFound, UnsupportedOperation};
        if matches!(error.kind(), TaskNotFound | UnsupportedOperation) {
            self.ids.0.lock().task_id = None;
        }
    }
}
