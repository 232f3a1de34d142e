//! Telling an executor that a task has ended while it had no turn.

use std::sync::Arc;

use a2akit_core::{Error, ErrorKind, Task, TaskState, TaskStatus};

use super::driver::TurnPlan;
use super::{Inputs, Origin};
use crate::Agent;
use crate::shared::Shared;
use crate::store::Watch;
use crate::task::Progress;

/// Runs [`Executor::canceled`](crate::Executor::canceled) in the background. `progress` is the
/// task's last private record.
pub(crate) fn run_cancel_hook(
    engine: &Arc<Shared>,
    agent: Agent,
    watch: Watch,
    origin: Arc<Origin>,
    context_id: String,
    progress: Progress,
) {
    let turns = &engine.turns;
    let engine = engine.clone();
    turns.spawn(async move {
        let key = watch.key();
        let (task, charge) = match engine.load_listed(key).await {
            Ok(mut loaded) => (loaded.task.current().clone(), loaded.charge),
            // What there is to release is in the saved state, so the hook is worth running anyway.
            Err(error) => {
                tracing::warn!(task_id = key.id(), %error, "a cancel hook runs without its task");
                let status = TaskStatus::new(TaskState::Canceled, None);
                (Arc::new(Task::new(key.id(), context_id, status)), origin.account().empty_charge())
            }
        };
        let plan = TurnPlan { origin, progress, inputs: Inputs::default(), charge };
        let (mailbox, request) = plan.open(&engine, &agent, key, Some(task));
        let hook = agent.0.executor.canceled(*request);
        _ = tokio::time::timeout(engine.settings.cancel_grace, hook).await;
        mailbox.stop(Error::new(ErrorKind::UnsupportedOperation, "the task was canceled"), false);
        mailbox.close();
    });
}
