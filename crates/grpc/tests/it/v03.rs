//! What is particular to 0.3: resource names, blocking, `final`, and what it has no field for.

use a2akit_core::*;
use a2akit_grpc::{GrpcServer, GrpcTransport};
use futures_util::{StreamExt, stream};
use prost_reflect::DynamicMessage;
use serde_json::{Value, json};
use tonic::{Code, Status};

use crate::support::*;

/// Calls a method with a request in ProtoJSON, and returns the replies in ProtoJSON.
async fn call(server: &GrpcServer, method: &str, json: Value) -> (Vec<Value>, Status) {
    let service = POOL.get_service_by_name("a2a.v1.A2AService").unwrap();
    let method = service.methods().find(|it| it.name() == method).unwrap();
    let body = frame(&protobuf(method.input().full_name(), json));
    let (mut body, status) =
        raw(&server.router(), request(&crate::samples::path(&method), body)).await;
    let mut replies = Vec::new();
    while !body.is_empty() {
        let length = u32::from_be_bytes(body.split_to(5)[1..].try_into().unwrap());
        let message = DynamicMessage::decode(method.output(), body.split_to(length as usize));
        replies.push(json!(message.unwrap()));
    }
    (replies, status)
}

/// The 1.0 JSON of what the service is asked.
async fn heard(method: &str, json: Value) -> Value {
    let service = Scripted::echo();
    call(&GrpcServer::new(service.clone()), method, json).await;
    json!(service.last().1)
}

#[tokio::test]
async fn a_send_blocks_unless_it_has_a_configuration_that_does_not() {
    for (request, settings) in [
        (json!({}), Value::Null),
        (json!({"configuration": {"blocking": true, "historyLength": 0}}), Value::Null),
        (json!({"configuration": {}}), json!({"returnImmediately": true})),
    ] {
        assert_eq!(heard("SendMessage", request).await["configuration"], settings);
    }
}

#[tokio::test]
async fn resource_names_become_ids() {
    for name in
        ["tasks/t", "tasks/t/pushNotificationConfigs/", "tasks/t/pushNotificationConfigs/None"]
    {
        let get = heard("GetTaskPushNotificationConfig", json!({"name": name})).await;
        assert_eq!(get, json!({"taskId": "t", "id": ""}));
    }
    let config = json!({"pushNotificationConfig": {"url": "u"}});
    let create =
        json!({"parent": "tasks/t/pushNotificationConfigs", "configId": "c", "config": config});
    let create = heard("CreateTaskPushNotificationConfig", create).await;
    assert_eq!(create, json!({"taskId": "t", "id": "c", "url": "u"}));

    let (_, status) =
        call(&GrpcServer::new(Scripted::echo()), "GetTask", json!({"name": "t"})).await;
    assert_eq!(
        (status.code(), status.message()),
        (Code::InvalidArgument, "name: must begin with tasks/")
    );
}

#[tokio::test]
async fn a_stream_that_pauses_or_ends_in_a_snapshot_closes_with_a_final_update() {
    let paused = Task::new("t", "c", TaskStatus::new(TaskState::InputRequired, None));
    for (ending, count) in [(status_update(TaskState::InputRequired), 2), (paused.into(), 3)] {
        let service = Scripted::new(move |_| {
            let mut last = StreamItem::new(ending.clone());
            last.last = true;
            let items = [Ok(StreamItem::new(status_update(TaskState::Working))), Ok(last)];
            Ok(Reply::new(Answer::Stream(stream::iter(items).boxed())))
        });
        let (replies, _) = call(&GrpcServer::new(service), "SendStreamingMessage", json!({})).await;
        let is_final = |reply: &Value| reply["statusUpdate"]["final"] == true;
        assert_eq!((replies.len(), replies.iter().position(is_final)), (count, Some(count - 1)));
        assert_eq!(
            replies[count - 1]["statusUpdate"]["status"]["state"],
            "TASK_STATE_INPUT_REQUIRED"
        );
    }
}

#[tokio::test]
async fn what_0_3_has_no_field_for_arrives_in_either_form_of_bytes() {
    let mut message = Message::user(Part::text("# hi").with_media_type("text/markdown"))
        .with_part(Part::data(json!([1, null])).with_filename("list.json"))
        .with_part(Value::Null)
        .with_part(json!({}))
        .with_part(Part::raw(vec![0, 255]).with_filename("a.bin"));
    message.reference_task_ids = vec!["earlier".into()];
    for python in [false, true] {
        let service = Scripted::echo();
        let server = GrpcServer::new(service.clone()).python_bytes(python);
        let agent = GrpcTransport::builder(serve(server.router()).await.to_string());
        let agent = agent.version(Version::V0_3).python_bytes(python).build().unwrap();
        let request = SendMessageRequest::from(message.clone());
        let reply = agent.send_message(CallContext::default(), request.clone()).await.unwrap();
        assert_eq!(service.last().1, Call::SendMessage(request.clone()));
        assert_eq!(reply.value, message.clone().into());
        let mut events =
            agent.send_streaming_message(CallContext::default(), request).await.unwrap();
        assert_eq!(*events.value.next().await.unwrap().unwrap().event, message.clone().into());
    }
}

#[tokio::test]
async fn the_python_form_holds_base64_text_in_the_bytes_field() {
    // ProtoJSON's own base64 of the text "AP8=", which is that of the bytes 0 and 255.
    let message = json!({"message": {"content": [{"file": {"fileWithBytes": "QVA4PQ=="}}]}});
    for (python, file) in [(false, &b"AP8="[..]), (true, &[0, 255])] {
        let service = Scripted::echo();
        let server = GrpcServer::new(service.clone()).python_bytes(python);
        assert_eq!(call(&server, "SendMessage", message.clone()).await.0[0], message);
        let Call::SendMessage(request) = service.last().1 else { panic!("not a send") };
        assert_eq!(request.message.parts[0].as_raw().unwrap(), file);
    }
}

#[tokio::test]
async fn what_0_3_cannot_ask_is_refused_before_it_is_sent() {
    let service = Scripted::echo();
    let agent = connect(service.clone(), Version::V0_3).await;
    for (operation, json, words) in [
        (Operation::ListTasks, "{}", "ListTasks"),
        (Operation::GetTask, r#"{"id": "t", "tenant": "acme"}"#, "tenants"),
        (Operation::CancelTask, r#"{"id": "t", "metadata": {"why": 1}}"#, "metadata"),
    ] {
        let error =
            failure(&agent, Call::from_json(operation, json.as_bytes()).unwrap()).await.unwrap();
        assert_eq!(error.kind(), ErrorKind::UnsupportedOperation);
        assert!(error.message().contains(words), "{error}");
    }
    assert!(service.seen.lock().unwrap().is_empty());
}

#[tokio::test]
async fn the_client_keeps_to_a_history_length_of_0() {
    let service = Scripted::new(|_| {
        let mut task = Task::default();
        task.history.push("hi".into());
        Ok(Reply::new(task.into()))
    });
    let agent = connect(service, Version::V0_3).await;
    for (length, kept) in [(None, 1), (Some(0), 0)] {
        let mut request = GetTaskRequest::new("t");
        request.history_length = length;
        let task = agent.get_task(CallContext::default(), request).await.unwrap().value;
        assert_eq!(task.history.len(), kept);
    }
}
