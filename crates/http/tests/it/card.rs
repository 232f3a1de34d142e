//! Serving a card, and finding one.

use a2akit_core::*;
use a2akit_http::CARD_PATH;
use a2akit_http::client::discover;
use axum::{Router, routing::get as page};
use http::StatusCode;
use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn the_version_chooses_the_form_of_the_card() {
    let url = serve().await.0 + CARD_PATH;
    for (version, query, hybrid) in [
        ("", "", true),
        ("0.3", "", true),
        ("1.0", "", false),
        ("99.0", "", false),
        ("", "?A2A-Version=1.0", false),
    ] {
        let seen = fetch("GET", &format!("{url}{query}"), &[("a2a-version", version)], "").await;
        assert_eq!(seen.json().get("url").is_some(), hybrid, "{version} {query}");
        assert_eq!(seen.json()["supportedInterfaces"], json!(card("").supported_interfaces));
        assert_eq!(
            [&seen.headers["vary"], &seen.headers["cache-control"]],
            ["A2A-Version", "max-age=300"]
        );
    }
}

#[tokio::test]
async fn a_card_is_sent_again_only_if_it_changed() {
    let (url, script) = serve().await;
    let url = url + CARD_PATH;
    let first = fetch("GET", &url, &[], "").await.headers;
    let (tag, time) = (first["etag"].to_str().unwrap(), first["last-modified"].to_str().unwrap());
    for (header, status) in [
        (("if-none-match", &*format!("\"x\", W/{tag}")), 304),
        (("if-none-match", "\"x\""), 200),
        (("if-modified-since", time), 304),
        (("if-modified-since", "Thu, 01 Jan 2015 00:00:00 GMT"), 200),
    ] {
        let seen = fetch("GET", &url, &[header], "").await;
        assert_eq!((seen.status, seen.text.is_empty()), (status, status == 304), "{header:?}");
        assert_eq!(seen.headers["etag"], tag);
    }
    *script.description.lock().unwrap() = "new".into();
    let conditions = [("if-none-match", tag), ("if-modified-since", time)];
    assert_eq!(fetch("GET", &url, &conditions, "").await.json()["description"], "new");
}

#[tokio::test]
async fn an_unknown_tenant_has_no_card() {
    let (url, _) = serve().await;
    assert_eq!(fetch("GET", &format!("{url}/nobody{CARD_PATH}"), &[], "").await.status, 404);
}

#[tokio::test]
async fn discovery_tries_each_place_in_order() {
    let named = |name| page(async move || json!({"name": name}).to_string());
    let old = Router::new()
        .route("/.well-known/agent.json", named("old"))
        .route("/own/card.json", named("own"))
        .route(&format!("/locked{CARD_PATH}"), page(async || StatusCode::UNAUTHORIZED))
        .route(&format!("/html{CARD_PATH}"), page(async || "<html>"));
    let new = old.clone().route(CARD_PATH, named("root"));
    let new = new.route(&format!("/p{CARD_PATH}"), named("prefix"));
    let bare = Router::new().route("/card", named("bare"));
    let (old, new, bare) = (listen(old).await, listen(new).await, listen(bare).await);
    for (url, found) in [
        (format!("{new}/p/?qualifier=1"), Ok("prefix")),
        (format!("{new}/other"), Ok("root")),
        (format!("{new}/html"), Ok("root")),
        (format!("{new}/own/card.json"), Ok("own")),
        (format!("{old}/p"), Ok("old")),
        (format!("{bare}/card"), Ok("bare")),
        (format!("{new}/locked"), Err(ErrorKind::Unauthenticated)),
        (format!("{new}/missing.json"), Err(ErrorKind::InvalidAgentResponse)),
        ("localhost:9000".into(), Err(ErrorKind::InvalidParams)),
    ] {
        let seen = discover(&sender(|_| {}), &url, &CallContext::default()).await;
        assert_eq!(
            seen.as_ref().map(|it| &*it.value.card.name).map_err(Error::kind),
            found,
            "{url}"
        );
    }
    let small = sender(|limits| limits.card_bytes = 4);
    let error = discover(&small, &new, &CallContext::default()).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::TooLarge);
}
