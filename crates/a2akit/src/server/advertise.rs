//! Fills in a card's interfaces from what is really served (§8.3.1).

use std::io;
use std::sync::Arc;

use a2akit_core::*;
use axum::extract::OriginalUri;
use futures_util::future::BoxFuture;
use url::{Host, Url};

pub(super) struct Advertise {
    pub(super) inner: Arc<dyn A2aService>,
    pub(super) base: Option<Url>,
    /// That of the listener.
    pub(super) scheme: &'static str,
    pub(super) proxies: Vec<ipnet::IpNet>,
    pub(super) versions: Vec<Version>,
    pub(super) bindings: Vec<Binding>,
    /// Whether interfaces in the card are another server's, as they are behind a gateway.
    pub(super) replace: bool,
}

pub(super) fn parse_base(url: &str) -> io::Result<Url> {
    let base = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    base.filter(|url| !is_unspecified(url)).ok_or_else(|| {
        let problem =
            format!("the public URL {url:?} is not an http or https URL that clients can reach");
        io::Error::new(io::ErrorKind::InvalidInput, problem)
    })
}

fn is_unspecified(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_unspecified(),
        Some(Host::Ipv6(address)) => address.is_unspecified(),
        _ => false,
    }
}

impl Advertise {
    fn interfaces(&self, context: &CallContext, tenant: &str) -> Vec<AgentInterface> {
        let Some(base) = self.base.clone().or_else(|| requested_base(self, context)) else {
            return Vec::new();
        };
        let mut own = base.clone();
        if !tenant.is_empty()
            && let Ok(mut path) = own.path_segments_mut()
        {
            path.pop_if_empty().extend([tenant, ""]);
        }
        let mut versions = self.versions.clone();
        versions.sort_by(|a, b| b.cmp(a));
        let interface = |version: Version, binding: Binding| {
            // 0.3 has no tenant field, so its tenant must be in the URL.
            let has_field = version != Version::V0_3;
            let url = match binding {
                Binding::JsonRpc => own.to_string(),
                Binding::Rest => {
                    if has_field { &base } else { &own }.as_str().trim_end_matches('/').into()
                }
                _ if base.path() != "/" || !(has_field || tenant.is_empty()) => return None,
                _ => format!("{}:{}", base.host_str()?, base.port_or_known_default()?),
            };
            let mut interface = AgentInterface::new(url, binding, version);
            interface.tenant = if has_field { tenant.into() } else { String::new() };
            Some(interface)
        };
        let pairs =
            versions.iter().flat_map(|version| self.bindings.iter().map(|it| (*version, *it)));
        pairs.filter_map(|(version, binding)| interface(version, binding)).collect()
    }

    fn fill(&self, card: &mut AgentCard, interfaces: Vec<AgentInterface>) {
        if self.replace || card.supported_interfaces.is_empty() {
            card.supported_interfaces = interfaces;
            // They covered the card as it was.
            card.signatures.clear();
        }
    }
}

/// The address that the request itself was sent to, with the prefix that we are mounted under.
fn requested_base(server: &Advertise, context: &CallContext) -> Option<Url> {
    let forwarded = |header| super::exposure::forwarded(&server.proxies, context, header);
    let scheme = forwarded("x-forwarded-proto").filter(|it| ["http", "https"].contains(it));
    let scheme = scheme.or(context.uri.scheme_str()).unwrap_or(server.scheme);
    let host = context.uri.authority().map(|it| it.as_str()).or(context.header("host"));
    let host = forwarded("x-forwarded-host").or(host)?;
    let host: http::uri::Authority = host.parse().ok()?;
    let mut base = Url::parse(&format!("{scheme}://{host}")).ok()?;
    if is_unspecified(&base) {
        base.set_host(Some("localhost")).ok()?;
    }
    if let Some(OriginalUri(original)) = context.values.get() {
        base.set_path(original.path().strip_suffix(context.uri.path()).unwrap_or(original.path()));
    }
    Some(base)
}

#[async_trait]
impl A2aService for Advertise {
    // Written out, so that any other call is passed on without a future of its own.
    fn call<'a: 'f, 'f>(
        &'a self,
        context: CallContext,
        call: Call,
    ) -> BoxFuture<'f, Result<Reply<Answer>>> {
        let Call::GetExtendedAgentCard(request) = &call else {
            return self.inner.call(context, call);
        };
        let tenant = if request.tenant.is_empty() { &context.tenant } else { &request.tenant };
        let interfaces = self.interfaces(&context, tenant);
        Box::pin(async {
            let mut reply = self.inner.call(context, call).await?;
            if let Answer::Card(card) = &mut reply.value {
                self.fill(card, interfaces);
            }
            Ok(reply)
        })
    }

    async fn card(&self, context: CallContext) -> Result<Reply<AgentCard>> {
        let interfaces = self.interfaces(&context, &context.tenant);
        let mut reply = self.inner.card(context).await?;
        self.fill(&mut reply.value, interfaces);
        Ok(reply)
    }

    async fn ready(&self) -> Result<()> {
        self.inner.ready().await
    }
}
