//! Card signatures (§8.4): JWS over the RFC 8785 form of a card.

mod forms;
mod sign;
mod verify;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;

pub use forms::Form;
pub use sign::{Algorithm, SigningKey};
pub use verify::Verified;

/// A protected header that marks a signature as made only for verifiers that depart from the spec.
/// Such a signature covers less, so ours ignores it wherever the spec's could have been kept.
const FALLBACK: &str = "a2akitFallback";

/// What JWS signs (RFC 7515 §5.1).
fn signing_input(protected: &str, payload: &str) -> String {
    format!("{protected}.{}", URL_SAFE_NO_PAD.encode(payload))
}
