//! Which of a card's interfaces a client may call, in what order, and at what addresses.

use std::cmp::Reverse;

use a2akit_core::tolerant::Tolerance;
use a2akit_core::{AgentCard, AgentInterface, Binding, Result, Version, select_interface};
use url::{Host, Url};

/// The most interfaces that a call tries, since each may take the connect timeout.
const MAX_INTERFACES: usize = 8;

/// What the user has asked for.
pub(super) struct Wanted<'a> {
    pub(super) bindings: &'a [Binding],
    /// The names of the bindings that the user has transports for. They come first.
    pub(super) own_bindings: Vec<&'a str>,
    pub(super) pinned: Option<Version>,
    pub(super) tolerance: &'a Tolerance,
}

pub(super) struct Choice {
    /// The preferred first. There is at least one.
    pub(super) interfaces: Vec<AgentInterface>,
    /// Whether they speak a pinned version that the card does not offer.
    pub(super) overrides_card: bool,
}

impl Wanted<'_> {
    pub(super) fn choose(&self, card: &AgentCard) -> Result<Choice> {
        let mut interfaces = Vec::new();
        for listed in &card.supported_interfaces {
            let is_own = self.is_own(listed);
            let interface = if is_own { listed.clone() } else { self.respell(listed)? };
            if is_own || interface.binding().is_some_and(|it| self.bindings.contains(&it)) {
                interfaces.push(interface);
            }
        }
        let versions = self.pinned.as_ref().map_or(Version::ALL, std::slice::from_ref);
        let is_spoken = |it: &AgentInterface| it.version().is_some_and(|it| versions.contains(&it));
        let mut overrides_card = false;
        if let Some(pinned) = self.pinned
            && !interfaces.is_empty()
            && !interfaces.iter().chain(&card.supported_interfaces).any(is_spoken)
            && !self.tolerance.is_strict()
        {
            self.tolerance.forgive_in("a card that does not offer the pinned version", pinned)?;
            interfaces.iter_mut().for_each(|it| it.protocol_version = pinned.to_string());
            overrides_card = true;
        }
        interfaces.retain(is_spoken);
        if interfaces.is_empty() {
            // It fails, and says what the card offers.
            interfaces.push(select_interface(card, self.bindings, versions)?.clone());
        }
        interfaces.sort_by_key(|it| (!self.is_own(it), Reverse(it.version())));
        interfaces.truncate(MAX_INTERFACES);
        Ok(Choice { interfaces, overrides_card })
    }

    fn is_own(&self, interface: &AgentInterface) -> bool {
        self.own_bindings.iter().any(|name| name.eq_ignore_ascii_case(&interface.protocol_binding))
    }

    /// Gives the binding and the version their proper names, where they have only one meaning.
    fn respell(&self, listed: &AgentInterface) -> Result<AgentInterface> {
        let mut interface = listed.clone();
        if listed.binding().is_none() {
            let letters = listed.protocol_binding.to_lowercase().replace(['-', '_', ' ', '+'], "");
            let binding = match letters.as_str() {
                "" | "jsonrpc" | "jsonrpc2.0" => Binding::JsonRpc,
                "httpjson" => Binding::Rest,
                _ => return Ok(interface),
            };
            let name = format_args!("{:?}", listed.protocol_binding);
            self.tolerance.forgive_in("an interface whose binding is missing or misspelt", name)?;
            interface.protocol_binding = binding.to_string();
        }
        if listed.version().is_none() {
            let version = match listed.protocol_version.trim().trim_start_matches(['v', 'V']) {
                "" | "1" => Ok(Version::V1_0),
                number => number.parse(),
            };
            let Ok(version) = version else { return Ok(interface) };
            let fault = "an interface whose version is missing or misspelt";
            self.tolerance.forgive_in(fault, format_args!("called as {version}"))?;
            interface.protocol_version = version.to_string();
        }
        Ok(interface)
    }
}

