//! Every operation, binding and version, against every kind of outsider.

use a2akit::prelude::*;
use a2akit::*;

use super::{client_of, http, json_of, kind, scripted};
use crate::support::{Wire, on_every_wire, serve, task};

/// A call that acts on the task, or lists it.
fn call_on(operation: Operation, id: &str, hook: &str) -> Call {
    let follow_up = || Message::user("hello").with_task_id(id).into();
    match operation {
        Operation::SendMessage => Call::SendMessage(follow_up()),
        Operation::SendStreamingMessage => Call::SendStreamingMessage(follow_up()),
        Operation::GetTask => Call::GetTask(id.into()),
        Operation::ListTasks => Call::ListTasks(Default::default()),
        Operation::CancelTask => Call::CancelTask(CancelTaskRequest::new(id)),
        Operation::SubscribeToTask => Call::SubscribeToTask(SubscribeToTaskRequest::new(id)),
        Operation::CreateTaskPushNotificationConfig => {
            let mut config = TaskPushNotificationConfig::new(hook);
            (config.task_id, config.id) = (id.into(), "second".into());
            Call::CreateTaskPushNotificationConfig(config)
        }
        Operation::GetTaskPushNotificationConfig => Call::GetTaskPushNotificationConfig(
            GetTaskPushNotificationConfigRequest::new(id, "first"),
        ),
        Operation::ListTaskPushNotificationConfigs => {
            Call::ListTaskPushNotificationConfigs(ListTaskPushNotificationConfigsRequest::new(id))
        }
        Operation::DeleteTaskPushNotificationConfig => {
            let request = DeleteTaskPushNotificationConfigRequest::new(id, "first");
            Call::DeleteTaskPushNotificationConfig(request)
        }
        Operation::GetExtendedAgentCard => Call::GetExtendedAgentCard(Default::default()),
        other => panic!("{other} is missing from this test"),
    }
}

/// What the caller learns, with the task's id taken out.
async fn outcome(client: &Client, operation: Operation, id: &str, hook: &str) -> String {
    match client.call(call_on(operation, id, hook)).await.map(|reply| reply.value) {
        Ok(Answer::Tasks(page)) => format!("{} of {} tasks", page.tasks.len(), page.total_size),
        Ok(Answer::Card(card)) => card.description,
        Ok(_) => "done".into(),
        Err(error) => {
            let challenge = error.meta().headers.contains_key("www-authenticate");
            let said = error.message().replace(id, "ID");
            format!("{:?}, challenge {challenge}: {said}", error.kind())
        }
    }
}

#[tokio::test]
async fn no_outsider_sees_or_changes_a_task() {
    let hook = super::site(|_| axum::Router::new().fallback(async || ())).await;
    on_every_wire(async |wire| {
        // 0.3 gRPC serves only the default tenant, so there the owner lives in a named one.
        let no_tenants = (wire.binding, wire.version) == (Binding::Grpc, Version::V0_3);
        let tenants = TenantMap::new();
        for (tenant, callers) in [("", ["alice", "bob"]), ("acme", ["alice", "carol"])] {
            let agent = scripted(&callers).extended_card(move |mut card, caller| {
                card.description = format!("for {} of {tenant:?}", caller.subject);
                card
            });
            tenants.insert(tenant, agent).unwrap();
        }
        let mut settings = Settings::default();
        settings.allowed_webhook_hosts.push("127.0.0.1".parse().unwrap());
        let server = serve(Server::host(tenants).settings(settings)).await;
        let connect = async |wire: Wire, tenant: &str, token: &str| {
            let builder = wire.builder().tenant(tenant);
            let builder = if token.is_empty() { builder } else { builder.bearer(token) };
            builder.connect(server.url()).await.unwrap()
        };
        let any_wire = Wire::all().next().unwrap();

        // Only 1.0 is sure to have a method for listing tasks.
        let offered =
            |it: &&Operation| **it != Operation::ListTasks || wire.version != Version::V0_3;
        for &operation in Operation::ALL.iter().filter(offered) {
            for (home, neighbour, away, stranger) in
                [("", "bob", "acme", "carol"), ("acme", "carol", "", "bob")]
            {
                let keeper = connect(any_wire, home, "alice-token").await;
                let owned = task(keeper.send("ask").await);
                let mut config = TaskPushNotificationConfig::new(&hook);
                config.id = "first".into();
                let config = keeper.create_push_config(&owned.id, config).await.unwrap();

                let outsiders = [
                    ("no credentials", home, String::new(), None),
                    ("bad credentials", home, "wrong".into(), None),
                    ("another tenant's credentials", home, format!("{stranger}-token"), None),
                    ("another caller", home, format!("{neighbour}-token"), Some(neighbour)),
                    ("the same name in another tenant", away, "alice-token".into(), Some("alice")),
                ];
                for (who, tenant, token, admitted) in outsiders {
                    if no_tenants && !tenant.is_empty() {
                        continue;
                    }
                    let client = connect(wire, tenant, &token).await;
                    let seen = outcome(&client, operation, &owned.id, &hook).await;
                    let expected = match (admitted, operation) {
                        (None, _) => "Unauthenticated, challenge true".into(),
                        (Some(name), Operation::GetExtendedAgentCard) => {
                            format!("for {name} of {tenant:?}")
                        }
                        // Alice has tasks of her own in the other tenant.
                        (Some("alice"), Operation::ListTasks) => {
                            let page = client.list_tasks(Default::default()).await.unwrap();
                            assert!(page.tasks.iter().all(|task| task.id != owned.id));
                            continue;
                        }
                        (_, Operation::ListTasks) => "0 of 0 tasks".into(),
                        _ => "TaskNotFound".to_owned(),
                    };
                    assert!(seen.starts_with(&expected), "{operation} in {home:?}, {who}: {seen}");
                    let of_none = outcome(&client, operation, &new_id(), &hook).await;
                    assert_eq!(seen, of_none, "{operation} in {home:?}, {who}");
                }
                assert_eq!(keeper.get_task(&owned.id).await.unwrap(), owned);
                assert_eq!(keeper.list_push_configs(&owned.id).await.unwrap(), [config]);

                if !no_tenants || home.is_empty() {
                    let owner = connect(wire, home, "alice-token").await;
                    let seen = outcome(&owner, operation, &owned.id, &hook).await;
                    assert!(
                        !seen.contains("challenge") && !seen.starts_with("0 of"),
                        "{operation}: {seen}"
                    );
                }
            }
        }
    })
    .await;
}

