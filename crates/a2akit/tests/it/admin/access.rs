//! Credentials, other sites, and the audit log.

use reqwest::Method;
use serde_json::json;

use super::{Site, column};
use crate::support::skip_seconds;

#[tokio::test]
async fn each_route_needs_its_scopes() {
    let site = Site::start().await;
    let id = site.begin("sales", "ann", "hold", "WORKING").await;
    let reads = ["agents", "tasks", "usage", "audit", &format!("tasks/{id}")]
        .map(|it| format!("/api/{it}"));
    let writes = [
        (Method::POST, format!("/api/tasks/{id}/cancel")),
        (Method::POST, format!("/api/tasks/{id}/signal")),
        (Method::DELETE, "/api/callers/ann".into()),
        (Method::DELETE, "/api/callers?subject=ann".into()),
        (Method::POST, "/api/reload".into()),
        (Method::POST, "/try".into()),
    ];
    for (token, read, write) in
        [("", 401, 401), ("ann", 401, 401), ("nobody", 403, 403), ("reader", 200, 403)]
    {
        for path in &reads {
            assert_eq!(site.call(token, Method::GET, path, "").await.0, read, "{token} {path}");
        }
        for (method, path) in &writes {
            let status = site.call(token, method.clone(), path, r#"{"id": "1"}"#).await.0;
            assert_eq!(status, write, "{token} {path}");
        }
    }
    assert_eq!(site.call("blind", Method::POST, "/try", "{}").await.0, 403);
    assert_eq!(site.ids("state=WORKING").await, [id]);
}

#[tokio::test]
async fn the_two_listeners_serve_nothing_of_each_other() {
    let site = Site::start().await;
    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    let on_agents = client.get(format!("{}/api/tasks", site.agents.url())).bearer_auth("root");
    assert_eq!(on_agents.send().await.unwrap().status(), 404);
    let card = site.request("root", Method::GET, "/sales/.well-known/agent-card.json");
    assert_eq!(card.send().await.unwrap().status(), 404);
}

#[tokio::test]
async fn a_credential_that_is_barred_from_content_sees_none() {
    let site = Site::start().await;
    let id = site.begin("sales", "ann", "panic about my salary", "FAILED").await;
    let paths = [format!("/api/tasks/{id}"), format!("/tasks/{id}")];
    for (token, sees) in [("blind", false), ("reader", true)] {
        for path in &paths {
            let answer = site.request(token, Method::GET, path).send().await.unwrap();
            let text = answer.error_for_status().unwrap().text().await.unwrap();
            assert!(text.contains("FAILED"));
            assert_eq!([text.contains("salary"), text.contains("a secret")], [sees; 2], "{path}");
        }
    }
}

#[tokio::test]
async fn another_origin_cannot_act_even_with_a_credential() {
    let site = Site::start().await;
    let path = format!("/api/tasks/{}/cancel", site.begin("sales", "ann", "hold", "WORKING").await);
    for (name, value, status) in [
        ("sec-fetch-site", "cross-site", 403),
        ("sec-fetch-site", "same-site", 403),
        ("origin", site.agents.url(), 403),
        ("origin", "null", 403),
        ("origin", site.admin.url(), 200),
    ] {
        let answer = site.request("root", Method::POST, &path).header(name, value).send().await;
        let answer = answer.unwrap();
        assert_eq!(answer.status(), status, "{name}: {value}");
        let policy = answer.headers()["content-security-policy"].to_str().unwrap();
        assert!(policy.contains("default-src 'none'") && !policy.contains("unsafe"));
    }
}

#[tokio::test]
async fn reads_of_one_task_are_one_entry_for_five_minutes() {
    let site = Site::start().await;
    let id = site.begin("sales", "ann", "hold", "WORKING").await;
    for (seconds, entries) in [(0, 1), (240, 1), (60, 2)] {
        skip_seconds(seconds).await;
        site.get(&format!("/api/tasks/{id}")).await;
        assert_eq!(column(&site.get("/api/audit").await["entries"], "action").len(), entries);
    }
}

#[tokio::test]
async fn reading_content_and_each_change_are_audited() {
    let site = Site::start().await;
    let id = site.begin("sales", "ann", "hold", "WORKING").await;
    assert_eq!(site.get("/api/audit").await["entries"], json!([]));
    for token in ["reader", "reader", "blind"] {
        site.call(token, Method::GET, &format!("/api/tasks/{id}"), "").await;
    }
    site.get("/api/tasks?q=hold").await;
    site.post(&format!("/api/tasks/{id}/signal"), r#"{"id": "1"}"#).await;
    site.post(&format!("/api/tasks/{id}/cancel"), "").await;
    site.post("/try", r#"{"agent": "sales", "parts": [{"text": "hi"}]}"#).await;
    site.call("blind", Method::DELETE, "/api/callers/bob", "").await;

    let first = site.get("/api/audit?pageSize=4").await;
    assert_eq!(column(&first["entries"], "action"), ["delete", "send", "cancel", "signal"]);
    assert_eq!(column(&first["entries"], "operator"), ["blind", "root", "root", "root"]);
    assert_eq!(column(&first["entries"], "caller"), ["bob", "null", "ann", "ann"]);
    let token = first["nextPageToken"].as_str().unwrap();
    let rest = site.get(&format!("/api/audit?pageToken={token}")).await;
    assert_eq!(column(&rest["entries"], "action"), ["search", "read"]);
    assert_eq!((&rest["entries"][1]["task"], &rest["nextPageToken"]), (&json!(id), &json!("")));
}
