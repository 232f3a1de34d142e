//! Protobuf's own types for JSON and for time.

use a2akit_core::{Metadata, Timestamp};
use prost_types::value::Kind;
use prost_types::{ListValue, Struct};
use serde_json::{Number, Value};

use super::wire::{Fault, Wire, entry};

/// Up to here, every integer is a double.
const EXACT: f64 = (1u64 << 53) as f64;

impl Wire<Value> for prost_types::Value {
    fn from_model(model: Value) -> Self {
        let kind = match model {
            Value::Null => Kind::NullValue(0),
            Value::Bool(flag) => Kind::BoolValue(flag),
            Value::Number(number) => Kind::NumberValue(number.as_f64().unwrap_or(f64::NAN)),
            Value::String(text) => Kind::StringValue(text),
            Value::Array(items) => Kind::ListValue(ListValue { values: Wire::from_model(items) }),
            Value::Object(object) => Kind::StructValue(Wire::from_model(object)),
        };
        Self { kind: Some(kind) }
    }

    fn into_model(self) -> Result<Value, Fault> {
        Ok(match self.kind {
            None | Some(Kind::NullValue(_)) => Value::Null,
            Some(Kind::BoolValue(flag)) => Value::Bool(flag),
            Some(Kind::NumberValue(whole)) if whole.fract() == 0.0 && whole.abs() <= EXACT => {
                Value::from(whole as i64)
            }
            Some(Kind::NumberValue(number)) => Number::from_f64(number)
                .ok_or_else(|| Fault::new(format!("{number} is not a JSON number")))?
                .into(),
            Some(Kind::StringValue(text)) => Value::String(text),
            Some(Kind::ListValue(list)) => Value::Array(list.values.into_model()?),
            Some(Kind::StructValue(object)) => Value::Object(object.into_model()?),
        })
    }
}

impl Wire<Metadata> for Struct {
    fn from_model(model: Metadata) -> Self {
        let fields = model.into_iter().map(|(key, value)| (key, Wire::from_model(value)));
        Self { fields: fields.collect() }
    }

    fn into_model(self) -> Result<Metadata, Fault> {
        self.fields.into_iter().map(entry).collect()
    }
}

impl Wire<Metadata> for Option<Struct> {
    fn from_model(model: Metadata) -> Self {
        (!model.is_empty()).then(|| Wire::from_model(model))
    }

    fn into_model(self) -> Result<Metadata, Fault> {
        self.map_or(Ok(Metadata::new()), Wire::into_model)
    }
}

impl Wire<Timestamp> for prost_types::Timestamp {
    fn from_model(model: Timestamp) -> Self {
        let (seconds, nanos) = model.to_unix();
        Self { seconds, nanos: nanos as i32 }
    }

    fn into_model(self) -> Result<Timestamp, Fault> {
        let nanos = u32::try_from(self.nanos).ok().filter(|nanos| *nanos < 1_000_000_000);
        nanos
            .and_then(|nanos| Timestamp::from_unix(self.seconds, nanos))
            .ok_or_else(|| Fault::new("is not a time from the year 1 to 9999"))
    }
}
