//! What gRPC calls are charged.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use a2akit_core::{
    A2aService, AgentCard, Answer, Budget, Call, CallContext, Error, Reply, Result, Weight,
    async_trait,
};
use a2akit_grpc::GrpcServer;
use axum::Extension;
use http_body_util::BodyExt;
use serde_json::json;
use tonic::Code;
use tower::ServiceExt;

use crate::support::{SEND, Scripted, frame, protobuf, raw, request};

#[tokio::test]
async fn a_request_is_charged_about_what_it_weighs() {
    let budget = Budget::default();
    let seen = budget.clone();
    let service = Scripted::new(move |call| {
        let (charged, weight) = (seen.used(), call.weight());
        assert!(charged <= 3 * weight && weight <= 2 * charged, "{charged} for {weight}");
        Err(Error::task_not_found("any"))
    });
    let router = GrpcServer::new(service).router().layer(Extension(budget));
    let wide: serde_json::Map<_, _> = (0..1000).map(|n| (n.to_string(), json!(n))).collect();
    for parts in [
        json!([{"text": "x".repeat(100_000)}]),
        json!([{"raw": "AAAA".repeat(30_000)}]),
        json!(vec![json!({"text": "x"}); 1000]),
        json!([{"data": vec![json!({"a": 1}); 1000]}]),
        json!([{"data": vec![json!([1, "a", null]); 1000]}]),
        json!([{"data": vec![0; 1000]}]),
        json!([{"data": wide}]),
    ] {
        let send = protobuf("lf.a2a.v1.SendMessageRequest", json!({"message": {"parts": parts}}));
        assert_eq!(raw(&router, request(SEND, frame(&send))).await.1.code(), Code::NotFound);
    }
}

/// Counts how often it is asked whether it is ready.
#[derive(Default)]
struct Probed(AtomicUsize);

#[async_trait]
impl A2aService for Probed {
    async fn call(&self, _: CallContext, _: Call) -> Result<Reply<Answer>> {
        Err(Error::task_not_found("any"))
    }

    async fn card(&self, _: CallContext) -> Result<Reply<AgentCard>> {
        Ok(Reply::new(AgentCard::default()))
    }

    async fn ready(&self) -> Result<()> {
        self.0.fetch_add(1, Ordering::Relaxed);
        Ok(())
    }
}

#[tokio::test(start_paused = true)]
async fn health_watches_are_charged_and_share_one_probe() {
    let service = Arc::new(Probed::default());
    let budget = Budget::new(1 << 20);
    let router = GrpcServer::new(service.clone()).router().layer(Extension(budget.clone()));
    let mut watches = Vec::new();
    let refusal = loop {
        let watch = request("/grpc.health.v1.Health/Watch", frame(b""));
        let mut response = router.clone().oneshot(watch).await.unwrap();
        if response.body_mut().frame().await.is_none() || watches.len() > 100 {
            break response;
        }
        watches.push(response);
    };
    assert_eq!(refusal.headers()["grpc-status"], "8");
    assert!(watches.len() > 10);
    assert_eq!(service.0.load(Ordering::Relaxed), 1);
    drop(watches);
    assert_eq!(budget.used(), 0);
}
