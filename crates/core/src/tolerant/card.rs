//! Reading a card whose fields have the wrong types.

use serde_json::{Value, json};

use super::{Tolerance, unreadable};
use crate::card_check::schema::{CARD, Shape};
use crate::v03::edit::Edit;
use crate::{AgentCard, Result, v03};

/// Guessing at these could send credentials the wrong way, or pass a forged card.
const NEVER_MENDED: [&str; 4] =
    ["securitySchemes", "securityRequirements", "security", "signatures"];

/// Reads a card of any generation. A field of the wrong type is converted, or else left out.
pub fn read_card(json: &[u8], tolerance: &Tolerance) -> Result<AgentCard> {
    let exact = v03::read_card(json);
    let lacks_binding = |card: &AgentCard| {
        card.supported_interfaces.iter().any(|interface| interface.protocol_binding.is_empty())
    };
    if exact.as_ref().is_ok_and(|card| !lacks_binding(card)) {
        return exact;
    }
    tolerance.begin_mending()?;
    let mut paths = Vec::new();
    let mended = serde_json::from_slice(json).ok().and_then(|card| mend(card, &mut paths));
    match mended.filter(|_| !paths.is_empty()) {
        Some(card) => {
            let paths = paths.join(", ");
            tolerance.forgive_in("a card with malformed fields", format!("{paths:.400}"))?;
            Ok(card)
        }
        None => exact.map_err(|cause| unreadable(&cause, json)),
    }
}

/// Adds the path of each field that it changes to `paths`.
fn mend(mut card: Value, paths: &mut Vec<String>) -> Option<AgentCard> {
    conform("$", &mut card, &CARD, paths);
    card.each("supported_interfaces", |interface| {
        if interface.at("protocol_binding").is_none() && interface.at("transport").is_some() {
            paths.push("$.supportedInterfaces[].transport".into());
            interface.rename("transport", "protocolBinding");
        }
    });
    let has_address = card.at("supported_interfaces").is_some() || card.at("url").is_some();
    if has_address && card.at("name").is_none() {
        paths.push("$.name".into());
        card.put("name", Some("".into()));
    }
    v03::read_card(card.to_string().as_bytes()).ok()
}

/// A value that cannot be given the shape becomes null, which reads as unset.
fn conform(path: &str, value: &mut Value, shape: &Shape, paths: &mut Vec<String>) {
    match (shape, &mut *value) {
        (_, Value::Null)
        | (Shape::Any, _)
        | (Shape::Text | Shape::Form(..), Value::String(_))
        | (Shape::Flag, Value::Bool(_))
        | (Shape::Map(_) | Shape::OneOf(_), Value::Object(_)) => {}
        (Shape::List(each), Value::Array(items)) => {
            for (index, item) in items.iter_mut().enumerate() {
                conform(&format!("{path}[{index}]"), item, each, paths);
            }
            items.retain(|item| !item.is_null());
        }
        (Shape::Object(fields), Value::Object(members)) => {
            for field in fields.iter().filter(|field| !NEVER_MENDED.contains(&field.name)) {
                if let Some(member) = members.get_mut(field.name) {
                    conform(&format!("{path}.{}", field.name), member, &field.shape, paths);
                }
            }
        }
        _ => {
            paths.push(path.into());
            *value = convert(value.take(), shape);
        }
    }
}

fn convert(value: Value, shape: &Shape) -> Value {
    match (shape, value) {
        (Shape::Text | Shape::Form(..), Value::Number(number)) => number.to_string().into(),
        (Shape::Flag, Value::String(text)) => json!(text.to_lowercase().parse::<bool>().ok()),
        (Shape::List(Shape::Text), text @ Value::String(_)) => json!([text]),
        (Shape::List(Shape::Object(_)), object @ Value::Object(_)) => json!([object]),
        _ => Value::Null,
    }
}
