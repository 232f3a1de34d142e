//! Push configs and their delivery, to a webhook on loopback.

use a2akit::*;

use crate::receiver::Receiver;
use crate::support::*;

async fn pushing(attempts: u32) -> Running {
    let mut settings = Settings::default();
    settings.allowed_webhook_hosts = vec!["127.0.0.1".parse().unwrap()];
    settings.webhook_attempts = attempts;
    serve(Server::new(card(), script).settings(settings)).await
}

fn config(url: &str, id: &str) -> TaskPushNotificationConfig {
    let mut config = TaskPushNotificationConfig::new(url);
    (config.id, config.token) = (id.into(), Some("token".into()));
    config.authentication = Some(AuthenticationInfo::new("Bearer", "secret"));
    config
}

fn with_webhook(text: &str, url: &str) -> SendMessageRequest {
    let mut request = SendMessageRequest::from(text);
    request.configuration.task_push_notification_config = Some(config(url, "inline"));
    request
}

#[tokio::test]
async fn configs_are_created_read_listed_and_deleted() {
    let server = pushing(9).await;
    on_every_wire(async |wire| {
        let (client, hook) = (wire.client(&server).await, Receiver::start(0).await);
        let id = task(client.send("done already").await).id;
        for name in ["a", "b", "a"] {
            let created = client.create_push_config(&id, config(&hook.url, name)).await.unwrap();
            assert_eq!((&created.task_id, &*created.id, &created.url), (&id, name, &hook.url));
            assert_eq!(client.get_push_config(&id, name).await.unwrap(), created);
            assert_eq!(created.authentication.unwrap().credentials, None);
        }
        assert_eq!(client.list_push_configs(&id).await.unwrap().len(), 2);
        for _ in 0..2 {
            client.delete_push_config(&id, "a").await.unwrap();
        }
        assert_eq!(client.list_push_configs(&id).await.unwrap()[0].id, "b");
        assert_eq!(kind(client.get_push_config(&id, "a").await), ErrorKind::TaskNotFound);
        let orphan = client.create_push_config("missing", config(&hook.url, "a")).await;
        assert_eq!(kind(orphan), ErrorKind::TaskNotFound);
    })
    .await;
}

#[tokio::test]
async fn every_update_arrives_in_order_with_its_credentials_through_failures() {
    let server = pushing(9).await;
    for &binding in Binding::ALL {
        let client = Wire { binding, version: Version::V1_0 }.client(&server).await;
        let mut hook = Receiver::start(2).await;
        let id = task(client.submit(with_webhook("count 100", &hook.url)).await).id;
        let (mut pushed, mut events) = (Task::default(), Vec::new());
        while !pushed.status.state.is_terminal() {
            let (headers, body) = hook.next().await;
            assert_eq!(headers["authorization"], "Bearer secret");
            assert_eq!(headers["x-a2a-notification-token"], "token");
            events.push(serde_json::from_value::<Event>(body).unwrap());
            apply(&mut pushed, events.last().unwrap()).unwrap();
        }
        assert!(events[0] == events[2] && events[2] != events[3], "the first is tried three times");
        assert_eq!(pushed.text(), counted(100));
        assert_eq!(pushed, client.get_task(&id).await.unwrap());
    }
}

#[tokio::test]
async fn a_0_3_webhook_gets_the_whole_task_for_each_status_and_not_for_each_chunk() {
    let server = pushing(9).await;
    for &binding in Binding::ALL {
        let client = Wire { binding, version: Version::V0_3 }.client(&server).await;
        let mut hook = Receiver::start(0).await;
        let id = task(client.send(with_webhook("count 50 1", &hook.url)).await).id;
        // SUBMITTED, WORKING and COMPLETED.
        let [.., (headers, last)] = [hook.next().await, hook.next().await, hook.next().await];
        assert_eq!(headers["authorization"], "Bearer secret");
        assert_eq!(
            [&last["kind"], &last["id"], &last["status"]["state"]],
            ["task", &id, "completed"]
        );
        assert_eq!(last["artifacts"][0]["parts"].as_array().unwrap().len(), 50);
    }
}

#[tokio::test]
async fn a_later_config_starts_at_the_head_and_a_deleted_one_hears_nothing() {
    let server = pushing(9).await;
    let client = Client::connect(server.url()).await.unwrap();
    let (mut kept, deleted) = (Receiver::start(0).await, Receiver::start(0).await);
    let id = task(client.send("ask").await).id;
    client.create_push_config(&id, config(&deleted.url, "a")).await.unwrap();
    client.create_push_config(&id, config(&kept.url, "b")).await.unwrap();
    client.delete_push_config(&id, "a").await.unwrap();
    client.cancel(&id).await.unwrap();
    assert_eq!(kept.next().await.1["statusUpdate"]["status"]["state"], "TASK_STATE_CANCELED");
    server.shutdown().await;
    assert!(kept.is_empty() && deleted.is_empty());
}

#[tokio::test]
async fn a_webhook_that_was_given_up_still_hears_later_updates() {
    let server = pushing(1).await;
    let (client, mut hook) =
        (Client::connect(server.url()).await.unwrap(), Receiver::start(1).await);
    let id = task(client.send(with_webhook("ask", &hook.url)).await).id;
    assert_eq!(hook.next().await.1["task"]["id"], id);
    // Time for the failure to be seen: until then, a new update counts as pending.
    tokio::time::sleep(std::time::Duration::from_secs(1)).await;
    client.cancel(&id).await.unwrap();
    assert_eq!(hook.next().await.1["statusUpdate"]["status"]["state"], "TASK_STATE_CANCELED");
}

#[tokio::test]
async fn a_private_webhook_is_refused_unless_it_is_allowed() {
    let (server, hook) = (serve(Server::new(card(), script)).await, Receiver::start(0).await);
    on_every_wire(async |wire| {
        let client = wire.client(&server).await;
        let id = task(client.send("ask").await).id;
        for url in [hook.url.clone(), hook.url.replace("127.0.0.1", "localhost")] {
            assert_eq!(kind(client.send(with_webhook("hi", &url)).await), ErrorKind::InvalidParams);
            let created = client.create_push_config(&id, config(&url, "a")).await;
            assert_eq!(kind(created), ErrorKind::InvalidParams);
        }
        client.cancel(&id).await.unwrap();
    })
    .await;
    server.shutdown().await;
    assert!(hook.is_empty());
}
