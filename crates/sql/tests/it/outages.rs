//! A database that is full, locked, away or silent.

use std::sync::Arc;
use std::time::Duration;

use a2akit_core::*;
use a2akit_engine::store::Store;
use a2akit_engine::{Agent, Engine, Request, Settings, Turn};
use a2akit_sql::{SqlOptions, SqlStore};
use futures_util::future::join_all;
use sqlx::{Connection, Executor, SqliteConnection};
use tokio::sync::Notify;

use crate::relay::{Mode, Relay};
use crate::support::*;

on_both!(one_bad_commit_spares_its_neighbours);
on_postgres!(
    service_returns_with_the_database,
    a_commit_whose_reply_is_lost_counts_once,
    a_frozen_replica_gives_up_its_locks,
    an_owner_keeps_its_task_through_an_outage_within_its_lease,
    an_outage_past_the_lease_stops_the_executor_and_fails_its_task,
);

fn impatient() -> SqlOptions {
    let mut options = SqlOptions::default();
    options.timeout = Duration::from_secs(2);
    options
}

async fn through(relay: &Relay) -> SqlStore {
    SqlStore::open_with(&relay.address, impatient()).await.unwrap()
}

fn assert_unavailable<T: std::fmt::Debug>(result: Result<T>, message: &str) {
    let error = result.unwrap_err();
    assert_eq!((error.kind(), error.message()), (ErrorKind::Unavailable, message));
}

