//! Calls, answers and events to and from protobuf, for each version.

#[macro_use]
mod wire;
#[macro_use]
mod common;

mod encoded;
mod schema;
mod v03;
mod v10;
mod well_known;

use a2akit_core::{
    Answer, Call, Error, ErrorKind, EventStream, Operation, Result, StreamItem, Version,
};
use prost::Message;

#[cfg(feature = "server")]
pub(crate) use encoded::weigh_request;
#[cfg(feature = "client")]
pub(crate) use encoded::{check_reply, weigh_reply};
#[cfg(feature = "server")]
pub(crate) use schema::DESCRIPTORS;
pub(crate) use v03::V0_3;
pub(crate) use v10::V1_0;
use wire::Wire;

/// What differs between versions. The server and the client are the same for all.
pub(crate) trait Codec: Send + Sync {
    fn version(&self) -> Version;
    /// The full name of the gRPC service.
    fn service(&self) -> &'static str;
    /// The operation's method, if this version has one.
    fn method(&self, operation: Operation) -> Option<&'static str>;

    fn read_call(&self, operation: Operation, bytes: &[u8]) -> Result<Call>;
    fn read_answer(&self, operation: Operation, bytes: &[u8]) -> Result<Answer>;
    fn read_event(&self, bytes: &[u8]) -> Result<StreamItem>;

    fn write_call(&self, call: Call, out: &mut Vec<u8>) -> Result<()>;
    fn write_answer(&self, answer: Answer, out: &mut Vec<u8>) -> Result<()>;
    fn write_event(&self, item: StreamItem, out: &mut Vec<u8>) -> Result<()>;

    /// Readies a call for `write_call`, or refuses it while nothing has been sent.
    fn pack_call(&self, _: &mut Call) -> Result<()> {
        Ok(())
    }

    /// Undoes `pack_call`, after `read_call`.
    fn unpack_call(&self, _: &mut Call) -> Result<()> {
        Ok(())
    }

    /// A service's events, with any that this version adds.
    fn events_to_send(&self, events: EventStream) -> EventStream {
        events
    }
}

/// Reads the protobuf message `P` as its model.
fn read<P: Message + Default + Wire<M>, M>(bytes: &[u8]) -> Result<M> {
    Ok(parse::<P>(bytes)?.into_model()?)
}

/// Decodes from a slice, which copies: a small stored file must not keep a large request alive.
fn parse<P: Message + Default>(bytes: &[u8]) -> Result<P> {
    P::decode(bytes).map_err(|error| {
        let problem = match error.to_string() {
            text if text.ends_with("recursion limit reached") => {
                format!("JSON nests deeper than the limit of {} levels", a2akit_core::MAX_DEPTH)
            }
            text => text,
        };
        Error::new(ErrorKind::InvalidParams, problem)
    })
}

/// Writes a model as the protobuf message `P`.
fn write<P: Message + Wire<M>, M>(model: M, out: &mut Vec<u8>) -> Result<()> {
    put(&P::from_model(model), out)
}

fn put(message: &impl Message, out: &mut Vec<u8>) -> Result<()> {
    out.reserve(message.encoded_len());
    message.encode(out).map_err(|error| Error::new(ErrorKind::Internal, error.to_string()))
}

/// The error for what a version has no method or message for.
pub(crate) fn unsupported(version: Version, what: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::UnsupportedOperation, format!("A2A {version} over gRPC has no {what}"))
}
