//! Private keys, and signing cards with them.

use std::sync::Arc;

use a2akit_core::v03::{SchemeForm, hybrid_card};
use a2akit_core::{AgentCard, AgentCardSignature, Error, ErrorKind, Result};
use aws_lc_rs::digest::{SHA256, digest};
use aws_lc_rs::encoding::AsDer;
use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::rsa::KeySize;
use aws_lc_rs::signature::{
    ECDSA_P256_SHA256_FIXED_SIGNING as P256, EcdsaKeyPair, Ed25519KeyPair, KeyPair,
    RSA_PKCS1_SHA256, RsaKeyPair, RsaPublicKeyComponents,
};
use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use rustls::pki_types::PrivateKeyDer;
use rustls::pki_types::pem::PemObject;
use serde_json::{Value, json};

use super::forms::{self, Form};
use super::{FALLBACK, signing_input};

/// A JWS algorithm that cards can be signed with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Algorithm {
    /// ECDSA on P-256.
    #[default]
    ES256,
    /// RSA with PKCS #1 v1.5 padding.
    RS256,
    /// Ed25519.
    EdDSA,
}

impl std::str::FromStr for Algorithm {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let mut all = [Self::ES256, Self::RS256, Self::EdDSA].into_iter();
        all.find(|it| format!("{it:?}").eq_ignore_ascii_case(name))
            .ok_or_else(|| Error::invalid("algorithm", "must be ES256, RS256 or EdDSA"))
    }
}

/// A private key that signs cards. Its id is its RFC 7638 thumbprint.
///
/// ```
/// use a2akit_auth::{Algorithm, KeySet, SigningKey};
/// use a2akit_core::AgentCard;
///
/// let key = SigningKey::from_pem(SigningKey::generate_pem(Algorithm::ES256)?.as_bytes())?;
/// let mut card = AgentCard::new("Hello", "Greets you");
/// key.sign(&mut card)?;
///
/// let trusted = KeySet::from_json(SigningKey::jwks([&key]).to_string().as_bytes())?;
/// assert_eq!(trusted.verify_card(&serde_json::to_vec(&card)?)?.key_id, key.id());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct SigningKey {
    pair: Arc<Pair>,
    id: String,
    jwks_url: Option<String>,
}

enum Pair {
    Ec(EcdsaKeyPair),
    Rsa(RsaKeyPair),
    Ed(Ed25519KeyPair),
}

impl SigningKey {
    /// A new key, as PKCS #8 in PEM. Keep it secret.
    pub fn generate_pem(algorithm: Algorithm) -> Result<String> {
        let encode = || {
            Ok(match algorithm {
                Algorithm::ES256 => STANDARD.encode(EcdsaKeyPair::generate(&P256)?.to_pkcs8v1()?),
                Algorithm::EdDSA => STANDARD.encode(Ed25519KeyPair::generate()?.to_pkcs8v1()?),
                Algorithm::RS256 => {
                    STANDARD.encode(RsaKeyPair::generate(KeySize::Rsa3072)?.as_der()?.as_ref())
                }
            })
        };
        let text = encode().map_err(failed)?;
        let lines = Vec::from_iter(text.as_bytes().chunks(64).map(String::from_utf8_lossy));
        Ok(format!(
            "-----BEGIN PRIVATE KEY-----\n{}\n-----END PRIVATE KEY-----\n",
            lines.join("\n")
        ))
    }

    /// Reads a P-256, RSA or Ed25519 private key from PEM, as OpenSSL writes it.
    pub fn from_pem(pem: &[u8]) -> Result<Self> {
        let pem = pem.strip_prefix("\u{feff}".as_bytes()).unwrap_or(pem);
        let key = PrivateKeyDer::from_pem_slice(pem)
            .map_err(|_| Error::invalid("key", "is not an unencrypted private key in PEM"))?;
        let der = key.secret_der();
        let pair = (EcdsaKeyPair::from_private_key_der(&P256, der).map(Pair::Ec))
            .or_else(|_| Ed25519KeyPair::from_pkcs8(der).map(Pair::Ed))
            .or_else(|_| RsaKeyPair::from_pkcs8(der).map(Pair::Rsa))
            .or_else(|_| RsaKeyPair::from_der(der).map(Pair::Rsa))
            .map_err(|_| Error::invalid("key", "must be P-256, Ed25519, or RSA from 2048 bits"))?;
        let mut members = pair.public();
        members.sort_all_objects();
        let id = URL_SAFE_NO_PAD.encode(digest(&SHA256, members.to_string().as_bytes()));
        Ok(Self { pair: Arc::new(pair), id, jwks_url: None })
    }

