//! Finding the agent that a call names, even if it has been removed and still has tasks.

use std::collections::HashMap;
use std::time::Duration;

use a2akit_core::{Error, ErrorKind, Result};
use tokio::sync::Mutex;
use tokio::time::Instant;

use crate::shared::Shared;
use crate::store::Oversight;
use crate::{Agent, TenantMap};

/// How long a retired agent outlasts its tasks, so that a caller who polls sees the last one end.
const LINGER: Duration = Duration::from_secs(30);
/// Anyone can ask for a retired agent's card, so the store is asked no more often than this.
const COUNT_EVERY: Duration = Duration::from_secs(1);

/// Which tenants have had unfinished tasks of late.
#[derive(Default)]
pub(crate) struct BusyTenants(Mutex<Sightings>);

#[derive(Default)]
struct Sightings {
    counted_at: Option<Instant>,
    last_busy: HashMap<String, Instant>,
}

impl BusyTenants {
    async fn contains(&self, store: &dyn Oversight, tenant: &str) -> Result<bool> {
        let Sightings { counted_at, last_busy } = &mut *self.0.lock().await;
        if counted_at.is_none_or(|at| at.elapsed() >= COUNT_EVERY) {
            let workloads = store.workloads().await?;
            let now = Instant::now();
            *counted_at = Some(now);
            last_busy.retain(|_, at| at.elapsed() < LINGER);
            last_busy.extend(workloads.into_iter().map(|workload| (workload.tenant, now)));
        }
        Ok(last_busy.contains_key(tenant))
    }
}

impl Shared {
    /// The agent that answers a tenant's callers.
    pub(crate) async fn answering(&self, tenant: &str) -> Result<Option<Agent>> {
        if let Some(agent) = self.tenants.agent(tenant).await? {
            return Ok(Some(agent));
        }
        let Some(retired) = self.tenants.retired(tenant) else { return Ok(None) };
        let is_needed = match self.store.oversight() {
            Some(store) => Box::pin(self.busy_tenants.contains(store, tenant)).await?,
            None => true,
        };
        Ok(is_needed.then_some(retired))
    }

    /// The error for a path that names no agent. It gives away no other agent's name.
    ///
    /// On a host of named agents it has the field `tenant`. That tells a client that the name is
    /// wrong, and that the card at the root, if there is one, is another agent's.
    pub(crate) async fn no_such_agent(&self, tenant: &str) -> Error {
        let listed = self.tenants.listed().await.unwrap_or_default();
        let has_names = listed.iter().any(|name| !name.is_empty());
        if !has_names || TenantMap::check_name(tenant).is_err() {
            let problem = format!("no agent is served for tenant {tenant:?}");
            return Error::new(ErrorKind::MethodNotFound, problem);
        }
        let problem = match tenant {
            "" => "this host serves each of its agents under /NAME, and none at its root".into(),
            name => format!("this host has no agent named {name:?}"),
        };
        let problem = format!("{problem}; /.well-known/ai-catalog.json lists its agents");
        Error::new(ErrorKind::MethodNotFound, problem).with_field("tenant")
    }
}
