//! Signed cards, key sets, private keys, tokens and certificates.

#![no_main]

use std::sync::LazyLock;

use a2akit_auth::*;
use a2akit_core::{Authenticator, CallContext, Peer, v03};
use futures_util::FutureExt;

static KEY: LazyLock<SigningKey> = LazyLock::new(|| {
    SigningKey::from_pem(SigningKey::generate_pem(Algorithm::EdDSA).unwrap().as_bytes()).unwrap()
});

static TRUSTED: LazyLock<KeySet> =
    LazyLock::new(|| KeySet::from_json(SigningKey::jwks([&*KEY]).to_string().as_bytes()).unwrap());

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    assert!(TRUSTED.verify_card(input).is_err(), "the key is new, so it has signed nothing yet");
    if let Ok(mut card) = v03::read_card(input) {
        _ = Keyring::new().bearer("token").api_key("key").choose(&card, None);
        card.signatures.clear();
        if KEY.sign(&mut card).is_ok() {
            TRUSTED.verify_card(&serde_json::to_vec(&card).unwrap()).unwrap();
        }
        _ = KEY.sign_json(input).map(|signed| TRUSTED.verify_card(signed.to_string().as_bytes()));
    }
    _ = SigningKey::from_pem(input);

    let mut context = CallContext::default();
    let mut peer = Peer::new(([127, 0, 0, 1], 0).into());
    peer.certificates = Some([input.to_vec().into()].into());
    context.values.insert(peer);
    _ = ClientCertificates::new().authenticate(&context).now_or_never().unwrap();

    // A token, then on another line the key set to check it against.
    let (token, keys) = input.split_at(input.iter().position(|byte| *byte == b'\n').unwrap_or(0));
    if let Ok(header) = [b"Bearer ", token].concat().try_into() {
        context.headers.insert("authorization", header);
        let keys = KeySet::from_json(keys).unwrap_or_else(|_| TRUSTED.clone());
        let jwt = Jwt::with_keys("issuer", [Audience::Named("agent".into())], keys).unwrap();
        assert!(jwt.authenticate(&context).now_or_never().unwrap().is_err());
    }
});
