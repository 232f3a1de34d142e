//! What came of a relayed message, and how that ends our own turn.

use a2akit_core::{Error, Message, Metadata, SendMessageResponse, TaskState};
use a2akit_engine_base::{Outcome, Result, Turn, Work};

/// An upstream's answer, with the turn that it was for. Its artifacts are in our task already.
#[must_use = "the turn ends with `outcome`, or goes on with `into_work`"]
pub struct Relayed {
    pub(super) stage: Stage,
    pub(super) answer: Result<SendMessageResponse, Error>,
    /// The metadata of the event that ended or paused the upstream's task.
    pub(super) metadata: Metadata,
    /// The upstream's error as it came, for the operator.
    pub(super) cause: Option<Error>,
}

pub(super) enum Stage {
    Turn(Turn),
    Work(Work),
}

impl Stage {
    pub(super) async fn start(self) -> Result<Work> {
        match self {
            Self::Turn(turn) => turn.start().await,
            Self::Work(work) => Ok(work),
        }
    }
}

impl Relayed {
    pub(super) fn new(stage: Stage, answer: Result<SendMessageResponse, Error>) -> Self {
        Self { stage, answer, metadata: Metadata::new(), cause: None }
    }

    /// `told` is what our caller may know of `cause`.
    pub(super) fn failed(stage: Stage, told: Error, cause: Error) -> Self {
        Self { cause: Some(cause), ..Self::new(stage, Err(told)) }
    }

    /// The completed task or the direct reply; `None` after a question, a failure or a refusal. It
    /// has the upstream's ids.
    pub fn result(&self) -> Option<&SendMessageResponse> {
        let done = |answer: &&SendMessageResponse| {
            answer.as_task().is_none_or(|task| task.status.state == TaskState::Completed)
        };
        self.answer.as_ref().ok().filter(done)
    }

    /// The task however it ended, the direct reply, or the error as our caller may be told it.
    pub fn answer(&self) -> Result<&SendMessageResponse, &Error> {
        self.answer.as_ref()
    }

    /// Goes on with our task, however the upstream's ended.
    pub async fn into_work(self) -> Result<Work> {
        self.stage.start().await
    }

    /// Ends our turn as the upstream's ended.
    pub fn outcome(self) -> Outcome {
        use SendMessageResponse::{Message as Reply, Task};
        let outcome = match (self.stage, self.answer) {
            (Stage::Turn(turn), Err(error)) => turn.refuse(error),
            (Stage::Work(work), Err(error)) => work.fail(error.message()),
            (Stage::Turn(turn), Ok(Reply(reply))) => turn.reply(reply),
            (Stage::Work(work), Ok(Reply(reply))) => work.complete_with(reply),
            (Stage::Turn(_), Ok(Task(_))) => unreachable!("an upstream task starts ours"),
            (Stage::Work(work), Ok(Task(task))) => {
                end(work, task.status.state, task.status.message).with_metadata(self.metadata)
            }
        };
        self.cause.into_iter().fold(outcome, Outcome::with_private_cause)
    }
}

fn end(work: Work, state: TaskState, said: Option<Message>) -> Outcome {
    let or = |text: &str| said.clone().unwrap_or_else(|| text.into());
    match state {
        TaskState::Completed => match said {
            Some(message) => work.complete_with(message),
            None => work.complete(),
        },
        TaskState::InputRequired => work.ask(or("The agent needs more input.")),
        TaskState::AuthRequired => work.require_auth(or("The agent needs authorization.")),
        TaskState::Rejected => work.reject(or("The agent rejected the task.")),
        TaskState::Canceled => work.cancel(or("The agent canceled the task.")),
        _ => work.fail(or("The agent failed.")),
    }
}

impl std::fmt::Debug for Relayed {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Relayed").field("answer", &self.answer).finish_non_exhaustive()
    }
}
