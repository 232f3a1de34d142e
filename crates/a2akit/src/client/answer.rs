//! Finding an answer that an agent has put in messages, and not in an artifact or a final status.

use a2akit_core::tolerant::Tolerance;
use a2akit_core::{Content, Message, Part, Role, SendMessageResponse, Task, TaskState};

/// Texts of up to this many characters each are taken for a model's tokens.
const TOKEN_CHARS: usize = 4;

/// Whether the task shows its caller nothing: no artifact, and no words in its status.
pub(super) fn is_missing(task: &Task) -> bool {
    task.artifacts.is_empty() && !task.status.message.as_ref().is_some_and(has_content)
}

/// Whether the answer to a blocking send leaves nothing to wait for or to look for.
pub(super) fn is_whole(response: &SendMessageResponse) -> bool {
    match response {
        SendMessageResponse::Message(reply) => has_content(reply),
        SendMessageResponse::Task(task) => match task.status.state {
            TaskState::Completed => !is_missing(task),
            state => state.is_terminal() || state.is_interrupted(),
        },
    }
}

pub(super) fn has_content(message: &Message) -> bool {
    message.parts.iter().any(|part| part.as_text() != Some(""))
}

/// If a task has completed or asks with nothing to show, what the agent said since the caller's
/// last message becomes its status message.
pub(super) fn restore_from_history(task: &mut Task, tolerance: &Tolerance) {
    let state = task.status.state;
    if !is_missing(task) || !(state == TaskState::Completed || state.is_interrupted()) {
        return;
    }
    let asked_at = task.history.iter().rposition(|message| message.role != Role::Agent);
    let said = &task.history[asked_at.map_or(0, |index| index + 1)..];
    if said.iter().any(has_content) {
        tolerance.note("an answer that is only in the task's history", "");
        task.status.message = join(said, are_tokens(said));
    }
}

/// One message with the content of all. It has the ids and metadata of the last that has content.
///
/// Texts that are `tokens` run together. Others stay parts of their own.
pub(super) fn join(messages: &[Message], tokens: bool) -> Option<Message> {
    let said: Vec<_> = messages.iter().filter(|message| has_content(message)).collect();
    let Some((last, earlier)) = said.split_last() else { return messages.last().cloned() };
    let mut joined = (*last).clone();
    joined.context_id = messages.iter().rev().find_map(|message| message.context_id.clone());
    if earlier.is_empty() || repeats(last, earlier) {
        return Some(joined);
    }
    joined.parts.clear();
    for part in said.iter().flat_map(|message| &message.parts) {
        match (joined.parts.last_mut(), part.as_text()) {
            (Some(Part { content: Content::Text(text), .. }), Some(more)) if tokens => {
                text.push_str(more);
            }
            _ => joined.parts.push(part.clone()),
        }
    }
    Some(joined)
}

/// Whether `last` says again all that the earlier messages did: they are its tokens, or each is
/// the text so far. One earlier message is not evidence enough, since tokens can repeat.
fn repeats(last: &Message, earlier: &[&Message]) -> bool {
    let is_text = |message: &&Message| message.parts.iter().all(|part| part.as_text().is_some());
    if earlier.len() < 2 || !earlier.iter().all(is_text) {
        return false;
    }
    let whole = last.text();
    let texts: Vec<_> = earlier.iter().map(|message| message.text()).collect();
    let grows = texts.is_sorted_by(|shorter, longer| shorter.len() < longer.len());
    texts.concat() == whole || (grows && texts.iter().all(|text| whole.starts_with(text)))
}

/// Tokens are short, or bring their own spaces. Whole messages do neither.
fn are_tokens(messages: &[Message]) -> bool {
    let texts = || messages.iter().flat_map(|message| &message.parts).filter_map(Part::as_text);
    texts().any(|text| text.starts_with(' ') || text.ends_with(' '))
        || texts().all(|text| text.chars().nth(TOKEN_CHARS).is_none())
}
