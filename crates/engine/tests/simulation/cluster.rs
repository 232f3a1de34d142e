//! The three replicas, each an engine with its own agents and its own connection to the database.

use std::sync::Arc;
use std::time::Duration;

use a2akit_core::{AgentCard, Result, async_trait};
use a2akit_engine::store::Store;
use a2akit_engine::{Agent, Engine, Observation, Observer, Settings, Tenants};
use parking_lot::Mutex;
use rand::RngExt;

use crate::agent::Scripted;
use crate::callers::WEBHOOK_HOST;
use crate::plan::Tenant;
use crate::process::Process;
use crate::receiver::Receiver;
use crate::store::{FaultyStore, ReleasedStore};
use crate::world::{
    Dice, IDLE_TIMEOUT, LEASE, UNHOSTED_TIMEOUT, WEBHOOKS_PER_TASK, World, planned_panic,
};

pub(crate) const REPLICAS: usize = 3;

pub(crate) struct Cluster {
    pub(crate) world: Arc<World>,
    replicas: Mutex<[Replica; REPLICAS]>,
}

#[derive(Clone)]
pub(crate) struct Replica {
    pub(crate) process: Arc<Process>,
    pub(crate) engine: Engine,
}

impl Cluster {
    pub(crate) fn start(world: Arc<World>) -> Self {
        let replicas = std::array::from_fn(|_| Replica::start(&world));
        Self { world, replicas: Mutex::new(replicas) }
    }

    pub(crate) fn replica(&self, place: usize) -> Replica {
        self.replicas.lock()[place].clone()
    }

    /// As a load balancer picks one, which may be dead.
    pub(crate) fn any_replica(&self, dice: &mut Dice) -> Replica {
        self.replica(dice.random_range(0..REPLICAS))
    }

    pub(crate) fn restart(&self, place: usize) -> Replica {
        let replica = Replica::start(&self.world);
        self.replicas.lock()[place] = replica.clone();
        replica
    }
}

impl Replica {
    fn start(world: &Arc<World>) -> Self {
        let process = Arc::new(Process::new(world.processes.lock().len()));
        world.processes.lock().push(process.clone());
        world.tell(format_args!("{process} starts"));

        let faulty = FaultyStore { world: world.clone(), process: process.clone() };
        tokio::spawn(faulty.clone().rescan());
        let store: Arc<dyn Store> = match world.rules.released_store {
            true => Arc::new(ReleasedStore(faulty)),
            false => Arc::new(faulty),
        };
        let agents = Tenant::ALL.map(|tenant| agent(world, &process, tenant));
        let hosted = Hosted { world: world.clone(), process: process.clone(), agents };
        let engine = Engine::with_store(hosted, store, settings(world, &process));
        Self { process, engine }
    }
}

fn agent(world: &Arc<World>, process: &Arc<Process>, tenant: Tenant) -> Agent {
    let executor = Scripted { world: world.clone(), process: process.clone() };
    let agent = Agent::new(AgentCard::new(tenant.name(), "Follows a plan"), executor);
    let agent = agent.concurrency(world.rules.slots, 100);
    match tenant {
        Tenant::Plain => agent,
        Tenant::Shared => agent.shared_queue(),
        Tenant::Rerun => agent.rerun(100),
    }
}

fn settings(world: &Arc<World>, process: &Arc<Process>) -> Settings {
    let mut settings = Settings::default();
    settings.lease = Duration::from_millis(LEASE);
    settings.idle_timeout = Some(Duration::from_millis(IDLE_TIMEOUT));
    settings.unhosted_timeout = Duration::from_millis(UNHOSTED_TIMEOUT);
    settings.deduplicate = world.rules.deduplicate;
    settings.webhooks_per_task = WEBHOOKS_PER_TASK;
    settings.allowed_webhook_hosts = vec![WEBHOOK_HOST.parse().unwrap()];
    let receiver = Receiver { world: world.clone(), process: process.clone() };
    settings.webhook_sender = Some(Arc::new(receiver));
    settings.observer(Endings(world.clone()))
}

/// The tenants of one process.
struct Hosted {
    world: Arc<World>,
    process: Arc<Process>,
    agents: [Agent; Tenant::ALL.len()],
}

#[async_trait]
impl Tenants for Hosted {
    async fn agent(&self, tenant: &str) -> Result<Option<Agent>> {
        self.process.halt_if_dead().await;
        if std::mem::take(&mut self.process.condition.lock().tenants_panic) {
            self.world.tell(format_args!("{}'s look for a tenant panics", self.process));
            planned_panic();
        }
        let hosted = Tenant::named(tenant).filter(|tenant| self.process.hosts(*tenant));
        Ok(hosted.map(|tenant| self.agents[tenant as usize].clone()))
    }
}

/// Counts the endings that the engines report.
struct Endings(Arc<World>);

impl Observer for Endings {
    fn observe(&self, observation: Observation<'_>) {
        if let Observation::TaskEnded { task, .. } = observation {
            let mut record = self.0.record.lock();
            let number = record.numbers[task];
            record.task(number).endings_observed += 1;
        }
    }
}
