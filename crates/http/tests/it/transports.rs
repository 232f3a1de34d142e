//! Our clients against our servers, on both bindings and in both versions.

use std::sync::Arc;
use std::time::{Duration, Instant};

use a2akit_core::Operation::*;
use a2akit_core::*;
use axum::Router;
use futures_util::StreamExt;
use serde_json::json;

use crate::support::*;

const ODD_ID: &str = "a/b:cancel ?#%é";

fn call(operation: Operation) -> Call {
    let parts = json!([{"raw": "AP8="}, {"data": {"n": 1, "big": 9007199254740993_u64}}]);
    let json = json!({
        "message": {"messageId": "m", "role": "ROLE_USER", "parts": parts},
        "id": ODD_ID, "taskId": ODD_ID, "url": "w", "historyLength": 0, "contextId": "a&b=c",
        "status": "TASK_STATE_WORKING", "includeArtifacts": true,
        "statusTimestampAfter": "2025-10-28T10:30:00Z",
    });
    Call::from_json(operation, json.to_string().as_bytes()).unwrap()
}

#[tokio::test]
async fn every_operation_arrives_and_returns_whole_at_any_mount() {
    let script = Arc::new(Script::default());
    let agent = || routes(script.clone(), Limits::default());
    let app = Router::new().nest("/a/b", agent()).nest_service("/c", agent());
    let (root, app) = (listen(agent()).await, listen(app).await);
    for url in [root, format!("{app}/a/b"), format!("{app}/c/")] {
        for ((binding, version), tenant) in WIRES.into_iter().flat_map(|it| [(it, ""), (it, "é t")])
        {
            let mut interface = AgentInterface::new(&url, binding, version);
            interface.tenant = tenant.into();
            let client = transport_for(sender(|_| {}), &interface);
            for &operation in Operation::ALL {
                let label = format!("{operation} by {interface:?}");
                let reply = client.call(CallContext::default(), call(operation)).await;
                if (operation, version) == (ListTasks, OLD) {
                    assert_eq!(reply.err().unwrap().kind(), ErrorKind::UnsupportedOperation);
                    continue;
                }
                match reply.expect(&label).value {
                    Answer::Stream(events) => assert_eq!(events.count().await, 2, "{label}"),
                    value => assert_eq!(json!(value), answer(operation), "{label}"),
                }
                let (context, mut seen) = script.last();
                let in_body = std::mem::take(seen.tenant_mut());
                assert_eq!(seen, call(operation), "{label}");
                let in_path = (binding, version) != (Binding::JsonRpc, NEW);
                assert_eq!(if in_path { &context.tenant } else { &in_body }, tenant, "{label}");
                assert_eq!((context.binding, context.version), (Some(binding), version));
                assert_eq!(context.requested_version().unwrap(), version.to_string());
            }
            let card = client.card(CallContext::default()).await.unwrap().value;
            assert_eq!(card.name, format!("agent {tenant}").trim());
        }
    }
}

#[tokio::test]
async fn every_error_keeps_its_kind_unary_and_before_a_stream() {
    let (url, _) = serve().await;
    for wire in WIRES {
        let client = transport(&url, wire);
        for &kind in ErrorKind::ALL {
            let unary = get(&*client, kind.reason()).await.unwrap_err();
            for error in [unary, follow(&*client, kind.reason()).await.unwrap_err()] {
                let seen = (error.kind(), error.message(), error.field());
                assert_eq!(seen, (kind, "as scripted", Some("a.b")), "{wire:?}");
                assert_eq!(error.retry_after(), Some(Duration::from_millis(1500)));
                assert_eq!(error.meta().headers["x-served"], "yes");
            }
        }
    }
}

