//! Bringing tasks' outlines up to date, within the transaction that commits to them.

use std::collections::HashMap;

use a2akit_core::{Message, Task, Weight, split};
use a2akit_engine::store::Entry;

use super::change::Change;
use crate::content::fold_outline;
use crate::db::{Input, Result, Row, Session, int};
use crate::layout::{OUTLINE, SMALL_BYTES};

/// Gives a new outline to each change that renews its task's.
pub(super) async fn renew(session: &mut Session, changes: &mut [Change<'_>]) -> Result<()> {
    let mut stored = fetch(session, changes).await?;
    for change in changes.iter_mut().filter(|change| change.renews_outline) {
        if let Some(task) = change.snapshot() {
            let archived = change.old.layout.archived as usize;
            set(change, split::outline(task), task.history.get(archived..).unwrap_or_default())?;
        } else {
            let records = stored.remove(&change.old.number).unwrap_or_default();
            if let Some(mut outline) = fold_stored(change, records)? {
                let messages = std::mem::take(&mut outline.history);
                set(change, outline, &messages)?;
            }
        }
        change.new.layout.outlined = change.new.head.sequence;
        change.new.layout.unoutlined_bytes = 0;
    }
    Ok(())
}

/// The outline and the log that follows it, by task and place, for the changes that need them.
async fn fetch(
    session: &mut Session,
    changes: &[Change<'_>],
) -> Result<HashMap<i64, Vec<(i64, Row)>>> {
    let input: Input = changes
        .iter()
        .filter(|change| change.renews_outline && change.snapshot().is_none() && !change.creates())
        .map(|Change { old, .. }| {
            [("number", int(old.number)), ("since", int(old.layout.outlined))]
        })
        .collect();
    let records =
        "SELECT task, place, body FROM input CROSS JOIN a2akit_records WHERE task = number";
    let sql = format!(
        "{records} AND place = {OUTLINE} UNION ALL {records} AND place > since AND only_artifacts = 0"
    );
    let mut stored: HashMap<i64, Vec<_>> = HashMap::new();
    for row in session.bulk(&sql, &input).await? {
        stored.entry(row.int("task")?).or_default().push((row.int("place")?, row));
    }
    Ok(stored)
}

/// The outline after this change, or `None` if the stored one is still right.
fn fold_stored(change: &Change<'_>, mut records: Vec<(i64, Row)>) -> Result<Option<Task>> {
    let only_chunks = change.commit.is_some_and(|commit| commit.only_artifacts);
    if only_chunks && records.iter().all(|(place, _)| *place == OUTLINE) {
        return Ok(None);
    }
    records.sort_unstable_by_key(|(place, _)| *place);
    let mut outline = Task::default();
    for (place, row) in records {
        let body = row.bytes("body")?;
        outline = match place {
            OUTLINE => serde_json::from_slice(body)?,
            _ => fold_outline(outline, &serde_json::from_slice::<Vec<Entry>>(body)?),
        };
    }
    Ok(Some(fold_outline(outline, change.entries())))
}

/// Encodes an outline. The `messages` that are not archived yet stay in it while they are few.
fn set(change: &mut Change<'_>, mut outline: Task, messages: &[Message]) -> Result<()> {
    if messages.weight() <= SMALL_BYTES {
        outline.history = messages.to_vec();
    } else {
        change.messages = messages.iter().map(serde_json::to_vec).collect::<Result<_, _>>()?;
    }
    let json = serde_json::to_vec(&outline)?;
    let layout = &mut change.new.layout;
    layout.archived += change.messages.len() as u64;
    layout.unarchived = outline.history.len() as u64;
    layout.outline_bytes = json.len() as u64;
    change.outline = Some(json);
    Ok(())
}
