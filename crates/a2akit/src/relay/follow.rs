//! One exchange with an upstream: the message goes up, and its events come down into our task.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::time::Duration;

use a2akit_core::*;
use a2akit_engine::{Request, Result, Work};

use super::ids::{Context, Contexts, Link};
use super::{Relay, Relayed, Stage};
use crate::{Client, TaskStream};

/// A stream that outlasts AUTH_REQUIRED by this long is taken to be held open (§7.6.1).
const HELD_OPEN: Duration = Duration::from_millis(500);

pub(super) struct Exchange<'a> {
    relay: &'a Relay,
    request: &'a Request,
    client: Client,
    context: Context,
    link: Option<Link>,
}

enum Input {
    Upstream(Option<Result<Event, Error>>),
    Caller(Result<Message>),
}

impl<'a> Exchange<'a> {
    pub(super) fn new(relay: &'a Relay, request: &'a Request) -> Self {
        let client = relay.client.within(request).with_extensions(&request.context().extensions);
        Self { relay, request, client, context: Context::default(), link: None }
    }

    pub(super) async fn run(mut self, stage: Stage, message: Message) -> Result<Relayed> {
        let (request, agent) = (self.request, &self.relay.agent);
        self.context = std::mem::take(Contexts::of(request).await?.at(agent));
        let sent = message.message_id.clone();
        let is_rerun = |link: &Link| request.attempt() > 1 && link.sent == sent;
        self.link = Link::of(request, agent)
            .filter(|link| sent == request.message().message_id && (link.open || is_rerun(link)));

        let opening = async {
            let mut stream = match self.link.as_ref().filter(|link| is_rerun(link)) {
                Some(link) => self.client.subscribe(&link.task_id).await?,
                None => self.client.stream(self.outgoing(message)).await?,
            };
            let silent = Error::new(ErrorKind::InvalidAgentResponse, "the stream had no event");
            Ok((stream.next().await.unwrap_or(Err(silent))?, stream))
        };
        let (task, stream) = match opening.await {
            Ok((Event::Task(task), stream)) => (task, stream),
            Ok((Event::Message(reply), _)) => return self.replied(stage, reply).await,
            Ok(_) => return Err("a stream began with neither a task nor a message".into()),
            Err(error) => return self.refused(stage, error).await,
        };

        let renamed = self.link.as_ref().map_or(matches!(stage, Stage::Work(_)), |it| it.renamed);
        let rerun = self.link.as_ref().is_some_and(is_rerun);
        let mut link = Link {
            agent: agent.clone(),
            task_id: task.id.clone(),
            context_id: Some(task.context_id.clone()).filter(|id| !id.is_empty()),
            sent,
            open: true,
            renamed,
        };
        let contexts = self.remember(Some(&task.context_id), Some(&task.id)).await?;
        let work = stage.start().await?;
        work.save(&link)?;
        work.save_context(&contexts)?;
        work.flush().await?;
        self.link = Some(link.clone());

        let answer = self.follow(&work, task, stream, rerun).await?;
        link.open = answer.as_ref().is_ok_and(|task| !task.status.state.is_terminal());
        work.save(&link)?;
        let answer = answer.map(Into::into).map_err(|error| self.give_up(&error));
        Ok(Relayed { stage: Stage::Work(work), answer })
    }

