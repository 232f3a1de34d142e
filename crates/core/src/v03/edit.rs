//! Edits to JSON that leave a value of the wrong type as it is, for the model's reader to report.

use serde::Serialize;
use serde_json::Value;

use crate::protojson::spells;
use crate::{Error, ErrorKind, Result};

pub(super) fn to_value(value: &impl Serialize) -> Result<Value> {
    serde_json::to_value(value).map_err(|error| Error::new(ErrorKind::Internal, error.to_string()))
}

/// Keys are looked up by their snake_case name, which matches the camelCase one too.
pub(crate) trait Edit {
    /// A member, unless it is null.
    fn at(&mut self, key: &str) -> Option<&mut Value>;
    /// Removes a member and returns it, unless it is null.
    fn cut(&mut self, key: &str) -> Option<Value>;
    /// Sets the member spelled exactly `key`, if there is a value.
    fn put(&mut self, key: &str, value: Option<Value>);

    fn rename(&mut self, from: &str, to: &str) {
        let value = self.cut(from);
        self.put(to, value);
    }

    fn edit(&mut self, key: &str, change: impl FnOnce(&mut Value)) {
        self.at(key).map(change);
    }

    /// Changes each item of a member that is an array.
    fn each(&mut self, key: &str, change: impl FnMut(&mut Value)) {
        self.at(key).and_then(Value::as_array_mut).into_iter().flatten().for_each(change);
    }
}

impl Edit for Value {
    fn at(&mut self, key: &str) -> Option<&mut Value> {
        let mut members = self.as_object_mut()?.iter_mut();
        Some(members.find(|(name, value)| spells(name, key) && !value.is_null())?.1)
    }

    fn cut(&mut self, key: &str) -> Option<Value> {
        let value = self.at(key).map(Value::take);
        self.as_object_mut()?.retain(|name, _| !spells(name, key));
        value
    }

    fn put(&mut self, key: &str, value: Option<Value>) {
        if let (Some(object), Some(value)) = (self.as_object_mut(), value) {
            object.insert(key.into(), value);
        }
    }
}

/// Replaces a value with an object that holds it under `key`.
pub(crate) fn wrap(json: &mut Value, key: &str) {
    *json = Value::from_iter([(key, json.take())]);
}
