//! The ProtoJSON rules, stated once for every type of the model.
//!
//! Writing: camelCase, with required fields always and the rest only when set.
//! Reading: either spelling of a name, null as unset, numbers in strings, unknown keys ignored.
//! Nothing here buffers, unlike serde's `flatten` and `untagged`.

use std::collections::BTreeMap;
use std::fmt;

use serde::de::{self, Deserialize, DeserializeOwned, DeserializeSeed, Deserializer, Visitor};

/// Defines a protobuf message as a plain struct.
macro_rules! wire_struct {
    (
        $(#[$meta:meta])*
        $vis:vis struct $name:ident {
            $(required { $($(#[$required_meta:meta])* $required:ident: $required_type:ty,)* })?
            $(optional { $($(#[$optional_meta:meta])* $optional:ident: $optional_type:ty,)* })?
        }
    ) => {
        $(#[$meta])*
        #[derive(Clone, Default, PartialEq, serde::Serialize)]
        #[serde(rename_all = "camelCase")]
        #[non_exhaustive]
        $vis struct $name {
            $($($(#[$required_meta])* $vis $required: $required_type,)*)?
            $($(
                $(#[$optional_meta])*
                #[serde(skip_serializing_if = "crate::protojson::is_unset")]
                $vis $optional: $optional_type,
            )*)?
        }
        read_fields!($name: $($($required)*)? $($($optional)*)?);
        weigh_fields!($name: $($($required)*)? $($($optional)*)?);
        plain_field!($name);
    };
}

macro_rules! weigh_fields {
    ($name:ident: $($field:ident)*) => {
        impl $crate::Weight for $name {
            fn heap_weight(&self) -> u64 {
                0 $(+ $crate::Weight::heap_weight(&self.$field))*
            }
        }
    };
}

macro_rules! read_fields {
    ($name:ident: $($field:ident)*) => {
        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
                #[allow(non_camel_case_types)]
                enum Key { $($field,)* }

                input.deserialize_map(object_visitor!($name, |map| {
                    let mut this = $name::default();
                    let keys = $crate::protojson::Keys(|key| {
                        $(if $crate::protojson::spells(key, stringify!($field)) {
                            return Some(Key::$field);
                        })*
                        None
                    });
                    while let Some(key) = map.next_key_seed(keys)? {
                        match key {
                            $(Some(Key::$field) => {
                                if let Some(value) = map.next_value()? {
                                    this.$field = $crate::protojson::Field::from_wire(value);
                                }
                            })*
                            None => _ = map.next_value::<serde::de::IgnoredAny>()?,
                        }
                    }
                    Ok(this)
                }))
            }
        }
    };
}

/// Defines a protobuf message that holds only a `oneof`, as an enum.
macro_rules! wire_oneof {
    (
        $(#[$meta:meta])*
        $vis:vis enum $name:ident {
            $($(#[$doc:meta])* $variant:ident($payload:ty) = $json:literal $(| $proto:literal)?,)*
        }
    ) => {
        $(#[$meta])*
        #[derive(Clone, Debug, PartialEq, serde::Serialize)]
        #[allow(clippy::large_enum_variant, reason = "a box would cost an allocation an event")]
        $vis enum $name {
            $($(#[$doc])* #[serde(rename = $json)] $variant($payload),)*
        }

        impl $crate::Weight for $name {
            fn heap_weight(&self) -> u64 {
                match self { $(Self::$variant(payload) => $crate::Weight::heap_weight(payload),)* }
            }
        }

        $(impl From<$payload> for $name {
            fn from(payload: $payload) -> Self {
                Self::$variant(payload)
            }
        })*

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
                #[allow(clippy::enum_variant_names)]
                enum Key { $($variant,)* }

                input.deserialize_map(object_visitor!($name, |map| {
                    let mut one = $crate::protojson::OneOf::new(&[$($json),*]);
                    let keys = $crate::protojson::Keys(|key| match key {
                        $($json $(| $proto)? => Some(Key::$variant),)*
                        _ => None,
                    });
                    while let Some(key) = map.next_key_seed(keys)? {
                        match key {
                            $(Some(Key::$variant) => {
                                one.offer(map.next_value::<Option<_>>()?.map($name::$variant));
                            })*
                            None => _ = map.next_value::<serde::de::IgnoredAny>()?,
                        }
                    }
                    one.finish()
                }))
            }
        }
    };
}

/// Defines a protobuf enum, whose first value is the unspecified one.
macro_rules! wire_enum {
    (
        $(#[$meta:meta])*
        pub enum $name:ident { $($(#[$doc:meta])* $variant:ident = $number:literal $text:literal,)* }
    ) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[non_exhaustive]
        pub enum $name { $($(#[$doc])* $variant = $number,)* }

        impl $name {
            /// The name on the wire.
            pub fn as_str(self) -> &'static str {
                match self { $(Self::$variant => $text,)* }
            }

            /// The value with this protobuf number.
            pub fn from_number(number: i32) -> Option<Self> {
                match number { $($number => Some(Self::$variant),)* _ => None }
            }
        }

        impl $crate::Weight for $name {
            fn heap_weight(&self) -> u64 {
                0
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }

        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
                output.serialize_str(self.as_str())
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
                input.deserialize_any($crate::protojson::Scalar {
                    expected: concat!("one of", $(" ", $text),*),
                    from_name: |name| match name { $($text => Some(Self::$variant),)* _ => None },
                    from_number: Self::from_number,
                })
            }
        }

        plain_field!($name);
    };
}

/// A visitor that takes only objects. A derived one would also take an array.
macro_rules! object_visitor {
    ($name:ident, |$map:ident| $body:block) => {{
        struct Object;
        impl<'de> serde::de::Visitor<'de> for Object {
            type Value = $name;

            fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(concat!("an object (", stringify!($name), ")"))
            }

            fn visit_map<A>(self, mut $map: A) -> Result<$name, A::Error>
            where
                A: serde::de::MapAccess<'de>,
            $body
        }
        Object
    }};
}

/// Marks a type, and its `Option`, as read with no conversion.
macro_rules! plain_field {
    ($name:ty) => {
        impl $crate::protojson::Field for $name {
            type Wire = Self;
            fn from_wire(wire: Self) -> Self {
                wire
            }
        }
        impl $crate::protojson::Field for Option<$name> {
            type Wire = $name;
            fn from_wire(wire: $name) -> Self {
                Some(wire)
            }
        }
    };
}

/// How a field's value is read, once it is known not to be null.
pub(crate) trait Field {
    type Wire: DeserializeOwned;
    fn from_wire(wire: Self::Wire) -> Self;
}

plain_field!(bool);
plain_field!(crate::Metadata);

impl Field for String {
    type Wire = Self;
    fn from_wire(wire: Self) -> Self {
        wire
    }
}

impl Field for Option<String> {
    type Wire = String;
    fn from_wire(wire: String) -> Self {
        (!wire.is_empty()).then_some(wire)
    }
}

impl Field for i32 {
    type Wire = Int32;
    fn from_wire(wire: Int32) -> Self {
        wire.0
    }
}

impl Field for Option<i32> {
    type Wire = Int32;
    fn from_wire(wire: Int32) -> Self {
        Some(wire.0)
    }
}

impl<T: DeserializeOwned> Field for Vec<T> {
    type Wire = Self;
    fn from_wire(wire: Self) -> Self {
        wire
    }
}

impl<T: DeserializeOwned> Field for BTreeMap<String, T> {
    type Wire = Self;
    fn from_wire(wire: Self) -> Self {
        wire
    }
}

pub(crate) fn is_unset<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Whether `key` is the snake_case `field`, or its camelCase form.
pub(crate) fn spells(key: &str, field: &str) -> bool {
    let mut letters = field.bytes();
    let camel = std::iter::from_fn(|| match letters.next()? {
        b'_' => letters.next().map(|letter| letter.to_ascii_uppercase()),
        letter => Some(letter),
    });
    key == field || camel.eq(key.bytes())
}

/// Reads an object's key without allocating. An unknown key is `None`.
pub(crate) struct Keys<K>(pub(crate) fn(&str) -> Option<K>);

impl<K> Clone for Keys<K> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<K> Copy for Keys<K> {}

impl<'de, K> DeserializeSeed<'de> for Keys<K> {
    type Value = Option<K>;

    fn deserialize<D: Deserializer<'de>>(self, input: D) -> Result<Option<K>, D::Error> {
        input.deserialize_str(self)
    }
}

impl<K> Visitor<'_> for Keys<K> {
    type Value = Option<K>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a field name")
    }

    fn visit_str<E>(self, key: &str) -> Result<Option<K>, E> {
        Ok(self.0(key))
    }
}

/// Collects the members of a `oneof`, of which exactly one must be set.
pub(crate) struct OneOf<T> {
    names: &'static [&'static str],
    found: Option<T>,
    count: usize,
}

impl<T> OneOf<T> {
    pub(crate) fn new(names: &'static [&'static str]) -> Self {
        Self { names, found: None, count: 0 }
    }

    pub(crate) fn offer(&mut self, member: Option<T>) {
        if member.is_some() {
            self.found = member;
            self.count += 1;
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.count == 0
    }

    pub(crate) fn finish<E: de::Error>(self) -> Result<T, E> {
        let Self { names, found, count } = self;
        found.filter(|_| count == 1).ok_or_else(|| {
            E::custom(format_args!("needs exactly one of {}, and has {count}", names.join(", ")))
        })
    }
}

/// Reads an int32 or an enum: a name, or a whole number that may be in a string.
pub(crate) struct Scalar<T> {
    pub(crate) expected: &'static str,
    pub(crate) from_name: fn(&str) -> Option<T>,
    pub(crate) from_number: fn(i32) -> Option<T>,
}

impl<T> Scalar<T> {
    fn whole(&self, number: f64) -> Option<T> {
        let whole = number as i32;
        (f64::from(whole) == number).then_some(whole).and_then(self.from_number)
    }
}

impl<T> Visitor<'_> for Scalar<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.expected)
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<T, E> {
        let unexpected = || E::invalid_value(de::Unexpected::Other(&number.to_string()), &self);
        self.whole(number).ok_or_else(unexpected)
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<T, E> {
        self.visit_f64(number as f64)
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<T, E> {
        self.visit_f64(number as f64)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<T, E> {
        (self.from_name)(text)
            .or_else(|| self.whole(text.parse().ok()?))
            .ok_or_else(|| E::invalid_value(de::Unexpected::Str(text), &self))
    }
}

pub(crate) struct Int32(i32);

impl<'de> Deserialize<'de> for Int32 {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_any(Scalar {
            expected: "a 32-bit integer",
            from_name: |_| None,
            from_number: |number| Some(Self(number)),
        })
    }
}
