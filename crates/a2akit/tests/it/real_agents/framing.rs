//! Streams that are not SSE as the spec has it, and compression.

use std::io::Write;

use a2akit::{AgentInterface, Binding, Client, ErrorKind, Limits, Version};
use axum::Router;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use flate2::write::{DeflateEncoder, GzEncoder, ZlibEncoder};
use futures_util::{StreamExt, stream};
use serde_json::json;

use super::stand_in::{
    CARD_PATH, SSE, StandIn, answer, body, card, envelope, frames, message, plain_card,
    serve_routes, snapshot, sse, sse_from, stored_with,
};
use crate::support::listen;

fn compressed(coding: &'static str, media_type: &'static str, text: &str) -> Response {
    let mut bytes = Vec::new();
    let mut encoder: Box<dyn Write> = match coding {
        "deflate" => Box::new(ZlibEncoder::new(&mut bytes, Default::default())),
        _ => Box::new(GzEncoder::new(&mut bytes, Default::default())),
    };
    encoder.write_all(text.as_bytes()).unwrap();
    drop(encoder);
    ([("content-encoding", coding)], body(media_type, bytes)).into_response()
}

#[tokio::test]
async fn events_are_read_in_any_framing() {
    let responses: Vec<_> = answer().iter().map(envelope).collect();
    let lines = responses.join("\n") + "\n";
    let records: String = responses.iter().map(|json| format!("\u{1e}{json}\n")).collect();
    let bare: String = answer().iter().map(|event| format!("data: {event}\n\n")).collect();
    let events = frames(&answer());
    let beating = format!("event: heartbeat\ndata: {{}}\n\n{}", frames(&[message("42")]));
    for (fault, media_type, text) in [
        ("JSON lines", "application/x-ndjson", lines.clone()),
        ("JSON lines", "application/jsonl", responses.join("\r\n")),
        ("JSON lines", "application/json-seq", records),
        ("JSON lines", SSE, lines.clone()),
        ("several events", "application/json", lines),
        ("several events", "application/json", format!("[{}]", responses.join(","))),
        ("several events", SSE, events.replace("\n\n", "\n") + "\n"),
        ("another media type", "text/plain", events.clone()),
        ("no line end", SSE, events.trim_end().into()),
        ("[DONE]", SSE, beating + "data: [DONE]\n\n"),
        ("[DONE]", SSE, events.replace("\n\n", "\n") + "data: [DONE]\n"),
        ("heartbeat", SSE, events.replace("data: ", "data: {}\n\ndata: ")),
        ("inside another", SSE, events.replace("data: ", "data: data: ")),
        ("plain reply", "application/json", envelope(&message("42"))),
        ("outside a JSON-RPC response", SSE, bare),
    ] {
        println!("{media_type}: {text:?}");
        let agent = StandIn::new(move |_, _| body(media_type, text.clone())).await;
        agent.is_forgiven(fault, "42").await;
    }
}

#[tokio::test]
async fn rest_is_read_as_tolerantly() {
    let mut ended = stored_with("42");
    ended["status"] = json!({"state": "completed", "timestamp": "2026-03-04 05:06:07"});
    let lines = format!("{}\n{ended}\n", snapshot("WORKING"));
    let routes = Router::new().fallback(async move |uri: http::Uri| match uri.path() {
        path if path.ends_with(":stream") => body("application/x-ndjson", lines),
        _ => body("application/json", json!({"task": ended}).to_string()),
    });
    let url = serve_routes(routes).await;
    for &version in Version::ALL {
        let mut card = crate::support::card();
        card.capabilities.streaming = Some(true);
        card.supported_interfaces = vec![AgentInterface::new(&url, Binding::Rest, version)];
        let client = Client::builder().with_card(card).unwrap();
        assert_eq!(client.stream("hi").await.unwrap().finish().await.unwrap().text(), "42");
        assert_eq!(client.send("hi").await.unwrap().text(), "42");
        assert_eq!(client.get_task("t").await.unwrap().text(), "42");
    }
}

#[tokio::test]
async fn a_stream_in_answer_to_a_plain_send_is_read() {
    let agent = StandIn::new(|_, _| sse(&answer())).await;
    assert_eq!(Client::connect(&agent.url).await.unwrap().send("hi").await.unwrap().text(), "42");
}

#[tokio::test]
async fn a_compressed_card_reply_and_stream_are_inflated() {
    for coding in ["gzip", "deflate"] {
        let (listener, url) = listen().await;
        let card = card(&url).to_string();
        let call = async move |request: String| match request.contains("Streaming") {
            true => compressed(coding, SSE, &frames(&answer())),
            false => compressed(coding, "application/json", &envelope(&message("42"))),
        };
        let routes = Router::new()
            .route(CARD_PATH, get(async move || compressed(coding, "application/json", &card)))
            .route("/", post(call));
        tokio::spawn(axum::serve(listener, routes).into_future());
        let client = Client::builder().strict(true).connect(&url).await.unwrap();
        assert_eq!(client.send("hi").await.unwrap().text(), "42");
        assert_eq!(client.stream("hi").await.unwrap().finish().await.unwrap().text(), "42");
    }
}

#[tokio::test]
async fn deflate_is_read_without_its_wrapper_too() {
    let mut encoder = DeflateEncoder::new(Vec::new(), Default::default());
    encoder.write_all(frames(&answer()).as_bytes()).unwrap();
    let bytes = encoder.finish().unwrap();
    let reply = move || ([("content-encoding", "deflate")], body(SSE, bytes.clone()));
    assert_eq!(StandIn::new(move |_, _| reply().into_response()).await.text().await, "42");
}

#[tokio::test]
async fn events_with_no_blank_line_are_read_while_the_stream_stays_open() {
    let lines = frames(&answer()).replace("\n\n", "\n");
    let agent =
        StandIn::new(move |_, _| sse_from(stream::iter([lines.clone()]).chain(stream::pending())));
    agent.await.is_forgiven("no blank line", "42").await;
}

#[tokio::test]
async fn a_reply_needs_no_json_rpc_response_around_it() {
    let reply = || body("application/json", message("42").to_string());
    let agent = StandIn::with_card(plain_card, move |_, _| reply()).await;
    agent.is_forgiven("outside a JSON-RPC response", "42").await;
}

#[tokio::test]
async fn the_size_limit_holds_once_a_reply_is_inflated() {
    let large = frames(&[json!({"message": {"parts": [{"text": "x".repeat(1 << 20)}]}})]);
    let agent = StandIn::new(move |_, _| compressed("gzip", SSE, &large)).await;
    let mut limits = Limits::default();
    limits.reply_bytes = 100_000;
    let error = agent.ask(Client::builder().limits(limits)).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::TooLarge);
}

#[tokio::test]
async fn a_compression_that_is_unknown_or_damaged_is_named() {
    for (coding, cause) in [("br", "compressed with br"), ("gzip", "is damaged")] {
        let reply = move || ([("content-encoding", coding)], "this is not compressed at all");
        let agent = StandIn::new(move |_, _| reply().into_response()).await;
        let error = agent.ask(Client::builder()).await.unwrap_err();
        assert!(error.message().contains(cause), "{error}");
    }
}
