//! Our client against our server, in every version: values, metadata, errors and deadlines.

use std::sync::Arc;
use std::time::{Duration, Instant};

use a2akit_core::*;
use a2akit_grpc::{GrpcServer, GrpcTransport};
use futures_util::{StreamExt, stream};
use serde_json::{Value, json};
use tower::ServiceExt;

use crate::support::*;

async fn echoed(agent: &GrpcTransport, part: Part) -> Result<Part> {
    match agent.send_message(CallContext::default(), part.into()).await?.value {
        SendMessageResponse::Message(mut message) => Ok(message.parts.remove(0)),
        other => panic!("{other:?} is not a message"),
    }
}

#[tokio::test]
async fn whole_numbers_stay_integers_up_to_2_to_the_53() {
    for version in Version::ALL {
        let agent = connect(Scripted::echo(), *version).await;
        let exact = Part::data(json!({"n": [1, -7, 0, 1.5, 1e300, 9007199254740992_u64]}));
        assert_eq!(echoed(&agent, exact.clone()).await.unwrap(), exact);
        let rounded = echoed(&agent, json!({"n": u64::MAX}).into()).await.unwrap();
        assert_eq!(rounded, Part::data(json!({"n": u64::MAX as f64})));
    }
}

#[tokio::test]
async fn a_file_past_grpcs_usual_4_mib_comes_back_whole() {
    for version in Version::ALL {
        let agent = connect(Scripted::echo(), *version).await;
        let file = Part::raw([0, 255, b'a'].repeat(6 << 20)).with_filename("big.bin");
        assert!(echoed(&agent, file.clone()).await.unwrap() == file);
    }
}

#[tokio::test]
async fn the_deepest_valid_json_fits_the_deepest_message() {
    let deepest = (0..MAX_DEPTH).fold(json!(1), |inner, _| json!({"k": inner}));
    let message = Message::agent(deepest);
    message.validate().unwrap();
    let task = Event::from(Task::new("t", "c", TaskStatus::new(TaskState::Working, Some(message))));
    for version in Version::ALL {
        let sent = task.clone();
        let service = Scripted::new(move |_| Ok(Reply::new(stream_of([Ok(sent.clone())]))));
        let agent = connect(service, *version).await;
        let events = agent.send_streaming_message(CallContext::default(), "hi".into()).await;
        assert_eq!(*events.unwrap().value.next().await.unwrap().unwrap().event, task);

        let too_deep = (0..40).fold(json!(1), |inner, _| json!({"k": inner}));
        let error = echoed(&agent, too_deep.into()).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidParams);
        assert_eq!(error.message(), "JSON nests deeper than the limit of 30 levels");
    }
}

struct Token;

#[async_trait]
impl Credentials for Token {
    async fn apply(&self, request: &mut http::Request<bytes::Bytes>) -> Result<()> {
        request.headers_mut().insert("authorization", "Bearer sesame".parse().unwrap());
        Ok(())
    }
}

#[tokio::test]
async fn metadata_travels_both_ways_on_replies_streams_and_errors() {
    let service = Scripted::new(|call| {
        let mut meta = ResponseMeta::default();
        meta.extensions = vec!["urn:a".into()];
        meta.headers.insert("x-answer", "42".parse().unwrap());
        match call {
            Call::GetTask(_) => Ok(Reply::with_meta(Task::default().into(), meta)),
            Call::SubscribeToTask(_) => Ok(Reply::with_meta(stream_of([]), meta)),
            _ => {
                let mut error = Error::new(ErrorKind::Unauthenticated, "who?");
                *error.meta_mut() = meta;
                Err(error)
            }
        }
    });
    let peer = Peer::new("127.0.0.1:7".parse().unwrap());
    let router = GrpcServer::new(service.clone()).router().layer(axum::Extension(peer));
    let address = serve(router).await.to_string();
    for version in Version::ALL {
        let agent = GrpcTransport::builder(&address).version(*version).credentials(Arc::new(Token));
        let agent = agent.build().unwrap();
        for call in [
            Call::GetTask(GetTaskRequest::new("t")),
            Call::SubscribeToTask(SubscribeToTaskRequest::new("t")),
            Call::CancelTask(CancelTaskRequest::new("t")),
        ] {
            let mut context = CallContext::default();
            context.extensions = vec!["urn:a".into(), "urn:b".into()];
            context.headers.insert("x-question", "why".parse().unwrap());
            let reply = agent.call(context, call.clone()).await;
            let meta = reply.map_or_else(|error| error.meta().clone(), |reply| reply.meta);
            assert_eq!(meta.extensions, ["urn:a"]);
            assert_eq!(meta.headers["x-answer"], "42");

            let (seen, seen_call) = service.last();
            assert_eq!(seen_call, call);
            assert_eq!((seen.version, seen.binding), (*version, Some(Binding::Grpc)));
            assert_eq!(seen.requested_version().unwrap(), version.to_string());
            assert_eq!(seen.extensions, ["urn:a", "urn:b"]);
            assert_eq!(seen.header("x-question"), Some("why"));
            assert_eq!(seen.bearer_token(), Some("sesame"));
            assert_eq!(seen.peer().unwrap().address.port(), 7);
        }
    }
}

#[tokio::test]
async fn the_transports_tenant_goes_in_the_request() {
    let service = Scripted::echo();
    let address = serve(GrpcServer::new(service.clone()).router()).await;
    let agent = GrpcTransport::builder(address.to_string()).tenant("acme").build().unwrap();
    echoed(&agent, "hi".into()).await.unwrap();
    assert_eq!(service.last().1.tenant_mut(), "acme");
}

