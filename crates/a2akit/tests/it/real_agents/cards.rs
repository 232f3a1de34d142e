//! Odd cards, and odd places for them.

use a2akit::{Client, ErrorKind, Version};
use axum::Router;
use axum::routing::get;
use http::StatusCode;
use serde_json::{Value, json};

use super::stand_in::{CARD_PATH, StandIn, answer, card, recording, serve_routes, sse};

async fn with_edited_card(edit: impl FnOnce(&mut Value, &str)) -> StandIn {
    let edited = |url: &str| {
        let mut card = card(url);
        edit(&mut card, url);
        card
    };
    StandIn::with_card(edited, |_, _| sse(&answer())).await
}

/// Bound and not listening, so that the port refuses and stays ours.
fn closed_port() -> (tokio::net::TcpSocket, String) {
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let address = socket.local_addr().unwrap().to_string();
    (socket, address)
}

#[tokio::test]
async fn an_interface_with_a_missing_or_misspelt_name_is_called_as_1_0() {
    for (fault, mut interface) in [
        ("version is missing", json!({"protocolBinding": "JSONRPC"})),
        ("version is missing", json!({"protocolBinding": "JSONRPC", "protocolVersion": "v1"})),
        ("binding is missing", json!({"protocolBinding": "JSON-RPC", "protocolVersion": "1.0"})),
        ("binding is missing", json!({"protocolVersion": "1.0"})),
        ("malformed fields", json!({"transport": "JSONRPC", "protocolVersion": "1.0"})),
        ("malformed fields", json!({"protocolBinding": "JSONRPC", "protocolVersion": 1.0})),
    ] {
        let agent = with_edited_card(|card, url| {
            interface["url"] = url.into();
            card["supportedInterfaces"] = json!([interface]);
        });
        let agent = agent.await;
        agent.is_forgiven(fault, "42").await;
        assert_eq!(agent.methods(), ["SendStreamingMessage"]);
    }
}

#[tokio::test]
async fn a_field_of_the_wrong_type_is_converted_or_left_out() {
    let agent = with_edited_card(|card, _| {
        card["capabilities"] = json!(["boiling"]);
        card["version"] = json!(2);
        card["provider"] = json!("Acme");
        card["defaultInputModes"] = json!("text/plain");
        card["skills"] = json!(["stir", {"id": "boil", "tags": "hot", "examples": [{"a": 1}]}]);
    });
    let agent = agent.await;
    agent.is_forgiven("$.capabilities", "42").await;
    assert_eq!(agent.methods(), ["SendMessage"]);
    let card = Client::connect(&agent.url).await.unwrap().card().clone();
    assert_eq!((&*card.version, card.provider), ("2", None));
    assert_eq!(card.capabilities, Default::default());
    assert_eq!(card.default_input_modes, ["text/plain"]);
    assert_eq!((card.skills.len(), &*card.skills[0].tags[0]), (1, "hot"));
}

