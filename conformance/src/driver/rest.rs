//! The HTTP+JSON binding (§11): paths, queries, and the body of an error.

use http::Method;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde_json::{Map, Value};

use super::{Fault, Interface, Reply, Request};
use crate::{
    Failure, legacy,
    protocol::{Operation, Route, Version},
};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

fn escaped(value: &Value) -> String {
    let text = value.as_str().map_or_else(|| value.to_string(), String::from);
    utf8_percent_encode(&text, RESERVED).to_string()
}

/// The URL under which an interface's paths lie.
pub(super) fn base(interface: &Interface) -> String {
    let url = interface.url.trim_end_matches('/');
    match &interface.tenant {
        Some(tenant) if interface.binding == crate::Binding::Rest => {
            format!("{url}/{}", escaped(&tenant.as_str().into()))
        }
        _ => url.into(),
    }
}

/// `wire` turns 1.0 parameters into those of the interface's version.
pub(super) fn request(
    interface: &Interface,
    route: &Route,
    params: Value,
    wire: impl FnOnce(Value) -> Value,
) -> Request {
    let mut path = route.path.to_owned();
    let mut rest = wire(params.clone());
    legacy::take(&mut rest, "tenant");
    for name in ["id", "taskId"] {
        let slot = format!("{{{name}}}");
        if path.contains(&slot) {
            path = path.replace(&slot, &params.get(name).map(escaped).unwrap_or_default());
            legacy::take(&mut rest, name);
        }
    }
    let url = base(interface) + &path;
    if route.verb == "POST" {
        return Request::new(interface, Method::POST, url, rest.to_string().into());
    }
    let pairs = rest.as_object().into_iter().flatten();
    let query: Vec<_> = pairs.map(|(name, value)| format!("{name}={}", escaped(value))).collect();
    let url = if query.is_empty() { url } else { format!("{url}?{}", query.join("&")) };
    let method = if route.verb == "GET" { Method::GET } else { Method::DELETE };
    Request::new(interface, method, url, Vec::new())
}

/// The parameters in `target`, a path with or without a query, if it is one of `route`.
pub(crate) fn matches(route: &Route, method: &Method, target: &str) -> Option<Map<String, Value>> {
    let subscribes = route.operation == Operation::SubscribeToTask && method == Method::GET;
    let mut segments = target.split('?').next()?.split('/');
    let mut params = Map::new();
    for pattern in route.path.split('/') {
        let segment = segments.next()?;
        match pattern.strip_prefix('{').and_then(|slot| slot.split_once('}')) {
            Some((name, verb)) => {
                let value = percent_decode_str(segment.strip_suffix(verb)?).decode_utf8_lossy();
                params.insert(name.into(), value.into());
            }
            None if pattern == segment => {}
            None => return None,
        }
    }
    ((method == route.verb || subscribes) && segments.next().is_none()).then_some(params)
}

pub(super) fn result(reply: &Reply, body: &Value, in_stream: bool) -> Result<Value, Fault> {
    let Request { operation, version, .. } = reply.request;
    let error = &body["error"];
    if in_stream && !error.is_null() {
        let code = error["code"].as_i64().unwrap_or(500);
        return Err(Fault::new(reply, code, &error["message"], &error["details"]));
    }
    if matches!(reply.status, 200..300 | 304) {
        let media_type = reply.media_type();
        let is_json = matches!(&*media_type, "application/json" | "application/a2a+json");
        if !is_json && !in_stream && operation.is_some() && body != "" {
            reply.trace.fail(Failure::of("rest-json", "content-type", "JSON", media_type));
        }
        return Ok(body.clone());
    }
    let is_operation = operation.is_some_and(|operation| operation != Operation::GetAgentCard);
    if version == Version::V1_0 && is_operation && !reply.is_from_gateway() {
        let expected = format!("a google.rpc.Status with the code {}", reply.status);
        if error["code"] != reply.status {
            reply.trace.fail(Failure::of("rest-error-body", "error.code", expected, body));
        }
    }
    let message = if error.is_object() { &error["message"] } else { &body.to_string().into() };
    Err(Fault::new(reply, reply.status.into(), message, &error["details"]))
}
