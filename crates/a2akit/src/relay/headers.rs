//! What an upstream is told of our caller's request: the headers that the host lists, and who calls.

use a2akit_core::{CallContext, Error, Version};
use http::{HeaderMap, HeaderName, HeaderValue};
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};

/// Headers that the client writes for each call.
const OURS: [&str; 4] = ["a2a-version", "a2a-extensions", "x-a2a-extensions", "a2akit-hops"];

/// Spaces are escaped because HTTP trims them, which would make two subjects one.
const ESCAPED: &AsciiSet = &CONTROLS.add(b' ').add(b'%');

#[derive(Clone, Debug, Default)]
pub(super) struct Headers {
    pub(super) forwarded: Vec<HeaderName>,
    pub(super) caller: Option<HeaderName>,
}

impl Headers {
    /// Adds a call's headers to `headers`, which holds the host's own.
    pub(super) fn apply(&self, call: &CallContext, headers: &mut HeaderMap) {
        for name in &self.forwarded {
            // A caller must not replace the host's credentials, or say who it is.
            if headers.contains_key(name) || self.caller.as_ref() == Some(name) {
                continue;
            }
            for value in call.headers.get_all(name) {
                headers.append(name, sensitive(value.clone()));
            }
        }
        let subject = utf8_percent_encode(&call.caller.subject, ESCAPED).to_string();
        if let Some(name) = &self.caller
            && let Ok(value) = HeaderValue::try_from(subject)
            && !value.is_empty()
        {
            headers.insert(name, sensitive(value));
        }
    }
}

/// Reads the name of a header that can reach an upstream.
pub(super) fn name(text: &str) -> Result<HeaderName, Error> {
    let mistake = |problem| Error::invalid(format!("header {text:?}"), problem);
    let name = HeaderName::try_from(text).map_err(|_| mistake("is not a header's name"))?;
    // A transport drops the headers that describe one hop.
    let mut trial = CallContext::default();
    trial.headers.insert(&name, HeaderValue::from_static(""));
    let is_sent = trial.request_headers(Version::V1_0)?.contains_key(&name);
    if !is_sent || OURS.contains(&name.as_str()) {
        return Err(mistake("is set anew for each call, so it cannot be passed on"));
    }
    Ok(name)
}

fn sensitive(mut value: HeaderValue) -> HeaderValue {
    value.set_sensitive(true);
    value
}
