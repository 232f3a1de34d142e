//! The card at `/.well-known/agent.json`, and the bindings that a card lists.

use a2akit::auth::{Algorithm, KeySet, SigningKey};
use a2akit::prelude::*;
use a2akit::{AgentInterface, Binding, Running, TenantMap, Version};
use serde_json::Value;

use crate::support::{card, script, serve, soon};

const PATH: &str = "/.well-known/agent.json";

async fn get(server: &Running, path: &str, headers: &[(&str, &str)]) -> (u16, Value) {
    let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
    let mut request = http.get(format!("{}{path}", server.url()));
    for (name, value) in headers {
        request = request.header(*name, *value);
    }
    let response = soon(request.send()).await.unwrap();
    let status = response.status().as_u16();
    (status, serde_json::from_slice(&response.bytes().await.unwrap()).unwrap())
}

/// Every address in a card, of either version.
fn urls(card: &Value) -> Vec<&str> {
    let lists = ["supportedInterfaces", "additionalInterfaces"].map(|key| card[key].as_array());
    let interfaces = lists.into_iter().flatten().flatten().chain([card]);
    interfaces.filter_map(|it| it["url"].as_str()).collect()
}

#[tokio::test]
async fn every_address_has_the_cards_own_origin_and_the_signature_holds() {
    let pem = SigningKey::generate_pem(Algorithm::ES256).unwrap();
    let key = SigningKey::from_pem(pem.as_bytes()).unwrap();
    let keys = KeySet::from_json(SigningKey::jwks([&key]).to_string().as_bytes()).unwrap();
    let tenants = TenantMap::new();
    for name in ["", "acme"] {
        tenants.insert(name, Agent::new(card(), script)).unwrap();
    }
    let server = serve(Server::host(tenants).sign_cards(key)).await;
    for prefix in ["", "/acme"] {
        let path = format!("{prefix}{PATH}");
        for (version, addresses) in [("", 7), ("1.0", 4)] {
            let (_, card) = get(&server, &path, &[("a2a-version", version)]).await;
            assert_eq!(urls(&card).len(), addresses, "{card}");
            assert!(urls(&card).iter().all(|url| url.starts_with(server.url())), "{card}");
            keys.verify_card(card.to_string().as_bytes()).unwrap();
        }
        let client = Client::connect(&format!("{}{path}", server.url())).await.unwrap();
        assert_eq!(client.send("hi").await.unwrap().text(), "hi");
    }
    assert_eq!(get(&server, &format!("/nobody{PATH}"), &[]).await.0, 404);
    let (_, whole) = get(&server, "/.well-known/agent-card.json", &[]).await;
    let bare = server.address().to_string();
    assert_eq!(urls(&whole).iter().filter(|url| **url == bare).count(), 3, "{whole}");
}

#[tokio::test]
async fn a_loopback_server_answers_to_localhost_and_to_no_other_name() {
    let server = serve(Server::new(card(), script)).await;
    let port = server.address().port();
    for (asked, listed) in [("localhost", "localhost"), ("other.test", "127.0.0.1")] {
        let (_, card) = get(&server, PATH, &[("host", &format!("{asked}:{port}"))]).await;
        assert_eq!(card["url"], format!("http://{listed}:{port}/"));
    }
}

#[tokio::test]
async fn a_card_with_its_own_interfaces_loses_those_that_are_not_http() {
    let mut own = card();
    own.supported_interfaces = vec![
        AgentInterface::new("a.test:443", Binding::Grpc, Version::V1_0),
        AgentInterface::new("https://a.test", Binding::Rest, Version::V1_0),
    ];
    let server = serve(Server::new(own, script)).await;
    assert_eq!(urls(&get(&server, PATH, &[]).await.1), ["https://a.test"]);
}

#[tokio::test]
async fn an_agent_with_only_grpc_has_no_such_card() {
    let server = serve(Server::new(card(), script).bindings(&[Binding::Grpc])).await;
    let (status, body) = get(&server, PATH, &[]).await;
    assert_eq!(status, 404);
    assert!(body["error"]["message"].as_str().unwrap().contains("no HTTP interface"));
}
