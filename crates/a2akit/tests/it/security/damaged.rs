//! Seeded damage to tokens, keys, signed cards, certificates and HTTP requests.

use a2akit::auth::{Algorithm, Audience, ClientCertificates, Jwt, KeySet, SigningKey};
use a2akit::prelude::*;
use a2akit::{Authenticator, CallContext, Peer};
use futures_util::FutureExt;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::json;
use tower::ServiceExt;

use super::provider::StandIn;
use super::{new_key, scripted, trusting};

/// Gives `check` copies of `whole` with a few bytes changed, and sometimes cut short.
fn damage(whole: &[u8], check: impl Fn(&[u8])) {
    let byte = prop_oneof![any::<u8>(), proptest::sample::select(&b"\"{}[],:.%/\\0aA"[..])];
    let changes = prop::collection::vec((any::<Index>(), byte), 1..3);
    let cases = (changes, prop::option::weighted(0.1, any::<Index>()));
    let (rng_seed, failure_persistence) = (RngSeed::Fixed(0xa2a), None);
    let config = Config { cases: 400, rng_seed, failure_persistence, ..Config::default() };
    let run = TestRunner::new(config).run(&cases, |(changes, cut)| {
        let mut bytes = whole.to_vec();
        changes.into_iter().for_each(|(at, byte)| *at.get_mut(&mut bytes) = byte);
        bytes.truncate(cut.map_or(usize::MAX, |at| at.index(whole.len())));
        check(&bytes);
        Ok(())
    });
    run.unwrap();
}

#[tokio::test]
async fn a_damaged_token_is_refused_and_damaged_keys_admit_no_one_else() {
    let provider = StandIn::start().await;
    let (token, jwks) = (provider.token(json!({})), provider.state.lock().jwks().to_string());
    let subject = |token: &[u8], jwks: &[u8]| {
        let keys = KeySet::from_json(jwks).ok()?;
        let jwt = Jwt::with_keys(&provider.url, [Audience::Named("agent".into())], keys).unwrap();
        let mut context = CallContext::default();
        context.headers.insert("authorization", [b"Bearer ", token].concat().try_into().ok()?);
        Some(jwt.authenticate(&context).now_or_never().unwrap().ok()?.subject)
    };
    damage(token.as_bytes(), |it| {
        assert_eq!(subject(it, jwks.as_bytes()).is_some(), it == token.as_bytes())
    });
    damage(jwks.as_bytes(), |it| {
        assert!(subject(token.as_bytes(), it).is_none_or(|it| it == "alice"))
    });
}

#[test]
fn a_damaged_card_is_refused_or_yields_what_was_signed() {
    let (key, mut card) = (new_key(Algorithm::EdDSA), scripted(&[]).card().clone());
    let (keys, signed) = (trusting(&key), card.clone());
    key.sign(&mut card).unwrap();
    damage(&serde_json::to_vec(&card).unwrap(), |json| {
        assert!(keys.verify_card(json).ok().is_none_or(|verified| verified.card == signed));
    });
}

#[test]
fn damaged_keys_and_certificates_are_errors_not_panics() {
    damage(SigningKey::generate_pem(Algorithm::ES256).unwrap().as_bytes(), |pem| {
        assert!(SigningKey::from_pem(pem).err().is_none_or(|it| it.field() == Some("key")));
    });
    let certificate = rcgen::generate_simple_self_signed(["alice.test".into()]).unwrap().cert;
    damage(certificate.der(), |der| {
        let (mut context, mut peer) =
            (CallContext::default(), Peer::new(([127, 0, 0, 1], 0).into()));
        peer.certificates = Some([der.to_vec().into()].into());
        context.values.insert(peer);
        match ClientCertificates::new().authenticate(&context).now_or_never().unwrap() {
            Ok(caller) => assert!(!caller.subject.is_empty()),
            Err(error) => assert_eq!(error.kind(), ErrorKind::Unauthenticated),
        }
    });
}

#[test]
fn a_damaged_http_request_is_never_the_servers_fault() {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let server = Server::new(crate::support::card(), crate::support::script);
    let router = runtime.block_on(async { server.build() }).unwrap().router();
    let requests = [
        r#"POST / [{"jsonrpc":"2.0","id":-1.5,"method":"GetTask","params":{"id":"t"}},{"jsonrpc":"2.0","id":"b","method":"tasks/get"}]"#,
        r#"POST /message:send {"message":{"messageId":"m","role":1,"parts":[{"text":"hi"}]}}"#,
        "POST /v1/tasks/a%2Fb:cancel {}",
        "GET /tasks?pageSize=2&pageToken=MS9h&statusTimestampAfter=2026-01-02T03:04:05Z ",
        "DELETE /acme/tasks/t/pushNotificationConfigs/c ",
    ];
    for whole in requests {
        damage(whole.as_bytes(), |bytes| {
            let mut words = bytes.splitn(3, |byte| *byte == b' ');
            let mut word = || words.next().unwrap_or_default();
            let request = http::Request::builder().method(word()).uri(word());
            let Ok(request) = request.body(axum::body::Body::from(word().to_vec())) else { return };
            let (status, body) = runtime.block_on(async {
                let response = router.clone().oneshot(request).await.unwrap();
                (
                    response.status(),
                    axum::body::to_bytes(response.into_body(), 1 << 20).await.unwrap(),
                )
            });
            assert!(
                !status.is_server_error() && !String::from_utf8_lossy(&body).contains("-32603")
            );
        });
    }
}
