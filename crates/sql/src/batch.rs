//! Gathers the requests that arrive while the database is busy, so that they share its next trip.
//!
//! A batch is filled in [turns](crate::turns) and is small, so one caller's flood delays another's
//! request by little more than the batch that is under way.

use std::sync::Arc;
use std::time::Duration;

use a2akit_core::{Budget, Charge, Error, Result};
use a2akit_engine::store::TaskKey;
use parking_lot::Mutex;
use tokio::sync::{Notify, Semaphore, mpsc, oneshot};
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

use crate::db::Fault;
use crate::turns::{Party, Turns};

const BATCH_JOBS: usize = 128;
/// A batch holds no more than this, unless it is one job.
const BATCH_BYTES: u64 = 2 << 20;
/// What the waiting and running jobs may hold together. One caller gets half of it.
const QUEUE_BYTES: u64 = 128 << 20;
/// A larger job is charged only this, or it could never be admitted.
const LARGEST_CHARGE: u64 = QUEUE_BYTES / 4;
/// What a job costs beside its content.
const JOB_BYTES: u64 = 1 << 10;

/// A request, and where its answer goes.
pub(crate) struct Job<T, R> {
    pub(crate) request: T,
    reply: oneshot::Sender<Result<R>>,
    bytes: u64,
    _charge: Charge,
}

impl<T, R> Job<T, R> {
    pub(crate) fn answer(self, answer: Result<R>) {
        // First, so that the caller finds that nothing shares its data any more.
        drop(self.request);
        _ = self.reply.send(answer);
    }
}

pub(crate) fn fail<T, R>(jobs: impl IntoIterator<Item = Job<T, R>>, error: &Error) {
    for job in jobs {
        job.answer(Err(error.clone()));
    }
}

pub(crate) struct Batcher<T, R> {
    queue: Arc<Queue<T, R>>,
    budget: Budget,
    patience: Duration,
    _dispatcher: AbortOnDropHandle<()>,
}

struct Queue<T, R> {
    waiting: Mutex<Turns<Job<T, R>>>,
    arrived: Notify,
    /// Jobs have ended, and have given their bytes back.
    freed: Notify,
}

impl<T: Send + 'static, R: Send + 'static> Batcher<T, R> {
    /// Runs up to `lanes` batches at once, until this is dropped.
    ///
    /// `run` answers its jobs. It fails only if the database is away, and then so do the jobs that
    /// queued up meanwhile: each further batch of them would take as long to find that out.
    pub(crate) fn new<F>(
        lanes: usize,
        patience: Duration,
        run: impl Fn(Vec<Job<T, R>>) -> F + Send + 'static,
    ) -> Self
    where
        F: Future<Output = Result<()>> + Send + 'static,
    {
        let waiting = Mutex::default();
        let queue = Arc::new(Queue { waiting, arrived: Notify::new(), freed: Notify::new() });
        let dispatcher = AbortOnDropHandle::new(tokio::spawn(queue.clone().dispatch(lanes, run)));
        Self { queue, budget: Budget::new(QUEUE_BYTES), patience, _dispatcher: dispatcher }
    }

    /// Waits until the owner of `key` has room for `bytes`, and only then makes its request.
    pub(crate) async fn ask(
        &self,
        key: &TaskKey,
        bytes: u64,
        request: impl FnOnce() -> Result<T, Fault>,
    ) -> Result<R> {
        let bytes = bytes + JOB_BYTES;
        let charge = timeout(self.patience, self.room(key, bytes)).await.map_err(Fault::from)?;
        let (reply, answer) = oneshot::channel();
        let job = Job { request: request()?, reply, bytes, _charge: charge };
        let party = Party::of(key);
        self.queue.waiting.lock().push(party, job);
        self.queue.arrived.notify_one();
        answer.await.map_err(|_| Fault::Silent)?
    }

    async fn room(&self, key: &TaskKey, bytes: u64) -> Charge {
        let account = self.budget.account(key.tenant(), key.owner());
        loop {
            let freed = self.queue.freed.notified();
            match account.charge(bytes.min(LARGEST_CHARGE)) {
                Ok(charge) => return charge,
                Err(_) => freed.await,
            }
        }
    }
}

