//! Cards of each generation.

use a2akit_core::v03::{SchemeForm, hybrid_card, pure_card, read_card};
use a2akit_core::*;
use serde_json::json;

use crate::{bytes, read};

pub(crate) fn full() -> AgentCard {
    let at = |url, binding, version| json!({"url": url, "protocolBinding": binding, "protocolVersion": version});
    let flows = json!({"clientCredentials": {"tokenUrl": "t", "scopes": {"read": "r"}}});
    read(json!({
        "name": "n", "description": "d", "version": "1",
        "supportedInterfaces": [at("a", "JSONRPC", "1.0"), at("b", "GRPC", "0.3"), at("c", "JSONRPC", "0.3")],
        "capabilities": {"streaming": true, "extendedAgentCard": true},
        "skills": [{"id": "s", "securityRequirements": [{"schemes": {"oauth": {"list": ["read"]}}}]}],
        "securitySchemes": {
            "bearer": {"httpAuthSecurityScheme": {"scheme": "Bearer"}},
            "key": {"apiKeySecurityScheme": {"location": "header", "name": "K"}},
            "oauth": {"oauth2SecurityScheme": {"flows": flows}},
            "oidc": {"openIdConnectSecurityScheme": {"openIdConnectUrl": "o"}},
            "mtls": {"mtlsSecurityScheme": {}},
        },
        "securityRequirements": [{"schemes": {"bearer": {}}}, {}],
    }))
}

#[test]
fn the_pure_card_has_only_0_3_fields() {
    let flows = json!({"clientCredentials": {"tokenUrl": "t", "scopes": {"read": "r"}}});
    let expected = json!({
        "name": "n", "description": "d", "version": "1", "protocolVersion": "0.3.0",
        "url": "c", "preferredTransport": "JSONRPC",
        "additionalInterfaces": [{"url": "b", "transport": "GRPC"}, {"url": "c", "transport": "JSONRPC"}],
        "capabilities": {"streaming": true}, "supportsAuthenticatedExtendedCard": true,
        "defaultInputModes": [], "defaultOutputModes": [],
        "skills": [{"id": "s", "name": "", "description": "", "tags": [], "security": [{"oauth": ["read"]}]}],
        "securitySchemes": {
            "bearer": {"type": "http", "scheme": "Bearer"},
            "key": {"type": "apiKey", "in": "header", "name": "K"},
            "oauth": {"type": "oauth2", "flows": flows},
            "oidc": {"type": "openIdConnect", "openIdConnectUrl": "o"},
            "mtls": {"type": "mutualTLS"},
        },
        "security": [{"bearer": []}, {}],
    });
    assert_eq!(pure_card(&full()), expected);

    let mut card = full();
    card.supported_interfaces = [2, 1].map(|at| card.supported_interfaces[at].clone()).into();
    assert_eq!(read_card(&bytes(&expected)).unwrap(), card);
}

#[test]
fn the_hybrid_is_both_cards_at_once() {
    let card = full();
    let (typed, typeless) =
        (hybrid_card(&card, SchemeForm::Typed), hybrid_card(&card, SchemeForm::Typeless));
    let wrapper = json!({"location": "header", "name": "K"});
    let mut key = json!({"apiKeySecurityScheme": wrapper, "in": "header", "name": "K"});
    assert_eq!(typeless["securitySchemes"]["key"], key);
    key["type"] = json!("apiKey");
    assert_eq!(typed["securitySchemes"]["key"], key);
    for hybrid in [typed, typeless] {
        for field in ["url", "preferredTransport", "additionalInterfaces", "security"] {
            assert_eq!(hybrid[field], pure_card(&card)[field]);
        }
        assert_eq!(read_card(&bytes(&hybrid)).unwrap(), card);
    }
}

#[test]
fn with_0_3_off_there_is_no_hybrid() {
    let mut card = full();
    card.supported_interfaces.truncate(1);
    assert_eq!(hybrid_card(&card, SchemeForm::Typed), json!(card));
}

#[test]
fn cards_are_read_as_peers_write_them() {
    let json = json!({
        "name": "n", "url": "u", "skills": null, "capabilities": null, "supportedInterfaces": null,
        "securityRequirements": [{"schemes": {"a": ["read"], "b": null}}],
        "securitySchemes": {"new": {"quantumSecurityScheme": {}}},
    });
    let card = read_card(format!("\u{feff}{json:#}\r\n").as_bytes()).unwrap();
    let scopes = json!([{"schemes": {"a": {"list": ["read"]}, "b": {}}}]);
    assert_eq!(json!(card.security_requirements), scopes);
    let interface = AgentInterface::new("u", Binding::JsonRpc, Version::V0_3);
    assert_eq!(card.supported_interfaces, [interface]);
    assert!(card.security_schemes.is_empty());
}

#[test]
fn other_json_is_not_a_card() {
    for (json, cause) in [(r#"{"ok":1}"#, "no name"), (r#"{"name":"n","skills":1}"#, "skills")] {
        let error = read_card(json.as_bytes()).unwrap_err();
        assert!(error.message().contains(cause), "{error}");
    }
}
