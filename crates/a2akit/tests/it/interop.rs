//! Our client against agents on the official SDKs, which `interop/run.py` starts.

use a2akit::prelude::*;
use a2akit::{Binding, GetTaskRequest, ListTasksRequest, Role, Version};
use a2akit::{SendMessageRequest, TaskPushNotificationConfig};
use serde_json::json;

use crate::receiver::Receiver;
use crate::support::{soon, task};

async fn connect(variable: &str, binding: Binding) -> Client {
    let url = std::env::var(variable).expect("`just interop` starts the agent");
    let old = variable.ends_with("03");
    let client = Client::builder().binding(binding).python_bytes(old).connect(&url).await.unwrap();
    assert_eq!(client.version(), if old { Version::V0_3 } else { Version::V1_0 });
    client
}

fn chunks(count: usize) -> String {
    (0..count).map(|index| format!("{index:031}\n")).collect()
}

async fn blocking_send(client: Client) {
    for (text, state) in [
        ("sleep:200", TaskState::Completed),
        ("tck-input-required", TaskState::InputRequired),
        ("tck-task-failure", TaskState::Failed),
        ("tck-reject-task", TaskState::Rejected),
    ] {
        assert_eq!(task(client.send(text).await).status.state, state);
    }
    assert_eq!(client.send("tck-complete-task").await.unwrap().text(), "Hello from TCK");
}

async fn submit_and_wait(client: Client) {
    let begun = task(client.submit("sleep:2000").await);
    assert!(!begun.status.state.is_terminal(), "{begun:?}");
    assert_eq!(client.wait(&begun.id).await.unwrap().status.state, TaskState::Completed);
}

async fn every_part_kind(client: Client) {
    let file = |part: Part| part.with_filename("all.bin").with_media_type("application/x-all");
    let parts = [
        Part::text("héllo \"wörld\" 🦀\r\n\u{2028}end"),
        file(Part::raw((0..=255).collect::<Vec<u8>>())),
        file(Part::url("http://127.0.0.1/all.bin?x=1&y=2")),
        Part::data(json!({"ratio": -0.5, "nested": {"list": [1.5, "two", true, null]}})),
    ];
    let echoed = task(client.send(Message::new(Role::User, parts.clone())).await);
    assert_eq!(echoed.artifacts[0].parts, parts);
}

async fn file_bytes(client: Client) {
    let made = task(client.send("tck-artifact-file").await);
    let file = Part::raw("tck").with_filename("output.txt").with_media_type("text/plain");
    assert_eq!(made.artifacts[0].parts, [file]);
}

async fn direct_message(client: Client) {
    let streamed = client.stream("tck-message-response").await.unwrap().finish().await;
    for reply in [client.send("tck-message-response").await.unwrap(), streamed.unwrap()] {
        assert_eq!((reply.as_task(), reply.text().as_str()), (None, "Direct message response"));
    }
}

async fn streaming(client: Client) {
    let (mut stream, mut text) = (client.stream("stream:20").await.unwrap(), String::new());
    while let Some(event) = stream.next().await {
        if let Event::ArtifactUpdate(update) = event.unwrap() {
            text += &update.artifact.text();
        }
    }
    let ended = stream.task().unwrap();
    assert_eq!((ended.status.state, ended.text()), (TaskState::Completed, chunks(20)));
    assert_eq!(text, chunks(20));
}

async fn multi_turn(client: Client) {
    let mut talk = client.conversation();
    let first = task(talk.send("tck-multi-turn").await);
    let second = task(talk.stream("more").await.unwrap().finish().await);
    assert_eq!((&second.id, second.status.state), (&first.id, TaskState::InputRequired));
    let last = task(talk.stream("done").await.unwrap().finish().await);
    assert_eq!((&last.id, last.status.state), (&first.id, TaskState::Completed));

    let whole = client.get_task(&first.id).await.unwrap().history;
    let said = whole.iter().filter(|message| message.role == Role::User).map(Message::text);
    assert_eq!(said.collect::<Vec<_>>(), ["tck-multi-turn", "more", "done"]);
    let mut newest = GetTaskRequest::new(&first.id);
    newest.history_length = Some(1);
    assert_eq!(client.get_task(newest).await.unwrap().history, whole[whole.len() - 1..]);
}