impl<T: Send + 'static, R: Send + 'static> Queue<T, R> {
    async fn dispatch<F>(self: Arc<Self>, lanes: usize, run: impl Fn(Vec<Job<T, R>>) -> F)
    where
        F: Future<Output = Result<()>> + Send + 'static,
    {
        let lanes = Arc::new(Semaphore::new(lanes));
        let (failed, mut failures) = mpsc::channel::<Error>(1);
        while let Ok(lane) = lanes.clone().acquire_owned().await {
            if let Ok(error) = failures.try_recv() {
                let mut doomed = std::mem::take(&mut *self.waiting.lock());
                fail(std::iter::from_fn(|| doomed.pop()), &error);
                self.freed.notify_waiters();
            }
            let mut jobs = self.take_batch();
            while jobs.is_empty() {
                self.arrived.notified().await;
                jobs = self.take_batch();
            }
            // What failed before these jobs came says nothing about them.
            _ = failures.try_recv();

            let batch = run(jobs);
            let failed = failed.clone();
            let queue = self.clone();
            tokio::spawn(async move {
                if let Err(error) = batch.await {
                    _ = failed.try_send(error);
                }
                queue.freed.notify_waiters();
                drop(lane);
            });
        }
    }

    fn take_batch(&self) -> Vec<Job<T, R>> {
        let mut waiting = self.waiting.lock();
        let mut jobs = Vec::new();
        let mut bytes = 0;
        while jobs.len() < BATCH_JOBS
            && let Some(job) = waiting.pop_if(|job| bytes == 0 || bytes + job.bytes <= BATCH_BYTES)
        {
            bytes += job.bytes;
            jobs.push(job);
        }
        jobs
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicU64, Ordering};

    use futures_util::future::{join, join_all};

    use super::{Arc, BATCH_JOBS, Batcher, Duration, Job, QUEUE_BYTES, TaskKey};

    /// Answers each job with the number of its batch, and takes a second over each batch.
    fn numbering() -> Batcher<(), u64> {
        let batches = Arc::new(AtomicU64::new(0));
        Batcher::new(1, Duration::from_secs(3600), move |jobs: Vec<Job<(), u64>>| {
            let number = batches.fetch_add(1, Ordering::Relaxed);
            async move {
                tokio::time::sleep(Duration::from_secs(1)).await;
                jobs.into_iter().for_each(|job| job.answer(Ok(number)));
                Ok(())
            }
        })
    }

    #[tokio::test(start_paused = true)]
    async fn a_flood_delays_another_caller_by_one_batch() {
        let batcher = numbering();
        let [alice, bob] = ["alice", "bob"].map(|owner| TaskKey::new("", owner, "task"));
        let flood = join_all((0..BATCH_JOBS * 20).map(|_| batcher.ask(&alice, 0, || Ok(()))));
        let late = async {
            tokio::time::sleep(Duration::from_millis(500)).await;
            batcher.ask(&bob, 0, || Ok(())).await
        };
        let (flood, late) = join(flood, late).await;
        assert_eq!(late.unwrap(), 1);
        assert!(flood.into_iter().any(|batch| batch.unwrap() >= 20));
    }

    #[tokio::test(start_paused = true)]
    async fn one_caller_fills_at_most_half_of_the_queue() {
        const BYTES: u64 = 4 << 20;
        let batcher = numbering();
        let [alice, bob] = ["alice", "bob"].map(|owner| TaskKey::new("", owner, "task"));
        let admitted = AtomicU64::new(0);
        let admit = || {
            admitted.fetch_add(BYTES, Ordering::Relaxed);
            Ok(())
        };
        let flood = join_all((0..100).map(|_| batcher.ask(&alice, BYTES, admit)));
        let late = async {
            tokio::time::sleep(Duration::from_millis(500)).await;
            assert!((BYTES..=QUEUE_BYTES / 2).contains(&admitted.load(Ordering::Relaxed)));
            batcher.ask(&bob, BYTES, || Ok(())).await
        };
        let (flood, late) = join(flood, late).await;
        assert!(late.unwrap() <= 2);
        assert!(flood.iter().all(Result::is_ok));
    }
}
