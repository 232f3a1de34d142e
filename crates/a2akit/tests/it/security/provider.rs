//! A small stand-in for an OpenID provider. The interop run uses a real one.

use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use a2akit::auth::{Audience, Jwt};
use axum::routing::{get, post};
use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use http::{HeaderMap, StatusCode};
use parking_lot::Mutex;
use serde_json::{Value, json};

pub(super) struct StandIn {
    pub(super) url: String,
    pub(super) state: Arc<Mutex<State>>,
}

pub(super) struct State {
    key: rcgen::KeyPair,
    generation: u32,
    pub(super) down: bool,
    pub(super) expires_in: u64,
    pub(super) key_fetches: usize,
    /// The body of each token request that was granted.
    pub(super) grants: Vec<String>,
}

pub(super) fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs()
}

pub(super) fn encode(json: &Value) -> String {
    URL_SAFE_NO_PAD.encode(json.to_string())
}

impl State {
    pub(super) fn rotate(&mut self) {
        (self.key, self.generation) = (new_key(), self.generation + 1);
    }

    pub(super) fn jwks(&self) -> Value {
        let x = URL_SAFE_NO_PAD.encode(self.key.public_key_raw());
        json!({"keys": [{"kty": "OKP", "crv": "Ed25519", "x": x, "kid": self.generation.to_string()}]})
    }

    fn token(&self, issuer: &str, changes: Value) -> String {
        let mut claims =
            json!({"iss": issuer, "aud": "agent", "sub": "alice", "exp": now() + 3600});
        let fields = claims.as_object_mut().unwrap();
        fields.extend(changes.as_object().unwrap().clone());
        fields.retain(|_, value| !value.is_null());
        let header = json!({"alg": "EdDSA", "kid": self.generation.to_string()});
        let input = format!("{}.{}", encode(&header), encode(&claims));
        let signature = rcgen::SigningKey::sign(&self.key, input.as_bytes()).unwrap();
        format!("{input}.{}", URL_SAFE_NO_PAD.encode(signature))
    }
}

fn new_key() -> rcgen::KeyPair {
    rcgen::KeyPair::generate_for(&rcgen::PKCS_ED25519).unwrap()
}

impl StandIn {
    /// Its one client is `app`, whose secret is `s3cret:+`.
    pub(super) async fn start() -> Self {
        let (key, grants) = (new_key(), Vec::new());
        let state =
            State { key, generation: 0, down: false, expires_in: 3600, key_fetches: 0, grants };
        let state = Arc::new(Mutex::new(state));
        let (for_keys, for_tokens) = (state.clone(), state.clone());
        let url = super::site(|url| {
            let document = json!({
                "issuer": url,
                "jwks_uri": format!("{url}/keys"),
                "token_endpoint": format!("{url}/token"),
            });
            let keys = async move || {
                let mut state = for_keys.lock();
                state.key_fetches += 1;
                if state.down { Err(StatusCode::BAD_GATEWAY) } else { Ok(state.jwks().to_string()) }
            };
            let issuer = url.to_owned();
            let token = async move |headers: HeaderMap, form: String| {
                if headers["authorization"]
                    != format!("Basic {}", STANDARD.encode("app:s3cret%3A%2B"))
                {
                    return Err((StatusCode::UNAUTHORIZED, r#"{"error":"invalid_client"}"#));
                }
                let mut state = for_tokens.lock();
                let scope = form.split_once("scope=").map(|(_, scopes)| scopes.replace('+', " "));
                let token = state.token(&issuer, json!({"sub": "app", "scope": scope}));
                state.grants.push(form);
                Ok(json!({"access_token": token, "expires_in": state.expires_in}).to_string())
            };
            axum::Router::new()
                .route("/.well-known/openid-configuration", get(document.to_string()))
                .route("/keys", get(keys))
                .route("/token", post(token))
        });
        Self { url: url.await, state }
    }

    /// A valid token for `alice`, with these claims changed; null removes one.
    pub(super) fn token(&self, changes: Value) -> String {
        self.state.lock().token(&self.url, changes)
    }

    pub(super) fn jwt(&self) -> Jwt {
        let audiences = [Audience::Named("agent".into()), Audience::ClientId("cognito-app".into())];
        Jwt::new(&self.url, audiences).unwrap()
    }
}
