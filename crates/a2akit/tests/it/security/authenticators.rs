//! JWTs, API keys and proxies, alone and together.

use std::time::Duration;

use a2akit::auth::{AnyOf, Audience, Jwt, KeySet, Secrets, TrustedProxy};
use a2akit::prelude::*;
use a2akit::{Authenticator, CallContext, Caller, Peer};
use serde_json::json;

use super::provider::{StandIn, encode, now};
use super::{caller_of, kind, tokens, who_am_i};
use crate::support::{on_every_wire, serve, skip_seconds};

const REFUSED: Option<ErrorKind> = Some(ErrorKind::Unauthenticated);
const LONG: Duration = Duration::from_secs(3600);

async fn check(authenticator: &impl Authenticator, token: &str) -> a2akit::Result<Caller> {
    let mut context = CallContext::default();
    context.headers.insert("authorization", format!("Bearer {token}").parse().unwrap());
    authenticator.authenticate(&context).await
}

#[tokio::test]
async fn the_executor_sees_a_tokens_claims() {
    let provider = StandIn::start().await;
    let server = serve(Server::host(who_am_i().authenticator(provider.jwt()))).await;
    let token = provider.token(json!({"scope": "read write", "team": "blue"}));
    on_every_wire(async |wire| {
        let client = wire.builder().bearer(&token).connect(server.url()).await.unwrap();
        let caller = caller_of(&client).await.unwrap();
        assert_eq!((&*caller.subject, &caller.claims["team"]), ("alice", &json!("blue")));
        assert_eq!(caller.scopes, ["read", "write"]);
    })
    .await;
    assert_eq!(provider.state.lock().key_fetches, 1);
}

#[tokio::test]
async fn each_claim_is_checked() {
    let provider = StandIn::start().await;
    let jwt = provider.jwt();
    let cases = [
        (json!({}), "alice"),
        (json!({"aud": ["other", "agent"]}), "alice"),
        (json!({"aud": null, "client_id": "cognito-app", "sub": null}), "cognito-app"),
        (json!({"exp": now() - 600}), "the token has expired"),
        (json!({"exp": null}), "the token has no exp"),
        (json!({"nbf": now() + 3000}), "the token is not valid yet"),
        (json!({"iss": "https://other.example"}), "the token is from another issuer"),
        (json!({"iss": null}), "the token has no iss"),
        (json!({"aud": "other"}), "the token is for another audience"),
        (json!({"aud": null}), "the token is for another audience"),
        (json!({"aud": null, "client_id": "other"}), "the token is for another audience"),
        (json!({"aud": "other", "client_id": "cognito-app"}), "the token is for another audience"),
        (json!({"sub": ""}), "the token has no sub"),
    ];
    for (changes, expected) in cases {
        let result = check(&jwt, &provider.token(changes.clone())).await;
        let seen = result.map_or_else(|error| error.message().into(), |caller| caller.subject);
        assert_eq!(seen, expected, "{changes}");
    }
}

