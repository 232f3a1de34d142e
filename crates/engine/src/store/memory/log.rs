//! A task's log in memory. A streamed token costs its text and four bytes, not a whole event.

use a2akit_core::{Artifact, Event, Part, TaskArtifactUpdateEvent};

use crate::store::Entry;
use crate::weight::Weight;

/// What a whole entry costs beside its content.
const ENTRY_BYTES: u64 = 640;
const RUN_BYTES: usize = 64 << 10;

#[derive(Clone, Default)]
pub(super) struct Log {
    runs: Vec<Run>,
    pub(super) bytes: u64,
}

/// An entry, and the plain text chunks that go on from it.
#[derive(Clone)]
struct Run {
    /// How many entries precede it in the task's log.
    start: usize,
    entry: Entry,
    text: String,
    /// Where each chunk ends in `text`.
    ends: Vec<u32>,
}

impl Log {
    pub(super) fn len(&self) -> usize {
        self.runs.last().map_or(0, |run| run.start + 1 + run.ends.len())
    }

    pub(super) fn push(&mut self, entry: &Entry) {
        if let Some(run) = self.runs.last_mut()
            && let Some(text) = run.continued_by(entry)
        {
            run.text.push_str(text);
            run.ends.push(run.text.len() as u32);
            self.bytes += text.len() as u64 + 4;
        } else {
            let (start, entry) = (self.len(), entry.clone());
            self.bytes += ENTRY_BYTES + entry.event.weight();
            self.runs.push(Run { start, entry, text: String::new(), ends: Vec::new() });
        }
    }

    /// The entries that follow the first `after`.
    pub(super) fn after(&self, after: usize) -> impl Iterator<Item = Entry> {
        self.runs_after(after).iter().flat_map(move |run| {
            (after.saturating_sub(run.start)..=run.ends.len()).map(|index| run.get(index))
        })
    }

    /// A copy that has at least what follows the first `after` entries, artifacts only if wanted.
    pub(super) fn tail(&self, after: usize, artifacts: bool) -> Self {
        let wanted =
            |run: &&Run| artifacts || !matches!(run.entry.event(), Event::ArtifactUpdate(_));
        Self { runs: self.runs_after(after).iter().filter(wanted).cloned().collect(), bytes: 0 }
    }

    fn runs_after(&self, after: usize) -> &[Run] {
        &self.runs[self.runs.partition_point(|run| run.start + run.ends.len() < after)..]
    }
}

impl Run {
    /// The text of `entry`, if [`Self::get`] could make the entry again from that alone.
    fn continued_by<'a>(&self, entry: &'a Entry) -> Option<&'a str> {
        let (Event::ArtifactUpdate(first), Event::ArtifactUpdate(update)) =
            (self.entry.event(), entry.event())
        else {
            return None;
        };
        let Artifact {
            artifact_id,
            parts,
            name: None,
            description: None,
            metadata,
            extensions,
            ..
        } = &update.artifact
        else {
            return None;
        };
        let [part @ Part { filename: None, media_type: None, .. }] = parts.as_slice() else {
            return None;
        };
        let plain = (update.append && !update.last_chunk && entry.is_plain())
            && (update.metadata.is_empty() && metadata.is_empty() && part.metadata.is_empty())
            && (extensions.is_empty() && *artifact_id == first.artifact.artifact_id);
        part.as_text().filter(|text| plain && self.text.len() + text.len() <= RUN_BYTES)
    }

    fn get(&self, index: usize) -> Entry {
        let (Some(chunk), Event::ArtifactUpdate(first)) =
            (index.checked_sub(1), self.entry.event())
        else {
            return self.entry.clone();
        };
        let begin = chunk.checked_sub(1).map_or(0, |before| self.ends[before]);
        let mut artifact = Artifact::default();
        artifact.artifact_id.clone_from(&first.artifact.artifact_id);
        artifact.parts = vec![Part::text(&self.text[begin as usize..self.ends[chunk] as usize])];
        let mut update = TaskArtifactUpdateEvent::new(&first.task_id, &first.context_id, artifact);
        update.append = true;
        Entry::new(update, None)
    }
}

#[cfg(test)]
mod tests {
    use a2akit_core::{Message, TaskState};
    use rand::rngs::StdRng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    fn random_entry(random: &mut StdRng) -> Entry {
        let mut update = TaskArtifactUpdateEvent::new("task", "context", Artifact::default());
        update.append = true;
        update.artifact.parts = vec![Part::text("é".repeat(random.random_range(0..3)))];
        let metadata = || [("key".into(), 1.into())].into_iter().collect();
        match random.random_range(0..40) {
            0 => return Entry::new(Message::user("more"), None),
            1 => {
                return crate::run::status_entry("task", "context", TaskState::Working, None, None);
            }
            2 => update.append = false,
            3 => update.last_chunk = true,
            4 => update.metadata = metadata(),
            5 => update.artifact.artifact_id = "other".into(),
            6 => update.artifact.name = Some("name".into()),
            7 => update.artifact.description = Some("description".into()),
            8 => update.artifact.metadata = metadata(),
            9 => update.artifact.extensions = vec!["uri".into()],
            10 => update.artifact.parts.push(Part::text("second")),
            11 => update.artifact.parts = vec![Part::url("url")],
            12 => update.artifact.parts[0].metadata = metadata(),
            13 => update.artifact.parts[0].filename = Some("name".into()),
            14 => update.artifact.parts[0].media_type = Some("text/markdown".into()),
            15 => update.artifact.parts = vec![Part::text("x".repeat(RUN_BYTES - 2))],
            _ => {}
        }
        Entry::new(update, None)
    }

    #[test]
    fn every_entry_comes_back_from_every_position() {
        let mut random = StdRng::seed_from_u64(1);
        let entries: Vec<_> = (0..400).map(|_| random_entry(&mut random)).collect();
        let mut log = Log::default();
        entries.iter().for_each(|entry| log.push(entry));
        assert_eq!(log.len(), entries.len());
        assert!(log.runs.len() < entries.len() * 2 / 3, "plain chunks share runs");
        for after in 0..=entries.len() {
            assert!(
                log.tail(after, true).after(after).eq(entries[after..].iter().cloned()),
                "{after}"
            );
        }
    }
}
