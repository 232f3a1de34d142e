//! Checking a value against a schema that schemars made. serde checks a value's shape, but not the
//! ranges, lengths and patterns that its schema promises.
//!
//! It is not for schemas from elsewhere: [`Schema::of`] refuses the keywords that are not here.
//! `format` is only a note, as JSON Schema has it. `unevaluatedProperties` comes from serde's
//! `deny_unknown_fields`, and is left to serde.

use std::collections::HashSet;

use serde_json::{Map, Value};

use super::misfit::{Misfit, Step, escape};
use super::schema::Schema;

/// Alternatives inside a recursive type multiply, so the work on one value has a limit.
const MAX_VISITS: usize = 2_000_000;
/// A schema can refer to itself without going any deeper into the value.
const MAX_NESTING: usize = 256;

type Checked = Result<(), Misfit>;

/// Finds the first thing in `value` that `schema` forbids.
pub(super) fn check(schema: &Schema, value: &Value) -> Checked {
    let mut walk = Walk { schema, visits: 0, nesting: 0, gave_up: false };
    let checked = walk.visit(&schema.json, value);
    if walk.gave_up {
        return Err(Misfit::new("is too complex to check"));
    }
    checked
}

struct Walk<'a> {
    schema: &'a Schema,
    visits: usize,
    nesting: usize,
    gave_up: bool,
}

impl Walk<'_> {
    /// An absent keyword is null here, and so allows anything.
    fn visit(&mut self, node: &Value, value: &Value) -> Checked {
        if !node.is_object() {
            return if *node == false { Err(Misfit::new("is not allowed")) } else { Ok(()) };
        }
        self.visits += 1;
        self.gave_up |= self.visits > MAX_VISITS || self.nesting > MAX_NESTING;
        if self.gave_up {
            return Ok(());
        }
        self.nesting += 1;
        let checked = self.own_keywords(node, value).and_then(|()| self.combined(node, value));
        self.nesting -= 1;
        checked
    }

    fn own_keywords(&mut self, node: &Value, value: &Value) -> Checked {
        identity(node, value)?;
        match value {
            Value::Number(_) => range(node, value),
            Value::String(text) => self.string(node, text),
            Value::Array(items) => self.array(node, items),
            Value::Object(fields) => self.object(node, fields),
            Value::Null | Value::Bool(_) => Ok(()),
        }
    }

    fn combined(&mut self, node: &Value, value: &Value) -> Checked {
        let schema = self.schema;
        if let Some(target) = node["$ref"].as_str().and_then(|it| schema.resolve(it)) {
            self.visit(target, value).map_err(|it| it.under("$ref"))?;
        }
        for (index, each) in list(&node["allOf"]).iter().enumerate() {
            self.visit(each, value).map_err(|it| it.under(index).under("allOf"))?;
        }
        if node.get("not").is_some_and(|not| self.visit(not, value).is_ok()) {
            return refuse("not", "has a form that is not allowed");
        }
        self.count_fitting(&node["anyOf"], value).map_err(|it| it.under("anyOf"))?;
        if self.count_fitting(&node["oneOf"], value).map_err(|it| it.under("oneOf"))? > 1 {
            return refuse("oneOf", "fits more than one of its forms");
        }
        Ok(())
    }

    /// If no alternative fits, the error is that of the one that came nearest.
    fn count_fitting(&mut self, alternatives: &Value, value: &Value) -> Result<usize, Misfit> {
        let mut fitting = 0;
        let mut misfits = Vec::new();
        for (index, alternative) in list(alternatives).iter().enumerate() {
            match self.visit(alternative, value) {
                Ok(()) => fitting += 1,
                Err(misfit) => misfits.push(misfit.under(index)),
            }
        }
        match misfits.into_iter().rev().max_by_key(nearness) {
            Some(nearest) if fitting == 0 => Err(nearest),
            _ => Ok(fitting),
        }
    }

    fn string(&self, node: &Value, text: &str) -> Checked {
        size(node, ["minLength", "maxLength"], text.chars().count(), "characters")?;
        match node["pattern"].as_str() {
            Some(pattern) if !self.matches(pattern, text) => {
                refuse("pattern", &format!("must match {pattern}"))
            }
            _ => Ok(()),
        }
    }

    fn array(&mut self, node: &Value, items: &[Value]) -> Checked {
        size(node, ["minItems", "maxItems"], items.len(), "items")?;
        for (index, item) in items.iter().enumerate() {
            let checked = match node["prefixItems"].get(index) {
                Some(own) => {
                    self.visit(own, item).map_err(|it| it.under(index).under("prefixItems"))
                }
                None => self.visit(&node["items"], item).map_err(|it| it.under("items")),
            };
            checked.map_err(|it| it.inside(Step::Index(index)))?;
        }
        if node["uniqueItems"] == true && items.iter().collect::<HashSet<_>>().len() < items.len() {
            return refuse("uniqueItems", "must not repeat an item");
        }
        if let Some(wanted) = node.get("contains")
            && !items.iter().any(|item| self.visit(wanted, item).is_ok())
        {
            return refuse("contains", &format!("must have an item that fits {wanted}"));
        }
        Ok(())
    }

    fn object(&mut self, node: &Value, fields: &Map<String, Value>) -> Checked {
        size(node, ["minProperties", "maxProperties"], fields.len(), "fields")?;
        let mut required = list(&node["required"]).iter().filter_map(Value::as_str);
        if let Some(name) = required.find(|name| !fields.contains_key(*name)) {
            return refuse("required", &format!("missing field `{name}`"));
        }
        // An enum's tag is a string. With strings first, a wrong variant is dropped at once.
        let strings = fields.iter().filter(|(_, value)| value.is_string());
        let others = fields.iter().filter(|(_, value)| !value.is_string());
        for (key, value) in strings.chain(others) {
            self.field(node, key, value).map_err(|it| it.inside(Step::key(key)))?;
        }
        Ok(())
    }

    fn field(&mut self, node: &Value, key: &str, value: &Value) -> Checked {
        if let Some(names) = node.get("propertyNames") {
            self.visit(names, &key.into()).map_err(|it| it.under("propertyNames"))?;
        }
        let mut is_known = false;
        if let Some(own) = node["properties"].get(key) {
            is_known = true;
            self.visit(own, value).map_err(|it| it.under(escape(key)).under("properties"))?;
        }
        for (pattern, own) in node["patternProperties"].as_object().into_iter().flatten() {
            if self.matches(pattern, key) {
                is_known = true;
                let checked = self.visit(own, value);
                checked.map_err(|it| it.under(escape(pattern)).under("patternProperties"))?;
            }
        }
        if is_known {
            return Ok(());
        }
        let checked = self.visit(&node["additionalProperties"], value);
        checked.map_err(|it| it.under("additionalProperties"))
    }

    fn matches(&self, pattern: &str, text: &str) -> bool {
        self.schema.patterns.get(pattern).is_some_and(|regex| regex.is_match(text))
    }
}

