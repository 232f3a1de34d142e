//! Engines that share a database.

use std::sync::Arc;
use std::time::Duration;

use a2akit_core::*;
use a2akit_engine::store::{Store, TaskKey};
use a2akit_engine::{Request, Turn};
use a2akit_sql::SqlOptions;
use futures_util::StreamExt;
use futures_util::future::join_all;
use sqlx::{Connection, PgConnection};
use tokio::sync::Notify;

use crate::support::*;

on_both!(
    any_replica_answers_follows_and_cancels,
    a_turn_passes_on_with_its_saved_state,
    an_absurd_id_is_not_found,
    a_finished_log_is_dropped_and_its_task_kept,
);
on_postgres!(notifications_wake_readers, many_streams_share_few_connections);

/// On SQLite nothing notifies, so this also shows that the rescan is enough.
async fn any_replica_answers_follows_and_cancels(kind: Kind) {
    let database = Database::new(kind).await;
    let (one, other) = (database.engine().await, database.engine().await);

    let paused = send(&one, "ask").await.unwrap();
    let following = subscribe(&one, &paused.id).await;
    let done = send(&other, Message::user("answer").with_task_id(&paused.id)).await.unwrap();
    assert_eq!(done.text(), "saved\0 shared answer");
    assert_eq!(gather(following).await.artifacts, done.artifacts);

    let running = submit(&one, "wait").await;
    let done = send(&other, Message::user("joined").with_task_id(&running)).await.unwrap();
    assert_eq!((done.status.state, done.text().as_str()), (TaskState::Completed, "joined"));

    let running = submit(&one, "wait").await;
    let following = subscribe(&one, &running).await;
    other.cancel_task(caller(), CancelTaskRequest::new(&running)).await.unwrap();
    assert_eq!(gather(following).await.status.state, TaskState::Canceled);
    eventually(async || one.running() == 0).await;
}

async fn a_turn_passes_on_with_its_saved_state(kind: Kind) {
    let count = |request: Request, turn: Turn| async move {
        let work = turn.start().await?;
        let (attempt, saved) = (request.attempt(), request.saved::<u32>()?);
        let mut artifact = work.resume_artifact("attempts");
        artifact.append(format!("{attempt}:{saved:?} ")).await?;
        work.save(&(attempt * 10))?;
        if attempt == 3 {
            return Ok(work.complete());
        }
        std::future::pending().await
    };
    let database = Database::new(kind).await;
    let replica =
        async || engine(database.open(SqlOptions::default()).await, agent(count).rerun(0));
    let mut owner = replica().await;
    let id = submit(&owner, "go").await;
    for parts in 1..3 {
        eventually(async || get(&owner, &id).await.unwrap().text().matches(':').count() == parts)
            .await;
        let next = replica().await;
        owner.shutdown(Duration::ZERO).await;
        owner = next;
    }
    eventually(async || get(&owner, &id).await.unwrap().status.state.is_terminal()).await;
    let task = get(&owner, &id).await.unwrap();
    assert_eq!(task.status.state, TaskState::Completed);
    assert_eq!(task.text(), "1:None 2:Some(10) 3:Some(20) ");
}

async fn an_absurd_id_is_not_found(kind: Kind) {
    let database = Database::new(kind).await;
    let engine = database.engine().await;
    for id in ["\0", "' OR ''='", &"long".repeat(500_000)] {
        assert_eq!(get(&engine, id).await.unwrap_err().kind(), ErrorKind::TaskNotFound);
    }
}

async fn a_finished_log_is_dropped_and_its_task_kept(kind: Kind) {
    let (database, mut options) = (Database::new(kind).await, SqlOptions::default());
    let engine = database.engine().await;
    let id = send(&engine, "ask").await.unwrap().id;
    let done = send(&engine, Message::user("answer").with_task_id(&id)).await.unwrap();
    // A cancel brings no snapshot, so the end of that log must stay.
    let paused = send(&engine, "ask").await.unwrap().id;
    send(&engine, Message::user("ask").with_task_id(&paused)).await.unwrap();
    let canceled =
        engine.cancel_task(caller(), CancelTaskRequest::new(&paused)).await.unwrap().value;

    options.retention.stalled_reader = Duration::ZERO;
    let store = database.open(options).await;
    for task in [done, canceled] {
        let key = TaskKey::new("", "", &task.id);
        eventually(async || {
            store.sweep().await.unwrap();
            store.read(&key, 1, 100).await.unwrap().is_none()
        })
        .await;
        assert_eq!(get(&engine, &task.id).await.unwrap(), task);
    }
}

/// Each chunk waits until the other replica has read the last. Rescans would take five minutes.
async fn notifications_wake_readers() {
    let (database, read) = (Database::new(Kind::Postgres).await, Arc::new(Notify::new()));
    let wait = read.clone();
    let in_step = move |_: Request, turn: Turn| async move {
        let work = turn.start().await?;
        let mut artifact = work.artifact("steps");
        for _ in 0..300 {
            wait.notified().await;
            artifact.append("step").await?;
        }
        Ok(work.complete())
    };
    let owner = engine(database.open(SqlOptions::default()).await, agent(in_step));
    let other = database.engine().await;
    let events = subscribe(&other, &submit(&owner, "go").await).await;
    let events = events.inspect(move |_| read.notify_one());
    assert_eq!(soon(gather(Box::pin(events))).await.artifacts[0].parts.len(), 300);
}

async fn many_streams_share_few_connections() {
    let mut database = Database::new(Kind::Postgres).await;
    let mut admin = PgConnection::connect(&database.address).await.unwrap();
    database.address.push_str("&application_name=many_streams");
    let (one, other) = (database.engine().await, database.engine().await);
    let ids = join_all((0..300).map(|_| submit(&one, "wait"))).await;
    let streams = join_all(ids.iter().map(|id| subscribe(&other, id))).await;

    // This takes the listeners' connections too, and notifications are lost with them.
    let cut = "SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity
        WHERE application_name = 'many_streams' AND query LIKE 'LISTEN%'";
    let connections =
        "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'many_streams'";
    let open: i64 = sqlx::query_scalar(connections).fetch_one(&mut admin).await.unwrap();
    assert!((4..=18).contains(&open), "{open} connections");
    soon(async { while sqlx::query(cut).fetch_all(&mut admin).await.unwrap().is_empty() {} }).await;

    join_all(
        ids.iter()
            .map(async |id| send(&one, Message::user(id.as_str()).with_task_id(id)).await.unwrap()),
    )
    .await;
    for (task, id) in join_all(streams.into_iter().map(gather)).await.into_iter().zip(ids) {
        assert_eq!((task.status.state, task.text()), (TaskState::Completed, id));
    }
}
