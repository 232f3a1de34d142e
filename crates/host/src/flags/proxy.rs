//! `serve --proxy`: from its flags to a relay.

use std::path::PathBuf;
use std::time::Duration;

use a2akit::agentcore::Runtime;
use a2akit::tolerant::{self, Tolerance};
use a2akit::{Binding, Client, ClientBuilder, Relay, Version};
use anyhow::Context;

use super::reference::{self, Reference, of_discovery};
use super::{Fault, input};

#[derive(clap::Args)]
pub(super) struct ProxyFlags {
    /// The binding to reach it by: jsonrpc, rest or grpc
    #[arg(long, value_name = "BINDING", requires = "proxy", value_parser = reference::binding)]
    proxy_transport: Option<Binding>,
    /// The version to speak to it, whatever its card says
    #[arg(long, value_name = "VERSION", requires = "proxy", value_parser = reference::version)]
    proxy_version: Option<Version>,
    /// Where to call it, in place of the address in its card
    #[arg(long, value_name = "URL", requires = "proxy")]
    proxy_address: Option<String>,
    /// Call it with plain blocking sends, even if its card says that it streams
    #[arg(long, requires = "proxy")]
    proxy_no_stream: bool,
    /// How long it may leave a call unanswered [default: 60s if it streams, or else --timeout]
    #[arg(long, value_name = "TIME", requires = "proxy", value_parser = input::duration)]
    proxy_timeout: Option<Duration>,
    /// A header to send it; repeatable
    #[arg(long, value_name = "NAME:VALUE", requires = "proxy")]
    proxy_header: Vec<String>,
    /// A header of the caller's request to pass on to it; repeatable
    #[arg(long, value_name = "NAME", requires = "proxy")]
    proxy_forward_header: Vec<String>,
    /// The header that tells it the caller's subject
    #[arg(long, value_name = "NAME", requires = "proxy")]
    proxy_caller_header: Option<String>,
    /// The environment variable that holds a bearer token for it
    #[arg(long, value_name = "NAME", requires = "proxy")]
    proxy_bearer_env: Option<String>,
    /// The authorities to trust for its TLS, in PEM
    #[arg(long, value_name = "FILE", requires = "proxy")]
    proxy_ca: Option<PathBuf>,
    /// It is a Python SDK on 0.3 REST or gRPC, which puts base64 text in a file's bytes
    #[arg(long, requires = "proxy")]
    proxy_python_bytes: bool,
}

impl ProxyFlags {
    pub(super) async fn relay(&self, upstream: &str) -> anyhow::Result<Relay> {
        let mut relay = Relay::new(self.connect(upstream).await?);
        for name in &self.proxy_forward_header {
            relay = relay.forward_header(name).context("--proxy-forward-header")?;
        }
        if let Some(name) = &self.proxy_caller_header {
            relay = relay.caller_header(name).context("--proxy-caller-header")?;
        }
        Ok(relay)
    }

    /// Connects on the binding asked for, if the card offers it, or else on the card's own.
    async fn connect(&self, upstream: &str) -> anyhow::Result<Client> {
        if upstream.is_empty() {
            return Err(Fault::usage("proxy is empty").into());
        }
        let (url, card) = match Reference::parse(upstream)? {
            Reference::Runtime(runtime) => return self.connect_runtime(&runtime).await,
            Reference::Url(url) => (url, None),
            Reference::File(path) => {
                let json = reference::read_card_text(&path)?;
                let card = tolerant::read_card(json.as_bytes(), &Tolerance::default());
                (String::new(), Some(card.map_err(|it| reference::invalid_file(&path, &it))?))
            }
        };
        let mut binding = self.proxy_transport;
        loop {
            let builder = binding.into_iter().fold(self.builder()?, ClientBuilder::binding);
            let connected = match card.clone() {
                Some(card) => builder.with_card(card),
                None => builder.connect(&url).await,
            };
            match (connected, binding.take()) {
                (Err(error), Some(binding)) if reference::is_not_offered(&error) => {
                    tracing::warn!("skipping {binding}: {}", error.message());
                }
                (connected, _) => return connected.map_err(of_discovery),
            }
        }
    }

    async fn connect_runtime(&self, runtime: &Runtime) -> anyhow::Result<Client> {
        let mut builder = self.builder()?;
        if !self.headers()?.iter().any(|(name, _)| name.eq_ignore_ascii_case("authorization")) {
            builder = signed(builder, runtime.region()).await?;
        }
        builder.connect_agentcore(runtime).await.map_err(of_discovery)
    }

    fn builder(&self) -> anyhow::Result<ClientBuilder> {
        let mut builder = Client::builder()
            .python_bytes(self.proxy_python_bytes)
            .streaming(!self.proxy_no_stream)
            .wrap(a2akit::telemetry::trace_client);
        if let Some(address) = &self.proxy_address {
            builder = builder.address(reference::with_scheme(address));
        }
        if let Some(ca) = &self.proxy_ca {
            let tls = a2akit::tls::client(Some(ca), None);
            builder = builder.tls(tls.map_err(|error| Fault::usage(error.to_string()))?);
        }
        for (name, value) in self.headers()? {
            builder = builder.header(name, &value);
        }
        builder = self.proxy_version.into_iter().fold(builder, ClientBuilder::version);
        Ok(self.proxy_timeout.into_iter().fold(builder, ClientBuilder::timeout))
    }

    fn headers(&self) -> anyhow::Result<Vec<(&str, String)>> {
        let mut headers = reference::headers(&self.proxy_header)?;
        if let Some(name) = &self.proxy_bearer_env {
            let token = std::env::var(name).with_context(|| format!("cannot read {name}"))?;
            headers.push(("authorization", format!("Bearer {}", token.trim())));
        }
        Ok(headers)
    }
}

#[cfg(feature = "sigv4")]
async fn signed(builder: ClientBuilder, region: &str) -> Result<ClientBuilder, Fault> {
    Ok(builder.credentials(a2akit::agentcore::SigV4::from_default_chain(region).await))
}

#[cfg(not(feature = "sigv4"))]
async fn signed(_: ClientBuilder, _: &str) -> Result<ClientBuilder, Fault> {
    let problem = "signing with AWS credentials needs the feature sigv4; or set proxy-bearer-env";
    Err(Fault::CredentialsMissing(problem.into()))
}
