//! Choosing a skill, refusing its input, and staying with it.

use std::time::Duration;

use a2akit::auth::Secrets;
use a2akit::prelude::*;
use a2akit::{Caller, Engine, Skill};
use serde_json::json;

use super::{Address, ORDER, Order, local, said, to, typed};
use crate::support::{Wire, card, kind, on_every_wire, script, serve, soon, task};

const MOVE: &str = "application/vnd.test.move.v1+json";

fn listing(id: &str) -> AgentSkill {
    AgentSkill::new(id, "A skill under test")
}

async fn order(order: Order, request: Request, turn: Turn) -> Result<Outcome> {
    let work = turn.start().await?;
    let Some(address) = request.answer::<Address>()? else {
        return work.ask_for::<Address>("Where to?");
    };
    work.add("order", Part::json(&order)?).await?;
    Ok(work.complete_with(format!("Sent to {}", address.city)))
}

async fn relocate(address: Address, _: Request, turn: Turn) -> Result<Outcome> {
    Ok(turn.reply(format!("Moved to {}", address.city)))
}

fn skills() -> Vec<Skill> {
    vec![
        Skill::typed(listing("order"), ORDER, order),
        Skill::typed(listing("move"), MOVE, relocate),
    ]
}

fn an_order() -> Part {
    typed(ORDER, json!({"lines": [{"count": 2}]}))
}

fn naming(skill: &str, part: impl Into<Part>) -> Message {
    let mut message = Message::user(part);
    message.metadata.insert("skillId".into(), skill.into());
    message
}

/// One subject. Each token grants the scopes that it lists with `+`.
fn guarded(agent: Agent) -> Agent {
    let tokens = ["buy", "admin", "buy+admin"].iter().fold(Secrets::bearer(), |secrets, token| {
        let mut caller = Caller::new("ann");
        caller.scopes = token.split('+').map(Into::into).collect();
        secrets.allow(token, caller)
    });
    agent.authenticator(tokens).skill_scopes("order", ["buy"]).skill_scopes("move", ["admin"])
}

async fn holding(token: &str, wire: Wire, url: &str) -> Client {
    wire.builder().bearer(token).connect(url).await.unwrap()
}

#[tokio::test]
async fn the_card_has_each_schema_and_a_media_type_chooses_the_skill() {
    let server = serve(Server::host(Agent::with_skills(card(), skills()))).await;
    on_every_wire(async |wire| {
        let client = wire.client(&server).await;
        let params = json!(client.card().capabilities.extensions[0].params);
        assert_eq!(params["skills"][1], json!({"skillId": "move", "canonicalInputMode": MOVE}));
        assert_eq!(params["schemas"][1]["mediaType"], MOVE);
        assert_eq!(params["schemas"][1]["schema"]["required"], json!(["city"]));
        assert_eq!(client.card().capabilities.extensions[1].uri, a2akit::Question::EXTENSION);
        assert_eq!(client.card().skills[1].input_modes[0], MOVE);

        let oslo = json!({"city": "Oslo"});
        let with_context = Message::user("please").with_part(typed(MOVE, oslo.clone()));
        for message in [with_context, naming("move", oslo)] {
            assert_eq!(client.send(message).await.unwrap().text(), "Moved to Oslo");
        }
        let asked = task(client.send(an_order()).await);
        let done = task(client.send(to(&asked, json!({"city": "Rome"}))).await);
        assert_eq!(said(&done), "Sent to Rome");
        assert_eq!(done.artifacts[0].parts[0].as_data(), an_order().as_data());
    })
    .await;
}

#[tokio::test]
async fn bad_input_is_invalid_params_with_its_path_and_makes_no_task() {
    let server = serve(Server::host(Agent::with_skills(card(), skills()))).await;
    on_every_wire(async |wire| {
        let client = wire.client(&server).await;
        let count = |count| typed(ORDER, json!({"lines": [{"count": 1}, {"count": count}]}));
        let cases = [
            (count(json!("two")).into(), "message.parts[0].data.lines[1].count: invalid type"),
            (count(json!(0)).into(), "must be at least 1 (at /lines/1/count)"),
            (typed(ORDER, json!({})).into(), "message.parts[0].data: missing field `lines`"),
            (Message::user(an_order()).with_part(an_order()), "message.parts[1]: is a second"),
            (naming("order", "two, please"), "needs a data part"),
            (naming("odrer", an_order()), "message.metadata.skillId: is none of"),
            (Message::user(json!({"city": "Oslo"})), MOVE),
            (Message::user(an_order()).with_part(typed(MOVE, json!({}))), "must name one skill"),
        ];
        for (message, cause) in cases {
            let error = client.send(message).await.unwrap_err();
            assert_eq!(error.kind(), ErrorKind::InvalidParams, "{error}");
            assert!(error.message().contains(cause), "{error}");
        }
    })
    .await;
    let client = Client::connect(server.url()).await.unwrap();
    let error = client.send(typed(MOVE, json!({"city": "X"}))).await.unwrap_err();
    assert_eq!(error.field(), Some("message.parts[0].data.city"));
    assert_eq!(client.list_tasks(Default::default()).await.unwrap().tasks, []);
}

