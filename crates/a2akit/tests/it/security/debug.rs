//! What `Debug` shows.

use a2akit::auth::{Algorithm, AnyOf, Audience, Jwt};
use a2akit::prelude::*;
use a2akit::{Answer, AuthenticationInfo, TaskPushNotificationConfig};

use super::{new_key, scripted, tokens};
use crate::support::serve;

#[tokio::test]
async fn debug_names_the_type_and_shows_no_secret() {
    let server = || Server::host(scripted(&["ann"])).sign_cards(new_key(Algorithm::EdDSA));
    let app = server().public_url("https://a.test").build().unwrap();
    let jwt = Jwt::new("https://login.test", [Audience::Named("reports".into())]).unwrap();
    let mut config = TaskPushNotificationConfig::new("https://hook.test");
    config.token = Some("ann-token".into());
    config.authentication = Some(AuthenticationInfo::new("Bearer", "ann-token"));
    for (name, shown) in [
        ("Server", format!("{:?}", server())),
        ("App", format!("{app:?}")),
        ("Running", format!("{:?}", serve(server()).await)),
        ("Secrets", format!("{:?}", tokens(&["ann"]))),
        ("AnyOf", format!("{:?}", AnyOf::new().or(tokens(&["ann"])))),
        ("Jwt", format!("{jwt:?}")),
        ("PushConfig", format!("{:?}", Answer::from(config))),
    ] {
        assert!(shown.starts_with(name) && !shown.contains("ann-token"), "{shown}");
    }
}
