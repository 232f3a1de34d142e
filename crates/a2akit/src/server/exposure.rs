//! A server's settings for the open network: TLS, browsers, and proxies in front.

use a2akit_core::CallContext;
use ipnet::IpNet;

use super::Server;

#[cfg(feature = "server")]
pub(super) type Tls = tokio_rustls::TlsAcceptor;
/// A lean server has none.
#[cfg(not(feature = "server"))]
pub(super) type Tls = std::convert::Infallible;

#[derive(Default)]
pub(super) struct Exposure {
    pub(super) tls: Option<Tls>,
    #[cfg(feature = "server")]
    pub(super) origins: Vec<String>,
    pub(super) proxies: Vec<IpNet>,
    #[cfg(feature = "auth")]
    pub(super) keys: Vec<a2akit_auth::SigningKey>,
}

impl Server {
    /// Believes `X-Forwarded-Proto` and `X-Forwarded-Host` from these addresses, for the URLs in the
    /// card. A [public URL](Self::public_url) outranks them.
    pub fn trusted_proxies(mut self, ranges: impl IntoIterator<Item = IpNet>) -> Self {
        self.exposure.proxies.extend(ranges);
        self
    }
}

impl Exposure {
    pub(super) fn scheme(&self) -> &'static str {
        if self.tls.is_some() { "https" } else { "http" }
    }
}

/// What a trusted proxy put in a header. Earlier values may be its client's own.
pub(super) fn forwarded<'a>(
    proxies: &[IpNet],
    context: &'a CallContext,
    header: &str,
) -> Option<&'a str> {
    let from = context.peer()?.address.ip().to_canonical();
    proxies.iter().find(|range| range.contains(&from))?;
    let last = context.headers.get_all(header).iter().next_back()?.to_str().ok()?;
    last.rsplit(',').next().map(str::trim)
}