#[tokio::test]
async fn headers_and_extensions_go_both_ways() {
    let (url, script) = serve().await;
    for (wire, operation) in WIRES.into_iter().flat_map(|it| [(it, GetTask), (it, SubscribeToTask)])
    {
        let mut context = CallContext::default();
        context.headers.insert("x-custom", "1".parse().unwrap());
        context.extensions = vec!["urn:a".into(), "urn:b".into()];
        context.resume_after = Some(7);
        let meta = transport(&url, wire).call(context, call(operation)).await.unwrap().meta;
        assert_eq!(meta.extensions, ["urn:a", "urn:b"]);
        assert_eq!(meta.headers["x-served"], "yes");
        let (seen, _) = script.last();
        assert_eq!((seen.header("x-custom"), seen.resume_after), (Some("1"), Some(7)));
    }
}

#[tokio::test]
async fn a_stream_keeps_its_order_numbers_and_end() {
    let (url, _) = serve().await;
    let sent: Vec<_> = events("1000").take(1002).map(Result::unwrap).collect().await;
    for wire in WIRES {
        let items = follow(&*transport(&url, wire), "1000").await.unwrap();
        let mut items: Vec<_> = items.into_iter().map(Result::unwrap).collect();
        // Only 0.3 says on the wire that a pause ends the stream.
        let end = items.last_mut().unwrap();
        assert_eq!(std::mem::replace(&mut end.last, true), wire.1 == OLD);
        assert!(items == sent, "{wire:?}");
    }
}

#[tokio::test]
async fn an_error_inside_a_stream_is_its_typed_last_item() {
    let (url, _) = serve().await;
    for wire in WIRES {
        let items = follow(&*transport(&url, wire), "broken").await.unwrap();
        let kinds: Vec<_> = items.iter().map(|it| it.as_ref().err().map(Error::kind)).collect();
        assert_eq!(kinds, [None, Some(ErrorKind::Unavailable)], "{wire:?}");
    }
}

#[tokio::test]
async fn a_deadline_bounds_a_call_and_the_opening_of_a_stream() {
    let (url, _) = serve().await;
    for wire in WIRES {
        let request = SendMessageRequest::from("hang");
        for call in [Call::SendMessage(request.clone()), Call::SendStreamingMessage(request)] {
            let mut context = CallContext::default();
            context.deadline = Some(Instant::now() + Duration::from_millis(20));
            let error = transport(&url, wire).call(context, call).await.err().unwrap();
            assert_eq!(error.kind(), ErrorKind::Timeout);
        }
    }
}

#[tokio::test]
async fn a_deadline_does_not_bound_an_open_stream() {
    let (url, _) = serve_with(|limits| limits.heartbeat = Duration::from_millis(50)).await;
    let deadline = Instant::now() + Duration::from_secs(4);
    let outlive = async |wire| {
        let mut context = CallContext::default();
        context.deadline = Some(deadline);
        let opened = transport(&url, wire).send_streaming_message(context, "quiet".into()).await;
        let mut events = opened.unwrap().value;
        events.next().await.unwrap().unwrap();
        let later = deadline + Duration::from_millis(200);
        assert!(tokio::time::timeout_at(later.into(), events.next()).await.is_err());
    };
    futures_util::future::join_all(WIRES.iter().map(|wire| outlive(*wire))).await;
}

#[tokio::test]
async fn a_0_3_push_get_may_name_no_config() {
    let (url, script) = serve().await;
    for binding in [Binding::JsonRpc, Binding::Rest] {
        let request = GetTaskPushNotificationConfigRequest::new("t", "");
        let client = transport(&url, (binding, OLD));
        client.get_push_config(CallContext::default(), request.clone()).await.unwrap();
        assert_eq!(script.last().1, Call::GetTaskPushNotificationConfig(request));
    }
}

#[tokio::test]
async fn an_id_cannot_climb_out_of_its_path() {
    let (url, script) = serve().await;
    for id in ["", ".", ".."] {
        let error = get(&*transport(&url, (Binding::Rest, NEW)), id).await.unwrap_err();
        assert_eq!(error.field(), Some("id"));
    }
    assert!(script.calls.lock().unwrap().is_empty());
}
