//! The views of a card that signatures cover: the spec's, and those of the official SDKs.

use a2akit_core::{AgentCard, Error, ErrorKind, Result, v03};
use serde_json::{Value, json};

/// The fields that only 0.3 has, and that reading a card would turn into 1.0 fields.
const OLD_FIELDS: [&str; 3] = ["url", "additionalInterfaces", "supportsAuthenticatedExtendedCard"];

/// Which view of a card a signature covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Form {
    /// Every field received, known or not.
    Whole,
    /// The 1.0 fields, as §8.4.1 has it.
    Spec,
    /// The same without empty strings, lists and objects, as the Python and JS SDKs have it.
    WithoutEmpties,
    /// The 0.3 fields without their defaults, as the Python 0.3 SDK has it.
    Python0_3,
}

/// One view, and the text that is signed for it.
pub(super) struct View {
    pub(super) form: Form,
    pub(super) json: Value,
    pub(super) payload: String,
}

/// A card's JSON, which must be an object.
pub(super) fn parse(json: &[u8]) -> Result<Value> {
    v03::read_card(json)?;
    a2akit_core::json::from_slice(json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json))
}

/// The distinct views of `card`, those that cover most first. `Whole` is left out if it is the spec's.
pub(super) fn views(card: &Value) -> Result<Vec<View>> {
    let mut card = card.clone();
    remove(&mut card, &["signatures"]);
    let mut current = card.clone();
    if card.get("supportedInterfaces").is_some() {
        remove(&mut current, &OLD_FIELDS);
        remove(&mut current, &["security"]);
        skills(&mut current).for_each(|skill| remove(skill, &["security"]));
    }
    let spec = modelled(&current)?;
    let mut candidates = vec![
        (Form::Spec, spec.clone()),
        (Form::Whole, card.clone()),
        (Form::WithoutEmpties, without_empties(spec)),
        // Python reads the 0.3 fields into its 1.0 model first.
        (Form::WithoutEmpties, without_empties(modelled(&card)?)),
    ];
    if card.get("url").is_some() {
        candidates.push((Form::Python0_3, without_empties(only_0_3(card))));
    }
    let mut views = Vec::<View>::new();
    for (form, json) in candidates {
        let payload = match form {
            Form::Python0_3 => python_json(json.clone()),
            _ => serde_json_canonicalizer::to_string(&json).map_err(|error| {
                Error::new(ErrorKind::InvalidParams, format!("no canonical form: {error}"))
            })?,
        };
        if !views.iter().any(|view| view.payload == payload) {
            views.push(View { form, json, payload });
        }
    }
    Ok(views)
}

impl View {
    /// The card that this view alone describes.
    pub(super) fn card(&self) -> Result<AgentCard> {
        let mut json = self.json.clone();
        for scheme in schemes(&mut json).filter(|_| self.form == Form::Python0_3) {
            // This form drops each scheme's type, which its other fields tell.
            let kinds = [("in", "apiKey"), ("scheme", "http"), ("flows", "oauth2")];
            let mut kinds = kinds.into_iter().chain([("openIdConnectUrl", "openIdConnect")]);
            let kind = kinds.find(|(field, _)| scheme.get(field).is_some());
            if let Some(fields) = scheme.as_object_mut() {
                fields.insert("type".into(), kind.map_or("mutualTLS", |(_, kind)| kind).into());
            }
        }
        v03::read_card(json.to_string().as_bytes())
    }
}

/// The model writes required fields always and the rest only when set, as §8.4.1 asks.
fn modelled(card: &Value) -> Result<Value> {
    let mut json = json!(v03::read_card(card.to_string().as_bytes())?);
    // These have presence, so they count when they are set but empty.
    for field in ["documentationUrl", "iconUrl"].into_iter().filter(|field| card[field] == "") {
        json[field] = "".into();
    }
    Ok(json)
}

fn only_0_3(mut card: Value) -> Value {
    remove(&mut card, &["supportedInterfaces", "securityRequirements"]);
    for (field, default) in [("preferredTransport", "JSONRPC"), ("protocolVersion", "0.3.0")] {
        if card[field] == default {
            remove(&mut card, &[field]);
        }
    }
    card.get_mut("capabilities").into_iter().for_each(|it| remove(it, &["extendedAgentCard"]));
    skills(&mut card).for_each(|skill| remove(skill, &["securityRequirements"]));
    for fields in schemes(&mut card).filter_map(Value::as_object_mut) {
        fields.retain(|key, _| key != "type" && !key.ends_with("SecurityScheme"));
    }
    card
}

/// What Python's `json.dumps` writes with sorted keys and no spaces.
fn python_json(mut json: Value) -> String {
    json.sort_all_objects();
    let mut text = String::new();
    for unit in json.to_string().encode_utf16() {
        match u8::try_from(unit) {
            Ok(ascii @ ..0x7f) => text.push(ascii.into()),
            _ => text.push_str(&format!("\\u{unit:04x}")),
        }
    }
    text
}

fn without_empties(json: Value) -> Value {
    match json {
        Value::Array(items) => {
            items.into_iter().map(without_empties).filter(|item| !is_empty(item)).collect()
        }
        Value::Object(fields) => {
            let fields = fields.into_iter().map(|(key, value)| (key, without_empties(value)));
            fields.filter(|(_, value)| !is_empty(value)).collect()
        }
        scalar => scalar,
    }
}

pub(super) fn is_empty(json: &Value) -> bool {
    json.is_null() || *json == "" || *json == json!([]) || *json == json!({})
}

fn remove(json: &mut Value, keys: &[&str]) {
    if let Some(fields) = json.as_object_mut() {
        fields.retain(|key, _| !keys.contains(&key.as_str()));
    }
}

fn skills(card: &mut Value) -> impl Iterator<Item = &mut Value> {
    card.get_mut("skills").and_then(Value::as_array_mut).into_iter().flatten()
}

fn schemes(card: &mut Value) -> impl Iterator<Item = &mut Value> {
    let schemes = card.get_mut("securitySchemes").and_then(Value::as_object_mut);
    schemes.into_iter().flat_map(|schemes| schemes.values_mut())
}
