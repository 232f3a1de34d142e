//! Telling the observer of each agent's health. It needs no store, so it goes on through an outage.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use a2akit_core::Result;

use super::Job;
use crate::Observation;
use crate::shared::Shared;

#[derive(Default)]
pub(super) struct ReportHealth {
    /// The tenants of the last round.
    reported: HashSet<String>,
}

impl Job for ReportHealth {
    const PURPOSE: &str = "report the agents' health";

    fn period(&self) -> Duration {
        Duration::from_secs(1)
    }

    async fn round(&mut self, engine: &Arc<Shared>) -> Result<()> {
        let listed = HashSet::from_iter(engine.tenants.listed().await?);
        for tenant in self.reported.difference(&listed) {
            engine.settings.report(Observation::AgentRemoved { tenant });
        }
        self.reported = listed;
        for tenant in &self.reported {
            let agent = engine.tenants.agent(tenant).await;
            let is_healthy = agent.ok().flatten().is_some_and(|agent| agent.health().is_ok());
            engine.settings.report(Observation::AgentHealth { tenant, is_healthy });
        }
        Ok(())
    }
}
