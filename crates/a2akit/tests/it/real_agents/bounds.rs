//! The client holds a bounded amount, and can read whatever our server admits.

use a2akit::{Client, ErrorKind, Limits, Part, Server, Settings, Turn};
use futures_util::{StreamExt, stream};
use serde_json::{Value, json};

use super::stand_in::{StandIn, chunk, frames, message, snapshot, sse_from, status};
use crate::support::{card, on_every_wire, serve, task};

fn keeping(bytes: usize) -> a2akit::ClientBuilder {
    let mut limits = Limits::default();
    limits.stream_bytes = bytes;
    Client::builder().limits(limits)
}

#[tokio::test]
async fn an_endless_stream_is_refused_at_the_limit() {
    let text = "x".repeat(1000);
    let mut progress = status("WORKING");
    progress["statusUpdate"]["status"]["message"] = message(&text)["message"].take();
    for (first, again) in [
        (snapshot("WORKING"), chunk(&text)),
        (snapshot("WORKING"), progress),
        (snapshot("WORKING"), message("")),
        (message(""), message(&text)),
    ] {
        let agent = StandIn::new(move |_, _| {
            // Each has an id of its own, so that none is taken for a repeat.
            let again = frames(std::slice::from_ref(&again));
            let numbered =
                move |n| again.replace(r#""messageId":""#, &format!(r#""messageId":"{n}"#));
            let first = frames(std::slice::from_ref(&first));
            sse_from(stream::iter([first]).chain(stream::iter(0u64..).map(numbered)))
        });
        let error = agent.await.ask(keeping(50_000)).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::TooLarge);
        assert!(error.message().contains("50000 bytes"), "{error}");
    }
}

#[tokio::test]
async fn a_replaced_artifact_counts_once() {
    let mut draft = chunk(&"x".repeat(10_000));
    draft["artifactUpdate"]["append"] = false.into();
    let events = [vec![snapshot("WORKING")], vec![draft; 20], vec![status("COMPLETED")]].concat();
    let agent = StandIn::streaming(events, Value::Null).await;
    assert_eq!(agent.ask(keeping(50_000)).await.unwrap().text().len(), 10_000);
}

/// Every default is divided by one number, so the test is quick and the ratios are the real ones.
#[tokio::test]
async fn the_largest_task_that_a_server_admits_can_be_read() {
    const SCALE: usize = 1024;
    let mut settings = Settings::default();
    settings.task_bytes /= SCALE as u64;
    let mut limits = Limits::default();
    limits.reply_bytes /= SCALE;
    limits.reply_values /= SCALE;
    limits.stream_bytes /= SCALE;

    let fill = async |request: a2akit::Request, turn: Turn| -> a2akit::prelude::Result<_> {
        let part = match &*request.text() {
            "escapes" => Part::text("\0".repeat(4000 / 6)),
            "bytes" => Part::raw(vec![0xff; 4000]),
            "numbers" => Part::data(json!({"all": vec![-1.2345678901234567e-100; 250]})),
            _ => Part::text(""),
        };
        let work = turn.start().await?;
        let mut artifact = work.artifact("all");
        while artifact.append(part.clone()).await.is_ok() {}
        Ok(work.complete())
    };
    let server = serve(Server::new(card(), fill).settings(settings)).await;
    on_every_wire(async |wire| {
        let client = wire.builder().limits(limits).connect(server.url()).await.unwrap();
        for content in ["escapes", "bytes", "numbers", "empty parts"] {
            let streamed = task(client.stream(content).await.unwrap().finish().await);
            assert!(streamed.artifacts[0].parts.len() >= 29, "{content}");
            let read = client.get_task(&streamed.id).await.expect(content);
            assert!(read.artifacts == streamed.artifacts, "{content}");
        }
    })
    .await;
}
