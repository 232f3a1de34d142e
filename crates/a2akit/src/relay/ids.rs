//! What a relay remembers of its upstream's ids, where no client can read it.

use std::collections::{BTreeMap, VecDeque};

use a2akit_engine::{Request, Result};
use serde::{Deserialize, Serialize};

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
    pub(super) fn of(request: &Request, agent: &str) -> Option<Self> {
        request.saved::<Self>().ok().flatten().filter(|link| link.agent == agent)
    }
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
