//! Checking a card: every problem that it has, each with its JSON path.

pub(crate) mod schema;

use std::collections::HashSet;

use serde_json::{Map, Value, json};

use self::schema::{Field, Shape};
use crate::{AgentCard, Binding, Version};

/// What is wrong with a card. Its texts quote the card's keys, which are untrusted.
///
/// ```
/// let check = a2akit_core::CardCheck::of(&serde_json::json!({"name": 7}));
/// assert_eq!(check.problems[0], "$.name: must be a string");
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CardCheck {
    /// The version that it was checked as.
    pub version: Version,
    /// What breaks the spec. A valid card has none.
    pub problems: Vec<String>,
    /// Fields that the spec does not define.
    pub warnings: Vec<String>,
}

impl CardCheck {
    /// Checks a card's JSON, as 0.3 if it has only that version's address, and otherwise as 1.0.
    pub fn of(card: &Value) -> Self {
        let is_old = card.get("supportedInterfaces").is_none() && card.get("url").is_some();
        let (version, shape) = match is_old {
            true => (Version::V0_3, &schema::CARD_0_3),
            false => (Version::V1_0, &schema::CARD),
        };
        let mut check = Self { version, problems: Vec::new(), warnings: Vec::new() };
        check.shape("$", card, shape);
        check.references(card);
        if check.problems.is_empty()
            && let Err(error) = AgentCard::from_json(card.to_string().as_bytes())
        {
            check.problem("$", error.message());
        }
        check
    }

    fn problem(&mut self, path: &str, problem: &str) {
        self.problems.push(format!("{path}: {problem}"));
    }

    fn shape(&mut self, path: &str, value: &Value, shape: &Shape) {
        match (shape, value) {
            (Shape::Any, _) | (Shape::Text, Value::String(_)) | (Shape::Flag, Value::Bool(_)) => {}
            (Shape::Form(what, fits), Value::String(text)) if !fits(text) => {
                self.problem(path, &format!("must be {what}"));
            }
            (Shape::Form(..), Value::String(_)) => {}
            (Shape::List(each), Value::Array(items)) => {
                for (index, item) in items.iter().enumerate() {
                    self.shape(&format!("{path}[{index}]"), item, each);
                }
            }
            (Shape::Map(each), Value::Object(members)) => {
                members.iter().for_each(|(key, it)| self.shape(&member(path, key), it, each));
            }
            (Shape::Object(fields), Value::Object(members)) => self.object(path, members, fields),
            (Shape::OneOf(choices), Value::Object(members)) => {
                let given: Vec<_> =
                    choices.iter().filter(|it| members.contains_key(it.name)).collect();
                if given.len() != 1 {
                    let names: Vec<_> = choices.iter().map(|it| it.name).collect();
                    self.problem(path, &format!("must have exactly one of {}", names.join(", ")));
                }
                given.iter().for_each(|it| {
                    self.shape(&member(path, it.name), &members[it.name], &it.shape)
                });
            }
            (Shape::Text | Shape::Form(..), _) => self.problem(path, "must be a string"),
            (Shape::Flag, _) => self.problem(path, "must be true or false"),
            (Shape::List(_), _) => self.problem(path, "must be an array"),
            _ => self.problem(path, "must be an object"),
        }
    }

    fn object(&mut self, path: &str, members: &Map<String, Value>, fields: &[Field]) {
        for field in fields {
            let path = member(path, field.name);
            match members.get(field.name).filter(|value| !value.is_null()) {
                None if field.required => self.problem(&path, "is required"),
                Some(value) if field.filled && (value == "" || *value == json!([])) => {
                    self.problem(&path, "must not be empty");
                }
                Some(value) => self.shape(&path, value, &field.shape),
                None => {}
            }
        }
        for key in members.keys().filter(|key| fields.iter().all(|field| field.name != *key)) {
            let warning = format!("{}: is not a field that A2A defines", member(path, key));
            self.warnings.push(warning);
        }
    }

    /// What depends on more than one field.
    fn references(&mut self, card: &Value) {
        for (path, interface) in items("$", card, "supportedInterfaces") {
            let binding = interface["protocolBinding"].as_str().and_then(|it| it.parse().ok());
            let over_http = matches!(binding, Some(Binding::JsonRpc | Binding::Rest));
            if over_http && interface["url"].as_str().is_some_and(|url| !schema::is_web_url(url)) {
                self.problem(&format!("{path}.url"), "must be an http or https URL");
            }
        }
        let mut ids = HashSet::new();
        self.requirements("$", card, card);
        for (path, skill) in items("$", card, "skills") {
            if skill["id"].as_str().is_some_and(|id| !ids.insert(id)) {
                self.problem(&format!("{path}.id"), "is also an earlier skill's id");
            }
            self.requirements(&path, skill, card);
        }
    }

    fn requirements(&mut self, path: &str, owner: &Value, card: &Value) {
        let new = items(path, owner, "securityRequirements");
        let new = new.map(|(path, it)| (format!("{path}.schemes"), &it["schemes"]));
        for (path, schemes) in new.chain(items(path, owner, "security")) {
            for name in schemes.as_object().into_iter().flat_map(Map::keys) {
                if card["securitySchemes"].get(name).is_none() {
                    self.problem(&member(&path, name), "is not one of $.securitySchemes");
                }
            }
        }
    }
}

fn items<'a>(
    path: &str,
    owner: &'a Value,
    key: &str,
) -> impl Iterator<Item = (String, &'a Value)> + use<'a> {
    let path = member(path, key);
    let items = owner[key].as_array().into_iter().flatten().enumerate();
    items.map(move |(index, item)| (format!("{path}[{index}]"), item))
}

fn member(path: &str, key: &str) -> String {
    match !key.is_empty() && key.chars().all(|it| it.is_alphanumeric() || it == '_') {
        true => format!("{path}.{key}"),
        false => format!("{path}[{}]", json!(key)),
    }
}