    /// Relays until the upstream's task ends or pauses. The inner error is the upstream's.
    async fn follow(
        &self,
        work: &Work,
        first: Task,
        mut stream: TaskStream,
        mut subscribed: bool,
    ) -> Result<Result<Task, Error>> {
        self.catch_up(work, &first, self.request.task()).await?;
        loop {
            let Some(status) = stream.task().map(|task| task.status.clone()) else { break };
            // A subscription goes on through a pause.
            if subscribed && status.state.is_interrupted() {
                break;
            }
            let next = async {
                tokio::select! {
                    biased;
                    event = stream.next() => Input::Upstream(event),
                    message = work.next_message() => Input::Caller(message),
                }
            };
            match self.holding(work, status, next).await? {
                Input::Upstream(None) => break,
                Input::Upstream(Some(Err(error))) => return Ok(Err(error)),
                Input::Upstream(Some(Ok(Event::StatusUpdate(update)))) => {
                    self.progress(work, update.status).await?
                }
                Input::Upstream(Some(Ok(Event::ArtifactUpdate(update)))) => {
                    let chunk = self.artifact(update.artifact);
                    work.write_artifact(chunk, update.append, update.last_chunk).await?
                }
                Input::Upstream(Some(Ok(_))) => {}
                // The new message's stream takes over, since only it knows which pause is stale.
                Input::Caller(message) => match self.client.stream(self.outgoing(message?)).await {
                    Ok(mut newer) => {
                        if let Some(Ok(Event::Task(now))) = newer.next().await {
                            self.catch_up(work, &now, stream.task().unwrap_or(&first)).await?;
                            (stream, subscribed) = (newer, false);
                        }
                    }
                    Err(error) => {
                        let error = self.disclose(&error);
                        work.status(format!("A message was not taken: {}", error.message())).await?
                    }
                },
            }
        }
        let mut task = stream.task().cloned().unwrap_or(first);
        task.status.message = task.status.message.and_then(|it| self.incoming(it));
        Ok(Ok(task))
    }

    /// Waits for `next`, and shows AUTH_REQUIRED meanwhile if the upstream is held in it.
    async fn holding(
        &self,
        work: &Work,
        status: TaskStatus,
        next: impl Future<Output = Input>,
    ) -> Result<Input> {
        let mut next = std::pin::pin!(next);
        if status.state != TaskState::AuthRequired {
            return Ok(next.await);
        }
        if let Ok(input) = tokio::time::timeout(HELD_OPEN, &mut next).await {
            return Ok(input);
        }
        let said = status.message.and_then(|it| self.incoming(it));
        work.wait_for_auth(said.unwrap_or_else(|| "The agent needs authorization.".into()), next)
            .await
    }

    /// Relays what a snapshot has that `seen` lacks.
    async fn catch_up(&self, work: &Work, now: &Task, seen: &Task) -> Result<()> {
        for theirs in &now.artifacts {
            let ours = self.artifact(theirs.clone());
            if !seen.artifacts.iter().any(|known| *known == ours || known == theirs) {
                work.write_artifact(ours, false, now.status.state == TaskState::Completed).await?;
            }
        }
        if now.status != seen.status {
            self.progress(work, now.status.clone()).await?;
        }
        Ok(())
    }

    async fn progress(&self, work: &Work, status: TaskStatus) -> Result<()> {
        let running = !status.state.is_terminal() && !status.state.is_interrupted();
        match status.message.filter(|_| running).and_then(|it| self.incoming(it)) {
            Some(message) => work.status(message).await,
            None => Ok(()),
        }
    }

    async fn replied(mut self, stage: Stage, mut reply: Message) -> Result<Relayed> {
        let contexts = self.remember(reply.context_id.as_deref(), None).await?;
        match &stage {
            Stage::Turn(turn) => turn.save_context(&contexts)?,
            Stage::Work(work) => {
                work.save_context(&contexts)?;
                work.flush().await?;
            }
        }
        self.refer_to_ours(&mut reply);
        Ok(Relayed { stage, answer: Ok(reply.into()) })
    }

    async fn refused(self, stage: Stage, error: Error) -> Result<Relayed> {
        use ErrorKind::*;
        let still_waits = matches!(
            error.kind(),
            ContentTypeNotSupported | InvalidParams | TooLarge | RateLimited | Unreachable
        );
        let Some(link) = self.link.as_ref().filter(|_| still_waits) else {
            return Ok(Relayed { stage, answer: Err(self.give_up(&error)) });
        };
        // Our task has accepted the answer already, so all that it can do is to ask again.
        let reason = format!("That answer was not taken: {}", self.disclose(&error).message());
        let status = TaskStatus::new(TaskState::InputRequired, Some(Message::agent(reason)));
        let answer = Ok(Task::new(&link.task_id, "", status).into());
        Ok(Relayed { stage: Stage::Work(stage.start().await?), answer })
    }

