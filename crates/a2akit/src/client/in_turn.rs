//! Agents calling agents: a client whose calls belong to a turn.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use a2akit_core::{
    A2aService, AgentCard, Answer, Call, CallContext, Error, ErrorKind, EventStream, Reply, Result,
    SendMessageResponse, StreamItem, TaskState, async_trait,
};
use a2akit_engine_base::{Request, TurnScope};
use futures_util::{StreamExt, stream};
use parking_lot::Mutex;
use tracing::Instrument;

use super::Client;

/// How many agents a request has passed through.
const HOPS: &str = "a2akit-hops";

impl Client {
    /// This client, bound to the turn of `request`.
    ///
    /// Its calls end with the turn's deadline or cancellation. If the turn is cut short, the remote
    /// tasks that it sent messages to are canceled. It counts hops in a header, and refuses to call
    /// past [`max_hops`](super::ClientBuilder::max_hops), so a loop of agents fails instead of spinning.
    /// The request's W3C trace context goes with every call. What it reads is charged to the
    /// request's caller, and a reply that finds no room in the server's memory is `TooLarge`.
    pub fn within(&self, request: &Request) -> Self {
        let hops =
            request.context().header(HOPS).and_then(|hops| hops.parse().ok()).unwrap_or(0u32);
        let mut traced = self.clone();
        traced.charge_to(request);
        let headers = &mut Arc::make_mut(&mut traced.options).context.headers;
        crate::telemetry::w3c::carry(&request.context().headers, headers);
        let turn =
            Turn { outside: traced.clone(), scope: request.scope(), hops, open: Mutex::default() };
        let mut bound =
            Self { service: Arc::new(InTurn(Arc::new(turn))), cancelable: true, ..traced };
        Arc::make_mut(&mut bound.options).context.deadline = request.scope().deadline();
        bound
    }

    /// Charges what it reads to the caller of `request`.
    pub(crate) fn charge_to(&mut self, request: &Request) {
        Arc::make_mut(&mut self.options).context.values.insert(request.payer());
    }

    /// The headers of every call.
    pub(crate) fn headers_mut(&mut self) -> &mut http::HeaderMap {
        &mut Arc::make_mut(&mut self.options).context.headers
    }

    /// The timeout that was set in place of the defaults.
    pub(crate) fn own_timeout(&self) -> Option<Duration> {
        self.options.timeout
    }

    pub(crate) fn set_timeout(&mut self, timeout: Duration) {
        Arc::make_mut(&mut self.options).timeout = Some(timeout);
    }

    /// Returns a rate limit on a send at once, for a caller that will try again by itself.
    pub(crate) fn pass_on_rate_limits(&mut self) {
        Arc::make_mut(&mut self.options).sends_again = super::retry::Again::OnlyIfNotSent;
    }

    /// Cancels a task that nobody waits for any more, at best effort.
    pub(crate) async fn abandon(&self, task_id: &str) {
        if let Err(error) = self.cancel(task_id).await {
            tracing::debug!(%error, task_id, "could not cancel a remote task");
        }
    }
}

struct InTurn(Arc<Turn>);

struct Turn {
    outside: Client,
    scope: TurnScope,
    hops: u32,
    /// The remote tasks that have not been seen to end.
    open: Mutex<HashSet<String>>,
}

#[async_trait]
impl A2aService for InTurn {
    async fn call(&self, mut context: CallContext, call: Call) -> Result<Reply<Answer>> {
        let turn = self.0.clone();
        let limit = turn.outside.options.max_hops;
        if turn.hops >= limit {
            let problem =
                format!("the request has passed through {limit} agents, which may be a loop");
            return Err(Error::new(ErrorKind::InvalidRequest, problem));
        }
        context.headers.insert(HOPS, (turn.hops + 1).into());
        context.deadline = context.deadline.into_iter().chain(turn.scope.deadline()).min();
        // In a task of its own, and only once the turn is known to be alive: a send that is cut
        // short must still learn the id to cancel.
        let calling = async { tokio::spawn(turn.call(context, call).in_current_span()).await };
        tokio::select! {
            biased;
            error = self.0.cut_short() => Err(error),
            called = calling => called.map_err(|error| Error::new(ErrorKind::Internal, error.to_string()))?,
        }
    }

    async fn card(&self, context: CallContext) -> Result<Reply<AgentCard>> {
        self.0.outside.service.card(context).await
    }
}

impl Turn {
    async fn call(self: Arc<Self>, context: CallContext, call: Call) -> Result<Reply<Answer>> {
        let is_send = super::is_send(&call);
        let deadline = context.deadline;
        let mut reply = self.outside.service.call(context, call).await?;
        reply.value = match reply.value {
            Answer::Stream(mut events) if is_send => {
                let first = a2akit_http::client::within(deadline, async {
                    events.next().await.transpose()
                })
                .await?;
                if let Some(id) = first.as_ref().and_then(|item| item.event.task_id()) {
                    self.adopt(id);
                }
                self.bind(stream::iter(first.map(Ok)).chain(events.fuse()).boxed())
            }
            Answer::Stream(events) => self.bind(events),
            answer => {
                if let Answer::Sent(SendMessageResponse::Task(task)) | Answer::Task(task) = &answer
                {
                    if task.status.state.is_terminal() {
                        self.open.lock().remove(&task.id);
                    } else if is_send {
                        self.adopt(&task.id);
                    }
                }
                answer
            }
        };
        Ok(reply)
    }

    /// Cancels the remote task if the turn is cut short while that task is open.
    fn adopt(self: &Arc<Self>, id: &str) {
        if self.open.lock().insert(id.into()) {
            let (turn, id) = (self.clone(), id.to_owned());
            tokio::spawn(async move {
                if turn.scope.ended_early().await && turn.open.lock().remove(&id) {
                    turn.outside.abandon(&id).await;
                }
            });
        }
    }

    /// Ends a stream with the turn.
    fn bind(self: Arc<Self>, events: EventStream) -> Answer {
        let bound = stream::unfold(Some((self, events)), async |state| {
            let (turn, mut events) = state?;
            let next = tokio::select! {
                biased;
                error = turn.cut_short() => return Some((Err(error), None)),
                next = events.next() => next?,
            };
            if let Ok(StreamItem { event, .. }) = &next
                && event.state().is_some_and(TaskState::is_terminal)
            {
                turn.open.lock().remove(event.task_id().unwrap_or_default());
            }
            Some((next, Some((turn, events))))
        });
        Answer::Stream(bound.boxed())
    }

    async fn cut_short(&self) -> Error {
        if !self.scope.ended_early().await {
            std::future::pending::<()>().await;
        }
        Error::new(ErrorKind::UnsupportedOperation, "the turn that made this call was cut short")
    }
}
