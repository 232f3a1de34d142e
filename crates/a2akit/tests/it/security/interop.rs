//! OpenID Connect against a real provider's server, `oidc-provider`.

use a2akit::Operation;
use a2akit::auth::{Audience, Jwt, Keyring, OAuthClient};
use a2akit::prelude::*;

use super::{caller_of, kind, who_am_i};
use crate::support::{on_every_wire, serve};

#[tokio::test]
#[ignore = "needs the provider that `just interop` starts"]
async fn a_real_providers_tokens_are_fetched_and_checked() {
    let issuer = std::env::var("A2AKIT_OIDC_ISSUER").unwrap();
    let jwt = Jwt::new(&issuer, [Audience::Named("agent".into())]).unwrap();
    let agent = who_am_i().authenticator(jwt).require_scopes(Operation::ALL, ["use"]);
    let server = serve(Server::host(agent)).await;
    on_every_wire(async |wire| {
        let call = async |client| {
            let builder = wire.builder().keyring(Keyring::new().oauth(client));
            caller_of(&builder.connect(server.url()).await.unwrap()).await
        };
        let app = OAuthClient::new("app", "s3cret:+");
        let caller = call(app.clone()).await.unwrap();
        assert_eq!((&*caller.subject, &*caller.scopes), ("app", &["use".to_owned()][..]));

        let elsewhere = call(app.parameter("resource", "urn:other")).await.unwrap_err();
        assert_eq!(elsewhere.message(), "the token is for another audience");
        let wrong = call(OAuthClient::new("app", "wrong")).await;
        assert_eq!(kind(wrong), Some(ErrorKind::Unauthenticated));
    })
    .await;
}