#[tokio::test]
async fn every_error_kind_survives_before_and_inside_a_stream() {
    let delay = Duration::from_millis(1500);
    let service = Scripted::new(move |call| {
        let error = |reason: &str| {
            let kind = ErrorKind::from_reason(reason).unwrap();
            Error::new(kind, "naïve 100%\n").with_field("a.b[0]").with_retry_after(delay)
        };
        match call {
            Call::SubscribeToTask(request) => {
                let events = [Ok(status_update(TaskState::Working)), Err(error(&request.id))];
                Ok(Reply::new(stream_of(events)))
            }
            Call::GetTask(request) => Err(error(&request.id)),
            _ => unreachable!(),
        }
    });
    for version in Version::ALL {
        let agent = connect(service.clone(), *version).await;
        for kind in ErrorKind::ALL {
            let get = Call::GetTask(GetTaskRequest::new(kind.reason()));
            for call in [get, Call::SubscribeToTask(SubscribeToTaskRequest::new(kind.reason()))] {
                let error = failure(&agent, call).await.unwrap();
                assert_eq!((error.kind(), error.peer_code()), (*kind, Some(kind.grpc_code())));
                assert_eq!((error.message(), error.field()), ("naïve 100%\n", Some("a.b[0]")));
                assert_eq!(error.retry_after(), Some(delay));
            }
        }
    }
}

#[tokio::test]
async fn a_huge_error_message_fits_in_the_trailers_that_clients_accept() {
    let service = Scripted::new(|_| Err(Error::invalid("é".repeat(100_000), "is odd")));
    let router = GrpcServer::new(service).router();
    let response = router.oneshot(request(SEND, frame(b""))).await.unwrap();
    let sizes = response.headers().iter().map(|(name, value)| name.as_str().len() + value.len());
    assert_eq!(response.headers()["grpc-status"], "3");
    assert!(sizes.sum::<usize>() < 7000);
}

#[tokio::test]
async fn ready_events_share_a_write_and_keep_their_order() {
    let chunk = |n: usize| {
        let mut artifact = Artifact::new("out", [n.to_string().into()]);
        artifact.artifact_id = "a".into();
        Event::from(TaskArtifactUpdateEvent::new("t", "c", artifact))
    };
    let service = Scripted::new(move |_| Ok(Reply::new(stream_of((0..5000).map(chunk).map(Ok)))));
    for version in Version::ALL {
        let agent = connect(service.clone(), *version).await;
        let events = agent.send_streaming_message(CallContext::default(), "go".into()).await;
        let events = events.unwrap().value.map(|item| item.unwrap().into_event());
        assert!(events.collect::<Vec<_>>().await.into_iter().eq((0..5000).map(chunk)));
    }

    let request = request("/lf.a2a.v1.A2AService/SubscribeToTask", frame(b""));
    let response = GrpcServer::new(service).router().oneshot(request).await.unwrap();
    let writes = response.into_body().into_data_stream().count().await;
    assert!((2..10).contains(&writes), "{writes} writes");
}

struct Hung;

#[async_trait]
impl A2aService for Hung {
    async fn call(&self, _: CallContext, call: Call) -> Result<Reply<Answer>> {
        match call.operation().is_streaming() {
            true => Ok(Reply::new(Answer::Stream(stream::pending().boxed()))),
            false => std::future::pending().await,
        }
    }

    async fn card(&self, _: CallContext) -> Result<Reply<AgentCard>> {
        std::future::pending().await
    }
}

#[tokio::test]
async fn the_server_ends_calls_and_streams_at_grpc_timeout() {
    let router = GrpcServer::new(Arc::new(Hung)).router();
    for path in [SEND, "/lf.a2a.v1.A2AService/SubscribeToTask"] {
        let mut request = request(path, frame(b""));
        request.headers_mut().insert("grpc-timeout", "20m".parse().unwrap());
        assert_eq!(raw(&router, request).await.1.code(), tonic::Code::DeadlineExceeded);
    }
}

#[tokio::test]
async fn a_deadline_is_sent_with_a_call_and_not_with_a_stream() {
    let service = Scripted::echo();
    let agent = connect(service.clone(), Version::V1_0).await;
    for seconds in [600, 1_000_000] {
        let mut context = CallContext::default();
        context.deadline = Some(Instant::now() + Duration::from_secs(seconds));
        agent.send_message(context.clone(), "hi".into()).await.unwrap();
        let left = service.last().0.deadline.unwrap() - Instant::now();
        assert!((seconds - 100..=seconds).contains(&left.as_secs()), "{left:?}");
        agent.send_streaming_message(context, "hi".into()).await.map(drop).unwrap();
        assert_eq!(service.last().0.deadline, None);
    }
}

#[tokio::test]
async fn streams_that_nobody_reads_do_not_hold_up_other_calls() {
    let service = Scripted::new(|call| {
        let item = StreamItem::new(Event::from(Message::agent("x".repeat(100_000))));
        Ok(Reply::new(match call.operation().is_streaming() {
            true => Answer::Stream(stream::repeat(Ok(item)).boxed()),
            false => {
                Answer::Sent(Message::agent(Value::Null).with_part("y".repeat(3 << 20)).into())
            }
        }))
    });
    let agent = connect(service, Version::V1_0).await;
    let mut unread = Vec::new();
    for _ in 0..12 {
        unread
            .push(agent.send_streaming_message(CallContext::default(), "hi".into()).await.unwrap());
    }
    let reply = tokio::time::timeout(Duration::from_secs(60), echoed(&agent, "hi".into())).await;
    assert_eq!(reply.unwrap().unwrap(), Part::data(Value::Null));
}
