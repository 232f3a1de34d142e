//! The `traceparent` and `tracestate` headers of W3C Trace Context.

use http::{HeaderMap, HeaderName, HeaderValue};

pub(super) const PARENT: HeaderName = HeaderName::from_static("traceparent");
pub(super) const STATE: HeaderName = HeaderName::from_static("tracestate");

/// The trace id of a well-formed `traceparent`.
pub(super) fn trace_id(headers: &HeaderMap) -> Option<&str> {
    let mut fields = headers.get(PARENT)?.to_str().ok()?.split('-');
    let mut hex = |digits| {
        let is_hex = |byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f');
        fields.next().filter(|field| field.len() == digits && field.bytes().all(is_hex))
    };
    let (version, trace, parent, _flags) = (hex(2)?, hex(32)?, hex(16)?, hex(2)?);
    let is_set = |id: &str| id.bytes().any(|digit| digit != b'0');
    let fits_version = version != "ff" && (version != "00" || fields.next().is_none());
    (fits_version && is_set(trace) && is_set(parent)).then_some(trace)
}

/// Begins a sampled trace, unless the headers are in one.
pub(super) fn ensure(headers: &mut HeaderMap) {
    if trace_id(headers).is_none() {
        let random = || a2akit_core::new_id().replace('-', "");
        let parent = HeaderValue::try_from(format!("00-{}-{:.16}-01", random(), random()));
        headers.insert(PARENT, parent.expect("hex digits fit in a header"));
        headers.remove(STATE);
    }
}

/// Puts `to` in the trace that `from` is in, if any.
#[cfg_attr(not(all(feature = "client", feature = "server")), allow(dead_code))]
pub(crate) fn carry(from: &HeaderMap, to: &mut HeaderMap) {
    if trace_id(from).is_some() {
        for name in [PARENT, STATE] {
            to.remove(&name);
            from.get_all(&name).iter().for_each(|value| _ = to.append(&name, value.clone()));
        }
    }
}
