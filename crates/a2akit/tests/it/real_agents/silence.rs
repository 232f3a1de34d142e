//! Streams that pause, or stay open for ever. They run on a paused clock, so they use no socket.

use std::sync::Arc;
use std::time::Duration;

use a2akit::{
    A2aService, Agent, AgentCard, Answer, Call, CallContext, Client, ClientBuilder, Engine, Error,
    ErrorKind, Event, Relay, Reply, SendMessageResponse, StreamItem, Task, async_trait,
};
use futures_util::{StreamExt, stream};
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};

use super::stand_in::{answer, chunk, message, recording, snapshot, stored};
use crate::support::card;

const GIVEN_UP: &str = "stays open and silent";
const AN_HOUR: Duration = Duration::from_secs(3600);

/// Streams each event after a pause of so many seconds, and never closes the stream.
#[derive(Clone)]
struct Slow {
    events: Vec<(u64, Value)>,
    /// Null if it keeps no tasks.
    stored: Value,
}

#[async_trait]
impl A2aService for Slow {
    async fn call(&self, _: CallContext, call: Call) -> a2akit::Result<Reply<Answer>> {
        let answer = match call {
            Call::SendStreamingMessage(_) => {
                let events = stream::iter(self.events.clone()).then(|(pause, event)| async move {
                    sleep(Duration::from_secs(pause)).await;
                    Ok(StreamItem::new(serde_json::from_value::<Event>(event).unwrap()))
                });
                Answer::Stream(events.chain(stream::pending()).boxed())
            }
            Call::GetTask(_) if !self.stored.is_null() => {
                serde_json::from_value::<Task>(self.stored.clone()).unwrap().into()
            }
            _ => return Err(Error::new(ErrorKind::MethodNotFound, "no")),
        };
        Ok(Reply::new(answer))
    }

    async fn card(&self, _: CallContext) -> a2akit::Result<Reply<AgentCard>> {
        let mut card = card();
        card.capabilities.streaming = Some(true);
        Ok(Reply::new(card))
    }
}

impl Slow {
    fn at_once(events: Vec<Value>, stored: Value) -> Self {
        Self { events: events.into_iter().map(|event| (0, event)).collect(), stored }
    }

    async fn client(&self, builder: ClientBuilder) -> Client {
        builder.local(Arc::new(self.clone())).await.unwrap()
    }

    /// `None` if it is still waited for after an hour.
    async fn ask(&self, builder: ClientBuilder) -> Option<a2akit::Result<SendMessageResponse>> {
        let stream = self.client(builder).await.stream("hi").await.unwrap();
        timeout(AN_HOUR, stream.finish()).await.ok()
    }
}

#[tokio::test(start_paused = true)]
async fn a_pause_for_a_model_or_a_tool_loses_nothing() {
    let then_answer = |mut events: Vec<(u64, Value)>| {
        events.extend([25, 0, 0, 0].into_iter().zip(answer()));
        events
    };
    for events in [
        vec![(0, message("4")), (25, message("2"))],
        then_answer(vec![(0, message("Thinking"))]),
        then_answer(vec![(0, snapshot("SUBMITTED")), (0, message("Thinking"))]),
    ] {
        let agent = Slow { events, stored: Value::Null };
        assert_eq!(agent.ask(Client::builder()).await.unwrap().unwrap().text(), "42");
    }
}

#[tokio::test(start_paused = true)]
async fn an_answer_on_a_stream_that_stays_open_is_returned_and_recorded() {
    let mut whole = chunk("42");
    whole["artifactUpdate"]["lastChunk"] = true.into();
    for (events, stored) in [
        (vec![message("42")], Value::Null),
        (vec![snapshot("WORKING"), message("42")], Value::Null),
        (vec![snapshot("WORKING"), whole], Value::Null),
        (vec![snapshot("SUBMITTED"), message("42")], stored("SUBMITTED")),
    ] {
        let agent = Slow::at_once(events, stored);
        let (builder, forgiven) = recording();
        assert_eq!(agent.ask(builder).await.unwrap().unwrap().text(), "42");
        assert!(forgiven.lock().iter().any(|line| line.contains(GIVEN_UP)), "{forgiven:?}");
        let refusal = agent.ask(Client::builder().strict(true)).await.unwrap().unwrap_err();
        assert_eq!(refusal.kind(), ErrorKind::InvalidAgentResponse);

        let upstream = agent.client(Client::builder().timeout(Duration::from_secs(3))).await;
        let proxy = Engine::new(Agent::new(card(), Relay::new(upstream)));
        let proxy = Client::local(proxy).await.unwrap();
        assert_eq!(timeout(AN_HOUR, proxy.send("hi")).await.unwrap().unwrap().text(), "42");
    }
}

#[tokio::test(start_paused = true)]
async fn an_agent_that_may_be_at_work_is_waited_for() {
    for (last, stored) in [(message("Thinking"), stored("WORKING")), (chunk("4"), Value::Null)] {
        let agent = Slow::at_once(vec![snapshot("WORKING"), last], stored);
        assert!(agent.ask(Client::builder()).await.is_none());
    }
}

#[tokio::test(start_paused = true)]
async fn a_task_in_no_known_state_is_not_polled_for_ever() {
    let mut unknown = json!({"id": "t", "contextId": "c", "status": {}});
    let wait = async |stored: &Value| {
        let client = Slow::at_once(vec![], stored.clone()).client(Client::builder()).await;
        timeout(AN_HOUR, client.wait("t")).await.unwrap()
    };
    assert_eq!(wait(&unknown).await.unwrap_err().kind(), ErrorKind::InvalidAgentResponse);
    unknown["artifacts"] = json!([{"artifactId": "a", "parts": [{"text": "42"}]}]);
    assert_eq!(wait(&unknown).await.unwrap().text(), "42");
}
