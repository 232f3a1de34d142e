//! What an engine tells its host, for metrics and alerts.

use std::time::Duration;

use a2akit_core::TaskState;

use crate::store::TaskKey;

/// Hears what one engine does. Any `Fn(Observation)` is one.
///
/// It is called in the path of requests, so it must not block. A panic in it is ignored.
pub trait Observer: Send + Sync + 'static {
    /// Takes one observation.
    fn observe(&self, observation: Observation<'_>);
}

impl<F: Fn(Observation<'_>) + Send + Sync + 'static> Observer for F {
    fn observe(&self, observation: Observation<'_>) {
        self(observation);
    }
}

/// Something that an engine did or measured.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Observation<'a> {
    /// This replica ended a task. A direct reply is no task.
    #[non_exhaustive]
    TaskEnded {
        /// The task.
        task: &'a TaskKey,
        /// Its terminal state.
        state: TaskState,
    },
    /// This replica began to run a turn again.
    #[non_exhaustive]
    TurnRerun {
        /// The task.
        task: &'a TaskKey,
        /// 2 for the first rerun.
        attempt: u32,
    },
    /// Each second while a tenant has queued turns, and once more when it has none.
    #[non_exhaustive]
    QueueDepth {
        /// The tenant.
        tenant: &'a str,
        /// Those in this replica's own queue, and all those in the store's.
        turns: u64,
        /// How long the oldest of them has waited.
        age: Duration,
    },
    /// Each second.
    #[non_exhaustive]
    PushBacklog {
        /// The store's webhooks that have something undelivered. For a store with no
        /// [`Queue`](crate::store::Queue), those that this replica is calling.
        webhooks: u64,
    },
    /// Each second, for each [listed](crate::Tenants::listed) tenant.
    #[non_exhaustive]
    AgentHealth {
        /// The tenant.
        tenant: &'a str,
        /// Whether its agent's [health](crate::Agent::health) is good.
        is_healthy: bool,
    },
    /// A tenant whose health was reported is no longer listed.
    #[non_exhaustive]
    AgentRemoved {
        /// The tenant.
        tenant: &'a str,
    },
}
