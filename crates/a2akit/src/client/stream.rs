//! Following a task: it reassembles chunks, and carries on through broken connections.

use std::collections::VecDeque;
use std::time::Duration;

use a2akit_core::*;
use futures_util::{Stream, StreamExt, stream};
use tokio::time::{Instant, sleep, timeout};

use super::conversation::Ids;
use super::{Client, reconcile, retry};

/// How long a subscription may take to show its snapshot before the task is polled instead.
const SNAPSHOT_WAIT: Duration = Duration::from_secs(10);

/// The events of one task, each chunk exactly once.
///
/// If the connection breaks it subscribes again, at any replica, and yields what was missed as
/// ordinary updates. Status messages that were replaced meanwhile are only in the task's history.
/// Dropping it leaves the task running.
pub struct TaskStream {
    client: Client,
    source: Source,
    task_id: String,
    response: Option<SendMessageResponse>,
    pending: VecDeque<Event>,
    /// Whether it goes on through a pause, as a subscription does.
    through_pauses: bool,
    /// Whether the task's pause, if it shows one, may still be the one that our message answers.
    stale_pause: bool,
    /// Whether the stream of the send has been replaced by reads that do not end with its turn.
    resumed: bool,
    /// How many reads in a row have brought nothing new, and since when they have failed.
    idle_reads: u32,
    failing_since: Option<Instant>,
    pub(super) conversation: Option<Ids>,
}

enum Source {
    Live(EventStream),
    Broken,
    Polling,
    Done,
}

impl TaskStream {
    fn new(client: Client, task_id: String, through_pauses: bool) -> Self {
        let streams = client.card.capabilities.streaming == Some(true);
        Self {
            source: if streams { Source::Broken } else { Source::Polling },
            stale_pause: !through_pauses && !task_id.is_empty(),
            client,
            task_id,
            response: None,
            pending: VecDeque::new(),
            through_pauses,
            resumed: false,
            idle_reads: 0,
            failing_since: None,
            conversation: None,
        }
    }

    pub(super) async fn send(client: Client, request: SendMessageRequest) -> Result<Self> {
        let mut this =
            Self::new(client, request.message.task_id.clone().unwrap_or_default(), false);
        match this.source {
            Source::Polling => {
                let response = this.client.submit(request).await?;
                this.accept(response.into())?;
            }
            _ => {
                this.source =
                    Source::Live(this.client.typed(Call::SendStreamingMessage(request)).await?)
            }
        }
        Ok(this)
    }

    pub(super) async fn subscribe(client: Client, task_id: &str) -> Result<Self> {
        let mut this = Self::new(client, task_id.into(), true);
        this.read_snapshot().await?;
        Ok(this)
    }

    /// The next event, or `None` at the end. The first is the task or a direct reply. Cancel safe.
    pub async fn next(&mut self) -> Option<Result<Event>> {
        loop {
            if let Some(event) = self.pending.pop_front() {
                if let (Some(ids), Some(response)) = (&self.conversation, &self.response) {
                    ids.note(response);
                }
                return Some(Ok(event));
            }
            let step = match &mut self.source {
                Source::Done => return None,
                Source::Live(events) => match events.next().await {
                    Some(Ok(item)) => self.accept(item.into_event()),
                    Some(Err(error)) => self.broke(Some(error)),
                    None => self.broke(None),
                },
                Source::Broken | Source::Polling => self.resume().await,
            };
            if let Err(error) = step {
                self.source = Source::Done;
                return Some(Err(error));
            }
        }
    }

    /// The task as far as it has been received, with its chunks put together.
    pub fn task(&self) -> Option<&Task> {
        self.response.as_ref()?.as_task()
    }

    /// Reads on until the task ends or pauses, and returns it or the direct reply.
    pub async fn finish(mut self) -> Result<SendMessageResponse> {
        while self.next().await.transpose()?.is_some() && !self.is_paused() {}
        self.response.ok_or_else(cut_short)
    }

