//! The operations, alike on every binding and version.

use a2akit::*;
use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn a_blocking_send_returns_the_task_that_get_reads() {
    let server = serve(Server::new(card(), script)).await;
    on_every_wire(async |wire| {
        let client = wire.client(&server).await;
        let sent = task(client.send("count 3 5").await);
        assert_eq!((sent.status.state, sent.text()), (TaskState::Completed, "012".into()));
        assert_eq!(client.get_task(&sent.id).await.unwrap(), sent);
        assert_eq!(kind(client.get_task("missing").await), ErrorKind::TaskNotFound);
    })
    .await;
}

#[tokio::test]
async fn every_kind_of_part_comes_back_unchanged() {
    let server = serve(Server::new(card().with_input_modes(["*/*"]), script)).await;
    let parts = [
        Part::text("é 🦀\r\n\0"),
        Part::raw(vec![0, 255, 10]).with_filename("a.bin").with_media_type("image/png"),
        Part::url("http://127.0.0.1/a?b=c"),
        Part::data(json!({"n": 1, "half": 0.5, "list": [null, true]})),
        Part::data(json!([1, "two"])),
    ];
    on_every_wire(async |wire| {
        let client = wire.client(&server).await;
        let echoed = task(client.send(Message::new(Role::User, parts.clone())).await);
        assert_eq!(echoed.artifacts[0].parts, parts);
        if wire.binding != Binding::Grpc {
            let big = Part::data(json!({"big": 9_007_199_254_740_993_u64}));
            assert_eq!(task(client.send(big.clone()).await).artifacts[0].parts, [big]);
        }
    })
    .await;
}

#[tokio::test]
async fn a_stream_is_the_task_and_then_its_updates_in_order() {
    let server = serve(Server::new(card(), script)).await;
    on_every_wire(async |wire| {
        let mut stream = wire.client(&server).await.stream("count 2").await.unwrap();
        let mut seen = Vec::new();
        while let Some(event) = stream.next().await {
            seen.push(match event.unwrap() {
                Event::Task(_) => "task".into(),
                Event::ArtifactUpdate(it) => format!("{} {}", it.artifact.text(), it.append),
                event => format!("{:?}", event.state().unwrap()),
            });
        }
        assert_eq!(seen, ["task", "Working", "0 false", "1 true", "Completed"]);
    })
    .await;
}

#[tokio::test]
async fn a_direct_reply_leaves_no_task() {
    let server = serve(Server::new(card(), script)).await;
    on_every_wire(async |wire| {
        let client = wire.client(&server).await;
        let streamed = client.stream("reply").await.unwrap().finish().await;
        for reply in [client.send("reply").await, client.submit("reply").await, streamed] {
            let SendMessageResponse::Message(reply) = reply.unwrap() else { panic!("a task") };
            assert_eq!(
                (reply.role, reply.text(), reply.task_id),
                (Role::Agent, "reply".into(), None)
            );
            assert!(reply.context_id.is_some());
        }
    })
    .await;
    let client = Client::connect(server.url()).await.unwrap();
    assert_eq!(client.list_tasks(Default::default()).await.unwrap().total_size, 0);
}

#[tokio::test]
async fn a_conversation_carries_its_ids() {
    let server = serve(Server::new(card(), script)).await;
    on_every_wire(async |wire| {
        let mut talk = wire.client(&server).await.conversation();
        let asked = task(talk.send("ask").await);
        assert_eq!((asked.status.state, asked.text()), (TaskState::InputRequired, "which?".into()));
        let again = task(talk.stream("ask again").await.unwrap().finish().await);
        assert_eq!((&again.id, again.status.state), (&asked.id, TaskState::InputRequired));
        let done = task(talk.send("reply at last").await);
        assert_eq!((&done.id, done.status.state), (&asked.id, TaskState::Completed));
        let history: Vec<_> = done.history.iter().map(Message::text).collect();
        assert_eq!(
            history,
            ["ask", "which?", "ask again", "which?", "reply at last", "reply at last"]
        );
        let next = task(talk.send("more").await);
        assert!(next.id != asked.id && next.context_id == asked.context_id);
    })
    .await;
}

