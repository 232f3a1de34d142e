//! Which addresses a webhook may reach (§13.2).

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::str::FromStr;
use std::sync::{Arc, LazyLock};

use a2akit_core::Error;
use ipnet::IpNet;
use url::{Host, Url};

/// A host name, an IP address or a CIDR range that webhooks may reach although it is private.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AllowedHost(Allowed);

#[derive(Clone, Debug, PartialEq, Eq)]
enum Allowed {
    Name(String),
    Range(IpNet),
}

impl FromStr for AllowedHost {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        if let Ok(range) = text.parse().or_else(|_| text.parse::<IpAddr>().map(IpNet::from)) {
            return Ok(Self(Allowed::Range(range)));
        }
        Ok(Self(match Host::parse(text) {
            Ok(Host::Domain(name)) => Allowed::Name(name),
            Ok(Host::Ipv4(address)) => Allowed::Range(IpAddr::from(address).into()),
            Ok(Host::Ipv6(address)) => Allowed::Range(IpAddr::from(address).into()),
            Err(_) => {
                return Err(Error::invalid(text, "is not a host name, an address or a CIDR range"));
            }
        }))
    }
}

/// IANA's special-purpose ranges that are not reachable across the internet.
static PRIVATE: LazyLock<Vec<IpNet>> = LazyLock::new(|| {
    "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 \
     192.0.2.0/24 192.88.99.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 \
     224.0.0.0/3 ::/3 2001::/23 2001:db8::/32 2002::/16 3fff::/20 4000::/2 8000::/1"
        .split_whitespace()
        .filter_map(|range| range.parse().ok())
        .collect()
});

/// Sees through the IPv6 forms that reach an IPv4 address: mapped, and NAT64.
fn canonical(address: IpAddr) -> IpAddr {
    match address {
        IpAddr::V6(v6) if v6.segments()[..6] == [0x64, 0xff9b, 0, 0, 0, 0] => {
            Ipv4Addr::from_bits(v6.to_bits() as u32).into()
        }
        _ => address.to_canonical(),
    }
}

#[derive(Clone)]
pub(super) struct AddressPolicy(pub(super) Arc<[AllowedHost]>);

impl AddressPolicy {
    fn permits(&self, name: Option<&str>, address: IpAddr) -> bool {
        let address = canonical(address);
        let allows = |AllowedHost(allowed): &AllowedHost| match allowed {
            Allowed::Name(allowed) => name == Some(allowed),
            Allowed::Range(range) => range.contains(&address),
        };
        !PRIVATE.iter().any(|range| range.contains(&address)) || self.0.iter().any(allows)
    }

    /// Checks all that can be known without a lookup. An address in the URL is dialled with none.
    pub(super) fn parse(&self, url: &str) -> Result<Url, String> {
        let url = Url::parse(url).map_err(|error| format!("is not a URL: {error}"))?;
        let address = match url.host().filter(|_| matches!(url.scheme(), "http" | "https")) {
            None => return Err("must be an http or https URL".into()),
            Some(Host::Domain(_)) => return Ok(url),
            Some(Host::Ipv4(address)) => address.into(),
            Some(Host::Ipv6(address)) => address.into(),
        };
        if self.permits(None, address) { Ok(url) } else { Err(REFUSED.into()) }
    }

    /// The addresses of `name` that may be dialled.
    pub(super) async fn lookup(&self, name: &str) -> std::io::Result<Vec<SocketAddr>> {
        let found = tokio::net::lookup_host((name, 0)).await?;
        Ok(found.filter(|address| self.permits(Some(name), address.ip())).collect())
    }
}

pub(super) const REFUSED: &str =
    "is a private address, which this server does not allow for webhooks";

#[cfg(test)]
mod tests {
    use super::*;

    fn policy(allowed: &[&str]) -> AddressPolicy {
        AddressPolicy(allowed.iter().map(|host| host.parse().unwrap()).collect())
    }

    #[test]
    fn private_addresses_are_refused_in_every_spelling() {
        let hosts = "127.0.0.1 127.1 2130706433 0x7f.1 0.0.0.0 10.1.2.3 172.31.0.1 192.168.1.1 \
            169.254.169.254 100.64.0.1 224.0.0.1 255.255.255.255 [::1] [::] [fe80::1] [fd00::1] \
            [::ffff:10.0.0.1] [64:ff9b::7f00:1] [2002:7f00:1::] [ff02::1] [::127.0.0.1]";
        for host in hosts.split_whitespace() {
            assert_eq!(
                policy(&[]).parse(&format!("http://{host}/")),
                Err(REFUSED.into()),
                "{host}"
            );
        }
    }

    #[test]
    fn public_and_allowed_addresses_pass() {
        for host in ["8.8.8.8", "172.32.0.1", "[2606:4700::1]", "[64:ff9b::808:808]", "10.0.0.9"] {
            assert!(policy(&["10.0.0.0/24"]).parse(&format!("https://{host}/")).is_ok(), "{host}");
        }
        assert!(policy(&["10.0.0.0/24"]).parse("https://10.0.1.9/").is_err());
        let private = "10.0.0.1".parse().unwrap();
        assert!(policy(&["Hooks.Internal"]).permits(Some("hooks.internal"), private));
        assert!(!policy(&["hooks.internal"]).permits(Some("other.internal"), private));
    }

    #[test]
    fn only_http_urls_pass() {
        for url in ["file:///etc/passwd", "ftp://8.8.8.8/", "not a url", "mailto:a@b"] {
            assert!(policy(&[]).parse(url).is_err(), "{url}");
        }
    }
}
