//! Signing cards, serving them, and verifying them.

use a2akit::auth::{Algorithm, Form, KeySet, SigningKey};
use a2akit::prelude::*;
use a2akit::{Binding, Version};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde_json::{Value, json};

use super::provider::encode;
use super::{card_url, http, json_of, kind, new_key, scripted, trusting};
use crate::support::{on_every_wire, serve};

fn verify(keys: &KeySet, card: &Value) -> a2akit::Result<a2akit::auth::Verified> {
    keys.verify_card(card.to_string().as_bytes())
}

/// Signs a payload written out by hand, so that our own signer has no part in it.
fn signed_over(payload: &str, mut card: Value) -> (KeySet, Value) {
    let key = rcgen::KeyPair::generate_for(&rcgen::PKCS_ED25519).unwrap();
    let protected = encode(&json!({"alg": "EdDSA", "kid": "k"}));
    let input = format!("{protected}.{}", URL_SAFE_NO_PAD.encode(payload));
    let signature =
        URL_SAFE_NO_PAD.encode(rcgen::SigningKey::sign(&key, input.as_bytes()).unwrap());
    card["signatures"] = json!([{"protected": protected, "signature": signature}]);
    let x = URL_SAFE_NO_PAD.encode(key.public_key_raw());
    let jwks = json!({"keys": [{"kty": "OKP", "crv": "Ed25519", "kid": "k", "x": x}]});
    (KeySet::from_json(jwks.to_string().as_bytes()).unwrap(), card)
}

#[test]
fn each_form_verifies_and_says_what_it_leaves_out() {
    let card = json!({
        "name": "é", "description": "", "version": "1", "url": "https://a.test/", "skills": [],
        "supportedInterfaces": [{"url": "https://a.test/", "protocolBinding": "JSONRPC", "protocolVersion": "1.0"}],
        "capabilities": {"streaming": false, "extensions": []},
        "defaultInputModes": [], "defaultOutputModes": [],
    });
    let interfaces = r#""supportedInterfaces":[{"protocolBinding":"JSONRPC","protocolVersion":"1.0","url":"https://a.test/"}]"#;
    let spec = format!(
        r#"{{"capabilities":{{"streaming":false}},"defaultInputModes":[],"defaultOutputModes":[],"description":"","name":"é","skills":[],{interfaces},"version":"1"}}"#
    );
    let sdk = format!(
        r#"{{"capabilities":{{"streaming":false}},"name":"é",{interfaces},"version":"1"}}"#
    );
    let old = r#"{"capabilities":{"streaming":false},"name":"\u00e9","url":"https://a.test/","version":"1"}"#;
    let forms = [
        (&*spec, Form::Spec, "url"),
        (&sdk, Form::WithoutEmpties, "url"),
        (old, Form::Python0_3, "supportedInterfaces"),
    ];
    for (payload, form, uncovered) in forms {
        let (keys, card) = signed_over(payload, card.clone());
        let verified = verify(&keys, &card).unwrap();
        assert_eq!((verified.form, verified.uncovered), (form, vec![uncovered.to_owned()]));
        for pointer in ["/name", "/description", "/supportedInterfaces/0/url"] {
            let mut altered = card.clone();
            *altered.pointer_mut(pointer).unwrap() = "https://b.test/".into();
            assert!(verify(&keys, &altered).is_err(), "{form:?} {pointer}");
        }
        // An address that was not signed is never one to call.
        let mut altered = card.clone();
        altered["url"] = "https://b.test/".into();
        let interfaces = verify(&keys, &altered).map(|it| it.card.supported_interfaces);
        assert!(interfaces.unwrap_or_default().iter().all(|it| it.url == "https://a.test/"));
    }
}

#[tokio::test]
async fn a_served_card_verifies_by_each_key_until_it_is_altered() {
    let keys = [Algorithm::ES256, Algorithm::RS256, Algorithm::EdDSA].map(new_key);
    let server = keys.iter().cloned().fold(Server::host(scripted(&["a"])), Server::sign_cards);
    let server = serve(server).await;
    let jwks = json_of(http().get(format!("{}/.well-known/jwks.json", server.url()))).await;
    assert_eq!(jwks, SigningKey::jwks(&keys));
    for version in ["1.0", "0.3"] {
        let fetch = || json_of(http().get(card_url(&server)).header("a2a-version", version));
        let card = fetch().await;
        assert_eq!(card, fetch().await, "a card that changes cannot be cached");
        assert!(verify(&trusting(&new_key(Algorithm::ES256)), &card).is_err());
        for key in &keys {
            let verified = verify(&trusting(key), &card).unwrap();
            assert_eq!((&*verified.key_id, verified.form), (key.id(), Form::Spec));
            assert_eq!(verified.uncovered.is_empty(), version == "1.0");
            let changes = [
                ("/name", json!("Other")),
                ("/capabilities/streaming", json!(false)),
                ("/supportedInterfaces/0/protocolBinding", json!("GRPC")),
                ("/securityRequirements", json!([])),
                ("/signatures", json!([])),
            ];
            for (pointer, value) in changes {
                let mut altered = card.clone();
                *altered.pointer_mut(pointer).unwrap() = value;
                assert!(verify(&trusting(key), &altered).is_err(), "{version} {pointer}");
            }
        }
    }
}

#[tokio::test]
async fn a_client_can_require_a_signature() {
    let key = new_key(Algorithm::EdDSA);
    let agent =
        scripted(&["a"]).extended_card(|card, _| card.with_skill(AgentSkill::new("more", "")));
    let signed = serve(Server::host(agent.clone()).sign_cards(key.clone())).await;
    let forged = serve(Server::host(agent.clone()).sign_cards(new_key(Algorithm::EdDSA))).await;
    let unsigned = serve(Server::host(agent)).await;
    on_every_wire(async |wire| {
        let builder = || wire.builder().bearer("a-token").require_signature(trusting(&key));
        let client = builder().connect(signed.url()).await.unwrap();
        assert_eq!(client.send("hi").await.unwrap().text(), "hi");
        // 0.3's other cards cannot hold all that was signed.
        if wire.version == Version::V1_0 || wire.binding == Binding::JsonRpc {
            let extended = client.extended_card().await.unwrap();
            assert_eq!(builder().with_card(extended).unwrap().card().skills[0].id, "more");
        }
        for server in [&forged, &unsigned] {
            assert_eq!(
                kind(builder().connect(server.url()).await),
                Some(ErrorKind::InvalidAgentResponse)
            );
        }
    })
    .await;
}

#[tokio::test]
async fn an_address_that_the_caller_names_is_never_signed() {
    let server = || Server::host(scripted(&[])).sign_cards(new_key(Algorithm::EdDSA));
    assert!(server().build().err().unwrap().to_string().contains("public URL"));
    let running = serve(server()).await;
    let card = json_of(http().get(card_url(&running)).header("host", "other.test")).await;
    assert!(!card.to_string().contains("other.test"));
}