async fn one_bad_commit_spares_its_neighbours(kind: Kind) {
    let database = Database::new(kind).await;
    let engine = database.engine().await;
    let refuse_large = match kind {
        Kind::Postgres => "ALTER TABLE a2akit_records ADD CHECK (length(body) < 5000)",
        Kind::Sqlite => {
            "CREATE TRIGGER small BEFORE INSERT ON a2akit_records WHEN length(new.body) >= 5000
            BEGIN SELECT raise(ABORT, 'too large'); END"
        }
    };
    database.execute(refuse_large).await;
    let texts: Vec<_> =
        (0..100).map(|at| "x".repeat(if at % 10 == 5 { 5000 } else { 1 })).collect();
    let results = join_all(texts.iter().map(|text| send(&engine, text.as_str()))).await;
    for (text, result) in texts.iter().zip(results) {
        let completed = result.is_ok_and(|task| task.status.state == TaskState::Completed);
        assert_eq!(completed, text.len() == 1);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_full_file_loses_nothing_and_serves_again_when_there_is_room() {
    let (database, mut options) = (Database::new(Kind::Sqlite).await, SqlOptions::default());
    options.max_file_bytes = Some(512 << 10);
    let engine = engine(database.open(options).await, agent(execute));
    let (text, mut acknowledged) = ("x".repeat(20_000), Vec::new());
    let refusal = loop {
        assert!(acknowledged.len() < 100, "the file never filled");
        match send(&engine, text.as_str()).await {
            Ok(task) => acknowledged.push(task),
            Err(error) => break Err::<(), _>(error),
        }
    };
    assert_unavailable(refusal, "the task store is full");
    assert_unavailable(engine.ready().await, "the task store is full");
    for task in &acknowledged {
        assert_eq!(&get(&engine, &task.id).await.unwrap(), task);
    }

    (options.retention.finished_tasks, options.retention.stalled_reader) = (0, Duration::ZERO);
    database.open(options).await.sweep().await.unwrap();
    eventually(async || engine.ready().await.is_ok()).await;
    assert_eq!(send(&engine, text.as_str()).await.unwrap().text(), text);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_locked_file_is_unavailable_until_it_is_released() {
    let database = Database::new(Kind::Sqlite).await;
    let engine = engine(database.open(impatient()).await, agent(execute));
    let task = send(&engine, "before").await.unwrap();
    let mut other = SqliteConnection::connect(&database.address).await.unwrap();
    other.execute("BEGIN IMMEDIATE").await.unwrap();
    assert_unavailable(send(&engine, "during").await, "the task store is unavailable");
    assert_unavailable(engine.ready().await, "the task store is unavailable");
    assert_eq!(get(&engine, &task.id).await.unwrap(), task);
    other.execute("COMMIT").await.unwrap();
    eventually(async || engine.ready().await.is_ok()).await;
    assert_eq!(send(&engine, "after").await.unwrap().text(), "after");
}

async fn service_returns_with_the_database() {
    let relay = Relay::to(&Database::new(Kind::Postgres).await.address).await;
    let engine = engine(through(&relay).await, agent(execute).concurrency(5000, 0));
    for mode in [Mode::Down, Mode::Frozen] {
        let task = send(&engine, "before").await.unwrap();
        relay.set(mode);
        for result in join_all((0..2000).map(|_| send(&engine, "during"))).await {
            assert_unavailable(result, "the task store is unavailable");
        }
        assert_unavailable(get(&engine, &task.id).await, "the task store is unavailable");
        eventually(async || engine.ready().await.is_err()).await;

        relay.set(Mode::Working);
        eventually(async || engine.ready().await.is_ok() && send(&engine, "after").await.is_ok())
            .await;
        eventually(async || get(&engine, &task.id).await.is_ok_and(|it| it == task)).await;
    }
}

async fn a_commit_whose_reply_is_lost_counts_once() {
    let (database, go) = (Database::new(Kind::Postgres).await, Arc::new(Notify::new()));
    let (relay, wait) = (Relay::to(&database.address).await, go.clone());
    let count = move |_: Request, turn: Turn| async move {
        let work = turn.start().await?;
        wait.notified().await;
        let mut artifact = work.artifact("count");
        for number in 0..5 {
            artifact.append(number.to_string()).await?;
            work.flush().await?;
        }
        Ok(work.complete())
    };
    let owner = engine(through(&relay).await, agent(count));
    let id = submit(&owner, "go").await;
    let events = subscribe(&owner, &id).await;
    relay.set(Mode::LosesCommitReplies);
    go.notify_one();
    let task = gather(events).await;
    assert_eq!((task.status.state, task.text().as_str()), (TaskState::Completed, "01234"));
    assert_eq!(relay.struck(), 6);
    assert_eq!(get(&database.engine().await, &id).await.unwrap(), task);
}

async fn a_frozen_replica_gives_up_its_locks() {
    let database = Database::new(Kind::Postgres).await;
    let (relay, other) = (Relay::to(&database.address).await, database.engine().await);
    let frozen = engine(through(&relay).await, agent(execute));
    let id = send(&other, "ask").await.unwrap().id;
    relay.set(Mode::FreezesBeforeCommit);
    let answer = async {
        eventually(async || relay.struck() > 0).await;
        send(&other, Message::user("answer").with_task_id(&id)).await
    };
    let (canceled, done) =
        tokio::join!(frozen.cancel_task(caller(), CancelTaskRequest::new(&id)), answer);
    assert_eq!(canceled.err().unwrap().kind(), ErrorKind::Unavailable);
    assert_eq!(done.unwrap().status.state, TaskState::Completed);
}

async fn replica_through(relay: &Relay, agent: Agent, lease: Duration) -> Engine {
    let mut settings = Settings::default();
    settings.lease = lease;
    Engine::with_store(agent, Arc::new(SqlStore::open(&relay.address).await.unwrap()), settings)
}

async fn an_owner_keeps_its_task_through_an_outage_within_its_lease() {
    let relay = Relay::to(&Database::new(Kind::Postgres).await.address).await;
    let owner = replica_through(&relay, agent(execute), Duration::from_secs(18)).await;
    let id = submit(&owner, "wait").await;
    relay.set(Mode::Down);
    // Long enough to miss the first renewal.
    tokio::time::sleep(Duration::from_secs(7)).await;
    relay.set(Mode::Working);
    eventually(async || owner.ready().await.is_ok() && get(&owner, &id).await.is_ok()).await;
    let done = send(&owner, Message::user("alive").with_task_id(&id)).await.unwrap();
    assert_eq!((done.status.state, done.text().as_str()), (TaskState::Completed, "alive"));
}

async fn an_outage_past_the_lease_stops_the_executor_and_fails_its_task() {
    let relay = Relay::to(&Database::new(Kind::Postgres).await.address).await;
    let stopped = Arc::new(Notify::new());
    let tell = stopped.clone();
    let hold = move |_: Request, turn: Turn| async move {
        let work = turn.start().await?;
        work.canceled().await;
        tell.notify_one();
        Ok(work.complete())
    };
    let owner = replica_through(&relay, agent(hold), Duration::from_secs(4)).await;
    let id = submit(&owner, "go").await;
    relay.set(Mode::Down);
    soon(stopped.notified()).await;
    relay.set(Mode::Working);
    let has_failed = |task: Task| task.status.state == TaskState::Failed;
    eventually(async || get(&owner, &id).await.is_ok_and(has_failed)).await;
}
