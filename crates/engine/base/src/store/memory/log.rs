//! A task's log in memory. A streamed token costs its text and four bytes, not a whole event.

use a2akit_core::{Artifact, Event, Part, TaskArtifactUpdateEvent, split};

use super::record::Wanted;
use crate::store::Entry;

/// The most text that one run gathers.
const RUN_BYTES: usize = 64 << 10;

#[derive(Default)]
pub(super) struct Log {
    runs: Vec<Run>,
    /// What the runs hold on the heap.
    content_bytes: u64,
}

/// An entry, and the plain text chunks that go on from it.
#[derive(Clone)]
struct Run {
    /// How many entries precede it in the log.
    start: usize,
    entry: Entry,
    entry_bytes: u64,
    text: String,
    /// Where each chunk ends in `text`.
    ends: Vec<u32>,
}

impl Log {
    pub(super) fn len(&self) -> usize {
        self.runs.last().map_or(0, |run| run.start + 1 + run.ends.len())
    }

    pub(super) fn bytes(&self) -> u64 {
        self.content_bytes + (self.runs.capacity() * size_of::<Run>()) as u64
    }

    /// What an entry adds to a log, unless it joins a run.
    pub(super) fn most_bytes(entry: &Entry) -> u64 {
        entry.weight() + size_of::<Run>() as u64
    }

    pub(super) fn push(&mut self, entry: &Entry) {
        if let Some(run) = self.runs.last_mut()
            && let Some(text) = run.continued_by(entry)
        {
            self.content_bytes -= run.bytes();
            run.text.push_str(text);
            run.ends.push(run.text.len() as u32);
            self.content_bytes += run.bytes();
            return;
        }
        self.push_run(Run {
            start: 0,
            entry: entry.clone(),
            entry_bytes: entry.weight(),
            text: String::new(),
            ends: Vec::new(),
        });
    }

    fn push_run(&mut self, mut run: Run) {
        run.start = self.len();
        self.content_bytes += run.bytes();
        self.runs.push(run);
    }

    /// The entries that follow the first `after`.
    pub(super) fn after(&self, after: usize) -> impl Iterator<Item = Entry> {
        let first = self.runs.partition_point(|run| run.start + run.ends.len() < after);
        self.runs[first..].iter().flat_map(move |run| {
            (after.saturating_sub(run.start)..=run.ends.len()).map(|index| run.get(index))
        })
    }

    /// A log of the entries that hold the wanted messages and artifacts.
    pub(super) fn select(&self, wanted: Wanted) -> Self {
        let mut missing = wanted.messages;
        let mut newest_first = Vec::new();
        for run in self.runs.iter().rev() {
            if missing == 0 && !wanted.artifacts {
                break;
            }
            let messages = split::messages_in(run.entry.event());
            let has_artifacts = split::has_artifacts(run.entry.event());
            if (missing > 0 && messages > 0) || (wanted.artifacts && has_artifacts) {
                missing = missing.saturating_sub(messages);
                newest_first.push(run);
            }
        }
        let mut selected = Self::default();
        for run in newest_first.into_iter().rev() {
            selected.push_run(run.clone());
        }
        selected
    }
}

/// The text of a chunk that is nothing but some more text for its artifact.
fn bare_text(update: &TaskArtifactUpdateEvent) -> Option<&str> {
    let artifact = &update.artifact;
    let [part] = artifact.parts.as_slice() else { return None };
    let update_is_bare = update.append && !update.last_chunk && update.metadata.is_empty();
    let artifact_is_bare = artifact.name.is_none()
        && artifact.description.is_none()
        && artifact.metadata.is_empty()
        && artifact.extensions.is_empty();
    let part_is_bare =
        part.filename.is_none() && part.media_type.is_none() && part.metadata.is_empty();
    part.as_text().filter(|_| update_is_bare && artifact_is_bare && part_is_bare)
}

impl Run {
    fn bytes(&self) -> u64 {
        self.entry_bytes + (self.text.capacity() + self.ends.capacity() * size_of::<u32>()) as u64
    }

    /// The text of `entry`, if [`Self::get`] could make the entry again from that alone.
    fn continued_by<'a>(&self, entry: &'a Entry) -> Option<&'a str> {
        let Event::ArtifactUpdate(first) = self.entry.event() else { return None };
        let Event::ArtifactUpdate(update) = entry.event() else { return None };
        if !entry.is_plain() || update.artifact.artifact_id != first.artifact.artifact_id {
            return None;
        }
        bare_text(update).filter(|text| self.text.len() + text.len() <= RUN_BYTES)
    }

    /// The run's first entry for 0, and otherwise the chunk of that number.
    fn get(&self, index: usize) -> Entry {
        let first = match self.entry.event() {
            Event::ArtifactUpdate(first) if index > 0 => first,
            _ => return self.entry.clone(),
        };
        let begin = if index > 1 { self.ends[index - 2] } else { 0 };
        let end = self.ends[index - 1];
        let mut artifact = Artifact::default();
        artifact.artifact_id.clone_from(&first.artifact.artifact_id);
        artifact.parts = vec![Part::text(&self.text[begin as usize..end as usize])];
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

    use super::{Artifact, Entry, Log, Part, RUN_BYTES, TaskArtifactUpdateEvent};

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
            assert!(log.after(after).eq(entries[after..].iter().cloned()), "{after}");
        }
    }
}
