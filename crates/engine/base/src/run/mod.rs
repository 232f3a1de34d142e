//! Running a task's turns. [`crate::task`] decides what is committed, and this carries it out.
//!
//! A turn comes here from a send, a signal, the queue or recovery, and always as a [`Start`]. One
//! tokio task then drives both the executor and the writer, which meet in a [`Mailbox`]. The writer
//! runs whenever the executor waits, so an executor that never waits makes one commit.

mod capacity;
mod driver;
mod hook;
mod mailbox;
mod origin;
mod pace;
mod queue_order;
mod start;
mod tickets;
mod writer;

pub(crate) use self::capacity::{Admission, Capacity, QueuePlace, Slot};
pub(crate) use self::hook::run_cancel_hook;
pub(crate) use self::mailbox::Mailbox;
pub(crate) use self::origin::Origin;
pub(crate) use self::pace::CommitPlaces;
pub(crate) use self::start::{Claim, Inputs, Start, start_if_free, take_up};
pub(crate) use self::tickets::{Ticket, Tickets};

/// A status entry that is set now.
#[cfg(any(test, feature = "test-kit"))]
pub(crate) fn status_entry(
    task_id: &str,
    context_id: &str,
    state: a2akit_core::TaskState,
    message: Option<a2akit_core::Message>,
    mark: Option<crate::store::Mark>,
) -> crate::store::Entry {
    let status = crate::task::Status { state, message, mark, metadata: Default::default() };
    status.into_entry(task_id, context_id, a2akit_core::Timestamp::now())
}
