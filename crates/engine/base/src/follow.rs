//! A reader's cursor into a task's log. A slow reader only lags: it loses nothing and blocks no one.

use std::collections::VecDeque;
use std::sync::Arc;

use a2akit_core::{
    Charge, Error, ErrorKind, Event, EventStream, Result, SendMessageResponse, StreamItem, Task,
    TaskState, Weight,
};
use futures_util::stream;

use crate::load::READ_BATCH;
use crate::shared::{Shared, shutting_down};
use crate::store::{Entry, Mark, Note, Watch, fold_into};

/// Entries that weigh less than this are part of what the reader's connection costs.
const CHARGED_BYTES: u64 = 16 << 10;
/// A waiting sender's copy of its task may take one part in this many of the budget. A larger
/// one would take the room that the turn needs.
const BUDGET_PARTS: u64 = 16;

pub(crate) struct Follower {
    engine: Arc<Shared>,
    watch: Watch,
    /// The sequence number of the last entry returned.
    pub(crate) at: u64,
    ready: VecDeque<Entry>,
    ready_charge: Option<Charge>,
    /// How many entries to ask the store for. It is small while memory is short.
    batch: usize,
}

/// Where a stream or a wait ends, besides at a terminal state.
#[derive(Clone, Copy)]
pub(crate) enum Until {
    Terminal,
    /// At the first pause after this follow-up message was read; 0 is the task's first message.
    Answered(u64),
}

impl Follower {
    pub(crate) fn new(engine: Arc<Shared>, watch: Watch, at: u64) -> Self {
        Self { engine, watch, at, ready: VecDeque::new(), ready_charge: None, batch: READ_BATCH }
    }

    pub(crate) async fn peek(&mut self) -> Result<&Entry> {
        while self.ready.is_empty() {
            self.ready_charge = None;
            let entries = self.fetch().await?;
            self.keep(entries);
        }
        Ok(&self.ready[0])
    }

    pub(crate) async fn next(&mut self) -> Result<Entry> {
        loop {
            if let Some(entry) = self.ready.pop_front() {
                self.at += 1;
                return Ok(entry);
            }
            self.peek().await?;
        }
    }

    async fn fetch(&mut self) -> Result<Vec<Entry>> {
        let at_hand = tokio::select! {
            biased;
            news = self.watch.beyond(self.at) => news?,
            () = self.engine.closed.cancelled() => return Err(self.left_behind()),
        };
        if let Some(entries) = at_hand {
            return Ok(entries);
        }
        let read = self.engine.store.read(self.watch.key(), self.at, self.batch).await?;
        read.filter(|entries| !entries.is_empty()).ok_or_else(|| {
            let problem = "this reader fell too far behind the task's log; get the task instead";
            Error::new(ErrorKind::Unavailable, problem)
        })
    }

    /// Names the task, so that a sender can tell this from a refusal and does not send again.
    fn left_behind(&self) -> Error {
        let (cause, id) = (shutting_down(), self.watch.key().id());
        let problem = format!("{}; task {id} may go on, so read it later", cause.message());
        Error::new(cause.kind(), problem)
    }

    /// Keeps entries for a reader who may be slow to take them. With no memory for that, it keeps
    /// only the next one, and the rest are read again.
    fn keep(&mut self, mut entries: Vec<Entry>) {
        let waiting = entries.iter().skip(1).map(Entry::weight).sum();
        self.batch = READ_BATCH.min(self.batch * 2);
        if waiting >= CHARGED_BYTES {
            self.ready_charge = self.engine.account(self.watch.key()).charge(waiting).ok();
            if self.ready_charge.is_none() {
                entries.truncate(1);
                self.batch = 1;
            }
        }
        self.ready = entries.into();
    }

    /// The finished task, if the entries at hand lead to it with no pause on the way.
    pub(crate) fn result(&self) -> Option<Task> {
        let ends = self.ready.back()?.event.state()?.is_terminal();
        let plain = ends && self.ready.iter().all(Entry::is_plain);
        plain.then(|| self.watch.take_result())?
    }

    /// Folds the log onto `first`, which is the task as of this cursor, until the sender of message
    /// number `message` has its answer.
    pub(crate) async fn settle(
        mut self,
        first: Arc<Event>,
        message: u64,
    ) -> Result<SendMessageResponse> {
        let mut copy = TaskCopy::unless_too_large(first, &self)?;
        loop {
            let entry = self.next().await?;
            if let Some(answer) = direct_answer(&entry).filter(|_| message == 0) {
                return answer;
            }
            if !ends_wait(&entry, message) {
                copy = copy.and_then(|copy| copy.fold_if_room(&entry));
                continue;
            }
            let Some(TaskCopy { mut task, .. }) = copy else { break };
            fold_into(&mut task, &entry);
            return Ok(task.into());
        }
        // A sender who had no room for a copy gets the task at the end.
        if let Some(task) = self.watch.take_result() {
            return Ok(task.into());
        }
        Ok(Box::pin(self.engine.load_changed(self.watch.key())).await?.into())
    }

