//! What an agent's author writes: a function from a request and a turn to an outcome.

use std::any::Any;
use std::fmt;
use std::time::Duration;

use a2akit_core::{Error, Metadata};
use async_trait::async_trait;

use crate::task::Ending;
use crate::{Request, Turn};

/// The result of an executor's code.
pub type Result<T, E = ExecutorError> = std::result::Result<T, E>;

/// The behaviour of an agent. Any `async fn(Request, Turn) -> Result<Outcome>` is one, and so is
/// such a closure.
///
/// An error or a panic fails only its own task, and its details go to the log, not to the client.
#[async_trait]
pub trait Executor: Send + Sync + 'static {
    /// Handles one message, signal or timer. Two turns never run on one task at once.
    async fn execute(&self, request: Request, turn: Turn) -> Result<Outcome>;

    /// Runs, at best effort, when a task that has had a turn is canceled between turns, or idles
    /// out. `request` holds the task and its saved state. A running turn has
    /// [`Work::canceled`](crate::Work::canceled).
    async fn canceled(&self, _request: Request) {}

    /// Whether it can run turns now. An error's message is the cause, for the operator and never
    /// for a caller. It is asked often, so it must be cheap and must not block.
    fn health(&self) -> a2akit_core::Result<()> {
        Ok(())
    }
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
pub struct Outcome {
    pub(crate) ending: Ending,
    pub(crate) metadata: Metadata,
    pub(crate) timer: Option<Duration>,
    /// Whether the task is to wait as it did before the turn.
    pub(crate) repeats_pause: bool,
    /// Whether the timer of that wait ran out during the turn.
    pub(crate) is_overdue: bool,
    pub(crate) cause: Option<Box<str>>,
}

impl Outcome {
    /// Gives a task that this outcome leaves waiting another turn after `delay`, unless a message
    /// or a signal gives it one first. The timer is in the store, and replaces the idle timeout.
    pub fn wake_after(mut self, delay: Duration) -> Self {
        self.timer = Some(delay);
        self
    }

    /// Records why the turn failed or crashed, for the operator. The caller never sees it. An
    /// executor's error is recorded without this.
    pub fn with_private_cause(mut self, cause: impl fmt::Display) -> Self {
        self.cause = Some(cause.to_string().into());
        self
    }

    /// Sets the metadata of the status event that ends the turn.
    pub fn with_metadata(mut self, metadata: Metadata) -> Self {
        self.metadata = metadata;
        self
    }
}

impl Ending {
    pub(crate) fn into_outcome(self) -> Outcome {
        Outcome {
            ending: self,
            metadata: Metadata::new(),
            timer: None,
            repeats_pause: false,
            is_overdue: false,
            cause: None,
        }
    }
}

/// Any failure of an executor. Every error converts into it, so `?` works.
pub struct ExecutorError(Box<dyn std::error::Error + Send + Sync>);

/// An error that is meant for the caller.
#[derive(Debug)]
pub(crate) struct Refusal(pub(crate) Error);

impl ExecutorError {
    /// An error that the caller gets as it is, where any other is hidden as an internal one. If the
    /// task has started, its message is the reason for the task's failure.
    pub fn refuse(error: Error) -> Self {
        Refusal(error).into()
    }

    /// The error inside, if it is an `E`.
    pub fn downcast_ref<E: std::error::Error + 'static>(&self) -> Option<&E> {
        self.0.downcast_ref()
    }

    /// The error inside if it is an `E`, even after a trip through anyhow.
    pub(crate) fn find<E: std::error::Error + 'static>(&self) -> Option<&E> {
        self.downcast_ref().or_else(|| {
            let mut causes = std::iter::successors(self.0.source(), |cause| cause.source());
            causes.find_map(|cause| cause.downcast_ref::<Carried>())?.0.downcast_ref()
        })
    }

    pub(crate) fn of_panic(payload: &(dyn Any + Send)) -> Self {
        let owned = payload.downcast_ref::<String>().map(String::as_str);
        match owned.or(payload.downcast_ref::<&str>().copied()) {
            Some(message) => format!("the executor panicked: {message}").into(),
            None => "the executor panicked".into(),
        }
    }
}

/// So that `?` on the errors of `Work` works in a function that returns `anyhow::Result`.
#[cfg(feature = "full")]
impl From<ExecutorError> for anyhow::Error {
    fn from(error: ExecutorError) -> Self {
        // Boxing an anyhow error hides the type of its first link, so ours goes second.
        Self::new(Carried(error)).context("the turn failed")
    }
}

/// An [`ExecutorError`] as a standard error.
#[derive(Debug)]
struct Carried(ExecutorError);

impl fmt::Display for Carried {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl std::error::Error for Carried {}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl std::error::Error for Refusal {}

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
