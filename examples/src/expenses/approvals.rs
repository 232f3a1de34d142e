//! `POST /approvals`: the webhook by which a manager decides a claim.

use a2akit::auth::Secrets;
use a2akit::store::TaskKey;
use a2akit::{App, Authenticator, CallContext, Engine, SignalError, Signaled};
use axum::Router;
use axum::body::Bytes;
use axum::http::{HeaderMap, StatusCode};
use axum::routing::post;
use serde::{Deserialize, Serialize};

pub(super) const SCOPE: &str = "expenses:approve";
/// A task takes one signal for each id, so with one id the first decision is the only one.
const SIGNAL_ID: &str = "decision";

/// The body of the webhook.
#[derive(Deserialize)]
struct Verdict {
    task: TaskKey,
    approved: bool,
}

/// The value of the signal.
#[derive(Deserialize, Serialize)]
pub(super) struct Decision {
    pub(super) approved: bool,
    pub(super) manager: String,
}

type Refusal = (StatusCode, String);

pub(super) fn routes(app: &App, staff: Secrets) -> Router {
    let engine = app.engine().cloned().expect("the server hosts an agent");
    let handler =
        async move |headers: HeaderMap, body: Bytes| decide(&engine, &staff, headers, &body).await;
    Router::new().route("/approvals", post(handler))
}

async fn decide(
    engine: &Engine,
    staff: &Secrets,
    headers: HeaderMap,
    body: &[u8],
) -> Result<StatusCode, Refusal> {
    // The agent's authenticator does not guard added routes.
    let mut context = CallContext::default();
    context.headers = headers;
    let caller = staff.authenticate(&context).await;
    let caller = caller.map_err(|error| refusal(StatusCode::UNAUTHORIZED, error))?;
    if !caller.scopes.iter().any(|scope| scope == SCOPE) {
        return Err(refusal(StatusCode::FORBIDDEN, "only a manager may decide a claim"));
    }
    let verdict: Verdict =
        serde_json::from_slice(body).map_err(|error| refusal(StatusCode::BAD_REQUEST, error))?;
    if verdict.task.owner() == caller.subject {
        return Err(refusal(StatusCode::FORBIDDEN, "no one may decide their own claim"));
    }

    let decision = Decision { approved: verdict.approved, manager: caller.subject };
    match engine.signal(&verdict.task, SIGNAL_ID, &decision).await {
        Ok(Signaled::Delivered) => Ok(StatusCode::NO_CONTENT),
        Ok(_) | Err(SignalError::Ended(_)) => {
            Err(refusal(StatusCode::CONFLICT, "the claim has been decided or withdrawn"))
        }
        Err(error @ SignalError::Missing) => Err(refusal(StatusCode::NOT_FOUND, error)),
        Err(error) => Err(refusal(StatusCode::SERVICE_UNAVAILABLE, error)),
    }
}

fn refusal(status: StatusCode, reason: impl ToString) -> Refusal {
    (status, reason.to_string())
}
