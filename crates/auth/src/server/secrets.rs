//! Static bearer tokens and API keys.

use std::collections::HashMap;

use a2akit_core::*;
use aws_lc_rs::digest::{SHA256, digest};

use super::declare;
use super::refusal::{BAD_TOKEN, NO_TOKEN, unauthenticated};

/// Authenticates callers by fixed secrets: bearer tokens, or API keys.
///
/// ```
/// use a2akit_auth::Secrets;
/// use a2akit_core::Caller;
///
/// let tokens = Secrets::bearer().allow("s3cret", Caller::new("billing"));
/// ```
#[derive(Clone)]
pub struct Secrets {
    /// The API key's header, or `None` for `Authorization: Bearer`.
    header: Option<String>,
    /// By digest, so that the time a look-up takes says nothing of a secret.
    callers: HashMap<Vec<u8>, Caller>,
}

impl Secrets {
    /// Tokens sent as `Authorization: Bearer`. The card calls the scheme `bearer`.
    pub fn bearer() -> Self {
        Self { header: None, callers: HashMap::new() }
    }

    /// Keys sent in `header`. The card calls the scheme `apiKey`.
    pub fn api_keys(header: impl Into<String>) -> Self {
        Self { header: Some(header.into()), callers: HashMap::new() }
    }

    /// Lets `secret` stand for `caller`. An empty secret never matches.
    #[must_use]
    pub fn allow(mut self, secret: &str, mut caller: Caller) -> Self {
        caller.scheme = self.scheme().into();
        self.callers.insert(digest(&SHA256, secret.as_bytes()).as_ref().into(), caller);
        self
    }

    fn scheme(&self) -> &'static str {
        if self.header.is_some() { "apiKey" } else { "bearer" }
    }

    fn find(&self, secret: &str) -> Option<Caller> {
        self.callers.get(digest(&SHA256, secret.as_bytes()).as_ref()).cloned()
    }
}

#[async_trait]
impl Authenticator for Secrets {
    async fn authenticate(&self, context: &CallContext) -> Result<Caller> {
        const KEY: &str = "ApiKey realm=\"a2a\"";
        let secret = match &self.header {
            None => context.bearer_token(),
            Some(header) => context.header(header),
        };
        let secret = secret.filter(|secret| !secret.is_empty());
        secret.and_then(|secret| self.find(secret)).ok_or_else(|| match (&self.header, secret) {
            (None, None) => unauthenticated(NO_TOKEN, "a bearer token is required"),
            (None, Some(_)) => unauthenticated(BAD_TOKEN, "the bearer token is not known"),
            (Some(name), None) => unauthenticated(KEY, format!("an API key is required in {name}")),
            (Some(_), Some(_)) => unauthenticated(KEY, "the API key is not known"),
        })
    }

    fn declare(&self, card: &mut AgentCard) {
        let Some(header) = &self.header else {
            return declare(card, self.scheme(), SecurityScheme::bearer());
        };
        let mut scheme = ApiKeySecurityScheme::default();
        (scheme.location, scheme.name) = ("header".into(), header.clone());
        declare(card, self.scheme(), scheme.into());
    }
}

impl std::fmt::Debug for Secrets {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Secrets")
            .field("scheme", &self.scheme())
            .field("count", &self.callers.len())
            .finish_non_exhaustive()
    }
}
