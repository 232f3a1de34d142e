//! The error table, against §5.4 and §9.5.

use std::time::Duration;

use a2akit_core::ErrorKind::*;
use a2akit_core::{Error, ErrorKind};
use serde_json::json;

#[test]
fn the_specs_errors_have_the_specs_codes() {
    let (not_found, invalid) = (("NOT_FOUND", 5, 404), ("INVALID_ARGUMENT", 3, 400));
    let (precondition, internal) = (("FAILED_PRECONDITION", 9, 400), ("INTERNAL", 13, 500));
    for (kind, reason, code, status) in [
        (TaskNotFound, "TASK_NOT_FOUND", -32001, not_found),
        (TaskNotCancelable, "TASK_NOT_CANCELABLE", -32002, precondition),
        (PushNotificationNotSupported, "PUSH_NOTIFICATION_NOT_SUPPORTED", -32003, precondition),
        (UnsupportedOperation, "UNSUPPORTED_OPERATION", -32004, precondition),
        (ContentTypeNotSupported, "CONTENT_TYPE_NOT_SUPPORTED", -32005, invalid),
        (InvalidAgentResponse, "INVALID_AGENT_RESPONSE", -32006, internal),
        (
            ExtendedAgentCardNotConfigured,
            "EXTENDED_AGENT_CARD_NOT_CONFIGURED",
            -32007,
            precondition,
        ),
        (ExtensionSupportRequired, "EXTENSION_SUPPORT_REQUIRED", -32008, precondition),
        (VersionNotSupported, "VERSION_NOT_SUPPORTED", -32009, precondition),
    ] {
        assert_eq!((kind.reason(), kind.jsonrpc_code()), (reason, code));
        assert_eq!((kind.grpc_name(), kind.grpc_code(), kind.http_status()), status);
        assert_eq!(ErrorKind::from_jsonrpc_code(code), Some(kind));
    }
}

#[test]
fn a_shared_code_reads_as_its_standard_meaning() {
    let codes = [-32700, -32600, -32601, -32602, -32603].map(ErrorKind::from_jsonrpc_code);
    assert_eq!(codes, [Parse, InvalidRequest, MethodNotFound, InvalidParams, Internal].map(Some));
    assert_eq!([-32000, -32010].map(ErrorKind::from_jsonrpc_code), [None, None]);
}

#[test]
fn details_carry_the_kind_field_and_delay() {
    let delay = Duration::from_millis(1500);
    for &kind in ErrorKind::ALL {
        let details = Error::new(kind, "m").with_field("a.b").with_retry_after(delay).details();
        let read = Error::from_details(Internal, "m", &json!(details));
        assert_eq!(
            (read.kind(), read.field(), read.retry_after()),
            (kind, Some("a.b"), Some(delay))
        );
    }
}

#[test]
fn details_may_be_one_object_or_nonsense() {
    let kind = |details| Error::from_details(Internal, "m", &details).kind();
    assert_eq!(kind(json!({"reason": "TASK_NOT_FOUND"})), TaskNotFound);
    assert_eq!(kind(json!([1, {"reason": "NEW", "retryDelay": "-1e999s"}, null])), Internal);
}