#[tokio::test]
async fn a_context_and_a_reference_show_only_the_callers_own() {
    let recall = async |request: Request, turn: Turn| {
        let earlier = request.earlier_exchanges(10).await?.len();
        let referenced = request.referenced_tasks().await?.len();
        let saved = request.saved_context::<u8>().await?;
        let work = turn.start().await?;
        work.save_context(&7)?;
        Ok(work.complete_with(format!("{earlier} {referenced} {saved:?}")))
    };
    let agent =
        Agent::new(crate::support::card(), recall).authenticator(super::tokens(&["a", "b"]));
    let server = serve(Server::host(agent)).await;
    let wire = Wire::all().next().unwrap();
    let (a, b) = (client_of("a", wire, &server).await, client_of("b", wire, &server).await);
    let first = task(a.send(Message::user("hi").with_context_id("shared")).await);
    for (client, expected) in [(b, "0 0 None"), (a, "1 1 Some(7)")] {
        let mut message = Message::user("hi").with_context_id("shared");
        message.reference_task_ids.push(first.id.clone());
        assert_eq!(task(client.send(message).await).status.message.unwrap().text(), expected);
    }
}

#[tokio::test]
async fn tenants_come_and_go_while_the_server_runs() {
    let tenants = TenantMap::new();
    let server = serve(Server::host(tenants.clone())).await;
    for wire in Wire::all().filter(|it| (it.binding, it.version) != (Binding::Grpc, Version::V0_3))
    {
        let connect = || wire.builder().tenant("acme").bearer("a-token").connect(server.url());
        assert!(connect().await.is_err());
        tenants.insert("acme", scripted(&["a"])).unwrap();
        let client = connect().await.unwrap();
        let paused = task(client.send("ask").await);
        tenants.remove("acme").unwrap();
        assert!(client.get_task(&paused.id).await.is_err());
        tenants.insert("acme", scripted(&["a"])).unwrap();
        assert_eq!(client.get_task(&paused.id).await.unwrap(), paused);
        tenants.remove("acme");
    }
    for name in ["tasks", "v1", "a/b", "..", ".well-known", "a b"] {
        assert_eq!(kind(tenants.insert(name, scripted(&[]))), Some(ErrorKind::InvalidParams));
    }
}

#[tokio::test]
async fn the_body_cannot_name_another_tenant_than_the_path() {
    let tenants = TenantMap::new();
    tenants.insert("open", Agent::new(crate::support::card(), crate::support::script)).unwrap();
    tenants.insert("closed", scripted(&["a"])).unwrap();
    let server = serve(Server::host(tenants)).await;
    let body = r#"{"jsonrpc":"2.0","id":1,"method":"ListTasks","params":{"tenant":"closed"}}"#;
    for (path, code) in [("open/", -32602), ("", -32000)] {
        let answer = json_of(http().post(format!("{}/{path}", server.url())).body(body)).await;
        assert_eq!(answer["error"]["code"], code, "{answer}");
    }
}
