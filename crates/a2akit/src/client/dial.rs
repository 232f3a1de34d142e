//! Making the transport for one interface.

use std::sync::Arc;

use a2akit_core::{
    A2aService, AgentCard, AgentInterface, Answer, Bytes, Call, CallContext, Credentials, Error,
    ErrorKind, Limits, Reply, Result, async_trait,
};
use a2akit_http::client::Sender;

/// A transport of the user's own, for the binding with this name.
pub(super) struct OwnTransport {
    pub(super) binding: String,
    pub(super) connect: Box<Connect>,
}

type Connect = dyn Fn(&AgentInterface) -> Result<Arc<dyn A2aService>> + Send + Sync;

#[cfg_attr(not(all(feature = "grpc", feature = "rest")), allow(dead_code))]
pub(super) struct Dialer {
    pub(super) sender: Sender,
    pub(super) own: Vec<OwnTransport>,
    pub(super) card: Arc<AgentCard>,
    pub(super) credentials: Option<Arc<dyn Credentials>>,
    pub(super) tls: Option<rustls::ClientConfig>,
    pub(super) limits: Limits,
    pub(super) python_bytes: bool,
    /// Whether the card came without TLS, so that a bare gRPC address has none either.
    pub(super) plaintext: bool,
}

impl Dialer {
    pub(super) fn dial(&self, interface: &AgentInterface) -> Result<Arc<dyn A2aService>> {
        let serves =
            |own: &&OwnTransport| own.binding.eq_ignore_ascii_case(&interface.protocol_binding);
        if let Some(own) = self.own.iter().find(serves) {
            return Ok(with_credentials((own.connect)(interface)?, self.credentials.clone()));
        }
        match interface.binding() {
            #[cfg(feature = "jsonrpc")]
            Some(a2akit_core::Binding::JsonRpc) => {
                Ok(Arc::new(a2akit_jsonrpc::JsonRpcTransport::new(self.sender.clone(), interface)?))
            }
            #[cfg(feature = "rest")]
            Some(a2akit_core::Binding::Rest) => {
                let mut options = a2akit_rest::Options::default();
                options.python_bytes = self.python_bytes;
                let sender = self.sender.clone();
                Ok(Arc::new(a2akit_rest::RestTransport::new(sender, interface, options)?))
            }
            #[cfg(feature = "grpc")]
            Some(a2akit_core::Binding::Grpc) => Ok(Arc::new(self.grpc(interface)?)),
            _ => Err(Error::new(ErrorKind::UnsupportedOperation, "no binding is compiled in")),
        }
    }

    #[cfg(feature = "grpc")]
    fn grpc(&self, interface: &AgentInterface) -> Result<a2akit_grpc::GrpcTransport> {
        // A port that serves HTTPS has TLS for gRPC too, even on loopback.
        let secure = format!("https://{}", interface.url);
        let shared = self.card.supported_interfaces.iter().any(|it| it.url.starts_with(&secure));
        let address = if shared { &secure } else { &interface.url };
        let mut grpc = a2akit_grpc::GrpcTransport::builder(address)
            .version(interface.version().unwrap_or_default())
            .tenant(&interface.tenant)
            .limits(self.limits)
            .plaintext_by_default(self.plaintext)
            .python_bytes(self.python_bytes);
        if let Some(credentials) = self.credentials.clone() {
            grpc = grpc.credentials(credentials);
        }
        if let Some(tls) = self.tls.clone() {
            grpc = grpc.tls(tls);
        }
        grpc.build()
    }
}

/// Gives a service that sends no HTTP request the headers that credentials would put on one.
pub(super) fn with_credentials(
    service: Arc<dyn A2aService>,
    credentials: Option<Arc<dyn Credentials>>,
) -> Arc<dyn A2aService> {
    match credentials {
        Some(credentials) => Arc::new(WithCredentials { service, credentials }),
        None => service,
    }
}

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
        context.headers = request.headers;
        context.uri = request.uri;
        self.service.call(context, call).await
    }

    async fn card(&self, context: CallContext) -> Result<Reply<AgentCard>> {
        self.service.card(context).await
    }
}
