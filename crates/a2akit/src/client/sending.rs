//! The three ways to send a message and follow its task, and when each is used.
//!
//! A message is never sent twice, so the way must be right the first time.

use std::time::Duration;

use a2akit_core::{
    AgentInterface, Answer, Binding, Call, Error, ErrorKind, Event, EventStream, ListTasksRequest,
    Result, SendMessageRequest, SendMessageResponse, StreamItem, TaskState,
};
use futures_util::{StreamExt, TryStreamExt, stream};

use super::Client;

/// gRPC's UNIMPLEMENTED, and HTTP's Not Implemented.
const NOT_IMPLEMENTED: [i32; 2] = [12, 501];
/// How SDKs word an `UnsupportedOperation` that is about streaming. The last is the spec's default.
const STREAMING_REFUSALS: [&str; 4] = [
    "streaming is not supported",
    "streaming not supported",
    "not support streaming",
    "this operation is not supported",
];

pub(super) enum Way {
    Stream,
    /// A send that returns at once, and then reads of the task.
    Poll,
    /// A send that returns the ended task. Its id is unknown until then.
    Block,
}

impl Client {
    /// Whether streams are claimed by the card, and not turned off.
    pub(crate) fn streams(&self) -> bool {
        self.options.streaming && self.card.capabilities.streaming == Some(true)
    }

    pub(super) async fn way_to_send(&self) -> Way {
        if self.streams() {
            Way::Stream
        } else if self.options.streaming && self.keeps_tasks().await {
            Way::Poll
        } else {
            Way::Block
        }
    }

    /// Polling loses the answer of an agent that forgets its tasks, so it needs a sign of a store.
    /// A list is a weak one, and is asked for only if the task must be canceled with our turn.
    async fn keeps_tasks(&self) -> bool {
        if self.card.capabilities.push_notifications == Some(true) {
            return true;
        }
        let mut request = ListTasksRequest::default();
        request.page_size = Some(1);
        request.history_length = Some(0);
        self.cancelable
            && (self.list_tasks(request).await)
                .is_ok_and(|page| page.page_size > 0 || !page.tasks.is_empty())
    }

    /// A blocking send in place of a stream. Like a stream, it has no default timeout.
    pub(super) async fn send_blocking(
        &self,
        mut request: SendMessageRequest,
    ) -> Result<EventStream> {
        request.configuration.return_immediately = false;
        let reply = self.call_within(Call::SendMessage(request), Duration::MAX).await?;
        self.events_of(reply.value)
    }

    /// The same, begun when it is first read.
    pub(super) fn send_blocking_later(&self, request: SendMessageRequest) -> EventStream {
        let client = self.clone();
        stream::once(async move { client.send_blocking(request).await }).try_flatten().boxed()
    }

    /// The answer to a blocking send, as events.
    pub(super) fn events_of(&self, answer: Answer) -> Result<EventStream> {
        let mut response: SendMessageResponse = match answer {
            Answer::Stream(events) => return Ok(events),
            answer => answer.try_into()?,
        };
        if let SendMessageResponse::Task(task) = &mut response
            && task.status.state == TaskState::Unspecified
            && super::answer::has_artifact(task)
        {
            self.options.tolerance.forgive("an answer in a task of unknown state")?;
            task.status.state = TaskState::Completed;
        }
        let event = Event::from(response);
        if event.state().is_some_and(|state| !state.is_terminal() && !state.is_interrupted()) {
            self.options.tolerance.forgive("a blocking send that returns before its task ends")?;
        }
        let mut item = StreamItem::new(event);
        item.last = true;
        Ok(stream::iter([Ok(item)]).boxed())
    }

    /// Whether the error refuses a plain send as such, at an address that takes a streaming one.
    /// Agno's does so with a 400 that names the method that it wants.
    pub(super) fn takes_only_streams(&self, error: &Error) -> bool {
        let is_unknown = error.peer_code() == Some(ErrorKind::MethodNotFound.jsonrpc_code());
        let wants_stream =
            error.peer_code() == Some(400) && error.message().contains("'message/stream'");
        self.streams() && (is_unknown || wants_stream)
    }

    /// Whether the error refuses streaming as such, so that the message cannot have run.
    pub(super) fn refuses_streaming(&self, error: &Error) -> bool {
        let kind = error.kind();
        match kind {
            // JSON-RPC has one URL for every method, so a 404 there is not about streaming.
            ErrorKind::MethodNotFound => {
                let binding = self.interface().and_then(AgentInterface::binding);
                binding != Some(Binding::JsonRpc) || error.peer_code() == Some(kind.jsonrpc_code())
            }
            // An agent may also answer this after it has read the message.
            ErrorKind::UnsupportedOperation => {
                let message = error.message().to_lowercase();
                error.peer_code().is_some_and(|code| NOT_IMPLEMENTED.contains(&code))
                    || STREAMING_REFUSALS.iter().any(|words| message.contains(words))
            }
            _ => false,
        }
    }
}