#[tokio::test]
async fn ids_follow_the_rules_and_a_refused_message_leaves_the_task_untouched() {
    let server = serve(Server::new(card(), script)).await;
    on_every_wire(async |wire| {
        let client = wire.client(&server).await;
        let paused = task(client.send(Message::user("ask").with_context_id("mine")).await);
        let to = |id: &str| Message::user("hi").with_task_id(id);
        assert_eq!(kind(client.send(to("missing")).await), ErrorKind::TaskNotFound);
        assert_eq!(kind(client.stream(to("missing")).await), ErrorKind::TaskNotFound);
        let elsewhere = client.send(to(&paused.id).with_context_id("other")).await.unwrap_err();
        assert_eq!(elsewhere.kind(), ErrorKind::InvalidParams);
        assert!(elsewhere.message().contains("contextId"), "{elsewhere}");
        let empty = client.send(Message::new(Role::User, []).with_task_id(&paused.id)).await;
        assert!(empty.unwrap_err().message().contains("parts"));
        assert_eq!(client.get_task(&paused.id).await.unwrap(), paused);

        let done = task(client.send(to(&paused.id)).await);
        assert_eq!(done.history.last().unwrap().context_id.as_deref(), Some("mine"));
        assert_eq!(kind(client.send(to(&paused.id)).await), ErrorKind::UnsupportedOperation);
    })
    .await;
}

#[tokio::test]
async fn cancel_ends_a_running_or_paused_task_but_not_a_finished_one() {
    let server = serve(Server::new(card(), script)).await;
    on_every_wire(async |wire| {
        let client = wire.client(&server).await;
        for id in [task(client.submit("hold").await).id, task(client.send("ask").await).id] {
            let canceled = client.cancel(&id).await.unwrap();
            assert_eq!(canceled.status.state, TaskState::Canceled);
            let again = client.cancel(&id).await;
            match wire.version {
                a2akit::Version::V0_3 => assert_eq!(kind(again), ErrorKind::TaskNotCancelable),
                _ => assert_eq!(again.unwrap(), canceled),
            }
        }
        let done = task(client.send("hi").await).id;
        assert_eq!(kind(client.cancel(&done).await), ErrorKind::TaskNotCancelable);
        assert_eq!(kind(client.cancel("missing").await), ErrorKind::TaskNotFound);
    })
    .await;
    eventually(async || server.engine().unwrap().running() == 0).await;
}

#[tokio::test]
async fn a_subscription_to_a_paused_task_runs_to_its_end() {
    let server = serve(Server::new(card(), script)).await;
    on_every_wire(async |wire| {
        let client = wire.client(&server).await;
        let mut talk = client.conversation();
        let paused = task(talk.send("ask").await);
        let call = Call::SubscribeToTask(SubscribeToTaskRequest::new(&paused.id));
        let mut stream = client.subscribe(&paused.id).await.unwrap();
        assert_eq!(stream.next().await.unwrap().unwrap(), paused.into());
        talk.send("ask").await.unwrap();
        talk.send("count 2").await.unwrap();
        let mut states = Vec::new();
        while let Some(event) = stream.next().await {
            states.push(event.unwrap().state());
        }
        use TaskState::*;
        let expected =
            [Some(Working), Some(InputRequired), Some(Working), None, None, Some(Completed)];
        assert_eq!(states, expected);
        assert_eq!(kind(client.call(call).await), ErrorKind::UnsupportedOperation);
    })
    .await;
}

