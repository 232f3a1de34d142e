//! How a task's content is stored, and when each part of it is brought up to date.
//!
//! The log is the truth, with one record a commit. Three more parts spare a reader from folding it:
//!
//! | Part | Holds | Is written |
//! |---|---|---|
//! | The outline | the task without its artifacts and its archived messages | when the log has outgrown it |
//! | The archive | the older messages, one a row | as they leave the outline; never again |
//! | The artifacts | all of them, in one record | when the log has outgrown them, between turns |
//!
//! A reader takes the parts that it wants, and folds onto them the log that they do not cover. A
//! part is rewritten only once that log is as large as the part itself, so the bytes written stay
//! in proportion to the log. An ending brings all parts up to date, and later the log is dropped.
//!
//! Artifacts of more than [`FOLDED_BYTES`] stay in the log, which is then kept as long as the task.

use a2akit_engine::store::Head;

use crate::db::{Column, Result, Row, int};

/// The places in `a2akit_records` that are not part of the log.
pub(crate) const OUTLINE: i64 = 0;
pub(crate) const ARTIFACTS: i64 = -1;
pub(crate) const PROGRESS: i64 = -2;

/// This much of a log or a history is as quick to read as to pass over.
pub(crate) const SMALL_BYTES: u64 = 8 << 10;
/// The most artifacts that one record holds. Writing a record takes several copies of it, in the
/// driver and the database, and no budget pays for those.
pub(crate) const FOLDED_BYTES: u64 = 8 << 20;
/// The artifacts of an unfinished task are not rewritten for less log than this.
const WORTH_FOLDING_BYTES: u64 = 64 << 10;
/// What it costs the reader of an outline to pass over a record that holds only artifacts.
pub(crate) const PASSED_RECORD_BYTES: u64 = 16;

/// [`Layout::outlined`] in a statement. The first format kept one position for both parts.
pub(crate) const OUTLINED: &str = "coalesce(outlined, folded)";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Layout {
    /// How many entries the outline and the archive cover. Never less than `folded`.
    pub(crate) outlined: u64,
    pub(crate) outline_bytes: u64,
    /// What a reader of the outline must take from the log.
    pub(crate) unoutlined_bytes: u64,
    /// How many entries the record of artifacts covers.
    pub(crate) folded: u64,
    pub(crate) artifact_bytes: u64,
    /// What a reader of the artifacts must take from the log.
    pub(crate) unfolded_bytes: u64,
    /// How many messages the archive has.
    pub(crate) archived: u64,
    /// At least this many newer ones are in the outline and the log.
    pub(crate) unarchived: u64,
    /// The artifacts are due to be written, and no commit brought them.
    pub(crate) needs_compaction: bool,
}

impl Layout {
    pub(crate) fn read(row: &Row) -> Result<Self> {
        let folded = row.count("folded")?;
        Ok(Self {
            outlined: row.nullable_int("outlined")?.map_or(folded, i64::cast_unsigned),
            outline_bytes: row.count("outline_bytes")?,
            unoutlined_bytes: row.count("unoutlined_bytes")?,
            folded,
            artifact_bytes: row.count("artifact_bytes")?,
            unfolded_bytes: row.count("unfolded_bytes")?,
            archived: row.count("archived")?,
            unarchived: row.count("unarchived")?,
            needs_compaction: row.int("needs_compaction")? == 1,
        })
    }

    pub(crate) fn columns(&self) -> [Column<'static>; 9] {
        [
            ("outlined", int(self.outlined)),
            ("outline_bytes", int(self.outline_bytes)),
            ("unoutlined_bytes", int(self.unoutlined_bytes)),
            ("folded", int(self.folded)),
            ("artifact_bytes", int(self.artifact_bytes)),
            ("unfolded_bytes", int(self.unfolded_bytes)),
            ("archived", int(self.archived)),
            ("unarchived", int(self.unarchived)),
            ("needs_compaction", int(self.needs_compaction)),
        ]
    }

    /// Notes a new record of the log, which adds `messages` to the history.
    pub(crate) fn append(&mut self, bytes: u64, only_artifacts: bool, messages: u64) {
        self.unfolded_bytes += bytes;
        self.unoutlined_bytes += if only_artifacts { PASSED_RECORD_BYTES } else { bytes };
        self.unarchived += messages;
    }

    pub(crate) fn outline_is_due(&self) -> bool {
        self.unoutlined_bytes > self.outline_bytes.max(SMALL_BYTES)
    }

    pub(crate) fn artifacts_are_due(&self) -> bool {
        self.unfolded_bytes > self.artifact_bytes.max(WORTH_FOLDING_BYTES)
    }

    /// Notes that the artifacts were too large to write. They are next due after as much log again.
    pub(crate) fn leave_unfolded(&mut self) {
        self.artifact_bytes = FOLDED_BYTES;
        self.unfolded_bytes = 0;
        self.needs_compaction = false;
    }

    /// Notes that the artifacts have been written as they were after `sequence` entries.
    pub(crate) fn fold(&mut self, sequence: u64, bytes: usize, head: &Head) {
        self.folded = sequence;
        self.artifact_bytes = bytes as u64;
        self.unfolded_bytes = 0;
        self.needs_compaction = head.state.is_terminal() && sequence < head.sequence;
    }
}
