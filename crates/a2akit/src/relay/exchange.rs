//! One exchange with an upstream: the message goes up, and its events come down into our task.

use std::time::Duration;

use a2akit_core::{
    Error, ErrorKind, Event, Intake, Message, Metadata, Task, TaskState, TaskStatus,
};
use a2akit_engine_base::{Request, Result, Work};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;

use super::ids::Link;
use super::remote::{Opened, Remote};
use super::upstream::{Upstream, is_running};
use super::{Relay, Relayed, Stage};

/// A stream that outlasts AUTH_REQUIRED by this long is taken to be held open (§7.6.1).
const HELD_OPEN: Duration = Duration::from_millis(500);

/// How long a non-blocking send waits for the upstream's task before it makes ours. So the
/// message is on its way before anyone can cancel, and a healthy upstream's metadata is in the reply.
const HEAD_START: Duration = Duration::from_millis(100);

/// How long a task's ending waits for the metadata that the upstream has stored.
const METADATA_WAIT: Duration = Duration::from_secs(5);

pub(super) async fn run(
    relay: &Relay,
    request: &Request,
    stage: Stage,
    message: Message,
) -> Result<Relayed> {
    let upstream = Upstream::new(relay, request).await?;
    let sent = message.message_id.clone();
    let is_rerun = |link: &Link| request.attempt() > 1 && link.sent == sent;
    let continued = Link::of(request, &relay.agent)
        .filter(|link| sent == request.message().message_id && (link.open || is_rerun(link)));
    let rejoined = continued.as_ref().filter(|link| is_rerun(link));
    let is_step = matches!(stage, Stage::Work(_));

    let mut client = upstream.client.clone();
    // Our caller gets this refusal as it is. If we both tried again, the tries would multiply.
    if !is_step && continued.is_none() && request.is_blocking() {
        client.pass_on_rate_limits();
    }
    let opening = match rejoined {
        Some(link) => Remote::rejoin(client, &link.task_id).boxed(),
        None => Remote::send(client, upstream.outgoing(message, continued.as_ref())).boxed(),
    };
    let (stage, opened) = match request.is_blocking() {
        true => (stage, opening.await),
        false => start_meanwhile(stage, opening).await?,
    };
    let remote = match opened {
        Ok(Opened::Task(remote)) => remote,
        Ok(Opened::Reply(reply)) => return replied(upstream, stage, reply).await,
        Err(error) => return refused(&upstream, stage, continued, error).await,
    };
    let mut link = Link::new(&relay.agent, &remote.first, sent.clone());
    link.renamed = continued.as_ref().map_or(is_step, |earlier| earlier.renamed);
    let exchange = Exchange {
        upstream,
        link,
        remote,
        is_subscription: rejoined.is_some(),
        ending_metadata: Metadata::new(),
        statuses_had_metadata: false,
    };
    exchange.run(stage).await
}

/// Gives a sender that will not wait a task, whatever the upstream answers and however late.
async fn start_meanwhile(
    stage: Stage,
    mut opening: BoxFuture<'_, Result<Opened, Error>>,
) -> Result<(Stage, Result<Opened, Error>)> {
    let early = match tokio::time::timeout(HEAD_START, &mut opening).await {
        Ok(opened @ Ok(Opened::Task(_))) => return Ok((stage, opened)),
        early => early.ok(),
    };
    let stage = Stage::Work(stage.start().await?);
    let opened = match early {
        Some(opened) => opened,
        None => opening.await,
    };
    Ok((stage, opened))
}

async fn replied(mut upstream: Upstream<'_>, stage: Stage, reply: Message) -> Result<Relayed> {
    let contexts = upstream.remember(reply.context_id.as_deref(), None).await?;
    contexts.save(&stage).await?;
    Ok(Relayed::new(stage, Ok(upstream.reply(reply).into())))
}

async fn refused(
    upstream: &Upstream<'_>,
    stage: Stage,
    continued: Option<Link>,
    error: Error,
) -> Result<Relayed> {
    let refusal = upstream.disclose(&error);
    // The upstream took the message and its answer is lost, so a refusal would say the wrong thing.
    if Intake::is_refusal(&error) {
        if let Some(link) = &continued {
            give_up(upstream, link);
        }
        return Ok(Relayed::failed(Stage::Work(stage.start().await?), refusal, error));
    }
    let Some(link) = continued else { return Ok(Relayed::failed(stage, refusal, error)) };
    let still_waits = matches!(
        error.kind(),
        ErrorKind::ContentTypeNotSupported
            | ErrorKind::InvalidParams
            | ErrorKind::TooLarge
            | ErrorKind::RateLimited
            | ErrorKind::Unreachable
    );
    if !still_waits {
        give_up(upstream, &link);
        return Ok(Relayed::failed(stage, refusal, error));
    }
    // Our task has accepted the answer already, so all that it can do is to ask again.
    let reason = format!("That answer was not taken: {}", refusal.message());
    let status = TaskStatus::new(TaskState::InputRequired, Some(Message::agent(reason)));
    let answer = Ok(Task::new(&link.task_id, "", status).into());
    Ok(Relayed::new(Stage::Work(stage.start().await?), answer))
}

/// Cancels the upstream's task, which nobody follows from here on.
fn give_up(upstream: &Upstream<'_>, link: &Link) {
    let client = upstream.relay.client_for(upstream.request);
    let task_id = link.task_id.clone();
    tokio::spawn(async move { client.abandon(&task_id).await });
}