    /// Names in each signature, as `jku`, where the public key is served.
    #[must_use]
    pub fn jwks_url(mut self, url: impl Into<String>) -> Self {
        self.jwks_url = Some(url.into());
        self
    }

    /// The `kid` of its signatures.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The public halves of `keys`, as a JSON Web Key Set.
    pub fn jwks<'a>(keys: impl IntoIterator<Item = &'a Self>) -> Value {
        let public = |key: &Self| {
            let mut jwk = key.pair.public();
            (jwk["kid"], jwk["alg"], jwk["use"]) = (json!(key.id), key.pair.name(), json!("sig"));
            jwk
        };
        json!({"keys": Vec::from_iter(keys.into_iter().map(public))})
    }

    /// Adds signatures that hold for the card as it is served, in 1.0 and in 0.3: one in the spec's
    /// [form](Form), and one in each form of the official SDKs that differs from it.
    pub fn sign(&self, card: &mut AgentCard) -> Result<()> {
        let signatures = self.signatures(&hybrid_card(card, SchemeForm::Typed))?;
        card.signatures.extend(signatures);
        Ok(())
    }

    /// The same for a card's JSON, of any generation. Its other signatures are kept.
    pub fn sign_json(&self, json: &[u8]) -> Result<Value> {
        let mut card = forms::parse(json)?;
        let mut all = card["signatures"].as_array().cloned().unwrap_or_default();
        all.extend(self.signatures(&card)?.iter().map(|signature| json!(signature)));
        card["signatures"] = all.into();
        Ok(card)
    }

    fn signatures(&self, card: &Value) -> Result<Vec<AgentCardSignature>> {
        let views = forms::views(card)?.into_iter().filter(|view| view.form != Form::Whole);
        let sign = |view: forms::View| {
            let mut header = json!({"alg": self.pair.name(), "typ": "JOSE", "kid": self.id});
            if let Some(url) = &self.jwks_url {
                header["jku"] = json!(url);
            }
            if view.form != Form::Spec {
                header[FALLBACK] = true.into();
            }
            let mut signature = AgentCardSignature::default();
            signature.protected = URL_SAFE_NO_PAD.encode(header.to_string());
            let input = signing_input(&signature.protected, &view.payload);
            signature.signature = self.pair.sign(input.as_bytes()).map_err(failed)?;
            Ok(signature)
        };
        views.map(sign).collect()
    }
}

impl Pair {
    fn name(&self) -> Value {
        match self {
            Self::Ec(_) => "ES256".into(),
            Self::Rsa(_) => "RS256".into(),
            Self::Ed(_) => "EdDSA".into(),
        }
    }

    /// The members of its JWK that a thumbprint covers.
    fn public(&self) -> Value {
        let text = |bytes: &[u8]| URL_SAFE_NO_PAD.encode(bytes);
        match self {
            Self::Ec(pair) => {
                // An uncompressed point: a tag, then x and y.
                let (x, y) = pair.public_key().as_ref()[1..].split_at(32);
                json!({"kty": "EC", "crv": "P-256", "x": text(x), "y": text(y)})
            }
            Self::Rsa(pair) => {
                let parts = RsaPublicKeyComponents::<Vec<u8>>::from(pair.public_key());
                json!({"kty": "RSA", "n": text(&parts.n), "e": text(&parts.e)})
            }
            Self::Ed(pair) => {
                json!({"kty": "OKP", "crv": "Ed25519", "x": text(pair.public_key().as_ref())})
            }
        }
    }

    fn sign(&self, input: &[u8]) -> Result<String, aws_lc_rs::error::Unspecified> {
        Ok(match self {
            Self::Ec(pair) => URL_SAFE_NO_PAD.encode(pair.sign(&SystemRandom::new(), input)?),
            Self::Ed(pair) => URL_SAFE_NO_PAD.encode(pair.sign(input)),
            Self::Rsa(pair) => {
                let mut signature = vec![0; pair.public_modulus_len()];
                pair.sign(&RSA_PKCS1_SHA256, &SystemRandom::new(), input, &mut signature)?;
                URL_SAFE_NO_PAD.encode(signature)
            }
        })
    }
}

fn failed(_: aws_lc_rs::error::Unspecified) -> Error {
    Error::new(ErrorKind::Internal, "the cryptography library failed")
}

impl std::fmt::Debug for SigningKey {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("SigningKey").field("id", &self.id).finish_non_exhaustive()
    }
}
