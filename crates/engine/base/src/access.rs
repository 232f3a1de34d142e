//! What a caller may do (§7.5): the scopes of operations and skills, and what the card says of them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use a2akit_core::{
    AgentCard, Call, CallContext, Caller, Error, ErrorKind, ExtensionRequest, Message, Operation,
    Result, SecurityRequirement, Task,
};
use http::header::WWW_AUTHENTICATE;

use crate::agent::Parts;
use crate::task::Progress;
use crate::{Agent, ExecutorError, Request};

type Scopes = Vec<String>;
type SkillOf = dyn Fn(&Message) -> Option<String> + Send + Sync;

/// The name of a task's skill in its private state.
const SAVED_AS: &str = "a2akit/skill";

/// What an agent [made of skills](Agent::with_skills) knows of a message before any turn.
pub(crate) trait Routing: Send + Sync {
    fn named_by(&self, message: &Message) -> Option<String>;

    /// The skill of a task whose first message names none.
    fn default_for(&self, message: &Message) -> Option<String>;

    /// Refuses a first message that has no skill, or that its skill cannot take.
    fn check(&self, skill: Option<&str>, message: &Message) -> Result<()>;

    /// Why the agent must not be served.
    fn flaw(&self) -> Option<String>;
}

#[derive(Clone, Default)]
pub(crate) struct Access {
    operations: BTreeMap<Operation, Scopes>,
    /// The scopes that every operation needs, and so every method of the agent's own.
    common: Scopes,
    methods: BTreeMap<String, Scopes>,
    skills: BTreeMap<String, Scopes>,
    skill_of: Option<Arc<SkillOf>>,
    pub(crate) routing: Option<Arc<dyn Routing>>,
    executor_asks: bool,
    /// Whether any scope is required anywhere.
    guarded: bool,
    /// Why the agent must not be served.
    flaw: Option<String>,
}

impl Agent {
    /// Requires every one of `scopes` for these operations. Scopes required for
    /// [all of them](Operation::ALL) are listed in the card.
    pub fn require_scopes(
        self,
        operations: &[Operation],
        scopes: impl IntoIterator<Item: Into<String>>,
    ) -> Self {
        let scopes = Scopes::from_iter(scopes.into_iter().map(Into::into));
        self.with(|parts| {
            for operation in operations {
                add(parts.access.operations.entry(*operation).or_default(), &scopes);
            }
        })
    }

    /// Requires every one of `scopes` to call a [method of the agent's own](Self::method). It also
    /// needs those required for [all operations](Operation::ALL) or for [`Operation::Extension`].
    pub fn method_scopes(
        self,
        method: &str,
        scopes: impl IntoIterator<Item: Into<String>>,
    ) -> Self {
        let scopes = Scopes::from_iter(scopes.into_iter().map(Into::into));
        self.with(|parts| add(parts.access.methods.entry(method.into()).or_default(), &scopes))
    }

    /// Requires every one of `scopes` to use a skill, and lists them in the card.
    ///
    /// A message names no skill. So it needs the scopes of every skill, unless you say how to
    /// [tell its skill](Self::skill_of) or [leave that to the executor](Self::executor_checks_skills).
    pub fn skill_scopes(self, skill: &str, scopes: impl IntoIterator<Item: Into<String>>) -> Self {
        let scopes = Scopes::from_iter(scopes.into_iter().map(Into::into));
        self.with(|parts| add(parts.access.skills.entry(skill.into()).or_default(), &scopes))
    }

    /// Tells which skill a message is for. The executor must then do what [`Request::skill`] says,
    /// so that a forged hint gets only the skill that it names. A message with no skill, or an
    /// unknown one, needs the scopes of every skill.
    ///
    /// A task keeps the skill of its first message. A later message needs that skill's scopes, and
    /// those of any skill that it names itself.
    pub fn skill_of(
        self,
        skill_of: impl Fn(&Message) -> Option<String> + Send + Sync + 'static,
    ) -> Self {
        self.with(|parts| parts.access.skill_of = Some(Arc::new(skill_of)))
    }

