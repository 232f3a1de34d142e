//! Webhook configuration (§4.3).

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::protojson::Field;

wire_struct! {
    /// Where and how to send a task's updates.
    pub struct TaskPushNotificationConfig {
        required {
            /// The webhook.
            url: String,
        }
        optional {
            /// The tenant that the request is for.
            tenant: String,
            /// Unique within the task; the server chooses one when this is empty.
            id: String,
            /// The task; empty when the config is sent with a message.
            task_id: String,
            /// A secret that every notification repeats, for the webhook to check.
            token: Option<String>,
            /// What the agent puts in the `Authorization` header.
            authentication: Option<AuthenticationInfo>,
        }
    }
}

impl TaskPushNotificationConfig {
    /// A config for this webhook, with no secrets.
    pub fn new(url: impl Into<String>) -> Self {
        Self { url: url.into(), ..Self::default() }
    }
}

impl fmt::Debug for TaskPushNotificationConfig {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TaskPushNotificationConfig")
            .field("id", &self.id)
            .field("task_id", &self.task_id)
            .field("url", &self.url)
            .field("authentication", &self.authentication)
            .finish_non_exhaustive()
    }
}

/// Credentials for a webhook.
#[derive(Clone, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct AuthenticationInfo {
    /// An HTTP authentication scheme, such as `Bearer`.
    pub scheme: String,
    /// What follows the scheme in the header.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub credentials: Option<String>,
}

weigh_fields!(AuthenticationInfo: scheme credentials);

/// Elsewhere an empty string reads as unset. Here it is most often a secret that failed to load,
/// so it is kept for validation to refuse.
#[derive(Deserialize)]
#[serde(expecting = "an object")]
pub(crate) struct WrittenAuthentication {
    scheme: Option<String>,
    credentials: Option<String>,
}

impl From<WrittenAuthentication> for AuthenticationInfo {
    fn from(written: WrittenAuthentication) -> Self {
        Self { scheme: written.scheme.unwrap_or_default(), credentials: written.credentials }
    }
}

impl<'de> Deserialize<'de> for AuthenticationInfo {
    fn deserialize<D: serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        WrittenAuthentication::deserialize(input).map(Self::from)
    }
}

/// `"authentication": {}` means none.
impl Field for Option<AuthenticationInfo> {
    type Wire = WrittenAuthentication;

    fn from_wire(written: WrittenAuthentication) -> Self {
        let is_given = written.scheme.is_some() || written.credentials.is_some();
        is_given.then(|| written.into())
    }
}

impl AuthenticationInfo {
    /// Credentials sent as `Authorization: <scheme> <credentials>`.
    pub fn new(scheme: impl Into<String>, credentials: impl Into<String>) -> Self {
        Self { scheme: scheme.into(), credentials: Some(credentials.into()) }
    }
}

impl fmt::Debug for AuthenticationInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("AuthenticationInfo").field("scheme", &self.scheme).finish_non_exhaustive()
    }
}