#[tokio::test]
async fn a_message_that_names_no_skill_goes_to_the_plain_one_or_the_only_one() {
    let only = Agent::with_skills(card(), [Skill::typed(listing("move"), MOVE, relocate)]);
    let moved = local(only.clone()).await.send(json!({"city": "Oslo"})).await;
    assert_eq!(moved.unwrap().text(), "Moved to Oslo");

    let all = skills().into_iter().chain([Skill::plain(listing("chat"), script)]);
    let is_move = |message: &Message| (message.text() == "move").then(|| "move".into());
    let client = local(Agent::with_skills(card(), all).skill_of(is_move)).await;
    assert_eq!(client.send("reply hi").await.unwrap().text(), "reply hi");
    let by_text = Message::user("move").with_part(json!({"city": "Rome"}));
    assert_eq!(client.send(by_text).await.unwrap().text(), "Moved to Rome");
}

#[tokio::test]
async fn a_follow_up_neither_switches_skill_nor_borrows_scopes() {
    let server = serve(Server::host(guarded(Agent::with_skills(card(), skills())))).await;
    on_every_wire(async |wire| {
        let buyer = holding("buy", wire, server.url()).await;
        let admin = holding("admin", wire, server.url()).await;
        let both = holding("buy+admin", wire, server.url()).await;
        let as_move = typed(MOVE, json!({"city": "Oslo"}));
        assert_eq!(kind(buyer.send(as_move.clone()).await), ErrorKind::PermissionDenied);

        let asked = task(buyer.send(an_order()).await);
        for client in [&buyer, &admin] {
            let refused = client.send(to(&asked, as_move.clone())).await;
            assert_eq!(kind(refused), ErrorKind::PermissionDenied);
        }
        assert_eq!(said(&task(both.send(to(&asked, as_move)).await)), "Sent to Oslo");

        let asked = task(buyer.send(an_order()).await);
        let done = task(buyer.send(to(&asked, json!({"city": "Rome"}))).await);
        assert_eq!(said(&done), "Sent to Rome");
    })
    .await;
}

#[tokio::test]
async fn with_skill_of_a_task_keeps_the_skill_of_its_first_message() {
    let executor = async |request: Request, turn: Turn| {
        Ok(turn.start().await?.ask(request.skill().unwrap_or("any".into())))
    };
    let card = card().with_skill(listing("order")).with_skill(listing("move"));
    let agent = Agent::new(card, executor).skill_of(|message| Some(message.text()));
    let server = serve(Server::host(guarded(agent))).await;
    on_every_wire(async |wire| {
        let buyer = holding("buy", wire, server.url()).await;
        let both = holding("buy+admin", wire, server.url()).await;
        let ordering = task(buyer.send("order").await);
        assert_eq!(said(&task(buyer.send(to(&ordering, "two")).await)), "order");
        assert_eq!(said(&task(both.send(to(&ordering, "move")).await)), "order");
        assert_eq!(kind(buyer.send(to(&ordering, "move")).await), ErrorKind::PermissionDenied);

        for first in ["move", "anything"] {
            let other = task(both.send(first).await);
            assert_eq!(kind(buyer.send(to(&other, "order")).await), ErrorKind::PermissionDenied);
        }
    })
    .await;
}

#[tokio::test]
async fn signals_timers_and_the_cancel_hook_reach_the_skill_with_its_input() {
    let (tell, mut told) = tokio::sync::mpsc::unbounded_channel();
    let tell_cancel = tell.clone();
    let handler = async move |address: Address, request: Request, turn: Turn| {
        let outcome = turn.start().await?.ask("Sure?");
        let text = format!("{:?} {}", request.cause(), address.city);
        _ = tell.send((text, request.key().clone()));
        Ok(match request.cause() {
            Cause::Signal => outcome.wake_after(Duration::from_millis(1)),
            _ => outcome,
        })
    };
    let hook = async move |request: Request| {
        _ = tell_cancel.send((format!("Canceled {:?}", request.skill()), request.key().clone()));
    };
    let skills = [
        Skill::plain(listing("chat"), script),
        Skill::typed(listing("move"), MOVE, handler).on_cancel(hook),
    ];
    let engine = Engine::new(Agent::with_skills(card(), skills));
    let client = Client::local(engine.clone()).await.unwrap();
    let asked = task(client.send(typed(MOVE, json!({"city": "Oslo"}))).await);
    client.send(to(&asked, "yes")).await.unwrap();
    let (_, key) = soon(told.recv()).await.unwrap();
    engine.signal(&key, "1", &()).await.unwrap();
    for expected in ["Message Oslo", "Signal Oslo", "Timer Oslo"] {
        assert_eq!(soon(told.recv()).await.unwrap().0, expected);
    }
    client.cancel(&asked.id).await.unwrap();
    assert_eq!(soon(told.recv()).await.unwrap().0, "Canceled Some(\"move\")");
}

#[tokio::test]
async fn skills_that_clash_are_not_served() {
    let moving = |id, media_type| Skill::typed(listing(id), media_type, relocate);
    let cases = [
        (vec![], "no skill"),
        (vec![moving("a", MOVE), moving("a", ORDER)], "\"a\" twice"),
        (vec![moving("a", MOVE), moving("b", MOVE)], "two of its skills take"),
        (vec![moving("a", "application/*")], "\"application/*\" is not like"),
    ];
    for (skills, cause) in cases {
        let server = Server::host(Agent::with_skills(card(), skills));
        let error = server.bind("127.0.0.1:0").await.err().unwrap();
        assert!(error.to_string().contains(cause), "{error}");
    }
}
