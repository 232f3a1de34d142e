//! From a method, path, query and body to a call (§11.3, §11.5).

use a2akit_core::codec::{self, Codec};
use a2akit_core::{
    Call, CancelTaskRequest, Error, GetTaskRequest, Operation, Result, SubscribeToTaskRequest,
    Version,
};
use a2akit_http::server::decode_segment;
use serde_json::Value;

use crate::EXTENSION;

/// A request's path, split while still percent-encoded: an id may hold a colon or a slash.
pub(crate) struct Route<'a> {
    pub(crate) tenant: &'a str,
    pub(crate) codec: Codec,
    /// The operations here, by method. There are none if the path is unknown.
    pub(crate) methods: &'static [(&'static str, Operation)],
    task: &'a str,
    config: &'a str,
    /// The name of an extension's method.
    extension: &'a str,
}

impl<'a> Route<'a> {
    pub(crate) fn new(path: &'a str, codecs: &[Codec], asked: Option<Version>) -> Self {
        use Operation::*;
        let (tenant, path) = split_tenant(path);
        let (codec, path) = split_version(path, codecs, asked);
        if let Some(extension) = path.strip_prefix(EXTENSION) {
            let methods = &[("POST", Extension)];
            return Self { tenant, codec, methods, task: "", config: "", extension };
        }
        let mut segments = path.splitn(5, '/');
        let [root, task, collection, config, more] = std::array::from_fn(|_| segments.next());
        let verb = task.and_then(|task| task.rsplit_once(':')).filter(|_| collection.is_none());
        let verb = verb.filter(|(_, verb)| matches!(*verb, "cancel" | "subscribe"));

        let methods: &[_] = match (root.unwrap_or_default(), task, collection, config) {
            _ if more.is_some() => &[],
            ("message:send", None, ..) => &[("POST", SendMessage)],
            ("message:stream", None, ..) => &[("POST", SendStreamingMessage)],
            ("extendedAgentCard" | "card", None, ..) => &[("GET", GetExtendedAgentCard)],
            ("tasks", None, ..) => &[("GET", ListTasks)],
            ("tasks", _, None, _) => match verb {
                Some((_, "cancel")) => &[("POST", CancelTask)],
                // The schema says GET, and the prose POST.
                Some(_) => &[("GET", SubscribeToTask), ("POST", SubscribeToTask)],
                None => &[("GET", GetTask)],
            },
            ("tasks", _, Some("pushNotificationConfigs"), None) => &[
                ("GET", ListTaskPushNotificationConfigs),
                ("POST", CreateTaskPushNotificationConfig),
            ],
            ("tasks", _, Some("pushNotificationConfigs"), _) => &[
                ("GET", GetTaskPushNotificationConfig),
                ("DELETE", DeleteTaskPushNotificationConfig),
            ],
            _ => &[],
        };
        let task = verb.map(|(task, _)| task).or(task).unwrap_or_default();
        Self { tenant, codec, methods, task, config: config.unwrap_or_default(), extension: "" }
    }

    /// Reads a request's fields from its body or else its query, and its ids from the path.
    pub(crate) fn decode(&self, operation: Operation, query: &str, body: &[u8]) -> Result<Call> {
        let from_query;
        // Older Go clients send `null` for a request with no fields.
        let json = if matches!(body.trim_ascii(), b"" | b"null") {
            from_query = query_json(query);
            from_query.as_bytes()
        } else {
            body
        };
        let mut call = self.codec.read_call(operation, json)?;
        match &mut call {
            Call::GetTask(GetTaskRequest { id, .. })
            | Call::CancelTask(CancelTaskRequest { id, .. })
            | Call::SubscribeToTask(SubscribeToTaskRequest { id, .. }) => {
                fill("id", id, self.task)?
            }
            Call::CreateTaskPushNotificationConfig(config) => {
                fill("taskId", &mut config.task_id, self.task)?
            }
            Call::ListTaskPushNotificationConfigs(list) => {
                fill("taskId", &mut list.task_id, self.task)?
            }
            Call::GetTaskPushNotificationConfig(get) => {
                fill("taskId", &mut get.task_id, self.task)?;
                if self.codec.conventions().no_config_id != Some(self.config) {
                    fill("id", &mut get.id, self.config)?;
                }
            }
            Call::DeleteTaskPushNotificationConfig(delete) => {
                fill("taskId", &mut delete.task_id, self.task)?;
                fill("id", &mut delete.id, self.config)?;
            }
            Call::Extension(request) => fill("method", &mut request.method, self.extension)?,
            _ => {}
        }
        Ok(call)
    }
}

/// The tenant, which may be empty, and the rest of the path from its slash on.
fn split_tenant(path: &str) -> (&str, &str) {
    match path.strip_prefix('/').and_then(|path| path.split_once('/')) {
        None | Some(("tasks" | "v1", _)) => ("", path),
        Some((first, _)) if first.starts_with(EXTENSION) => ("", path),
        Some((tenant, _)) => (tenant, &path[1 + tenant.len()..]),
    }
}

/// The codec whose prefix the path has, and the path after that prefix and its slash.
fn split_version<'a>(path: &'a str, codecs: &[Codec], asked: Option<Version>) -> (Codec, &'a str) {
    let prefix_of = |codec: &Codec| codec.conventions().rest_prefix;
    let after = |prefix: &str| path.strip_prefix(prefix)?.strip_prefix('/');
    let fitting = codecs.iter().map(prefix_of).filter(|prefix| after(prefix).is_some());
    let prefix = fitting.max_by_key(|prefix| prefix.len()).unwrap_or_default();
    let candidates = codecs.iter().copied().filter(|codec| prefix_of(codec) == prefix);
    (codec::choose(candidates, asked).unwrap_or(codecs[0]), after(prefix).unwrap_or(path))
}

fn fill(name: &str, field: &mut String, segment: &str) -> Result<()> {
    let id = decode_segment(name, segment)?;
    if !field.is_empty() && *field != id {
        return Err(Error::invalid(name, "differs from the one in the path"));
    }
    *field = id;
    Ok(())
}

/// ProtoJSON reads numbers and enums from strings, so only the one boolean needs its type.
fn query_json(query: &str) -> String {
    let pairs = form_urlencoded::parse(query.as_bytes()).filter(|(_, text)| !text.is_empty());
    let members = pairs.map(|(key, text)| {
        let is_flag = matches!(&*key, "includeArtifacts" | "include_artifacts");
        let flag = text.to_ascii_lowercase().parse().ok().filter(|_| is_flag);
        (key, flag.map_or_else(|| Value::from(text), Value::Bool))
    });
    Value::from_iter(members).to_string()
}
