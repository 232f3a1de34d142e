//! The card in its 0.3 and hybrid forms, and reading a card of any generation.

use serde_json::{Value, json};

use super::edit::{Edit, wrap};
use crate::json::from_value;
use crate::{AgentCard, Binding, Error, ErrorKind, Result, Version};

/// Each scheme's 0.3 `type`, with its 1.0 wrapper in snake_case.
const SCHEMES: [(&str, &str); 5] = [
    ("apiKey", "api_key_security_scheme"),
    ("http", "http_auth_security_scheme"),
    ("oauth2", "oauth2_security_scheme"),
    ("openIdConnect", "open_id_connect_security_scheme"),
    ("mutualTLS", "mtls_security_scheme"),
];

/// How a hybrid card writes the 0.3 half of its security schemes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum SchemeForm {
    /// With the `type` that 0.3 requires.
    #[default]
    Typed,
    /// Without it, for a proxy that strips `A2A-Version`: there 1.0 clients get the hybrid too,
    /// and the JS SDK misreads a scheme that has a `type`.
    Typeless,
}

/// The 1.0 card with the 0.3 fields beside its own. It depends on nothing but its arguments, so a
/// signer can sign what is served. A card that offers no 0.3 interface stays pure 1.0.
pub fn hybrid_card(card: &AgentCard, form: SchemeForm) -> Value {
    let mut json = json!(card);
    if card.supported_interfaces.iter().any(|it| it.version() == Some(Version::V0_3)) {
        add_0_3(card, form, &mut json);
    }
    json
}

/// The card with 0.3 fields only.
pub fn pure_card(card: &AgentCard) -> Value {
    let mut json = json!(card);
    add_0_3(card, SchemeForm::Typed, &mut json);
    json.cut("supported_interfaces");
    json.cut("security_requirements");
    json.edit("capabilities", |json| _ = json.cut("extended_agent_card"));
    json.each("skills", |json| _ = json.cut("security_requirements"));
    for scheme in members(json.at("security_schemes")) {
        SCHEMES.iter().for_each(|(_, wrapper)| _ = scheme.cut(wrapper));
    }
    json
}

fn add_0_3(card: &AgentCard, form: SchemeForm, json: &mut Value) {
    let offered =
        || card.supported_interfaces.iter().filter(|it| it.version() == Some(Version::V0_3));
    let preferred = offered().min_by_key(|it| it.binding() != Some(Binding::JsonRpc));
    json["protocolVersion"] = "0.3.0".into();
    json["url"] = preferred.map_or("", |it| &it.url).into();
    json.put("preferredTransport", preferred.map(|it| json!(it.protocol_binding)));
    json["additionalInterfaces"] =
        offered().map(|it| json!({"url": it.url, "transport": it.protocol_binding})).collect();
    let extended = card.capabilities.extended_agent_card;
    json.put("supportsAuthenticatedExtendedCard", extended.map(Value::from));
    add_security(json);
    json.each("skills", add_security);
    for scheme in members(json.at("security_schemes")) {
        for (kind, wrapper) in SCHEMES {
            let Some(mut fields) = scheme.at(wrapper).cloned() else { continue };
            fields.rename("location", "in");
            fields.put("type", (form == SchemeForm::Typed).then(|| kind.into()));
            fields.edit("flows", |flows| {
                flows.cut("device_code");
                flows.edit("authorization_code", |flow| _ = flow.cut("pkce_required"));
                // 0.3 requires scopes on every flow.
                for flow in members(Some(flows)).filter(|flow| flow.get("scopes").is_none()) {
                    flow["scopes"] = json!({});
                }
            });
            for (key, value) in fields.as_object().into_iter().flatten() {
                scheme[key] = value.clone();
            }
        }
    }
}

fn add_security(json: &mut Value) {
    let security = json.get("securityRequirements").cloned();
    json.put("security", security);
    json.each("security", |requirement| {
        *requirement = requirement.cut("schemes").unwrap_or(json!({}));
        for scopes in members(Some(requirement)) {
            *scopes = scopes.cut("list").unwrap_or(json!([]));
        }
    });
}

/// Reads a 1.0, hybrid or 0.3 card. Where a card has both, its 1.0 fields win. A security scheme
/// of an unknown kind is left out.
pub fn read_card(json: &[u8]) -> Result<AgentCard> {
    let refuse = |problem: &str| {
        Error::new(ErrorKind::InvalidAgentResponse, format!("not an agent card: {problem}"))
    };
    let json = json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json);
    let mut json: Value = crate::json::from_slice(json).map_err(|error| refuse(error.message()))?;
    if json.at("name").is_none() {
        return Err(refuse("it has no name"));
    }
    if json.at("supported_interfaces").is_none_or(|list| *list == json!([])) {
        json.cut("supported_interfaces");
        json["supportedInterfaces"] = read_interfaces(&mut json);
    }
    if let Some(extended) = json.cut("supports_authenticated_extended_card") {
        let mut capabilities = json.cut("capabilities").unwrap_or(json!({}));
        let extended = capabilities.cut("extended_agent_card").unwrap_or(extended);
        capabilities.put("extendedAgentCard", Some(extended));
        json["capabilities"] = capabilities;
    }
    read_security(&mut json);
    json.each("skills", read_security);
    if let Some(Value::Object(schemes)) = json.at("security_schemes") {
        schemes.retain(|_, scheme| read_scheme(scheme));
    }
    from_value(json).map_err(|error| refuse(error.message()))
}

/// A card of this shape is from before 1.0, and 0.3 is the nearest version that we speak.
fn read_interfaces(json: &mut Value) -> Value {
    let preferred = json!({"url": json.cut("url"), "transport": json.cut("preferred_transport")});
    let others = json.at("additional_interfaces").and_then(|list| list.as_array());
    let mut seen = std::collections::HashSet::new();
    let listed = [&preferred].into_iter().chain(others.into_iter().flatten());
    listed
        .filter_map(|it| Some((it["url"].as_str()?, it["transport"].as_str().unwrap_or("JSONRPC"))))
        .filter(|interface| !interface.0.is_empty() && seen.insert(*interface))
        .map(|(url, binding)| json!({"url": url, "protocolBinding": binding, "protocolVersion": "0.3"}))
        .collect()
}

fn read_security(json: &mut Value) {
    if json.at("security_requirements").is_none() {
        json.cut("security_requirements");
        json.rename("security", "securityRequirements");
    }
    json.each("security_requirements", |requirement| {
        // In 0.3 the requirement is itself the map of schemes, to arrays.
        if requirement.get("schemes").is_none_or(Value::is_array) {
            wrap(requirement, "schemes");
        }
        for scopes in members(requirement.at("schemes")).filter(|scopes| !scopes.is_object()) {
            wrap(scopes, "list");
        }
    });
}

/// Returns whether the scheme is of a known kind.
fn read_scheme(scheme: &mut Value) -> bool {
    if SCHEMES.iter().any(|(_, wrapper)| scheme.at(wrapper).is_some()) {
        return true;
    }
    let Some((_, wrapper)) = SCHEMES.iter().find(|(kind, _)| scheme["type"] == *kind) else {
        return false;
    };
    scheme.rename("in", "location");
    wrap(scheme, wrapper);
    true
}

fn members(object: Option<&mut Value>) -> impl Iterator<Item = &mut Value> {
    object.and_then(Value::as_object_mut).into_iter().flat_map(|object| object.values_mut())
}
