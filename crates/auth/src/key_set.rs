//! Public keys that are trusted to sign (RFC 7517).

use a2akit_core::{Error, Result};
use jsonwebtoken::crypto::{CryptoProvider, aws_lc};
use jsonwebtoken::{Algorithm, AlgorithmFamily, DecodingKey};
use serde_json::Value;

/// A JSON Web Key Set, to verify cards or tokens with.
#[derive(Clone)]
pub struct KeySet(Vec<Key>);

#[derive(Clone)]
struct Key {
    id: Option<String>,
    /// The one algorithm that it is for, if it says.
    algorithm: Option<Algorithm>,
    material: DecodingKey,
}

impl KeySet {
    /// Reads a JWKS. Shared secrets, keys for encryption and keys of unknown kinds are left out,
    /// and it is an error if none is left.
    pub fn from_json(json: &[u8]) -> Result<Self> {
        let json = json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json);
        Self::from_value(&a2akit_core::json::from_slice(json)?)
    }

    pub(crate) fn from_value(jwks: &Value) -> Result<Self> {
        // jsonwebtoken panics where another crate turns its second backend on and none is chosen.
        if CryptoProvider::try_get_default().is_none() {
            _ = aws_lc::DEFAULT_PROVIDER.install_default();
        }
        let keys = jwks["keys"].as_array().into_iter().flatten().filter_map(Key::read);
        let keys = Vec::from_iter(keys);
        if keys.is_empty() {
            return Err(Error::invalid("keys", "holds no RSA, EC or Ed25519 key for signatures"));
        }
        Ok(Self(keys))
    }

    pub(crate) fn has(&self, id: &str) -> bool {
        self.0.iter().any(|key| key.id.as_deref() == Some(id))
    }

    /// The keys that may have made a signature whose header has this `kid` and `alg`.
    pub(crate) fn suiting(
        &self,
        id: Option<&str>,
        algorithm: Algorithm,
    ) -> impl Iterator<Item = &DecodingKey> {
        let suits = move |key: &&Key| {
            (id.is_none() || key.id.is_none() || key.id.as_deref() == id)
                && key.material.family() == algorithm.family()
                && key.algorithm.is_none_or(|only| only == algorithm)
        };
        self.0.iter().filter(suits).map(|key| &key.material)
    }
}

impl Key {
    fn read(jwk: &Value) -> Option<Self> {
        let material = DecodingKey::from_jwk(&serde_json::from_value(jwk.clone()).ok()?).ok()?;
        let algorithm = jwk["alg"].as_str().map(str::parse).transpose().ok()?;
        let signs = jwk["use"].as_str().is_none_or(|purpose| purpose == "sig");
        (signs && material.family() != AlgorithmFamily::Hmac).then(|| Self {
            id: jwk["kid"].as_str().map(Into::into),
            algorithm,
            material,
        })
    }
}

impl std::fmt::Debug for KeySet {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_list().entries(self.0.iter().map(|key| &key.id)).finish()
    }
}
