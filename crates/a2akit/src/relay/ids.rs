//! What a relay remembers of its upstream's ids, where no client can read it.

use std::collections::{BTreeMap, VecDeque};

use a2akit_core::{Artifact, Part, Task};
use a2akit_engine_base::{Request, Result, Work};
use serde::{Deserialize, Serialize};
use siphasher::sip::SipHasher13;

use super::Stage;

/// The name of a relay's saved state, apart from its executor's.
const SAVED_AS: &str = "relay";

/// How many of a context's tasks can be referred to.
const REMEMBERED_TASKS: usize = 100;

/// A task's saved state: the upstream task behind it.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Link {
    pub(super) agent: String,
    pub(super) task_id: String,
    pub(super) context_id: Option<String>,
    /// Our message that the upstream has been given, so that a rerun does not send it again.
    pub(super) sent: String,
    pub(super) open: bool,
    /// Whether its artifacts get ids of their own.
    pub(super) renamed: bool,
}

impl Link {
    pub(super) fn new(agent: &str, task: &Task, sent: String) -> Self {
        Self {
            agent: agent.into(),
            task_id: task.id.clone(),
            context_id: Some(task.context_id.clone()).filter(|id| !id.is_empty()),
            sent,
            open: true,
            renamed: false,
        }
    }

    /// The link to one of several tasks that run at once. It is never saved.
    pub(super) fn of_step(agent: &str, task: &Task) -> Self {
        Self { renamed: true, ..Self::new(agent, task, String::new()) }
    }

    /// The request's link, if it is to this agent.
    pub(super) fn of(request: &Request, agent: &str) -> Option<Self> {
        let named = request.saved_named::<Self>(SAVED_AS).ok().flatten();
        // Version 0.1 kept it in the executor's place, and its tasks may still be paused.
        let link = named.or_else(|| request.saved().ok().flatten());
        link.filter(|link| link.agent == agent)
    }

    pub(super) fn save(&self, work: &Work) -> Result<()> {
        work.save_named(SAVED_AS, self)
    }

    /// Makes an artifact ours. It gets a new id if its own could collide, or shows the upstream's.
    pub(super) fn adopt(&self, mut artifact: Artifact) -> Artifact {
        if self.renamed || artifact.artifact_id.contains(&self.task_id) {
            artifact.artifact_id = stable_hash([&self.agent, &self.task_id, &artifact.artifact_id]);
        }
        // Peers close an artifact with a chunk that has no parts, and ours must have one.
        if artifact.parts.is_empty() {
            artifact.parts.push(Part::text(""));
        }
        artifact
    }
}

/// Stored tasks hold these, and a later turn must reach the same id, so this can never change.
fn stable_hash(texts: [&str; 3]) -> String {
    // No UTF-8 text holds the byte 0xff, so it ends each one unambiguously.
    let bytes: Vec<u8> = texts.iter().flat_map(|text| text.bytes().chain([0xff])).collect();
    format!("{:016x}", SipHasher13::new().hash(&bytes))
}

/// A context's saved state, by upstream.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Contexts(BTreeMap<String, Context>);

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Context {
    pub(super) id: Option<String>,
    /// Our id and the upstream's, oldest first.
    tasks: VecDeque<(String, String)>,
}

impl Contexts {
    pub(super) async fn of(request: &Request) -> Result<Self> {
        Ok(request.saved_context().await?.unwrap_or_default())
    }

    /// Where there is a task, this returns once the state is stored, so that it can be read again.
    pub(super) async fn save(&self, stage: &Stage) -> Result<()> {
        match stage {
            Stage::Turn(turn) => turn.save_context(self),
            Stage::Work(work) => {
                work.save_context(self)?;
                work.flush().await
            }
        }
    }

    pub(super) fn at(&mut self, agent: &str) -> &mut Context {
        self.0.entry(agent.into()).or_default()
    }
}

impl Context {
    pub(super) fn note(&mut self, ours: &str, theirs: &str) {
        self.tasks.retain(|(_, known)| known != theirs);
        self.tasks.push_back((ours.into(), theirs.into()));
        if self.tasks.len() > REMEMBERED_TASKS {
            self.tasks.pop_front();
        }
    }

    pub(super) fn theirs(&self, ours: &str) -> Option<String> {
        self.tasks.iter().rfind(|(id, _)| id == ours).map(|(_, theirs)| theirs.clone())
    }

    pub(super) fn ours(&self, theirs: &str) -> Option<String> {
        self.tasks.iter().rfind(|(_, id)| id == theirs).map(|(ours, _)| ours.clone())
    }

    /// An upstream's error text, with our ids in place of its own.
    pub(super) fn hide(&self, text: &str, context_id: &str) -> String {
        let tasks = self.tasks.iter().map(|(ours, theirs)| (ours.as_str(), theirs.as_str()));
        let pairs = tasks.chain(self.id.as_deref().map(|theirs| (context_id, theirs)));
        // In one pass, so that an id as short as "1" is not found inside another.
        let word = |c: char| c.is_alphanumeric() || "-_".contains(c);
        let words = text.split_inclusive(|c| !word(c)).flat_map(|piece| {
            let (id, rest) = piece.split_at(piece.trim_end_matches(|c| !word(c)).len());
            [pairs.clone().find(|(_, theirs)| *theirs == id).map_or(id, |(ours, _)| ours), rest]
        });
        words.collect()
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_artifacts_id_is_the_one_that_version_0_1_gave_it() {
        assert_eq!(super::stable_hash(["Test", "t1", "résultat"]), "706e06c483c4d01b");
    }
}
