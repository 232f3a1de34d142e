//! A client's settings, and how it gets from a URL to a transport.

use std::sync::Arc;
use std::time::Duration;

use a2akit_core::*;
use a2akit_http::client::{Sender, discover};
use bytes::Bytes;
use futures_util::TryFutureExt;
use http::{HeaderName, HeaderValue};

use super::{CALL_TIMEOUT, Client, Options, retry};
use crate::Wrapper;

/// The settings of a [`Client`].
#[must_use]
pub struct ClientBuilder {
    options: Options,
    bindings: Vec<Binding>,
    versions: Vec<Version>,
    credentials: Option<Arc<dyn Credentials>>,
    tls: Option<rustls::ClientConfig>,
    limits: Limits,
    python_bytes: bool,
    pub(super) wrappers: Vec<Wrapper>,
    /// Behind a platform's proxy: where calls go whatever the card says, and what its errors mean.
    pub(super) address: Option<String>,
    pub(super) card_error: fn(Error) -> Error,
    #[cfg(feature = "auth")]
    pub(super) trust: super::trust::Trust,
    /// The first setting that was wrong.
    mistake: Option<Error>,
}

impl Default for ClientBuilder {
    fn default() -> Self {
        Self {
            options: Options {
                context: CallContext::default(),
                timeout: None,
                retries: 3,
                reconnect_for: Duration::from_secs(60),
                max_hops: 8,
            },
            bindings: crate::compiled_bindings(),
            versions: Version::ALL.to_vec(),
            credentials: None,
            tls: None,
            limits: Limits::default(),
            python_bytes: false,
            wrappers: Vec::new(),
            address: None,
            card_error: |error| error,
            #[cfg(feature = "auth")]
            trust: Default::default(),
            mistake: None,
        }
    }
}

impl ClientBuilder {
    /// Uses this binding or fails.
    pub fn binding(mut self, binding: Binding) -> Self {
        self.bindings =
            crate::compiled_bindings().into_iter().filter(|it| *it == binding).collect();
        self
    }

    /// Speaks this version or fails: it never falls back (§3.6.3).
    pub fn version(mut self, version: Version) -> Self {
        self.versions = Version::ALL.iter().copied().filter(|it| *it == version).collect();
        if self.versions.is_empty() {
            let problem = format!("this client speaks A2A 1.0 and 0.3, not {version}");
            self.mistake.get_or_insert(Error::new(ErrorKind::VersionNotSupported, problem));
        }
        self.options.context.version = version;
        self
    }

    /// Calls this tenant's agent. A card's own interfaces name their tenant already.
    pub fn tenant(mut self, tenant: impl Into<String>) -> Self {
        self.options.context.tenant = tenant.into();
        self
    }

    /// Sends a header, or gRPC metadata, with every request.
    pub fn header(mut self, name: &str, value: &str) -> Self {
        match (HeaderName::try_from(name), HeaderValue::try_from(value)) {
            (Ok(name), Ok(mut value)) => {
                value.set_sensitive(true);
                self.options.context.headers.append(name, value);
            }
            _ => {
                let mistake =
                    Error::invalid(format!("header {name:?}"), "has a character that HTTP forbids");
                self.mistake.get_or_insert(mistake);
            }
        }
        self
    }

    /// Sends a bearer token with every request.
    pub fn bearer(self, token: &str) -> Self {
        self.header("authorization", &format!("Bearer {token}"))
    }

    /// Applies credentials to every request, when it is final.
    pub fn credentials(mut self, credentials: impl Credentials) -> Self {
        self.credentials = Some(Arc::new(credentials));
        self
    }

    /// Asks for an extension on every request.
    pub fn extension(mut self, uri: impl Into<String>) -> Self {
        self.options.context.extensions.push(uri.into());
        self
    }

