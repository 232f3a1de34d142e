//! What the stores write and read is in proportion to the work. These tests count, and time nothing.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use a2akit_core::{Message, TaskState, split};
use a2akit_engine::store::kit::Author;
use a2akit_engine::store::{Query, Queue, Store};
use a2akit_sql::{SqlOptions, SqlStore};
use futures_util::future::join_all;
use sqlx::sqlite::SqlitePoolOptions;

use crate::support::{Database, Kind, eventually, on_both};

on_both!(
    ten_times_the_turns_write_ten_times_the_bytes,
    a_list_reads_only_what_it_returns,
    a_canceled_task_is_read_without_its_log,
    large_artifacts_are_never_written_as_one_record,
);

fn quick() -> SqlOptions {
    let mut options = SqlOptions::default();
    options.fsync = false;
    options
}

/// Makes the database note the size of every body that is written, in the table `written`.
async fn count_writes(database: &Database, kind: Kind) {
    let note = "INSERT INTO written VALUES (length(new.body));";
    let mut sql = String::from("CREATE TABLE written (bytes BIGINT);");
    if kind == Kind::Postgres {
        sql += &format!(
            "CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN {note} RETURN NULL; END';"
        );
    }
    for table in ["a2akit_records", "a2akit_messages"] {
        for change in ["INSERT", "UPDATE"] {
            let action = match kind {
                Kind::Postgres => "EXECUTE FUNCTION note()".into(),
                Kind::Sqlite => format!("BEGIN {note} END"),
            };
            sql += &format!(
                "CREATE TRIGGER {table}_{change} AFTER {change} ON {table} FOR EACH ROW {action};"
            );
        }
    }
    database.execute(&sql).await;
}

async fn ten_times_the_turns_write_ten_times_the_bytes(kind: Kind) {
    let database = Database::new(kind).await;
    let store = database.open(quick()).await;
    count_writes(&database, kind).await;
    let written = async || database.number("SELECT CAST(sum(bytes) AS BIGINT) FROM written").await;

    let mut author = Author::new("", "", "task", "hello");
    author.converse(&store, 100).await;
    let short = written().await;
    author.converse(&store, 900).await;
    let long = written().await;
    assert!(long <= 15 * short && long <= 1000 * 8000, "{short} and {long} bytes");
    assert!(store.load(&author.key).await.unwrap().unwrap().task == *author.task);
}

/// Every large record is made unreadable, so a list that touched one would fail.
async fn a_list_reads_only_what_it_returns(kind: Kind) {
    let database = Database::new(kind).await;
    let store = database.open(quick()).await;
    let large = "x".repeat(100_000);
    let mut wanted = Vec::new();
    for state in
        [TaskState::Working, TaskState::InputRequired, TaskState::Completed, TaskState::Canceled]
    {
        let mut author = Author::new("", "", &state.to_string(), &large);
        author.status(TaskState::Working, "").commit(&store).await;
        author.chunk(&large).commit(&store).await;
        author.event(Message::user(large.as_str())).chunk(&large).commit(&store).await;
        author.status(state, "the last word");
        match state {
            TaskState::Completed => author.end_turn(&store).await,
            _ => author.commit(&store).await,
        };
        wanted.insert(0, split::excerpt(&author.task, 1, false));
    }
    database.compacted().await;
    for table in ["a2akit_records", "a2akit_messages"] {
        let spoil = "SET body = substr(body, 1, 50000) WHERE length(body) > 50000";
        database.execute(&format!("UPDATE {table} {spoil}")).await;
    }

    let mut query = Query::default();
    query.limit = 9;
    let page = store.list_recent(&query, 1).await.unwrap();
    assert_eq!(page.tasks.into_iter().map(|(_, task)| task).collect::<Vec<_>>(), wanted);
    assert!(store.list_recent(&query, 2).await.is_err());
}

async fn a_canceled_task_is_read_without_its_log(kind: Kind) {
    let database = Database::new(kind).await;
    let store = database.open(quick()).await;
    let mut author = Author::new("", "", "task", "hello");
    author.status(TaskState::Working, "").commit(&store).await;
    // Enough records that the outline moves past them, although none changes it.
    for _ in 0..1100 {
        author.chunk("token ").commit(&store).await;
    }
    assert!(database.number("SELECT sequence - outlined FROM a2akit_tasks").await < 600);
    author.status(TaskState::Canceled, "").commit(&store).await;
    eventually(async || database.number("SELECT sequence - folded FROM a2akit_tasks").await == 0)
        .await;
    database.execute("DELETE FROM a2akit_records WHERE place > 0").await;
    assert_eq!(store.load(&author.key).await.unwrap().unwrap().task, *author.task);
}

