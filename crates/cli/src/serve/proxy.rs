//! `serve --proxy`: from its flags to a relay.

use std::path::PathBuf;
use std::time::Duration;

use a2akit::{Binding, Relay, Version};
use anyhow::Context;

use crate::call::credentials::Credentials;
use crate::call::target::{self, Target};
use crate::input;

#[derive(clap::Args)]
pub(super) struct ProxyFlags {
    /// The binding to reach it by: jsonrpc, rest or grpc
    #[arg(long, value_name = "BINDING", requires = "proxy", value_parser = target::binding)]
    proxy_transport: Option<Binding>,
    /// The version to speak to it, whatever its card says
    #[arg(long, value_name = "VERSION", requires = "proxy", value_parser = target::version)]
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
        let client = self.target(upstream)?.connect(self.proxy_timeout).await?;
        let mut relay = Relay::new(client);
        for name in &self.proxy_forward_header {
            relay = relay.forward_header(name).context("--proxy-forward-header")?;
        }
        if let Some(name) = &self.proxy_caller_header {
            relay = relay.caller_header(name).context("--proxy-caller-header")?;
        }
        Ok(relay)
    }

    fn target(&self, upstream: &str) -> anyhow::Result<Target> {
        let token =
            |name: &String| std::env::var(name).with_context(|| format!("cannot read {name}"));
        let mut credentials = Credentials::default();
        credentials.bearer = self.proxy_bearer_env.as_ref().map(token).transpose()?;
        credentials.ca.clone_from(&self.proxy_ca);
        Ok(Target {
            agent: Some(upstream.into()),
            transport: self.proxy_transport.into_iter().collect(),
            a2a_version: self.proxy_version,
            address: self.proxy_address.clone(),
            no_stream: self.proxy_no_stream,
            svc_param: self.proxy_header.clone(),
            credentials,
            python_bytes: self.proxy_python_bytes,
            ..Target::default()
        })
    }
}
