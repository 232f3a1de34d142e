//! The floor of a paced stream: axum writes each chunk into fixed text, and keeps nothing.

use std::convert::Infallible;

use a2akit_bench::{Behaviour, paced_chunks, serve_axum};
use axum::body::Body;
use axum::http::StatusCode;
use axum::routing::post;
use futures::stream::{self, StreamExt};

/// As long as the ids in a2akit's events.
const ID: &str = "00000000-0000-0000-0000-000000000000";

async fn answer(request: String) -> Result<Body, StatusCode> {
    let paced = request.split('"').find_map(|text| match Behaviour::pick(text) {
        Behaviour::Paced(count, gap) => Some(paced_chunks(count, gap)),
        _ => None,
    });
    let chunks = paced.ok_or(StatusCode::BAD_REQUEST)?.map(|(_, text)| {
        let parts = format!(r#"[{{"text":"{}\n"}}]"#, text.trim_end());
        event("artifactUpdate", &format!(r#""artifact":{{"artifactId":"{ID}","parts":{parts}}}"#))
    });
    let completed = event("statusUpdate", r#""status":{"state":"TASK_STATE_COMPLETED"}"#);
    Ok(Body::from_stream(chunks.chain(stream::iter([completed])).map(Ok::<_, Infallible>)))
}

fn event(kind: &str, member: &str) -> String {
    let update = format!(r#"{{"taskId":"{ID}","contextId":"{ID}",{member}}}"#);
    format!("data: {{\"jsonrpc\":\"2.0\",\"id\":1,\"result\":{{\"{kind}\":{update}}}}}\n\n")
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    serve_axum(axum::Router::new().fallback(post(answer))).await
}
