//! A client that reads every reply and every chunk, which h2load throws away.
//!
//! It takes a job as JSON in its one argument, and prints the figures as JSON. A wrong reply ends
//! it with the reason.

mod connection;
mod send;
mod stream;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context, Result};
use serde::Deserialize;
use tokio::task::JoinSet;

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Job {
    Send(send::Sends),
    Stream(stream::Streams),
    Hold(stream::Hold),
    Paced(stream::Paced),
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let figures = match serde_json::from_str(&std::env::args().nth(1).context("give a job")?)? {
        Job::Send(job) => job.run().await?,
        Job::Stream(job) => job.run().await?,
        Job::Hold(job) => job.run().await?,
        Job::Paced(job) => job.run().await?,
    };
    println!("{figures}");
    Ok(())
}

/// Requests that are still to be made, shared by the connections.
#[derive(Clone)]
struct Remaining(Arc<AtomicUsize>);

impl Remaining {
    fn new(count: usize) -> Self {
        Self(Arc::new(count.into()))
    }

    fn take(&self) -> bool {
        self.0.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |it| it.checked_sub(1)).is_ok()
    }
}

/// Runs `count` workers at once, and stops at the first that fails.
async fn together<T, F>(count: usize, worker: impl Fn(usize) -> F) -> Result<Vec<T>>
where
    T: Send + 'static,
    F: Future<Output = Result<Vec<T>>> + Send + 'static,
{
    let mut workers: JoinSet<_> = (0..count).map(worker).collect();
    let mut all = Vec::new();
    while let Some(done) = workers.join_next().await {
        all.extend(done??);
    }
    Ok(all)
}

/// The start of a reply, for an error message.
fn excerpt(bytes: &[u8]) -> String {
    String::from_utf8_lossy(&bytes[..bytes.len().min(300)]).into_owned()
}
