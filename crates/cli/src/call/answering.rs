//! Answering an agent's question, in the form that it takes an answer.
//!
//! Most agents take text. Strands and Google ADK ask with a data part, and refuse any answer but a
//! data part that names the question. A question with a schema takes data that fits it.

use a2akit::{Part, Question, Task};
use serde_json::{Value, json};

use super::form;

/// The part that answers the task's question with `reply`. Of several questions it answers the first.
pub(crate) fn part(task: &Task, reply: &str) -> Part {
    if let Some(answer) = Question::of(task).and_then(|question| form::answer(&question, reply)) {
        return answer;
    }
    let mut asked = task.status.message.iter().flat_map(|message| &message.parts);
    let as_data = asked.find_map(|part| for_strands(part, reply).or_else(|| for_adk(part, reply)));
    as_data.unwrap_or_else(|| Part::text(reply))
}

/// The flags of `send` that answer the task's question, with `REPLY` for the answer.
pub(super) fn flags(task: &Task) -> Vec<(&'static str, String)> {
    let mut flags = vec![("--task-id", task.id.clone())];
    if !task.context_id.is_empty() {
        flags.push(("--context-id", task.context_id.clone()));
    }
    let question = Question::of(task);
    let answer = match &question {
        Some(question) if question.needs_person => question.answer_from_person(Value::Null),
        Some(question) => question.answer(Value::Null),
        None => part(task, "REPLY"),
    };
    flags.push(match (&question, answer.as_data()) {
        (Some(question), _) => ("--data", form::blank(question)),
        (None, Some(data)) => ("--data", data.to_string()),
        (None, None) => ("--text", "REPLY".into()),
    });
    if !answer.metadata.is_empty() {
        flags.push(("--part-metadata", json!(answer.metadata).to_string()));
    }
    flags
}

fn for_strands(question: &Part, reply: &str) -> Option<Part> {
    let id = question.as_data()?["interrupts"][0]["interruptId"].as_str()?;
    Some(Part::data(json!({"interruptResponse": {"interruptId": id, "response": reply}})))
}

fn for_adk(question: &Part, reply: &str) -> Option<Part> {
    let call = question.as_data()?;
    if question.metadata.get("adk_type").and_then(Value::as_str) != Some("function_call") {
        return None;
    }
    let response = match call["name"].as_str()? {
        "adk_request_credential" => return None,
        "adk_request_confirmation" => {
            json!({"confirmed": matches!(&*reply.trim().to_lowercase(), "y" | "yes")})
        }
        _ => json!({"result": reply}),
    };
    let mut answer =
        Part::data(json!({"id": call["id"], "name": call["name"], "response": response}));
    answer.metadata.insert("adk_type".into(), "function_response".into());
    Some(answer)
}