    /// Cancels the upstream's task, which nobody follows from here on.
    fn give_up(&self, error: &Error) -> Error {
        if let Some(link) = &self.link {
            let (client, id) = (self.relay.client.clone(), link.task_id.clone());
            tokio::spawn(async move { client.abandon(&id).await });
        }
        self.disclose(error)
    }

    /// Our caller learns what is wrong with its request, and nothing of the upstream's address,
    /// credentials or ids.
    fn disclose(&self, error: &Error) -> Error {
        use ErrorKind::*;
        let (kind, text) = match error.kind() {
            ContentTypeNotSupported
            | InvalidParams
            | InvalidRequest
            | UnsupportedOperation
            | ExtensionSupportRequired
            | TooLarge
            | RateLimited => {
                let text = self.context.hide(error.message(), &self.request.task().context_id);
                let fields = error.field().into_iter();
                let refusal = fields.fold(Error::new(error.kind(), text), Error::with_field);
                return error.retry_after().into_iter().fold(refusal, Error::with_retry_after);
            }
            Timeout => (Timeout, "The upstream agent did not answer in time."),
            kind if kind.is_transient() => (Unavailable, "The upstream agent cannot be reached."),
            Unauthenticated | PermissionDenied => {
                (Internal, "The upstream agent refused this agent's credentials.")
            }
            TaskNotFound => (Internal, "The upstream agent has lost the task."),
            _ => (Internal, "The upstream agent failed."),
        };
        tracing::warn!(%error, "a call to the upstream agent failed");
        Error::new(kind, text)
    }

    /// The context's state with these ids. It is read anew, since other tasks write it too.
    async fn remember(&mut self, id: Option<&str>, task_id: Option<&str>) -> Result<Contexts> {
        let mut contexts = Contexts::of(self.request).await?;
        for context in [contexts.at(&self.relay.agent), &mut self.context] {
            if let Some(id) = id.filter(|id| !id.is_empty()) {
                context.id = Some(id.into());
            }
            if let Some(task_id) = task_id {
                context.note(&self.request.task().id, task_id);
            }
        }
        Ok(contexts)
    }

    fn outgoing(&self, mut message: Message) -> SendMessageRequest {
        // To the upstream all our callers are one, so their message ids could collide there.
        message.message_id = new_id();
        message.role = Role::User;
        message.task_id = self.link.as_ref().map(|link| link.task_id.clone());
        message.context_id = match &self.link {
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

    /// Peers send status messages with no parts, which ours may not have.
    fn incoming(&self, mut message: Message) -> Option<Message> {
        self.refer_to_ours(&mut message);
        (!message.parts.is_empty()).then_some(message)
    }

    fn refer_to_ours(&self, message: &mut Message) {
        let references = message.reference_task_ids.iter();
        message.reference_task_ids = references.filter_map(|id| self.context.ours(id)).collect();
        if message.message_id.is_empty() {
            message.message_id = new_id();
        }
    }

    fn artifact(&self, mut artifact: Artifact) -> Artifact {
        let private = |link: &&Link| link.renamed || artifact.artifact_id.contains(&link.task_id);
        if let Some(link) = self.link.as_ref().filter(private) {
            let hasher = BuildHasherDefault::<DefaultHasher>::default();
            let hash = hasher.hash_one((&link.agent, &link.task_id, &artifact.artifact_id));
            artifact.artifact_id = format!("{hash:016x}");
        }
        // Some peers close an artifact with a chunk that has no parts.
        if artifact.parts.is_empty() {
            artifact.parts.push(Part::text(""));
        }
        artifact
    }
}
