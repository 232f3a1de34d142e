//! The behaviours on a2a-protocol-sdk.
//!
//! Usage: `protocol jsonrpc|rest|grpc memory|sqlite:PATH|postgres://… [QUEUE_CAPACITY]`

use std::future::pending;
use std::sync::Arc;

use a2a_protocol_server::executor_helpers::EventEmitter;
use a2a_protocol_server::{
    GrpcConfig, GrpcDispatcher, HandlerLimits, JsonRpcDispatcher, PostgresTaskStore,
    RequestHandler, RequestHandlerBuilder, RestDispatcher, Server, SqliteTaskStore, agent_executor,
};
use a2a_protocol_types::{Part, TaskState};
use a2akit_bench::{Behaviour, chunk, listen, paced_chunks};
use anyhow::{Context, bail};
use futures::StreamExt;
use sqlx::sqlite::{SqliteConnectOptions, SqlitePoolOptions};
use tonic::transport::server::TcpIncoming;

struct Agent;

agent_executor!(Agent, |context, queue| async {
    let (emit, parts) = (EventEmitter::new(context, queue), &context.message.parts);
    emit.status(TaskState::Working).await?;
    match Behaviour::pick(parts.first().and_then(Part::text_content).unwrap_or_default()) {
        Behaviour::Echo => emit.artifact("output", parts.clone(), None, Some(true)).await?,
        Behaviour::Sleep(time) => tokio::time::sleep(time).await,
        Behaviour::Stream(count) => {
            for index in 0..count {
                let parts = vec![Part::text(chunk(index))];
                emit.artifact("output", parts, Some(index > 0), Some(index + 1 == count)).await?;
            }
        }
        Behaviour::Paced(count, gap) => {
            let mut chunks = paced_chunks(count, gap);
            while let Some((index, text)) = chunks.next().await {
                let parts = vec![Part::text(text)];
                emit.artifact("output", parts, Some(index > 0), Some(index + 1 == count)).await?;
            }
        }
    }
    emit.status(TaskState::Completed).await
});

/// The SDK's own pool, but for `synchronous`: it has NORMAL, and a2akit waits for the disk.
async fn sqlite(url: &str) -> anyhow::Result<SqliteTaskStore> {
    let options = url
        .parse::<SqliteConnectOptions>()?
        .pragma("journal_mode", "WAL")
        .pragma("busy_timeout", "5000")
        .pragma("synchronous", "FULL")
        .pragma("foreign_keys", "ON")
        .create_if_missing(true);
    let pool = SqlitePoolOptions::new().max_connections(8).connect_with(options).await?;
    Ok(SqliteTaskStore::from_pool(pool).await?)
}

async fn handler(store: &str, queue: Option<String>) -> anyhow::Result<RequestHandler> {
    let mut builder = RequestHandlerBuilder::new(Agent)
        .without_agent_card()
        .with_max_concurrent_streams(20_000)
        .with_handler_limits(HandlerLimits::default().with_max_parts_per_artifact(1_000_000));
    if let Some(capacity) = queue {
        builder = builder.with_event_queue_capacity(capacity.parse()?);
    }
    if store.starts_with("sqlite:") {
        builder = builder.with_task_store(sqlite(store).await?);
    } else if store != "memory" {
        builder = builder.with_task_store(PostgresTaskStore::new(store).await?);
    }
    Ok(builder.build()?)
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let mut args = std::env::args().skip(1);
    let (binding, store) = args.next().zip(args.next()).context("name a binding and a store")?;
    let handler = Arc::new(handler(&store, args.next()).await?);
    let listener = listen().await?;
    match binding.as_str() {
        "jsonrpc" => {
            let dispatcher = JsonRpcDispatcher::new(handler);
            _ = Server::from_listener(listener).serve_with_shutdown(dispatcher, pending()).await;
        }
        "rest" => {
            let dispatcher = RestDispatcher::new(handler);
            _ = Server::from_listener(listener).serve_with_shutdown(dispatcher, pending()).await;
        }
        "grpc" => {
            // The SDK's own gRPC listener leaves TCP_NODELAY off.
            let service = GrpcDispatcher::new(handler, GrpcConfig::default()).into_service();
            let incoming = TcpIncoming::from(listener).with_nodelay(Some(true));
            tonic::transport::Server::builder().serve_with_incoming(service, incoming).await?;
        }
        _ => bail!("name a binding: jsonrpc, rest or grpc"),
    }
    Ok(())
}