#[tokio::test]
async fn a_task_is_started_on_one_wire_followed_on_a_second_and_canceled_on_a_third() {
    let server = serve(Server::new(card(), script)).await;
    let mut clients = Vec::new();
    for wire in Wire::all() {
        clients.push(wire.client(&server).await);
    }
    // Neighbours differ in binding, and four apart they differ in binding and mostly in version.
    for (first, step) in (0..6).flat_map(|first| [(first, 1), (first, 4)]) {
        let [a, b, c] = [0, 1, 2].map(|nth| &clients[(first + nth * step) % 6]);
        let id = task(a.submit("hold").await).id;
        let following = b.subscribe(&id).await.unwrap();
        let canceled = c.cancel(&id).await.unwrap();
        assert_eq!(canceled.status.state, TaskState::Canceled);
        assert_eq!(task(soon(following.finish()).await), canceled);
    }
}

#[tokio::test]
async fn history_length_keeps_the_newest_messages() {
    let server = serve(Server::new(card(), script)).await;
    on_every_wire(async |wire| {
        let client = wire.client(&server).await;
        for (length, kept) in [(None, 2), (Some(0), 0), (Some(1), 1), (Some(9), 2), (Some(-1), 0)] {
            // 0.3's schema cannot tell 0 from unset.
            if length == Some(0) && wire.version == Version::V0_3 && wire.binding == Binding::Grpc {
                continue;
            }
            let whole = task(client.send("ask").await);
            let mut send = SendMessageRequest::from("ask");
            let (mut get, mut list) = (GetTaskRequest::new(&whole.id), ListTasksRequest::default());
            (send.configuration.history_length, get.history_length) = (length, length);
            (list.history_length, list.context_id) = (length, Some(whole.context_id));
            let sent = client.send(send).await.map(|sent| task(Ok(sent)));
            let mut results = vec![sent, client.get_task(get).await];
            if wire.version == Version::V1_0 {
                results.push(client.list_tasks(list).await.map(|mut page| page.tasks.remove(0)));
            }
            for result in results {
                if length == Some(-1) {
                    assert_eq!(kind(result), ErrorKind::InvalidParams);
                } else {
                    let history: Vec<_> =
                        result.unwrap().history.iter().map(Message::text).collect();
                    assert_eq!(history, ["ask", "which?"][2 - kept..], "{length:?}");
                }
            }
        }
    })
    .await;
}

#[tokio::test]
async fn lists_are_filtered_and_paged_newest_first() {
    on_every_wire(async |wire| {
        let server = serve(Server::new(card(), script)).await;
        let client = wire.client(&server).await;
        let list = async |change: &dyn Fn(&mut ListTasksRequest)| {
            let mut request = ListTasksRequest::default();
            change(&mut request);
            client.list_tasks(request).await
        };
        if wire.version == Version::V0_3 {
            return assert_eq!(kind(list(&|_| ()).await), ErrorKind::UnsupportedOperation);
        }
        let mut made = Vec::new();
        for (text, context) in [("a", "x"), ("ask", "x"), ("b", "y"), ("ask", "y"), ("c", "x")] {
            made.push(task(client.send(Message::user(text).with_context_id(context)).await));
            tokio::time::sleep(std::time::Duration::from_millis(2)).await;
        }
        let numbers = |page: Result<ListTasksResponse>| -> Vec<usize> {
            let number = |task: &Task| made.iter().position(|it| it.id == task.id).unwrap();
            page.unwrap().tasks.iter().map(number).collect()
        };
        assert_eq!(numbers(list(&|_| ()).await), [4, 3, 2, 1, 0]);
        assert_eq!(numbers(list(&|it| it.context_id = Some("x".into())).await), [4, 1, 0]);
        assert_eq!(numbers(list(&|it| it.status = TaskState::InputRequired).await), [3, 1]);
        let since = made[2].status.timestamp;
        assert_eq!(numbers(list(&|it| it.status_timestamp_after = since).await), [4, 3, 2]);
        assert!(list(&|_| ()).await.unwrap().tasks[0].artifacts.is_empty());
        assert_eq!(list(&|it| it.include_artifacts = Some(true)).await.unwrap().tasks[0], made[4]);

        let mut token = None;
        for expected in [&[4, 3][..], &[2, 1], &[0]] {
            let page = list(&|it| (it.page_size, it.page_token) = (Some(2), token.clone())).await;
            let page = page.unwrap();
            assert_eq!((page.total_size, page.next_page_token.is_empty()), (5, expected == [0]));
            token = Some(page.next_page_token.clone());
            assert_eq!(numbers(Ok(page)), expected);
        }
        let bad_token = list(&|it| it.page_token = Some("made up".into())).await.unwrap_err();
        assert_eq!(bad_token.field(), Some("pageToken"));
        assert_eq!(kind(list(&|it| it.page_size = Some(101)).await), ErrorKind::InvalidParams);
    })
    .await;
}

