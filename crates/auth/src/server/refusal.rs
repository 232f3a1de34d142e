//! The error for missing or bad credentials, with its challenge (RFC 9110 §11.6.1).

use a2akit_core::{Error, ErrorKind};
use http::HeaderValue;
use http::header::WWW_AUTHENTICATE;

pub(crate) const NO_TOKEN: &str = "Bearer realm=\"a2a\"";
pub(crate) const BAD_TOKEN: &str = "Bearer realm=\"a2a\", error=\"invalid_token\"";

/// `problem` goes to the caller, and must not repeat what was presented.
pub(crate) fn unauthenticated(challenge: &'static str, problem: impl Into<String>) -> Error {
    let mut error = Error::new(ErrorKind::Unauthenticated, problem);
    error.meta_mut().headers.insert(WWW_AUTHENTICATE, HeaderValue::from_static(challenge));
    error
}
