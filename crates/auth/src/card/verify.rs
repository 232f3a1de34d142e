//! Checking a card's signatures against trusted keys (§8.4.3).

use a2akit_core::{AgentCard, AgentCardSignature, Error, ErrorKind, Result, v03};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use jsonwebtoken::Algorithm;
use serde_json::Value;

use super::forms::{self, Form, View};
use super::{FALLBACK, signing_input};
use crate::KeySet;

/// Each costs a check a form and key.
const MAX_SIGNATURES: usize = 32;

/// What a valid signature vouches for.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Verified {
    /// The card, with only what the signature covers. Act on this one.
    pub card: AgentCard,
    /// The `kid` of the signature.
    pub key_id: String,
    /// The view that was signed.
    pub form: Form,
    /// The JSON paths of what was received but not signed.
    pub uncovered: Vec<String>,
}

struct Claim<'a> {
    signature: &'a AgentCardSignature,
    key_id: String,
    algorithm: Algorithm,
    is_fallback: bool,
}

impl KeySet {
    /// Verifies a card's JSON, as it was received. One valid signature by a key in this set is
    /// enough. Nothing is fetched: a signature's `jku` earns no trust.
    pub fn verify_card(&self, json: &[u8]) -> Result<Verified> {
        let refuse = |problem: String| Err(Error::new(ErrorKind::InvalidAgentResponse, problem));
        let (received, read) = (forms::parse(json)?, v03::read_card(json)?);
        match read.signatures.len() {
            0 => return refuse("the card is not signed".into()),
            1..=MAX_SIGNATURES => {}
            _ => return refuse(format!("the card has more than {MAX_SIGNATURES} signatures")),
        }
        let mut claims = Vec::from_iter(read.signatures.iter().filter_map(Claim::read));
        let named = Vec::from_iter(claims.iter().map(|claim| format!("{:.64}", claim.key_id)));
        claims.retain(|claim| self.suiting(Some(&claim.key_id), claim.algorithm).next().is_some());
        if claims.is_empty() {
            return refuse(format!("the card is signed by no trusted key; it names {named:?}"));
        }
        let is_0_3 = received.get("supportedInterfaces").is_none();
        claims.retain(|claim| is_0_3 || !claim.is_fallback);
        for view in forms::views(&received)? {
            let Some(claim) = claims.iter().find(|claim| self.holds(claim, &view)) else {
                continue;
            };
            let card = view.card()?;
            // Every 1.0 reader would go where the unsigned interfaces point.
            let signed = |url: &String| card.supported_interfaces.iter().any(|it| it.url == *url);
            if read.supported_interfaces.iter().map(|it| &it.url).all(signed) {
                let mut uncovered = Vec::new();
                find_uncovered("", &received, &view.json, &mut uncovered);
                uncovered.retain(|path| path != "signatures");
                return Ok(Verified {
                    card,
                    key_id: claim.key_id.clone(),
                    form: view.form,
                    uncovered,
                });
            }
        }
        refuse("no signature matches the card: it was changed after it was signed".into())
    }

    fn holds(&self, claim: &Claim<'_>, view: &View) -> bool {
        let AgentCardSignature { protected, signature, .. } = claim.signature;
        let input = signing_input(protected, &view.payload);
        self.suiting(Some(&claim.key_id), claim.algorithm).any(|key| {
            jsonwebtoken::crypto::verify(signature, input.as_bytes(), key, claim.algorithm)
                .unwrap_or(false)
        })
    }
}

impl<'a> Claim<'a> {
    fn read(signature: &'a AgentCardSignature) -> Option<Self> {
        let header = URL_SAFE_NO_PAD.decode(&signature.protected).ok()?;
        let header: Value = serde_json::from_slice(&header).ok()?;
        header.get("crit").is_none().then_some(Self {
            signature,
            key_id: header["kid"].as_str()?.into(),
            algorithm: header["alg"].as_str()?.parse().ok()?,
            is_fallback: header.get(FALLBACK).is_some(),
        })
    }
}

fn find_uncovered(path: &str, received: &Value, signed: &Value, found: &mut Vec<String>) {
    match (received, signed) {
        (Value::Object(fields), Value::Object(_)) => {
            let dot = if path.is_empty() { "" } else { "." };
            for (key, value) in fields {
                find_uncovered(&format!("{path:.200}{dot}{key}"), value, &signed[key], found);
            }
        }
        (Value::Array(items), Value::Array(others)) if items.len() == others.len() => {
            for (index, (item, other)) in items.iter().zip(others).enumerate() {
                find_uncovered(&format!("{path:.200}[{index}]"), item, other, found);
            }
        }
        // A default says the same as no field.
        (_, Value::Null) if forms::is_empty(received) || *received == false => {}
        _ if received == signed => {}
        _ => found.push(path.into()),
    }
}
