//! Tests of the core crate, through its public API.

mod arbitrary;
mod budget;
mod cards;
mod codecs;
mod decoders;
mod errors;
mod fold;
mod meter;
mod protojson;
mod v03;
mod validate;
mod versions;
mod weight;
mod write_json;

use a2akit_core::{Call, Operation, Result};
use serde_json::Value;

fn bytes(json: &Value) -> Vec<u8> {
    json.to_string().into_bytes()
}

#[track_caller]
fn read<T: serde::de::DeserializeOwned>(json: Value) -> T {
    a2akit_core::json::from_slice(&bytes(&json)).unwrap()
}

fn call(operation: Operation, json: Value) -> Result<Call> {
    Call::from_json(operation, &bytes(&json))
}
