//! What an agent's author writes: a function from a request and a turn to an outcome.

use std::fmt;

use a2akit_core::{Error, Message, TaskState};
use async_trait::async_trait;

use crate::{Request, Turn};

/// The result of an executor's code.
pub type Result<T, E = ExecutorError> = std::result::Result<T, E>;

/// The behaviour of an agent. Any `async fn(Request, Turn) -> Result<Outcome>` is one, and so is
/// such a closure.
///
/// An error or a panic fails only its own task, and its details go to the log, not to the client.
#[async_trait]
pub trait Executor: Send + Sync + 'static {
    /// Handles one message. Two turns never run on one task at once.
    async fn execute(&self, request: Request, turn: Turn) -> Result<Outcome>;

    /// Runs, at best effort, when a task is canceled while it waits for its client. `request` holds
    /// the task and its saved state. A running turn has [`Work::canceled`](crate::Work::canceled).
    async fn canceled(&self, _request: Request) {}
}

#[async_trait]
impl<F, Fut> Executor for F
where
    F: FnOnce(Request, Turn) -> Fut + Clone + Send + Sync + 'static,
    Fut: Future<Output = Result<Outcome>> + Send,
{
    async fn execute(&self, request: Request, turn: Turn) -> Result<Outcome> {
        self.clone()(request, turn).await
    }
}

/// How a turn ends. The engine commits it once the executor has returned it.
#[derive(Debug)]
#[must_use = "an outcome takes effect only when the executor returns it"]
pub struct Outcome(pub(crate) Ending);

#[derive(Debug)]
pub(crate) enum Ending {
    /// A direct reply if no task is shown yet; otherwise it completes the task.
    Reply(Message),
    /// A protocol error if no task exists yet; otherwise it fails the task.
    Refuse(Error),
    Status(TaskState, Option<Message>),
    HandOver,
}

/// Any failure of an executor. Every error converts into it, so `?` works.
pub struct ExecutorError(Box<dyn std::error::Error + Send + Sync>);

impl ExecutorError {
    /// The error inside, if it is an `E`.
    pub fn downcast_ref<E: std::error::Error + 'static>(&self) -> Option<&E> {
        self.0.downcast_ref()
    }
}

impl<E: Into<Box<dyn std::error::Error + Send + Sync>>> From<E> for ExecutorError {
    fn from(error: E) -> Self {
        Self(error.into())
    }
}

impl fmt::Display for ExecutorError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)?;
        std::iter::successors(self.0.source(), |cause| cause.source())
            .try_for_each(|cause| write!(f, ": {cause}"))
    }
}

impl fmt::Debug for ExecutorError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