async fn large_artifacts_are_never_written_as_one_record(kind: Kind) {
    let database = Database::new(kind).await;
    let mut options = quick();
    options.retention.stalled_reader = Duration::ZERO;
    let store = database.open(options).await;
    // 1.5 MB as JSON.
    let chunk = "\0".repeat(250_000);
    for state in [TaskState::Completed, TaskState::Canceled] {
        let mut author = Author::new("", "", &state.to_string(), "hello");
        author.chunk("folded").status(TaskState::InputRequired, &"?".repeat(70_000));
        author.end_turn(&store).await;
        author.status(TaskState::Working, "").commit(&store).await;
        for _ in 0..6 {
            author.chunk(&chunk).commit(&store).await;
        }
        author.status(state, "the last word");
        match state {
            TaskState::Completed => author.end_turn(&store).await,
            _ => author.commit(&store).await,
        };
        database.compacted().await;
        store.sweep().await.unwrap();
        assert!(store.load(&author.key).await.unwrap().unwrap().task == *author.task);
    }
    let largest = "SELECT CAST(max(length(body)) AS BIGINT) FROM a2akit_records";
    assert!(database.number(largest).await < 2_000_000);
    assert_eq!(database.number("SELECT count(untrimmed) FROM a2akit_tasks").await, 0);
}

/// A store on one SQLite connection, whose work is counted.
struct Metered {
    store: SqlStore,
    /// The instructions that SQLite has run.
    steps: Arc<AtomicU64>,
    /// The transactions that have written.
    commits: Arc<AtomicU64>,
}

impl Metered {
    async fn new(database: &Database) -> Self {
        let address = format!("{}?mode=rwc", database.address);
        let pool = SqlitePoolOptions::new().max_connections(1).connect(&address).await.unwrap();
        let [steps, commits] = [(); 2].map(|()| Arc::new(AtomicU64::new(0)));
        let counting = |counter: &Arc<AtomicU64>| {
            let counter = counter.clone();
            move || {
                counter.fetch_add(1, Ordering::Relaxed);
                true
            }
        };
        {
            let mut connection = pool.acquire().await.unwrap();
            let mut handle = connection.lock_handle().await.unwrap();
            handle.set_progress_handler(1, counting(&steps));
            handle.set_commit_hook(counting(&commits));
        }
        Self { store: SqlStore::from_sqlite_pool(pool, quick()).await.unwrap(), steps, commits }
    }
}

#[tokio::test]
async fn asking_for_tenants_costs_nothing_for_their_tasks() {
    const TASKS: u64 = 2000;
    let database = Database::new(Kind::Sqlite).await;
    let Metered { store, steps, .. } = Metered::new(&database).await;
    join_all((0..TASKS).map(async |id| {
        Author::new(["a", "b"][id as usize % 2], &id.to_string(), "task", "").commit(&store).await
    }))
    .await;
    for (change, overdue) in [("expires", 0), ("0", 2)] {
        database.execute(&format!("UPDATE a2akit_tasks SET expires = {change}")).await;
        steps.store(0, Ordering::Relaxed);
        assert_eq!(store.queued_tenants().await.unwrap().len(), 2);
        assert_eq!(store.overdue_tenants().await.unwrap().len(), overdue);
        assert_eq!(store.queued("a", 2).await.unwrap().len(), 2);
        let steps = steps.load(Ordering::Relaxed);
        assert!((1..TASKS).contains(&steps), "{steps} steps");
    }
}

#[tokio::test]
async fn cursor_updates_share_transactions() {
    let database = Database::new(Kind::Sqlite).await;
    let Metered { store, commits, .. } = Metered::new(&database).await;
    for id in 0..16 {
        let mut author = Author::new("", "", &id.to_string(), "");
        for hook in 0..16 {
            author.webhook(&hook.to_string()).chunk("news").commit(&store).await;
        }
    }
    let hour = Duration::from_secs(3600);
    let claimed = store.claim_deliveries(999, hour, Duration::ZERO).await.unwrap();
    commits.store(0, Ordering::Relaxed);
    let updates =
        join_all(claimed.iter().map(|delivery| store.update_delivery(delivery, hour, true)));
    assert_eq!(updates.await.into_iter().filter(|held| *held.as_ref().unwrap()).count(), 256);
    let commits = commits.load(Ordering::Relaxed);
    assert!((1..=8).contains(&commits), "{commits} transactions");
}
