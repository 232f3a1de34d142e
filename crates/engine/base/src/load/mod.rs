//! Bringing a task into memory, within its owner's share of the budget.

mod cache;
mod held;

use std::time::Duration;

use a2akit_core::{Charge, Error, ErrorKind, Event, Result, Task};

pub(crate) use self::cache::{Cached, TaskCache};
pub(crate) use self::held::{Bookmark, HeldTask};
use crate::shared::Shared;
use crate::store::{Entry, Peeked, TaskKey};

/// The most entries that a reader holds at once.
pub(crate) const READ_BATCH: usize = 256;
/// How long a caller's request waits for memory before it is refused.
pub(crate) const PATIENCE: Duration = Duration::from_secs(2);

/// A task, with the head and the private record that go with it.
pub(crate) struct Loaded {
    pub(crate) peeked: Peeked,
    pub(crate) task: HeldTask,
    pub(crate) charge: Charge,
}

impl Shared {
    /// The head of a task that its owner can see.
    pub(crate) async fn peek_listed(&self, key: &TaskKey) -> Result<Peeked> {
        let peeked = self.store.peek(key).await?.filter(|peeked| peeked.head.listed);
        peeked.ok_or_else(|| Error::task_not_found(key.id()))
    }

    /// A task that its owner can see.
    pub(crate) async fn load_listed(&self, key: &TaskKey) -> Result<Loaded> {
        let peeked = self.peek_listed(key).await?;
        self.load(key, peeked, PATIENCE).await
    }

    /// The task that answers a call which has changed it. The error is never "rate limited", which
    /// would say that nothing was done.
    pub(crate) async fn load_changed(&self, key: &TaskKey) -> Result<Task> {
        let loaded = self.load_listed(key).await.map_err(|error| {
            let (id, cause) = (key.id(), error.message());
            let problem = format!("the call was made, but {cause}; read task {id} later");
            Error::new(ErrorKind::Unavailable, problem).with_retry_after(PATIENCE)
        })?;
        Ok(loaded.task.into_recent(None))
    }

    /// The task that was just peeked at, as it was then or later.
    pub(crate) async fn load(
        &self,
        key: &TaskKey,
        peeked: Peeked,
        patience: Duration,
    ) -> Result<Loaded> {
        self.load_beside(0, key, peeked, patience).await
    }

    /// As [`load`](Self::load), for a call that holds `call_bytes` already.
    pub(crate) async fn load_beside(
        &self,
        call_bytes: u64,
        key: &TaskKey,
        peeked: Peeked,
        patience: Duration,
    ) -> Result<Loaded> {
        self.size_limits.check_call(call_bytes + peeked.head.bytes)?;
        // A first guess, so that many readers of a large task do not all load it at once.
        let mut charge = self.account(key).charge_within(peeked.head.bytes, patience).await?;
        let (peeked, mut task, mut last) = match self.catch_up_cached(key, &peeked).await? {
            Some(cached) => (peeked, cached.task, Some(cached.last)),
            None => {
                let stored = self.store.load(key).await?;
                let stored = stored.ok_or_else(|| Error::task_not_found(key.id()))?;
                (Peeked::new(stored.head, stored.progress), HeldTask::new(stored.task), None)
            }
        };
        self.size_limits.check_call(call_bytes + task.weight())?;
        charge.resize(task.weight())?;
        if self.cache.wants(&mut task) {
            let sequence = peeked.head.sequence;
            if last.is_none() {
                last = self.entry(key, sequence).await?;
            }
            if let Some(last) = last {
                let cached = Cached { task: task.clone(), sequence, last };
                self.cache.put(key, charge.account(), cached);
            }
        }
        Ok(Loaded { peeked, task, charge })
    }

    /// Takes the task from the cache, and folds in what its log has gained.
    async fn catch_up_cached(&self, key: &TaskKey, peeked: &Peeked) -> Result<Option<Cached>> {
        let wanted = peeked.head.sequence;
        let Some(mut cached) = self.cache.remove(key) else { return Ok(None) };
        if cached.sequence > wanted
            || self.entry(key, cached.sequence).await?.as_ref() != Some(&cached.last)
        {
            return Ok(None);
        }
        let mut log = LogReader::new(self, key, cached.sequence, wanted);
        while let Some(mut entries) = log.next_batch().await? {
            cached.task.extend(&entries);
            cached.last = entries.pop().unwrap_or(cached.last);
        }
        cached.sequence = wanted;
        Ok(log.is_complete().then_some(cached))
    }

    /// The task as it was at `sequence`, if its log is still there.
    pub(crate) async fn replay(
        &self,
        key: &TaskKey,
        sequence: u64,
    ) -> Result<Option<(HeldTask, Charge)>> {
        let mut task = HeldTask::default();
        let mut charge = self.account(key).empty_charge();
        let mut log = LogReader::new(self, key, 0, sequence);
        while let Some(entries) = log.next_batch().await? {
            task.extend(&entries);
            charge.resize(task.weight())?;
        }
        Ok(log.is_complete().then_some((task, charge)))
    }

    /// The context of a task that has not ended, without loading the task.
    pub(crate) async fn context_id(&self, key: &TaskKey) -> Result<String> {
        match self.entry(key, 1).await?.as_ref().map(Entry::event) {
            Some(Event::Task(task)) => Ok(task.context_id.clone()),
            _ => Err(Error::task_not_found(key.id())),
        }
    }

    pub(crate) async fn entry(&self, key: &TaskKey, sequence: u64) -> Result<Option<Entry>> {
        let entries = self.store.read(key, sequence.saturating_sub(1), 1).await?;
        Ok(entries.and_then(|entries| entries.into_iter().next()))
    }
}

/// Reads a stretch of a log that is known to be stored, a batch at a time.
pub(crate) struct LogReader<'a> {
    engine: &'a Shared,
    key: &'a TaskKey,
    at: u64,
    end: u64,
}

impl<'a> LogReader<'a> {
    /// The entries after sequence number `after`, up to `end`.
    pub(crate) fn new(engine: &'a Shared, key: &'a TaskKey, after: u64, end: u64) -> Self {
        Self { engine, key, at: after, end }
    }

    /// `None` at the end, or if the log is gone.
    pub(crate) async fn next_batch(&mut self) -> Result<Option<Vec<Entry>>> {
        if self.is_complete() {
            return Ok(None);
        }
        let limit = READ_BATCH.min((self.end - self.at) as usize);
        let entries = self.engine.store.read(self.key, self.at, limit).await?.unwrap_or_default();
        self.at += entries.len() as u64;
        Ok((!entries.is_empty()).then_some(entries))
    }

    pub(crate) fn is_complete(&self) -> bool {
        self.at >= self.end
    }
}
