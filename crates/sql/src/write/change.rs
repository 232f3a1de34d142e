//! What one write changes in its task's row and records.

use std::borrow::Cow;

use a2akit_core::Task;
use a2akit_engine::store::{Entry, Head};

use super::capped;
use super::request::{Compaction, EncodedCommit, Write};
use crate::db::Result;
use crate::layout::{FOLDED_BYTES, SMALL_BYTES};
use crate::task_row::TaskRow;

/// A write that may go ahead.
pub(super) struct Change<'a> {
    /// Its place in the transaction's list of writes.
    pub(super) index: usize,
    pub(super) write: &'a Write,
    /// Absent for a compaction.
    pub(super) commit: Option<&'a EncodedCommit>,
    pub(super) old: TaskRow,
    pub(super) new: TaskRow,
    /// Whether the outline is to be brought up to the new head.
    pub(super) renews_outline: bool,
    /// The records to write, beside the commit's own.
    pub(super) outline: Option<Vec<u8>>,
    pub(super) artifacts: Option<Cow<'a, [u8]>>,
    /// The messages that join the archive.
    pub(super) messages: Vec<Vec<u8>>,
}

impl<'a> Change<'a> {
    /// A change of nothing yet.
    pub(super) fn new(index: usize, write: &'a Write, task: TaskRow) -> Self {
        Self {
            index,
            write,
            commit: None,
            old: task,
            new: task,
            renews_outline: false,
            outline: None,
            artifacts: None,
            messages: Vec::new(),
        }
    }

    pub(super) fn creates(&self) -> bool {
        self.write.creation().is_some()
    }

    pub(super) fn entries(&self) -> &'a [Entry] {
        self.commit.map_or(&[], |encoded| &encoded.commit.entries)
    }

    pub(super) fn snapshot(&self) -> Option<&'a Task> {
        self.commit?.commit.snapshot.as_deref()
    }

    /// Appends a commit that leads to `head`. The transaction still has `room` for so many bytes
    /// of artifacts; with none left, they wait for a compaction.
    pub(super) fn append(
        &mut self,
        encoded: &'a EncodedCommit,
        head: Head,
        now: i64,
        room: &mut usize,
    ) -> Result<()> {
        let bytes = encoded.entries.len() as u64;
        self.commit = Some(encoded);
        self.new.head = head;
        self.new.finished = head.state.is_terminal().then_some(now);
        if !self.entries().is_empty() {
            self.new.layout.append(bytes, encoded.only_artifacts, encoded.messages);
        }

        // A task that is one small record is as quick to read as it could be.
        let is_one_small_record = self.creates() && bytes <= SMALL_BYTES;
        let ends = head.state.is_terminal() && !is_one_small_record;
        let between_turns = head.lease.is_none() || self.snapshot().is_some();
        if ends || (between_turns && self.new.layout.artifacts_are_due()) {
            match self.snapshot().filter(|_| *room > 0) {
                Some(task) => self.fold_snapshot(task, room)?,
                None => self.new.layout.needs_compaction = true,
            }
        }
        self.renews_outline |= self.new.layout.outline_is_due();
        Ok(())
    }

    fn fold_snapshot(&mut self, task: &Task, room: &mut usize) -> Result<()> {
        match capped::encode(&task.artifacts, FOLDED_BYTES)? {
            Some(artifacts) => {
                *room = room.saturating_sub(artifacts.len());
                self.fold(self.new.head.sequence, artifacts.into());
            }
            None => {
                // Finding that out cost as much as a record of the largest size.
                *room = room.saturating_sub(FOLDED_BYTES as usize);
                self.new.layout.leave_unfolded();
                self.renews_outline = true;
            }
        }
        Ok(())
    }

    pub(super) fn compact(&mut self, Compaction { sequence, artifacts }: &'a Compaction) {
        let TaskRow { head, layout, .. } = &mut self.new;
        if (layout.folded + 1..=head.sequence).contains(sequence) {
            self.fold(*sequence, artifacts.into());
        } else {
            // These artifacts are stored already, though the history may be in the first format.
            layout.needs_compaction = head.state.is_terminal() && layout.folded < head.sequence;
            layout.artifact_bytes = artifacts.len() as u64;
            self.renews_outline = true;
        }
    }

    fn fold(&mut self, sequence: u64, artifacts: Cow<'a, [u8]>) {
        self.new.layout.fold(sequence, artifacts.len(), &self.new.head);
        self.artifacts = Some(artifacts);
        self.renews_outline = true;
    }
}
