//! Tenants kept in memory, which can be added and removed while a server runs.

use std::collections::BTreeMap;
use std::sync::Arc;

use a2akit_core::{Error, ErrorKind, Result};
use async_trait::async_trait;
use parking_lot::RwLock;

use crate::{Agent, Tenants};

/// First segments of paths that the bindings use.
const RESERVED: [&str; 4] = ["tasks", "v1", "ready", "extendedAgentCard"];

/// Agents by tenant. Clones are the same map, so keep one to change it while it is served.
///
/// It is one process's own. For replicas, keep each one's map up to date, or implement [`Tenants`].
///
/// ```
/// # use a2akit_core::AgentCard;
/// # use a2akit_engine_base::*;
/// # async fn hello(_: Request, turn: Turn) -> Result<Outcome> { Ok(turn.reply("Hello")) }
/// let tenants = TenantMap::new();
/// tenants.insert("acme", Agent::new(AgentCard::new("Acme", "Greets you"), hello))?;
/// assert_eq!(tenants.names(), ["acme"]);
/// # Ok::<(), a2akit_core::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct TenantMap(Arc<RwLock<Agents>>);

#[derive(Debug, Default)]
struct Agents {
    served: BTreeMap<String, Agent>,
    retired: BTreeMap<String, Agent>,
}

impl TenantMap {
    /// A map with no tenant.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds or replaces a tenant; the empty name is the default one. Running turns and open streams
    /// go on under the old agent.
    ///
    /// It refuses a [bad name](Self::check_name), and an agent that [fails its check](Tenants::check).
    pub fn insert(&self, name: &str, agent: Agent) -> Result<()> {
        Self::check_name(name)?;
        agent.check()?;
        let mut agents = self.0.write();
        agents.retired.remove(name);
        agents.served.insert(name.into(), agent);
        Ok(())
    }

    /// Stops serving a tenant. Its tasks stay in the store, for the next agent of that name.
    pub fn remove(&self, name: &str) -> Option<Agent> {
        let mut agents = self.0.write();
        agents.retired.remove(name);
        agents.served.remove(name)
    }

    /// Removes a tenant, and leaves `agent` to let its callers read and cancel their tasks.
    #[doc(hidden)]
    pub fn retire(&self, name: &str, agent: Agent) {
        let problem = format!("the agent {name:?} has been removed, and takes no more messages");
        let agent = agent.closed(Error::new(ErrorKind::MethodNotFound, problem));
        let mut agents = self.0.write();
        agents.served.remove(name);
        agents.retired.insert(name.into(), agent);
    }

    /// The tenants, in order.
    pub fn names(&self) -> Vec<String> {
        self.0.read().served.keys().cloned().collect()
    }

    /// A name is a path segment: up to 64 letters, digits, `-`, `_` and `.`, with no `.` first.
    /// `tasks`, `v1`, `ready` and `extendedAgentCard` are reserved.
    pub fn check_name(name: &str) -> Result<()> {
        let plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
        let problem = if RESERVED.contains(&name) {
            "is reserved for the protocol's own paths"
        } else if name.len() > 64 || name.starts_with('.') || !name.bytes().all(plain) {
            "must be up to 64 letters, digits, '-', '_' and '.', with no '.' first"
        } else {
            return Ok(());
        };
        Err(Error::invalid("tenant", format_args!("{name:?} {problem}")))
    }
}

#[async_trait]
impl Tenants for TenantMap {
    async fn agent(&self, tenant: &str) -> Result<Option<Agent>> {
        Ok(self.0.read().served.get(tenant).cloned())
    }

    async fn listed(&self) -> Result<Vec<String>> {
        Ok(self.names())
    }

    fn retired(&self, tenant: &str) -> Option<Agent> {
        self.0.read().retired.get(tenant).cloned()
    }
}
