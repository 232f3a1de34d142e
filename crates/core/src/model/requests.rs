//! The requests and responses of the eleven operations (§3.1, §3.2).

use crate::{Event, Message, Metadata, Task, TaskPushNotificationConfig, TaskState, Timestamp};

wire_struct! {
    /// Sends a message, to begin or continue a task.
    #[derive(Debug)]
    pub struct SendMessageRequest {
        required {
            /// The message.
            message: Message,
        }
        optional {
            /// The tenant that the request is for.
            tenant: String,
            /// How to handle it.
            configuration: SendMessageConfiguration,
            /// Free-form JSON.
            metadata: Metadata,
        }
    }
}

impl<M: Into<Message>> From<M> for SendMessageRequest {
    fn from(message: M) -> Self {
        Self { message: message.into(), ..Self::default() }
    }
}

wire_struct! {
    /// How a send is handled.
    #[derive(Debug)]
    pub struct SendMessageConfiguration {
        optional {
            /// Media types that the client can use; empty means any.
            accepted_output_modes: Vec<String>,
            /// A webhook for the task's updates.
            task_push_notification_config: Option<TaskPushNotificationConfig>,
            /// The most messages of history to return; unset means all.
            history_length: Option<i32>,
            /// Whether to return once the task exists, instead of when it ends or pauses.
            return_immediately: bool,
        }
    }
}

wire_oneof! {
    /// The answer to a send: a task or a direct reply, and never anything else.
    pub enum SendMessageResponse {
        /// The task that the message began or continued.
        Task(Task) = "task",
        /// A direct reply, with no task.
        Message(Message) = "message",
    }
}

impl SendMessageResponse {
    /// The task, unless the reply was direct.
    pub fn as_task(&self) -> Option<&Task> {
        if let Self::Task(task) = self { Some(task) } else { None }
    }

    /// The text of the task or message.
    pub fn text(&self) -> String {
        match self {
            Self::Task(task) => task.text(),
            Self::Message(message) => message.text(),
        }
    }
}

impl From<SendMessageResponse> for Event {
    fn from(response: SendMessageResponse) -> Self {
        match response {
            SendMessageResponse::Task(task) => task.into(),
            SendMessageResponse::Message(message) => message.into(),
        }
    }
}

wire_struct! {
    /// Reads a task.
    #[derive(Debug)]
    pub struct GetTaskRequest {
        required {
            /// The task.
            id: String,
        }
        optional {
            /// The tenant that the request is for.
            tenant: String,
            /// The most messages of history to return; unset means all.
            history_length: Option<i32>,
        }
    }
}

impl From<&str> for GetTaskRequest {
    fn from(id: &str) -> Self {
        Self::new(id)
    }
}

impl From<&String> for GetTaskRequest {
    fn from(id: &String) -> Self {
        Self::new(id)
    }
}

impl GetTaskRequest {
    /// Asks for the task with all its history.
    pub fn new(id: impl Into<String>) -> Self {
        Self { id: id.into(), ..Self::default() }
    }
}

wire_struct! {
    /// Lists the caller's tasks, the most recently updated first.
    #[derive(Debug)]
    pub struct ListTasksRequest {
        optional {
            /// The tenant that the request is for.
            tenant: String,
            /// Only tasks of this context.
            context_id: Option<String>,
            /// Only tasks in this state, unless it is unspecified.
            status: TaskState,
            /// From 1 to 100; 50 when unset.
            page_size: Option<i32>,
            /// The `next_page_token` of the page before.
            page_token: Option<String>,
            /// The most messages of history to return; unset means all.
            history_length: Option<i32>,
            /// Only tasks whose status was set at or after this time.
            status_timestamp_after: Option<Timestamp>,
            /// Whether to return artifacts too.
            include_artifacts: Option<bool>,
        }
    }
}

wire_struct! {
    /// One page of tasks.
    #[derive(Debug)]
    pub struct ListTasksResponse {
        required {
            /// The page.
            tasks: Vec<Task>,
            /// What fetches the next page; empty on the last.
            next_page_token: String,
            /// The page size that was used.
            page_size: i32,
            /// How many tasks match, over all pages.
            total_size: i32,
        }
    }
}

wire_struct! {
    /// Cancels a task.
    #[derive(Debug)]
    pub struct CancelTaskRequest {
        required {
            /// The task.
            id: String,
        }
        optional {
            /// The tenant that the request is for.
            tenant: String,
            /// Free-form JSON.
            metadata: Metadata,
        }
    }
}

impl CancelTaskRequest {
    /// Asks to cancel the task.
    pub fn new(id: impl Into<String>) -> Self {
        Self { id: id.into(), ..Self::default() }
    }
}

wire_struct! {
    /// Follows a task that has not ended.
    #[derive(Debug)]
    pub struct SubscribeToTaskRequest {
        required {
            /// The task.
            id: String,
        }
        optional {
            /// The tenant that the request is for.
            tenant: String,
        }
    }
}

impl SubscribeToTaskRequest {
    /// Asks to follow the task.
    pub fn new(id: impl Into<String>) -> Self {
        Self { id: id.into(), ..Self::default() }
    }
}

wire_struct! {
    /// Reads a push config.
    #[derive(Debug)]
    pub struct GetTaskPushNotificationConfigRequest {
        required {
            /// The task.
            task_id: String,
            /// The config.
            id: String,
        }
        optional {
            /// The tenant that the request is for.
            tenant: String,
        }
    }
}

impl GetTaskPushNotificationConfigRequest {
    /// Asks for the config `id` of a task.
    pub fn new(task_id: impl Into<String>, id: impl Into<String>) -> Self {
        Self { task_id: task_id.into(), id: id.into(), ..Self::default() }
    }
}

wire_struct! {
    /// Deletes a push config.
    #[derive(Debug)]
    pub struct DeleteTaskPushNotificationConfigRequest {
        required {
            /// The task.
            task_id: String,
            /// The config.
            id: String,
        }
        optional {
            /// The tenant that the request is for.
            tenant: String,
        }
    }
}

impl DeleteTaskPushNotificationConfigRequest {
    /// Asks to delete the config `id` of a task.
    pub fn new(task_id: impl Into<String>, id: impl Into<String>) -> Self {
        Self { task_id: task_id.into(), id: id.into(), ..Self::default() }
    }
}

wire_struct! {
    /// Lists a task's push configs.
    #[derive(Debug)]
    pub struct ListTaskPushNotificationConfigsRequest {
        required {
            /// The task.
            task_id: String,
        }
        optional {
            /// The tenant that the request is for.
            tenant: String,
            /// The most configs to return; 0 means all.
            page_size: i32,
            /// The `next_page_token` of the page before.
            page_token: Option<String>,
        }
    }
}

impl ListTaskPushNotificationConfigsRequest {
    /// Asks for all the configs of a task.
    pub fn new(task_id: impl Into<String>) -> Self {
        Self { task_id: task_id.into(), ..Self::default() }
    }
}

wire_struct! {
    /// One page of push configs.
    #[derive(Debug)]
    pub struct ListTaskPushNotificationConfigsResponse {
        required {
            /// The page.
            configs: Vec<TaskPushNotificationConfig>,
        }
        optional {
            /// What fetches the next page; empty on the last.
            next_page_token: String,
        }
    }
}

wire_struct! {
    /// Asks for the card that authenticated callers see.
    #[derive(Debug)]
    pub struct GetExtendedAgentCardRequest {
        optional {
            /// The tenant that the request is for.
            tenant: String,
        }
    }
}
