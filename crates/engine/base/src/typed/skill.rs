//! One skill: its entry in the card, its input, and the function that handles it.

use std::fmt;
use std::sync::Arc;

use a2akit_core::{AgentSkill, Error, Message, Part};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::data::{data_parts, no_data};
use super::misfit::Misfit;
use super::schema::{Schema, decode};
use crate::{Executor, Outcome, Request, Result, Turn, media};

type CancelHook = dyn Fn(Request) -> BoxFuture<'static, ()> + Send + Sync;

/// A skill and its handler, for [`Agent::with_skills`](crate::Agent::with_skills).
pub struct Skill {
    pub(super) listing: AgentSkill,
    pub(super) input: Option<Input>,
    pub(super) executor: Box<dyn Executor>,
    pub(super) on_cancel: Option<Box<CancelHook>>,
    /// Why it must not be served.
    pub(super) flaw: Option<String>,
}

/// What a typed skill takes.
pub(super) struct Input {
    pub(super) media_type: Arc<str>,
    pub(super) schema: Schema,
    read: fn(&Schema, &Value) -> Result<(), Misfit>,
}

impl Skill {
    /// A skill whose input is a `T`, in a data part of `media_type`, such as
    /// `application/vnd.example.order.v1+json`. The card gets the schema of `T`.
    ///
    /// Input that does not fit is refused as invalid params, and no task is made. `handler` runs
    /// for every turn of the task, and each time gets the input that began it.
    pub fn typed<T, F, Fut>(mut listing: AgentSkill, media_type: &str, handler: F) -> Self
    where
        T: DeserializeOwned + JsonSchema + Send,
        F: FnOnce(T, Request, Turn) -> Fut + Clone + Send + Sync + 'static,
        Fut: Future<Output = Result<Outcome>> + Send,
    {
        for mode in [media_type, "application/json"] {
            if !listing.input_modes.iter().any(|listed| listed == mode) {
                listing.input_modes.push(mode.into());
            }
        }
        let media_type = Arc::<str>::from(media_type);
        let own_type = media_type.clone();
        let executor = move |request: Request, turn: Turn| async move {
            let first = request.task().history.first().ok_or("the task has no message")?;
            let (index, data) = find_input(first, &own_type)?;
            let input = decode(data).map_err(|misfit| misfit.to_error(index))?;
            handler(input, request, turn).await
        };
        let mut skill = Self::plain(listing, executor);
        match check_media_type(&media_type).and_then(|()| Schema::of::<T>()) {
            Ok(schema) => {
                let read = |schema: &Schema, data: &Value| schema.read::<T>(data).map(drop);
                skill.input = Some(Input { media_type, schema, read });
            }
            Err(flaw) => skill.flaw = Some(flaw),
        }
        skill
    }

    /// A skill that reads its messages itself. An agent's first plain skill gets every message that
    /// names no skill.
    pub fn plain(listing: AgentSkill, executor: impl Executor) -> Self {
        Self { listing, input: None, executor: Box::new(executor), on_cancel: None, flaw: None }
    }

    /// Runs `hook` as [`Executor::canceled`] for this skill's tasks.
    pub fn on_cancel<F, Fut>(mut self, hook: F) -> Self
    where
        F: FnOnce(Request) -> Fut + Clone + Send + Sync + 'static,
        Fut: Future<Output = ()> + Send + 'static,
    {
        self.on_cancel = Some(Box::new(move |request| hook.clone()(request).boxed()));
        self
    }
}

impl Input {
    pub(super) fn is_in(&self, message: &Message) -> bool {
        message.parts.iter().any(|part| has_type(part, &self.media_type))
    }

    pub(super) fn check(&self, message: &Message) -> Result<(), Error> {
        let (index, data) = find_input(message, &self.media_type)?;
        (self.read)(&self.schema, data).map_err(|misfit| misfit.to_error(index))
    }
}

/// The one part of the skill's media type, or else the one data part.
fn find_input<'a>(message: &'a Message, media_type: &str) -> Result<(usize, &'a Value), Error> {
    let is_typed = |index: usize| has_type(&message.parts[index], media_type);
    let has_typed = (0..message.parts.len()).any(is_typed);
    let mut found = data_parts(message).filter(|(index, _)| !has_typed || is_typed(*index));
    let input = found.next().ok_or_else(no_data)?;
    match found.next() {
        None => Ok(input),
        Some((index, _)) => {
            let problem = format!("is a second input; send one data part of the type {media_type}");
            Err(Error::invalid(format!("message.parts[{index}]"), problem))
        }
    }
}

fn has_type(part: &Part, media_type: &str) -> bool {
    part.media_type.as_ref().is_some_and(|stated| media::covers(media_type, stated))
}

/// A type and a subtype as RFC 6838 has them, with no wildcard or parameter.
fn check_media_type(media_type: &str) -> Result<(), String> {
    let is_name_byte = |byte: u8| byte.is_ascii_alphanumeric() || b"!#$&-^_.+".contains(&byte);
    let is_name = |name: &str| !name.is_empty() && name.bytes().all(is_name_byte);
    match media_type.split_once('/') {
        Some((kind, subtype)) if is_name(kind) && is_name(subtype) => Ok(()),
        _ => Err(format!("{media_type:?} is not like application/vnd.example.order.v1+json")),
    }
}

impl fmt::Debug for Skill {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Skill").field("id", &self.listing.id).finish_non_exhaustive()
    }
}
