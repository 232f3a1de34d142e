//! A relay that keeps an eye on its upstream, so that the agent's health is known between calls.

use std::sync::Arc;
use std::time::Duration;

use a2akit::prelude::*;
use a2akit::{Error, Relay};
use parking_lot::Mutex;
use tokio::time::{sleep, timeout};
use tokio_util::task::AbortOnDropHandle;

use crate::flags::Upstream;

const PROBE_EVERY: Duration = Duration::from_secs(5);
const PROBE_TIMEOUT: Duration = Duration::from_secs(10);

/// Why the last probe failed, if it did.
type Fault = Arc<Mutex<Option<String>>>;

/// Calls are tried whatever the last probe found, so none waits for the next.
pub(super) struct Probed {
    relay: Relay,
    fault: Fault,
    _probing: AbortOnDropHandle<()>,
}

impl Probed {
    pub(super) fn new(relay: Relay, upstream: Upstream, tenant: &str) -> Self {
        let fault = Fault::default();
        let probing = probe(upstream, relay.client().clone(), tenant.into(), fault.clone());
        Self { relay, fault, _probing: AbortOnDropHandle::new(tokio::spawn(probing)) }
    }
}

async fn probe(upstream: Upstream, client: Client, tenant: String, fault: Fault) {
    let tenant = Some(tenant.as_str()).filter(|name| !name.is_empty());
    loop {
        sleep(PROBE_EVERY).await;
        let found = match timeout(PROBE_TIMEOUT, upstream.probe(&client)).await {
            Ok(Err(error)) if error.kind() != ErrorKind::RateLimited => {
                Some(format!("the upstream is down: {}", error.message()))
            }
            Ok(_) => None,
            Err(_elapsed) => Some(format!("the upstream did not answer in {PROBE_TIMEOUT:?}")),
        };
        let before = std::mem::replace(&mut *fault.lock(), found.clone());
        match (before, found) {
            (None, Some(cause)) => tracing::warn!(tenant, "{cause}"),
            (Some(_), None) => tracing::warn!(tenant, "the upstream is up again"),
            _ => {}
        }
    }
}

#[async_trait]
impl Executor for Probed {
    async fn execute(&self, request: Request, turn: Turn) -> Result<Outcome> {
        self.relay.execute(request, turn).await
    }

    async fn canceled(&self, request: Request) {
        self.relay.canceled(request).await;
    }

    fn health(&self) -> a2akit::Result<()> {
        self.fault
            .lock()
            .as_ref()
            .map_or(Ok(()), |cause| Err(Error::new(ErrorKind::Unavailable, cause)))
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;
    use std::sync::atomic::Ordering::SeqCst;
    use std::sync::atomic::{AtomicBool, AtomicUsize};
    use std::time::Duration;

    use a2akit::{
        A2aService, AgentCard, Answer, Call, CallContext, Client, Error, ErrorKind, Executor,
        Relay, Reply, async_trait,
    };
    use clap::{Args, Command, FromArgMatches};
    use tokio::time::{Instant, sleep_until};

    use super::Probed;
    use crate::flags::{Recipe, Source, Withheld};

    /// An upstream with no task, which counts its calls and answers none while it is silent.
    #[derive(Clone, Default)]
    struct Counter {
        calls: Arc<AtomicUsize>,
        is_silent: Arc<AtomicBool>,
    }

    #[async_trait]
    impl A2aService for Counter {
        async fn call(&self, _: CallContext, _: Call) -> a2akit::Result<Reply<Answer>> {
            self.calls.fetch_add(1, SeqCst);
            if self.is_silent.load(SeqCst) {
                std::future::pending::<()>().await;
            }
            Err(Error::new(ErrorKind::TaskNotFound, "there is no such task"))
        }

        async fn card(&self, _: CallContext) -> a2akit::Result<Reply<AgentCard>> {
            Ok(Reply::new(AgentCard::new("Counter", "Counts its calls")))
        }
    }

    #[tokio::test(start_paused = true)]
    async fn an_upstream_is_probed_every_five_seconds_and_has_ten_to_answer() {
        // With an address, the probe goes through the relay's client, so this is never dialled.
        let url = "http://127.0.0.1:1";
        let flags = ["serve", "--proxy", url, "--proxy-address", url];
        let matches = Source::augment_args(Command::new("serve")).get_matches_from(flags);
        let recipe = Source::from_arg_matches(&matches).unwrap().recipe("", None, &Withheld::new());
        let Recipe::Proxy(upstream) = recipe.unwrap() else { panic!("it is no proxy") };
        let counter = Counter::default();
        let relay = Relay::new(Client::local(counter.clone()).await.unwrap());
        let (probed, began) = (Probed::new(relay, *upstream, ""), Instant::now());

        for (second, calls, is_healthy, is_silent_next) in [
            (4, 0, true, false),
            (6, 1, true, true),
            (9, 1, true, true),
            (11, 2, true, true),
            (19, 2, true, true),
            (21, 2, false, false),
            (24, 2, false, false),
            (26, 3, true, false),
        ] {
            sleep_until(began + Duration::from_secs(second)).await;
            let found = (counter.calls.load(SeqCst), probed.health().is_ok());
            assert_eq!(found, (calls, is_healthy), "after {second} s");
            counter.is_silent.store(is_silent_next, SeqCst);
        }
    }
}