    /// Lets in a message whose skill is not known. The executor must call [`Request::use_skill`]
    /// before it uses one.
    pub fn executor_checks_skills(self) -> Self {
        self.with(|parts| parts.access.executor_asks = true)
    }

    pub(crate) fn check_rules(&self) -> Result<()> {
        self.0.access.flaw.as_ref().map_or(Ok(()), |flaw| {
            let problem = format!("the agent {:?} is not served: {flaw}", self.card().name);
            Err(Error::new(ErrorKind::Internal, problem))
        })
    }

    /// Sets the context's caller.
    pub(crate) async fn authenticate(&self, context: &mut CallContext) -> Result<()> {
        self.check_rules()?;
        if let Some(authenticator) = &self.0.authenticator {
            context.caller = authenticator.authenticate(context).await?;
        }
        Ok(())
    }

    /// Every scope that any rule of the agent asks for.
    pub(crate) fn all_scopes(&self) -> Scopes {
        let Access { operations, skills, .. } = &self.0.access;
        let card = self.card();
        let of_skills = card.skills.iter().flat_map(|skill| &skill.security_requirements);
        let listed = card.security_requirements.iter().chain(of_skills).flat_map(scopes_of);
        let named = operations.values().chain(skills.values()).flatten();
        BTreeSet::from_iter(named.chain(listed).cloned()).into_iter().collect()
    }

    pub(crate) fn authorize(&self, caller: &Caller, call: &Call) -> Result<()> {
        let access = &self.0.access;
        if !access.guarded {
            return Ok(());
        }
        self.allows_operation(caller, call.operation())?;
        if let Call::Extension(ExtensionRequest { method, .. }) = call {
            let own = access.methods.get(method).into_iter().flatten();
            return holds(caller, access.common.iter().chain(own), &format_args!("{method:.100}"));
        }
        let (Call::SendMessage(request) | Call::SendStreamingMessage(request)) = call else {
            return Ok(());
        };
        let message = &request.message;
        if message.task_id.is_none() {
            return self.allows_task_of(caller, self.first_skill(message));
        }
        // The task's own skill is checked once the task is loaded.
        self.named_skill(message).map_or(Ok(()), |skill| self.allows_skill(caller, &skill))
    }

    /// Refuses a caller who could begin no task, whatever their message.
    pub(crate) fn authorize_some_message(&self, caller: &Caller) -> Result<()> {
        let access = &self.0.access;
        if !access.guarded {
            return Ok(());
        }
        self.allows_operation(caller, Operation::SendMessage)
            .or_else(|_| self.allows_operation(caller, Operation::SendStreamingMessage))?;
        if access.skill_of.is_none() && access.routing.is_none() {
            return self.allows_task_of(caller, None);
        }
        let skills = self.skills().map(|skill| self.allows_skill(caller, skill));
        skills.reduce(Result::or).unwrap_or(Ok(()))
    }

    /// A message to a task needs what beginning that task would need now.
    pub(crate) fn authorize_follow_up(
        &self,
        caller: &Caller,
        task: &Task,
        progress: &Progress,
    ) -> Result<()> {
        if !self.0.access.guarded {
            return Ok(());
        }
        self.allows_task_of(caller, self.task_skill(task, &progress.saved_by_name))
    }

    /// Refuses a message that would begin a task which no skill can handle.
    pub(crate) fn check_skill_input(&self, message: &Message) -> Result<()> {
        match &self.0.access.routing {
            Some(routing) if message.task_id.is_none() => {
                routing.check(self.first_skill(message).as_deref(), message)
            }
            _ => Ok(()),
        }
    }

    fn allows_operation(&self, caller: &Caller, operation: Operation) -> Result<()> {
        meets(caller, &self.card().security_requirements, &operation)?;
        holds(caller, self.0.access.operations.get(&operation).into_iter().flatten(), &operation)
    }

    fn allows_task_of(&self, caller: &Caller, skill: Option<String>) -> Result<()> {
        let access = &self.0.access;
        match skill {
            Some(skill) => self.allows_skill(caller, &skill),
            // A router runs nothing for a task with no skill.
            None if access.executor_asks || access.routing.is_some() => Ok(()),
            None => self.skills().try_for_each(|skill| self.allows_skill(caller, skill)),
        }
    }

