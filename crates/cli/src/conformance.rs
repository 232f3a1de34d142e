//! The adapter through which `a2akit conformance client` tests this project's own client.

use std::io::{self, Write};
use std::process::ExitCode;

use a2akit::{Client, ErrorKind, TaskPushNotificationConfig, TaskStream, json};
use serde_json::{Value, json};

/// Answers each line of standard input with one of standard output.
pub(crate) async fn adapter() -> anyhow::Result<ExitCode> {
    for line in io::stdin().lines() {
        let mut answer = json!({});
        if let Err(error) = perform(&serde_json::from_str(&line?)?, &mut answer).await {
            let name = match error.kind() {
                ErrorKind::Parse => "JSONParseError".into(),
                kind => format!("{kind:?}Error"),
            };
            answer["error"] = json!({"name": name, "message": error.message()});
        }
        writeln!(io::stdout(), "{answer}")?;
    }
    Ok(ExitCode::SUCCESS)
}

async fn perform(call: &Value, answer: &mut Value) -> a2akit::Result<()> {
    let client = Client::connect(call["agent"].as_str().unwrap_or_default()).await?;
    let params = call["params"].to_string().into_bytes();
    let [id, task] = ["id", "taskId"].map(|key| call["params"][key].as_str().unwrap_or_default());
    let message = || json::from_slice::<a2akit::SendMessageRequest>(&params);
    answer["result"] = match call["operation"].as_str().unwrap_or_default() {
        "send_streaming_message" => return follow(client.stream(message()?).await?, answer).await,
        "subscribe_to_task" => return follow(client.subscribe(id).await?, answer).await,
        "send_message" => json!(client.send(message()?).await?),
        "get_task" => {
            json!(client.get_task(json::from_slice::<a2akit::GetTaskRequest>(&params)?).await?)
        }
        "list_tasks" => json!(client.list_tasks(json::from_slice(&params)?).await?),
        "cancel_task" => json!(client.cancel(id).await?),
        "create_push_config" => {
            let config: TaskPushNotificationConfig = json::from_slice(&params)?;
            json!(client.create_push_config(task, config).await?)
        }
        "get_push_config" => json!(client.get_push_config(task, id).await?),
        "list_push_configs" => json!({"configs": client.list_push_configs(task).await?}),
        "delete_push_config" => client.delete_push_config(task, id).await.map(|()| json!({}))?,
        "get_extended_agent_card" => json!(client.extended_card().await?),
        "get_agent_card" => json!(client.card()),
        other => {
            answer["unsupported"] = format!("there is no operation {other:?}").into();
            return Ok(());
        }
    };
    Ok(())
}

async fn follow(mut stream: TaskStream, answer: &mut Value) -> a2akit::Result<()> {
    let mut events = Vec::new();
    let ended = loop {
        match stream.next().await {
            Some(Ok(event)) => events.push(event),
            last => break last.transpose().map(drop),
        }
    };
    answer["events"] = json!(events);
    ended
}
