//! The tasks whose time has come: timers, leases that ran out, and waits that lasted too long.
//!
//! Each round gives every tenant a batch. A task of a hosted agent always leaves the overdue ones:
//! with no slot for its turn it is queued. So no backlog hides the tasks behind it.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use a2akit_core::{ErrorKind, Result};
use tokio::time::Instant;

use super::{Job, SHORTEST_PERIOD, each};
use crate::Agent;
use crate::run::{Origin, run_cancel_hook, start_if_free};
use crate::shared::Shared;
use crate::store::{CommitError, Head, TaskKey};
use crate::task::{Expiry, Place, Progress};

const PERIOD: Duration = Duration::from_millis(250);
/// The most tasks of one tenant in a round.
const BATCH: usize = 256;
const TASKS_AT_ONCE: usize = 64;
const TENANTS_AT_ONCE: usize = 8;
/// The longest between two looks at the tasks of an agent that is not hosted here.
const UNHOSTED_PERIOD: Duration = Duration::from_secs(60);
/// The most that is read from a store with no queue, to see past such tasks.
const MOST_EXPIRED: usize = 1 << 20;

pub(super) struct Recover {
    period: Duration,
    /// Whether the last round left work that can be done now.
    has_more: bool,
    store_was_away: bool,
    store_returned_at: Option<Instant>,
    /// When each tenant that is not hosted here was last looked at.
    unhosted: HashMap<String, Instant>,
}

/// One round's view of one tenant.
struct Batch<'a> {
    engine: &'a Arc<Shared>,
    tenant: String,
    /// From a store with no queue, which has no way to ask by tenant.
    keys: Option<Vec<TaskKey>>,
    /// After an outage no owner has had the time to renew, so no lease is taken.
    spares_leases: bool,
    looked_at: Option<Instant>,
}

/// What a round did for one tenant.
enum Done {
    Recovered(usize),
    /// The tenant is not hosted here, and none of its tasks is overdue for long enough.
    LeftAlone(String, Instant),
}

impl Recover {
    pub(super) fn new(engine: &Shared) -> Self {
        Self {
            period: PERIOD.min(engine.settings.lease / 3),
            has_more: false,
            store_was_away: false,
            store_returned_at: None,
            unhosted: HashMap::new(),
        }
    }

    /// The tenants that have overdue tasks.
    async fn overdue(&self, engine: &Shared) -> Result<BTreeMap<String, Option<Vec<TaskKey>>>> {
        if let Some(queue) = engine.store.queue() {
            return Ok(queue.overdue_tenants().await?.into_iter().map(|it| (it, None)).collect());
        }
        let mut limit = BATCH;
        loop {
            let keys = engine.store.expired(limit).await?;
            let stuck = keys.iter().filter(|key| self.unhosted.contains_key(key.tenant())).count();
            if keys.len() == limit && stuck > limit / 2 && limit < MOST_EXPIRED {
                limit *= 4;
                continue;
            }
            let mut by_tenant = BTreeMap::<_, Option<Vec<_>>>::new();
            for key in keys {
                let batch =
                    by_tenant.entry(key.tenant().into()).or_default().get_or_insert_default();
                if batch.len() < BATCH {
                    batch.push(key);
                }
            }
            return Ok(by_tenant);
        }
    }
}

impl Job for Recover {
    const PURPOSE: &str = "recover tasks and fire timers";

    fn period(&self) -> Duration {
        self.period
    }

    async fn round(&mut self, engine: &Arc<Shared>) -> Result<()> {
        self.has_more = false;
        if engine.draining.is_cancelled() {
            return Ok(());
        }
        let overdue = self.overdue(engine).await;
        if std::mem::replace(&mut self.store_was_away, overdue.is_err()) {
            self.store_returned_at = Some(Instant::now());
        }
        let overdue = overdue?;
        self.unhosted.retain(|tenant, _| overdue.contains_key(tenant));
        let spares_leases =
            self.store_returned_at.is_some_and(|at| at.elapsed() < engine.settings.lease);
        let mut batches = Vec::new();
        for (tenant, keys) in overdue {
            let looked_at = self.unhosted.get(&tenant).copied();
            batches.push(Batch { engine, tenant, keys, spares_leases, looked_at }.run());
        }
        let done = each(batches, TENANTS_AT_ONCE).await?;
        self.unhosted.clear();
        for done in done {
            match done {
                Done::Recovered(count) => self.has_more |= count >= BATCH / 4,
                Done::LeftAlone(tenant, at) => _ = self.unhosted.insert(tenant, at),
            }
        }
        Ok(())
    }

