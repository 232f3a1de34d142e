//! Gathers the requests that arrive while the database is busy, so that they share its next trip.

use std::sync::Arc;
use std::time::Duration;

use a2akit_core::{Error, Result};
use tokio::sync::{Semaphore, mpsc, oneshot};

use crate::db::Fault;

const QUEUE: usize = 4096;
const BATCH: usize = 512;

/// A request, and where its answer goes.
pub(crate) type Job<T, R> = (T, oneshot::Sender<Result<R>>);

pub(crate) struct Batcher<T, R> {
    queue: mpsc::Sender<Job<T, R>>,
    patience: Duration,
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
        let (queue, mut waiting) = mpsc::channel(QUEUE);
        let (failed, mut failures) = mpsc::channel::<Error>(1);
        let lanes = Arc::new(Semaphore::new(lanes));
        tokio::spawn(async move {
            while let Ok(lane) = lanes.clone().acquire_owned().await {
                let mut jobs = Vec::new();
                if let Ok(error) = failures.try_recv() {
                    jobs.extend((0..waiting.len()).map_while(|_| waiting.try_recv().ok()));
                    fail(jobs.drain(..), &error);
                }
                if waiting.recv_many(&mut jobs, BATCH).await == 0 {
                    return;
                }
                // What failed before these jobs came says nothing about them.
                _ = failures.try_recv();
                let (batch, failed) = (run(jobs), failed.clone());
                tokio::spawn(async move {
                    if let Err(error) = batch.await {
                        _ = failed.try_send(error);
                    }
                    drop(lane);
                });
            }
        });
        Self { queue, patience }
    }

    pub(crate) async fn ask(&self, request: T) -> Result<R> {
        let (reply, answer) = oneshot::channel();
        let queued = self.queue.send_timeout((request, reply), self.patience).await;
        queued.map_err(|_| Fault::Silent)?;
        answer.await.map_err(|_| Fault::Silent)?
    }
}

pub(crate) fn fail<T, R>(jobs: impl IntoIterator<Item = Job<T, R>>, error: &Error) {
    for (_, reply) in jobs {
        _ = reply.send(Err(error.clone()));
    }
}
