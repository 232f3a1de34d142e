//! Following a task: where its events come from, through broken connections and odd endings.
//!
//! | Source | Left when |
//! |---|---|
//! | `Live` | the task rests (`Done`), ends with nothing to show (`Lingering`), completes with no artifact (`Completing`), or the stream ends early (`Abandoned` if the agent seems to have answered, else `Broken` or `Polling`) |
//! | `Lingering` | the stream ends, or is silent for a second (`Done` or `Completing`) |
//! | `Completing`, `Abandoned` | the stored task has been read once |
//! | `Broken` | a subscription opens (`Live`), or is refused (`Polling`) |
//! | `Polling` | the task rests |
//!
//! [`TaskStream::next`] may be dropped at any await, so whatever a step needs is kept in its source.

mod late;
mod silence;

use std::time::Duration;

use a2akit_core::{
    Call, Error, ErrorKind, Event, EventStream, Gathered, GetTaskRequest, Result,
    SendMessageRequest, SendMessageResponse, StreamItem, SubscribeToTaskRequest, Task, TaskState,
};
use a2akit_http::client::is_cut_inside_event;
use futures_util::{Stream, StreamExt, stream};
use tokio::time::{Instant, sleep, sleep_until, timeout};

use self::late::Lingering;
use self::silence::{Silence, Stored};
use super::assembly::Assembly;
use super::conversation::Ids;
use super::sending::Way;
use super::{Client, answer, retry};

/// How long a subscription may take to show its snapshot before the task is polled instead.
const SNAPSHOT_WAIT: Duration = Duration::from_secs(10);
/// How many polls may find a task unchanged in no known state. They take about half a minute.
const POLLS_OF_UNKNOWN: u32 = 30;

/// The events of one task, each chunk exactly once.
///
/// If the connection breaks it subscribes again, at any replica, and yields what was missed as
/// ordinary updates. Status messages that were replaced meanwhile are only in the task's history.
/// Dropping it leaves the task running.
pub struct TaskStream {
    client: Client,
    source: Source,
    assembly: Assembly,
    /// Whether a broken stream is followed by a subscription, and not by polling.
    subscribes: bool,
    /// The request, until an event shows that the agent streams as it claims.
    unconfirmed: Option<SendMessageRequest>,
    /// Whether it goes on through a pause, as a subscription does.
    through_pauses: bool,
    /// Whether the stream of the send has been replaced by reads that do not end with its turn.
    resumed: bool,
    /// How many reads in a row have brought nothing new, and since when they have failed.
    idle_reads: u32,
    failing_since: Option<Instant>,
    silence: Silence,
    /// Whether the agent marked its latest status as the last thing that it would send.
    said_last: bool,
    /// How the stream ended early, until the task has been read again.
    interruption: Option<String>,
    pub(super) conversation: Option<Ids>,
}

enum Source {
    Live(EventStream),
    Lingering(Box<Lingering>),
    /// It holds the event that completes the task.
    Completing(Box<Event>),
    Abandoned,
    Broken,
    Polling,
    Done,
}

impl TaskStream {
    fn new(client: Client, task_id: String) -> Self {
        let options = &client.options;
        let mut assembly = Assembly::new(task_id, options.tolerance.clone(), options.stream_bytes);
        assembly.gathered = options.context.values.get().map(Gathered::new);
        Self {
            source: Source::Polling,
            assembly,
            subscribes: false,
            client,
            unconfirmed: None,
            through_pauses: false,
            resumed: false,
            idle_reads: 0,
            failing_since: None,
            silence: Silence::new(),
            said_last: false,
            interruption: None,
            conversation: None,
        }
    }

