//! A question that carries a JSON Schema: its fields as lines, and an answer from a line.
//!
//! The schema is the agent's, so it may have any shape. What is not understood is left out.

use std::io::IsTerminal;

use a2akit::{Part, Question};
use serde_json::{Map, Value};

/// One thing that a question asks for.
struct Field<'a> {
    name: &'a str,
    /// As it is written among the properties.
    listed: &'a Value,
    /// The same, past a reference and an alternative of null.
    schema: &'a Value,
    is_required: bool,
}

/// A line for each field, such as `city (string, required): Where it goes`.
pub(super) fn describe(question: &Question) -> String {
    let fields = fields(&question.schema);
    let mut lines = Vec::from_iter(fields.iter().map(Field::describe));
    if fields.is_empty() {
        lines.push(format!("one value ({})", kind(&question.schema)));
    }
    if question.needs_person {
        lines.push("A person must give the answer.".into());
    }
    lines.join("\n")
}

/// The JSON of an answer to fill in, with `REPLY` for each required field.
pub(super) fn blank(question: &Question) -> String {
    let gap = |schema| if types(schema).first() == Some(&"string") { "\"REPLY\"" } else { "REPLY" };
    let fields = fields(&question.schema);
    if fields.is_empty() {
        return gap(&question.schema).into();
    }
    let any_required = fields.iter().any(|field| field.is_required);
    let wanted = fields.iter().filter(|field| field.is_required || !any_required);
    let members = wanted.map(|field| format!("{}:{}", Value::from(field.name), gap(field.schema)));
    format!("{{{}}}", Vec::from_iter(members).join(","))
}

/// The answer in a line of JSON or of `NAME=VALUE` words, or in the bare value of a lone field.
pub(super) fn answer(question: &Question, line: &str) -> Option<Part> {
    let line = line.trim();
    let fields = fields(&question.schema);
    let data = match (serde_json::from_str(line), pairs(&fields, line), &fields[..]) {
        (Ok(object @ Value::Object(_)), ..) => object,
        (_, Some(pairs), _) => pairs.into(),
        // A question back is for the agent to read, and no value.
        _ if line.ends_with('?') => return None,
        (.., []) => value(&question.schema, line),
        (.., [only]) => Value::from_iter([(only.name, value(only.schema, line))]),
        _ => return None,
    };
    // Piped input may come from a program.
    if std::io::stdin().is_terminal() {
        Some(question.answer_from_person(data))
    } else {
        Some(question.answer(data))
    }
}

/// A name that is no field's is sent too, for the agent to say what is wrong.
fn pairs(fields: &[Field<'_>], line: &str) -> Option<Map<String, Value>> {
    let words = shlex::split(line).filter(|words| !words.is_empty() && !fields.is_empty())?;
    let pair = |(index, word): (usize, &String)| {
        let (name, text) = word.split_once('=')?;
        let is_last = index + 1 == words.len();
        let text = text.strip_suffix(',').filter(|_| !is_last).unwrap_or(text);
        let is_word = name.chars().all(|it| it.is_alphanumeric() || "_-.".contains(it));
        let schema = match fields.iter().find(|field| field.name == name) {
            Some(field) => field.schema,
            None if is_word => &Value::Null,
            None => return None,
        };
        Some((name.to_owned(), value(schema, text)))
    };
    words.iter().enumerate().map(pair).collect()
}

/// Text that is not of the schema's type is sent as it is, for the agent to say what is wrong.
fn value(schema: &Value, text: &str) -> Value {
    match (types(schema).first().copied(), &*text.to_lowercase()) {
        (Some("string"), _) => text.into(),
        (Some("boolean"), "y" | "yes") => true.into(),
        (Some("boolean"), "n" | "no") => false.into(),
        _ => serde_json::from_str(text).unwrap_or_else(|_| text.into()),
    }
}

fn fields(root: &Value) -> Vec<Field<'_>> {
    let properties = root["properties"].as_object().into_iter().flatten();
    let fields = properties.map(|(name, listed)| {
        let mut forms = list(&listed["anyOf"]).iter().filter(|form| form["type"] != "null");
        let form = match (forms.next(), forms.next()) {
            (Some(only), None) => only,
            _ => listed,
        };
        let target = form["$ref"].as_str().and_then(|it| root.pointer(it.strip_prefix('#')?));
        let is_required = list(&root["required"]).iter().any(|required| required == name);
        Field { name, listed, schema: target.unwrap_or(form), is_required }
    });
    fields.collect()
}

impl Field<'_> {
    fn describe(&self) -> String {
        let required = if self.is_required { ", required" } else { "" };
        let mut line = format!("{} ({}{required})", self.name, kind(self.schema));
        if let Some(about) = self.listed["description"].as_str() {
            line = format!("{line}: {about}");
        }
        // No text of the agent's may pass for another field's line.
        super::terminal::one_line(&line)
    }
}

/// The values that the schema allows if it lists them, and otherwise its types.
fn kind(schema: &Value) -> String {
    let constants = list(&schema["oneOf"])
        .iter()
        .flat_map(|form| list(&form["enum"]).iter().chain(form.get("const")));
    let choices =
        Vec::from_iter(list(&schema["enum"]).iter().chain(constants).map(Value::to_string));
    match (&choices[..], &types(schema)[..]) {
        ([], []) => "JSON".into(),
        ([], types) => types.join(" or "),
        (choices, _) => choices.join(" or "),
    }
}

fn types(schema: &Value) -> Vec<&str> {
    let types = list(&schema["type"]).iter().chain([&schema["type"]]);
    types.filter_map(Value::as_str).filter(|name| *name != "null").collect()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
