//! The engine in a user's own server, behind a gateway, and shutting down.

use std::sync::Arc;
use std::time::Duration;

use a2akit::grpc::GrpcServer;
use a2akit::prelude::*;
use a2akit::{A2aService, AgentInterface, Binding, Engine, Limits, jsonrpc, rest};
use axum::Router;
use axum::routing::get;
use tonic::transport::server::TcpIncoming;

use crate::support::*;

fn engine() -> Arc<dyn A2aService> {
    Arc::new(Engine::new(Agent::new(card(), script)))
}

fn client_at(url: String, wire: Wire) -> Client {
    let mut card = card();
    card.capabilities.streaming = Some(true);
    card.supported_interfaces = vec![AgentInterface::new(url, wire.binding, wire.version)];
    wire.builder().with_card(card).unwrap()
}

async fn works(client: Client) {
    let streamed = task(client.stream("count 3").await.unwrap().finish().await);
    assert_eq!(client.get_task(&streamed.id).await.unwrap().text(), "012");
}

#[tokio::test]
async fn each_binding_is_mounted_alone_under_a_prefix_in_axum() {
    on_every_wire(async |wire| {
        let binding = match wire.binding {
            Binding::JsonRpc => jsonrpc::router(engine(), Limits::default()),
            Binding::Rest => rest::router(engine(), Limits::default(), Default::default()),
            _ => GrpcServer::new(engine()).router(),
        };
        let site = Router::new().route("/", get(async || "home")).nest("/my/agent", binding);
        let (listener, url) = listen().await;
        tokio::spawn(axum::serve(listener, site).into_future());
        works(client_at(format!("{url}/my/agent"), wire)).await;
    })
    .await;
}

#[tokio::test]
async fn grpc_is_mounted_in_tonic() {
    let (grpc, (listener, url)) = (GrpcServer::new(engine()), listen().await);
    let server =
        tonic::transport::Server::builder().add_service(grpc.v1_0()).add_service(grpc.v0_3());
    tokio::spawn(server.serve_with_incoming(TcpIncoming::from(listener)));
    for wire in Wire::all().filter(|wire| wire.binding == Binding::Grpc) {
        soon(works(client_at(url.clone(), wire))).await;
    }
}

#[tokio::test]
async fn every_url_in_the_card_works_under_a_prefix() {
    for told in [false, true] {
        let (listener, url) = listen().await;
        let (url, server) = (format!("{url}/agent"), Server::new(card(), script));
        let app = if told { server.public_url(&url) } else { server }.build().unwrap();
        // Told its URL, it sees no trace of the prefix, as behind a proxy that strips it.
        let strip = move |mut request: axum::extract::Request| async move {
            if told {
                request.extensions_mut().clear();
            }
            request
        };
        let agent = app.router().layer(axum::middleware::map_request(strip));
        tokio::spawn(
            axum::serve(listener, Router::new().nest_service("/agent", agent)).into_future(),
        );
        let interfaces = Client::connect(&url).await.unwrap().card().supported_interfaces.clone();
        assert_eq!(interfaces.len(), 4, "two HTTP bindings in two versions");
        for it in interfaces {
            let wire = Wire { binding: it.binding().unwrap(), version: it.version().unwrap() };
            soon(works(wire.builder().connect(&url).await.unwrap())).await;
        }
    }
}

#[tokio::test]
async fn a_client_behind_the_server_is_a_gateway_between_any_two_wires() {
    let agent = serve(Server::new(card(), script)).await;
    on_every_wire(async |behind| {
        let gateway = serve(Server::for_service(behind.client(&agent).await.service())).await;
        for wire in Wire::all() {
            works(wire.client(&gateway).await).await;
        }
    })
    .await;
}

#[tokio::test]
async fn a_shutdown_lets_a_turn_finish_and_its_stream_end() {
    let wind_up = async |_: Request, turn: Turn| {
        let work = turn.start().await?;
        work.draining().await;
        tokio::time::sleep(Duration::from_millis(100)).await;
        Ok(work.complete_with("in time"))
    };
    on_every_wire(async |wire| {
        let server = serve(Server::new(card(), wind_up)).await;
        let client = wire.builder().retries(0).connect(server.url()).await.unwrap();
        let stream = client.stream("go").await.unwrap();
        let (done, ()) = tokio::join!(stream.finish(), server.shutdown());
        assert_eq!(done.unwrap().text(), "in time");
        assert!(client.send("late").await.is_err());
    })
    .await;
}

#[tokio::test]
async fn a_shutdown_is_bounded_whatever_is_still_open() {
    on_every_wire(async |wire| {
        let server = serve(Server::new(card(), script).drain(Duration::from_millis(50))).await;
        let client = wire.client(&server).await;
        let endless = client.stream("hold").await.unwrap();
        let _unread = client.subscribe(&task(client.send("ask").await).id).await.unwrap();
        let _silent = tokio::net::TcpStream::connect(server.address()).await.unwrap();
        let (failed, ()) = tokio::join!(endless.finish(), server.shutdown());
        assert_eq!(task(failed).status.state, TaskState::Failed);
    })
    .await;
}

#[tokio::test]
async fn the_manuals_order_of_shutdown_ends_with_a_subscriber_of_a_paused_task() {
    let app = Server::new(card(), script).build().unwrap();
    let engine = app.engine().unwrap().clone();
    let (listener, url) = listen().await;
    let (signal, signaled) = tokio::sync::oneshot::channel::<()>();
    let serving = axum::serve(listener, app.router()).with_graceful_shutdown(async move {
        _ = signaled.await;
        engine.shutdown(Duration::from_secs(20)).await;
    });
    let serving = tokio::spawn(serving.into_future());
    let client = Client::builder().binding(Binding::JsonRpc).connect(&url).await.unwrap();
    let paused = task(client.send("ask").await);
    let mut subscription = client.subscribe(&paused.id).await.unwrap();
    subscription.next().await.unwrap().unwrap();

    signal.send(()).unwrap();
    soon(serving).await.unwrap().unwrap();
}

/// On several threads, since the executor blocks one.
#[tokio::test(flavor = "multi_thread", worker_threads = 3)]
async fn a_sender_hears_of_a_task_whose_executor_computes_and_can_cancel_it() {
    let (release, released) = std::sync::mpsc::channel::<()>();
    let released = Arc::new(parking_lot::Mutex::new(released));
    let computing = move |_: Request, turn: Turn| async move {
        let work = turn.start().await?;
        released.lock().recv()?;
        loop {
            std::thread::sleep(Duration::from_millis(2));
            work.status("still computing").await?;
        }
    };
    let server = serve(Server::new(card(), computing)).await;
    for wire in Wire::all() {
        let client = wire.client(&server).await;
        let id = task(soon(client.submit("go")).await).id;
        assert_eq!(client.get_task(&id).await.unwrap().status.state, TaskState::Working);
        client.cancel(&id).await.unwrap();
        release.send(()).unwrap();
        eventually(async || server.engine().unwrap().running() == 0).await;
    }
}