    pub(super) async fn send(client: Client, request: SendMessageRequest) -> Result<Self> {
        let task_id = request.message.task_id.clone();
        let mut this = Self::new(client, task_id.clone().unwrap_or_default());
        match this.client.way_to_send().await {
            Way::Block => this.source = Source::Live(this.client.send_blocking(request).await?),
            Way::Poll => {
                this.assembly.stale_pause = task_id.is_some();
                let response = this.client.submit(request).await?;
                this.source = Source::Live(
                    stream::iter([Ok(StreamItem::new(Event::from(response)))]).boxed(),
                );
                this.resumed = true;
            }
            Way::Stream => {
                this.assembly.stale_pause = task_id.is_some();
                this.subscribes = true;
                match this.client.typed(Call::SendStreamingMessage(request.clone())).await {
                    Ok(events) => {
                        this.source = Source::Live(events);
                        this.unconfirmed = Some(request);
                    }
                    Err(error) => {
                        this.give_up_streaming(error)?;
                        this.source = Source::Live(this.client.send_blocking(request).await?);
                    }
                }
            }
        }
        Ok(this)
    }

    /// Follows on from the answer to a blocking send.
    pub(super) fn answered(client: Client, events: EventStream) -> Self {
        Self { source: Source::Live(events), ..Self::new(client, String::new()) }
    }

    pub(super) async fn subscribe(client: Client, task_id: &str) -> Result<Self> {
        let mut this = Self::new(client, task_id.into());
        this.through_pauses = true;
        this.subscribes = this.client.streams();
        this.source = this.source_to_resume();
        this.read_snapshot().await?;
        Ok(this)
    }

    /// The next event, or `None` at the end. The first is the task or a direct reply. Cancel safe.
    pub async fn next(&mut self) -> Option<Result<Event>> {
        loop {
            if let Some(event) = self.assembly.pending.pop_front() {
                if let (Some(ids), Some(response)) = (&self.conversation, &self.assembly.response) {
                    ids.note(response);
                }
                return Some(Ok(event));
            }
            if matches!(self.source, Source::Done) {
                return None;
            }
            let room = match &mut self.assembly.gathered {
                Some(gathered) => gathered.settle().await,
                None => Ok(()),
            };
            let step = match self.source {
                _ if room.is_err() => room,
                Source::Done => return None,
                Source::Live(_) => self.listen().await,
                Source::Lingering(_) => self.linger().await,
                Source::Completing(_) => self.complete().await,
                Source::Abandoned => self.settle_abandoned().await,
                Source::Broken | Source::Polling => self.resume().await,
            };
            if let Err(error) = step {
                self.source = Source::Done;
                return Some(Err(self.name_task(error)));
            }
        }
    }

    /// The task as far as it has been received, with its chunks put together.
    pub fn task(&self) -> Option<&Task> {
        self.assembly.task()
    }

    /// Reads on until the task ends or pauses, and returns it or the direct reply.
    pub async fn finish(self) -> Result<SendMessageResponse> {
        self.finish_by(None).await
    }

    pub(super) async fn finish_by(
        mut self,
        deadline: Option<std::time::Instant>,
    ) -> Result<SendMessageResponse> {
        let reading = async {
            while self.next().await.transpose()?.is_some() && !self.assembly.is_paused() {}
            Ok(())
        };
        match (a2akit_http::client::within(deadline, reading).await, self.task()) {
            (Ok(()), _) => self.assembly.response.ok_or_else(cut_short),
            (Err(error), Some(task)) if error.task_id().is_none() => {
                let problem = format!("task {:?} did not end in time, and may go on", task.id);
                Err(self.name_task(Error::new(error.kind(), problem)))
            }
            (Err(error), _) => Err(error),
        }
    }

