//! The short ways that a stream's commits and reads take give what the long ways do.

use std::time::Duration;

use a2akit_core::TaskState;
use a2akit_engine::store::kit::Author;
use a2akit_engine::store::{CommitError, Refusal, Store};
use a2akit_sql::{SqlOptions, SqlStore};
use futures_util::future::join_all;

use crate::support::{Database, Kind, on_both, on_postgres};

on_both!(the_tail_of_a_log_is_read_whatever_its_records, many_tails_are_read_at_once);
on_postgres!(chunks_are_stored_alike_either_way, chunks_for_a_locked_task_wait_and_are_stored_once);

async fn open(kind: Kind) -> (Database, SqlStore) {
    let database = Database::new(kind).await;
    let mut options = SqlOptions::default();
    options.fsync = false;
    let store = database.open(options).await;
    (database, store)
}

/// A running task whose log has two entries.
async fn working(store: &SqlStore, id: &str) -> Author {
    let mut author = Author::new("", "", id, "hello");
    author.status(TaskState::Working, "").commit(store).await;
    author
}

async fn append(store: &SqlStore, author: &mut Author, text: &str) {
    let commit = author.chunk(text).take_keeping_lease();
    author.store(store, commit).await.unwrap();
}

/// Each entry after `after`, as JSON.
async fn read_to_end(store: &SqlStore, author: &Author, after: usize) -> Vec<String> {
    let mut all = Vec::new();
    loop {
        let from = (after + all.len()) as u64;
        match store.read(&author.key, from, 100).await.unwrap().unwrap() {
            none if none.is_empty() => return all,
            more => all.extend(more.iter().map(|entry| serde_json::to_string(entry).unwrap())),
        }
    }
}

async fn the_tail_of_a_log_is_read_whatever_its_records(kind: Kind) {
    let (_database, store) = open(kind).await;
    let mut author = working(&store, "task").await;
    for index in 0..20 {
        let length = if index == 15 { 5000 } else { 10 };
        author.chunk(&format!("first of {index}"));
        append(&store, &mut author, &format!("{index:length$}")).await;
    }
    let log = read_to_end(&store, &author, 0).await;
    assert_eq!(log.len(), 42);
    for after in 0..=log.len() {
        assert_eq!(read_to_end(&store, &author, after).await, log[after..], "after {after}");
        let first = store.read(&author.key, after as u64, 1).await.unwrap().unwrap();
        assert_eq!(first.len(), usize::from(after < log.len()));
    }
}

/// Together they have more records than one statement returns.
async fn many_tails_are_read_at_once(kind: Kind) {
    let (_database, store) = open(kind).await;
    let write = async |id: usize| {
        let mut author = working(&store, &id.to_string()).await;
        for index in 0..25 {
            append(&store, &mut author, &format!("<{id} {index}>")).await;
        }
        author
    };
    let authors = join_all((0..100).map(write)).await;
    let tails = join_all(authors.iter().map(|author| read_to_end(&store, author, 2))).await;
    for (id, tail) in tails.iter().enumerate() {
        assert_eq!(tail.len(), 25);
        for (index, entry) in tail.iter().enumerate() {
            assert!(entry.contains(&format!("<{id} {index}>")), "{entry}");
        }
    }
}

/// There are enough of them for the outline to fall due, which only the long way can write.
async fn chunks_are_stored_alike_either_way() {
    let (database, store) = open(Kind::Postgres).await;
    let count_short_ways = "CREATE TABLE short (task BIGINT);
        CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS
        $$BEGIN INSERT INTO short SELECT new.task WHERE current_query() LIKE '%SKIP LOCKED%'; RETURN NULL; END$$;
        CREATE TRIGGER noted AFTER INSERT ON a2akit_records FOR EACH ROW EXECUTE FUNCTION note()";
    database.execute(count_short_ways).await;

    let [mut short, mut long] = [working(&store, "a").await, working(&store, "b").await];
    for _ in 0..600 {
        append(&store, &mut short, "text").await;
        long.chunk("text").commit(&store).await;
    }
    let short_ways = database.number("SELECT count(*) FROM short").await;
    assert!((590..600).contains(&short_ways), "{short_ways}");
    let layouts = "SELECT count(DISTINCT (sequence, bytes, messages, outlined, unoutlined_bytes,
        folded, unfolded_bytes, needs_compaction)) FROM a2akit_tasks";
    assert_eq!(database.number(layouts).await, 1);
    assert!(store.load(&short.key).await.unwrap().unwrap().task == *short.task);
}

async fn chunks_for_a_locked_task_wait_and_are_stored_once() {
    let (database, store) = open(Kind::Postgres).await;
    let mut author = working(&store, "task").await;
    let commit = author.chunk("text").take_keeping_lease();

    let mut locker = database.connect().await;
    locker.execute("BEGIN; SELECT 1 FROM a2akit_tasks FOR UPDATE").await.unwrap();
    let mut committing = store.commit(&commit);
    assert!(tokio::time::timeout(Duration::from_millis(200), &mut committing).await.is_err());
    locker.execute("COMMIT").await.unwrap();
    assert_eq!(committing.await.unwrap().sequence, 3);

    assert!(matches!(store.commit(&commit).await, Err(CommitError::Refused(Refusal::Moved))));
    assert_eq!(read_to_end(&store, &author, 2).await.len(), 1);
}
