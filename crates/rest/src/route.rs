//! From a method, path, query and body to a call (§11.3, §11.5).

use a2akit_core::v03::Dialect;
use a2akit_core::*;
use a2akit_http::server::decode_segment;
use serde_json::Value;

/// A request's path, split while still percent-encoded: an id may hold a colon or a slash.
pub(crate) struct Route<'a> {
    pub(crate) tenant: &'a str,
    pub(crate) version: Version,
    /// The operations here, by method. There are none if the path is unknown.
    pub(crate) methods: &'static [(&'static str, Operation)],
    task: &'a str,
    config: &'a str,
}

impl<'a> Route<'a> {
    pub(crate) fn new(path: &'a str) -> Self {
        use Operation::*;
        let path = path.strip_prefix('/').unwrap_or(path);
        let (tenant, path) =
            path.split_once('/').filter(|it| !matches!(it.0, "tasks" | "v1")).unwrap_or(("", path));
        let (version, path) =
            path.strip_prefix("v1/").map_or((Version::V1_0, path), |path| (Version::V0_3, path));
        let mut segments = path.splitn(5, '/');
        let [root, task, collection, config, more] = std::array::from_fn(|_| segments.next());
        let verb = task.and_then(|task| task.rsplit_once(':')).filter(|_| collection.is_none());
        let verb = verb.filter(|(_, verb)| matches!(*verb, "cancel" | "subscribe"));

        let methods: &[_] = match (root.unwrap_or_default(), task, collection, config) {
            _ if more.is_some() => &[],
            ("message:send", None, ..) => &[("POST", SendMessage)],
            ("message:stream", None, ..) => &[("POST", SendStreamingMessage)],
            ("extendedAgentCard", None, ..) | ("card", None, ..) => {
                &[("GET", GetExtendedAgentCard)]
            }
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
        Self { tenant, version, methods, task, config: config.unwrap_or_default() }
    }

    /// Reads a request's fields from its body or else its query, and its ids from the path.
    pub(crate) fn decode(
        &self,
        operation: Operation,
        dialect: Option<Dialect>,
        query: &str,
        body: &[u8],
    ) -> Result<Call> {
        let from_query;
        let json = if body.is_empty() {
            from_query = query_json(query);
            from_query.as_bytes()
        } else {
            body
        };
        let mut call = match dialect {
            Some(dialect) => dialect.read_call(operation, json)?,
            None => Call::from_json(operation, json)?,
        };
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
                if dialect.is_none() || self.config != crate::NO_CONFIG {
                    fill("id", &mut get.id, self.config)?;
                }
            }
            Call::DeleteTaskPushNotificationConfig(delete) => {
                fill("taskId", &mut delete.task_id, self.task)?;
                fill("id", &mut delete.id, self.config)?;
            }
            _ => {}
        }
        Ok(call)
    }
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