    /// The same events as a `Stream`.
    pub fn into_stream(self) -> impl Stream<Item = Result<Event>> + Send + Unpin + 'static {
        stream::unfold(self, async |mut this| Some((this.next().await?, this))).boxed()
    }

    fn name_task(&self, error: Error) -> Error {
        match self.task() {
            Some(task) => error.with_task_id(&task.id),
            None => error,
        }
    }

    /// Takes the next item of the live stream, unless its silence is found to be its end.
    async fn listen(&mut self) -> Result<()> {
        let check_at = self.next_check();
        let Self { source: Source::Live(events), client, assembly, .. } = self else {
            return Ok(());
        };
        let silence = async {
            let Some(check_at) = check_at else { return std::future::pending().await };
            sleep_until(check_at).await;
            let Some(task) = assembly.task() else { return Stored::Absent };
            let mut request = GetTaskRequest::new(&task.id);
            request.history_length = Some(0);
            match stored_task(client, request).await {
                Ok(Some(stored)) => Stored::In(stored.status.state),
                Ok(None) => Stored::Absent,
                Err(_) => Stored::Unreadable,
            }
        };
        let item = tokio::select! {
            biased;
            item = events.next() => item,
            stored = silence => return self.silent(stored),
        };
        self.silence.restart();
        match item {
            Some(Ok(item)) => self.receive(item),
            Some(Err(error)) => self.failed(error),
            None => self.closed(),
        }
    }

    fn receive(&mut self, item: StreamItem) -> Result<()> {
        self.unconfirmed = None;
        self.said_last = item.last && item.event.status().is_some();
        let event = item.into_event();
        // It says only that the stream ends, which must not make progress of the messages before it.
        let only_closes = self.said_last
            && matches!(event.state(), Some(TaskState::Submitted | TaskState::Working))
            && !answer::is_in(&event);
        if only_closes && self.assembly.has_spoken() {
            return Ok(());
        }
        if self.ends_with_nothing(&event) {
            self.begin_lingering(event);
            return Ok(());
        }
        self.accept_or_complete(event)
    }

    fn accept_or_complete(&mut self, event: Event) -> Result<()> {
        if self.assembly.would_lack_answer(&event) {
            self.source = Source::Completing(Box::new(event));
            return Ok(());
        }
        self.accept(event)
    }

    /// Whether what has come would do as the answer, if nothing followed.
    fn seems_answered(&self) -> bool {
        let has_content = |task: &Task| {
            // The status of a blocking reply that is still at work is only progress.
            let has_words = || answer::said_since_asked(task).iter().any(answer::has_content);
            answer::has_artifact(task) || (self.subscribes && has_words())
        };
        self.assembly.has_spoken()
            || self.assembly.ends_on_whole_artifact
            || (self.said_last && self.task().is_some_and(has_content))
    }

    /// Forgives a `fault` that leaves us guessing that the answer is whole, and warns of that.
    fn doubt(&self, fault: &'static str) -> Result<()> {
        self.client.options.tolerance.forgive(fault)?;
        tracing::warn!("the answer may be incomplete: {fault}");
        Ok(())
    }

    fn accept(&mut self, event: Event) -> Result<()> {
        self.assembly.accept(event)?;
        let state = self.assembly.state();
        let live = matches!(self.source, Source::Live(_)) && !self.resumed;
        // The stream of a send stays open through AUTH_REQUIRED while its turn does (§7.6.1).
        let rests = self.assembly.is_paused() && (state == TaskState::InputRequired || !live);
        if state.is_terminal() || (rests && !self.through_pauses) {
            self.source = Source::Done;
        }
        if !self.assembly.pending.is_empty() {
            self.idle_reads = 0;
        }
        Ok(())
    }

    /// The stream gave an error before the task ended.
    fn failed(&mut self, error: Error) -> Result<()> {
        if let Some(request) = self.unconfirmed.take() {
            self.give_up_streaming(error)?;
            self.source = Source::Live(self.client.send_blocking_later(request));
            return Ok(());
        }
        let is_whole_reply = self.assembly.said.len() == 1
            && self.assembly.has_spoken()
            && !is_cut_inside_event(&error);
        match self.task() {
            // A direct reply is one message, so the connection was free to end.
            None if is_whole_reply && error.kind() == ErrorKind::Transport => {
                self.doubt("a connection that breaks after a direct reply")?;
                self.conclude()
            }
            Some(_) if error.kind().is_transient() => {
                self.interruption = Some(error.message().into());
                self.source = self.source_to_resume();
                Ok(())
            }
            _ => Err(error),
        }
    }

    /// Prepares for a blocking send, if `error` shows that the message has not run.
    fn give_up_streaming(&mut self, error: Error) -> Result<()> {
        if !self.client.refuses_streaming(&error) {
            return Err(error);
        }
        let fault = "a card that claims streaming, which the agent refuses";
        self.client.options.tolerance.forgive_in(fault, &error)?;
        self.subscribes = false;
        self.assembly.stale_pause = false;
        Ok(())
    }

    /// The stream was closed before the task ended.
    fn closed(&mut self) -> Result<()> {
        let was_streamed = self.subscribes || !self.resumed;
        let waits = self.assembly.state().is_interrupted() && was_streamed;
        let has_answered = self.seems_answered();
        self.interruption = Some("the agent ended its reply before the task ended".into());
        self.source = match self.task() {
            None if self.assembly.said.is_empty() => return Err(cut_short()),
            None => return self.conclude(),
            Some(_) if waits && !self.through_pauses => Source::Done,
            Some(_) if has_answered => Source::Abandoned,
            Some(_) => self.source_to_resume(),
        };
        Ok(())
    }

    fn conclude(&mut self) -> Result<()> {
        self.source = Source::Done;
        self.assembly.conclude()
    }

    /// Completes the task with what is stored of it, since some agents stream only statuses.
    async fn complete(&mut self) -> Result<()> {
        let Source::Completing(ending) = &self.source else { return Ok(()) };
        let id = ending.task_id().filter(|id| !id.is_empty()).unwrap_or(&self.assembly.task_id);
        let stored = stored_task(&self.client, id.into()).await;
        let Source::Completing(ending) = std::mem::replace(&mut self.source, Source::Done) else {
            return Ok(());
        };
        match stored {
            Ok(Some(stored)) => self.assembly.complete(*ending, stored),
            Ok(None) => self.assembly.accept(*ending),
            Err(error) => {
                self.assembly.accept(*ending)?;
                if error.kind() == ErrorKind::TooLarge
                    || self.task().is_some_and(answer::is_missing)
                {
                    // Success would hide that the answer is lost.
                    self.assembly.pending.clear();
                    return Err(error);
                }
                Ok(())
            }
        }
    }

    /// The stream ended on what looks like an answer. The stored task says whether more will come.
    async fn settle_abandoned(&mut self) -> Result<()> {
        let answered_pause = self.assembly.answered_pause.clone();
        let rests = |Task { status, .. }: &Task| {
            let is_new_pause =
                status.state.is_interrupted() && Some(status) != answered_pause.as_ref();
            status.state.is_terminal() || is_new_pause
        };
        match stored_task(&self.client, (&self.assembly.task_id).into()).await {
            Ok(None) if self.assembly.has_spoken() || self.assembly.ends_on_whole_artifact => {
                self.conclude()
            }
            Ok(None) => {
                self.doubt("a reply that ends while its task works, and no stored task")?;
                self.conclude()
            }
            Ok(Some(stored)) if rests(&stored) => {
                self.source = self.source_to_resume();
                self.accept(stored.into())
            }
            // The Python SDK stops following a task at its first message, and leaves it as it was.
            Ok(Some(_)) if self.assembly.has_spoken() => self.conclude(),
            Err(error) if self.assembly.has_spoken() => Err(error),
            Ok(Some(_)) | Err(_) => {
                self.source = self.source_to_resume();
                Ok(())
            }
        }
    }

    fn source_to_resume(&self) -> Source {
        if self.subscribes { Source::Broken } else { Source::Polling }
    }

    async fn resume(&mut self) -> Result<()> {
        let is_unknown = self.task().is_some() && self.assembly.state() == TaskState::Unspecified;
        if is_unknown && self.idle_reads >= POLLS_OF_UNKNOWN {
            return self.give_up_unknown();
        }
        sleep(retry::pause(self.idle_reads) / 2).await;
        self.idle_reads += 1;
        self.resumed = true;
        match self.read_snapshot().await {
            Ok(()) => {
                self.failing_since = None;
                self.interruption = None;
            }
            Err(error) => {
                let failing = self.failing_since.get_or_insert_with(Instant::now).elapsed();
                if !error.kind().is_transient() || failing >= self.client.options.reconnect_for {
                    return Err(self.name_interruption(error));
                }
            }
        }
        Ok(())
    }

    /// An agent that does not know its task's state will never say that it has ended.
    fn give_up_unknown(&mut self) -> Result<()> {
        if !self.task().is_some_and(answer::has_artifact) {
            let problem = "the task stays in an unknown state, with no answer";
            return Err(Error::new(ErrorKind::InvalidAgentResponse, problem));
        }
        self.doubt("an answer in a task of unknown state")?;
        self.conclude()
    }

    /// That the task cannot be read is only half of the cause, if its stream ended first.
    fn name_interruption(&self, error: Error) -> Error {
        let Some(interruption) = self.interruption.as_ref().filter(|_| is_not_stored(&error))
        else {
            return error;
        };
        let problem = format!("{interruption}; and the task cannot be read: {}", error.message());
        let named = Error::new(error.kind(), problem);
        error.peer_code().into_iter().fold(named, Error::with_peer_code)
    }

    /// Subscribes, or failing that gets the task. Servers refuse a finished task in several ways.
    async fn read_snapshot(&mut self) -> Result<()> {
        if matches!(self.source, Source::Broken) {
            let call = Call::SubscribeToTask(SubscribeToTaskRequest::new(&self.assembly.task_id));
            let client = &self.client;
            let opened = async {
                let mut events: EventStream = client.typed(call).await?;
                let first =
                    timeout(SNAPSHOT_WAIT, events.next()).await.ok().flatten().transpose()?;
                Ok::<_, Error>((first.map(StreamItem::into_event), events))
            };
            match opened.await {
                Ok((Some(snapshot @ Event::Task(_)), events)) => {
                    self.accept(snapshot)?;
                    if !matches!(self.source, Source::Done) {
                        self.source = Source::Live(events);
                        self.silence.restart();
                        self.said_last = false;
                    }
                    return Ok(());
                }
                // Python 0.3 on REST refuses by breaking the connection, so the task is got too.
                Err(error) if error.kind() == ErrorKind::Transport => {}
                Err(error) if error.kind().is_transient() => return Err(error),
                // With no snapshot to begin from, events could not be told from those missed.
                _ => self.source = Source::Polling,
            }
        }
        let get = Call::GetTask(self.assembly.task_id.as_str().into());
        let task: Task = self.client.typed(get).await?;
        self.accept(task.into())
    }
}

impl std::fmt::Debug for TaskStream {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("TaskStream")
            .field("task_id", &self.assembly.task_id)
            .field("state", &self.assembly.state())
            .finish_non_exhaustive()
    }
}

/// The task as it is stored, or `None` if the agent does not give it. An error means that it has
/// one, or may have.
async fn stored_task(client: &Client, request: GetTaskRequest) -> Result<Option<Task>> {
    match client.typed(Call::GetTask(request)).await {
        Ok(task) => Ok(Some(task)),
        Err(error) if is_not_stored(&error) => Ok(None),
        Err(error) => Err(error),
    }
}

fn is_not_stored(error: &Error) -> bool {
    use ErrorKind::{PermissionDenied, TooLarge, Unauthenticated};
    !error.kind().is_transient()
        && !matches!(error.kind(), TooLarge | Unauthenticated | PermissionDenied)
}

fn cut_short() -> Error {
    Error::new(ErrorKind::Transport, "the agent closed the stream before its first event")
}
