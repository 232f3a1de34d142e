//! Serving the public card, with the caching headers of §8.6.

use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, SystemTime};

use a2akit_core::codec::{self, Codec};
use a2akit_core::v03::SchemeForm;
use a2akit_core::{
    A2aService, AgentCard, AgentInterface, Binding, CallContext, Error, ErrorKind, Meter, Result,
    Version,
};
use axum::extract::Request;
use axum::response::Response;
use axum::{Router, routing::get};
use http::HeaderValue;
use http::header::{CACHE_CONTROL, ETAG, IF_MODIFIED_SINCE, IF_NONE_MATCH, LAST_MODIFIED, VARY};
use httpdate::HttpDate;

use super::{asked_version, decode_segment, error_response, response, status_json};
use crate::{CARD_PATH, HTTP_CARD_PATH, JSON};

/// How many cards' times of change are kept. Forgetting one only costs a client a download.
const REMEMBERED: usize = 1024;

/// How the card is served.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CardOptions {
    /// How long a client may keep it without asking again. Default 5 minutes.
    pub max_age: Duration,
    /// The form of the hybrid card's security schemes.
    #[doc(hidden)]
    pub schemes: SchemeForm,
}

impl Default for CardOptions {
    fn default() -> Self {
        Self { max_age: Duration::from_secs(300), schemes: SchemeForm::default() }
    }
}

/// Serves `/.well-known/agent-card.json`, also under `/{tenant}`.
///
/// A caller that names no version, or 0.3, gets a hybrid card that both generations can read, and
/// the service is asked for the card of 0.3. Any other gets pure 1.0.
///
/// `/.well-known/agent.json` serves the same card with only its HTTP interfaces, for older clients
/// and for Google ADK, which refuses a card that lists a gRPC address.
pub fn card_router(service: Arc<dyn A2aService>, options: CardOptions) -> Router {
    let cards = Arc::new(Cards { service, options, seen: Mutex::default() });
    let route = get(move |request: Request| async move {
        cards.serve(request).await.unwrap_or_else(|error| {
            error_response(&error, Version::V1_0, JSON, status_json(&error).to_string())
        })
    });
    let mut router = Router::new();
    for path in [CARD_PATH, HTTP_CARD_PATH] {
        router = router.route(path, route.clone());
        router = router.route(&format!("/{{tenant}}{path}"), route.clone());
    }
    router
}

/// Whether a request for the card is for the one with only HTTP interfaces.
pub fn wants_http_card(context: &CallContext) -> bool {
    context.uri.path().ends_with(HTTP_CARD_PATH)
}

/// Drops every interface but JSON-RPC and HTTP+JSON. A signer does this before it signs.
pub fn keep_http_interfaces(card: &mut AgentCard) -> Result<()> {
    let is_http =
        |it: &AgentInterface| matches!(it.binding(), Some(Binding::JsonRpc | Binding::Rest));
    if card.supported_interfaces.iter().all(is_http) {
        return Ok(());
    }
    card.supported_interfaces.retain(is_http);
    // They covered the card as it was.
    card.signatures.clear();
    if card.supported_interfaces.is_empty() {
        let problem = format!("this agent has no HTTP interface; its card is at {CARD_PATH}");
        return Err(Error::new(ErrorKind::MethodNotFound, problem));
    }
    Ok(())
}

/// No version means 0.3 (§3.6.2). One that we do not speak gets the newest, which lists those we do.
fn codec_for(context: &CallContext) -> Codec {
    let codecs = codec::for_json_rpc();
    let asked = match context.requested_version() {
        Some(_) => asked_version(context),
        None => Some(Version::V0_3),
    };
    asked.and_then(|version| codec::find(codecs, version)).unwrap_or(codecs[0])
}

struct Cards {
    service: Arc<dyn A2aService>,
    options: CardOptions,
    /// By the hash of a tenant, version and path: the hash of its card, and when that was first seen.
    seen: Mutex<HashMap<u64, (u64, HttpDate)>>,
}

impl Cards {
    async fn serve(&self, request: Request) -> Result<Response> {
        let mut context =
            CallContext::from_request(request.into_parts().0, Binding::Rest, Version::V1_0);
        context.binding = None;
        let http_only = wants_http_card(&context);
        let path = if http_only { HTTP_CARD_PATH } else { CARD_PATH };
        let prefix = context.uri.path().strip_suffix(path).unwrap_or_default();
        context.tenant = decode_segment("tenant", prefix.trim_start_matches('/'))?;
        let codec = codec_for(&context);
        let version = codec.version();
        context.version = version;
        // A fixed hasher gives every replica the same ETag.
        let hasher = BuildHasherDefault::<DefaultHasher>::default();
        let key = hasher.hash_one((&context.tenant, version, path));
        let known_tags = context.header(IF_NONE_MATCH.as_str()).map(str::to_owned);
        let known_since = context.header(IF_MODIFIED_SINCE.as_str()).and_then(|at| at.parse().ok());

        let sender = Meter::sender(&context.values);
        let mut card = self.service.card(context).await?;
        if http_only {
            keep_http_interfaces(&mut card.value)?;
        }
        let mut body = Vec::new();
        codec.write_card(&card.value, self.options.schemes, &mut body)?;
        let hash = hasher.hash_one(&body);
        let (tag, modified) = (format!("\"{hash:016x}\""), self.modified(key, hash));
        let unchanged = match known_tags {
            Some(tags) => tags == "*" || tags.contains(&tag),
            None => known_since.is_some_and(|since: HttpDate| since >= modified),
        };

        let mut response = response(&card.meta, version, JSON, sender.keep(body));
        let lifetime = format!("max-age={}", self.options.max_age.as_secs());
        for (name, value) in
            [(ETAG, tag), (LAST_MODIFIED, modified.to_string()), (CACHE_CONTROL, lifetime)]
        {
            response.headers_mut().extend(value.parse().ok().map(|it: HeaderValue| (name, it)));
        }
        response.headers_mut().append(VARY, HeaderValue::from_static("A2A-Version"));
        if unchanged {
            *response.status_mut() = http::StatusCode::NOT_MODIFIED;
            *response.body_mut() = axum::body::Body::empty();
        }
        Ok(response)
    }

    fn modified(&self, key: u64, hash: u64) -> HttpDate {
        let mut seen = self.seen.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(&(_, since)) = seen.get(&key).filter(|(known, _)| *known == hash) {
            return since;
        }
        if seen.len() >= REMEMBERED {
            seen.clear();
        }
        let now = SystemTime::now().into();
        seen.insert(key, (hash, now));
        now
    }
}