/// The keywords that say what a value is.
fn identity(node: &Value, value: &Value) -> Checked {
    let is_of_type = |name: &Value| match name.as_str() {
        Some("null") => value.is_null(),
        Some("boolean") => value.is_boolean(),
        Some("integer") => value.as_f64().is_some_and(|number| number.fract() == 0.0),
        Some("number") => value.is_number(),
        Some("string") => value.is_string(),
        Some("array") => value.is_array(),
        Some("object") => value.is_object(),
        _ => false,
    };
    if let Some(types) = node.get("type")
        && !is_of_type(types)
        && !list(types).iter().any(is_of_type)
    {
        return refuse("type", &format!("must be of the type {types}"));
    }
    if let Some(only) = node.get("const").filter(|only| *only != value) {
        return refuse("const", &format!("must be {only}"));
    }
    match node.get("enum") {
        Some(all) if !list(all).contains(value) => refuse("enum", &format!("must be one of {all}")),
        _ => Ok(()),
    }
}

fn range(node: &Value, value: &Value) -> Checked {
    use std::cmp::Ordering::{Equal, Greater, Less};

    let bounds: [(_, &[_], _); 4] = [
        ("minimum", &[Greater, Equal], "at least"),
        ("maximum", &[Less, Equal], "at most"),
        ("exclusiveMinimum", &[Greater], "more than"),
        ("exclusiveMaximum", &[Less], "less than"),
    ];
    let integer = |value: &Value| value.as_number()?.as_i128();
    for (keyword, allowed, words) in bounds {
        let Some(bound) = node.get(keyword) else { continue };
        // Large integers differ by less than a float can tell.
        let order = match integer(value).zip(integer(bound)) {
            Some((value, bound)) => Some(value.cmp(&bound)),
            None => value.as_f64().partial_cmp(&bound.as_f64()),
        };
        if !order.is_some_and(|order| allowed.contains(&order)) {
            return refuse(keyword, &format!("must be {words} {bound}"));
        }
    }
    Ok(())
}

fn size(node: &Value, [least, most]: [&str; 2], size: usize, unit: &str) -> Checked {
    if let Some(bound) = node[least].as_u64().filter(|bound| (size as u64) < *bound) {
        return refuse(least, &format!("must have {bound} or more {unit}"));
    }
    if let Some(bound) = node[most].as_u64().filter(|bound| size as u64 > *bound) {
        return refuse(most, &format!("must have {bound} or fewer {unit}"));
    }
    Ok(())
}

/// An alternative of the right shape that breaks a limit is nearer than one of another shape.
fn nearness(misfit: &Misfit) -> (bool, usize) {
    let of_shape = ["/type", "/const", "/enum", "/required"];
    let has_shape = !of_shape.iter().any(|keyword| misfit.keyword.ends_with(keyword));
    (has_shape, misfit.path.len())
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn refuse(keyword: &str, problem: &str) -> Checked {
    Err(Misfit::new(problem).under(keyword))
}