    /// `first`, which is the task as of this cursor, and then every later event.
    pub(crate) fn stream(self, first: Arc<Event>, until: Until) -> EventStream {
        let first = item(first, self.at, false);
        let rest = stream::unfold((!first.last).then_some(self), move |follower| async move {
            let mut follower = follower?;
            let next = follower.next_item(until).await;
            let more = next.as_ref().is_ok_and(|item| !item.last);
            Some((next, more.then_some(follower)))
        });
        Box::pin(stream::StreamExt::chain(stream::iter([Ok(first)]), rest))
    }

    async fn next_item(&mut self, until: Until) -> Result<StreamItem> {
        loop {
            let entry = self.next().await?;
            // §3.1.2 allows no message after the task, so follow-ups show only in its history.
            if entry.is_message() || entry.is_silent() {
                continue;
            }
            let Entry { mut event, mark, .. } = entry;
            let answered = match (until, mark) {
                (Until::Answered(message), Some(Mark::Pause { read, alive })) => {
                    // Clients stop at a pause, but this one ends the turn of an earlier message,
                    // and the same commit goes back to work.
                    if read < message
                        && !alive
                        && let Event::StatusUpdate(update) = Arc::make_mut(&mut event)
                    {
                        update.status.state = TaskState::Working;
                    }
                    read >= message && !alive
                }
                _ => false,
            };
            return Ok(item(event, self.at, answered));
        }
    }
}

/// A waiting sender's own copy of its task.
struct TaskCopy {
    task: Task,
    weight: u64,
    most_weight: u64,
    charge: Charge,
}

impl TaskCopy {
    fn unless_too_large(first: Arc<Event>, follower: &Follower) -> Result<Option<Self>> {
        let most_weight = follower.engine.settings.budget.limit() / BUDGET_PARTS;
        let weight = first.weight();
        if weight > most_weight {
            return Ok(None);
        }
        let mut charge = follower.engine.account(follower.watch.key()).empty_charge();
        charge.force(weight);
        Ok(Some(Self { task: beginning(first)?, weight, most_weight, charge }))
    }

    /// Gives up the copy if there is no room for the entry.
    fn fold_if_room(mut self, entry: &Entry) -> Option<Self> {
        self.weight += entry.folded_weight();
        let has_grown = self.weight > self.charge.bytes() + CHARGED_BYTES;
        if has_grown && (self.weight > self.most_weight || self.charge.resize(self.weight).is_err())
        {
            return None;
        }
        fold_into(&mut self.task, entry);
        Some(self)
    }
}

/// Whether the sender of message number `message` has its answer with this entry.
fn ends_wait(entry: &Entry, message: u64) -> bool {
    let answered = matches!(entry.mark, Some(Mark::Pause { read, .. }) if read >= message);
    answered || entry.state().is_some_and(TaskState::is_terminal)
}

pub(crate) fn beginning(first: Arc<Event>) -> Result<Task> {
    match Arc::unwrap_or_clone(first) {
        Event::Task(task) => Ok(task),
        _ => Err(Error::new(ErrorKind::Internal, "the task's log has no beginning")),
    }
}

/// The reply or the error in an entry that ends a task which its executor never started.
pub(crate) fn direct_answer(entry: &Entry) -> Option<Result<SendMessageResponse>> {
    match (entry.note(), entry.mark) {
        (Some(Note::Refused(error)), _) => Some(Err(error.into())),
        (Some(Note::Replied), _) | (_, Some(Mark::Reply)) => {
            let mut reply = entry.event.status()?.message.clone()?;
            reply.task_id = None;
            Some(Ok(reply.into()))
        }
        _ => None,
    }
}

fn item(event: Arc<Event>, sequence: u64, last: bool) -> StreamItem {
    let last = last || event.state().is_some_and(TaskState::is_terminal);
    let mut item = StreamItem::new(event);
    item.sequence = Some(sequence);
    item.last = last;
    item
}

/// A stream of one event, after which nothing will come.
pub(crate) fn only(event: impl Into<Event>, sequence: Option<u64>) -> EventStream {
    let mut item = StreamItem::new(event.into());
    item.sequence = sequence;
    item.last = true;
    Box::pin(stream::iter([Ok(item)]))
}
