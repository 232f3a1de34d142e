//! Finding an answer that an agent has put in messages, and not in an artifact or a final status.

use a2akit_core::tolerant::Tolerance;
use a2akit_core::{
    Content, Event, Message, Part, Role, SendMessageResponse, Task, TaskState, TaskStatus,
};

/// Texts of up to this many characters each are taken for a model's tokens.
const TOKEN_CHARS: usize = 4;
/// What agents say as they complete, which is no answer.
const CLOSING_WORDS: [&str; 8] = [
    "done",
    "complete",
    "completed",
    "finished",
    "success",
    "task complete",
    "task completed",
    "task completed successfully",
];

/// Whether the task shows its caller nothing: no content in an artifact or in its status.
pub(super) fn is_missing(task: &Task) -> bool {
    !has_artifact(task) && !task.status.message.as_ref().is_some_and(has_content)
}

/// Whether the task has an artifact with content.
pub(super) fn has_artifact(task: &Task) -> bool {
    task.artifacts.iter().any(|artifact| any_content(&artifact.parts))
}

/// Whether the event shows its caller anything.
pub(super) fn is_in(event: &Event) -> bool {
    match event {
        Event::Task(task) => !is_missing(task),
        Event::Message(message) => has_content(message),
        Event::StatusUpdate(update) => update.status.message.as_ref().is_some_and(has_content),
        Event::ArtifactUpdate(update) => any_content(&update.artifact.parts),
        _ => false,
    }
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
    any_content(&message.parts)
}

pub(super) fn any_content(parts: &[Part]) -> bool {
    parts.iter().any(|part| part.as_text() != Some(""))
}

/// What the agent has said since the caller's last message.
pub(super) fn said_since_asked(task: &Task) -> &[Message] {
    let asked_at = task.history.iter().rposition(|message| message.role != Role::Agent);
    &task.history[asked_at.map_or(0, |index| index + 1)..]
}

/// If `status` completes its task with only a word such as "Done", puts what was `said` before it.
/// Both are kept, since the word may be the answer after all.
pub(super) fn put_before_closing(status: &mut TaskStatus, said: &[Message], tolerance: &Tolerance) {
    let is_completed = status.state == TaskState::Completed;
    let Some(closing) = status.message.as_mut().filter(|it| is_completed && is_closing(it)) else {
        return;
    };
    let is_news = |message: &&Message| has_content(message) && !is_closing(message);
    let said: Vec<_> = said.iter().filter(is_news).cloned().collect();
    if let Some(answer) = join(&said, are_tokens(&said)) {
        tolerance.note("an answer that a closing word would hide", "");
        closing.parts.splice(..0, answer.parts);
    }
}

fn is_closing(message: &Message) -> bool {
    let [part] = message.parts.as_slice() else { return false };
    let text = part.as_text().unwrap_or_default().trim().trim_end_matches(['.', '!']);
    CLOSING_WORDS.iter().any(|words| text.eq_ignore_ascii_case(words))
}

/// If a task has completed or asks with nothing to show, what the agent said since the caller's
/// last message becomes its status message. A closing word alone does not hide that either.
pub(super) fn restore_from_history(task: &mut Task, tolerance: &Tolerance) {
    let state = task.status.state;
    if has_artifact(task) || !(state == TaskState::Completed || state.is_interrupted()) {
        return;
    }
    let said = said_since_asked(task);
    if is_missing(task) && said.iter().any(has_content) {
        tolerance.note("an answer that is only in the task's history", "");
        task.status.message = join(said, are_tokens(said));
    } else if said.iter().all(|message| message.task_id.is_none()) {
        // Reports of progress name their task, so these were not such reports.
        let said = said.to_vec();
        put_before_closing(&mut task.status, &said, tolerance);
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
