//! How streams share a store whose commits of chunks take 10 ms.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use futures_util::future::{join, join_all};

use super::support::*;

const CHUNKS: usize = 80;

/// Writes for 400 ms.
async fn stream(_: Request, turn: Turn) -> crate::Result<Outcome> {
    let work = turn.start().await?;
    let mut artifact = work.artifact("out");
    for _ in 0..CHUNKS {
        artifact.append("x").await?;
        pass(0.005).await;
    }
    artifact.finish().await?;
    Ok(work.complete())
}

fn slow_store() -> (Arc<Link>, Sender) {
    let link = Arc::new(Link { chunks_take: Duration::from_millis(10), ..Link::default() });
    let sender = Sender::of(&replica(agent(stream), &link));
    (link, sender)
}

async fn run_streams(sender: &Sender, count: usize) {
    for task in join_all((0..count).map(|_| sender.send("go"))).await {
        assert_eq!((task.status.state, task.text()), (Completed, "x".repeat(CHUNKS)));
    }
}

fn commits_of(link: &Link, owner: &str) -> usize {
    link.chunk_commits.lock().iter().filter(|key| key.owner() == owner).count()
}

#[tokio::test(start_paused = true)]
async fn sixteen_streams_commit_as_often_as_the_store_allows() {
    let (link, sender) = slow_store();
    run_streams(&sender.subject("few"), 16).await;
    assert!(commits_of(&link, "few") >= 16 * 38, "{}", commits_of(&link, "few"));
}

#[tokio::test(start_paused = true)]
async fn a_crowd_of_streams_rests_between_commits_and_another_caller_does_not() {
    let (link, sender) = slow_store();
    let [crowd, other] = ["crowd", "other"].map(|name| sender.clone().subject(name));
    join(run_streams(&crowd, 200), run_streams(&other, 1)).await;
    // A turn does not rest after a commit that began among 16 or fewer.
    assert!(commits_of(&link, "crowd") < 200 * 20, "{}", commits_of(&link, "crowd"));
    assert!(commits_of(&link, "other") >= 38, "{}", commits_of(&link, "other"));
}

#[tokio::test(start_paused = true)]
async fn one_caller_has_at_most_256_commits_under_way() {
    let (link, sender) = slow_store();
    run_streams(&sender, 600).await;
    assert_eq!(link.most_chunk_commits_at_once.load(SeqCst), 256);
}