#[tokio::test]
async fn capabilities_are_served_only_where_the_card_has_them() {
    let extend = |card: AgentCard, _: &Caller| card.with_skill(AgentSkill::new("more", "More"));
    let full = serve(Server::host(Agent::new(card(), script).extended_card(extend))).await;
    let mut plain = card();
    (plain.capabilities.streaming, plain.capabilities.push_notifications) =
        (Some(false), Some(false));
    let plain = serve(Server::new(plain, script)).await;
    on_every_wire(async |wire| {
        let extended = wire.client(&full).await.extended_card().await.unwrap();
        assert_eq!(extended.skills.last().unwrap().id, "more");
        assert!(!extended.supported_interfaces.is_empty());

        let client = wire.client(&plain).await;
        assert_eq!(kind(client.extended_card().await), ErrorKind::UnsupportedOperation);
        let streamed = client.call(Call::SendStreamingMessage("hi".into())).await;
        assert_eq!(kind(streamed), ErrorKind::UnsupportedOperation);
        let polled = task(client.stream("count 5 10").await.unwrap().finish().await);
        assert_eq!((polled.status.state, polled.text()), (TaskState::Completed, counted(5)));
        let configs = client.list_push_configs(&polled.id).await;
        assert_eq!(kind(configs), ErrorKind::PushNotificationNotSupported);
    })
    .await;
}

#[tokio::test]
async fn input_of_another_media_type_is_refused() {
    let server =
        serve(Server::new(card().with_input_modes(["text/plain", "image/*"]), script)).await;
    on_every_wire(async |wire| {
        let client = wire.client(&server).await;
        let with =
            |media: &str| Message::user("look").with_part(Part::raw("x").with_media_type(media));
        assert_eq!(task(client.send(with("Image/PNG; q=1")).await).artifacts[0].parts.len(), 2);
        let refused = client.send(with("audio/wav")).await.unwrap_err();
        assert_eq!(refused.kind(), ErrorKind::ContentTypeNotSupported);
        assert!(refused.message().contains("message.parts[1] is audio/wav"), "{refused}");
    })
    .await;
}

#[tokio::test]
async fn headers_and_declared_extensions_reach_the_executor() {
    let mut required = AgentExtension::new("urn:required");
    required.required = true;
    let card = card().with_extension(required).with_extension(AgentExtension::new("urn:unasked"));
    let tell = async |request: Request, turn: Turn| {
        let CallContext { extensions, version, headers, .. } = request.context();
        Ok(turn.reply(format!("{extensions:?} {version} {:?}", headers["x-mine"].to_str()?)))
    };
    let server = serve(Server::new(card, tell)).await;
    on_every_wire(async |wire| {
        let refused = wire.client(&server).await.send("hi").await;
        assert_eq!(kind(refused), ErrorKind::ExtensionSupportRequired);
        let client = wire.builder().extension("urn:unknown").extension("urn:required");
        let client = client.header("x-mine", "yes").connect(server.url()).await.unwrap();
        let streamed = client.stream("hi").await.unwrap().finish().await;
        for reply in [client.send("hi").await, streamed] {
            assert_eq!(
                reply.unwrap().text(),
                format!(r#"["urn:required"] {} "yes""#, wire.version)
            );
        }
        for call in [Call::SendMessage("hi".into()), Call::SendStreamingMessage("hi".into())] {
            assert_eq!(client.call(call).await.unwrap().meta.extensions, ["urn:required"]);
        }
    })
    .await;
}
