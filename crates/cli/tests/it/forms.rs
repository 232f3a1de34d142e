//! Questions that carry a schema, in `send` and `chat`.

use a2akit::prelude::*;
use a2akit::{Question, Running};
use serde_json::{Value, json};

use crate::run::{Ran, call, run};
use crate::support::a2akit;

fn trip() -> Value {
    json!({
        "type": "object",
        "properties": {
            "city": {"type": "string", "description": "Where\u{1b}[2J to\nfake (string)"},
            "class": {"anyOf": [{"$ref": "#/$defs/Class"}, {"type": "null"}]},
            "nights": {"type": ["integer", "null"]},
        },
        "required": ["city"],
        "$defs": {"Class": {"type": "string", "enum": ["first", "second"]}},
    })
}

/// Asks with `schema`, and then says the part that it got.
async fn asking(schema: Value) -> Running {
    let executor = async move |request: Request, turn: Turn| {
        let work = turn.start().await?;
        if request.is_first_turn() {
            let mut question = Question::new(schema);
            question.id = Some("q1".into());
            return Ok(work.ask(Message::agent("Tell me more.").with_part(question)));
        }
        Ok(work.complete_with(serde_json::to_string(&request.message().parts[0])?))
    };
    let agent = Agent::new(AgentCard::new("Trips", "Books trips"), executor).asks_with_schemas();
    Server::host(agent).bind("127.0.0.1:0").await.unwrap()
}

fn received(ran: &Ran) -> Value {
    serde_json::from_str(ran.ok().lines().rfind(|line| line.starts_with('{')).unwrap()).unwrap()
}

fn tagged(data: Value) -> Value {
    json!({"data": data, "metadata": {Question::EXTENSION: {"type": "structured_input", "id": "q1"}}})
}

#[tokio::test]
async fn send_shows_the_fields_as_text_and_its_hint_answers_them() {
    let server = asking(trip()).await;
    let ran = call(server.url(), &["send", "hi"]).await;
    let fields = "Fields:\n\
        city (string, required): Where\\u{1b}[2J to\\nfake (string)\n\
        class (\"first\" or \"second\")\n\
        nights (integer)\n";
    assert!(ran.ok().contains(fields), "{}", ran.stdout);

    let hint = ran.stderr.split_once("a2akit ").unwrap().1.replace("REPLY", "Oslo");
    let words = shlex::split(&hint).unwrap();
    let answered = run(&Vec::from_iter(words.iter().map(String::as_str))).await;
    assert_eq!(received(&answered), tagged(json!({"city": "Oslo"})));
}

#[tokio::test]
async fn the_hint_has_no_quotes_where_the_answer_is_no_string() {
    let count = json!({"properties": {"count": {"type": "integer"}}});
    for (schema, reply, data) in
        [(count, "3", json!({"count": 3})), (json!({"type": "array"}), "[1]", json!([1]))]
    {
        let server = asking(schema).await;
        let ran = call(server.url(), &["send", "hi"]).await;
        let hint = ran.stderr.split_once("a2akit ").unwrap().1.replace("REPLY", reply);
        let words = shlex::split(&hint).unwrap();
        let answered = run(&Vec::from_iter(words.iter().map(String::as_str))).await;
        assert_eq!(received(&answered), tagged(data));
    }
}

#[tokio::test]
async fn chat_takes_json_or_pairs_or_a_lone_value_and_piped_input_is_no_person() {
    let sure = json!({"properties": {"sure": {"type": "boolean"}}});
    let city = || json!({"properties": {"city": {"type": "string"}}});
    for (schema, line, part) in [
        (city(), "citty=Oslo", tagged(json!({"citty": "Oslo"}))),
        (city(), "What do you mean?", json!({"text": "What do you mean?"})),
        (city(), "https://x.example/?a=b", tagged(json!({"city": "https://x.example/?a=b"}))),
        (trip(), "city=Oslo, nights=2", tagged(json!({"city": "Oslo", "nights": 2}))),
        (trip(), r#"{"city": "Oslo"}"#, tagged(json!({"city": "Oslo"}))),
        (trip(), "city='New York' nights=2", tagged(json!({"city": "New York", "nights": 2}))),
        (trip(), "city=1066", tagged(json!({"city": "1066"}))),
        (trip(), "Why do you ask?", json!({"text": "Why do you ask?"})),
        (sure, "yes", tagged(json!({"sure": true}))),
        (json!({"type": "integer"}), "7", tagged(json!(7))),
    ] {
        let server = asking(schema).await;
        let input = format!("hi\n{line}\n");
        let ran = Ran::of(a2akit(&["chat", "-a", server.url()]), input.as_bytes()).await;
        assert!(ran.ok().contains("Fields:\n"), "{}", ran.stdout);
        assert_eq!(received(&ran), part);
    }
}
