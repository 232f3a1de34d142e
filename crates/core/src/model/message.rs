//! Messages, which carry a conversation, and artifacts, which carry its results (§3.7).

use crate::{Metadata, Part, new_id};

wire_enum! {
    /// Who sent a message.
    pub enum Role {
        /// Not stated; never valid in a request.
        #[default]
        Unspecified = 0 "ROLE_UNSPECIFIED",
        /// The client.
        User = 1 "ROLE_USER",
        /// The agent.
        Agent = 2 "ROLE_AGENT",
    }
}

wire_struct! {
    /// One turn of speech between a client and an agent.
    #[derive(Debug)]
    pub struct Message {
        required {
            /// Chosen by the sender.
            message_id: String,
            /// Who sent it.
            role: Role,
            /// The content; at least one part.
            parts: Vec<Part>,
        }
        optional {
            /// The conversation that it belongs to.
            context_id: Option<String>,
            /// The task that it continues.
            task_id: Option<String>,
            /// Free-form JSON.
            metadata: Metadata,
            /// URIs of the extensions that it uses.
            extensions: Vec<String>,
            /// Other tasks that it refers to.
            reference_task_ids: Vec<String>,
        }
    }
}

impl Message {
    /// A message with a fresh id.
    pub fn new(role: Role, parts: impl IntoIterator<Item = Part>) -> Self {
        Self { message_id: new_id(), role, parts: parts.into_iter().collect(), ..Self::default() }
    }

    /// A client's message of one part.
    pub fn user(part: impl Into<Part>) -> Self {
        Self::new(Role::User, [part.into()])
    }

    /// An agent's message of one part.
    pub fn agent(part: impl Into<Part>) -> Self {
        Self::new(Role::Agent, [part.into()])
    }

    /// Adds a part.
    pub fn with_part(mut self, part: impl Into<Part>) -> Self {
        self.parts.push(part.into());
        self
    }

    /// Addresses the message to a task.
    pub fn with_task_id(mut self, task_id: impl Into<String>) -> Self {
        self.task_id = Some(task_id.into());
        self
    }

    /// Places the message in a context.
    pub fn with_context_id(mut self, context_id: impl Into<String>) -> Self {
        self.context_id = Some(context_id.into());
        self
    }

    /// The text parts, a line apart.
    pub fn text(&self) -> String {
        self.parts.iter().filter_map(Part::as_text).collect::<Vec<_>>().join("\n")
    }
}

/// A user message. An engine corrects the role of what an executor says.
impl<P: Into<Part>> From<P> for Message {
    fn from(part: P) -> Self {
        Self::user(part)
    }
}

wire_struct! {
    /// An output of a task.
    #[derive(Debug)]
    pub struct Artifact {
        required {
            /// Unique within its task.
            artifact_id: String,
            /// The content; at least one part.
            parts: Vec<Part>,
        }
        optional {
            /// A name for people.
            name: Option<String>,
            /// A description for people.
            description: Option<String>,
            /// Free-form JSON.
            metadata: Metadata,
            /// URIs of the extensions that it uses.
            extensions: Vec<String>,
        }
    }
}

impl Artifact {
    /// A named artifact with a fresh id.
    pub fn new(name: impl Into<String>, parts: impl IntoIterator<Item = Part>) -> Self {
        Self {
            artifact_id: new_id(),
            name: Some(name.into()).filter(|name| !name.is_empty()),
            parts: parts.into_iter().collect(),
            ..Self::default()
        }
    }

    /// The text parts, joined with nothing between them, as the chunks of a stream are.
    pub fn text(&self) -> String {
        self.parts.iter().filter_map(Part::as_text).collect()
    }
}
