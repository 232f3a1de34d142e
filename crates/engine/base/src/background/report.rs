//! Measuring the backlogs, for the observer.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use a2akit_core::{Result, Timestamp};

use super::Job;
use crate::Observation;
use crate::shared::Shared;
use crate::store::Queue;

#[derive(Default)]
pub(super) struct Report {
    /// The tenants that had queued turns last time, and so are told when they have none.
    backlogged: HashSet<String>,
}

impl Job for Report {
    const PURPOSE: &str = "measure the backlogs";

    fn period(&self) -> Duration {
        Duration::from_secs(1)
    }

    async fn round(&mut self, engine: &Arc<Shared>) -> Result<()> {
        let mut backlogs = HashMap::<String, Backlog>::new();
        engine.tickets.each_held(|tenant, waited| {
            backlogs.entry(tenant.into()).or_default().add(1, waited);
        });
        let mut webhooks = engine.webhooks.deliveries.len() as u64;
        if let Some(queue) = engine.store.queue() {
            for tenant in queue.queued_tenants().await? {
                let turns = queue.queue_length(&tenant).await?;
                let waited = longest_wait(queue, &tenant).await?;
                backlogs.entry(tenant).or_default().add(turns, waited);
            }
            webhooks = queue.pending_deliveries().await?;
        }
        for tenant in std::mem::replace(&mut self.backlogged, backlogs.keys().cloned().collect()) {
            backlogs.entry(tenant).or_default();
        }
        for (tenant, Backlog { turns, age }) in backlogs {
            engine.settings.report(Observation::QueueDepth { tenant: &tenant, turns, age });
        }
        engine.settings.report(Observation::PushBacklog { webhooks });
        Ok(())
    }
}

/// One tenant's queued turns.
#[derive(Default)]
struct Backlog {
    turns: u64,
    age: Duration,
}

impl Backlog {
    fn add(&mut self, turns: u64, longest_wait: Duration) {
        self.turns += turns;
        self.age = self.age.max(longest_wait);
    }
}

async fn longest_wait(queue: &dyn Queue, tenant: &str) -> Result<Duration> {
    let oldest = queue.queued(tenant, 1).await?.pop();
    let queued_at = oldest.and_then(|(_, head)| Timestamp::from_millis(head.updated / 1000));
    Ok(queued_at.map(|at| Timestamp::now().since(at)).unwrap_or_default())
}
