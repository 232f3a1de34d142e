//! Reading the wanted parts of tasks, and putting them together. [`crate::layout`] has the parts.

use std::collections::HashMap;

use a2akit_core::{Event, Task, split};
use a2akit_engine::store::{Entry, Stored, fold};
use bytes::Bytes;

use crate::db::{Fault, Result, Row};
use crate::layout::{ARTIFACTS, OUTLINE, OUTLINED, PROGRESS};
use crate::task_row::{head_names, read_head};

/// How much of a task a reader wants.
#[derive(Clone, Copy)]
pub(crate) struct Wanted {
    /// How many of the last messages.
    pub(crate) messages: usize,
    pub(crate) artifacts: bool,
    pub(crate) progress: bool,
}

impl Wanted {
    pub(crate) const ALL: Self = Self { messages: usize::MAX, artifacts: true, progress: true };

    /// Each table and condition that finds wanted parts of a row of `a2akit_tasks`.
    /// `messages` is the parameter that holds [`Self::messages`].
    fn sources(self, messages: &str) -> [(&'static str, String); 3] {
        let lowest = match self {
            Self { progress: true, .. } => PROGRESS,
            Self { artifacts: true, .. } => ARTIFACTS,
            _ => OUTLINE,
        };
        let log = if self.artifacts {
            "place > folded".into()
        } else {
            format!("place > {OUTLINED} AND only_artifacts = 0")
        };
        [
            (RECORDS, format!("task = number AND place BETWEEN {lowest} AND {OUTLINE}")),
            (RECORDS, format!("task = number AND {log}")),
            (ARCHIVE, format!("task = number AND place > archived + unarchived - {messages}")),
        ]
    }

    /// An expression for how many bytes those parts have. It reads none of them.
    pub(crate) fn size(self, messages: &str) -> String {
        let sum = |(table, condition)| {
            format!("(SELECT coalesce(sum(length(body)), 0) FROM {table} WHERE {condition})")
        };
        self.sources(messages).map(sum).join(" + ")
    }

    /// Selects those parts of the tasks in the table `chosen`, each with its task's head and its
    /// `extra` columns. It is one statement, so each head agrees with its task.
    pub(crate) fn select(self, messages: &str, extra: &str) -> String {
        let head = head_names();
        let select = |(table, condition)| {
            format!(
                "SELECT {extra} number, {head}, {OUTLINED} AS outline_covers,
                CAST({} AS BIGINT) AS is_archived, place, body
                FROM chosen CROSS JOIN {table} WHERE {condition}",
                u8::from(table == ARCHIVE)
            )
        };
        self.sources(messages).map(select).join(" UNION ALL ")
    }
}

const RECORDS: &str = "a2akit_records";
const ARCHIVE: &str = "a2akit_messages";

/// The rows that [`Wanted::select`] found for one task.
#[derive(Default)]
pub(crate) struct Parts {
    records: Vec<(i64, Row)>,
    messages: Vec<(i64, Row)>,
}

pub(crate) fn by_task(rows: Vec<Row>) -> Result<Vec<Parts>> {
    let mut tasks: HashMap<i64, Parts> = HashMap::new();
    for row in rows {
        let parts = tasks.entry(row.int("number")?).or_default();
        let part =
            if row.int("is_archived")? == 1 { &mut parts.messages } else { &mut parts.records };
        part.push((row.int("place")?, row));
    }
    Ok(tasks.into_values().collect())
}

impl Parts {
    /// A row that has the task's own columns.
    pub(crate) fn task_row(&self) -> Result<&Row> {
        let (_, row) =
            self.records.first().ok_or_else(|| Fault::Unreadable("no records".into()))?;
        Ok(row)
    }

    pub(crate) fn assemble(mut self, wanted: Wanted) -> Result<Stored> {
        let head = read_head(self.task_row()?)?;
        let outline_covers = self.task_row()?.int("outline_covers")?;
        let mut task = Task::default();
        let mut output = Task::default();
        let mut progress = None;
        self.records.sort_unstable_by_key(|(place, _)| *place);
        for (place, row) in self.records {
            let body = row.bytes("body")?;
            match place {
                PROGRESS => progress = Some(Bytes::copy_from_slice(body)),
                ARTIFACTS => output.artifacts = serde_json::from_slice(body)?,
                OUTLINE => task = serde_json::from_slice(body)?,
                _ => {
                    let entries: Vec<Entry> = serde_json::from_slice(body)?;
                    if place > outline_covers {
                        task = fold_outline(task, &entries);
                    }
                    if wanted.artifacts {
                        output = fold(
                            output,
                            entries.iter().filter(|entry| split::has_artifacts(entry.event())),
                        );
                    }
                }
            }
        }
        task.artifacts = output.artifacts;

        let mut history = Vec::with_capacity(self.messages.len() + task.history.len());
        self.messages.sort_unstable_by_key(|(place, _)| *place);
        for (_, row) in self.messages {
            history.push(serde_json::from_slice(row.bytes("body")?)?);
        }
        history.append(&mut task.history);
        history.drain(..history.len().saturating_sub(wanted.messages));
        task.history = history;
        Ok(Stored::new(head, task, progress))
    }
}

/// Folds entries onto an outline, which takes no artifacts from them.
pub(crate) fn fold_outline(outline: Task, entries: &[Entry]) -> Task {
    let is_chunk = |entry: &Entry| matches!(entry.event(), Event::ArtifactUpdate(_));
    let mut outline = fold(outline, entries.iter().filter(|entry| !is_chunk(entry)));
    outline.artifacts.clear();
    outline
}
