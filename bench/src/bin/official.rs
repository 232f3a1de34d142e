//! The behaviours on the official Rust SDK.
//!
//! Usage: `official jsonrpc|rest|grpc`

use std::sync::Arc;

use a2a::*;
use a2a_grpc_pb::proto::a2a_service_server::A2aServiceServer;
use a2akit_bench::{Behaviour, chunk, listen, paced_chunks, serve_axum};
use futures::stream::{self, BoxStream, StreamExt};
use tonic::transport::server::TcpIncoming;

type Events = BoxStream<'static, Result<StreamResponse, A2AError>>;

#[derive(Clone)]
struct Ids {
    task_id: TaskId,
    context_id: String,
}

impl Ids {
    fn status(self, state: TaskState) -> StreamResponse {
        let Self { task_id, context_id } = self;
        let status = TaskStatus { state, message: None, timestamp: None };
        let update = TaskStatusUpdateEvent { task_id, context_id, status, metadata: None };
        StreamResponse::StatusUpdate(update)
    }

    fn artifact(self, parts: Vec<Part>, append: bool, last: bool) -> StreamResponse {
        let artifact = Artifact {
            artifact_id: "output".into(),
            name: None,
            description: None,
            parts,
            metadata: None,
            extensions: None,
        };
        StreamResponse::ArtifactUpdate(TaskArtifactUpdateEvent {
            task_id: self.task_id,
            context_id: self.context_id,
            artifact,
            append: Some(append),
            last_chunk: Some(last),
            metadata: None,
        })
    }

    fn run(self, message: Option<Message>) -> Events {
        let parts = message.map(|it| it.parts).unwrap_or_default();
        let working = self.clone().status(TaskState::Working);
        let completed = self.clone().status(TaskState::Completed);
        let rest = match Behaviour::pick(parts.first().and_then(Part::as_text).unwrap_or_default())
        {
            Behaviour::Echo => stream::iter([self.artifact(parts, false, true), completed]).boxed(),
            Behaviour::Sleep(time) => {
                stream::once(tokio::time::sleep(time)).map(move |()| completed.clone()).boxed()
            }
            Behaviour::Stream(count) => {
                let chunks = stream::iter(0..count).then(move |index| {
                    let parts = vec![Part::text(chunk(index))];
                    let event = self.clone().artifact(parts, index > 0, index + 1 == count);
                    // The SDK buffers 32 events, with no setting for more, so let its reader run.
                    async move {
                        tokio::task::yield_now().await;
                        event
                    }
                });
                chunks.chain(stream::iter([completed])).boxed()
            }
            Behaviour::Paced(count, gap) => {
                let chunks = paced_chunks(count, gap).map(move |(index, text)| {
                    self.clone().artifact(vec![Part::text(text)], index > 0, index + 1 == count)
                });
                chunks.chain(stream::iter([completed])).boxed()
            }
        };
        stream::iter([working]).chain(rest).map(Ok).boxed()
    }
}

struct Agent;

/// The two versions of the server crate have the same trait.
macro_rules! handler {
    ($name:ident, $server:ident) => {
        impl $server::AgentExecutor for Agent {
            fn execute(&self, context: $server::ExecutorContext) -> Events {
                Ids { task_id: context.task_id, context_id: context.context_id }
                    .run(context.message)
            }

            fn cancel(&self, context: $server::ExecutorContext) -> Events {
                let ids = Ids { task_id: context.task_id, context_id: context.context_id };
                stream::iter([Ok(ids.status(TaskState::Canceled))]).boxed()
            }
        }

        fn $name() -> Arc<$server::DefaultRequestHandler> {
            Arc::new($server::DefaultRequestHandler::new(Agent, $server::InMemoryTaskStore::new()))
        }
    };
}
handler!(http_handler, a2a_server);
handler!(grpc_handler, a2a_grpc_server);

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    match std::env::args().nth(1).as_deref() {
        Some("jsonrpc") => serve_axum(a2a_server::jsonrpc::jsonrpc_router(http_handler())).await,
        Some("rest") => serve_axum(a2a_server::rest::rest_router(http_handler())).await,
        Some("grpc") => {
            let service = A2aServiceServer::new(a2a_grpc::GrpcHandler::new(grpc_handler()));
            let incoming = TcpIncoming::from(listen().await?).with_nodelay(Some(true));
            Ok(tonic::transport::Server::builder().serve_with_incoming(service, incoming).await?)
        }
        _ => anyhow::bail!("name a binding: jsonrpc, rest or grpc"),
    }
}
