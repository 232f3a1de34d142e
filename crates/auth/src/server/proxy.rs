//! Callers that a proxy in front has authenticated.

use a2akit_core::*;
use ipnet::IpNet;

use super::declare;
use super::refusal::{NO_TOKEN, unauthenticated};

const SCHEME: &str = "proxy";

/// Takes the caller from a header, on connections from trusted addresses only.
///
/// The proxy must replace any such header that its client sent. A request without the header, or
/// with two, is refused.
#[derive(Clone, Debug)]
#[must_use]
pub struct TrustedProxy {
    header: String,
    ranges: Vec<IpNet>,
    scopes_header: Option<String>,
    scheme: Option<SecurityScheme>,
}

impl TrustedProxy {
    /// Believes that `header` holds the subject, when the connection is from one of `ranges`.
    pub fn new(header: impl Into<String>, ranges: impl IntoIterator<Item = IpNet>) -> Self {
        let (header, ranges) = (header.into(), ranges.into_iter().collect());
        Self { header, ranges, scopes_header: None, scheme: None }
    }

    /// Also believes that `header` holds the caller's scopes, a space apart.
    pub fn scopes_header(mut self, header: impl Into<String>) -> Self {
        self.scopes_header = Some(header.into());
        self
    }

    /// The scheme that the proxy enforces, for the card to declare as `proxy`.
    pub fn enforcing(mut self, scheme: SecurityScheme) -> Self {
        self.scheme = Some(scheme);
        self
    }
}

/// A second value means that the proxy added its own to the client's.
fn only<'a>(context: &'a CallContext, header: &str) -> Option<&'a str> {
    let mut values = context.headers.get_all(header).iter();
    let first = str::from_utf8(values.next()?.as_bytes()).ok()?;
    (values.next().is_none() && !first.is_empty()).then_some(first)
}

#[async_trait]
impl Authenticator for TrustedProxy {
    async fn authenticate(&self, context: &CallContext) -> Result<Caller> {
        let from = context.peer().map(|peer| peer.address.ip().to_canonical());
        let trusted = from.is_some_and(|from| self.ranges.iter().any(|it| it.contains(&from)));
        let subject = only(context, &self.header).filter(|_| trusted).ok_or_else(|| {
            unauthenticated(NO_TOKEN, "the request was not authenticated by a trusted proxy")
        })?;
        let mut caller = Caller::new(subject);
        let scopes = self.scopes_header.as_ref().and_then(|header| only(context, header));
        caller.scopes = scopes.unwrap_or_default().split_whitespace().map(Into::into).collect();
        if self.scheme.is_some() {
            caller.scheme = SCHEME.into();
        }
        Ok(caller)
    }

    fn declare(&self, card: &mut AgentCard) {
        if let Some(scheme) = &self.scheme {
            declare(card, SCHEME, scheme.clone());
        }
    }
}