    fn skills(&self) -> impl Iterator<Item = &String> {
        self.card().skills.iter().map(|skill| &skill.id).chain(self.0.access.skills.keys())
    }

    fn has_skill(&self, id: &str) -> bool {
        self.skills().any(|it| it == id)
    }

    fn named_skill(&self, message: &Message) -> Option<String> {
        let Access { skill_of, routing, .. } = &self.0.access;
        let by_router = routing.as_ref().and_then(|routing| routing.named_by(message));
        by_router.or_else(|| skill_of.as_ref()?(message)).filter(|id| self.has_skill(id))
    }

    /// The skill of the task that `message` begins.
    fn first_skill(&self, message: &Message) -> Option<String> {
        self.named_skill(message).or_else(|| self.0.access.routing.as_ref()?.default_for(message))
    }

    /// The first turn saves the skill, so that a release with other routes moves no task. Until
    /// that is committed, the first message tells it.
    fn task_skill(&self, task: &Task, saved: &BTreeMap<String, String>) -> Option<String> {
        match saved.get(SAVED_AS) {
            Some(json) => serde_json::from_str(json).ok().filter(|id: &String| self.has_skill(id)),
            None => self.first_skill(task.history.first()?),
        }
    }

    fn allows_skill(&self, caller: &Caller, id: &str) -> Result<()> {
        let what = format_args!("the skill {id:?}");
        holds(caller, self.0.access.skills.get(id).into_iter().flatten(), &what)?;
        let listed = self.card().skills.iter().find(|skill| skill.id == id);
        listed.map_or(Ok(()), |skill| meets(caller, &skill.security_requirements, &what))
    }
}

impl Request {
    /// The task's skill, which [`Agent::skill_of`] or [`Agent::with_skills`] found for its first
    /// message. If that had none, it is the one that this turn's message names. The caller may use
    /// it.
    pub fn skill(&self) -> Option<String> {
        let of_task = self.agent.task_skill(self.task(), &self.saved_by_name);
        // A router's handlers read the first message, so no later one may choose for it.
        if self.agent.0.access.routing.is_some() {
            return of_task;
        }
        of_task.or_else(|| self.agent.named_skill(self.message()))
    }

    pub(crate) fn remember_skill(&self) -> crate::Result<()> {
        match self.is_first_turn().then(|| self.skill()).flatten() {
            Some(skill) => self.scope.mailbox.save(Some(SAVED_AS), &skill),
            None => Ok(()),
        }
    }

    /// Checks that the caller may use a skill. Passed on with `?`, a refusal reaches the client as
    /// permission denied, or fails the task if there is one already.
    ///
    /// A skill that is neither in the public card nor [given scopes](Agent::skill_scopes) is an
    /// internal error, so that a misspelt one opens nothing.
    pub fn use_skill(&self, skill: &str) -> crate::Result<()> {
        if !self.agent.has_skill(skill) {
            return Err(format!("the agent has no skill {skill:?}").into());
        }
        self.agent.allows_skill(self.caller(), skill).map_err(ExecutorError::refuse)
    }
}

impl Parts {
    /// Brings the card in line with the rules, and finds what would leave it unenforced.
    pub(crate) fn settle_access(&mut self) {
        let Self { card, access, .. } = self;
        let needs = |scope: &&String| {
            let has = |it| access.operations.get(it).is_some_and(|all| all.contains(scope));
            Operation::ALL.iter().all(has)
        };
        let common = Vec::from_iter(access.operations.values().flatten().filter(needs).cloned());
        list_scopes(&mut card.security_requirements, &common);
        access.common = common;
        for skill in &mut card.skills {
            let Some(scopes) = access.skills.get(&skill.id) else { continue };
            if skill.security_requirements.is_empty() {
                skill.security_requirements.clone_from(&card.security_requirements);
            }
            list_scopes(&mut skill.security_requirements, scopes);
        }
        let named = access.operations.values().chain(access.skills.values());
        let named = named.chain(access.methods.values()).flatten();
        access.guarded = named.count() > 0
            || card.security_requirements.iter().any(|it| scopes_of(it).next().is_some())
            || card.skills.iter().any(|skill| !skill.security_requirements.is_empty());
        self.access.flaw = self.flaw();
    }

