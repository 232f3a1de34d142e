//! gRPC health checking, answered from [`A2aService::ready`].

use std::sync::Arc;
use std::time::Duration;

use a2akit_core::A2aService;
use futures_util::stream::{self, BoxStream};
use tokio::sync::Mutex;
use tokio::time::Instant;
use tonic::{Request, Response, Status};
use tonic_health::pb::health_check_response::ServingStatus;
use tonic_health::pb::health_server::Health;
use tonic_health::pb::{HealthCheckRequest, HealthCheckResponse};

use crate::codec::{V0_3, V1_0};

/// How often a watch asks the service again.
const WATCH_INTERVAL: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub(super) struct Readiness {
    service: Arc<dyn A2aService>,
    /// The last answer that a watch got, and when.
    watched: Arc<Mutex<Option<(Instant, ServingStatus)>>>,
}

impl Readiness {
    pub(super) fn new(service: Arc<dyn A2aService>) -> Self {
        Self { service, watched: Arc::default() }
    }

    async fn status(&self) -> ServingStatus {
        match self.service.ready().await {
            Ok(()) => ServingStatus::Serving,
            Err(_) => ServingStatus::NotServing,
        }
    }

    /// Anyone may open thousands of watches, and asking may cost a query, so they share each answer.
    async fn recent_status(&self) -> ServingStatus {
        let mut watched = self.watched.lock().await;
        if let Some((_, status)) = watched.filter(|(at, _)| at.elapsed() < WATCH_INTERVAL) {
            return status;
        }
        let status = self.status().await;
        *watched = Some((Instant::now(), status));
        status
    }
}

fn is_known(service: &str) -> bool {
    matches!(service, "" | V1_0::SERVICE | V0_3::SERVICE)
}

#[async_trait::async_trait]
impl Health for Readiness {
    type WatchStream = BoxStream<'static, Result<HealthCheckResponse, Status>>;

    async fn check(
        &self,
        request: Request<HealthCheckRequest>,
    ) -> Result<Response<HealthCheckResponse>, Status> {
        if !is_known(&request.get_ref().service) {
            return Err(Status::not_found("no such gRPC service"));
        }
        Ok(Response::new(HealthCheckResponse { status: self.status().await.into() }))
    }

    async fn watch(
        &self,
        request: Request<HealthCheckRequest>,
    ) -> Result<Response<Self::WatchStream>, Status> {
        let is_known = is_known(&request.get_ref().service);
        let changes = stream::unfold((self.clone(), None), move |(readiness, told)| async move {
            loop {
                let status = if is_known {
                    readiness.recent_status().await
                } else {
                    ServingStatus::ServiceUnknown
                };
                if told != Some(status) {
                    let response = HealthCheckResponse { status: status.into() };
                    return Some((Ok(response), (readiness, Some(status))));
                }
                tokio::time::sleep(WATCH_INTERVAL).await;
            }
        });
        Ok(Response::new(Box::pin(changes)))
    }
}
