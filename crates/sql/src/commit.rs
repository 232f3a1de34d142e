//! Group commit: many tasks' commits in one transaction of a few statements.
//!
//! Every transaction locks tasks in the order of their digests, then contexts, then counts.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Instant;

use a2akit_core::{Event, Task};
use a2akit_engine::store::{Commit, Head, Refusal};

use crate::batch::{Job, fail};
use crate::db::{Fault, Result, Session, Value, int, millis};
use crate::record::*;
use crate::store::Database;
use crate::{news, webhooks};

/// A task that is created with no more than this is as quick to fold from its log as to read from a
/// snapshot, so it gets none.
const SMALL_LOG_BYTES: usize = 8 << 10;
/// A transaction takes no more commits once it holds this much.
const GROUP_BYTES: usize = 8 << 20;

pub(crate) type Verdict = Result<Head, Refusal>;

/// A commit, encoded before it joins the queue so that no lock is held meanwhile.
pub(crate) struct Encoded {
    commit: Commit,
    digest: Digest,
    tenant_digest: Digest,
    /// For a task that this commit creates, its scope and context.
    creates: Option<(Digest, Digest)>,
    entries: Vec<u8>,
    /// The task without its artifacts, and those.
    snapshot: Option<(Vec<u8>, Vec<u8>)>,
    webhook: Option<webhooks::Encoded>,
}

impl Encoded {
    pub(crate) fn new(commit: &Commit) -> Result<Self> {
        let (tenant, owner) = (commit.key.tenant(), commit.key.owner());
        let creates = commit
            .creates_in_context()
            .map(|context| (digest(&[tenant, owner]), digest(&[tenant, owner, context])));
        let entries = serde_json::to_vec(&commit.entries)?;
        let snapshot = match &commit.snapshot {
            Some(task) if creates.is_none() || entries.len() > SMALL_LOG_BYTES => {
                let mut bare = Task::new(&task.id, &task.context_id, task.status.clone());
                (bare.history, bare.metadata) = (task.history.clone(), task.metadata.clone());
                Some((serde_json::to_vec(&bare)?, serde_json::to_vec(&task.artifacts)?))
            }
            _ => None,
        };
        let webhook = commit.webhook.as_ref().map(webhooks::Encoded::new).transpose()?;
        let (commit, digest) = (commit.clone(), task_digest(&commit.key));
        let tenant_digest = crate::record::digest(&[tenant]);
        Ok(Self { commit, digest, tenant_digest, creates, entries, snapshot, webhook })
    }

    fn bytes(&self) -> usize {
        let snapshot = self.snapshot.as_ref().map_or(0, |(task, rest)| task.len() + rest.len());
        let private = [&self.commit.progress, &self.commit.context_state];
        self.entries.len()
            + snapshot
            + private.into_iter().flatten().map(|it| it.len()).sum::<usize>()
    }
}

/// Commits a batch in as few transactions as will hold it.
pub(crate) async fn run(
    database: Arc<Database>,
    mut jobs: Vec<Job<Encoded, Verdict>>,
) -> a2akit_core::Result<()> {
    jobs.sort_by_key(|(commit, _)| commit.digest);
    let (mut alone, mut grown) = (0, Vec::new());
    let mut queued = false;
    while !jobs.is_empty() {
        let group = if alone > 0 { jobs.drain(..1).collect() } else { next_group(&mut jobs) };
        alone -= usize::from(alone > 0);
        let commits: Vec<_> = group.iter().map(|(commit, _)| commit).collect();
        match transact(&database, &commits).await {
            Ok(verdicts) => {
                for ((encoded, reply), verdict) in group.into_iter().zip(verdicts) {
                    queued |= verdict.is_ok_and(|head| head.is_queued());
                    // No other replica can be waiting on a task that did not exist.
                    if let (Ok(head), None) = (&verdict, encoded.creates) {
                        grown.push((encoded.commit.key, head.sequence));
                    }
                    _ = reply.send(Ok(verdict));
                }
            }
            // One commit may be to blame, so each gets a transaction of its own.
            Err(fault) if fault.stored_nothing() && group.len() > 1 => {
                alone = group.len();
                jobs.splice(..0, group);
            }
            Err(fault) if fault.stored_nothing() => {
                if matches!(fault, Fault::Full(_)) {
                    database.unfit_bytes.store(commits[0].bytes(), Ordering::Relaxed);
                }
                fail(group, &fault.into());
            }
            Err(fault) => {
                let error = fault.into();
                fail(group.into_iter().chain(jobs), &error);
                return Err(error);
            }
        }
    }
    news::announce(&database, &grown, queued).await;
    Ok(())
}

/// Takes from sorted jobs those that fit one transaction, which holds at most one commit a task.
fn next_group(jobs: &mut Vec<Job<Encoded, Verdict>>) -> Vec<Job<Encoded, Verdict>> {
    let (mut bytes, mut last) = (0, None);
    let fits = |(commit, _): &mut Job<Encoded, Verdict>| {
        let fits = bytes < GROUP_BYTES && last.replace(commit.digest) != Some(commit.digest);
        bytes += if fits { commit.bytes() } else { 0 };
        fits
    };
    jobs.extract_if(.., fits).collect()
}

