//! Calls to several upstreams at once, within one turn.
//!
//! Each call is a future that owns a [`CancelOnDrop`] for its upstream's task, so a loser is
//! canceled by being dropped. A call may lose before its upstream has named that task. So the send
//! runs in a tokio task of its own, whose result holds the guard: if nobody waits for that result
//! any more, it is dropped as it comes, and the cancel follows then.

use a2akit_core::{Error, ErrorKind, Event, Message, Metadata, SendMessageResponse, Task};
use a2akit_engine_base::{Request, Result, Work};
use futures_util::StreamExt;
use futures_util::future::try_join_all;
use futures_util::stream::FuturesUnordered;
use tokio::sync::Mutex;
use tracing::Instrument;

use super::ids::Link;
use super::remote::{Opened, Remote};
use super::upstream::{Upstream, is_running};
use super::{Relay, Relayed, Stage};
use crate::Client;

impl Relay {
    /// Sends each message to its relay's upstream, all at once, and waits for every answer. The
    /// answers are in the order of the calls.
    ///
    /// Progress and artifacts are relayed as they come. One call's failure does not stop the
    /// others. Nobody could answer a question here, so an upstream that asks one is canceled, and
    /// its call fails.
    pub async fn all<'a>(
        request: &Request,
        work: &Work,
        calls: impl IntoIterator<Item = (&'a Relay, Message)>,
    ) -> Result<Vec<Relayed>> {
        let group = Group::new(request, work, Artifacts::AsTheyCome);
        let calls = calls.into_iter().map(|(relay, message)| group.call(relay, message));
        try_join_all(Vec::from_iter(calls)).await
    }

    /// As [`all`](Self::all), but returns the first call to succeed, with its index, and cancels
    /// the others. If none succeeds, it returns the last to fail. With no calls it is an error.
    ///
    /// Progress is relayed as it comes, and only the winner's artifacts are, once it has won.
    pub async fn first<'a>(
        request: &Request,
        work: &Work,
        calls: impl IntoIterator<Item = (&'a Relay, Message)>,
    ) -> Result<(usize, Relayed)> {
        let group = &Group::new(request, work, Artifacts::Withheld);
        let mut running = FuturesUnordered::new();
        for (index, (relay, message)) in calls.into_iter().enumerate() {
            running.push(async move { (index, relay, group.call(relay, message).await) });
        }
        let mut failed = None;
        while let Some((index, relay, relayed)) = running.next().await {
            let relayed = relayed?;
            let Some(result) = relayed.result() else {
                failed = Some((index, relayed));
                continue;
            };
            drop(running);
            if let Some(task) = result.as_task() {
                let link = Link::of_step(&relay.agent, task);
                for artifact in &task.artifacts {
                    work.add_artifact(link.adopt(artifact.clone())).await?;
                }
            }
            return Ok((index, relayed));
        }
        Ok(failed.ok_or("Relay::first was given no calls")?)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Artifacts {
    AsTheyCome,
    Withheld,
}

struct Group<'a> {
    request: &'a Request,
    work: &'a Work,
    artifacts: Artifacts,
    /// Held while a call reads and rewrites the context's state, which all the calls share.
    remembering: Mutex<()>,
}

impl<'a> Group<'a> {
    fn new(request: &'a Request, work: &'a Work, artifacts: Artifacts) -> Self {
        Self { request, work, artifacts, remembering: Mutex::new(()) }
    }

    async fn call(&self, relay: &Relay, message: Message) -> Result<Relayed> {
        let mut upstream = Upstream::new(relay, self.request).await?;
        let sending = Remote::send(upstream.client.clone(), upstream.outgoing(message, None));
        let client = relay.client_for(self.request);
        let opening = async move {
            let opened = sending.await?;
            let guard = CancelOnDrop::new(client, &opened);
            Ok::<_, Error>((opened, guard))
        };
        let answer = match tokio::spawn(opening.in_current_span()).await? {
            Err(error) => Err(upstream.disclose(&error)),
            Ok((Opened::Reply(reply), _)) => {
                self.remember(&mut upstream, reply.context_id.as_deref(), None).await?;
                Ok(upstream.reply(reply).into())
            }
            Ok((Opened::Task(mut remote), mut guard)) => {
                let first = &remote.first;
                self.remember(&mut upstream, Some(&first.context_id), Some(&first.id)).await?;
                let answer = self.follow(&upstream, &mut remote).await?;
                if remote.task().status.state.is_terminal() {
                    guard.disarm();
                }
                answer
            }
        };
        Ok(Relayed::new(Stage::Work(self.work.clone()), answer))
    }

    async fn remember(
        &self,
        upstream: &mut Upstream<'_>,
        context_id: Option<&str>,
        task_id: Option<&str>,
    ) -> Result<()> {
        let _alone = self.remembering.lock().await;
        let contexts = upstream.remember(context_id, task_id).await?;
        contexts.save(&Stage::Work(self.work.clone())).await
    }

    /// Relays until the upstream's task ends or pauses. The inner error is for our caller.
    async fn follow(
        &self,
        upstream: &Upstream<'_>,
        remote: &mut Remote,
    ) -> Result<Result<SendMessageResponse, Error>> {
        let link = Link::of_step(&upstream.relay.agent, &remote.first);
        if self.artifacts == Artifacts::AsTheyCome {
            upstream
                .publish_artifacts(self.work, &link, &mut remote.first, &Task::default())
                .await?;
        } else {
            // The stream's own task has them too, and only that copy is charged.
            remote.first.artifacts = Vec::new();
        }
        upstream.progress(self.work, remote.first.status.clone(), Metadata::new()).await?;
        let mut status = remote.first.status.clone();
        while is_running(&status) {
            match remote.next().await {
                None => break,
                Some(Err(error)) => return Ok(Err(upstream.disclose(&error))),
                Some(Ok(Event::ArtifactUpdate(_))) if self.artifacts == Artifacts::Withheld => {}
                Some(Ok(event)) => {
                    // The stream's own task may be ahead of the events that it has yielded.
                    status = event.status().cloned().unwrap_or(status);
                    upstream.publish(self.work, &link, event).await?;
                }
            }
        }
        if status.state.is_interrupted() {
            let question = status.message.map(|said| said.text()).unwrap_or_default();
            let problem = format!("An agent asked what cannot be answered here: {question}");
            return Ok(Err(Error::new(ErrorKind::UnsupportedOperation, problem)));
        }
        Ok(Ok(upstream.result(remote.task()).into()))
    }
}

/// Cancels an upstream's task that has not been seen to end.
struct CancelOnDrop {
    client: Client,
    task_id: Option<String>,
}

impl CancelOnDrop {
    fn new(client: Client, opened: &Opened) -> Self {
        let task_id = match opened {
            Opened::Task(remote) if !remote.first.status.state.is_terminal() => {
                Some(remote.first.id.clone())
            }
            _ => None,
        };
        Self { client, task_id }
    }

    fn disarm(&mut self) {
        self.task_id = None;
    }
}

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        // There is no runtime if the process is shutting down.
        if let Some(task_id) = self.task_id.take()
            && let Ok(runtime) = tokio::runtime::Handle::try_current()
        {
            let client = self.client.clone();
            runtime.spawn(async move { client.abandon(&task_id).await });
        }
    }
}
