//! How much memory a value holds, to within a factor of two.
//!
//! The macros that define the model implement [`Weight`] for each struct and enum, so a new field
//! cannot be left out.

use std::collections::BTreeMap;

use bytes::Bytes;
use http::HeaderMap;
use serde_json::Value;

use crate::{Answer, CallContext, Caller, Content, Metadata, Part, Timestamp};

/// How many entries a node of a `BTreeMap` has room for. A map of one entry has a whole node.
const NODE_ENTRIES: usize = 11;
/// How many a node of a larger map holds. Nodes are between half full and full.
const USUAL_NODE_ENTRIES: usize = 8;
/// A slot of a `HeaderMap`, without the bytes of its name and value.
const HEADER_SLOT: u64 = 112;
/// A value in `http::Extensions`, whose type is unknown here.
const HOST_VALUE: u64 = 128;

/// The memory that a value holds. Budgets are charged by this; a limit on what a task may contain
/// goes by [`ContentSize`](crate::ContentSize).
///
/// Spare capacity counts, so a clone may weigh less than its original. To give a weight back,
/// remember it instead of weighing again.
pub trait Weight {
    /// The bytes that it owns on the heap.
    fn heap_weight(&self) -> u64;

    /// Those, and its own.
    fn weight(&self) -> u64 {
        size_of_val(self) as u64 + self.heap_weight()
    }
}

/// What an allocator sets aside for a block of this size.
fn block(bytes: usize) -> u64 {
    bytes.next_multiple_of(16) as u64
}

/// The nodes of a `BTreeMap<String, V>`.
fn nodes<V>(entries: usize) -> u64 {
    let count = match entries {
        0 => 0,
        1..=NODE_ENTRIES => 1,
        _ => 1 + entries.div_ceil(USUAL_NODE_ENTRIES),
    };
    count as u64 * block(NODE_ENTRIES * size_of::<(String, V)>() + 12)
}

macro_rules! owns_nothing {
    ($($type:ty),*) => {$(
        impl Weight for $type {
            fn heap_weight(&self) -> u64 {
                0
            }
        }
    )*};
}

owns_nothing!(bool, i32, Timestamp);

impl Weight for String {
    fn heap_weight(&self) -> u64 {
        block(self.capacity())
    }
}

impl Weight for Bytes {
    fn heap_weight(&self) -> u64 {
        block(self.len())
    }
}

impl<T: Weight> Weight for Option<T> {
    fn heap_weight(&self) -> u64 {
        self.as_ref().map_or(0, T::heap_weight)
    }
}

impl<T: Weight> Weight for [T] {
    fn heap_weight(&self) -> u64 {
        self.iter().map(T::heap_weight).sum()
    }
}

impl<T: Weight> Weight for Vec<T> {
    fn heap_weight(&self) -> u64 {
        block(self.capacity() * size_of::<T>()) + self.as_slice().heap_weight()
    }
}

impl<V: Weight> Weight for BTreeMap<String, V> {
    fn heap_weight(&self) -> u64 {
        let entries = self.iter().map(|(key, value)| key.heap_weight() + value.heap_weight());
        nodes::<V>(self.len()) + entries.sum::<u64>()
    }
}

impl Weight for Metadata {
    // Most of the model has metadata, and nearly all of that is empty.
    #[inline]
    fn heap_weight(&self) -> u64 {
        if self.is_empty() { 0 } else { entries_weight(self) }
    }
}

#[inline(never)]
fn entries_weight(object: &Metadata) -> u64 {
    let entries = object.iter().map(|(key, value)| key.heap_weight() + value.heap_weight());
    nodes::<Value>(object.len()) + entries.sum::<u64>()
}

impl Weight for Value {
    fn heap_weight(&self) -> u64 {
        match self {
            Self::String(text) => text.heap_weight(),
            Self::Array(items) => items.heap_weight(),
            Self::Object(object) => object.heap_weight(),
            Self::Null | Self::Bool(_) | Self::Number(_) => 0,
        }
    }
}

impl Weight for Part {
    fn heap_weight(&self) -> u64 {
        let Self { content, metadata, filename, media_type } = self;
        let content = match content {
            Content::Text(text) | Content::Url(text) => text.heap_weight(),
            Content::Raw(bytes) => bytes.heap_weight(),
            Content::Data(data) => data.heap_weight(),
        };
        content + metadata.heap_weight() + filename.heap_weight() + media_type.heap_weight()
    }
}

/// A stream's events are weighed one by one, as they come.
impl Weight for Answer {
    fn heap_weight(&self) -> u64 {
        match self {
            Self::Sent(response) => response.heap_weight(),
            Self::Task(task) => task.heap_weight(),
            Self::Tasks(page) => page.heap_weight(),
            Self::PushConfig(config) => config.heap_weight(),
            Self::PushConfigs(page) => page.heap_weight(),
            Self::Card(card) => card.weight(),
            Self::Extension(result) => result.heap_weight(),
            Self::Stream(_) | Self::Deleted(()) => 0,
        }
    }
}

impl Weight for Caller {
    fn heap_weight(&self) -> u64 {
        let Self { subject, scopes, scheme, claims } = self;
        subject.heap_weight() + scopes.heap_weight() + scheme.heap_weight() + claims.heap_weight()
    }
}

impl Weight for HeaderMap {
    fn heap_weight(&self) -> u64 {
        let slots = self.capacity().max(self.len()) as u64;
        let texts = self.iter().map(|(name, value)| block(name.as_str().len() + value.len()));
        slots * HEADER_SLOT + texts.sum::<u64>()
    }
}

impl Weight for CallContext {
    fn heap_weight(&self) -> u64 {
        let target = self.uri.path_and_query().map_or(0, |target| target.as_str().len());
        self.caller.heap_weight()
            + self.tenant.heap_weight()
            + self.extensions.heap_weight()
            + self.headers.heap_weight()
            + block(target)
            + self.values.len() as u64 * HOST_VALUE
    }
}
