//! Mutual TLS: the caller is the one that its certificate names.

use std::collections::HashMap;

use a2akit_core::*;
use x509_parser::extensions::GeneralName;

use super::declare;
use super::refusal::unauthenticated;

const SCHEME: &str = "mtls";

/// Admits a caller whose certificate the server's TLS has verified. The card calls the scheme `mtls`.
///
/// The subject is the certificate's first URI, DNS or e-mail alternative name, or else its common
/// name. The claims `subject` and `issuer` hold the distinguished names.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct ClientCertificates {
    /// Empty admits every subject.
    allowed: HashMap<String, Vec<String>>,
}

impl ClientCertificates {
    /// Admits every verified certificate, with no scopes.
    pub fn new() -> Self {
        Self::default()
    }

    /// Admits `subject` with these scopes, and from now on only subjects allowed this way.
    pub fn allow(mut self, subject: &str, scopes: impl IntoIterator<Item: Into<String>>) -> Self {
        self.allowed.insert(subject.into(), scopes.into_iter().map(Into::into).collect());
        self
    }
}

fn named_in(der: &[u8]) -> Option<Caller> {
    let (_, certificate) = x509_parser::parse_x509_certificate(der).ok()?;
    let names = certificate.subject_alternative_name().ok()?;
    let mut names = names.iter().flat_map(|extension| &extension.value.general_names);
    let alternative = names.find_map(|name| match name {
        GeneralName::URI(name) | GeneralName::DNSName(name) | GeneralName::RFC822Name(name) => {
            Some(*name)
        }
        _ => None,
    });
    let common = || certificate.subject().iter_common_name().next()?.as_str().ok();
    let mut caller = Caller::new(alternative.or_else(common).filter(|name| !name.is_empty())?);
    caller.scheme = SCHEME.into();
    caller.claims.insert("subject".into(), certificate.subject().to_string().into());
    caller.claims.insert("issuer".into(), certificate.issuer().to_string().into());
    Some(caller)
}

#[async_trait]
impl Authenticator for ClientCertificates {
    async fn authenticate(&self, context: &CallContext) -> Result<Caller> {
        let refuse = |problem| unauthenticated("MutualTLS realm=\"a2a\"", problem);
        let own = context.peer().and_then(|peer| peer.certificates.as_ref()?.first());
        let own = own.ok_or_else(|| refuse("a client certificate is required"))?;
        let mut caller = named_in(own).ok_or_else(|| refuse("the certificate names no one"))?;
        if !self.allowed.is_empty() {
            let scopes = self.allowed.get(&caller.subject).cloned();
            caller.scopes = scopes.ok_or_else(|| refuse("the certificate's name is not known"))?;
        }
        Ok(caller)
    }

    fn declare(&self, card: &mut AgentCard) {
        declare(card, SCHEME, MutualTlsSecurityScheme::default().into());
    }
}
