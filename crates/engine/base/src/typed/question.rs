//! Asking for a Rust type, and reading the answer (Structured Input, sections 6 and 7).

use a2akit_core::{AgentExtension, Message, Question};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::data::data_parts;
use super::schema::Schema;
use crate::pause::{BadAnswer, Pause};
use crate::{Agent, Outcome, Request, Result, Work, media};

const JSON: &str = "application/json";

impl Agent {
    /// Says in the card that the agent [asks questions with a schema](Work::ask_for), and takes
    /// JSON for their answers.
    /// [`with_skills`](Self::with_skills) does this itself.
    pub fn asks_with_schemas(self) -> Self {
        self.with(|parts| {
            // A card with no modes takes anything already.
            let modes = &mut parts.card.default_input_modes;
            if !modes.is_empty() && !modes.iter().any(|mode| media::covers(mode, JSON)) {
                modes.push(JSON.into());
            }
            let declared = &mut parts.card.capabilities.extensions;
            if declared.iter().all(|it| it.uri != Question::EXTENSION) {
                declared.push(AgentExtension::new(Question::EXTENSION));
            }
        })
    }
}

impl Work {
    /// As [`ask`](Self::ask), with the schema of `T`. The next turn reads the answer with
    /// [`Request::answer`].
    pub fn ask_for<T: JsonSchema>(self, question: impl Into<Message>) -> Result<Outcome> {
        let asked = Question::new(Schema::of::<T>()?.json);
        Ok(self.ask(question.into().with_part(asked)))
    }

    /// As [`ask_for`](Self::ask_for), for an answer that the client says a person gave. That stops
    /// a well-behaved program from answering by mistake, and proves nothing.
    pub fn ask_person_for<T: JsonSchema>(self, question: impl Into<Message>) -> Result<Outcome> {
        let mut asked = Question::new(Schema::of::<T>()?.json);
        asked.needs_person = true;
        Ok(self.ask(question.into().with_part(asked)))
    }
}

impl Request {
    /// The answer, if the last turn [asked for a `T`](Work::ask_for) and a message began this one.
    ///
    /// Passed on with `?`, an answer that is missing or does not fit asks the question again, with
    /// what was wrong.
    pub fn answer<T: DeserializeOwned + JsonSchema>(&self) -> Result<Option<T>> {
        let asked = Pause::before(self).and_then(|pause| pause.question());
        let Some(question) = asked.filter(|_| self.is_follow_up()) else { return Ok(None) };
        let schema = Schema::of::<T>()?;
        // By its title, so that a question outlives a release that adds a field to its type.
        if question.schema["title"] != schema.json["title"] {
            return Ok(None);
        }
        let data = find_answer(&question, self.message()).map_err(|why| BadAnswer(why.into()))?;
        let answer = schema.read(data).map_err(|misfit| {
            let reason = format!("The answer does not fit: {}", misfit.describe());
            BadAnswer(Message::agent(reason).with_part(misfit.to_part()))
        })?;
        Ok(Some(answer))
    }
}

/// The data that is meant for `question`, or why there is none.
fn find_answer<'a>(question: &Question, message: &'a Message) -> Result<&'a Value, &'static str> {
    const NEEDS_PERSON: &str = "A person must answer this, in a part marked `answered_by: person`.";

    let tagged = data_parts(message).filter_map(|(index, data)| {
        let tag = message.parts[index].metadata.get(Question::EXTENSION)?;
        (tag["type"] == "structured_input").then_some((tag, data))
    });
    match Vec::from_iter(tagged)[..] {
        [(tag, _)] if !tag["id"].is_null() && tag["id"].as_str() != question.id.as_deref() => {
            Err("That answer has the id of another question.")
        }
        [(tag, _)] if question.needs_person && tag["answered_by"] != "person" => Err(NEEDS_PERSON),
        [(_, data)] => Ok(data),
        [] if question.needs_person => Err(NEEDS_PERSON),
        [] => match Vec::from_iter(data_parts(message))[..] {
            [(_, data)] => Ok(data),
            _ => Err("Answer with one data part that fits the schema."),
        },
        _ => Err("A message may have only one `structured_input` part."),
    }
}
