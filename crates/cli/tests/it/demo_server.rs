//! The reference agent, as a newcomer meets it.

use std::time::{Duration, Instant};

use a2akit::*;
use serde_json::json;

use crate::support::{Served, a2akit, demo_server};

#[tokio::test]
async fn the_command_that_it_suggests_works() {
    let mut server = demo_server(&[]).await;
    let hint = server.stdout.next_line().await.unwrap().unwrap();
    let (_, args) = hint.split_once("a2akit ").unwrap();
    let output = a2akit(&args.split(' ').collect::<Vec<_>>()).output().await.unwrap();
    assert!(output.status.success());
    assert!(String::from_utf8_lossy(&output.stdout).ends_with("\nText:\nhello\n\n"));
    assert!(server.child.try_wait().unwrap().is_none());
}

#[tokio::test]
async fn one_port_serves_every_binding_and_version() {
    let server = demo_server(&[]).await;
    for &version in Version::ALL {
        for &binding in Binding::ALL {
            let client = Client::builder().binding(binding).version(version);
            let client = client.connect(&server.url).await.unwrap();
            assert_eq!(client.send("hi").await.unwrap().text(), "hi", "{binding} {version}");
            let streamed = client.stream("stream:2").await.unwrap().finish().await.unwrap();
            assert_eq!(streamed.text(), format!("{:031}\n{:031}\n", 0, 1), "{binding} {version}");
        }
    }
}

async fn demo(flags: &[&str]) -> (Served, Client) {
    let server = demo_server(flags).await;
    let client = Client::connect(&server.url).await.unwrap();
    (server, client)
}

async fn task(client: &Client, message: impl Into<Message>) -> Task {
    client.send(message.into()).await.unwrap().as_task().unwrap().clone()
}

/// The states and chunks that a stream shows after its task.
async fn updates(client: &Client, text: &str) -> Vec<String> {
    let (mut stream, mut seen) = (client.stream(text).await.unwrap(), Vec::new());
    while let Some(event) = stream.next().await {
        match event.unwrap() {
            Event::StatusUpdate(update) => seen.push(format!("{:?}", update.status.state)),
            Event::ArtifactUpdate(update) => seen.push(update.artifact.text()),
            _ => {}
        }
    }
    seen
}

#[tokio::test]
async fn the_text_or_else_the_message_id_picks_how_a_task_ends() {
    use TaskState::*;
    let (_server, client) = demo(&[]).await;
    let file = |part: Part| Some(part.with_filename("output.txt").with_media_type("text/plain"));
    for (name, state, part) in [
        ("tck-complete-task", Completed, None),
        ("tck-input-required", InputRequired, None),
        ("tck-auth-required", AuthRequired, None),
        ("tck-task-failure", Failed, None),
        ("tck-reject-task", Rejected, None),
        ("tck-artifact-text", Completed, Some(Part::text("Generated text content"))),
        ("tck-artifact-data", Completed, Some(json!({"key": "value", "count": 42}).into())),
        ("tck-artifact-file", Completed, file(Part::raw("tck"))),
        ("tck-artifact-file-url", Completed, file(Part::url("https://example.com/output.txt"))),
    ] {
        let (mut by_text, mut by_id) = (Message::user(format!("{name} now")), Message::user("hi"));
        (by_text.message_id, by_id.message_id) = ("tck-stream-chunked".into(), format!("{name}-7"));
        for message in [by_text, by_id] {
            let ended = task(&client, message).await;
            let parts: Vec<_> = ended.artifacts.into_iter().flat_map(|it| it.parts).collect();
            assert_eq!((ended.status.state, &*parts), (state, part.as_slice()), "{name}");
            assert_eq!(ended.status.message.is_some(), part.is_none(), "{name}");
        }
    }
    assert_eq!(task(&client, "tck-complete-task").await.text(), "Hello from TCK");
    let reply = client.send("tck-message-response").await.unwrap();
    assert_eq!((reply.as_task(), &*reply.text()), (None, "Direct message response"));
}

#[tokio::test]
async fn anything_else_is_echoed_whatever_its_media_type() {
    let (_server, client) = demo(&[]).await;
    for text in ["hello", "stream:many", " panic", ""] {
        let message = Message::user(text).with_part(Part::raw("x").with_media_type("odd/type"));
        let message = message.with_part("panic");
        let echoed = task(&client, message.clone()).await.artifacts;
        assert_eq!((echoed.len(), &echoed[0].parts), (1, &message.parts));
    }
}

