//! The flags for a server's limits on memory, sizes and waits.

use std::num::{NonZeroU64, NonZeroUsize};
use std::time::Duration;

use a2akit::{Limits, Server, Settings};
use bytesize::ByteSize;

use super::hosting::seconds;

/// With less, even small requests would be refused.
const LEAST_MEMORY: ByteSize = ByteSize::mib(1);

#[derive(clap::Args)]
#[command(next_help_heading = "Limits")]
pub(crate) struct LimitFlags {
    /// The most memory held for callers, such as 512MiB [default: 1 GiB, and as much again for
    /// tasks kept in memory]
    #[arg(long, value_name = "BYTES", value_parser = memory)]
    max_memory: Option<u64>,
    /// The largest request [default: 32 MiB]
    #[arg(long, value_name = "BYTES", value_parser = size::<usize>)]
    max_request_bytes: Option<usize>,
    /// The most JSON values in a request [default: 262144]
    #[arg(long, value_name = "N")]
    max_request_values: Option<NonZeroUsize>,
    /// The most calls in a JSON-RPC batch [default: 64]
    #[arg(long, value_name = "N")]
    max_batch: Option<usize>,
    /// The largest task [default: 128 MiB]
    #[arg(long, value_name = "BYTES", value_parser = size::<u64>)]
    max_task_bytes: Option<u64>,
    /// The most messages that may wait for a running task to read them [default: 32]
    #[arg(long, value_name = "N")]
    max_unread_messages: Option<NonZeroU64>,
    /// The most push configs on a task [default: 16]
    #[arg(long, value_name = "N")]
    max_push_configs: Option<usize>,
    /// How long a new connection may take to send its headers [default: 10]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    header_timeout: Option<Duration>,
    /// How long a request may take to send its body [default: 60]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    body_timeout: Option<Duration>,
    /// How long a connection is kept with no request [default: 75]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    idle_timeout: Option<Duration>,
    /// How long a reply may go unread [default: 300]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    stall_timeout: Option<Duration>,
}

impl LimitFlags {
    /// The server under these limits. It is given `settings`, with the limits here put in.
    pub(crate) fn apply(&self, server: Server, mut settings: Settings) -> Server {
        let mut limits = Limits::default();
        limits.request_bytes = self.max_request_bytes.unwrap_or(limits.request_bytes);
        limits.request_values = self.max_request_values.map_or(limits.request_values, usize::from);
        limits.batch_calls = self.max_batch.unwrap_or(limits.batch_calls);
        limits.header_timeout = self.header_timeout.unwrap_or(limits.header_timeout);
        limits.body_timeout = self.body_timeout.unwrap_or(limits.body_timeout);
        limits.idle_timeout = self.idle_timeout.unwrap_or(limits.idle_timeout);
        limits.stall_timeout = self.stall_timeout.unwrap_or(limits.stall_timeout);
        settings.task_bytes = self.max_task_bytes.unwrap_or(settings.task_bytes);
        settings.inbox_messages =
            self.max_unread_messages.map_or(settings.inbox_messages, u64::from);
        settings.webhooks_per_task = self.max_push_configs.unwrap_or(settings.webhooks_per_task);
        let server = server.limits(limits).settings(settings);
        self.max_memory.into_iter().fold(server, Server::max_memory)
    }
}

fn size<T: TryFrom<u64>>(text: &str) -> Result<T, &'static str> {
    let bytes = text.parse::<ByteSize>().ok().map(|size| size.as_u64()).filter(|bytes| *bytes > 0);
    bytes.and_then(|bytes| bytes.try_into().ok()).ok_or("use a size such as 65536 or 8MiB")
}

fn memory(text: &str) -> Result<u64, String> {
    let size = text.parse::<ByteSize>().ok().filter(|size| *size >= LEAST_MEMORY);
    size.map(|size| size.as_u64())
        .ok_or_else(|| format!("use a size of at least {LEAST_MEMORY}, such as 512MiB or 2GiB"))
}
