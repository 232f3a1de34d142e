//! A business error. UCP sends it as data in a reply, and not as an A2A error.

use serde::Serialize;
use serde_json::{Value, json};

use super::profile::{CHECKOUT, VERSION};

#[derive(Debug, Serialize)]
#[serde(tag = "type", rename = "error")]
pub(super) struct Problem {
    code: &'static str,
    content: String,
    severity: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    path: Option<&'static str>,
}

impl Problem {
    /// One that the platform can mend with another action.
    pub(super) fn recoverable(code: &'static str, content: impl Into<String>) -> Self {
        Self { code, content: content.into(), severity: "recoverable", path: None }
    }

    pub(super) fn unrecoverable(code: &'static str, content: impl Into<String>) -> Self {
        Self { severity: "unrecoverable", ..Self::recoverable(code, content) }
    }

    /// The checkout lacks the field at this JSONPath.
    pub(super) fn missing(path: &'static str, content: &str) -> Self {
        Self { path: Some(path), ..Self::recoverable("missing", content) }
    }

    pub(super) fn incompatible() -> Self {
        let content = format!("The platform's profile must list {CHECKOUT} at {VERSION}.");
        Self::unrecoverable("capabilities_incompatible", content)
    }

    /// UCP's error response, for when there is no checkout to carry the problem.
    pub(super) fn without_checkout(mut self) -> Value {
        // "Recoverable" tells a platform to mend its checkout, and it has none.
        self.severity = "unrecoverable";
        json!({ "ucp": { "version": VERSION, "status": "error" }, "messages": [self] })
    }
}
