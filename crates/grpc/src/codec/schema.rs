//! Which fields of the protobuf messages hold other messages, read once from the descriptors.

use std::collections::HashMap;
use std::sync::LazyLock;

use a2akit_core::{Operation, Result};
use prost::Message;
use prost_types::{DescriptorProto, FileDescriptorSet};

use super::{Codec, unsupported};

pub(crate) const DESCRIPTORS: &[u8] = include_bytes!("../generated/a2a.binpb");

pub(super) static SCHEMA: LazyLock<Schema> = LazyLock::new(|| {
    Schema::new(&FileDescriptorSet::decode(DESCRIPTORS).expect("the descriptors are generated"))
});

/// Shapes refer to each other by their index.
pub(super) struct Schema {
    shapes: Vec<Shape>,
    /// By service, and then by name.
    methods: HashMap<String, HashMap<String, Method>>,
}

pub(super) struct Method {
    pub(super) request: usize,
    pub(super) reply: usize,
}

/// A type of message.
pub(super) struct Shape {
    pub(super) kind: Kind,
    fields: Vec<Field>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    /// One of the protocol's own.
    Protocol,
    /// A JSON object.
    Object,
    /// A JSON array.
    Array,
    /// A JSON value or a map's entry, which JSON has no separate value for.
    Wrapper,
}

pub(super) struct Field {
    number: u32,
    /// Its shape, if it is a message.
    pub(super) message: Option<usize>,
}

impl Schema {
    fn new(descriptors: &FileDescriptorSet) -> Self {
        let mut messages = Vec::new();
        for file in &descriptors.file {
            collect(&format!(".{}", file.package()), &file.message_type, &mut messages);
        }
        let indexes: HashMap<&str, usize> =
            messages.iter().enumerate().map(|(index, (name, _))| (name.as_str(), index)).collect();
        let shapes = messages.iter().map(|(name, message)| Shape::new(name, message, &indexes));

        let mut methods = HashMap::new();
        for file in &descriptors.file {
            for service in &file.service {
                let of_service = service.method.iter().map(|method| {
                    let request = indexes[method.input_type()];
                    let reply = indexes[method.output_type()];
                    (method.name().to_owned(), Method { request, reply })
                });
                let name = format!("{}.{}", file.package(), service.name());
                methods.insert(name, of_service.collect());
            }
        }
        Self { shapes: shapes.collect(), methods }
    }

    pub(super) fn shape(&self, index: usize) -> &Shape {
        &self.shapes[index]
    }

    pub(super) fn method(&self, codec: &dyn Codec, operation: Operation) -> Result<&Method> {
        let name = codec.method(operation);
        let method = name.and_then(|name| self.methods.get(codec.service())?.get(name));
        method.ok_or_else(|| unsupported(codec.version(), operation))
    }
}

/// Adds messages and those declared inside them, with their full names.
fn collect<'a>(
    scope: &str,
    messages: &'a [DescriptorProto],
    all: &mut Vec<(String, &'a DescriptorProto)>,
) {
    for message in messages {
        let name = format!("{scope}.{}", message.name());
        collect(&name, &message.nested_type, all);
        all.push((name, message));
    }
}

impl Shape {
    fn new(name: &str, message: &DescriptorProto, indexes: &HashMap<&str, usize>) -> Self {
        let is_entry = message.options.as_ref().is_some_and(|options| options.map_entry());
        let kind = match name {
            ".google.protobuf.Struct" => Kind::Object,
            ".google.protobuf.ListValue" => Kind::Array,
            ".google.protobuf.Value" => Kind::Wrapper,
            _ if is_entry => Kind::Wrapper,
            _ => Kind::Protocol,
        };
        let fields = message.field.iter().map(|field| Field {
            number: field.number().cast_unsigned(),
            message: indexes.get(field.type_name()).copied(),
        });
        Self { kind, fields: fields.collect() }
    }

    pub(super) fn field(&self, number: u32) -> Option<&Field> {
        self.fields.iter().find(|field| field.number == number)
    }
}
