//! Prometheus metrics of what an engine does between calls: its tasks, backlogs and agents.

use std::sync::atomic::AtomicU64;

use a2akit_core::TaskState;
use a2akit_engine_base::Observation;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;

use super::metrics::Labels;

const ENDINGS: [(TaskState, &str); 4] = [
    (TaskState::Completed, "COMPLETED"),
    (TaskState::Failed, "FAILED"),
    (TaskState::Canceled, "CANCELED"),
    (TaskState::Rejected, "REJECTED"),
];

#[derive(Debug, Default)]
pub(super) struct EngineFamilies {
    ended: Family<Labels, Counter>,
    reruns: Family<Labels, Counter>,
    queue_depth: Family<Labels, Gauge<u64, AtomicU64>>,
    queue_age: Family<Labels, Gauge<f64, AtomicU64>>,
    push_backlog: Gauge<u64, AtomicU64>,
    healthy: Family<Labels, Gauge>,
}

impl EngineFamilies {
    pub(super) fn register(registry: &mut Registry) -> Self {
        let it = Self::default();
        registry.register("tasks_ended", "Tasks that have ended, by state", it.ended.clone());
        registry.register("turn_reruns", "Turns that were run again", it.reruns.clone());
        registry.register("queue_depth", "Turns that wait for a slot", it.queue_depth.clone());
        let age = "How long the oldest queued turn has waited";
        registry.register("queue_age_seconds", age, it.queue_age.clone());
        let backlog = "Webhooks that have something undelivered";
        registry.register("push_backlog", backlog, it.push_backlog.clone());
        registry.register("agent_healthy", "Whether the agent can run turns", it.healthy.clone());
        it
    }

    pub(super) fn record(&self, observation: Observation<'_>) {
        match observation {
            Observation::TaskEnded { task, state, .. } => {
                if let Some((_, name)) = ENDINGS.iter().find(|(ending, _)| *ending == state) {
                    self.ended.get_or_create(&of_ending(task.tenant(), name)).inc();
                }
            }
            Observation::TurnRerun { task, .. } => {
                self.reruns.get_or_create(&of_tenant(task.tenant())).inc();
            }
            Observation::QueueDepth { tenant, turns, age, .. } => {
                self.queue_depth.get_or_create(&of_tenant(tenant)).set(turns);
                self.queue_age.get_or_create(&of_tenant(tenant)).set(age.as_secs_f64());
            }
            Observation::PushBacklog { webhooks, .. } => {
                self.push_backlog.set(webhooks);
            }
            Observation::AgentHealth { tenant, is_healthy, .. } => {
                self.begin_series(tenant);
                self.healthy.get_or_create(&of_tenant(tenant)).set(is_healthy.into());
            }
            Observation::AgentRemoved { tenant, .. } => _ = self.healthy.remove(&of_tenant(tenant)),
            _ => {}
        }
    }

    /// Prometheus sees no increase in a series that begins at 1, so an agent's begin at 0.
    fn begin_series(&self, tenant: &str) {
        for (_, name) in ENDINGS {
            drop(self.ended.get_or_create(&of_ending(tenant, name)));
        }
        let labels = of_tenant(tenant);
        drop(self.reruns.get_or_create(&labels));
        drop(self.queue_depth.get_or_create(&labels));
        drop(self.queue_age.get_or_create(&labels));
    }
}

fn of_tenant(tenant: &str) -> Labels {
    vec![("tenant", tenant.into())]
}

fn of_ending(tenant: &str, state: &str) -> Labels {
    vec![("tenant", tenant.into()), ("state", state.into())]
}
