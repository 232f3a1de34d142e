//! Matching media types against a card's or a client's modes.

use a2akit_core::{AgentCard, Content, Error, ErrorKind, Message, Part, Result};

/// Whether a mode such as `image/png`, `image/*` or `text` covers a media type.
pub(crate) fn covers(mode: &str, media_type: &str) -> bool {
    let ((mode_type, mode_subtype), (kind, subtype)) = (split(mode), split(media_type));
    let fits = |pattern: &str, name: &str| pattern == "*" || pattern.eq_ignore_ascii_case(name);
    fits(mode_type, kind) && fits(mode_subtype, subtype)
}

fn split(media_type: &str) -> (&str, &str) {
    let essence = media_type.split(';').next().unwrap_or_default().trim();
    essence.split_once('/').unwrap_or((essence, "*"))
}

/// Refuses a part that neither the card's default modes nor any skill's take (§3.1.1).
pub(crate) fn check_input(card: &AgentCard, message: &Message) -> Result<()> {
    let modes =
        || card.default_input_modes.iter().chain(card.skills.iter().flat_map(|it| &it.input_modes));
    let refused = |part: &Part| modes().next().is_some() && !modes().any(|mode| takes(mode, part));
    let Some(index) = message.parts.iter().position(refused) else { return Ok(()) };
    let field = format!("message.parts[{index}]");
    let kind = media_type(&message.parts[index]).unwrap_or("a file of no stated type");
    let taken = modes().map(String::as_str).collect::<Vec<_>>().join(", ");
    let problem = format!("{field} is {kind:.100}, and this agent takes {taken}");
    Err(Error::new(ErrorKind::ContentTypeNotSupported, problem).with_field(field))
}

fn takes(mode: &str, part: &Part) -> bool {
    match (&part.media_type, &part.content) {
        (Some(stated), _) => covers(mode, stated),
        (None, Content::Text(_)) => matches!(split(mode).0, "text" | "*"),
        (None, Content::Data(_)) => covers(mode, "application/json") || mode.ends_with("+json"),
        // A file of no stated type could be anything, so only a plain-text agent refuses it.
        (None, _) => split(mode) != ("text", "plain"),
    }
}

fn media_type(part: &Part) -> Option<&str> {
    part.media_type.as_deref().or(match part.content {
        Content::Text(_) => Some("text/plain"),
        Content::Data(_) => Some("application/json"),
        _ => None,
    })
}
