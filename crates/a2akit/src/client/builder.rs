//! A client's settings.

use std::sync::Arc;
use std::time::Duration;

use a2akit_core::tolerant::{Observer, Tolerance};
use a2akit_core::{
    A2aService, AgentInterface, Binding, CallContext, Credentials, Error, ErrorKind, Limits,
    Result, Version,
};
use http::{HeaderName, HeaderValue};

use super::Options;
use super::dial::OwnTransport;
use crate::Wrapper;

/// The settings of a [`Client`](super::Client).
#[must_use]
pub struct ClientBuilder {
    pub(super) options: Options,
    pub(super) binding: Option<Binding>,
    pub(super) version: Option<Version>,
    pub(super) address: Option<String>,
    pub(super) transports: Vec<OwnTransport>,
    pub(super) strict: bool,
    pub(super) observer: Observer,
    pub(super) credentials: Option<Arc<dyn Credentials>>,
    pub(super) tls: Option<rustls::ClientConfig>,
    pub(super) limits: Limits,
    pub(super) python_bytes: bool,
    pub(super) wrappers: Vec<Wrapper>,
    /// Behind a platform's proxy: what its errors mean.
    pub(super) card_error: fn(Error) -> Error,
    #[cfg(feature = "auth")]
    pub(super) trust: super::trust::Trust,
    /// The first setting that was wrong.
    pub(super) mistake: Option<Error>,
}

impl Default for ClientBuilder {
    fn default() -> Self {
        let limits = Limits::default();
        Self {
            options: Options {
                context: CallContext::default(),
                timeout: None,
                retries: 3,
                sends_again: super::retry::Again::IfItNeverRan,
                reconnect_for: Duration::from_secs(60),
                max_hops: 8,
                streaming: true,
                stream_bytes: limits.stream_bytes,
                tolerance: Tolerance::default(),
            },
            binding: None,
            version: None,
            address: None,
            transports: Vec::new(),
            strict: false,
            observer: Arc::new(|fault| tracing::info!(fault, "forgave an agent's fault")),
            credentials: None,
            tls: None,
            limits,
            python_bytes: false,
            wrappers: Vec::new(),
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
        self.binding = Some(binding);
        self
    }

    /// Speaks this version or fails: it never falls back (§3.6.3). If the card does not offer the
    /// version, it is spoken all the same, unless the client is [strict](Self::strict).
    pub fn version(mut self, version: Version) -> Self {
        if !Version::ALL.contains(&version) {
            let problem = format!("this client speaks A2A 1.0 and 0.3, not {version}");
            self.mistake.get_or_insert(Error::new(ErrorKind::VersionNotSupported, problem));
        }
        self.version = Some(version);
        self.options.context.version = version;
        self
    }

    /// Calls this URL, or for gRPC this `host:port`, in place of the card's address.
    pub fn address(mut self, address: impl Into<String>) -> Self {
        self.address = Some(address.into());
        self
    }

    /// Whether to use the agent's streams if its card has them. Default on. When off, every send is
    /// a plain blocking one, and a subscription polls.
    pub fn streaming(mut self, on: bool) -> Self {
        self.options.streaming = on;
        self
    }

    /// Whether to refuse an agent's faults with `InvalidAgentResponse`, instead of forgiving them.
    /// Default off.
    pub fn strict(mut self, on: bool) -> Self {
        self.strict = on;
        self
    }

    /// Gives `report` a line about each kind of fault that is forgiven, once for each client. By
    /// default those lines are logged at the level `info`.
    pub fn on_forgiven(mut self, report: impl Fn(&str) + Send + Sync + 'static) -> Self {
        self.observer = Arc::new(report);
        self
    }

    /// Calls interfaces whose `protocolBinding` is `binding` through the service that `connect`
    /// makes. They are preferred to the card's others. A standard name replaces our own transport.
    ///
    /// Each call's context has the client's headers, credentials and deadline, which the service
    /// must keep. It should fail with `Unreachable` only if nothing was sent, since a send is then
    /// tried again.
    pub fn transport(
        mut self,
        binding: impl Into<String>,
        connect: impl Fn(&AgentInterface) -> Result<Arc<dyn A2aService>> + Send + Sync + 'static,
    ) -> Self {
        self.transports.push(OwnTransport { binding: binding.into(), connect: Box::new(connect) });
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
    ///
    /// With a timeout set, a send follows the agent's stream if it has one, so that the error can
    /// [name the task](Error::task_id).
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
}

/// Headers and the address may hold secrets, so they are left out.
impl std::fmt::Debug for ClientBuilder {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("ClientBuilder")
            .field("binding", &self.binding)
            .field("version", &self.version)
            .field("streaming", &self.options.streaming)
            .field("strict", &self.strict)
            .field("timeout", &self.options.timeout)
            .finish_non_exhaustive()
    }
}
