//! Webhook configuration (§4.3).

use std::fmt;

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

wire_struct! {
    /// Credentials for a webhook.
    pub struct AuthenticationInfo {
        required {
            /// An HTTP authentication scheme, such as `Bearer`.
            scheme: String,
        }
        optional {
            /// What follows the scheme in the header.
            credentials: Option<String>,
        }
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
