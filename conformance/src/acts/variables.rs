//! Fills in `{{variables}}`, and follows dot-paths.

use std::sync::Arc;

use serde_json::{Map, Value};

use crate::Failure;

/// The most text that a generator or a chain of variables may make.
const MAX_TEXT: usize = 16 << 20;
const MAX_DEPTH: usize = 8;

/// The values at a path such as `task.artifacts[0].parts[*]`. An index may count from the end.
pub(crate) fn select<'a>(root: &'a Value, path: &str) -> Vec<&'a Value> {
    let keys = path.split(['.', '[']).filter(|key| !key.is_empty());
    keys.fold(vec![root], |values, key| {
        let step = |value: &'a Value| match (key.strip_suffix(']'), value) {
            (Some("*"), Value::Array(items)) => items.iter().collect(),
            (Some(index), Value::Array(items)) => {
                let index = index.parse::<isize>().ok();
                let at = index.and_then(|i| {
                    if i < 0 { items.len().checked_add_signed(i) } else { Some(i as usize) }
                });
                at.and_then(|at| items.get(at)).into_iter().collect()
            }
            (Some(_), _) => Vec::new(),
            (None, _) => value.get(key).into_iter().collect(),
        };
        values.into_iter().flat_map(step).collect()
    })
}

pub(crate) struct Variables {
    /// What the runner gives and the steps capture. These come before the document's.
    known: Value,
    document: Arc<Map<String, Value>>,
}

impl Variables {
    pub(crate) fn new(known: Value, document: &Arc<Map<String, Value>>) -> Self {
        Self { known, document: document.clone() }
    }

    pub(crate) fn set(&mut self, step: &str, name: &str, value: Value) {
        if !self.known[step].is_object() {
            self.known[step] = Map::new().into();
        }
        self.known[step][name] = value;
    }

    /// `template` with its variables filled in. A string that is one variable takes its type.
    pub(crate) fn fill(&self, template: &Value) -> Result<Value, Failure> {
        self.fill_at(template, 0)
    }

    pub(crate) fn text(&self, template: &str) -> Result<String, Failure> {
        self.fill(&template.into()).map(as_text)
    }

    fn fill_at(&self, template: &Value, depth: usize) -> Result<Value, Failure> {
        let fill = |value| self.fill_at(value, depth);
        let mut rest = match template {
            Value::String(text) => text.as_str(),
            Value::Array(items) => return items.iter().map(fill).collect(),
            Value::Object(fields) => {
                return fields.iter().map(|(key, value)| Ok((key, fill(value)?))).collect();
            }
            other => return Ok(other.clone()),
        };
        let mut text = String::new();
        while let Some((before, after)) = rest.split_once("{{")
            && let Some((name, after)) = after.split_once("}}")
        {
            let value = self.value(name.trim(), depth)?;
            if text.is_empty() && before.is_empty() && after.is_empty() {
                return Ok(value);
            }
            text = text + before + &as_text(value);
            if text.len() > MAX_TEXT {
                return Err(Failure::new(name, "at most 16 MiB of text", "more"));
            }
            rest = after;
        }
        Ok((text + rest).into())
    }

    fn value(&self, name: &str, depth: usize) -> Result<Value, Failure> {
        if let Some(value) = select(&self.known, name).first() {
            return Ok((*value).clone());
        }
        if let Some(value) = self.document.get(name).filter(|_| depth < MAX_DEPTH) {
            return self.fill_at(value, depth + 1);
        }
        let count = |prefix| name.strip_prefix(prefix)?.parse().ok().filter(|n| *n <= MAX_TEXT);
        let text = if name == "$uuid" {
            Some(uuid::Uuid::new_v4().to_string())
        } else if let Some(length) = count("$text:") {
            Some("x".repeat(length))
        } else if let Some(chunks) = count("$chunks:").filter(|n| *n <= MAX_TEXT / 32) {
            Some((0..chunks).map(|i| format!("{i:031}\n")).collect())
        } else {
            name.strip_prefix("env.").and_then(|name| std::env::var(name).ok())
        };
        text.map(Value::from).ok_or_else(|| Failure::new(name, "a variable with a value", "none"))
    }
}

fn as_text(value: Value) -> String {
    match value {
        Value::String(text) => text,
        other => other.to_string(),
    }
}
