//! The JSON Schema of a Rust type, and reading a value as that type.

use std::collections::HashMap;

use regex_lite::Regex;
use schemars::transform::{RecursiveTransform, Transform};
use schemars::{JsonSchema, SchemaGenerator};
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_path_to_error::Segment;

use super::misfit::{Misfit, Step};
use super::validate;

/// The keywords of JSON Schema 2020-12 that assert something, and that no derive writes.
const UNCHECKED: &[&str] = &[
    "$dynamicRef",
    "dependentRequired",
    "dependentSchemas",
    "if",
    "maxContains",
    "minContains",
    "multipleOf",
    "unevaluatedItems",
];

pub(super) struct Schema {
    pub(super) json: Value,
    /// Each regular expression in it, by its text.
    pub(super) patterns: HashMap<String, Regex>,
}

impl Schema {
    /// Fails if the schema promises something that would not be checked.
    pub(super) fn of<T: JsonSchema>() -> Result<Self, String> {
        let mut root = SchemaGenerator::default().into_root_schema_for::<T>();
        let mut nodes = Vec::new();
        let collect = |node: &mut schemars::Schema| nodes.push(node.as_value().clone());
        RecursiveTransform(collect).transform(&mut root);

        let mut schema = Self { json: root.to_value(), patterns: HashMap::new() };
        for node in &nodes {
            let name = T::schema_name();
            schema.prepare(node).map_err(|flaw| format!("the schema of {name} {flaw}"))?;
        }
        Ok(schema)
    }

    fn prepare(&mut self, node: &Value) -> Result<(), String> {
        if let Some(keyword) = UNCHECKED.iter().find(|keyword| node.get(keyword).is_some()) {
            return Err(format!("uses {keyword:?}, which a2akit cannot check"));
        }
        if let Some(reference) = node["$ref"].as_str()
            && self.resolve(reference).is_none()
        {
            return Err(format!("refers to {reference:?}, which is not in it"));
        }
        let of_keys = node["patternProperties"].as_object().into_iter().flat_map(|it| it.keys());
        for pattern in of_keys.map(String::as_str).chain(node["pattern"].as_str()) {
            let regex = Regex::new(pattern)
                .map_err(|error| format!("has the unusable pattern {pattern:?}: {error}"))?;
            self.patterns.insert(pattern.into(), regex);
        }
        Ok(())
    }

    pub(super) fn resolve(&self, reference: &str) -> Option<&Value> {
        let pointer = percent_encoding::percent_decode_str(reference.strip_prefix('#')?);
        self.json.pointer(&pointer.decode_utf8().ok()?)
    }

    /// Reads a value that fits both the schema and the type.
    pub(super) fn read<T: DeserializeOwned>(&self, data: &Value) -> Result<T, Misfit> {
        let data = with_integers(data);
        match (deserialize(&data), validate::check(self, &data)) {
            (Ok(value), checked) => checked.map(|()| value),
            // serde's words are the better, but only the schema knows the keyword.
            (Err(misfit), Err(checked)) if checked.path == misfit.path => {
                Err(Misfit { keyword: checked.keyword, ..misfit })
            }
            (Err(misfit), _) => Err(misfit),
        }
    }
}

/// Reads a value by its type alone.
pub(super) fn decode<T: DeserializeOwned>(data: &Value) -> Result<T, Misfit> {
    deserialize(&with_integers(data))
}

fn deserialize<T: DeserializeOwned>(data: &Value) -> Result<T, Misfit> {
    serde_path_to_error::deserialize(data).map_err(|error| {
        let steps = error.path().iter().filter_map(|segment| match segment {
            Segment::Seq { index } => Some(Step::Index(*index)),
            Segment::Map { key } | Segment::Enum { variant: key } => Some(Step::key(key)),
            Segment::Unknown => None,
        });
        Misfit { path: steps.collect(), ..Misfit::new(error.inner()) }
    })
}

/// SDKs that keep data in protobuf write 3 as `3.0`. That is an integer to JSON Schema, but not to
/// serde.
fn with_integers(data: &Value) -> Value {
    /// Past this, a float may stand for more than one integer.
    const EXACT: f64 = (1_u64 << 53) as f64;

    match data {
        Value::Array(items) => items.iter().map(with_integers).collect(),
        Value::Object(fields) => {
            fields.iter().map(|(key, value)| (key.clone(), with_integers(value))).collect()
        }
        _ => match data.as_f64() {
            Some(number) if number.fract() == 0.0 && number.abs() < EXACT => (number as i64).into(),
            _ => data.clone(),
        },
    }
}