/// A task's row.
#[derive(Clone, Copy, Default)]
struct Place {
    number: i64,
    scope: Digest,
    context: Digest,
    head: Head,
    folded: u64,
}

/// A commit that may go ahead.
struct Change<'a> {
    encoded: &'a Encoded,
    old: Place,
    head: Head,
}

impl Change<'_> {
    /// The columns of [`HEAD`], then `folded`, `finished` and `untrimmed`.
    fn columns(&self, now: i64) -> [Value<'static>; 12] {
        let head = &self.head;
        let folded = if self.encoded.snapshot.is_some() { head.sequence } else { self.old.folded };
        let finished = head.state.is_terminal().then_some(now);
        [
            int(head.sequence),
            int(head.messages),
            int(head.bytes),
            int(head.state as i64),
            int(head.updated),
            int(head.listed),
            int(head.has_webhooks),
            Value::Int(head.lease.map(|lease| lease.0)),
            Value::Int(head.expires),
            int(folded),
            Value::Int(finished),
            Value::Int(finished.filter(|_| folded > 0)),
        ]
    }

    /// Whether the log grows and nothing else changes, as with chunks. Then no index need change.
    fn only_grows(&self) -> bool {
        let mut old = self.old.head;
        (old.sequence, old.bytes) = (self.head.sequence, self.head.bytes);
        old == self.head && self.encoded.snapshot.is_none()
    }
}

async fn transact(database: &Database, commits: &[&Encoded]) -> Result<Vec<Verdict>> {
    let session = &mut database.writers.session().await?;
    let (clock, began) = (session.begin().await?, Instant::now());
    let mut places = lock(session, commits).await?;
    let now = clock + millis(began.elapsed());

    let advance = |encoded: &&Encoded| {
        encoded.commit.advance(places.get(&encoded.digest).map(|place| &place.head), now)
    };
    let mut verdicts: Vec<_> = commits.iter().map(advance).collect();
    create(session, commits, &verdicts, &mut places, now).await?;
    let mut changes = Vec::with_capacity(commits.len());
    for (encoded, verdict) in commits.iter().zip(&mut verdicts) {
        match (*verdict, places.get(&encoded.digest)) {
            (Ok(head), Some(&old)) => changes.push(Change { encoded, old, head }),
            (Ok(_), None) => *verdict = Err(Refusal::Moved),
            (Err(_), _) => {}
        }
    }
    update_heads(session, &changes, now).await?;
    write_records(session, &changes).await?;
    write_webhooks(session, &changes).await?;
    write_contexts(session, &changes, now).await?;
    let mut counts = Counts::default();
    for Change { old, head, .. } in &changes {
        counts.add(old.scope, &old.head, -1);
        counts.add(old.scope, head, 1);
    }
    counts.store(session).await?;
    session.commit().await?;
    Ok(verdicts)
}

async fn lock(session: &mut Session<'_>, commits: &[&Encoded]) -> Result<HashMap<Digest, Place>> {
    let existing = commits.iter().filter(|commit| commit.creates.is_none());
    let wanted: Vec<_> = existing.map(|commit| [Value::Bytes(&commit.digest)]).collect();
    let sql = format!(
        "SELECT {HEAD}, digest, number, scope, context, folded FROM a2akit_tasks
        WHERE digest IN (SELECT wanted FROM input) ORDER BY digest {}",
        session.dialect().for_update
    );
    let mut places = HashMap::with_capacity(commits.len());
    for row in session.bulk(["wanted"], &wanted, &sql).await? {
        let (scope, context) = (read_digest(&row, 11)?, read_digest(&row, 12)?);
        let (number, head, folded) = (row.int(10)?, read_head(&row)?, row.int(13)? as u64);
        places.insert(read_digest(&row, 9)?, Place { number, scope, context, head, folded });
    }
    Ok(places)
}

