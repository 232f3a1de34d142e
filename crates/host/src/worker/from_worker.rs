//! The lines that a worker writes.

use std::fmt;
use std::time::Duration;

use a2akit::{
    AgentCard, Artifact, Error, ErrorKind, Message, Metadata, Role, TaskState, new_id,
    validate_metadata,
};
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{self, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::json::seconds;

const PROTOCOL: u64 = 1;

/// The card in a `ready` line, or `None` for any other line.
pub(super) fn ready(line: &[u8]) -> Result<Option<AgentCard>, String> {
    let json: Value = serde_json::from_slice(line).unwrap_or_default();
    let Some(ready) = json.get("ready").filter(|ready| ready.is_object()) else { return Ok(None) };
    if ready["protocol"] != PROTOCOL {
        let spoken = ready["protocol"].to_string();
        return Err(format!("the worker speaks protocol {spoken:.20}, and this host {PROTOCOL}"));
    }
    if ready["card"].is_null() {
        return Ok(Some(AgentCard::default()));
    }
    match AgentCard::deserialize(&ready["card"]) {
        Ok(card) => Ok(Some(card)),
        Err(error) => Err(format!("the worker's card is not valid: {error}")),
    }
}

/// Whom a line is for.
pub(super) enum Address {
    Turn(u64),
    Pong(u64),
}

/// Reads no more than that. The turn reads the rest, so that what waits for it stays as bytes.
pub(super) fn address(line: &[u8]) -> Option<Address> {
    #[derive(Deserialize)]
    struct Keys {
        turn: Option<u64>,
        pong: Option<u64>,
    }
    // An array would be read as the keys in order.
    let object = Some(line).filter(|line| line.trim_ascii_start().starts_with(b"{"))?;
    let Keys { turn, pong } = serde_json::from_slice(object).ok()?;
    turn.map(Address::Turn).or(pong.map(Address::Pong))
}

/// A line of a turn, with its options.
pub(super) struct Line {
    pub(super) action: Action,
    pub(super) last: bool,
    pub(super) metadata: Metadata,
}

pub(super) enum Action {
    Start,
    Text(String),
    Status(Option<Message>),
    Artifact(Artifact),
    Append(Artifact),
    Save(Value),
    SaveContext(Value),
    TaskMetadata(Metadata),
    Fetch(Fetch),
    End(Ending),
}

pub(super) enum Ending {
    /// A state that is not terminal leaves the task waiting, at most until the timer.
    Status {
        state: TaskState,
        message: Option<Message>,
        timer: Option<Duration>,
    },
    Reply(Message),
    Refuse(Error),
    Error(String),
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) enum Fetch {
    Task {},
    SavedContext {},
    EarlierExchanges { limit: usize },
}

#[derive(Clone, Copy, Deserialize)]
#[serde(field_identifier, rename_all = "camelCase")]
enum Key {
    Turn,
    Last,
    Metadata,
    AfterSeconds,
    Start,
    Text,
    Status,
    Artifact,
    Append,
    Save,
    SaveContext,
    TaskMetadata,
    Fetch,
    Complete,
    Fail,
    Reject,
    Canceled,
    Ask,
    RequireAuth,
    Wait,
    Reply,
    Refuse,
    Error,
}

impl Key {
    fn takes_last(self) -> bool {
        matches!(self, Self::Text | Self::Artifact | Self::Append)
    }

    fn takes_metadata(self) -> bool {
        let is_update = matches!(self, Self::Status | Self::Artifact | Self::Append);
        let ends_task = matches!(self, Self::Complete | Self::Fail | Self::Reject | Self::Canceled);
        is_update || ends_task || matches!(self, Self::Ask | Self::RequireAuth | Self::Wait)
    }

    fn takes_timer(self) -> bool {
        matches!(self, Self::Ask | Self::RequireAuth)
    }
}

impl<'de> Deserialize<'de> for Line {
    fn deserialize<D: Deserializer<'de>>(json: D) -> Result<Self, D::Error> {
        json.deserialize_map(LineVisitor)
    }
}

/// Written out, since `#[serde(flatten)]` would copy each line's content once more.
struct LineVisitor;

