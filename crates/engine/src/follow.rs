//! A reader's cursor into a task's log. A slow reader only lags: it loses nothing and blocks no one.

use std::collections::VecDeque;
use std::sync::Arc;

use a2akit_core::{Error, ErrorKind, Event, EventStream, Result, StreamItem, Task, TaskState};
use futures_util::stream;

use crate::engine::Shared;
use crate::store::{Entry, Mark, Watch};

/// The most entries that a reader holds at once.
pub(crate) const READ_BATCH: usize = 256;

pub(crate) struct Follower {
    engine: Arc<Shared>,
    watch: Watch,
    /// The sequence number of the last entry returned.
    pub(crate) at: u64,
    ready: VecDeque<Entry>,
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
        Self { engine, watch, at, ready: VecDeque::new() }
    }

    pub(crate) async fn peek(&mut self) -> Result<&Entry> {
        while self.ready.is_empty() {
            self.ready = self.fetch().await?.into();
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
            () = self.engine.closed.cancelled() => return Err(crate::engine::shutting_down()),
        };
        if let Some(entries) = at_hand {
            return Ok(entries);
        }
        let read = self.engine.store.read(self.watch.key(), self.at, READ_BATCH).await?;
        read.filter(|entries| !entries.is_empty()).ok_or_else(|| {
            let problem = "this reader fell too far behind the task's log; get the task instead";
            Error::new(ErrorKind::Unavailable, problem)
        })
    }

    /// The finished task, if the entries at hand lead to it with no pause on the way.
    pub(crate) fn result(&self) -> Option<Task> {
        let ends = self.ready.back()?.event.state()?.is_terminal();
        let plain = ends && self.ready.iter().all(|entry| entry.mark.is_none());
        plain.then(|| self.watch.take_result())?
    }

    /// Folds the log onto `task` until a blocking send may return.
    pub(crate) async fn settle(mut self, mut task: Task, message: u64) -> Result<Task> {
        loop {
            let entry = self.next().await?;
            task = crate::store::fold(task, [&entry]);
            let answered = matches!(entry.mark, Some(Mark::Pause { read, .. }) if read >= message);
            if answered || task.status.state.is_terminal() {
                return Ok(task);
            }
        }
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
            let Entry { mut event, mark } = self.next().await?;
            // §3.1.2 allows no message after the task, so follow-ups show only in its history.
            if matches!(*event, Event::Message(_)) {
                continue;
            }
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

fn item(event: Arc<Event>, sequence: u64, last: bool) -> StreamItem {
    let last = last || event.state().is_some_and(TaskState::is_terminal);
    let mut item = StreamItem::new(event);
    (item.sequence, item.last) = (Some(sequence), last);
    item
}

/// A stream of one event, after which nothing will come.
pub(crate) fn only(event: impl Into<Event>, sequence: Option<u64>) -> EventStream {
    let mut item = StreamItem::new(event.into());
    (item.sequence, item.last) = (sequence, true);
    Box::pin(stream::iter([Ok(item)]))
}