/// Inserts the new tasks, and adds to `places` those that did not exist already.
async fn create(
    session: &mut Session<'_>,
    commits: &[&Encoded],
    verdicts: &[Verdict],
    places: &mut HashMap<Digest, Place>,
    now: i64,
) -> Result<()> {
    const COLUMNS: [&str; 19] = [
        "tenant_digest",
        "digest",
        "scope",
        "context",
        "tenant",
        "owner",
        "id",
        "sequence",
        "messages",
        "bytes",
        "state",
        "updated",
        "listed",
        "has_webhooks",
        "lease",
        "expires",
        "folded",
        "finished",
        "untrimmed",
    ];
    let mut rows = Vec::new();
    for (encoded, verdict) in commits.iter().zip(verdicts) {
        let (Some((scope, context)), Ok(head)) = (&encoded.creates, *verdict) else { continue };
        let key = &encoded.commit.key;
        let [tenant, owner, id] = [key.tenant(), key.owner(), key.id()].map(str::as_bytes);
        let names =
            [&encoded.tenant_digest, &encoded.digest[..], scope, context, tenant, owner, id]
                .map(Value::Bytes);
        rows.push(joined(&names, &Change { encoded, old: Place::default(), head }.columns(now)));
    }
    let sql = format!(
        "INSERT INTO a2akit_tasks ({}) SELECT * FROM input WHERE TRUE
        ON CONFLICT (digest) DO NOTHING RETURNING digest, number, scope, context",
        COLUMNS.join(", ")
    );
    for row in session.bulk(COLUMNS, &rows, &sql).await? {
        let (number, scope, context) = (row.int(1)?, read_digest(&row, 2)?, read_digest(&row, 3)?);
        places.insert(read_digest(&row, 0)?, Place { number, scope, context, ..Place::default() });
    }
    Ok(())
}

fn joined<'a, const N: usize>(first: &[Value<'a>], rest: &[Value<'a>]) -> [Value<'a>; N] {
    std::array::from_fn(|at| if at < first.len() { first[at] } else { rest[at - first.len()] })
}

async fn update_heads(session: &mut Session<'_>, changes: &[Change<'_>], now: i64) -> Result<()> {
    let (mut grown, mut changed) = (Vec::new(), Vec::new());
    for change in changes.iter().filter(|change| change.encoded.creates.is_none()) {
        let number = int(change.old.number);
        match change.only_grows() {
            true => grown.push([number, int(change.head.sequence), int(change.head.bytes)]),
            false => changed.push(joined(&[number], &change.columns(now))),
        }
    }
    let update = |columns: &[&str]| {
        let set: Vec<_> = columns[1..].iter().map(|it| format!("{it} = input.{it}")).collect();
        format!("UPDATE a2akit_tasks SET {} FROM input WHERE number = task", set.join(", "))
    };
    let columns = ["task", "sequence", "bytes"];
    session.bulk(columns, &grown, &update(&columns)).await?;
    let columns = [
        "task",
        "sequence",
        "messages",
        "bytes",
        "state",
        "updated",
        "listed",
        "has_webhooks",
        "lease",
        "expires",
        "folded",
        "finished",
        "untrimmed",
    ];
    session.bulk(columns, &changed, &update(&columns)).await.map(drop)
}

async fn write_records(session: &mut Session<'_>, changes: &[Change<'_>]) -> Result<()> {
    let mut rows = Vec::new();
    for Change { encoded: Encoded { commit, entries, snapshot, .. }, old, head } in changes {
        let mut add = |place: i64, only_artifacts: bool, body| {
            rows.push([int(old.number), int(place), int(only_artifacts), Value::Bytes(body)]);
        };
        if !commit.entries.is_empty() {
            let mut events = commit.entries.iter().map(|entry| entry.event());
            add(
                head.sequence as i64,
                events.all(|it| matches!(it, Event::ArtifactUpdate(_))),
                &entries[..],
            );
        }
        if let Some((task, artifacts)) = snapshot {
            add(SNAPSHOT, false, task);
            add(ARTIFACTS, true, artifacts);
        }
        if let Some(progress) = &commit.progress {
            add(PROGRESS, false, progress);
        }
    }
    let sql = "INSERT INTO a2akit_records SELECT * FROM input WHERE TRUE
        ON CONFLICT (task, place) DO UPDATE SET body = excluded.body";
    session.bulk(["task", "place", "only_artifacts", "body"], &rows, sql).await.map(drop)
}

async fn write_webhooks(session: &mut Session<'_>, changes: &[Change<'_>]) -> Result<()> {
    let (mut added, mut heads) = (Vec::new(), Vec::new());
    for Change { encoded, old, head } in changes.iter().filter(|it| it.head.has_webhooks) {
        added.extend(encoded.webhook.as_ref().map(|it| it.row(old.number, old.head.sequence)));
        heads.push([int(old.number), int(head.sequence)]);
    }
    webhooks::insert(session, &added).await?;
    let sql = "UPDATE a2akit_webhooks SET head = sequence FROM input WHERE task = number";
    session.bulk(["number", "sequence"], &heads, sql).await.map(drop)
}

async fn write_contexts(session: &mut Session<'_>, changes: &[Change<'_>], now: i64) -> Result<()> {
    let mut states = std::collections::BTreeMap::new();
    for Change { encoded, old, .. } in changes {
        if let Some(state) = &encoded.commit.context_state {
            states
                .insert(&old.context, [Value::Bytes(&old.context), int(now), Value::Bytes(state)]);
        }
    }
    let rows: Vec<_> = states.into_values().collect();
    let sql = "INSERT INTO a2akit_contexts SELECT * FROM input WHERE TRUE
        ON CONFLICT (context) DO UPDATE SET written = excluded.written, body = excluded.body";
    session.bulk(["context", "written", "body"], &rows, sql).await.map(drop)
}