    /// How long a call may take, with its retries. Default: 10 minutes for a send or a wait, and
    /// 30 s for the rest. It bounds the opening of a stream, never the stream.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.options.timeout = Some(timeout);
        self
    }

    /// How often a failed call is tried again. Default 3.
    pub fn retries(mut self, retries: u32) -> Self {
        self.options.retries = retries;
        self
    }

    /// How long a broken stream tries to reach the agent again. Default 60 s.
    pub fn reconnect_for(mut self, patience: Duration) -> Self {
        self.options.reconnect_for = patience;
        self
    }

    /// How long a chain of agents calling agents may be, which is what ends a loop. Default 8.
    pub fn max_hops(mut self, hops: u32) -> Self {
        self.options.max_hops = hops;
        self
    }

    /// The caps on cards, replies and events, and the time to connect.
    pub fn limits(mut self, limits: Limits) -> Self {
        self.limits = limits;
        self
    }

    /// The roots to trust and the certificate to show. Default: the platform's roots.
    pub fn tls(mut self, config: rustls::ClientConfig) -> Self {
        self.tls = Some(config);
        self
    }

    /// On 0.3 REST and gRPC, puts base64 text in a file's bytes field, as the Python SDKs do.
    pub fn python_bytes(mut self, on: bool) -> Self {
        self.python_bytes = on;
        self
    }

    /// Adds middleware around the transport, inside the retries. The last added is outermost.
    pub fn wrap(
        mut self,
        wrap: impl FnOnce(Arc<dyn A2aService>) -> Arc<dyn A2aService> + Send + 'static,
    ) -> Self {
        self.wrappers.push(Box::new(wrap));
        self
    }

    /// Reads the card at or under `url`, and connects to the best interface that it offers.
    pub async fn connect(mut self, url: &str) -> Result<Client> {
        let sender = self.sender()?;
        let context = self.options.context_for(CALL_TIMEOUT);
        let url = match context.tenant.as_str() {
            tenant if tenant.is_empty() || url.ends_with(".json") => url.to_owned(),
            tenant => {
                let (url, tenant) = (
                    url.trim_end_matches('/'),
                    a2akit_http::client::encode_segment("tenant", tenant)?,
                );
                format!("{}{tenant}", url.strip_suffix(&tenant).unwrap_or(url))
            }
        };
        let attempt = || discover(&sender, &url, &context).map_err(self.card_error);
        let found = retry::run(self.options.retries, context.deadline, true, attempt).await?.value;
        let card = self.accept(found.card, Some(&found.json))?;
        self.assemble(card, sender, found.url.starts_with("http://"))
    }

    /// Connects by a card that you have already.
    pub fn with_card(mut self, card: AgentCard) -> Result<Client> {
        let sender = self.sender()?;
        let card = self.accept(card, None)?;
        let plain = card.supported_interfaces.iter().any(|it| it.url.starts_with("http://"));
        self.assemble(card, sender, plain)
    }

    /// Calls a service in this process, with no socket.
    pub async fn local(mut self, service: Arc<dyn A2aService>) -> Result<Client> {
        self.mistake.take().map_or(Ok(()), Err)?;
        let card = service.card(self.options.context.clone()).await?.value;
        let card = self.accept(card, None)?;
        let service = match self.credentials.clone() {
            Some(credentials) => Arc::new(WithCredentials { service, credentials }),
            None => service,
        };
        Ok(self.finish(service, card, None))
    }

    /// Verifies a card if that is required, and chooses credentials from it.
    #[cfg_attr(not(feature = "auth"), allow(unused_variables))]
    fn accept(&mut self, card: AgentCard, json: Option<&[u8]>) -> Result<AgentCard> {
        #[cfg(feature = "auth")]
        let card = self.trust.verify(card, json)?;
        #[cfg(feature = "auth")]
        if let Some(chosen) = self.trust.choose(&card, self.tls.as_ref())? {
            self.credentials = Some(chosen);
        }
        Ok(card)
    }

    fn sender(&mut self) -> Result<Sender> {
        self.mistake.take().map_or(Ok(()), Err)?;
        let sender = Sender::new(self.limits, self.tls.clone())?;
        Ok(match self.credentials.clone() {
            Some(credentials) => sender.with_credentials(credentials),
            None => sender,
        })
    }

    /// `plain` says that the card came without TLS, so a bare gRPC address has none either.
    #[cfg_attr(not(all(feature = "grpc", feature = "jsonrpc")), allow(unused))]
    fn assemble(mut self, card: AgentCard, sender: Sender, plain: bool) -> Result<Client> {
        let sender = self.credentials.clone().into_iter().fold(sender, Sender::with_credentials);
        let mut interface = select_interface(&card, &self.bindings, &self.versions)?.clone();
        if !self.options.context.tenant.is_empty() {
            interface.tenant = std::mem::take(&mut self.options.context.tenant);
        }
        interface.url = self.address.take().unwrap_or(interface.url);
        let version = interface.version().unwrap_or_default();
        self.options.context.version = version;
        let transport: Arc<dyn A2aService> = match interface.binding() {
            #[cfg(feature = "jsonrpc")]
            Some(Binding::JsonRpc) => {
                Arc::new(a2akit_jsonrpc::JsonRpcTransport::new(sender, &interface)?)
            }
            #[cfg(feature = "rest")]
            Some(Binding::Rest) => {
                let mut options = a2akit_rest::Options::default();
                options.python_bytes = self.python_bytes;
                Arc::new(a2akit_rest::RestTransport::new(sender, &interface, options)?)
            }
            #[cfg(feature = "grpc")]
            Some(Binding::Grpc) => {
                // A port that serves HTTPS has TLS for gRPC too, even on loopback.
                let secure = format!("https://{}", interface.url);
                let shared = card.supported_interfaces.iter().any(|it| it.url.starts_with(&secure));
                let mut grpc = a2akit_grpc::GrpcTransport::builder(if shared {
                    &secure
                } else {
                    &interface.url
                })
                .version(version)
                .tenant(&interface.tenant)
                .limits(self.limits)
                .plaintext_by_default(plain)
                .python_bytes(self.python_bytes);
                if let Some(credentials) = self.credentials.clone() {
                    grpc = grpc.credentials(credentials);
                }
                if let Some(tls) = self.tls.take() {
                    grpc = grpc.tls(tls);
                }
                Arc::new(grpc.build()?)
            }
            _ => {
                return Err(Error::new(
                    ErrorKind::UnsupportedOperation,
                    "no binding is compiled in",
                ));
            }
        };
        Ok(self.finish(transport, card, Some(interface)))
    }

    fn finish(
        self,
        service: Arc<dyn A2aService>,
        card: AgentCard,
        interface: Option<AgentInterface>,
    ) -> Client {
        let card = Arc::new(card);
        let service = match self.credentials {
            Some(credentials) => Arc::new(super::renew::Renewing { service, credentials }),
            None => service,
        };
        let service = Arc::new(WithCard { service, card: card.clone() });
        Client {
            service: self.wrappers.into_iter().fold(service, |service, wrap| wrap(service)),
            card,
            interface: interface.map(Arc::new),
            options: Arc::new(self.options),
            cancelable: false,
        }
    }
}

/// A transport that knows its card, since gRPC has no way to ask for one.
struct WithCard {
    service: Arc<dyn A2aService>,
    card: Arc<AgentCard>,
}

#[async_trait]
impl A2aService for WithCard {
    async fn call(&self, context: CallContext, call: Call) -> Result<Reply<Answer>> {
        self.service.call(context, call).await
    }

    async fn card(&self, _: CallContext) -> Result<Reply<AgentCard>> {
        Ok(Reply::new((*self.card).clone()))
    }
}

/// Gives a local service the headers that credentials would put on a request.
struct WithCredentials {
    service: Arc<dyn A2aService>,
    credentials: Arc<dyn Credentials>,
}

#[async_trait]
impl A2aService for WithCredentials {
    async fn call(&self, mut context: CallContext, call: Call) -> Result<Reply<Answer>> {
        let mut request = http::Request::new(Bytes::new());
        *request.headers_mut() = context.headers;
        self.credentials.apply(&mut request).await?;
        let (request, _) = request.into_parts();
        (context.headers, context.uri) = (request.headers, request.uri);
        self.service.call(context, call).await
    }

    async fn card(&self, context: CallContext) -> Result<Reply<AgentCard>> {
        self.service.card(context).await
    }
}
