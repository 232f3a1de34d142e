//! The limits on health checking and reflection, which anyone may call.

use a2akit_core::{Limits, Meter};
use axum::body::Body;
use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::Response;
use futures_util::{StreamExt, stream};
use http_body_util::BodyExt;
use tokio::time::{Instant, timeout};

use super::message::too_slow;
use crate::status;

/// Their requests hold only a name.
pub(super) const REQUEST_BYTES: usize = 4 << 10;
/// What a health call may hold: tonic's buffers.
pub(super) const HEALTH_BYTES: u64 = 16 << 10;
/// What a reflection call may hold: those, and a few unread descriptors.
pub(super) const REFLECTION_BYTES: u64 = 192 << 10;

/// Charges a call `bytes` for as long as it lasts, and cuts off a body that outlasts its timeout.
pub(super) async fn within_limits(
    State((limits, bytes)): State<(Limits, u64)>,
    request: Request,
    next: Next,
) -> Response {
    let charge = match Meter::sender(request.extensions()).charge(bytes) {
        Ok(charge) => charge,
        Err(refusal) => return status::from_error(&refusal).into_http(),
    };
    let response = next.run(request.map(|body| in_time(body, limits))).await;
    response.map(|body| {
        Body::new(body.map_frame(move |frame| {
            let _held_by_the_body = &charge;
            frame
        }))
    })
}

fn in_time(body: Body, limits: Limits) -> Body {
    let began = Instant::now();
    Body::from_stream(stream::try_unfold(body.into_data_stream(), move |mut chunks| async move {
        let late = || axum::Error::new(status::from_error(&too_slow(&limits)));
        let left = limits.body_timeout.checked_sub(began.elapsed()).ok_or_else(late)?;
        let chunk = timeout(left, chunks.next()).await.map_err(|_| late())?.transpose()?;
        Ok::<_, axum::Error>(chunk.map(|chunk| (chunk, chunks)))
    }))
}
