//! The receiving end of push notifications (§4.3.3).

use std::sync::Arc;

use a2akit_auth::{AnyOf, Secrets};
use a2akit_core::*;
use a2akit_http::server::{error_response, read_json, status_json};
use axum::extract::Request;
use axum::response::IntoResponse;
use axum::routing::{MethodRouter, post};
use http::StatusCode;

use crate::ExecutorError;

/// An axum route that takes notifications, of either version, and gives `handle` each as an event.
///
/// `token` is the push config's token, or its bearer credentials. A request without it is refused
/// before its body is read. A notification is acknowledged only once `handle` has succeeded, so
/// the agent sends it again otherwise, and `handle` may see one twice.
///
/// ```
/// use a2akit::prelude::*;
///
/// async fn notified(event: Event) -> Result<()> {
///     println!("{:?}", event.status());
///     Ok(())
/// }
///
/// let site: axum::Router = axum::Router::new().route("/hook", a2akit::webhook("s3cret", notified));
/// ```
pub fn webhook<S, F, Fut>(token: &str, handle: F) -> MethodRouter<S>
where
    S: Clone + Send + Sync + 'static,
    F: FnOnce(Event) -> Fut + Clone + Send + Sync + 'static,
    Fut: Future<Output = Result<(), ExecutorError>> + Send,
{
    let headers = ["A2A-Notification-Token", "X-A2A-Notification-Token"].map(Secrets::api_keys);
    let places = headers.into_iter().chain([Secrets::bearer()]);
    let check = places.map(|it| it.allow(token, Caller::default())).fold(AnyOf::new(), AnyOf::or);
    let check = Arc::new(check);
    post(move |request: Request| async move {
        let handled = async {
            let (event, _meter) = read(&check, request).await?;
            handle(event).await.map_err(|error| {
                tracing::warn!(%error, "could not handle a notification");
                Error::new(ErrorKind::Internal, "the notification could not be handled")
            })
        };
        match handled.await {
            Ok(()) => StatusCode::NO_CONTENT.into_response(),
            Err(error) => {
                let body = status_json(&error).to_string();
                error_response(&error, Version::V1_0, a2akit_http::JSON, body)
            }
        }
    })
}

/// The event is charged for as long as the meter lives.
async fn read(check: &AnyOf, request: Request) -> Result<(Event, Meter)> {
    let (head, body) = request.into_parts();
    let mut context = CallContext::from_request(head, Binding::Rest, Version::V1_0);
    check.authenticate(&context).await?;
    // A notification can be a whole task, as a reply can.
    let mut limits = Limits::default();
    (limits.request_bytes, limits.request_values) = (limits.reply_bytes, limits.reply_values);
    let meter = Meter::attach(&mut context.values);
    let event = read_json(&meter, &context.headers, body, &limits, v03::read_webhook).await??;
    Ok((event, meter))
}