impl<'de> Visitor<'de> for LineVisitor {
    type Value = Line;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Line, A::Error> {
        let mut main = None;
        let mut last: Option<bool> = None;
        let mut metadata: Option<Metadata> = None;
        let mut after: Option<Duration> = None;
        while let Some(key) = map.next_key()? {
            match key {
                Key::Turn => _ = map.next_value::<IgnoredAny>()?,
                Key::Last => last = map.next_value()?,
                Key::Metadata => metadata = map.next_value()?,
                Key::AfterSeconds => after = map.next_value::<Seconds>()?.0,
                _ if main.is_some() => return Err(de::Error::custom("it says two things")),
                _ => main = Some((key, action(key, &mut map)?)),
            }
        }
        let (key, mut action) = main.ok_or_else(|| de::Error::custom("it says nothing"))?;
        for (option, is_given, is_taken) in [
            ("last", last.is_some(), key.takes_last()),
            ("metadata", metadata.is_some(), key.takes_metadata()),
            ("afterSeconds", after.is_some(), key.takes_timer()),
        ] {
            if is_given && !is_taken {
                return Err(de::Error::custom(format_args!("this line takes no `{option}`")));
            }
        }
        if let Action::End(Ending::Status { timer, .. }) = &mut action {
            *timer = timer.or(after);
        }
        let metadata = metadata.unwrap_or_default();
        validate_metadata(&metadata).map_err(de::Error::custom)?;
        Ok(Line { action, last: last.unwrap_or(false), metadata })
    }
}

/// Reads the value of a line's main key.
fn action<'de, A: MapAccess<'de>>(key: Key, map: &mut A) -> Result<Action, A::Error> {
    let end_in =
        |state, Words(message)| Action::End(Ending::Status { state, message, timer: None });
    Ok(match key {
        Key::Start => map.next_value::<IgnoredAny>().map(|_| Action::Start)?,
        Key::Text => Action::Text(map.next_value()?),
        Key::Status => Action::Status(map.next_value::<Words>()?.0),
        Key::Artifact => Action::Artifact(map.next_value()?),
        Key::Append => Action::Append(map.next_value()?),
        Key::Save => Action::Save(map.next_value()?),
        Key::SaveContext => Action::SaveContext(map.next_value()?),
        Key::TaskMetadata => Action::TaskMetadata(map.next_value()?),
        Key::Fetch => Action::Fetch(map.next_value()?),
        Key::Complete => end_in(TaskState::Completed, map.next_value()?),
        Key::Fail => end_in(TaskState::Failed, map.next_value()?),
        Key::Reject => end_in(TaskState::Rejected, map.next_value()?),
        Key::Canceled => end_in(TaskState::Canceled, map.next_value()?),
        Key::Ask => end_in(TaskState::InputRequired, map.next_value()?),
        Key::RequireAuth => end_in(TaskState::AuthRequired, map.next_value()?),
        Key::Wait => {
            let Wait { after_seconds: Seconds(timer), status: Words(message) } =
                map.next_value()?;
            Action::End(Ending::Status { state: TaskState::Working, message, timer })
        }
        Key::Reply => match map.next_value()? {
            Words(Some(message)) => Action::End(Ending::Reply(message)),
            nothing => end_in(TaskState::Completed, nothing),
        },
        Key::Refuse => {
            let Refusal { code, message } = map.next_value()?;
            let kind = ErrorKind::from_jsonrpc_code(code).unwrap_or(ErrorKind::Internal);
            Action::End(Ending::Refuse(Error::new(kind, message)))
        }
        Key::Error => Action::End(Ending::Error(map.next_value()?)),
        Key::Turn | Key::Last | Key::Metadata | Key::AfterSeconds => {
            return Err(de::Error::custom("expected an update or an ending"));
        }
    })
}

/// A mistyped key is refused, since it would leave the task waiting with no timer.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
struct Wait {
    after_seconds: Seconds,
    status: Words,
}

#[derive(Default, Deserialize)]
struct Seconds(#[serde(deserialize_with = "seconds")] Option<Duration>);

#[derive(Deserialize)]
struct Refusal {
    code: i32,
    message: String,
}

/// A string, an array of parts, a whole message, or null.
#[derive(Default)]
struct Words(Option<Message>);

impl<'de> Deserialize<'de> for Words {
    fn deserialize<D: Deserializer<'de>>(json: D) -> Result<Self, D::Error> {
        let message = json.deserialize_any(WordsVisitor)?;
        message.as_ref().map(Message::validate).transpose().map_err(de::Error::custom)?;
        Ok(Self(message))
    }
}

struct WordsVisitor;

impl<'de> Visitor<'de> for WordsVisitor {
    type Value = Option<Message>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string, an array of parts, a message or null")
    }

    fn visit_unit<E>(self) -> Result<Self::Value, E> {
        Ok(None)
    }

    fn visit_str<E>(self, text: &str) -> Result<Self::Value, E> {
        Ok(Some(Message::agent(text)))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, parts: A) -> Result<Self::Value, A::Error> {
        let parts = Vec::deserialize(SeqAccessDeserializer::new(parts))?;
        Ok(Some(Message::new(Role::Agent, parts)))
    }

    fn visit_map<A: MapAccess<'de>>(self, message: A) -> Result<Self::Value, A::Error> {
        let mut message = Message::deserialize(MapAccessDeserializer::new(message))?;
        message.role = Role::Agent;
        if message.message_id.is_empty() {
            message.message_id = new_id();
        }
        Ok(Some(message))
    }
}
