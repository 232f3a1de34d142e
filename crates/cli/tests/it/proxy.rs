//! `serve --proxy`.

use a2akit::prelude::*;
use a2akit::{Binding, ListTasksRequest, Version};

use crate::run::{call, run, serve, serving, until};
use crate::support::{Served, demo_server};

#[tokio::test]
async fn a_guarded_0_3_agent_gains_every_wire_and_our_callers() {
    let upstream = demo_server(&["--versions", "0.3", "--bearer", "inner=proxy"]).await;
    let flags = [
        "--proxy",
        &upstream.url,
        "--proxy-bearer-env",
        "INNER",
        "--bearer",
        "a=ann",
        "--bearer",
        "b=bob",
    ];
    let mut command = serving(&flags);
    command.env("INNER", "inner");
    let proxy = Served::start(command).await;
    for &version in Version::ALL {
        for &binding in Binding::ALL {
            let client = Client::builder().bearer("a").binding(binding).version(version);
            let client = client.connect(&proxy.url).await.unwrap();
            assert_eq!(client.card().name, "a2akit reference agent");
            assert_eq!(
                client.send("tck-stream-chunked").await.unwrap().text(),
                "Generated text content"
            );
        }
    }
    for (token, total) in [("a", "6"), ("b", "0")] {
        assert_eq!(
            call(&proxy.url, &["task", "list", "--bearer", token]).await.field("Total"),
            total
        );
    }
    assert_eq!(call(&proxy.url, &["send", "hi", "--bearer", "inner"]).await.code, 4);
}

#[tokio::test]
async fn questions_failures_and_cancels_are_relayed_under_our_ids() {
    let upstream = demo_server(&[]).await;
    let proxy = serve(&["--proxy", &upstream.url]).await;
    let (ours, theirs) =
        (Client::connect(&proxy.url).await.unwrap(), Client::connect(&upstream.url).await.unwrap());
    let mut conversation = ours.conversation();
    for (text, state) in [
        ("tck-multi-turn", TaskState::InputRequired),
        ("done", TaskState::Completed),
        ("tck-task-failure", TaskState::Failed),
    ] {
        assert_eq!(conversation.send(text).await.unwrap().as_task().unwrap().status.state, state);
    }
    let id = ours.submit("tck-cancel").await.unwrap().as_task().unwrap().id.clone();
    ours.cancel(&id).await.unwrap();
    let tasks =
        async |client: &Client| client.list_tasks(ListTasksRequest::default()).await.unwrap().tasks;
    let canceled =
        async || tasks(&theirs).await.iter().any(|it| it.status.state == TaskState::Canceled);
    until("the upstream's task is canceled", canceled).await;
    let shown = serde_json::to_string(&tasks(&ours).await).unwrap();
    assert!(
        tasks(&theirs)
            .await
            .iter()
            .all(|it| !shown.contains(&it.id) && !shown.contains(&it.context_id))
    );
}

#[tokio::test]
async fn an_upstream_with_no_card_stops_it_before_it_listens() {
    let upstream = demo_server(&[]).await;
    let ran = run(&["serve", "--proxy", &format!("{}/no/card.json", upstream.url)]).await;
    assert_eq!((ran.code, ran.stdout.as_str()), (3, ""), "{}", ran.stderr);
}
