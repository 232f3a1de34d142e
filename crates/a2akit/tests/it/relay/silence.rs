//! An upstream that says nothing. The clock is paused, so the default deadlines are the ones tested.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use a2akit::prelude::*;
use a2akit::{A2aService, Answer, Call, CallContext, Engine, Error, Relay, Reply};
use futures_util::{StreamExt, stream};
use tokio::time::{Instant, sleep, sleep_until};

use super::{linked_task, local, only_task};
use crate::support::{card, eventually, kind, script, task};

/// An agent that answers no call while it is frozen.
#[derive(Clone)]
pub(super) struct Freezer {
    engine: Engine,
    frozen: Arc<AtomicBool>,
}

impl Freezer {
    pub(super) fn new(executor: impl Executor) -> Self {
        Self { engine: Engine::new(Agent::new(card(), executor)), frozen: Arc::default() }
    }

    pub(super) fn freeze(&self, frozen: bool) {
        self.frozen.store(frozen, Ordering::SeqCst);
    }

    pub(super) async fn client(&self) -> Client {
        Client::local(self.clone()).await.unwrap()
    }
}

#[async_trait]
impl A2aService for Freezer {
    async fn call(&self, context: CallContext, call: Call) -> a2akit::Result<Reply<Answer>> {
        while self.frozen.load(Ordering::SeqCst) {
            sleep(Duration::from_millis(100)).await;
        }
        self.engine.call(context, call).await
    }

    async fn card(&self, context: CallContext) -> a2akit::Result<Reply<AgentCard>> {
        self.engine.card(context).await
    }
}

async fn proxied() -> (Freezer, Client) {
    let upstream = Freezer::new(script);
    let front = local(Relay::new(upstream.client().await)).await;
    (upstream, front)
}

#[tokio::test(start_paused = true)]
async fn a_send_to_a_frozen_upstream_times_out_after_a_minute() {
    let (upstream, front) = proxied().await;
    upstream.freeze(true);
    let began = Instant::now();
    assert_eq!(kind(front.send("hi").await), ErrorKind::Timeout);
    assert_eq!(began.elapsed().as_secs_f64().round(), 60.0);
}

#[tokio::test(start_paused = true)]
async fn a_non_blocking_send_has_a_task_at_once_and_its_cancel_reaches_a_late_upstream() {
    let (upstream, front) = proxied().await;
    upstream.freeze(true);
    let began = Instant::now();
    let id = task(front.submit("hold").await).id;
    assert_eq!(began.elapsed().as_millis() / 10, 10);
    sleep(Duration::from_secs(1)).await;
    assert_eq!(front.cancel(&id).await.unwrap().status.state, TaskState::Canceled);
    upstream.freeze(false);
    let behind = upstream.client().await;
    eventually(async || only_task(&behind).await.status.state == TaskState::Canceled).await;
}

#[tokio::test]
async fn a_direct_reply_completes_the_task_of_a_non_blocking_send() {
    let (_, front) = proxied().await;
    let done = front.wait(&task(front.submit("reply now").await).id).await.unwrap();
    assert_eq!((done.status.state, done.text()), (TaskState::Completed, "reply now".into()));
}

#[tokio::test(start_paused = true)]
async fn quiet_work_goes_on_until_its_upstream_freezes() {
    let (upstream, front) = proxied().await;
    let id = linked_task(&front, "hold").await;
    sleep(Duration::from_secs(630)).await;
    assert_eq!(front.get_task(id.as_str()).await.unwrap().status.state, TaskState::Working);
    upstream.freeze(true);
    sleep(Duration::from_secs(120)).await;
    let ended = front.get_task(id.as_str()).await.unwrap();
    assert_eq!(ended.status.state, TaskState::Failed);
    assert_eq!(ended.text(), "The upstream agent did not answer in time.");
}

/// An agent that dies at a set time: its streams break, and its calls are refused.
struct Mortal {
    engine: Engine,
    dies_at: Instant,
}

#[async_trait]
impl A2aService for Mortal {
    async fn call(&self, context: CallContext, call: Call) -> a2akit::Result<Reply<Answer>> {
        let gone = || Error::new(ErrorKind::Unreachable, "it has gone");
        if Instant::now() >= self.dies_at {
            return Err(gone());
        }
        let mut reply = self.engine.call(context, call).await?;
        if let Answer::Stream(events) = reply.value {
            let until_death = events.take_until(sleep_until(self.dies_at));
            reply.value = Answer::Stream(until_death.chain(stream::iter([Err(gone())])).boxed());
        }
        Ok(reply)
    }

    async fn card(&self, context: CallContext) -> a2akit::Result<Reply<AgentCard>> {
        self.engine.card(context).await
    }
}

#[tokio::test(start_paused = true)]
async fn an_upstream_that_dies_has_a_minute_to_return_whatever_the_timeout() {
    let dies_at = Instant::now() + Duration::from_secs(1);
    let upstream = Arc::new(Mortal { engine: Engine::new(Agent::new(card(), script)), dies_at });
    let client = Client::builder().timeout(Duration::from_secs(5)).local(upstream).await;
    let front = local(Relay::new(client.unwrap())).await;
    let id = linked_task(&front, "hold").await;
    assert_eq!(front.wait(&id).await.unwrap().status.state, TaskState::Failed);
    assert!((60..120).contains(&dies_at.elapsed().as_secs()), "{:?}", dies_at.elapsed());
}
