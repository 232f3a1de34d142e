//! The container's side of the contract.

use a2akit::agentcore::{Invocation, SESSION_HEADER};
use a2akit::auth::Secrets;
use a2akit::prelude::*;
use a2akit::{Caller, Running};
use serde_json::{Value, json};

use crate::support::{card, script, serve, soon, task};

async fn json(request: reqwest::RequestBuilder) -> Value {
    let response = request.send().await.unwrap();
    assert_eq!(response.status(), 200);
    serde_json::from_slice(&response.bytes().await.unwrap()).unwrap()
}

async fn get(server: &Running, path: &str) -> Value {
    json(reqwest::Client::new().get(format!("{}{path}", server.url()))).await
}

/// The request that AWS's guide sends with curl.
fn guide_request(server: &Running) -> reqwest::RequestBuilder {
    let body = json!({"jsonrpc": "2.0", "id": "req-001", "method": "message/send", "params": {
        "message": {"role": "user", "messageId": "fixed", "parts": [{"kind": "text", "text": "hi"}]}
    }});
    let request = reqwest::Client::new().post(server.url());
    request.header("content-type", "application/json").body(body.to_string())
}

#[tokio::test]
async fn the_guides_request_makes_a_bare_task_each_time() {
    let server = serve(Server::new(card(), script).agentcore()).await;
    let (first, second) = (json(guide_request(&server)).await, json(guide_request(&server)).await);
    assert_eq!((&first["id"], &first["result"]["kind"]), (&json!("req-001"), &json!("task")));
    assert_eq!(first["result"]["status"]["state"], "completed");
    assert_ne!(first["result"]["id"], second["result"]["id"]);
}

#[tokio::test]
async fn ping_is_busy_while_a_task_runs_and_dates_only_changes() {
    let server = serve(Server::new(card(), script).agentcore()).await;
    let idle = get(&server, "/ping").await;
    assert_eq!(idle["status"], "Healthy");
    tokio::time::sleep(std::time::Duration::from_millis(1100)).await;
    assert_eq!(get(&server, "/ping").await, idle);

    let client = Client::connect(server.url()).await.unwrap();
    let id = task(client.submit("hold").await).id;
    let busy = get(&server, "/ping").await;
    assert_eq!(busy["status"], "HealthyBusy");
    assert!(busy["time_of_last_update"].as_u64() > idle["time_of_last_update"].as_u64());
    client.cancel(&id).await.unwrap();
    soon(async { while get(&server, "/ping").await["status"] != "Healthy" {} }).await;
}

#[tokio::test]
async fn the_card_offers_only_json_rpc_and_a_refusal_is_a_200() {
    let url = "https://runtime.example/runtimes/arn%3Aaws/invocations/";
    let agent =
        Agent::new(card(), script).authenticator(Secrets::bearer().allow("t", Caller::new("a")));
    let server = serve(Server::host(agent).public_url(url).agentcore()).await;
    let card = get(&server, "/.well-known/agent-card.json").await;
    let interface =
        |version| json!({"url": url, "protocolBinding": "JSONRPC", "protocolVersion": version});
    assert_eq!(card["supportedInterfaces"], json!([interface("1.0"), interface("0.3")]));
    assert_eq!(card["url"], url);
    let scheme = card["securitySchemes"].as_object().unwrap().values().next().unwrap();
    assert!(scheme["scheme"].is_string() && scheme.get("type").is_none(), "{scheme}");

    let refusal = json(guide_request(&server)).await;
    assert_eq!(refusal["error"]["data"][0]["reason"], "UNAUTHENTICATED");
}

#[tokio::test]
async fn the_executor_reads_the_platforms_headers() {
    async fn tell(request: Request, turn: Turn) -> Result<Outcome> {
        let it = Invocation::of(request.context());
        let ids = [it.session_id(), it.request_id(), it.user_id(), it.custom("Team")];
        Ok(turn.reply(
            json!([ids, [it.workload_access_token(), it.oauth2_callback_url()]]).to_string(),
        ))
    }
    let server = serve(Server::new(card(), tell).agentcore()).await;
    let request = guide_request(&server)
        .header(SESSION_HEADER, "s")
        .header("X-Amzn-Bedrock-AgentCore-Runtime-Request-Id", "r")
        .header("X-Amzn-Bedrock-AgentCore-Runtime-User-Id", "u")
        .header("X-Amzn-Bedrock-AgentCore-Runtime-Custom-Team", "t")
        .header("WorkloadAccessToken", "w")
        .header("OAuth2CallbackUrl", "c");
    assert_eq!(
        json(request).await["result"]["parts"][0]["text"],
        r#"[["s","r","u","t"],["w","c"]]"#
    );
}
