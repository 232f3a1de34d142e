//! The receiving end of push notifications, and where the sending end may go.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use a2akit::prelude::*;
use a2akit::{AuthenticationInfo, Settings, TaskPushNotificationConfig};
use axum::Router;
use tokio::sync::mpsc;

use super::{http, kind, site};
use crate::support::{card, on_every_wire, script, serve, soon, task};

fn pushing_to_loopback() -> Server {
    let mut settings = Settings::default();
    settings.allowed_webhook_hosts.push("127.0.0.1".parse().unwrap());
    Server::new(card(), script).settings(settings)
}

#[tokio::test]
async fn the_receiver_yields_events_and_loses_none_that_it_failed_on() {
    let server = serve(pushing_to_loopback()).await;
    on_every_wire(async |wire| {
        let ((sender, mut events), tries) =
            (mpsc::unbounded_channel(), Arc::new(AtomicUsize::new(0)));
        let handle = async move |event: Event| match event.state() {
            Some(TaskState::Canceled) if tries.fetch_add(1, Ordering::SeqCst) == 0 => {
                Err("busy".into())
            }
            _ => Ok(sender.send(event)?),
        };
        let url = site(|_| Router::new().route("/", a2akit::webhook("s3cret", handle))).await;
        let client = wire.client(&server).await;
        let paused = task(client.send("ask").await);
        let mut config = TaskPushNotificationConfig::new(url);
        match wire.binding {
            a2akit::Binding::Rest => {
                config.authentication = Some(AuthenticationInfo::new("Bearer", "s3cret"))
            }
            _ => config.token = Some("s3cret".into()),
        }
        client.create_push_config(&paused.id, config).await.unwrap();
        client.cancel(&paused.id).await.unwrap();
        let event = events.recv().await.unwrap();
        assert_eq!(
            (event.task_id(), event.state()),
            (Some(&*paused.id), Some(TaskState::Canceled))
        );
    })
    .await;
}

#[tokio::test]
async fn the_receiver_refuses_a_wrong_token_and_a_wrong_body() {
    let url = site(|_| Router::new().route("/", a2akit::webhook("s3cret", async |_| Ok(())))).await;
    let event = r#"{"task":{"id":"t"}}"#;
    for (token, body, status) in
        [("", event, 401), ("wrong", event, 401), ("s3cret", "{}", 400), ("s3cret", event, 204)]
    {
        let request = http().post(&url).header("x-a2a-notification-token", token).body(body);
        assert_eq!(request.send().await.unwrap().status(), status, "{token} {body}");
    }
}

#[tokio::test]
async fn a_private_address_is_refused_and_a_redirect_is_not_followed() {
    let (sender, mut paths) = mpsc::unbounded_channel();
    let redirect = async move |uri: http::Uri| {
        _ = sender.send(uri.path().to_owned());
        axum::response::Redirect::temporary("/elsewhere")
    };
    let url = site(|_| Router::new().fallback(redirect)).await;
    let strict = serve(Server::new(card(), script)).await;
    on_every_wire(async |wire| {
        let client = wire.client(&strict).await;
        let paused = task(client.send("ask").await);
        for url in [url.clone(), url.replace("127.0.0.1", "localhost")] {
            let created =
                client.create_push_config(&paused.id, TaskPushNotificationConfig::new(url));
            assert_eq!(kind(created.await), Some(ErrorKind::InvalidParams));
        }
    })
    .await;

    let server = serve(pushing_to_loopback()).await;
    let client = Client::connect(server.url()).await.unwrap();
    let paused = task(client.send("ask").await);
    client.create_push_config(&paused.id, TaskPushNotificationConfig::new(url)).await.unwrap();
    client.cancel(&paused.id).await.unwrap();
    // The second is the next attempt, so the first has ended.
    for _ in 0..2 {
        assert_eq!(soon(paths.recv()).await.unwrap(), "/");
    }
}
