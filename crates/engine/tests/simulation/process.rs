//! One life of a replica, and what is wrong with it at present.
//!
//! A test cannot end the tokio tasks that an engine has spawned. So a crash cuts the process off
//! for good: whatever it asks of the world from then on is never answered.

use std::collections::BTreeSet;
use std::fmt;

use a2akit_engine::store::Watchers;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use crate::plan::Tenant;

pub(crate) struct Process {
    pub(crate) number: usize,
    pub(crate) watchers: Watchers,
    pub(crate) dead: CancellationToken,
    pub(crate) condition: Mutex<Condition>,
}

#[derive(Default)]
pub(crate) struct Condition {
    pub(crate) link: Link,
    /// The tenants that it does not host at present.
    pub(crate) lacks: BTreeSet<Tenant>,
    /// Whether its next call to the store panics, and its next look for a tenant.
    pub(crate) store_panics: bool,
    pub(crate) tenants_panic: bool,
}

/// The state of a process's connection to the database.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Link {
    #[default]
    Sound,
    /// Some requests and some answers are lost. Renewals pass, so it excuses no failed task.
    Flaky,
    /// Every request fails at once.
    Refused,
    /// Every request fails after a long wait.
    Silent,
}

impl Process {
    pub(crate) fn new(number: usize) -> Self {
        Self {
            number,
            watchers: Watchers::default(),
            dead: CancellationToken::new(),
            condition: Mutex::default(),
        }
    }

    pub(crate) fn link(&self) -> Link {
        self.condition.lock().link
    }

    pub(crate) fn hosts(&self, tenant: Tenant) -> bool {
        !self.condition.lock().lacks.contains(&tenant)
    }

    /// Whether news from the database reaches it.
    pub(crate) fn is_connected(&self) -> bool {
        !self.dead.is_cancelled() && matches!(self.link(), Link::Sound | Link::Flaky)
    }

    /// Never returns in a dead process.
    pub(crate) async fn halt_if_dead(&self) {
        if self.dead.is_cancelled() {
            std::future::pending().await
        }
    }

    /// The result of `work`, or `None` if the process dies first.
    pub(crate) async fn while_alive<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        tokio::select! {
            biased;
            () = self.dead.cancelled() => None,
            result = work => Some(result),
        }
    }
}

impl fmt::Display for Process {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "p{}", self.number)
    }
}
