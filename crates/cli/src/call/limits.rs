//! The flags for how much a calling command reads.

use std::num::NonZeroUsize;

use a2akit::Limits;

#[derive(Clone, Default, clap::Args)]
pub(crate) struct ReadLimits {
    /// The largest card [default: 1 MiB]
    #[arg(long, global = true, value_name = "BYTES", help_heading = "Limits")]
    max_card_bytes: Option<NonZeroUsize>,
    /// The largest reply or event [default: 224 MiB]
    #[arg(long, global = true, value_name = "BYTES", help_heading = "Limits")]
    max_reply_bytes: Option<NonZeroUsize>,
    /// The most JSON values in one [default: 9437184]
    #[arg(long, global = true, value_name = "N", help_heading = "Limits")]
    max_reply_values: Option<NonZeroUsize>,
    /// The largest task put together from a stream [default: 160 MiB]
    #[arg(long, global = true, value_name = "BYTES", help_heading = "Limits")]
    max_stream_bytes: Option<NonZeroUsize>,
}

impl ReadLimits {
    pub(crate) fn limits(&self) -> Limits {
        let mut limits = Limits::default();
        limits.card_bytes = self.max_card_bytes.map_or(limits.card_bytes, usize::from);
        limits.reply_bytes = self.max_reply_bytes.map_or(limits.reply_bytes, usize::from);
        limits.reply_values = self.max_reply_values.map_or(limits.reply_values, usize::from);
        limits.stream_bytes = self.max_stream_bytes.map_or(limits.stream_bytes, usize::from);
        limits
    }
}
