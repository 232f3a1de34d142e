//! What guards a whole server: TLS, CORS, proxies, card signing, and the limits on the wire.

use std::num::{NonZeroU32, NonZeroU64, NonZeroUsize};
use std::path::PathBuf;
use std::time::Duration;

use a2akit::auth::SigningKey;
use a2akit::{Limits, Server, Settings};
use anyhow::bail;

use super::{ranges, read_keys};

#[derive(Clone, Debug, Default, PartialEq, clap::Args, serde::Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[command(next_help_heading = "Exposure")]
pub(crate) struct ServerSecurity {
    /// Serve TLS with this certificate chain, in PEM
    #[arg(long, value_name = "FILE")]
    tls_cert: Option<PathBuf>,
    /// Its private key, in PEM
    #[arg(long, value_name = "FILE")]
    tls_key: Option<PathBuf>,
    /// The authorities that issue callers' certificates, in PEM
    #[arg(long, value_name = "FILE")]
    client_ca: Option<PathBuf>,
    /// Sign cards with this key from `card keygen`; repeatable, to rotate keys
    #[arg(long, value_name = "FILE")]
    sign_key: Vec<PathBuf>,
    /// An origin whose pages may call, or *; repeatable
    #[arg(long, value_name = "ORIGIN")]
    cors: Vec<String>,
    /// An address or CIDR range whose X-Forwarded-Proto and -Host are believed; repeatable
    #[arg(long, value_name = "RANGE")]
    trusted_proxy: Vec<String>,
    /// The largest request [default: 32 MiB]
    #[arg(long, value_name = "BYTES")]
    max_request_bytes: Option<NonZeroUsize>,
    /// The most JSON values in a request [default: 262144]
    #[arg(long, value_name = "N")]
    max_request_values: Option<NonZeroUsize>,
    /// The most calls in a JSON-RPC batch [default: 64]
    #[arg(long, value_name = "N")]
    max_batch: Option<usize>,
    /// The largest task [default: 128 MiB]
    #[arg(long, value_name = "BYTES")]
    max_task_bytes: Option<NonZeroU64>,
    /// The most push configs on a task [default: 16]
    #[arg(long, value_name = "N")]
    max_push_configs: Option<usize>,
    /// How long a new connection may take to send its headers [default: 10]
    #[arg(long, value_name = "SECONDS")]
    header_timeout: Option<NonZeroU32>,
    /// How long a request may take to send its body [default: 60]
    #[arg(long, value_name = "SECONDS")]
    body_timeout: Option<NonZeroU32>,
}

impl ServerSecurity {
    /// The server under these settings. It is given `settings`, with the limits here put in.
    pub(crate) fn apply(
        &self,
        mut server: Server,
        mut settings: Settings,
    ) -> anyhow::Result<Server> {
        match (&self.tls_cert, &self.tls_key, self.client_ca.as_deref()) {
            (Some(chain), Some(key), ca) => {
                server = server.tls(a2akit::tls::server(chain, key, ca)?)
            }
            (None, None, None) => {}
            _ => bail!("TLS needs both tls-cert and tls-key"),
        }
        for file in &self.sign_key {
            server = server.sign_cards(read_keys(file, SigningKey::from_pem)?);
        }
        let server = self.cors.iter().fold(server, |server, origin| server.cors(origin));

        let seconds = |count: NonZeroU32| Duration::from_secs(count.get().into());
        let mut limits = Limits::default();
        limits.request_bytes = self.max_request_bytes.map_or(limits.request_bytes, usize::from);
        limits.request_values = self.max_request_values.map_or(limits.request_values, usize::from);
        limits.batch_calls = self.max_batch.unwrap_or(limits.batch_calls);
        limits.header_timeout = self.header_timeout.map_or(limits.header_timeout, seconds);
        limits.body_timeout = self.body_timeout.map_or(limits.body_timeout, seconds);
        settings.task_bytes = self.max_task_bytes.map_or(settings.task_bytes, u64::from);
        settings.webhooks_per_task = self.max_push_configs.unwrap_or(settings.webhooks_per_task);
        Ok(server.trusted_proxies(ranges(&self.trusted_proxy)?).limits(limits).settings(settings))
    }
}