    fn flaw(&self) -> Option<String> {
        let (card, mut enforced) = (&self.card, AgentCard::default());
        self.authenticator.iter().for_each(|it| it.declare(&mut enforced));
        let mut schemes = card.security_schemes.keys();
        if let Some(name) = schemes.find(|it| !enforced.security_schemes.contains_key(*it)) {
            return Some(format!(
                "its card has the scheme {name:?}, which no authenticator declares and enforces"
            ));
        }
        let of_skills = card.skills.iter().flat_map(|skill| &skill.security_requirements);
        let listed = card.security_requirements.iter().chain(of_skills);
        for names in listed.map(|it| Vec::from_iter(it.schemes.keys())) {
            let mut enforced = enforced.security_requirements.iter();
            if !names.is_empty() && !enforced.any(|it| it.schemes.keys().eq(names.iter().copied()))
            {
                return Some(format!(
                    "its card requires {names:?}, which no authenticator enforces"
                ));
            }
        }
        if self.access.guarded && self.authenticator.is_none() {
            return Some("it requires scopes, and has no authenticator to grant any".into());
        }
        if let Some(flaw) = self.access.routing.as_ref().and_then(|routing| routing.flaw()) {
            return Some(flaw);
        }
        if let Some(flaw) = self.methods.iter().find_map(|(name, method)| method.flaw(name)) {
            return Some(flaw);
        }
        if let Some(name) = self.access.methods.keys().find(|it| !self.methods.contains_key(*it)) {
            return Some(format!("it has scopes for the method {name:?}, which it does not have"));
        }
        let mut scoped = self.access.skills.keys().filter(|_| self.extend_card.is_none());
        let unknown = scoped.find(|id| !card.skills.iter().any(|skill| skill.id == **id))?;
        Some(format!("it has scopes for the skill {unknown:?}, which is not in its card"))
    }
}

fn add(scopes: &mut Scopes, more: &[String]) {
    for scope in more {
        if !scopes.contains(scope) {
            scopes.push(scope.clone());
        }
    }
}

fn list_scopes(requirements: &mut [SecurityRequirement], scopes: &[String]) {
    let lists = requirements.iter_mut().flat_map(|requirement| requirement.schemes.values_mut());
    lists.for_each(|listed| add(&mut listed.list, scopes));
}

fn scopes_of(requirement: &SecurityRequirement) -> impl Iterator<Item = &String> + Clone {
    requirement.schemes.values().flat_map(|scopes| &scopes.list)
}

/// One requirement must be met, among those of the scheme that the caller came in by.
fn meets(
    caller: &Caller,
    requirements: &[SecurityRequirement],
    what: &dyn std::fmt::Display,
) -> Result<()> {
    let open = requirements.iter().filter(|it| {
        caller.scheme.is_empty() || it.schemes.is_empty() || it.schemes.contains_key(&caller.scheme)
    });
    match open.map(|it| holds(caller, scopes_of(it), what)).reduce(Result::or) {
        Some(result) => result,
        None if requirements.is_empty() => Ok(()),
        None => {
            let problem =
                format!("{what} is not open to callers of the scheme {:?}", caller.scheme);
            Err(Error::new(ErrorKind::PermissionDenied, problem))
        }
    }
}

/// The challenge is that of RFC 6750 §3.1.
fn holds<'a>(
    caller: &Caller,
    needed: impl Iterator<Item = &'a String> + Clone,
    what: &dyn std::fmt::Display,
) -> Result<()> {
    let Some(missing) = needed.clone().find(|scope| !caller.scopes.contains(scope)) else {
        return Ok(());
    };
    let problem = format!("{what} needs the scope {missing:?}");
    let mut error = Error::new(ErrorKind::PermissionDenied, problem);
    let all = Vec::from_iter(needed.map(String::as_str)).join(" ");
    if let Ok(challenge) = format!("Bearer error=\"insufficient_scope\", scope={all:?}").parse() {
        error.meta_mut().headers.insert(WWW_AUTHENTICATE, challenge);
    }
    Err(error)
}