async fn subscribe(client: Client) {
    let id = task(client.submit("stream:40:50").await).id;
    let ended = task(client.subscribe(&id).await.unwrap().finish().await);
    let stored = client.get_task(&id).await.unwrap();
    assert_eq!((ended.status.state, &ended.artifacts), (TaskState::Completed, &stored.artifacts));
    let late = task(client.subscribe(&id).await.unwrap().finish().await);
    assert_eq!(late.artifacts, stored.artifacts);
    // The 0.3 SDK's server appends a chunk to its stored task once more for each subscriber.
    let mut parts = stored.artifacts[0].parts.clone();
    if client.version() == Version::V0_3 {
        parts.dedup();
    }
    assert_eq!(Artifact::new("", parts).text(), chunks(40));
}

async fn cancel(client: Client) {
    let id = task(client.submit("stream:600:50").await).id;
    let following = client.subscribe(&id).await.unwrap();
    assert_eq!(client.cancel(&id).await.unwrap().status.state, TaskState::Canceled);
    assert_eq!(task(following.finish().await).status.state, TaskState::Canceled);
}

async fn list(client: Client) {
    let sent = task(client.send("hello").await);
    let mut request = ListTasksRequest::default();
    request.context_id = Some(sent.context_id);
    let listed = client.list_tasks(request).await;
    match client.version() {
        Version::V0_3 => assert_eq!(listed.unwrap_err().kind(), ErrorKind::UnsupportedOperation),
        _ => assert_eq!(listed.unwrap().tasks.pop().unwrap().id, sent.id),
    }
}

async fn push_configs(client: Client) {
    let (mut talk, mut hook) = (client.conversation(), Receiver::start(0).await);
    let id = task(talk.send("tck-multi-turn").await).id;
    for name in ["kept", "dropped"] {
        let mut config = TaskPushNotificationConfig::new(&hook.url);
        (config.id, config.token) = (name.into(), Some(name.into()));
        assert_eq!(client.create_push_config(&id, config).await.unwrap().url, hook.url);
        assert_eq!(client.get_push_config(&id, "kept").await.unwrap().id, "kept");
        // The 0.3 SDK's REST and gRPC servers cannot list or delete configs.
        let binding = client.interface().unwrap().binding();
        if client.version() == Version::V0_3 && binding != Some(Binding::JsonRpc) {
            break;
        } else if name == "dropped" {
            assert_eq!(client.list_push_configs(&id).await.unwrap().len(), 2);
            client.delete_push_config(&id, name).await.unwrap();
            assert_eq!(client.list_push_configs(&id).await.unwrap().len(), 1);
        }
    }
    talk.send("done").await.unwrap();
    assert_eq!(hook.next().await.0["x-a2a-notification-token"], "kept");
}

async fn inline_push(client: Client) {
    let mut hook = Receiver::start(0).await;
    let mut request = SendMessageRequest::from("sleep:100");
    request.configuration.task_push_notification_config =
        Some(TaskPushNotificationConfig::new(&hook.url));
    let id = task(client.send(request).await).id;
    assert!(hook.next().await.1.to_string().contains(&id));
}

async fn extended_card(client: Client) {
    assert!(client.extended_card().await.unwrap().skills.iter().any(|it| it.id == "extended"));
}

async fn typed_errors(client: Client) {
    assert_eq!(client.get_task("missing").await.unwrap_err().kind(), ErrorKind::TaskNotFound);
    let done = task(client.send("hello").await);
    assert_eq!(client.cancel(&done.id).await.unwrap_err().kind(), ErrorKind::TaskNotCancelable);
}

macro_rules! checks {
    ($($peer:ident: $variable:literal),*) => {$(
        mod $peer {
            checks!(@binding $variable jsonrpc JsonRpc);
            checks!(@binding $variable rest Rest);
            checks!(@binding $variable grpc Grpc);
        }
    )*};
    (@binding $variable:literal $name:ident $binding:ident) => {
        mod $name {
            checks!(@each $variable $binding blocking_send submit_and_wait every_part_kind file_bytes
                direct_message streaming multi_turn subscribe cancel list push_configs inline_push
                extended_card typed_errors);
        }
    };
    (@each $variable:literal $binding:ident $($check:ident)*) => {$(
        #[tokio::test]
        #[ignore = "needs the official SDKs: run `just interop`"]
        async fn $check() {
            use crate::interop::*;
            soon(crate::interop::$check(connect($variable, Binding::$binding).await)).await;
        }
    )*};
}

checks!(python: "A2AKIT_PEER_PYTHON", python_0_3: "A2AKIT_PEER_PYTHON_03", js: "A2AKIT_PEER_JS");
