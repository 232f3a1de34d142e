//! The eleven operations of §3.1, and the methods that extensions add, as values.

use std::fmt;

use serde_json::Value;

use crate::{
    AgentCard, CancelTaskRequest, DeleteTaskPushNotificationConfigRequest, Error, ErrorKind,
    EventStream, ExtensionRequest, GetExtendedAgentCardRequest,
    GetTaskPushNotificationConfigRequest, GetTaskRequest, ListTaskPushNotificationConfigsRequest,
    ListTaskPushNotificationConfigsResponse, ListTasksRequest, ListTasksResponse, Metadata, Result,
    SendMessageRequest, SendMessageResponse, SubscribeToTaskRequest, Task,
    TaskPushNotificationConfig, Weight, json,
};

macro_rules! operations {
    ($($(#[$doc:meta])* $name:ident($request:ty),)*) => {
        /// The name of an operation.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[non_exhaustive]
        pub enum Operation { $($(#[$doc])* $name,)* }

        /// An operation with its request. It serialises as the request alone.
        #[derive(Clone, Debug, PartialEq, serde::Serialize)]
        #[serde(untagged)]
        #[non_exhaustive]
        #[allow(clippy::large_enum_variant, reason = "the large one is the common one")]
        pub enum Call { $($(#[$doc])* $name($request),)* }

        impl Operation {
            /// Its 1.0 method name on JSON-RPC and gRPC. An extension's methods have their own.
            pub fn as_str(self) -> &'static str {
                match self { $(Self::$name => stringify!($name),)* }
            }
        }

        impl Weight for Call {
            fn heap_weight(&self) -> u64 {
                match self { $(Self::$name(request) => request.heap_weight(),)* }
            }
        }

        impl Call {
            /// Reads the 1.0 JSON of an operation's request.
            pub fn from_json(operation: Operation, json: &[u8]) -> Result<Self> {
                match operation { $(Operation::$name => json::from_slice(json).map(Self::$name),)* }
            }

            /// Which operation this is.
            pub fn operation(&self) -> Operation {
                match self { $(Self::$name(_) => Operation::$name,)* }
            }

            /// The request's `tenant` field.
            pub fn tenant_mut(&mut self) -> &mut String {
                match self { $(Self::$name(request) => &mut request.tenant,)* }
            }
        }
    };
}

operations! {
    /// Sends a message (§3.1.1).
    SendMessage(SendMessageRequest),
    /// Sends a message and streams what follows (§3.1.2).
    SendStreamingMessage(SendMessageRequest),
    /// Reads a task (§3.1.3).
    GetTask(GetTaskRequest),
    /// Lists tasks (§3.1.4).
    ListTasks(ListTasksRequest),
    /// Cancels a task (§3.1.5).
    CancelTask(CancelTaskRequest),
    /// Streams a task (§3.1.6).
    SubscribeToTask(SubscribeToTaskRequest),
    /// Adds or replaces a webhook (§3.1.7).
    CreateTaskPushNotificationConfig(TaskPushNotificationConfig),
    /// Reads a webhook (§3.1.8).
    GetTaskPushNotificationConfig(GetTaskPushNotificationConfigRequest),
    /// Lists webhooks (§3.1.9).
    ListTaskPushNotificationConfigs(ListTaskPushNotificationConfigsRequest),
    /// Deletes a webhook (§3.1.10).
    DeleteTaskPushNotificationConfig(DeleteTaskPushNotificationConfigRequest),
    /// Reads the extended card (§3.1.11).
    GetExtendedAgentCard(GetExtendedAgentCardRequest),
    /// Calls a method that an extension adds (§4.6). It is not in [`Operation::ALL`].
    Extension(ExtensionRequest),
}

impl Operation {
    /// All that the spec defines, in its order.
    pub const ALL: &[Self] = &[
        Self::SendMessage,
        Self::SendStreamingMessage,
        Self::GetTask,
        Self::ListTasks,
        Self::CancelTask,
        Self::SubscribeToTask,
        Self::CreateTaskPushNotificationConfig,
        Self::GetTaskPushNotificationConfig,
        Self::ListTaskPushNotificationConfigs,
        Self::DeleteTaskPushNotificationConfig,
        Self::GetExtendedAgentCard,
    ];

    /// Whether it answers with a stream.
    pub fn is_streaming(self) -> bool {
        matches!(self, Self::SendStreamingMessage | Self::SubscribeToTask)
    }

    /// Whether it changes nothing, so that its answer can be refused at no loss.
    #[doc(hidden)]
    pub fn only_reads(self) -> bool {
        matches!(
            self,
            Self::GetTask
                | Self::ListTasks
                | Self::SubscribeToTask
                | Self::GetTaskPushNotificationConfig
                | Self::ListTaskPushNotificationConfigs
                | Self::GetExtendedAgentCard
        )
    }
}

impl std::str::FromStr for Operation {
    type Err = Error;

    /// Reads a 1.0 method name.
    fn from_str(name: &str) -> Result<Self> {
        Self::ALL.iter().copied().find(|it| it.as_str() == name).ok_or_else(|| {
            Error::new(ErrorKind::MethodNotFound, format!("no method is named {name:.100}"))
        })
    }
}

impl fmt::Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

macro_rules! answers {
    ($($(#[$doc:meta])* $name:ident($value:ty),)*) => {
        /// What an operation answers with.
        #[non_exhaustive]
        #[allow(clippy::large_enum_variant, reason = "the large one is the common one")]
        pub enum Answer { $($(#[$doc])* $name($value),)* }

        $(
            impl From<$value> for Answer {
                fn from(value: $value) -> Self {
                    Self::$name(value)
                }
            }

            impl TryFrom<Answer> for $value {
                type Error = Error;

                fn try_from(answer: Answer) -> Result<Self> {
                    let Answer::$name(value) = answer else {
                        let problem = concat!("the service did not answer with ", stringify!($value));
                        return Err(Error::new(ErrorKind::InvalidAgentResponse, problem));
                    };
                    Ok(value)
                }
            }
        )*
    };
}

answers! {
    /// To a send.
    Sent(SendMessageResponse),
    /// To a streaming send or a subscription.
    Stream(EventStream),
    /// To a get or a cancel.
    Task(Task),
    /// To a listing of tasks.
    Tasks(ListTasksResponse),
    /// To the creation or reading of a push config.
    PushConfig(TaskPushNotificationConfig),
    /// To a listing of push configs.
    PushConfigs(ListTaskPushNotificationConfigsResponse),
    /// To the deletion of a push config.
    Deleted(()),
    /// To a request for the extended card.
    Card(Box<AgentCard>),
    /// To an extension's method.
    Extension(Value),
}

impl fmt::Debug for Answer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, value): (_, &dyn fmt::Debug) = match self {
            Self::Sent(response) => ("Sent", response),
            Self::Stream(_) => ("Stream", &..),
            Self::Task(task) => ("Task", task),
            Self::Tasks(page) => ("Tasks", page),
            Self::PushConfig(config) => ("PushConfig", config),
            Self::PushConfigs(page) => ("PushConfigs", page),
            Self::Deleted(nothing) => ("Deleted", nothing),
            Self::Card(card) => ("Card", card),
            Self::Extension(result) => ("Extension", result),
        };
        f.debug_tuple(name).field(value).finish()
    }
}

impl Answer {
    /// Reads the 1.0 JSON of the answer to an operation that does not stream.
    pub fn from_json(operation: Operation, json: &[u8]) -> Result<Self> {
        use Operation::*;
        match operation {
            SendMessage => json::from_slice(json).map(Self::Sent),
            GetTask | CancelTask => json::from_slice(json).map(Self::Task),
            ListTasks => json::from_slice(json).map(Self::Tasks),
            CreateTaskPushNotificationConfig | GetTaskPushNotificationConfig => {
                json::from_slice(json).map(Self::PushConfig)
            }
            ListTaskPushNotificationConfigs => json::from_slice(json).map(Self::PushConfigs),
            DeleteTaskPushNotificationConfig => Ok(Self::Deleted(())),
            GetExtendedAgentCard => json::from_slice(json).map(Self::Card),
            Extension => json::from_slice(json).map(Self::Extension),
            SendStreamingMessage | SubscribeToTask => Err(Error::invalid("result", "is a stream")),
        }
        .map_err(|error| Error::new(ErrorKind::InvalidAgentResponse, error.message()))
    }
}

/// The 1.0 JSON of any answer but a stream.
impl serde::Serialize for Answer {
    fn serialize<S: serde::Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Sent(response) => response.serialize(output),
            Self::Task(task) => task.serialize(output),
            Self::Tasks(page) => page.serialize(output),
            Self::PushConfig(config) => config.serialize(output),
            Self::PushConfigs(page) => page.serialize(output),
            Self::Deleted(()) => Metadata::new().serialize(output),
            Self::Card(card) => card.serialize(output),
            Self::Extension(result) => result.serialize(output),
            Self::Stream(_) => Err(serde::ser::Error::custom("a stream is not one JSON value")),
        }
    }
}
