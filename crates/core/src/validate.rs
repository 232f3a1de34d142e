//! What makes a request well formed, whatever binding it came by (§3.3.2, §5.7).

use serde_json::Value;

use crate::{
    Artifact, Call, Error, MAX_DEPTH, Message, Metadata, Part, Result, Role,
    TaskPushNotificationConfig,
};

/// Ids become database keys, and those have a size limit.
const MAX_ID_BYTES: usize = 256;

impl Call {
    /// Checks required fields, ranges and nesting. The error names the field.
    pub fn validate(&self) -> Result<()> {
        match self {
            Self::SendMessage(request) | Self::SendStreamingMessage(request) => {
                if request.message == Message::default() {
                    return Err(Error::invalid("message", "is required"));
                }
                request.message.validate()?;
                metadata(|| "metadata".into(), &request.metadata)?;
                let configuration = &request.configuration;
                not_negative("configuration.historyLength", configuration.history_length)?;
                let inline = configuration.task_push_notification_config.as_ref();
                inline.map_or(Ok(()), |config| {
                    push_config("configuration.taskPushNotificationConfig.", config)
                })
            }
            Self::GetTask(request) => {
                required("id", &request.id)?;
                not_negative("historyLength", request.history_length)
            }
            Self::ListTasks(request) => {
                if request.page_size.is_some_and(|size| !(1..=100).contains(&size)) {
                    return Err(Error::invalid("pageSize", "must be from 1 to 100"));
                }
                not_negative("historyLength", request.history_length)
            }
            Self::CancelTask(request) => {
                required("id", &request.id)?;
                metadata(|| "metadata".into(), &request.metadata)
            }
            Self::SubscribeToTask(request) => required("id", &request.id),
            Self::CreateTaskPushNotificationConfig(config) => {
                required("taskId", &config.task_id)?;
                push_config("", config)
            }
            Self::GetTaskPushNotificationConfig(request) => {
                required("taskId", &request.task_id)?;
                // In 0.3 a get may name no config.
                Ok(())
            }
            Self::ListTaskPushNotificationConfigs(request) => {
                required("taskId", &request.task_id)?;
                not_negative("pageSize", Some(request.page_size))
            }
            Self::DeleteTaskPushNotificationConfig(request) => {
                required("taskId", &request.task_id)?;
                required("id", &request.id)
            }
            Self::GetExtendedAgentCard(_) => Ok(()),
            Self::Extension(request) => {
                required("method", &request.method)?;
                metadata(|| "params".into(), &request.params)
            }
        }
    }
}

impl Message {
    /// Checks that it has an id, a role and a part, and that its JSON fits every binding.
    pub fn validate(&self) -> Result<()> {
        required("message.messageId", &self.message_id)?;
        short("message.messageId", &self.message_id)?;
        short("message.contextId", self.context_id.as_deref().unwrap_or_default())?;
        if self.role == Role::Unspecified {
            return Err(Error::invalid("message.role", "must be ROLE_USER or ROLE_AGENT"));
        }
        metadata(|| "message.metadata".into(), &self.metadata)?;
        parts("message", &self.parts)
    }
}

impl Artifact {
    /// Checks that it has an id and a part, and that its JSON fits every binding.
    pub fn validate(&self) -> Result<()> {
        required("artifact.artifactId", &self.artifact_id)?;
        metadata(|| "artifact.metadata".into(), &self.metadata)?;
        parts("artifact", &self.parts)
    }
}

/// Checks metadata that is not within a message or an artifact.
#[doc(hidden)]
pub fn validate_metadata(value: &Metadata) -> Result<()> {
    metadata(|| "metadata".into(), value)
}

fn push_config(prefix: &str, config: &TaskPushNotificationConfig) -> Result<()> {
    required(&format!("{prefix}url"), &config.url)?;
    short(&format!("{prefix}id"), &config.id)?;
    let header = |field: &str, value: Option<&str>| {
        let problem = match value {
            Some(text) if text.trim().is_empty() => "is blank",
            Some(text) if http::HeaderValue::from_str(text).is_err() => {
                "cannot be sent in a header"
            }
            _ => return Ok(()),
        };
        Err(Error::invalid(format!("{prefix}{field}"), problem))
    };
    header("token", config.token.as_deref().filter(|token| !token.is_empty()))?;
    let Some(authentication) = &config.authentication else { return Ok(()) };
    required(&format!("{prefix}authentication.scheme"), &authentication.scheme)?;
    header("authentication.scheme", Some(&authentication.scheme))?;
    header("authentication.credentials", authentication.credentials.as_deref())
}

fn parts(parent: &str, parts: &[Part]) -> Result<()> {
    if parts.is_empty() {
        return Err(Error::invalid(format!("{parent}.parts"), "needs at least one part"));
    }
    parts.iter().enumerate().try_for_each(|(index, part)| {
        let path = |field: &str| format!("{parent}.parts[{index}].{field}");
        if let Some(problem) = part.as_data().and_then(|data| unfit(data, MAX_DEPTH)) {
            return Err(Error::invalid(path("data"), problem));
        }
        if part.as_url() == Some("") {
            return Err(Error::invalid(path("url"), "is empty"));
        }
        metadata(|| path("metadata"), &part.metadata)
    })
}

fn metadata(path: impl FnOnce() -> String, metadata: &Metadata) -> Result<()> {
    unfit_object(metadata, MAX_DEPTH).map_or(Ok(()), |problem| Err(Error::invalid(path(), problem)))
}

/// Why a value could not be stored and read back on every binding, if it could not.
fn unfit(value: &Value, depth: usize) -> Option<String> {
    match value {
        Value::Array(_) | Value::Object(_) if depth == 0 => {
            Some(format!("nests deeper than the limit of {MAX_DEPTH} levels"))
        }
        Value::Array(items) => items.iter().find_map(|item| unfit(item, depth - 1)),
        Value::Object(object) => unfit_object(object, depth),
        _ => None,
    }
}

fn unfit_object(object: &Metadata, depth: usize) -> Option<String> {
    object.iter().find_map(|(key, value)| match key.starts_with("$serde_json::private::") {
        // serde_json gives such a key a meaning of its own when it comes first.
        true => Some(format!("the key {key:.64} is reserved")),
        false => unfit(value, depth - 1),
    })
}

fn required(field: &str, value: &str) -> Result<()> {
    if value.is_empty() { Err(Error::invalid(field, "is required")) } else { Ok(()) }
}

fn short(field: &str, id: &str) -> Result<()> {
    match id.len() > MAX_ID_BYTES {
        true => Err(Error::invalid(field, format_args!("is longer than {MAX_ID_BYTES} bytes"))),
        false => Ok(()),
    }
}

fn not_negative(field: &str, number: Option<i32>) -> Result<()> {
    match number {
        Some(..0) => Err(Error::invalid(field, "must not be negative")),
        _ => Ok(()),
    }
}