#[tokio::test]
async fn only_the_issuers_signature_will_do() {
    let (provider, other) = (StandIn::start().await, StandIn::start().await);
    let (jwt, token) = (provider.jwt(), provider.token(json!({})));
    let [header, claims, signature] = token.split('.').collect::<Vec<_>>()[..] else { panic!() };
    let of_bob = provider.token(json!({"sub": "bob"}));
    let bad = [
        other.token(json!({"iss": provider.url})),
        format!("{header}.{}.{signature}", of_bob.split('.').nth(1).unwrap()),
        format!("{}.{claims}.", encode(&json!({"alg": "none"}))),
        format!("{}.{claims}.{signature}", encode(&json!({"alg": "HS256", "kid": "0"}))),
        format!("{header}.{claims}."),
    ];
    for token in bad {
        assert_eq!(kind(check(&jwt, &token).await), REFUSED, "{token}");
    }
    assert!(KeySet::from_json(br#"{"keys":[{"kty":"oct","k":"c2VjcmV0"}]}"#).is_err());
    assert!(Jwt::new("http://login.example", [Audience::Named("agent".into())]).is_err());
    assert!(Jwt::new(&provider.url, []).is_err());
}

#[tokio::test]
async fn scopes_come_from_the_claims_that_are_named() {
    let provider = StandIn::start().await;
    let token = provider.token(json!({
        "scope": "usual",
        "roles": ["a", "b", 7],
        "https://example.com/roles": "c d",
        "resource_access": {"my.agent": {"roles": ["e"]}},
    }));
    let cases: [(&[&str], &[&str]); 5] = [
        (&["roles"], &["a", "b"]),
        (&["roles", "scope"], &["a", "b", "usual"]),
        (&["https://example.com/roles"], &["c", "d"]),
        (&["resource_access.my.agent.roles"], &["e"]),
        (&["resource_access", "roles.a", "absent", ""], &[]),
    ];
    for (claims, scopes) in cases {
        let jwt = claims.iter().copied().fold(provider.jwt(), Jwt::scopes_claim);
        assert_eq!(check(&jwt, &token).await.unwrap().scopes, scopes, "{claims:?}");
    }
}

#[tokio::test]
async fn keys_rotate_without_a_fetch_for_every_unknown_one() {
    let provider = StandIn::start().await;
    let (eager, patient) =
        (provider.jwt().refresh(Duration::ZERO, LONG), provider.jwt().refresh(LONG, LONG));
    let old = provider.token(json!({}));
    assert!(check(&eager, &old).await.is_ok() && check(&patient, &old).await.is_ok());
    provider.state.lock().rotate();
    let new = provider.token(json!({}));
    for _ in 0..5 {
        assert_eq!(kind(check(&patient, &new).await), REFUSED);
    }
    assert_eq!(provider.state.lock().key_fetches, 2);
    assert_eq!(kind(check(&eager, &new).await), None);
    assert_eq!(kind(check(&eager, &old).await), REFUSED);
}

#[tokio::test]
async fn a_provider_that_is_down_is_not_a_bad_token() {
    let provider = StandIn::start().await;
    let (warm, token) =
        (provider.jwt().refresh(Duration::ZERO, Duration::ZERO), provider.token(json!({})));
    check(&warm, &token).await.unwrap();
    provider.state.lock().down = true;
    assert_eq!(kind(check(&warm, &token).await), None);
    assert_eq!(provider.state.lock().key_fetches, 2);
    let cold = AnyOf::new().or(tokens(&["a"])).or(provider.jwt());
    assert_eq!(kind(check(&cold, &token).await), Some(ErrorKind::Unavailable));
    assert_eq!(kind(check(&cold, "a-token").await), None);
}

#[tokio::test]
async fn keys_are_fetched_every_ten_minutes_and_serve_for_an_hour_more() {
    let provider = StandIn::start().await;
    let (jwt, token) = (provider.jwt(), provider.token(json!({})));
    for (seconds, fetches) in [(0, 1), (540, 1), (60, 2)] {
        skip_seconds(seconds).await;
        check(&jwt, &token).await.unwrap();
        assert_eq!(provider.state.lock().key_fetches, fetches);
    }
    provider.state.lock().down = true;
    skip_seconds(540 + 3600).await;
    assert_eq!(kind(check(&jwt, &token).await), None);
    skip_seconds(60).await;
    assert_eq!(kind(check(&jwt, &token).await), Some(ErrorKind::Unavailable));
}

#[tokio::test]
async fn several_ways_in_are_all_declared_and_challenged() {
    let (first, second) = (StandIn::start().await, StandIn::start().await);
    let ways = AnyOf::new()
        .or(Secrets::api_keys("x-key").allow("", Caller::new("no one")))
        .or(first.jwt())
        .or(second.jwt().subject_prefix("second/"));
    let mut card = AgentCard::default();
    ways.declare(&mut card);
    assert_eq!(Vec::from_iter(card.security_schemes.keys()), ["apiKey", "oidc", "oidc3"]);
    assert_eq!(card.security_requirements.len(), 3);
    let caller = check(&ways, &second.token(json!({}))).await.unwrap();
    assert_eq!((&*caller.subject, &*caller.scheme), ("second/alice", "oidc3"));

    let mut context = CallContext::default();
    context.headers.insert("x-key", "".parse().unwrap());
    let refusal = ways.authenticate(&context).await.unwrap_err();
    assert_eq!(refusal.meta().headers.get_all("www-authenticate").iter().count(), 2);
}

#[tokio::test]
async fn a_proxys_header_is_believed_only_from_its_address() {
    let proxy = |range: &str| {
        TrustedProxy::new("x-user", [range.parse().unwrap()]).scopes_header("x-scopes")
    };
    let near = serve(Server::host(who_am_i().authenticator(proxy("127.0.0.0/8")))).await;
    let far = serve(Server::host(who_am_i().authenticator(proxy("10.0.0.0/8")))).await;
    on_every_wire(async |wire| {
        let alice = || wire.builder().header("x-user", "alice").header("x-scopes", "a b");
        let caller = caller_of(&alice().connect(near.url()).await.unwrap()).await.unwrap();
        assert_eq!((&*caller.subject, caller.scopes.len()), ("alice", 2));
        for (builder, server) in
            [(alice(), &far), (wire.builder(), &near), (alice().header("x-user", "bob"), &near)]
        {
            assert_eq!(
                kind(caller_of(&builder.connect(server.url()).await.unwrap()).await),
                REFUSED
            );
        }
    })
    .await;

    let mut context = CallContext::default();
    context.headers.insert("x-user", "alice".parse().unwrap());
    assert_eq!(kind(proxy("0.0.0.0/0").authenticate(&context).await), REFUSED);
    context.values.insert(Peer::new("[::ffff:10.1.2.3]:80".parse().unwrap()));
    assert_eq!(kind(proxy("10.0.0.0/8").authenticate(&context).await), None);
}
