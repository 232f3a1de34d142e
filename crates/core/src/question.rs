//! A question that carries a JSON Schema, in the form of the draft Structured Input extension.

use serde_json::{Value, json};

use crate::{Message, Part, Task, TaskState, new_id};

/// What a paused task asks for. It is one part of the task's status message.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Question {
    /// The JSON Schema that an answer must fit.
    pub schema: Value,
    /// Tells this question from the task's others. It stays the same when it is asked again.
    pub id: Option<String>,
    /// Whether a person must give or confirm the answer.
    pub needs_person: bool,
}

impl Question {
    /// The URI of the extension.
    pub const EXTENSION: &str =
        "https://github.com/a2aproject/experimental-ext-structured-input/tree/main/v1";

    /// A question with a fresh id, which anyone may answer.
    pub fn new(schema: Value) -> Self {
        Self { schema, id: Some(new_id()), needs_person: false }
    }

    /// The question that the task waits on, if it has one with a schema.
    pub fn of(task: &Task) -> Option<Self> {
        let is_asking = task.status.state == TaskState::InputRequired;
        task.status.message.as_ref().filter(|_| is_asking).and_then(Self::in_message)
    }

    #[doc(hidden)]
    pub fn in_message(message: &Message) -> Option<Self> {
        message.parts.iter().find_map(Self::in_part)
    }

    #[doc(hidden)]
    pub fn in_part(part: &Part) -> Option<Self> {
        let tag = part.metadata.get(Self::EXTENSION).filter(|tag| tag["type"] == "input_schema")?;
        Some(Self {
            schema: part.as_data()?.clone(),
            id: tag["id"].as_str().map(Into::into),
            // A source that we do not know must not be answered by a program either.
            needs_person: !tag["answer_from"].is_null(),
        })
    }

    /// The part that answers the question with `data`.
    pub fn answer(&self, data: Value) -> Part {
        self.tagged(data, json!({"type": "structured_input"}))
    }

    /// As [`answer`](Self::answer), with your word that a person gave or confirmed it.
    pub fn answer_from_person(&self, data: Value) -> Part {
        self.tagged(data, json!({"type": "structured_input", "answered_by": "person"}))
    }

    fn tagged(&self, data: Value, mut tag: Value) -> Part {
        if let Some(id) = &self.id {
            tag["id"] = id.as_str().into();
        }
        let mut part = Part::data(data);
        part.metadata.insert(Self::EXTENSION.into(), tag);
        part
    }
}

impl From<Question> for Part {
    fn from(question: Question) -> Self {
        let mut tag = json!({"type": "input_schema"});
        if question.needs_person {
            tag["answer_from"] = "person".into();
        }
        question.tagged(question.schema.clone(), tag).with_media_type("application/schema+json")
    }
}