/// The interface at each address where it may really be, given where its card came from.
pub(super) fn locate(
    interface: AgentInterface,
    card_url: &Url,
    tolerance: &Tolerance,
) -> Result<Vec<AgentInterface>> {
    let at = |url: String| {
        let mut moved = interface.clone();
        moved.url = url;
        moved
    };
    if interface.url.is_empty() || interface.url.starts_with('/') {
        tolerance.forgive("an interface with a relative URL")?;
        let path = if interface.url.is_empty() { "/" } else { &interface.url };
        return Ok(vec![at(card_url.join(path).map_or_else(|_| path.into(), String::from))]);
    }
    let is_bare = !interface.url.contains("://");
    let absolute = match is_bare {
        true => format!("{}://{}", card_url.scheme(), interface.url),
        false => interface.url.clone(),
    };
    let Ok(mut listed) = Url::parse(&absolute) else { return Ok(vec![interface]) };
    let is_grpc = interface.binding() == Some(Binding::Grpc);
    if !is_only_for_its_server(&listed, card_url) {
        if is_bare && !is_grpc && interface.binding().is_some() {
            tolerance.forgive("an interface whose URL has no scheme")?;
            return Ok(vec![at(absolute)]);
        }
        return Ok(vec![interface]);
    }

    let fault = "an interface at an address that only its own server can use";
    tolerance.forgive_in(fault, listed.authority())?;
    let is_tunnel_possible = is_loopback(&listed);
    let mut places = Vec::new();
    // A card that came over TLS must not send credentials across the network without it.
    let loses_tls = card_url.scheme() == "https" && !matches!(listed.scheme(), "https" | "grpcs");
    if !loses_tls && listed.set_host(card_url.host_str()).is_ok() {
        places.push(at(listed.to_string()));
    }
    // A container's port is often published under another number.
    let origin = card_url.origin().ascii_serialization();
    places.push(at(format!("{origin}{}", &listed[url::Position::BeforePath..])));
    places.dedup();
    if is_tunnel_possible {
        places.push(interface);
    }
    Ok(places)
}

/// Whether the host is the one that a server listens on, and not one that reaches it from here.
fn is_only_for_its_server(listed: &Url, card_url: &Url) -> bool {
    let is_unspecified = matches!(listed.host_str(), Some("0.0.0.0" | "[::]"));
    let is_elsewhere = is_loopback(listed) && !is_loopback(card_url);
    (is_unspecified || is_elsewhere) && listed.host() != card_url.host()
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

#[cfg(test)]
mod tests {
    use a2akit_core::{AgentInterface, Binding, Version};

    #[test]
    fn an_address_is_read_from_where_the_card_came() {
        let cases: [(&str, &str, &[&str]); 8] = [
            ("http://a.test:1/c", "http://b.test/x", &["http://b.test/x"]),
            ("http://a.test:1/c", "/x?k=v", &["http://a.test:1/x?k=v"]),
            ("https://a.test/c", "b.test/x", &["https://b.test/x"]),
            ("http://a.test:1/c", "http://0.0.0.0:1/x", &["http://a.test:1/x"]),
            ("http://a.test:1/c", "http://[::]:2/", &["http://a.test:2/", "http://a.test:1/"]),
            ("https://a.test/c", "http://0.0.0.0:2/x", &["https://a.test/x"]),
            (
                "http://a.test:1/",
                "http://localhost:1/",
                &["http://a.test:1/", "http://localhost:1/"],
            ),
            ("http://127.0.0.1:1/", "http://localhost:2/", &["http://localhost:2/"]),
        ];
        for (card_url, listed, expected) in cases {
            let interface = AgentInterface::new(listed, Binding::JsonRpc, Version::V1_0);
            let found = super::locate(interface, &card_url.parse().unwrap(), &Default::default());
            let urls: Vec<_> = found.unwrap().into_iter().map(|it| it.url).collect();
            assert_eq!(urls, expected, "{listed} from {card_url}");
        }
    }
}