/// An exchange in which the upstream has made a task.
struct Exchange<'a> {
    upstream: Upstream<'a>,
    link: Link,
    remote: Box<Remote>,
    /// A subscription goes on through a pause, where the stream of a send ends.
    is_subscription: bool,
    /// The metadata of the event that ended or paused the upstream's task.
    ending_metadata: Metadata,
    statuses_had_metadata: bool,
}

enum Input {
    Upstream(Option<Result<Event, Error>>),
    Caller(Result<Message>),
}

impl Exchange<'_> {
    async fn run(mut self, stage: Stage) -> Result<Relayed> {
        let first = &self.remote.first;
        let contexts = self.upstream.remember(Some(&first.context_id), Some(&first.id)).await?;
        // Before the start, so that our first event has it as the upstream's did.
        self.copy_metadata(&stage, first)?;
        let work = stage.start().await?;
        let stage = Stage::Work(work.clone());
        self.link.save(&work)?;
        contexts.save(&stage).await?;

        self.catch_up(&work, self.upstream.request.task()).await?;
        let followed = self.follow(&work).await?;
        self.link.open = followed.is_ok() && !self.remote.task().status.state.is_terminal();
        self.link.save(&work)?;
        if let Err(error) = followed {
            give_up(&self.upstream, &self.link);
            return Ok(Relayed::failed(stage, self.upstream.disclose(&error), error));
        }
        self.settle_metadata(&stage).await?;
        let answer = Ok(self.upstream.result(self.remote.task()).into());
        Ok(Relayed { stage, answer, metadata: self.ending_metadata, cause: None })
    }

    /// Relays until the upstream's task ends or pauses. The inner error is the upstream's.
    async fn follow(&mut self, work: &Work) -> Result<Result<(), Error>> {
        while !(self.is_subscription && self.remote.task().status.state.is_interrupted()) {
            match self.next_input(work).await? {
                Input::Upstream(None) => break,
                Input::Upstream(Some(Err(error))) => return Ok(Err(error)),
                Input::Upstream(Some(Ok(event))) => {
                    self.note_metadata(&event);
                    self.upstream.publish(work, &self.link, event).await?;
                }
                Input::Caller(message) => self.pass_on(work, message?).await?,
            }
        }
        Ok(Ok(()))
    }

    /// Waits for either side, and shows AUTH_REQUIRED meanwhile if the upstream is held in it.
    async fn next_input(&mut self, work: &Work) -> Result<Input> {
        let status = &self.remote.task().status;
        let held_by = (status.state == TaskState::AuthRequired).then(|| status.message.clone());
        let mut next = std::pin::pin!(async {
            tokio::select! {
                biased;
                event = self.remote.next() => Input::Upstream(event),
                message = work.next_message() => Input::Caller(message),
            }
        });
        let Some(said) = held_by else { return Ok(next.await) };
        if let Ok(input) = tokio::time::timeout(HELD_OPEN, &mut next).await {
            return Ok(input);
        }
        let said = said.and_then(|said| self.upstream.incoming(said));
        let said = said.unwrap_or_else(|| "The agent needs authorization.".into());
        work.wait_for_auth(said, next).await
    }

    /// Sends a message that came while the task runs.
    async fn pass_on(&mut self, work: &Work, message: Message) -> Result<()> {
        let request = self.upstream.outgoing(message, Some(&self.link));
        match Box::pin(Remote::send(self.upstream.client.clone(), request)).await {
            // The new message's stream takes over, since only it knows which pause is stale.
            Ok(Opened::Task(newer)) => {
                let older = std::mem::replace(&mut self.remote, newer);
                self.is_subscription = false;
                let seen = older.task();
                self.catch_up(work, seen).await
            }
            Ok(Opened::Reply(reply)) => work.status(self.upstream.reply(reply)).await,
            Err(error) => {
                let error = self.upstream.disclose(&error);
                work.status(format!("A message was not taken: {}", error.message())).await
            }
        }
    }

    /// Relays what the stream's first event has and `seen` lacks.
    async fn catch_up(&mut self, work: &Work, seen: &Task) -> Result<()> {
        let now = &mut self.remote.first;
        self.upstream.publish_artifacts(work, &self.link, now, seen).await?;
        if now.status != seen.status {
            self.upstream.progress(work, now.status.clone(), Metadata::new()).await?;
        }
        Ok(())
    }

    fn note_metadata(&mut self, event: &Event) {
        let Event::StatusUpdate(update) = event else { return };
        self.statuses_had_metadata |= !update.metadata.is_empty();
        if !is_running(&update.status) {
            self.ending_metadata.clone_from(&update.metadata);
        }
    }

    /// Gives our task the metadata that the upstream's ended with.
    ///
    /// No event reports a change in it. The official SDKs fold each status's metadata into the
    /// task's and other servers do not, so only the stored task tells.
    async fn settle_metadata(&mut self, stage: &Stage) -> Result<()> {
        self.copy_metadata(stage, self.remote.task())?;
        if self.statuses_had_metadata
            && !self.link.renamed
            && let Ok(Ok(stored)) =
                tokio::time::timeout(METADATA_WAIT, Box::pin(self.remote.stored())).await
        {
            self.copy_metadata(stage, &stored)?;
        }
        Ok(())
    }

    /// A step's task is not the whole of ours, so its metadata stays with the result.
    fn copy_metadata(&self, stage: &Stage, theirs: &Task) -> Result<()> {
        if self.link.renamed || theirs.metadata.is_empty() {
            return Ok(());
        }
        match stage {
            Stage::Turn(turn) => turn.set_metadata(theirs.metadata.clone()),
            Stage::Work(work) => work.set_metadata(theirs.metadata.clone()),
        }
    }
}
