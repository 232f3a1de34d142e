//! Finding an agent's card (§8.2).

use a2akit_core::*;
use bytes::Bytes;
use http::{HeaderValue, Method, header};
use url::Url;

use super::{Endpoint, Sender, join};
use crate::CARD_PATH;

/// Where cards were before 0.3.
const OLD_CARD_PATH: &str = "/.well-known/agent.json";

/// A card, with what it was read from.
#[derive(Clone)]
#[non_exhaustive]
pub struct FoundCard {
    /// The card, whatever its generation.
    pub card: AgentCard,
    /// Its JSON as received, which is what signatures cover.
    pub json: Bytes,
    /// The URL that answered.
    pub url: String,
}

impl std::fmt::Debug for FoundCard {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("FoundCard").field("card", &self.card).finish_non_exhaustive()
    }
}

/// Fetches the card of the agent at `url`, with the context's version, headers and deadline.
///
/// A URL that ends in `.json` is the card's own. For any other it tries the well-known path under
/// the URL and then at its origin, the old `agent.json` at both, and last the URL itself. Only a
/// missing or unreadable card moves it on: a refusal, for one, is returned at once.
pub async fn discover(
    sender: &Sender,
    url: &str,
    context: &CallContext,
) -> Result<Reply<FoundCard>> {
    let given = super::parse_url(url)?;
    let mut root = given.clone();
    root.set_path("/");
    let mut places = Vec::new();
    if !given.path().ends_with(".json") {
        for path in [CARD_PATH, OLD_CARD_PATH] {
            places.extend([join(&given, path), join(&root, path)]);
        }
    }
    places.push(given);
    places.dedup();

    let origin = super::sender::origin(&root);
    let mut first_failure = None;
    for place in places {
        match super::within(context.deadline, fetch(sender, place, context)).await {
            Ok(found) => return Ok(found),
            Err(error) if is_absence(&error) => _ = first_failure.get_or_insert(error),
            Err(error) => return Err(error),
        }
    }
    let cause = first_failure.as_ref().map(Error::message).unwrap_or_default();
    let error = format!("found no agent card at {origin}: {cause}");
    let error = Error::new(ErrorKind::InvalidAgentResponse, error);
    Err(first_failure.iter().filter_map(Error::peer_code).fold(error, Error::with_peer_code))
}

fn is_absence(error: &Error) -> bool {
    use ErrorKind::*;
    matches!(error.kind(), MethodNotFound | InvalidAgentResponse | InvalidParams)
}

async fn fetch(sender: &Sender, url: Url, context: &CallContext) -> Result<Reply<FoundCard>> {
    let mut headers = context.request_headers(context.version)?;
    headers.insert(header::ACCEPT, HeaderValue::from_static(crate::JSON));
    // A gateway's caller may have a copy, but we have none.
    headers.remove(header::IF_NONE_MATCH);
    headers.remove(header::IF_MODIFIED_SINCE);
    let mut received = sender.send(Method::GET, url.clone(), headers, Bytes::new()).await?;
    received.limit = sender.limits.card_bytes;
    let read = |status: http::StatusCode, json: Bytes| match status.is_success() {
        true => Ok(FoundCard { card: v03::read_card(&json)?, json, url: url.into() }),
        false => Err(Endpoint::foreign_error(status, &json)),
    };
    let read = |status, json: Bytes| {
        read(status, json.clone()).map_err(|error| match jsonrpc_code(&json) {
            Some(code) => Endpoint::foreign_error(status, &json).with_peer_code(code),
            None => error,
        })
    };
    received.decode(read).await
}

/// A JSON-RPC proxy, such as AgentCore's, reports even a card's failure in its own way.
fn jsonrpc_code(body: &[u8]) -> Option<i32> {
    let body: serde_json::Value = serde_json::from_slice(body).ok()?;
    body["error"]["code"].as_i64()?.try_into().ok()
}
