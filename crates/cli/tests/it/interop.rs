//! The command against the official SDKs' agents, which `interop/run.py` starts.

use a2akit::prelude::*;
use a2akit::{Binding, Version};

use crate::run::{call, run, serve};

fn peer(variable: &str) -> String {
    std::env::var(variable).expect("run this through `just interop`")
}

async fn calls_on_each_binding(url: &str) {
    assert!(run(&["card", "validate", url]).await.field("Valid").starts_with("yes"));
    for binding in ["jsonrpc", "rest", "grpc"] {
        let on = async |args: &[&str]| {
            let ran = call(url, &[args, &["--transport", binding]].concat()).await;
            assert!(!ran.stderr.contains("skipping"), "{}", ran.stderr);
            ran
        };
        let sent = on(&["send", "héllo", "-o", "json"]).await.json();
        assert_eq!(sent["task"]["artifacts"][0]["parts"][0]["text"], "héllo", "{binding}");
        let id = sent["task"]["id"].as_str().unwrap();
        assert_eq!(on(&["task", "get", id]).await.field("State"), "COMPLETED");
        assert_eq!(
            on(&["send", "stream:2", "--stream", "-q"]).await.ok(),
            format!("{:031}\n{:031}\n", 0, 1)
        );

        let asked = on(&["send", "tck-multi-turn"]).await;
        assert_eq!(asked.field("State"), "INPUT_REQUIRED");
        assert_eq!(
            on(&["send", "done", "--task-id", asked.field("Task ID")]).await.field("State"),
            "COMPLETED"
        );
        let started = on(&["send", "tck-cancel", "--async"]).await;
        assert_eq!(
            on(&["task", "cancel", started.field("Task ID")]).await.field("State"),
            "CANCELED"
        );
    }
}

#[tokio::test]
#[ignore = "needs the official SDKs"]
async fn the_command_calls_the_python_agent() {
    calls_on_each_binding(&peer("A2AKIT_PEER_PYTHON")).await;
}

#[tokio::test]
#[ignore = "needs the official SDKs"]
async fn the_command_calls_the_python_0_3_agent() {
    calls_on_each_binding(&peer("A2AKIT_PEER_PYTHON_03")).await;
}

#[tokio::test]
#[ignore = "needs the official SDKs"]
async fn the_command_calls_the_js_agent() {
    calls_on_each_binding(&peer("A2AKIT_PEER_JS")).await;
}

#[tokio::test]
#[ignore = "needs the official SDKs"]
async fn a_python_0_3_json_rpc_agent_behind_the_proxy_serves_a_1_0_grpc_client() {
    let upstream = peer("A2AKIT_PEER_PYTHON_03");
    let proxy =
        serve(&["--proxy", &upstream, "--proxy-transport", "jsonrpc", "--proxy-version", "0.3"])
            .await;
    let client = Client::builder().binding(Binding::Grpc).version(Version::V1_0);
    let client = client.connect(&proxy.url).await.unwrap();
    let file = Part::raw(vec![0, 255]).with_filename("a.bin");
    let echoed = client.send(Message::user("hi").with_part(file.clone())).await.unwrap();
    assert_eq!(echoed.as_task().unwrap().artifacts[0].parts, [Part::text("hi"), file]);
    let streamed = client.stream("stream:2").await.unwrap().finish().await.unwrap();
    assert_eq!(streamed.text(), format!("{:031}\n{:031}\n", 0, 1));
    let mut conversation = client.conversation();
    for (text, state) in
        [("tck-multi-turn", TaskState::InputRequired), ("done", TaskState::Completed)]
    {
        assert_eq!(conversation.send(text).await.unwrap().as_task().unwrap().status.state, state);
    }
    // Version 0.3 has no listing of its own.
    assert_eq!(client.list_tasks(Default::default()).await.unwrap().total_size, 3);
}
