//! OAuth's client credentials flow (RFC 6749 §4.4), with tokens renewed before they expire.

use std::time::{Duration, Instant};

use a2akit_core::{Error, ErrorKind, Result, SecurityScheme};
use http::HeaderValue;
use url::Url;
use url::form_urlencoded::{Serializer, byte_serialize};

use super::sensitive;
use crate::provider::{self, Provider};

/// The lifetime taken for a token that states none, in seconds.
const UNSTATED: u64 = 300;

/// A client registered with an authorization server, for a [`Keyring`](crate::Keyring).
#[derive(Clone)]
#[must_use]
pub struct OAuthClient {
    id: String,
    secret: String,
    token_url: Option<String>,
    scopes: Vec<String>,
    parameters: Vec<(String, String)>,
}

impl OAuthClient {
    /// A client that asks the token endpoint in the card for the scopes that the card requires.
    pub fn new(id: impl Into<String>, secret: impl Into<String>) -> Self {
        let (id, secret) = (id.into(), secret.into());
        Self { id, secret, token_url: None, scopes: Vec::new(), parameters: Vec::new() }
    }

    /// Sends the secret here, whatever the card says. Set it unless you trust the card.
    pub fn token_url(mut self, url: impl Into<String>) -> Self {
        self.token_url = Some(url.into());
        self
    }

    /// Asks for this scope too, such as one that a skill needs.
    pub fn scope(mut self, scope: impl Into<String>) -> Self {
        self.scopes.push(scope.into());
        self
    }

    /// Adds a parameter to token requests, such as `audience` or `resource`.
    pub fn parameter(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.parameters.push((name.into(), value.into()));
        self
    }

    /// A source of tokens for `scheme`, if that says where to get them.
    pub(super) fn tokens(
        &self,
        scheme: &SecurityScheme,
        scopes: &[String],
        tls: Option<&rustls::ClientConfig>,
    ) -> Option<Result<Tokens>> {
        let (url, discover) = match (&self.token_url, scheme) {
            (Some(url), _) => (url, false),
            (None, SecurityScheme::OAuth2(it)) => {
                (&it.flows.client_credentials.as_ref()?.token_url, false)
            }
            (None, SecurityScheme::OpenIdConnect(it)) => (&it.open_id_connect_url, true),
            _ => return None,
        };
        let mut client = self.clone();
        client.scopes.extend(scopes.iter().filter(|it| !self.scopes.contains(it)).cloned());
        let (provider, held) = (Provider::new(tls.cloned()), None.into());
        let url = provider::secure_url("token URL", url);
        Some(url.map(|url| Tokens { client, url, discover, provider, held }))
    }
}

impl std::fmt::Debug for OAuthClient {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("OAuthClient").field("id", &self.id).finish_non_exhaustive()
    }
}

pub(super) struct Tokens {
    client: OAuthClient,
    url: Url,
    /// Whether `url` is a discovery document, rather than the token endpoint.
    discover: bool,
    provider: Provider,
    /// The header and when to renew it. Held during a request, so that there is one at a time.
    held: tokio::sync::Mutex<Option<(HeaderValue, Instant)>>,
}

impl Tokens {
    pub(super) async fn current(&self) -> Result<HeaderValue> {
        let mut held = self.held.lock().await;
        let token = match held.take().filter(|(_, until)| Instant::now() < *until) {
            Some(token) => token,
            None => self.request().await?,
        };
        Ok(held.insert(token).0.clone())
    }

    /// Drops the token, and says whether there was one.
    pub(super) async fn forget(&self) -> bool {
        self.held.lock().await.take().is_some()
    }

    async fn request(&self) -> Result<(HeaderValue, Instant)> {
        let url = match self.discover {
            true => provider::url_in(&self.provider.get(&self.url).await?, "token_endpoint")?,
            false => self.url.clone(),
        };
        // RFC 6749 §2.3.1 has them form-encoded before Basic's own encoding.
        let encode = |text: &str| String::from_iter(byte_serialize(text.as_bytes()));
        let request = (self.provider.client()?.post(url))
            .basic_auth(encode(&self.client.id), Some(encode(&self.client.secret)))
            .header(http::header::CONTENT_TYPE, "application/x-www-form-urlencoded");
        let asked = Instant::now();
        let (status, answer) = provider::send(request.body(self.form())).await?;
        let Some(token) = answer["access_token"].as_str().filter(|_| status.is_success()) else {
            // Only the code: a description could quote the secret.
            let code = answer["error"].as_str().unwrap_or("no token");
            let busy = status.is_server_error() || status == http::StatusCode::TOO_MANY_REQUESTS;
            let kind = if busy { ErrorKind::Unreachable } else { ErrorKind::Unauthenticated };
            let code = code.replace(&self.client.secret, "…");
            return Err(Error::new(
                kind,
                format!("the token endpoint answered {status}: {code:.64}"),
            ));
        };
        let stated = &answer["expires_in"];
        let seconds = stated.as_u64().or_else(|| stated.as_str()?.parse().ok()).unwrap_or(UNSTATED);
        let life = Duration::from_secs(seconds.min(24 * 3600));
        Ok((sensitive(&format!("Bearer {token}"))?, asked + life * 4 / 5))
    }

    fn form(&self) -> String {
        let mut form = Serializer::new(String::new());
        form.append_pair("grant_type", "client_credentials").extend_pairs(&self.client.parameters);
        if !self.client.scopes.is_empty() {
            form.append_pair("scope", &self.client.scopes.join(" "));
        }
        form.finish()
    }
}
