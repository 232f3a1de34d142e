//! AUTH_REQUIRED in mid-task (§7.6): an agent waits for its user's consent, which comes out of band.
//!
//! This one program plays the agent, its client, and the user who follows the link.

use std::collections::HashMap;
use std::sync::Arc;

use a2akit::auth::{Keyring, Secrets};
use a2akit::prelude::*;
use a2akit::{Caller, new_id};
use axum::extract::{Path, State};
use axum::http::StatusCode;
use tokio::sync::{Mutex, oneshot};

/// The turns that wait for a token, by the unguessable id in their link.
type Waiting = Arc<Mutex<HashMap<String, oneshot::Sender<String>>>>;

async fn book(site: String, waiting: Waiting, request: Request, turn: Turn) -> Result<Outcome> {
    let work = turn.start().await?;
    let (id, (sender, token)) = (new_id(), oneshot::channel());
    waiting.lock().await.insert(id.clone(), sender);
    // The token never enters the task, whose history is stored and can be read back.
    let token =
        work.wait_for_auth(format!("Allow me into your calendar at {site}/consent/{id}"), token);
    let token = token.await;
    waiting.lock().await.remove(&id);
    if token??.is_empty() {
        return Ok(work.fail("You did not allow it."));
    }
    Ok(work.complete_with(format!("Booked {} for {}.", request.text(), request.caller().subject)))
}

/// Stands for the redirect that ends an OAuth authorization code flow.
async fn consent(waiting: State<Waiting>, Path(id): Path<String>, token: String) -> StatusCode {
    match waiting.lock().await.remove(&id).map(|turn| turn.send(token)) {
        Some(Ok(())) => StatusCode::NO_CONTENT,
        _ => StatusCode::NOT_FOUND,
    }
}

#[tokio::main]
async fn main() -> Result<()> {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    let (site, waiting) = (format!("http://{}", listener.local_addr()?), Waiting::default());
    let routes = axum::Router::new().route("/consent/{id}", axum::routing::post(consent));
    tokio::spawn(axum::serve(listener, routes.with_state(waiting.clone())).into_future());

    let executor = move |request, turn| book(site, waiting, request, turn);
    let agent = Agent::new(AgentCard::new("Planner", "Books meetings"), executor)
        .authenticator(Secrets::bearer().allow("demo-token", Caller::new("demo")));
    let server = Server::host(agent).bind("127.0.0.1:0").await?;

    let keyring = Keyring::new().bearer("demo-token");
    let client = Client::builder().keyring(keyring).connect(server.url()).await?;
    let mut events = client.stream("lunch on Friday").await?;
    while let Some(event) = events.next().await.transpose()? {
        let Some(status) = event.status() else { continue };
        let text = status.message.as_ref().map(Message::text).unwrap_or_default();
        println!("{} {text}", status.state);
        if status.state == TaskState::AuthRequired {
            // A real client shows the link to its user, and opens nothing on an agent's word.
            let link = text.rsplit(' ').next().unwrap_or_default();
            reqwest::Client::new()
                .post(link)
                .body("calendar-token")
                .send()
                .await?
                .error_for_status()?;
        }
    }
    Ok(())
}
