//! The lines that the host writes.

use a2akit::prelude::*;
use a2akit::{Caller, Metadata};
use serde::Serialize;
use serde_json::value::RawValue;

use super::link::CREDIT;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Run<'a> {
    text: String,
    message: &'a Message,
    task_id: &'a str,
    context_id: &'a str,
    first_turn: bool,
    cause: Cause,
    signal: Option<Box<RawValue>>,
    saved: Option<Box<RawValue>>,
    caller: &'a Caller,
    tenant: &'a str,
    metadata: &'a Metadata,
    extensions: &'a [String],
    accepted_output_modes: &'a [String],
    attempt: u32,
    trace: Trace<'a>,
    credit: usize,
}

#[derive(Serialize)]
struct Trace<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    traceparent: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tracestate: Option<&'a str>,
}

pub(super) fn run(turn: u64, request: &Request) -> Result<Vec<u8>> {
    let context = request.context();
    let run = Run {
        text: request.text(),
        message: request.message(),
        task_id: &request.task().id,
        context_id: &request.task().context_id,
        first_turn: request.is_first_turn(),
        cause: request.cause(),
        signal: request.signal()?,
        saved: request.saved()?,
        caller: request.caller(),
        tenant: &context.tenant,
        metadata: request.metadata(),
        extensions: &context.extensions,
        accepted_output_modes: request.accepted_output_modes(),
        attempt: request.attempt(),
        trace: Trace {
            traceparent: context.header("traceparent"),
            tracestate: context.header("tracestate"),
        },
        credit: CREDIT,
    };
    line(turn, "run", &run)
}

pub(super) fn fetched(turn: u64, value: &impl Serialize) -> Result<Vec<u8>> {
    line(turn, "fetched", value)
}

pub(super) fn credit(turn: u64, bytes: usize) -> Vec<u8> {
    format!("{{\"turn\":{turn},\"credit\":{bytes}}}\n").into()
}

pub(super) fn cancel(turn: u64) -> Vec<u8> {
    format!("{{\"turn\":{turn},\"cancel\":{{}}}}\n").into()
}

pub(super) fn ping(number: u64) -> Vec<u8> {
    format!("{{\"ping\":{number}}}\n").into()
}

fn line(turn: u64, key: &str, value: &impl Serialize) -> Result<Vec<u8>> {
    use std::io::Write;

    let mut line = Vec::with_capacity(1024);
    write!(line, "{{\"turn\":{turn},\"{key}\":")?;
    serde_json::to_writer(&mut line, value)?;
    line.extend_from_slice(b"}\n");
    Ok(line)
}
