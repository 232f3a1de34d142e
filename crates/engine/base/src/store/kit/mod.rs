//! The checks that every [`Store`] must pass. They need the feature `test-kit`.
//!
//! ```
//! # use a2akit_engine_base as a2akit_engine;
//! use a2akit_engine::store::{MemoryStore, kit};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() {
//! kit::run(async |retention| MemoryStore::new(retention)).await;
//! # }
//! ```

mod author;
mod commits;
mod listing;
mod oversight;
mod queue;
mod retention;
mod strict;
mod webhooks;

use std::sync::Arc;
use std::time::Duration;

use a2akit_core::*;

use super::*;
use crate::run::status_entry;

#[doc(hidden)]
pub use self::author::Author;

/// Runs each check on a store of its own.
macro_rules! check {
    ($open:ident, $retention:expr => $($check:path),+) => {$(
        println!("checking {}", stringify!($check));
        $check(&$open($retention).await).await;
    )+};
}

/// Runs every check, and panics at the first that fails. It takes a few seconds.
///
/// The checks of an optional ability pass for a store that lacks it.
///
/// `open` makes an empty store with the given retention, once for each check.
pub async fn run<S: Store>(mut open: impl AsyncFnMut(Retention) -> S) {
    let prompt = Retention { stalled_reader: Duration::ZERO, ..Retention::default() };
    check!(open, Retention::default() =>
        commits::a_task_is_the_fold_of_its_log,
        commits::a_read_begins_anywhere,
        commits::a_refused_commit_stores_nothing,
        commits::one_of_many_rivals_wins,
        commits::many_tasks_commit_at_once,
        commits::callers_are_kept_apart,
        commits::any_text_survives,
        commits::leases_run_out_unless_renewed,
        listing::pages_hold_each_match_once,
        listing::a_recent_list_has_the_last_messages,
        listing::totals_follow_changes_of_state,
        oversight::a_search_pages_across_callers,
        oversight::workloads_and_usage_follow_commits,
        oversight::a_cursor_shows_its_last_error,
        oversight::the_audit_log_is_paged,
        oversight::an_erasure_takes_one_callers_data,
        queue::queued_tasks_are_found_by_tenant,
        queue::overdue_tasks_come_in_turns,
        queue::pending_deliveries_are_counted,
        webhooks::a_task_takes_no_more_than_its_limit,
        webhooks::configs_are_kept_by_id,
        webhooks::one_claim_holds_a_webhook,
        webhooks::retries_wait_their_turn
    );
    check!(open, Retention { finished_tasks: 2, ..prompt } =>
        retention::the_oldest_finished_tasks_go,
        retention::a_pending_webhook_keeps_its_task
    );
    check!(open, Retention { age: Some(Duration::from_millis(50)), ..prompt } =>
        retention::old_tasks_go_with_their_context
    );
    check!(open, Retention { finished_tasks: 0, ..Retention::default() } =>
        retention::a_reader_keeps_its_log
    );
}

/// As [`run`], for the bounds and the fairness that this workspace's own stores promise.
#[doc(hidden)]
pub async fn run_strict<S: Store>(mut open: impl AsyncFnMut(Retention) -> S) {
    check!(open, Retention::default() =>
        strict::every_excerpt_is_exact_whatever_was_committed,
        strict::a_page_is_bounded_in_bytes,
        strict::reads_are_bounded_in_bytes,
        strict::the_last_places_for_webhooks_are_all_taken,
        strict::deliveries_are_claimed_in_turns
    );
    let few =
        Retention { finished_tasks: 32, stalled_reader: Duration::ZERO, ..Retention::default() };
    check!(open, few =>
        strict::a_flood_pushes_out_only_its_own_tasks,
        strict::among_light_callers_the_oldest_task_goes
    );
}

const LEASE: Lease = Lease(-7);
const HOUR: Duration = Duration::from_secs(3600);

fn key(id: &str) -> TaskKey {
    TaskKey::new("tenant", "owner", id)
}

/// Creates a task that [`LEASE`] holds, with one entry.
fn creation(key: &TaskKey, context_id: &str) -> Commit {
    let mut task = Task::new(key.id(), context_id, TaskStatus::new(TaskState::Submitted, None));
    task.history.push(Message::user(context_id));
    Commit::new(key.clone(), Guard::New, Hold::Lease(LEASE, HOUR), vec![Entry::new(task, None)])
}

/// Creates a task and brings it to `state`, as an executor that never waits does.
fn whole(key: &TaskKey, context_id: &str, state: TaskState) -> Commit {
    let mut commit = creation(key, context_id);
    commit.entries.extend([chunk(key, context_id), status(key, state)]);
    commit.snapshot = Some(Arc::new(fold(Task::default(), &commit.entries)));
    commit
}

fn append(key: &TaskKey, at: u64, entries: Vec<Entry>) -> Commit {
    Commit::new(key.clone(), Guard::Owner { lease: LEASE, at }, Hold::Keep, entries)
}

fn status(key: &TaskKey, state: TaskState) -> Entry {
    status_entry(key.id(), "context", state, Some("a word on it".into()), None)
}

fn chunk(key: &TaskKey, text: &str) -> Entry {
    let mut artifact = Artifact::new("out", [Part::text(text)]);
    artifact.artifact_id = "out".into();
    let mut update = TaskArtifactUpdateEvent::new(key.id(), "context", artifact);
    update.append = true;
    Entry::new(update, None)
}

fn webhook(id: &str, url: &str) -> Webhook {
    let mut config = TaskPushNotificationConfig::new(url);
    (config.id, config.token) = (id.into(), Some("secret".into()));
    config.authentication = Some(AuthenticationInfo::new("Bearer", "credentials"));
    Webhook { config, version: Version::V0_3 }
}

fn everything() -> Query {
    let (tenant, owner) = ("tenant".into(), "owner".into());
    Query { tenant, owner, limit: 100, artifacts: true, ..Query::default() }
}

async fn load(store: &dyn Store, key: &TaskKey) -> Option<Stored> {
    store.load(key).await.unwrap()
}

/// Waits, for up to half a minute, until `holds`.
async fn eventually(what: &str, holds: impl AsyncFn() -> bool) {
    for _ in 0..1500 {
        if holds().await {
            return;
        }
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    panic!("it never came true that {what}");
}
