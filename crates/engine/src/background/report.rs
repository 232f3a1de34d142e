//! Measuring the backlogs, for the observer.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use a2akit_core::Result;

use super::Job;
use crate::Observation;
use crate::shared::Shared;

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
        let mut depths = engine.tickets.held_by_tenant();
        let mut webhooks = engine.webhooks.deliveries.len() as u64;
        if let Some(queue) = engine.store.queue() {
            for tenant in queue.queued_tenants().await? {
                let turns = queue.queue_length(&tenant).await?;
                *depths.entry(tenant).or_default() += turns;
            }
            webhooks = queue.pending_deliveries().await?;
        }
        for tenant in std::mem::replace(&mut self.backlogged, depths.keys().cloned().collect()) {
            depths.entry(tenant).or_default();
        }
        for (tenant, turns) in &depths {
            engine.settings.report(Observation::QueueDepth { tenant, turns: *turns });
        }
        engine.settings.report(Observation::PushBacklog { webhooks });
        Ok(())
    }
}
