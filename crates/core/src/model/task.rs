//! Tasks and their states (§4.1.1 to §4.1.3).

use crate::{Artifact, Message, Metadata, Timestamp};

wire_enum! {
    /// Where a task is in its life.
    pub enum TaskState {
        /// Not stated.
        #[default]
        Unspecified = 0 "TASK_STATE_UNSPECIFIED",
        /// Accepted, and not yet begun.
        Submitted = 1 "TASK_STATE_SUBMITTED",
        /// Running.
        Working = 2 "TASK_STATE_WORKING",
        /// Finished well. Terminal.
        Completed = 3 "TASK_STATE_COMPLETED",
        /// Finished badly. Terminal.
        Failed = 4 "TASK_STATE_FAILED",
        /// Stopped by the client. Terminal.
        Canceled = 5 "TASK_STATE_CANCELED",
        /// Waiting for the client's answer.
        InputRequired = 6 "TASK_STATE_INPUT_REQUIRED",
        /// Declined by the agent. Terminal.
        Rejected = 7 "TASK_STATE_REJECTED",
        /// Waiting for credentials or approval.
        AuthRequired = 8 "TASK_STATE_AUTH_REQUIRED",
    }
}

impl TaskState {
    /// Whether nothing can follow this state.
    pub fn is_terminal(self) -> bool {
        matches!(self, Self::Completed | Self::Failed | Self::Canceled | Self::Rejected)
    }

    /// Whether the task waits for its client.
    pub fn is_interrupted(self) -> bool {
        matches!(self, Self::InputRequired | Self::AuthRequired)
    }
}

wire_struct! {
    /// A task's state, with the agent's word on it.
    #[derive(Debug)]
    pub struct TaskStatus {
        required {
            /// The state.
            state: TaskState,
        }
        optional {
            /// Progress, a question, or the reason for the end.
            message: Option<Message>,
            /// When the status was set.
            timestamp: Option<Timestamp>,
        }
    }
}

impl TaskStatus {
    /// A status set now.
    pub fn new(state: TaskState, message: Option<Message>) -> Self {
        Self { state, message, timestamp: Some(Timestamp::now()) }
    }
}

wire_struct! {
    /// A unit of work.
    #[derive(Debug)]
    pub struct Task {
        required {
            /// Chosen by the server.
            id: String,
            /// The current status.
            status: TaskStatus,
        }
        optional {
            /// The conversation that it belongs to.
            context_id: String,
            /// Its outputs so far.
            artifacts: Vec<Artifact>,
            /// The messages exchanged, oldest first.
            history: Vec<Message>,
            /// Free-form JSON.
            metadata: Metadata,
        }
    }
}

impl Task {
    /// A task with no history or artifacts.
    pub fn new(id: impl Into<String>, context_id: impl Into<String>, status: TaskStatus) -> Self {
        Self { id: id.into(), context_id: context_id.into(), status, ..Self::default() }
    }

    /// The text of its artifacts, a line apart; without any, that of its status message.
    pub fn text(&self) -> String {
        let texts: Vec<_> =
            self.artifacts.iter().map(Artifact::text).filter(|text| !text.is_empty()).collect();
        match &self.status.message {
            Some(message) if texts.is_empty() => message.text(),
            _ => texts.join("\n"),
        }
    }

    /// Keeps the newest `history_length` messages, or all for `None` (§3.2.4).
    pub fn trim_history(&mut self, history_length: Option<i32>) {
        if let Some(keep) = history_length.and_then(|length| usize::try_from(length).ok()) {
            self.history.drain(..self.history.len().saturating_sub(keep));
        }
    }
}
