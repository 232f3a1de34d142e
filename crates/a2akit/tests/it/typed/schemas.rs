//! Each promise that a derived schema can make is checked.

use std::collections::{BTreeMap, BTreeSet};

use a2akit::Skill;
use a2akit::prelude::*;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Line, ORDER, local};
use crate::support::card;

#[derive(Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct Everything {
    #[schemars(range(min = 0.5, max = 2))]
    ratio: Option<f64>,
    #[schemars(length(max = 2), pattern("^[a-zé]+$"))]
    code: Option<String>,
    #[schemars(length(max = 2))]
    list: Vec<u8>,
    set: BTreeSet<u8>,
    pair: Option<(bool, Line)>,
    by_name: BTreeMap<String, Line>,
    by_number: BTreeMap<u8, Line>,
    tree: Option<Tree>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(tag = "type")]
enum Tree {
    Sum { of: Vec<Tree> },
    Product { of: Vec<Tree> },
    Leaf { line: Line },
}

fn taking<T: DeserializeOwned + JsonSchema + Send + 'static>() -> Agent {
    let handler = async |_: T, _: Request, turn: Turn| Ok(turn.reply("taken"));
    Agent::with_skills(card(), [Skill::typed(AgentSkill::new("take", "Takes"), ORDER, handler)])
}

#[tokio::test]
async fn limits_are_checked_wherever_they_are() {
    let client = local(taking::<Everything>()).await;
    let cases = |count: u8| {
        let line = json!({"count": count});
        let leaf = json!({"type": "Leaf", "line": line});
        [
            (json!({"pair": [true, line]}), ".pair[1].count"),
            (json!({"by_name": {"a": line}}), ".by_name.a.count"),
            (json!({"by_number": {"7": line}}), ".by_number.7.count"),
            (json!({"tree": {"type": "Product", "of": [leaf]}}), ".tree.of[0].line.count"),
        ]
    };
    let others = [
        (json!({"ratio": 0.4}), ".ratio"),
        (json!({"ratio": 2.5}), ".ratio"),
        (json!({"code": "abc"}), ".code"),
        (json!({"code": "A"}), ".code"),
        (json!({"list": [1, 2, 3]}), ".list"),
        (json!({"set": [1, 1.0]}), ".set"),
        (json!({"other": 1}), ".other"),
        // serde alone would read a struct from a list, and so pass its limits by.
        (json!({"by_name": {"a": [0]}}), ".by_name.a"),
    ];
    for (data, path) in cases(0).into_iter().chain(others) {
        let error = client.send(data).await.unwrap_err();
        assert_eq!(error.field(), Some(&*format!("message.parts[0].data{path}")), "{error}");
    }
    let at_limits =
        json!({"ratio": 2, "code": "éé", "list": [1.0, 2], "set": [1, 2], "tree": null});
    let deep = (0..12)
        .fold(json!({"type": "Sum", "of": []}), |tree, _| json!({"type": "Product", "of": [tree]}));
    for data in cases(1).map(|(data, _)| data).into_iter().chain([at_limits, json!({"tree": deep})])
    {
        assert_eq!(client.send(data).await.unwrap().text(), "taken");
    }
}

#[tokio::test]
async fn an_error_does_not_grow_with_the_input() {
    let client = local(taking::<Everything>()).await;
    let long = "x".repeat(100_000);
    for data in [json!({"ratio": long}), json!({long.clone(): 1})] {
        assert!(client.send(data).await.unwrap_err().message().len() < 1000);
    }
}

#[tokio::test]
async fn a_schema_that_never_ends_is_given_up_on() {
    #[derive(Deserialize, Serialize, JsonSchema)]
    #[schemars(extend("allOf" = [{"$ref": "#"}]))]
    struct Endless {}

    let error = local(taking::<Endless>()).await.send(json!({})).await.unwrap_err();
    assert!(error.message().contains("too complex to check"), "{error}");
}

#[tokio::test]
async fn a_schema_that_cannot_be_checked_is_not_served() {
    #[derive(Deserialize, Serialize, JsonSchema)]
    struct Even(#[schemars(extend("multipleOf" = 2))] Value);
    #[derive(Deserialize, Serialize, JsonSchema)]
    struct Ahead(#[schemars(pattern("(?=a)"))] String);

    for (agent, cause) in [(taking::<Even>(), "multipleOf"), (taking::<Ahead>(), "(?=a)")] {
        let error = Server::host(agent).bind("127.0.0.1:0").await.err().unwrap();
        assert!(error.to_string().contains(cause), "{error}");
    }
}
