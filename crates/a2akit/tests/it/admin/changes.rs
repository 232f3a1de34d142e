//! Canceling, signaling, deleting and trying.

use std::pin::pin;
use std::time::Duration;

use a2akit::admin::Admin;
use a2akit::{Agent, Client, Engine, ErrorKind};
use axum::body::{Body, to_bytes};
use futures_util::FutureExt;
use reqwest::Method;
use serde_json::{Value, json};
use tower::ServiceExt;

use super::{Site, column, operators};
use crate::support::{card, eventually, kind, script, task};

#[tokio::test]
async fn a_cancel_frees_the_slot_even_of_an_agent_that_is_gone() {
    let site = Site::start().await;
    let held = site.begin("support", "ann", "hold", "WORKING").await;
    let queued = site.begin("support", "bob", "hello", "SUBMITTED").await;
    for _ in 0..2 {
        let (status, answer) = site.post(&format!("/api/tasks/{held}/cancel"), "").await;
        assert_eq!((status, &answer["state"]), (200, &json!("CANCELED")));
    }
    site.until(&queued, "COMPLETED").await;
    assert_eq!(site.post(&format!("/api/tasks/{queued}/cancel"), "").await.0, 409);
    let events = &site.get(&format!("/api/tasks/{queued}")).await["events"];
    assert_eq!(column(events, "kind"), ["queued", "turn", "end"]);

    let orphan = site.begin("sales", "ann", "ask", "INPUT_REQUIRED").await;
    site.tenants.remove("sales");
    assert_eq!(column(&site.get("/api/agents").await["agents"], "health"), ["unhosted", "healthy"]);
    assert_eq!(site.post(&format!("/api/tasks/{orphan}/cancel"), "").await.0, 200);
}

#[tokio::test]
async fn a_signal_wakes_its_task() {
    let site = Site::start().await;
    let id = site.begin("sales", "ann", "wait", "WORKING").await;
    let path = format!("/api/tasks/{id}/signal");
    let large = json!({"id": "1", "value": "x".repeat(1 << 20)}).to_string();
    for (body, status) in [("{", 400), ("{}", 400), (r#"{"id": ""}"#, 400), (&large, 413)] {
        assert_eq!(site.post(&path, body).await.0, status, "{body:.40}");
    }
    let signal = r#"{"id": "1", "value": {"approved": true}}"#;
    assert_eq!(site.post(&path, signal).await, (200, json!({"repeated": false})));
    site.until(&id, "COMPLETED").await;
    let detail = site.get(&format!("/api/tasks/{id}")).await;
    assert_eq!(detail["task"]["artifacts"][0]["parts"][0]["data"], json!({"approved": true}));
    assert_eq!(detail["events"][2]["cause"], "signal");
    assert_eq!(site.post(&path, signal).await.0, 409);

    let busy = format!("/api/tasks/{}/signal", site.begin("sales", "ann", "hold", "WORKING").await);
    site.post(&busy, signal).await;
    assert_eq!(site.post(&busy, signal).await, (200, json!({"repeated": true})));
}

#[tokio::test]
async fn deleting_a_caller_stops_their_work_and_leaves_the_others() {
    let site = Site::start().await;
    let held = site.begin("support", "abc", "hold", "WORKING").await;
    site.begin("sales", "abc", "ask", "INPUT_REQUIRED").await;
    site.begin("sales", "abc", "hello", "COMPLETED").await;
    let queued = site.begin("support", "bob", "hello", "SUBMITTED").await;

    let deleted = site.call("root", Method::DELETE, "/api/callers/a%2Fb%20c", "").await;
    assert_eq!(deleted, (200, json!({"done": true, "found": true})));
    let again = site.call("root", Method::DELETE, "/api/callers?subject=a%2Fb+c", "").await;
    assert_eq!(again, (200, json!({"done": true, "found": false})));
    assert_eq!(site.call("root", Method::DELETE, "/api/callers", "").await.0, 400);
    site.until(&queued, "COMPLETED").await;
    assert_eq!(site.ids("").await, [queued]);
    assert!(column(&site.get("/api/usage").await["usage"], "caller").iter().all(|it| it == "bob"));
    let client = site.client("support", "abc").await;
    assert_eq!(kind(client.get_task(&held).await), ErrorKind::TaskNotFound);
    client.send("again").await.unwrap();
    assert_eq!(site.ids("caller=a%2Fb+c").await.len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_deletion_that_takes_over_ten_seconds_is_accepted_and_goes_on() {
    let engine = Engine::new(Agent::new(card(), script));
    let client = Client::local(engine.clone()).await.unwrap();
    let id = task(client.send("hello").await).id;

    let request = http::Request::delete("/api/callers?subject=");
    let request = request.header("authorization", "Bearer root").body(Body::empty()).unwrap();
    let mut deleting = pin!(Admin::new(engine, operators()).router().oneshot(request));
    assert!(deleting.as_mut().now_or_never().is_none());
    tokio::time::advance(Duration::from_secs(10)).await;
    let response = deleting.await.unwrap();
    assert_eq!(response.status(), 202);
    let body = to_bytes(response.into_body(), usize::MAX).await.unwrap();
    let answer: Value = serde_json::from_slice(&body).unwrap();
    assert_eq!(answer, json!({"done": false, "found": true}));

    // A task that has just ended lingers by the system's clock.
    tokio::time::resume();
    eventually(async || client.get_task(&id).await.is_err()).await;
    assert_eq!(kind(client.get_task(&id).await), ErrorKind::TaskNotFound);
}

#[tokio::test]
async fn the_operator_tries_an_agent_only_as_the_operator() {
    let site = Site::start().await;
    let send = async |task: Option<&str>, text: &str| {
        let draft = json!({"agent": "sales", "taskId": task, "parts": [{"text": text}]});
        site.request("root", Method::POST, "/try").body(draft.to_string()).send().await.unwrap()
    };
    let anns = site.begin("sales", "ann", "ask", "INPUT_REQUIRED").await;
    assert_eq!(send(Some(&anns), "as ann").await.status(), 404);

    let begun = send(None, "ask").await;
    let own = begun.headers()["location"].to_str().unwrap().trim_start_matches("/tasks/");
    site.until(own, "INPUT_REQUIRED").await;
    assert_eq!(site.ids("caller=a2akit-operator:root").await, [own]);
    send(Some(own), "this").await;
    site.until(own, "COMPLETED").await;
    assert!(send(None, "reply <b>").await.text().await.unwrap().contains("reply &lt;b&gt;"));
}
