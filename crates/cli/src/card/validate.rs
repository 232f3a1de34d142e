//! `a2akit card validate`: every problem of a card, each with its JSON path.

use std::collections::HashSet;
use std::process::ExitCode;

use a2akit::{Binding, Version};
use serde_json::{Map, Value, json};

use super::schema::{self, Field, Shape};
use super::{Subject, source};
use crate::call::{self, Session, failure::Failure, terminal};

pub(crate) async fn run(subject: Subject) -> anyhow::Result<ExitCode> {
    let validate = async |session: &mut Session| {
        let version = check(session).await?;
        session.show(&json!({"valid": true, "protocolVersion": version}), |session| {
            session.terminal.field("Valid", format_args!("yes, as an A2A {version} card"));
        });
        Ok(())
    };
    Ok(call::run(subject.options(), validate).await)
}

/// Prints the warnings, and fails with the problems. Returns the version that it was checked as.
pub(super) async fn check(session: &Session) -> anyhow::Result<Version> {
    let json = source::read(&session.options.target).await?;
    let card = crate::input::json(&json)
        .map_err(|error| Failure::card_invalid(format!("the card is not JSON: {error}")))?;
    let is_old = card.get("supportedInterfaces").is_none() && card.get("url").is_some();
    let mut check = Check::default();
    check.shape("$", &card, if is_old { &schema::CARD_0_3 } else { &schema::CARD });
    check.references(&card);
    if let (Err(error), []) = (a2akit::AgentCard::from_json(json.as_bytes()), &*check.problems) {
        check.problem("$", error.message());
    }
    check.warnings.iter().for_each(|warning| terminal::note("warning", warning));
    let count = match check.problems.len() {
        0 => return Ok(if is_old { Version::V0_3 } else { Version::V1_0 }),
        1 => "a problem".into(),
        count => format!("{count} problems"),
    };
    Err(Failure::card_invalid(format!("the card has {count}:\n  {}", check.problems.join("\n  ")))
        .into())
}

#[derive(Default)]
struct Check {
    problems: Vec<String>,
    warnings: Vec<String>,
}

impl Check {
    fn problem(&mut self, path: &str, problem: &str) {
        self.problems.push(terminal::one_line(&format!("{path}: {problem}")));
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
            self.warnings.push(terminal::one_line(&warning));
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
