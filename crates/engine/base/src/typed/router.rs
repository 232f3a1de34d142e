//! An executor that hands each task to one of its skills, and what the card says of them.

use std::sync::Arc;

use a2akit_core::{AgentCard, AgentExtension, Error, Message};
use async_trait::async_trait;
use serde_json::json;

use super::Skill;
use crate::access::Routing;
use crate::{Agent, Executor, ExecutorError, Outcome, Request, Result, Turn};

const MEDIA_TYPE_SCHEMAS: &str = "https://a2a-protocol.org/extensions/media-type-schemas/v1";
/// The key of a message's metadata that names its skill.
const SKILL_ID: &str = "skillId";

#[derive(Clone)]
struct Router(Arc<[Skill]>);

impl Agent {
    /// An agent that hands each task to one of `skills`, and lists them in its card.
    ///
    /// A task's first message chooses the skill: by `skillId` in its metadata, or by a part of the
    /// skill's media type. With neither, it goes to the first [plain](Skill::plain) skill, or to
    /// the only skill. Every later turn stays with that skill, and needs its
    /// [scopes](Self::skill_scopes).
    pub fn with_skills(mut card: AgentCard, skills: impl IntoIterator<Item = Skill>) -> Self {
        let router = Router(skills.into_iter().collect());
        router.declare(&mut card);
        let agent = Self::new(card, router.clone()).asks_with_schemas();
        agent.with(|parts| parts.access.routing = Some(Arc::new(router)))
    }
}

impl Router {
    fn declare(&self, card: &mut AgentCard) {
        let mut schemas = Vec::new();
        let mut skills = Vec::new();
        for Skill { listing, input, .. } in self.0.iter() {
            card.skills.retain(|listed| listed.id != listing.id);
            card.skills.push(listing.clone());
            let Some(input) = input else { continue };
            schemas.push(json!({"mediaType": &*input.media_type, "schema": input.schema.json}));
            skills.push(json!({"skillId": listing.id, "canonicalInputMode": &*input.media_type}));
        }
        if !schemas.is_empty() {
            let mut extension = AgentExtension::new(MEDIA_TYPE_SCHEMAS);
            extension.params.insert("schemas".into(), schemas.into());
            extension.params.insert("skills".into(), skills.into());
            card.capabilities.extensions.retain(|listed| listed.uri != MEDIA_TYPE_SCHEMAS);
            card.capabilities.extensions.push(extension);
        }
    }

    fn find(&self, id: Option<&str>) -> Option<&Skill> {
        self.0.iter().find(|skill| Some(&*skill.listing.id) == id)
    }

    fn no_skill(&self, message: &Message) -> Error {
        let describe = |skill: &Skill| match &skill.input {
            Some(input) => format!("{} ({})", skill.listing.id, input.media_type),
            None => skill.listing.id.clone(),
        };
        let skills = Vec::from_iter(self.0.iter().map(describe)).join(", ");
        if message.metadata.contains_key(SKILL_ID) {
            let field = format!("message.metadata.{SKILL_ID}");
            return Error::invalid(field, format!("is none of this agent's skills: {skills}"));
        }
        let problem = format!(
            "must name one skill, by a data part's media type or by metadata.{SKILL_ID}: {skills}"
        );
        Error::invalid("message", problem)
    }
}

impl Routing for Router {
    fn named_by(&self, message: &Message) -> Option<String> {
        if let Some(id) = message.metadata.get(SKILL_ID) {
            return id.as_str().map(Into::into);
        }
        let is_hinted = |skill: &&Skill| skill.input.as_ref().is_some_and(|it| it.is_in(message));
        match Vec::from_iter(self.0.iter().filter(is_hinted))[..] {
            [skill] => Some(skill.listing.id.clone()),
            _ => None,
        }
    }

    fn default_for(&self, message: &Message) -> Option<String> {
        if message.metadata.contains_key(SKILL_ID) {
            return None;
        }
        let only = self.0.first().filter(|_| self.0.len() == 1);
        let skill = self.0.iter().find(|skill| skill.input.is_none()).or(only)?;
        Some(skill.listing.id.clone())
    }

    fn check(&self, skill: Option<&str>, message: &Message) -> Result<(), Error> {
        let skill = self.find(skill).ok_or_else(|| self.no_skill(message))?;
        skill.input.as_ref().map_or(Ok(()), |input| input.check(message))
    }

    fn flaw(&self) -> Option<String> {
        let media_type = |skill: &Skill| Some(skill.input.as_ref()?.media_type.to_lowercase());
        for (index, skill) in self.0.iter().enumerate() {
            let id = &skill.listing.id;
            let earlier = &self.0[..index];
            if let Some(flaw) = &skill.flaw {
                return Some(format!("in its skill {id:?}, {flaw}"));
            }
            if earlier.iter().any(|other| other.listing.id == *id) {
                return Some(format!("it has the skill {id:?} twice"));
            }
            if let Some(own) = media_type(skill)
                && earlier.iter().filter_map(media_type).any(|other| other == own)
            {
                return Some(format!("two of its skills take {own}"));
            }
        }
        self.0.is_empty().then(|| "it has no skill".into())
    }
}

#[async_trait]
impl Executor for Router {
    async fn execute(&self, request: Request, turn: Turn) -> Result<Outcome> {
        let Some(skill) = self.find(request.skill().as_deref()) else {
            let problem = "is of a skill that this agent no longer has";
            return Err(ExecutorError::refuse(Error::invalid("message.taskId", problem)));
        };
        skill.executor.execute(request, turn).await
    }

    async fn canceled(&self, request: Request) {
        let Some(skill) = self.find(request.skill().as_deref()) else { return };
        match &skill.on_cancel {
            Some(hook) => hook(request).await,
            None => skill.executor.canceled(request).await,
        }
    }
}
