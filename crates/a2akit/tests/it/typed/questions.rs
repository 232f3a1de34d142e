//! Answers that are refused, and what the task keeps when they are.

use std::time::Duration;

use a2akit::Question;
use a2akit::prelude::*;
use serde_json::json;

use super::{Address, Line, local, said, to};
use crate::support::{card, eventually, on_every_wire, serve, task};

async fn two_questions(request: Request, turn: Turn) -> Result<Outcome> {
    let work = turn.start().await?;
    if let Some(line) = request.answer::<Line>()? {
        return Ok(work.complete_with(format!("{} sent", line.count)));
    }
    match request.answer::<Address>()? {
        Some(address) if address.city == "Atlantis" => Ok(work.ask_again("We do not go there.")),
        Some(_) => work.ask_person_for::<Line>("How many?"),
        None => work.ask_for::<Address>("Where to?"),
    }
}

#[tokio::test]
async fn a_bad_answer_asks_the_same_question_again() {
    let server = serve(Server::host(Agent::new(card(), two_questions).asks_with_schemas())).await;
    on_every_wire(async |wire| {
        let client = wire.client(&server).await;
        let asked = task(client.send("go").await);
        let question = Question::of(&asked).unwrap();
        assert_eq!(question.schema["properties"]["city"]["type"], "string");
        let oslo = json!({"city": "Oslo"});
        let twice =
            to(&asked, question.answer(oslo.clone())).with_part(question.answer(oslo.clone()));
        let cases = [
            (to(&asked, "Oslo"), "Answer with one data part that fits the schema."),
            (to(&asked, json!({"town": "Oslo"})), "The answer does not fit: missing field `city`"),
            (to(&asked, json!({"city": "Atlantis"})), "We do not go there."),
            (twice, "A message may have only one `structured_input` part."),
            (
                to(&asked, Question::new(json!({})).answer(oslo.clone())),
                "That answer has the id of another question.",
            ),
        ];
        for (message, reason) in cases {
            let again = task(client.send(message).await);
            assert_eq!(said(&again), format!("{reason}\nWhere to?"));
            assert_eq!(Question::of(&again).as_ref(), Some(&question));
        }

        let again = task(client.send(to(&asked, question.answer(json!({"city": "X"})))).await);
        let errors = &again.status.message.unwrap().parts[1];
        assert_eq!(errors.metadata[Question::EXTENSION], json!({"type": "validation_error"}));
        let error = json!({
            "keywordLocation": "/properties/city/minLength",
            "instanceLocation": "/city",
            "error": "must have 2 or more characters",
        });
        assert_eq!(errors.as_data(), Some(&json!({"valid": false, "errors": [error]})));

        let next =
            Question::of(&task(client.send(to(&asked, question.answer(oslo))).await)).unwrap();
        assert!(next.needs_person && next.id != question.id);
        let three = json!({"count": 3.0});
        for part in [three.clone().into(), next.answer(three.clone())] {
            assert!(said(&task(client.send(to(&asked, part)).await)).starts_with("A person must"));
        }
        let done = task(client.send(to(&asked, next.answer_from_person(three))).await);
        assert_eq!(said(&done), "3 sent");
    })
    .await;
}

#[tokio::test]
async fn data_that_does_not_fit_refuses_a_first_message_and_keeps_a_task_open() {
    let executor = async |request: Request, turn: Turn| {
        let address: Address = request.data()?;
        Ok(turn.start().await?.ask(format!("After {}?", address.city)))
    };
    let client = local(Agent::new(card(), executor).accept_any_media()).await;
    let error = client.send(json!({"city": 7})).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidParams);
    assert_eq!(error.field(), Some("message.parts[0].data.city"));

    let asked = task(client.send(json!({"city": "Oslo"})).await);
    let again = task(client.send(to(&asked, "Rome")).await);
    assert_eq!(again.status.state, TaskState::InputRequired);
    assert_eq!(said(&again), "message.parts: needs a data part\nAfter Oslo?");
    assert_eq!(said(&task(client.send(to(&asked, json!({"city": "Rome"}))).await)), "After Rome?");
}

#[tokio::test]
async fn bad_answers_do_not_put_off_a_timer_and_a_reminder_keeps_the_question() {
    let executor = async |request: Request, turn: Turn| {
        let work = turn.start().await?;
        if request.is_first_turn() {
            return Ok(work
                .ask_for::<Address>("Where to?")?
                .wake_after(Duration::from_millis(200)));
        }
        match request.answer::<Address>()? {
            Some(address) => Ok(work.complete_with(address.city)),
            None => Ok(work.ask_again("Still there?")),
        }
    };
    let client = local(Agent::new(card(), executor).asks_with_schemas()).await;
    let asked = task(client.send("go").await);
    eventually(async || {
        let again = task(client.send(to(&asked, "nonsense")).await);
        again.history.iter().any(|message| message.text() == "Still there?\nWhere to?")
    })
    .await;
    let answer = Question::of(&asked).unwrap().answer(json!({"city": "Oslo"}));
    assert_eq!(said(&task(client.send(to(&asked, answer)).await)), "Oslo");
}

#[tokio::test]
async fn a_deadline_that_passes_during_a_bad_answer_goes_before_the_next_answer() {
    const DEADLINE: Duration = Duration::from_secs(1);
    let executor = async |request: Request, turn: Turn| {
        let work = turn.start().await?;
        if request.is_first_turn() {
            return Ok(work.ask_for::<Address>("Where to?")?.wake_after(DEADLINE));
        }
        if request.cause() == Cause::Timer {
            return Ok(work.fail("Too late"));
        }
        tokio::time::sleep(DEADLINE).await;
        Ok(work.complete_with(request.answer::<Address>()?.ok_or("no answer")?.city))
    };
    let client = local(Agent::new(card(), executor).asks_with_schemas()).await;
    for waits_for_the_refusal in [false, true] {
        let asked = task(client.send("go").await);
        // On a slow machine the timer may come before either message, which is then refused.
        _ = match waits_for_the_refusal {
            true => client.send(to(&asked, "nonsense")).await,
            false => client.submit(to(&asked, "nonsense")).await,
        };
        let answer = Question::of(&asked).unwrap().answer(json!({"city": "Oslo"}));
        _ = client.send(to(&asked, answer)).await;
        let ended = client.get_task(asked.id.as_str()).await.unwrap();
        assert_eq!(said(&ended), "Too late");
    }
}