#[tokio::test]
async fn each_stream_has_its_updates_and_takes_at_least_its_time() {
    let (_server, client) = demo(&[]).await;
    let chunks = [0, 1, 2].map(|index| format!("{index:031}\n"));
    for (text, chunks, end, millis) in [
        ("panic", &[][..], "Failed", 0),
        ("hi", &["hi"], "Completed", 0),
        ("stream:0", &[], "Completed", 0),
        ("stream:3:100", &chunks.each_ref().map(String::as_str), "Completed", 200),
        ("sleep:200", &[], "Completed", 200),
        ("wait:200", &["Working", "Working"], "Completed", 200),
        ("tck-long-running", &["Done"], "Completed", 1000),
        ("tck-stream-basic", &["Generated text content"], "Completed", 0),
        ("tck-stream-chunked", &["Generated ", "text ", "content"], "Completed", 0),
    ] {
        let began = Instant::now();
        assert_eq!(updates(&client, text).await, [&["Working"], chunks, &[end]].concat(), "{text}");
        assert!(began.elapsed() >= Duration::from_millis(millis), "{text}");
    }
    assert_eq!(task(&client, "stream:3").await.artifacts.len(), 1);
}

#[tokio::test]
async fn the_first_message_decides_for_the_whole_task() {
    let (_server, client) = demo(&[]).await;
    let id = task(&client, "tck-multi-turn").await.id;
    for (text, state) in [("panic", TaskState::InputRequired), ("done!", TaskState::Completed)] {
        assert_eq!(task(&client, Message::user(text).with_task_id(&id)).await.status.state, state);
    }
    let mut held = client.stream("tck-cancel").await.unwrap();
    while held.next().await.unwrap().unwrap().state() != Some(TaskState::Working) {}
    let canceled = client.cancel(&held.task().unwrap().id).await.unwrap();
    assert_eq!(canceled.status.state, TaskState::Canceled);
}

#[tokio::test]
async fn the_card_has_the_stated_addresses() {
    let addresses = |client: &Client| -> Vec<String> {
        let interfaces = client.card().supported_interfaces.iter();
        interfaces
            .map(|it| format!("{} {} {}", it.protocol_version, it.protocol_binding, it.url))
            .collect()
    };
    let (server, client) = demo(&["--versions", "1.0"]).await;
    let (url, address) = (&server.url, server.url.trim_start_matches("http://"));
    let expected = [
        format!("1.0 JSONRPC {url}/"),
        format!("1.0 HTTP+JSON {url}"),
        format!("1.0 GRPC {address}"),
    ];
    assert_eq!(addresses(&client), expected);

    let (_server, client) =
        demo(&["--versions", "0.3", "--public-url", "http://127.0.0.1:1/a"]).await;
    assert_eq!(
        addresses(&client),
        ["0.3 JSONRPC http://127.0.0.1:1/a", "0.3 HTTP+JSON http://127.0.0.1:1/a"]
    );
}

#[tokio::test]
async fn flags_turn_capabilities_off_and_allow_webhooks() {
    let webhook = async |server: &Served, client: &Client| {
        let config = TaskPushNotificationConfig::new(&server.url);
        let created = client.create_push_config(&task(client, "hi").await.id, config).await;
        created.err().map(|error| error.kind())
    };
    let (server, client) = demo(&[]).await;
    assert_eq!(webhook(&server, &client).await, Some(ErrorKind::InvalidParams));
    let guarded = demo_server(&["--bearer", "t=a"]).await;
    let client = Client::builder().bearer("t").connect(&guarded.url).await.unwrap();
    assert!(client.extended_card().await.unwrap().skills.len() > client.card().skills.len());
    let (server, client) = demo(&["--allow-webhook", "127.0.0.0/8"]).await;
    assert_eq!(webhook(&server, &client).await, None);

    let (server, client) = demo(&["--disable", "streaming,push,extended-card"]).await;
    assert_eq!(webhook(&server, &client).await, Some(ErrorKind::PushNotificationNotSupported));
    let streamed = client.call(Call::SendStreamingMessage("hi".into())).await;
    for error in [streamed.err(), client.extended_card().await.err()] {
        assert_eq!(error.unwrap().kind(), ErrorKind::UnsupportedOperation);
    }
}
