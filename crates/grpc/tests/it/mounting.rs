//! The services in a user's own servers, behind TLS, and beside health and reflection.

use std::net::SocketAddr;
use std::sync::Arc;

use a2akit_core::*;
use a2akit_grpc::{GrpcServer, GrpcTransport};
use futures_util::stream;
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::service::TowerToHyperService;
use rustls::pki_types::PrivatePkcs8KeyDer;
use tonic::transport::{Channel, Server, server::TcpIncoming};
use tonic_health::pb::health_check_response::ServingStatus;
use tonic_health::pb::{HealthCheckRequest, health_client::HealthClient};

use crate::support::*;

async fn greet(agent: GrpcTransport) -> Result<String> {
    Ok(agent.send_message(CallContext::default(), "hi".into()).await?.value.text())
}

async fn channel(address: SocketAddr) -> Channel {
    Channel::from_shared(format!("http://{address}")).unwrap().connect().await.unwrap()
}

#[tokio::test]
async fn in_a_tonic_server_beside_another_service() {
    let (listener, address) = listen().await;
    let grpc = GrpcServer::new(Scripted::echo());
    let server = Server::builder()
        .add_service(tonic_health::server::health_reporter().1)
        .add_service(grpc.v1_0())
        .add_service(grpc.v0_3());
    tokio::spawn(server.serve_with_incoming(TcpIncoming::from(listener)));
    for version in Version::ALL {
        assert_eq!(greet(client(address, *version)).await.unwrap(), "hi");
    }
    HealthClient::new(channel(address).await).check(HealthCheckRequest::default()).await.unwrap();
}

#[tokio::test]
async fn in_an_axum_router_under_a_prefix() {
    let grpc = GrpcServer::new(Scripted::echo());
    let router = axum::Router::new()
        .nest("/all", grpc.router())
        .route_service("/one/lf.a2a.v1.A2AService/{method}", grpc.v1_0());
    let address = serve(router).await;
    for prefix in ["all", "one/"] {
        let agent = client(format!("http://{address}/{prefix}"), Version::V1_0);
        assert_eq!(greet(agent).await.unwrap(), "hi");
    }
    let error = greet(client(address, Version::V1_0)).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::MethodNotFound);
}

#[tokio::test]
async fn behind_tls_only_a_trusted_certificate_is_accepted() {
    let issued = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let key = PrivatePkcs8KeyDer::from(issued.signing_key.serialize_der());
    let config = rustls::ServerConfig::builder_with_provider(
        rustls::crypto::aws_lc_rs::default_provider().into(),
    );
    let config = config.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    let mut config = config.with_single_cert(vec![issued.cert.der().clone()], key.into()).unwrap();
    config.alpn_protocols = vec![b"h2".to_vec()];
    let acceptor = tokio_rustls::TlsAcceptor::from(Arc::new(config));
    let (listener, address) = listen().await;
    tokio::spawn(async move {
        let service = TowerToHyperService::new(GrpcServer::new(Scripted::echo()).v1_0());
        let http = hyper_util::server::conn::auto::Builder::new(TokioExecutor::new());
        while let Ok((tcp, _)) = listener.accept().await {
            if let Ok(tls) = acceptor.accept(tcp).await {
                assert_eq!(tls.get_ref().1.alpn_protocol(), Some(&b"h2"[..]));
                _ = http.serve_connection(TokioIo::new(tls), service.clone()).await;
            }
        }
    });

    let untrusting = client(format!("https://{address}"), Version::V1_0);
    let error = greet(untrusting).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unreachable);
    assert!(error.message().contains("certificate"), "{error}");

    let mut roots = rustls::RootCertStore::empty();
    roots.add(issued.cert.der().clone()).unwrap();
    let trusting =
        GrpcTransport::builder(address.to_string()).tls(trusting(roots)).build().unwrap();
    assert_eq!(greet(trusting).await.unwrap(), "hi");
}

#[tokio::test]
async fn health_follows_readiness() {
    let service = Scripted::echo();
    let address = serve(GrpcServer::new(service.clone()).router()).await;
    let mut health = HealthClient::new(channel(address).await);
    let of = |service: &str| HealthCheckRequest { service: service.into() };
    let mut watch = health.watch(of("")).await.unwrap().into_inner();
    let down = Err(Error::new(ErrorKind::Unavailable, "the store is down"));
    for (ready, status) in [(Ok(()), ServingStatus::Serving), (down, ServingStatus::NotServing)] {
        *service.ready.lock().unwrap() = ready;
        assert_eq!(watch.message().await.unwrap().unwrap().status(), status);
        for name in ["", "lf.a2a.v1.A2AService", "a2a.v1.A2AService"] {
            assert_eq!(health.check(of(name)).await.unwrap().into_inner().status(), status);
        }
    }
    assert_eq!(health.check(of("other")).await.unwrap_err().code(), tonic::Code::NotFound);
}

macro_rules! reflection_test {
    ($name:ident, $api:ident) => {
        #[tokio::test]
        async fn $name() {
            use tonic_reflection::pb::$api::{
                ServerReflectionRequest, server_reflection_client::ServerReflectionClient,
                server_reflection_request::MessageRequest,
                server_reflection_response::MessageResponse,
            };
            let address = serve(GrpcServer::new(Scripted::echo()).router()).await;
            let questions = [
                MessageRequest::ListServices(String::new()),
                MessageRequest::FileContainingSymbol("lf.a2a.v1.A2AService".into()),
            ]
            .map(|it| ServerReflectionRequest { host: String::new(), message_request: Some(it) });
            let mut reflection = ServerReflectionClient::new(channel(address).await);
            let answers = reflection.server_reflection_info(stream::iter(questions)).await;
            let mut answers = answers.unwrap().into_inner();
            let mut next = async || answers.message().await.unwrap().unwrap().message_response;

            let Some(MessageResponse::ListServicesResponse(list)) = next().await else { panic!() };
            for name in ["lf.a2a.v1.A2AService", "a2a.v1.A2AService", "grpc.health.v1.Health"] {
                assert!(list.service.iter().any(|service| service.name == name), "{name}");
            }
            let Some(MessageResponse::FileDescriptorResponse(files)) = next().await else {
                panic!()
            };
            let expected = POOL.get_file_by_name("lf/a2a/v1/a2a.proto").unwrap();
            let served = prost::Message::decode(files.file_descriptor_proto[0].as_slice());
            assert!(served.as_ref() == Ok(expected.file_descriptor_proto()));
        }
    };
}

reflection_test!(reflection_v1_describes_the_services, v1);
reflection_test!(reflection_v1alpha_describes_the_services, v1alpha);