#[tokio::test]
async fn malformed_security_is_never_guessed_at() {
    let agent = with_edited_card(|card, _| card["securityRequirements"] = json!("oauth")).await;
    let error = Client::connect(&agent.url).await.unwrap_err();
    assert!(error.message().contains("securityRequirements"), "{error}");
    assert!(error.message().contains(r#""name":"Stand-in""#), "{error}");
}

#[tokio::test]
async fn an_address_of_no_use_to_a_caller_becomes_the_cards_own() {
    let (_held, closed) = closed_port();
    let unpublished = format!("http://{}", closed.replace("127.0.0.1", "0.0.0.0"));
    type FromUrl<'a> = &'a dyn Fn(&str) -> String;
    let addresses: [(&str, FromUrl<'_>); 4] = [
        ("only its own server", &|url| url.replace("127.0.0.1", "0.0.0.0")),
        ("only its own server", &|_| unpublished.clone()),
        ("relative URL", &|_| "/".into()),
        ("no scheme", &|url| url.replace("http://", "")),
    ];
    for (fault, address) in addresses {
        let listed = |card: &mut Value, url: &str| {
            card["supportedInterfaces"][0]["url"] = address(url).into();
        };
        let agent = with_edited_card(listed).await;
        agent.is_forgiven(fault, "42").await;
        let client = Client::connect(&agent.url).await.unwrap();
        client.send("hi").await.unwrap();
        assert!(client.interface().unwrap().url.starts_with(&agent.url));
    }
}

#[cfg(feature = "auth")]
#[tokio::test]
async fn a_card_that_must_be_signed_keeps_its_address() {
    use a2akit::auth::{KeySet, SigningKey};
    let pem = SigningKey::generate_pem("ES256".parse().unwrap()).unwrap();
    let key = SigningKey::from_pem(pem.as_bytes()).unwrap();
    let trusted = KeySet::from_json(SigningKey::jwks([&key]).to_string().as_bytes()).unwrap();
    let signed = |_: &str| key.sign_json(card("http://0.0.0.0:1").to_string().as_bytes()).unwrap();
    let agent = StandIn::with_card(signed, |_, _| sse(&answer())).await;
    let client = Client::builder().require_signature(trusted).connect(&agent.url).await.unwrap();
    assert_eq!(client.interface().unwrap().url, "http://0.0.0.0:1");
}

#[tokio::test]
async fn the_url_given_is_tried_before_the_hosts_card() {
    let named = |name: &str| {
        let mut card = card("http://127.0.0.1:1");
        card["name"] = name.into();
        get(async move || card.to_string())
    };
    let routes = Router::new()
        .route(CARD_PATH, named("root"))
        .route("/agents/kitchen/a2a/agentCard/v1.0", named("kitchen"))
        .route("/agents/hall", named("hall"))
        .route("/agents/old/.well-known/agent.json", named("old"))
        .route("/info", get(async || r#"{"name": "a service", "version": "1"}"#))
        .route("/rpc", get(async || StatusCode::UNAUTHORIZED))
        .route("/private/card", get(async || StatusCode::UNAUTHORIZED));
    let url = serve_routes(routes).await;
    for (path, expected) in [
        ("/agents/kitchen/a2a/agentCard/v1.0", Ok("kitchen")),
        ("/agents/hall", Ok("hall")),
        ("/agents/old", Ok("old")),
        ("/info", Ok("root")),
        ("/rpc", Ok("root")),
        ("/private/card", Err(ErrorKind::Unauthenticated)),
    ] {
        let (builder, forgiven) = recording();
        let client = builder.connect(&format!("{url}{path}")).await;
        let name = client.as_ref().map(|client| &*client.card().name);
        assert_eq!(name.map_err(|error| error.kind()), expected, "{path}");
        assert_eq!(forgiven.lock().len(), usize::from(expected == Ok("root")), "{path}");
    }
}

#[tokio::test]
async fn an_unreachable_interface_gives_way_to_the_next() {
    let (_held, closed) = closed_port();
    let agent = with_edited_card(|card, url| {
        card["supportedInterfaces"] = json!([
            {"url": "not a URL", "protocolBinding": "JSONRPC", "protocolVersion": "1.0"},
            {"url": closed, "protocolBinding": "GRPC", "protocolVersion": "1.0"},
            {"url": url, "protocolBinding": "JSONRPC", "protocolVersion": "1.0"},
        ]);
    });
    let agent = agent.await;
    let client = Client::builder().strict(true).retries(0).connect(&agent.url).await.unwrap();
    assert_eq!(client.stream("hi").await.unwrap().finish().await.unwrap().text(), "42");
    assert_eq!((&client.interface().unwrap().url, client.version()), (&agent.url, Version::V1_0));
    assert_eq!(agent.methods().len(), 1);
}

#[tokio::test]
async fn an_unreachable_tls_interface_never_gives_way_to_a_plain_one() {
    let (_held, closed) = closed_port();
    let agent = with_edited_card(|card, _| {
        let plain = card["supportedInterfaces"][0].take();
        let mut secure = plain.clone();
        secure["url"] = format!("https://{closed}").into();
        card["supportedInterfaces"] = json!([secure, plain]);
    });
    let agent = agent.await;
    let error = agent.ask(Client::builder().retries(0)).await.unwrap_err();
    assert_eq!((error.kind(), agent.methods().len()), (ErrorKind::Unreachable, 0));
}