    /// The same events as a `Stream`.
    pub fn into_stream(self) -> impl Stream<Item = Result<Event>> + Send + Unpin + 'static {
        stream::unfold(self, async |mut this| Some((this.next().await?, this))).boxed()
    }

    fn is_paused(&self) -> bool {
        !self.stale_pause && self.task().is_some_and(|task| task.status.state.is_interrupted())
    }

    fn accept(&mut self, event: Event) -> Result<()> {
        if let Some(id) = event.task_id().filter(|_| self.task_id.is_empty()) {
            self.task_id = id.into();
        }
        let is_first = self.response.is_none();
        match (&mut self.response, &event) {
            (Some(SendMessageResponse::Task(seen)), Event::Task(now)) => {
                let missed = reconcile::missed(seen, now);
                self.stale_pause &= missed.is_empty() && seen.history == now.history;
                seen.clone_from(now);
                self.pending.extend(missed);
            }
            (Some(SendMessageResponse::Task(task)), update) => {
                apply(task, update).map_err(|illegal| {
                    Error::new(ErrorKind::InvalidAgentResponse, format!("on a stream, {illegal}"))
                })?;
                // Some servers have the status message in their history already.
                if let [.., before, last] = task.history.as_slice()
                    && before == last
                {
                    task.history.pop();
                }
                self.stale_pause &= update.status().is_none();
                self.pending.push_back(event);
            }
            (_, Event::Message(reply)) => {
                (self.response, self.source) = (Some(reply.clone().into()), Source::Done);
                self.pending.push_back(event);
            }
            (_, Event::Task(task)) => {
                self.response = Some(task.clone().into());
                self.pending.push_back(event);
            }
            // Some servers begin with an update, though §3.1.2 asks for the task.
            (_, Event::StatusUpdate(TaskStatusUpdateEvent { context_id, .. }))
            | (_, Event::ArtifactUpdate(TaskArtifactUpdateEvent { context_id, .. })) => {
                let status = TaskStatus::new(TaskState::Submitted, None);
                self.accept(Task::new(&self.task_id, context_id, status).into())?;
                return self.accept(event);
            }
            _ => {}
        }
        let state = self.task().map(|task| task.status.state).unwrap_or_default();
        self.stale_pause &= state.is_interrupted();
        let live = matches!(self.source, Source::Live(_)) && !self.resumed;
        // The stream of a send stays open through AUTH_REQUIRED while its turn does (§7.6.1).
        let rests = self.is_paused() && (state == TaskState::InputRequired || !live);
        if state.is_terminal() || (rests && !self.through_pauses) {
            self.source = Source::Done;
        }
        if is_first || !self.pending.is_empty() {
            self.idle_reads = 0;
        }
        Ok(())
    }

    /// The stream ended before the task did.
    fn broke(&mut self, error: Option<Error>) -> Result<()> {
        let waits = self.task().is_some_and(|task| task.status.state.is_interrupted());
        self.source = match error {
            Some(error) if self.response.is_none() || !error.kind().is_transient() => {
                return Err(error);
            }
            None if self.response.is_none() => return Err(cut_short()),
            None if waits && !self.through_pauses => Source::Done,
            _ => Source::Broken,
        };
        Ok(())
    }

    async fn resume(&mut self) -> Result<()> {
        sleep(retry::pause(self.idle_reads) / 2).await;
        (self.idle_reads, self.resumed) = (self.idle_reads + 1, true);
        match self.read_snapshot().await {
            Ok(()) => self.failing_since = None,
            Err(error) => {
                let failing = self.failing_since.get_or_insert_with(Instant::now).elapsed();
                if !error.kind().is_transient() || failing >= self.client.options.reconnect_for {
                    return Err(error);
                }
            }
        }
        Ok(())
    }

    /// Subscribes, or failing that gets the task. Servers refuse a finished task in several ways.
    async fn read_snapshot(&mut self) -> Result<()> {
        if matches!(self.source, Source::Broken) {
            let call = Call::SubscribeToTask(SubscribeToTaskRequest::new(&self.task_id));
            let opened = async {
                let mut events: EventStream = self.client.typed(call).await?;
                let first =
                    timeout(SNAPSHOT_WAIT, events.next()).await.ok().flatten().transpose()?;
                Ok::<_, Error>((first.map(StreamItem::into_event), events))
            };
            match opened.await {
                Ok((Some(snapshot @ Event::Task(_)), events)) => {
                    self.accept(snapshot)?;
                    if !matches!(self.source, Source::Done) {
                        self.source = Source::Live(events);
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
        let task = self.client.get_task(self.task_id.as_str()).await?;
        self.accept(task.into())
    }
}

fn cut_short() -> Error {
    Error::new(ErrorKind::Transport, "the agent closed the stream before its first event")
}
