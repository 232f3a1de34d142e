//! Running a task's turns.
//!
//! One tokio task drives both the executor and the [`Writer`], which meet in a [`Mailbox`]. The
//! writer runs whenever the executor waits, so an executor that never waits makes one commit.

mod capacity;
mod driver;
mod mailbox;
mod progress;
mod writer;

pub(crate) use capacity::{Capacity, Ticket};
pub(crate) use driver::Run;
pub(crate) use mailbox::Mailbox;
pub(crate) use progress::{Origin, Progress};
pub(crate) use writer::Writer;

use a2akit_core::{Message, Role, TaskState, TaskStatus, TaskStatusUpdateEvent};

use crate::store::{Entry, Mark};

/// A status entry, whose message is marked as the agent's and as this task's.
pub(crate) fn status_entry(
    task_id: &str,
    context_id: &str,
    state: TaskState,
    mut message: Option<Message>,
    mark: Option<Mark>,
) -> Entry {
    if let Some(message) = &mut message {
        message.role = Role::Agent;
        message.context_id = Some(context_id.into());
        message.task_id = (mark != Some(Mark::Reply)).then(|| task_id.into());
    }
    Entry::new(
        TaskStatusUpdateEvent::new(task_id, context_id, TaskStatus::new(state, message)),
        mark,
    )
}
