//! Remote agents as the tenants of one service.
//!
//! Each is called through the tolerant client, which turns whatever its agent can do into a stream.

use std::collections::BTreeMap;
use std::time::Duration;

use a2akit::{
    A2aService, AgentCard, Answer, Call, CallContext, Catalog, CatalogEntry, Client, Error,
    ErrorKind, Message, Part, Question, Reply, Result, StreamItem, TaskStream, async_trait,
};
use futures_util::{StreamExt, TryStreamExt, stream};

use crate::call::answering;

pub(super) struct RemoteAgents {
    /// By the names of their tools.
    pub(super) clients: BTreeMap<String, Client>,
    pub(super) timeout: Duration,
}

impl RemoteAgents {
    fn client(&self, context: &CallContext) -> Result<&Client> {
        let missing = || Error::new(ErrorKind::MethodNotFound, "no agent has that name");
        self.clients.get(&context.tenant).ok_or_else(missing)
    }
}

#[async_trait]
impl A2aService for RemoteAgents {
    async fn call(&self, context: CallContext, call: Call) -> Result<Reply<Answer>> {
        let client = self.client(&context)?;
        // The client's own timeout does not cover a stream that opens and stays empty.
        match tokio::time::timeout(self.timeout, forward(client, call)).await {
            Ok(Ok(answer)) => Ok(Reply::new(answer)),
            Ok(Err(error)) if error.kind() != ErrorKind::Timeout || error.peer_code().is_some() => {
                Err(error)
            }
            _ => Err(Error::new(
                ErrorKind::Timeout,
                "the agent did not answer in time, but may still act on the call; \
                 `a2akit mcp --timeout` sets how long it has",
            )),
        }
    }

    async fn card(&self, context: CallContext) -> Result<Reply<AgentCard>> {
        let mut card = self.client(&context)?.card().clone();
        card.capabilities.streaming = Some(true);
        Ok(Reply::new(card))
    }

    async fn catalog(&self, _: CallContext) -> Result<Catalog> {
        let mut catalog = Catalog::default();
        let entries =
            self.clients.iter().map(|(name, it)| CatalogEntry::new(name, it.card().clone()));
        catalog.agents = entries.collect();
        Ok(catalog)
    }
}

async fn forward(client: &Client, call: Call) -> Result<Answer> {
    Ok(match call {
        Call::SendStreamingMessage(mut request) => {
            put_in_agents_form(client, &mut request.message).await;
            // Some agents keep their answer in the history, where the client then finds it.
            request.configuration.history_length = None;
            events(client.stream(request).await?).await?
        }
        Call::SendMessage(mut request) => {
            put_in_agents_form(client, &mut request.message).await;
            client.submit(request).await?.into()
        }
        Call::SubscribeToTask(request) => events(client.subscribe(&request.id).await?).await?,
        Call::GetTask(request) => client.get_task(&request.id).await?.into(),
        Call::CancelTask(request) => client.cancel(&request.id).await?.into(),
        call => client.call(call).await?.value,
    })
}

/// Returns once the first event has come.
async fn events(task: TaskStream) -> Result<Answer> {
    let mut rest = task.into_stream().map_ok(StreamItem::new).boxed();
    let first = rest.try_next().await?;
    Ok(stream::iter(first.map(Ok)).chain(rest).boxed().into())
}

/// Strands and Google ADK refuse text as the answer to their questions.
async fn put_in_agents_form(client: &Client, message: &mut Message) {
    let (Some(id), [part]) = (&message.task_id, &mut message.parts[..]) else { return };
    if let Some(reply) = Part::as_text(part)
        && let Ok(task) = client.get_task(id).await
        && Question::of(&task).is_none()
    {
        *part = answering::part(&task, reply);
    }
}

#[cfg(test)]
mod tests {
    use a2akit::{
        A2aService, AgentCard, Answer, Call, CallContext, Client, ErrorKind, Reply, Result,
        async_trait,
    };
    use tokio::time::Instant;

    use super::RemoteAgents;
    use crate::mcp::DEFAULT_TIMEOUT;

    struct Silent;

    #[async_trait]
    impl A2aService for Silent {
        async fn call(&self, _: CallContext, _: Call) -> Result<Reply<Answer>> {
            std::future::pending().await
        }

        async fn card(&self, _: CallContext) -> Result<Reply<AgentCard>> {
            Ok(Reply::new(AgentCard::new("Silent", "Never answers")))
        }
    }

    #[tokio::test(start_paused = true)]
    async fn by_default_an_agent_has_a_minute_to_begin_a_task() {
        let clients = [(String::new(), Client::local(Silent).await.unwrap())].into();
        let agents = RemoteAgents { clients, timeout: DEFAULT_TIMEOUT };
        let began = Instant::now();
        let sent = agents.call(CallContext::default(), Call::SendStreamingMessage("hi".into()));
        assert_eq!(sent.await.err().map(|error| error.kind()), Some(ErrorKind::Timeout));
        assert_eq!(began.elapsed().as_secs(), 60);
    }
}
