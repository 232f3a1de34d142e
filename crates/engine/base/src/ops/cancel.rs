//! Canceling a task (§3.1.5).

use std::sync::Arc;

use a2akit_core::{CancelTaskRequest, Error, ErrorKind, Result, Task, TaskState, Version};

use super::{Op, TRIES, contended};
use crate::Agent;
use crate::run::{Origin, run_cancel_hook};
use crate::shared::Shared;
use crate::store::{CommitError, TaskKey, Watch};
use crate::task::Progress;

/// How a task came to be ended.
pub(crate) enum Ended {
    ByThisCall,
    Earlier(TaskState),
}

impl Op<'_> {
    pub(super) async fn cancel(self, request: CancelTaskRequest) -> Result<Task> {
        let engine = self.engine;
        let key = self.key(request.id);
        let version = self.context.version;
        // A cancel frees memory, so it is never refused for the lack of it.
        let origin = Origin::forced(&self.account, self.context, request.metadata);
        let watch = engine.watch(&key);
        let origin = Some(Arc::new(origin));
        let canceling = commit_cancel(engine.clone(), Some(self.agent), watch.clone(), origin);
        match engine.detached(canceling).await?? {
            Ended::ByThisCall => {}
            // 1.0 makes a cancel idempotent (§3.3.1), and 0.3 does not (0.3 §8.2).
            Ended::Earlier(TaskState::Canceled) if version != Version::V0_3 => {}
            Ended::Earlier(state) => return Err(not_cancelable(&key, state)),
        }
        engine.load_changed(&key).await
    }
}

/// Cancels a task for no caller. Its cancel hook runs only if its agent is hosted here.
pub(crate) async fn cancel_for_operator(engine: &Arc<Shared>, key: TaskKey) -> Result<Ended> {
    let agent = engine.tenants.agent(key.tenant()).await?;
    engine.detached(commit_cancel(engine.clone(), agent, engine.watch(&key), None)).await?
}

pub(crate) fn not_cancelable(key: &TaskKey, state: TaskState) -> Error {
    let problem = format!("task {:?} has already ended as {state}", key.id());
    Error::new(ErrorKind::TaskNotCancelable, problem)
}

/// With no `origin`, the cancel hook runs as the task's last call.
async fn commit_cancel(
    engine: Arc<Shared>,
    agent: Option<Agent>,
    watch: Watch,
    origin: Option<Arc<Origin>>,
) -> Result<Ended> {
    let key = watch.key().clone();
    for _ in 0..TRIES {
        let peeked = engine.peek_listed(&key).await?;
        let head = peeked.head;
        if head.state.is_terminal() {
            return Ok(Ended::Earlier(head.state));
        }
        // A task whose record is unreadable can still be canceled. The cause is in the log.
        let progress = Progress::decode(&key, peeked.progress.as_ref()).unwrap_or_default();
        let context_id = engine.context_id(&key).await?;
        let seen = engine.seen(&key, &context_id, head, &progress);
        let needs_hook = seen.needs_cancel_hook();
        let mut commit = seen.cancel();
        commit.entries[0].make_unique();
        match engine.commit_and_publish(&watch, commit).await {
            Ok(_) => {
                engine.tickets.forget(&head, &progress);
                if let Some(agent) = agent.filter(|_| needs_hook) {
                    let last_call =
                        || Origin::restore(&engine.account(&key), &key, progress.call.as_ref());
                    let origin = origin.unwrap_or_else(|| Arc::new(last_call()));
                    run_cancel_hook(&engine, agent, watch, origin, context_id, progress);
                }
                return Ok(Ended::ByThisCall);
            }
            Err(CommitError::Refused(_)) => {}
            Err(CommitError::Failed(error)) => return Err(error),
        }
    }
    Err(contended())
}
