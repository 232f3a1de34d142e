//! What a proxy tells its caller about an upstream that fails.

use axum::response::IntoResponse;
use http::StatusCode;

use super::stand_in::{StandIn, ask_a_proxy, cut_after};

#[tokio::test]
async fn an_upstream_that_took_the_message_is_not_called_unreachable() {
    let agent = StandIn::new(|_, _| cut_after(String::new())).await;
    let error = ask_a_proxy(&agent).await.unwrap_err();
    assert!(error.message().contains("was lost. The message may have run"), "{error}");
    assert_eq!(agent.methods().len(), 1);
}

#[tokio::test]
async fn only_the_caller_tries_again_after_a_rate_limit() {
    let agent = StandIn::new(|_, _| StatusCode::TOO_MANY_REQUESTS.into_response()).await;
    let error = ask_a_proxy(&agent).await.unwrap_err();
    assert_eq!((error.kind(), agent.methods().len()), (a2akit::ErrorKind::RateLimited, 4));
}