    async fn rest(&mut self) {
        match self.has_more {
            true => tokio::task::yield_now().await,
            false => tokio::time::sleep(self.period.max(SHORTEST_PERIOD)).await,
        }
    }
}

impl Batch<'_> {
    async fn run(mut self) -> Result<Done> {
        let engine = self.engine;
        let agent = engine.tenants.agent(&self.tenant).await?;
        let period = UNHOSTED_PERIOD.min(engine.settings.unhosted_timeout / 4);
        if let (None, Some(at)) = (&agent, self.looked_at)
            && at.elapsed() < period
        {
            return Ok(Done::LeftAlone(self.tenant, at));
        }
        let keys = match (self.keys.take(), engine.store.queue()) {
            (None, Some(queue)) => queue.overdue(&self.tenant, BATCH).await?,
            (keys, _) => keys.unwrap_or_default(),
        };
        let mut tasks = Vec::new();
        for key in keys {
            tasks.push(self.recover(key, agent.as_ref()));
        }
        let count =
            each(tasks, TASKS_AT_ONCE).await?.into_iter().filter(|changed| *changed).count();
        Ok(match agent {
            None if count == 0 => Done::LeftAlone(self.tenant, Instant::now()),
            _ => Done::Recovered(count),
        })
    }

    /// True if it changed the task. Another replica may be first.
    async fn recover(&self, key: TaskKey, agent: Option<&Agent>) -> Result<bool> {
        match self.commit_expiry(&key, agent).await {
            Ok(head) => Ok(head.is_some()),
            Err(CommitError::Refused(_)) => Ok(false),
            Err(CommitError::Failed(error)) if error.kind() == ErrorKind::TaskNotFound => Ok(false),
            Err(CommitError::Failed(error)) => Err(error),
        }
    }

    async fn commit_expiry(
        &self,
        key: &TaskKey,
        agent: Option<&Agent>,
    ) -> Result<Option<Head>, CommitError> {
        let engine = self.engine;
        let watch = engine.watch(key);
        let Some(peeked) = engine.store.peek(key).await? else { return Ok(None) };
        let head = peeked.head;
        // A lease of our own has only missed a renewal.
        let is_spared = head.lease.is_some_and(|it| self.spares_leases || engine.leases.holds(it));
        if is_spared || head.state.is_terminal() {
            return Ok(None);
        }
        let decoded = Progress::decode(key, peeked.progress.as_ref());
        let is_unreadable = decoded.is_err();
        let progress = decoded.unwrap_or_default();
        let context_id = engine.context_id(key).await?;
        let seen = engine.seen(key, &context_id, head, &progress);
        let commit = |commit| engine.commit_and_publish(&watch, commit);
        let Some(agent) = agent else { return commit(seen.fail_unhosted()).await.map(Some) };

        let committed = match seen.expiry(agent.0.reruns) {
            _ if is_unreadable => {
                commit(seen.fail_expired("The task's saved state is unreadable.")).await?
            }
            Expiry::Lost => {
                let failed =
                    commit(seen.fail_expired("The server that was running the task stopped."))
                        .await?;
                let (tenant, caller) = (key.logged_tenant(), key.logged_caller());
                tracing::warn!(tenant, caller, task_id = key.id(), "a task failed with its server");
                failed
            }
            Expiry::IdledOut => {
                let failed =
                    commit(seen.fail_expired("The task waited too long for an answer.")).await?;
                let origin =
                    Arc::new(Origin::restore(&engine.account(key), key, progress.call.as_ref()));
                run_cancel_hook(engine, agent.clone(), watch, origin, context_id, progress);
                failed
            }
            Expiry::Turn(next) => match start_if_free(engine, agent, key, peeked, &next).await {
                Some(mut start) => {
                    let step = seen.take_over(*next, start.place());
                    let started = start.commit_and_run(engine, &watch, step).await?;
                    engine.tickets.forget(&head, &progress);
                    started
                }
                None => commit(seen.take_over(*next, Place::StoreQueue).commit).await?,
            },
        };
        Ok(Some(committed))
    }
}
