//! The pages beside the agent: its UCP profile, and those that a checkout links to.

use std::sync::Arc;

use axum::Router;
use axum::extract::Path;
use axum::http::StatusCode;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::routing::get;

use super::{Shop, profile};

pub(super) fn router(origin: &str, shop: Arc<Shop>) -> Router {
    // UCP requires a profile that shared caches may keep for at least a minute.
    let headers = [(CONTENT_TYPE, "application/json"), (CACHE_CONTROL, "public, max-age=300")];
    let profile = (headers, profile::business(origin).to_string());
    let receipt = async move |Path(id): Path<String>| {
        shop.receipt(&id).ok_or((StatusCode::NOT_FOUND, "There is no such order."))
    };
    Router::new()
        .route("/.well-known/ucp", get(profile))
        .route("/terms", get("This shop is an example. It takes no money, and ships nothing."))
        .route("/orders/{id}", get(receipt))
}
