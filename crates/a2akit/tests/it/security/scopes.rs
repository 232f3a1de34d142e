//! Scopes of operations and skills, and cards whose security nothing enforces.

use a2akit::auth::{AnyOf, Secrets, TrustedProxy};
use a2akit::prelude::*;
use a2akit::{Caller, Engine, Operation, SecurityRequirement, SecurityScheme, TenantMap};

use super::{client_of, http, kind, scripted, tokens};
use crate::support::{Wire, card, on_every_wire, script, serve, task};

const DENIED: Option<ErrorKind> = Some(ErrorKind::PermissionDenied);

fn with_skills(executor: impl Executor) -> Agent {
    let card =
        card().with_skill(AgentSkill::new("read", "")).with_skill(AgentSkill::new("wipe", ""));
    let agent = Agent::new(card, executor).skill_scopes("wipe", ["admin"]);
    agent.authenticator(tokens(&["user", "root admin"]))
}

#[tokio::test]
async fn an_operation_needs_its_scopes() {
    let agent = scripted(&["none", "user use", "root use stop"])
        .require_scopes(Operation::ALL, ["use"])
        .require_scopes(&[Operation::CancelTask], ["stop"]);
    assert_eq!(
        agent.card().security_requirements,
        [SecurityRequirement::new("bearer", ["use".into()])]
    );
    let server = serve(Server::host(agent)).await;
    on_every_wire(async |wire| {
        assert_eq!(kind(client_of("none", wire, &server).await.send("hi").await), DENIED);
        for (name, expected) in [("user", DENIED), ("root", None)] {
            let client = client_of(name, wire, &server).await;
            assert_eq!(kind(client.cancel(&task(client.send("ask").await).id).await), expected);
        }
    })
    .await;

    let rpc = r#"{"jsonrpc":"2.0","id":1,"method":"ListTasks"}"#;
    for (token, status, challenge) in
        [("bad", 401, "invalid_token"), ("none-token", 403, "scope=\"use\"")]
    {
        for request in
            [http().get(format!("{}/tasks", server.url())), http().post(server.url()).body(rpc)]
        {
            let response = request.bearer_auth(token).send().await.unwrap();
            assert_eq!(response.status(), status);
            assert!(response.headers()["www-authenticate"].to_str().unwrap().contains(challenge));
        }
    }
}

#[tokio::test]
async fn a_forged_or_missing_hint_gains_nothing() {
    let agent = with_skills(async |request: Request, turn: Turn| {
        Ok(turn.reply(request.skill().unwrap_or("any".into())))
    });
    assert_eq!(agent.card().skills[1].security_requirements[0].schemes["bearer"].list, ["admin"]);
    let agent = agent.skill_of(|message| Some(message.text().split_once(':')?.0.into()));
    let server = serve(Server::host(agent)).await;
    on_every_wire(async |wire| {
        let user = client_of("user", wire, &server).await;
        assert_eq!(user.send("read: wipe it").await.unwrap().text(), "read");
        for text in ["wipe: it", "wipe it", "invented: wipe it"] {
            assert_eq!(kind(user.send(text).await), DENIED, "{text}");
            assert_eq!(kind(user.stream(text).await), DENIED, "{text}");
        }
        let root = client_of("root", wire, &server).await;
        assert_eq!(root.send("wipe: it").await.unwrap().text(), "wipe");
        assert_eq!(root.send("wipe it").await.unwrap().text(), "any");
    })
    .await;
}

#[tokio::test]
async fn an_executor_asks_before_it_uses_a_skill() {
    let executor = async |request: Request, turn: Turn| {
        request.use_skill(&request.text())?;
        Ok(turn.reply("done"))
    };
    let unsaid = serve(Server::host(with_skills(executor))).await;
    let server = serve(Server::host(with_skills(executor).executor_checks_skills())).await;
    on_every_wire(async |wire| {
        assert_eq!(kind(client_of("user", wire, &unsaid).await.send("read").await), DENIED);
        let user = client_of("user", wire, &server).await;
        assert_eq!(kind(user.send("read").await), None);
        assert_eq!(kind(user.send("wipe").await), DENIED);
        assert_eq!(kind(user.send("wype").await), Some(ErrorKind::Internal));
        assert_eq!(kind(client_of("root", wire, &server).await.send("wipe").await), None);
    })
    .await;
}

#[tokio::test]
async fn scopes_written_in_the_card_bind_the_callers_of_their_scheme() {
    let mut card = card();
    card.security_requirements.push(SecurityRequirement::new("bearer", ["use".into()]));
    let keys = Secrets::api_keys("x-key").allow("k", Caller::new("machine"));
    let ways = AnyOf::new().or(tokens(&["none", "user use"])).or(keys);
    let server = serve(Server::host(Agent::new(card, script).authenticator(ways))).await;
    let wire = Wire::all().next().unwrap();
    assert_eq!(kind(client_of("none", wire, &server).await.send("hi").await), DENIED);
    assert_eq!(kind(client_of("user", wire, &server).await.send("hi").await), None);
    let machine = wire.builder().header("x-key", "k").connect(server.url()).await.unwrap();
    assert_eq!(kind(machine.send("hi").await), None);
}

#[tokio::test]
async fn a_way_in_that_the_card_leaves_out_is_held_to_the_same_scopes() {
    let proxy = TrustedProxy::new("x-user", ["127.0.0.1/32".parse().unwrap()]);
    let ways = AnyOf::new().or(tokens(&[])).or(proxy.scopes_header("x-scopes"));
    let agent = Agent::new(card(), script).authenticator(ways);
    let server = serve(Server::host(agent.require_scopes(Operation::ALL, ["use"]))).await;
    for (scopes, expected) in [("other", DENIED), ("use", None)] {
        let builder = Client::builder().header("x-user", "a").header("x-scopes", scopes);
        assert_eq!(kind(builder.connect(server.url()).await.unwrap().send("hi").await), expected);
    }
}

#[tokio::test]
async fn security_that_nothing_enforces_is_not_served() {
    let mut declares = card();
    declares.security_schemes.insert("sso".into(), SecurityScheme::bearer());
    let mut both = card();
    both.security_requirements.push(SecurityRequirement::new("bearer", []));
    both.security_requirements[0].schemes.insert("apiKey".into(), Default::default());
    let either = AnyOf::new().or(tokens(&[])).or(Secrets::api_keys("x-key"));
    let agents = [
        (Agent::new(declares.clone(), script), "\"sso\""),
        (Agent::new(declares, script).authenticator(tokens(&[])), "\"sso\""),
        (Agent::new(both, script).authenticator(either), "[\"apiKey\", \"bearer\"]"),
        (Agent::new(card(), script).require_scopes(Operation::ALL, ["use"]), "no authenticator"),
        (scripted(&[]).skill_scopes("typo", ["admin"]), "\"typo\""),
    ];
    for (agent, cause) in agents {
        let error = Server::host(agent.clone()).bind("127.0.0.1:0").await.err().unwrap();
        assert!(error.to_string().contains(cause), "{error}");
        assert!(TenantMap::new().insert("acme", agent.clone()).is_err());
        let direct = Client::local(Engine::new(agent)).await.unwrap();
        assert_eq!(kind(direct.send("hi").await), Some(ErrorKind::Internal));
    }
}
