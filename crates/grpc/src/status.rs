//! Errors to and from gRPC statuses with `google.rpc` details (§10.6).

use std::collections::HashMap;

use a2akit_core::{Error, ErrorKind, Result};
use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD_INDIFFERENT as BASE64;
use http::HeaderMap;
use tonic::{Code, Status};
use tonic_types::{BadRequest, ErrorDetail, ErrorInfo, RetryInfo, StatusExt};

const DETAILS: &str = "grpc-status-details-bin";

/// Clients refuse more than 8 KiB of trailers, and a message is written in them three times.
const MAX_TEXT_BYTES: usize = 800;

fn brief(text: &str) -> &str {
    &text[..text.floor_char_boundary(MAX_TEXT_BYTES)]
}

pub(crate) fn from_error(error: &Error) -> Status {
    let (kind, message) = (error.kind(), brief(error.message()));
    let details: [Option<ErrorDetail>; 3] = [
        Some(ErrorInfo::new(kind.reason(), Error::DOMAIN, HashMap::new()).into()),
        error.field().map(|field| BadRequest::with_violation(brief(field), message).into()),
        error.retry_after().map(|delay| RetryInfo::new(Some(delay)).into()),
    ];
    Status::with_error_details_vec(kind.grpc_code().into(), message, details.into_iter().flatten())
}

/// How the call ended, if these headers or trailers say.
pub(crate) fn outcome(headers: &mut HeaderMap) -> Option<Result<()>> {
    // tonic panics on details that are not base64.
    if headers.get(DETAILS).is_some_and(|details| BASE64.decode(details).is_err()) {
        headers.remove(DETAILS);
    }
    let status = Status::from_header_map(headers)?;
    Some(if status.code() == Code::Ok { Ok(()) } else { Err(to_error(&status)) })
}

fn to_error(status: &Status) -> Error {
    let (code, details) = (status.code().into(), status.get_error_details());
    let kind = (details.error_info().and_then(|info| ErrorKind::from_reason(&info.reason)))
        .or_else(|| named_in(status.message()))
        .unwrap_or_else(|| ErrorKind::from_grpc_code(code));
    let message = Some(status.message()).filter(|message| !message.is_empty());
    let mut error =
        Error::new(kind, message.unwrap_or(status.code().description())).with_peer_code(code);
    if let Some(violation) = details.bad_request().and_then(|bad| bad.field_violations.first()) {
        error = error.with_field(&violation.field);
    }
    if let Some(delay) = details.retry_info().and_then(|retry| retry.retry_delay) {
        error = error.with_retry_after(delay);
    }
    error
}

/// Python 0.3 sends no details, but begins its message as in `TaskNotCancelableError: …`.
fn named_in(message: &str) -> Option<ErrorKind> {
    let (name, _) = message.split_once("Error: ")?;
    let of_the_spec = |kind: &ErrorKind| (-32099..=-32001).contains(&kind.jsonrpc_code());
    let mut kinds = ErrorKind::ALL.iter().copied().filter(of_the_spec);
    kinds.find(|kind| kind.reason().replace('_', "").eq_ignore_ascii_case(name))
}
