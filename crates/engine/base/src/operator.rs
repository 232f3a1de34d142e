//! What an operator may do to an engine, across its tenants and callers. It is for `a2akit-admin`,
//! which decides who the operator is, and may change in any release.

use std::time::Duration;

use a2akit_core::{
    Account, Call, CallContext, Charge, Error, ErrorKind, Result, SendMessageRequest,
    SendMessageResponse, Task, TaskState, Timestamp, Weight,
};

use crate::background::erasure_step;
use crate::load::PATIENCE;
use crate::ops::{self, Ended, cancel_for_operator};
use crate::store::{Erasure, Found, Oversight, TaskKey};
pub use crate::task::{Change, Moment, Story};
use crate::{Agent, Engine};

/// The subjects that operators' own tasks belong to begin with this.
const SUBJECT_PREFIX: &str = "a2akit-operator:";

/// An engine, seen from above its callers.
#[derive(Clone, Debug)]
pub struct Operator(pub Engine);

/// A task's content, and the memory that it holds.
#[derive(Debug)]
pub struct Content {
    /// The task.
    pub task: Task,
    /// It covers the task and as much again, for what is made of it.
    pub charge: Charge,
}

impl Operator {
    /// The subject that owns the tasks of the operator with this name.
    pub fn subject(name: &str) -> String {
        format!("{SUBJECT_PREFIX}{name}")
    }

    /// The store's view across callers, or an error that says it has none.
    pub fn store(&self) -> Result<&dyn Oversight> {
        self.0.shared.store.oversight().ok_or_else(|| {
            let problem = "the task store does not implement Oversight, which the admin API needs";
            Error::new(ErrorKind::UnsupportedOperation, problem)
        })
    }

    /// The agents that this replica lists, by tenant.
    pub async fn agents(&self) -> Result<Vec<(String, Agent)>> {
        let tenants = &self.0.shared.tenants;
        let mut agents = Vec::new();
        for name in tenants.listed().await? {
            agents.extend(tenants.agent(&name).await?.map(|agent| (name, agent)));
        }
        Ok(agents)
    }

    /// The task with this id.
    pub async fn find(&self, id: &str) -> Result<Found> {
        self.store()?.find(id).await?.ok_or_else(|| Error::task_not_found(id))
    }

    /// A task's turns, waits and reruns.
    pub async fn story(&self, key: &TaskKey) -> Result<Story> {
        Ok(Story::read(self.0.shared.peek_listed(key).await?.progress.as_ref()))
    }

    /// Loads a task on the operators' own account, since its owner's may be spent.
    pub async fn content(&self, found: &Found) -> Result<Content> {
        let mut charge = self.account().charge_within(found.head.bytes, PATIENCE).await?;
        let stored = self.0.shared.store.load(&found.key).await?;
        let task = stored.ok_or_else(|| Error::task_not_found(found.key.id()))?.task;
        charge.force(task.weight() + found.head.bytes);
        Ok(Content { task, charge })
    }

    fn account(&self) -> Account {
        self.0.settings().budget.account("", SUBJECT_PREFIX)
    }

    /// Waits until the task's log is longer than `sequence`, or for `patience`.
    pub async fn grown(&self, key: &TaskKey, sequence: u64, patience: Duration) -> Result<()> {
        let mut watch = self.0.shared.watch(key);
        watch.reached(self.0.shared.peek_listed(key).await?.head.sequence);
        _ = tokio::time::timeout(patience, watch.beyond(sequence)).await;
        Ok(())
    }

    /// Cancels a task, whether or not its agent is hosted here. It may be canceled already.
    pub async fn cancel(&self, key: &TaskKey) -> Result<()> {
        match cancel_for_operator(&self.0.shared, key.clone()).await? {
            Ended::ByThisCall | Ended::Earlier(TaskState::Canceled) => Ok(()),
            Ended::Earlier(state) => Err(ops::not_cancelable(key, state)),
        }
    }

    /// Begins to delete all that a caller has, and works at it for up to `patience`. True if that
    /// was enough. If not, the engines on the store carry on with it.
    pub async fn erase(&self, subject: &str, patience: Duration) -> Result<bool> {
        let store = self.store()?;
        let erasure = Erasure::new(subject, Timestamp::now().to_millis());
        store.begin_erasure(&erasure).await?;
        let began = tokio::time::Instant::now();
        while began.elapsed() < patience {
            if erasure_step(&self.0.shared, store, &erasure).await? {
                return Ok(true);
            }
            tokio::task::yield_now().await;
        }
        Ok(false)
    }

    /// Sends a message as the operator with this name, who has every scope that the agent asks for
    /// and activates the extensions that it requires.
    pub async fn send(
        &self,
        name: &str,
        tenant: &str,
        request: SendMessageRequest,
    ) -> Result<SendMessageResponse> {
        let engine = &self.0.shared;
        let agent = engine.tenants.agent(tenant).await?;
        let agent = agent.ok_or_else(|| Error::invalid("agent", "names no agent here"))?;
        agent.check_rules()?;
        let mut context = Box::<CallContext>::default();
        context.tenant = tenant.into();
        context.caller.subject = Self::subject(name);
        context.caller.scopes = agent.all_scopes();
        let required = agent.card().capabilities.extensions.iter().filter(|it| it.required);
        context.extensions = required.map(|extension| extension.uri.clone()).collect();
        let account = engine.settings.budget.account(&context.tenant, &context.caller.subject);
        let call = Box::new(Call::SendMessage(request));
        ops::run(engine, agent, context, account, call, 0).await?.try_into()
    }
}
