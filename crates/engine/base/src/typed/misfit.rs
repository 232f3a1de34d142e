//! Where and why a value does not fit its type, and how a caller is told.

use std::collections::VecDeque;
use std::fmt::Display;

use a2akit_core::{Error, Part, Question};
use serde_json::json;

/// One step into a JSON value.
#[derive(Debug, PartialEq)]
pub(super) enum Step {
    Key(String),
    Index(usize),
}

#[derive(Debug)]
pub(super) struct Misfit {
    /// From the root of the value.
    pub(super) path: VecDeque<Step>,
    /// The JSON Pointer of the schema's keyword that refused it. Empty if only serde did.
    pub(super) keyword: String,
    pub(super) problem: String,
}

impl Step {
    /// A key is the caller's text, and may be megabytes long.
    pub(super) fn key(key: &str) -> Self {
        Self::Key(format!("{key:.100}"))
    }
}

impl Misfit {
    pub(super) fn new(problem: impl Display) -> Self {
        let problem = format!("{:.400}", problem.to_string());
        Self { path: VecDeque::new(), keyword: String::new(), problem }
    }

    /// The same, as seen from the value that holds this one at `step`.
    pub(super) fn inside(mut self, step: Step) -> Self {
        self.path.push_front(step);
        self
    }

    /// The same, as seen from the schema that holds this one under `keyword`.
    pub(super) fn under(mut self, keyword: impl Display) -> Self {
        self.keyword = format!("/{keyword}{}", self.keyword);
        self
    }

    /// Invalid params, for the data in the message's part number `part`.
    pub(super) fn to_error(&self, part: usize) -> Error {
        let steps = self.path.iter().map(|step| match step {
            Step::Key(key) => format!(".{key}"),
            Step::Index(index) => format!("[{index}]"),
        });
        let field = format!("message.parts[{part}].data{}", String::from_iter(steps));
        Error::invalid(field, self.describe())
    }

    /// The problem, and its JSON Pointer.
    pub(super) fn describe(&self) -> String {
        if self.path.is_empty() {
            return self.problem.clone();
        }
        format!("{} (at {})", self.problem, self.pointer())
    }

    /// A `validation_error` part, in JSON Schema's Basic output format.
    pub(super) fn to_part(&self) -> Part {
        let error = json!({
            "keywordLocation": self.keyword,
            "instanceLocation": self.pointer(),
            "error": self.problem,
        });
        let mut part = Part::data(json!({"valid": false, "errors": [error]}));
        part.metadata.insert(Question::EXTENSION.into(), json!({"type": "validation_error"}));
        part
    }

    fn pointer(&self) -> String {
        let steps = self.path.iter().map(|step| match step {
            Step::Key(key) => format!("/{}", escape(key)),
            Step::Index(index) => format!("/{index}"),
        });
        steps.collect()
    }
}

/// A key as it is written in a JSON Pointer (RFC 6901).
pub(super) fn escape(key: &str) -> String {
    key.replace('~', "~0").replace('/', "~1")
}
