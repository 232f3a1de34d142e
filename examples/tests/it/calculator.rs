//! The calculator, as a program and as an agent.

use a2akit::prelude::*;
use serde_json::{Value, json};

use crate::support::{soon, start, task};

async fn calculator() -> Client {
    Client::local(a2akit::Engine::new(a2akit_examples::calculator::agent())).await.unwrap()
}

#[tokio::test]
async fn the_guides_request_returns_1111() {
    let (_server, url) =
        start(env!("CARGO_BIN_EXE_calculator"), |it, port| it.env("A2A_PORT", port.to_string()))
            .await;
    let body = json!({"jsonrpc": "2.0", "id": "req-001", "method": "message/send", "params": {
        "message": {"role": "user", "messageId": "1", "parts": [{"kind": "text", "text": "what is 101 * 11?"}]}
    }});
    let response = reqwest::Client::new().post(&url).json(&body).send().await.unwrap();
    let result = &response.json::<Value>().await.unwrap()["result"];
    assert_eq!(result["artifacts"][0]["parts"][0], json!({"kind": "text", "text": "1111"}));
    assert_eq!(reqwest::get(url + "/ping").await.unwrap().status(), 200);
}

#[tokio::test]
async fn sums_are_evaluated_as_people_type_them() {
    let client = calculator().await;
    for (question, answer) in [
        ("2+3*4", "14"),
        ("What's (2 + 3) * -4?", "-20"),
        ("0.1 + 0.2, please.", "0.3"),
        ("I have 3 cats. 7 divided by 2 is?", "3.5"),
        ("1,000 times 12 minus 1", "11999"),
        ("\u{feff}6 × 7\u{a0}−\u{a0}2\r\n", "40"),
        ("12x12 and 3 x 4", "144\n12"),
        ("2 ** 70", "1180591620717411303424"),
        (&format!("{}1+1{}", "(".repeat(29), ")".repeat(29)), "2"),
    ] {
        assert_eq!(task(client.send(question).await).text(), answer, "{question}");
    }
}

#[tokio::test]
async fn with_no_sum_it_asks_for_one() {
    let client = calculator().await;
    for text in ["hello", "I am 42", "sqrt(16) + 2", "1 + 1e3", &"1+".repeat(5000)] {
        let mut talk = client.conversation();
        let asked = task(talk.send(text).await);
        assert_eq!(asked.status.state, TaskState::InputRequired, "{text}");
        let answered = task(talk.send("6 * 7").await);
        assert_eq!((answered.text(), answered.id), ("42".into(), asked.id));
    }
}

#[tokio::test]
async fn a_sum_with_no_answer_fails_with_the_reason() {
    let client = calculator().await;
    let deep = format!("{}1+1", "(".repeat(290));
    for (sum, reason) in [
        ("1 / 0", "division by zero"),
        ("1,5 + 2", "comma"),
        ("9^9^9", "9^9^9"),
        (&deep, "brackets"),
    ] {
        let failed = task(soon(client.send(sum)).await);
        assert_eq!(failed.status.state, TaskState::Failed, "{sum}");
        assert!(failed.text().contains(reason), "{}", failed.text());
    }
}
