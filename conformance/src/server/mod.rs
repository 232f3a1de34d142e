//! Runs the suite against an agent.

mod agent;
mod applies;
mod probe;
mod requests;
mod steps;
mod stream;
mod webhook;

use std::{sync::Arc, time::Instant};

use agent::Agent;
use futures_util::{FutureExt, StreamExt, stream::FuturesUnordered};
use probe::Findings;
use steps::Session;
use webhook::Receiver;

use crate::{
    Check, Error, Options, Report, acts,
    options::quoted,
    plan::{self, Planned},
    trace::{Secrets, Stop, Trace},
};

/// Tests an agent on every binding and version that its card offers.
///
/// `agent` is a host, a URL under which the well-known card lies, a card's URL, or a card file.
pub async fn run(agent: &str, options: &Options) -> Result<Report, Error> {
    let secrets = Arc::new(Secrets::new(agent, options));
    run_masked(agent, options, &secrets).boxed().await.map_err(|mut error| {
        let (Error::Usage(text)
        | Error::Unreachable(text)
        | Error::Card(text)
        | Error::Credentials(text)) = &mut error;
        *text = secrets.mask(text);
        error
    })
}

async fn run_masked(
    reference: &str,
    options: &Options,
    secrets: &Arc<Secrets>,
) -> Result<Report, Error> {
    let cases = acts::load(&options.case_files)?;
    plan::check_patterns(&cases, options)?;
    let agent = Agent::discover(reference, options, secrets).await?;
    let started = Instant::now();
    let offered: Vec<_> = agent.interfaces.iter().map(|at| (at.binding, at.version)).collect();
    let planned = plan::plan(cases.iter().filter(|case| !case.is_for_clients()), &offered, options);
    let receiver = Receiver::start(options).await?;
    let command = format!("a2akit conformance -a {}{}", quoted(reference), options.flags());
    let mut run = Run { agent, options, receiver, secrets, findings: Findings::default(), command };
    run.findings = probe::probe(&run, &planned).await?;

    let (mut running, mut checks) = (FuturesUnordered::new(), Vec::new());
    let mut waiting = planned.iter().enumerate();
    while checks.len() < planned.len() {
        while running.len() < options.concurrency.max(1)
            && let Some((position, check)) = waiting.next()
        {
            running.push(run.check(*check).map(move |check| (position, check)));
        }
        checks.extend(running.next().await);
        (options.progress)(checks.len(), planned.len());
    }
    checks.sort_by_key(|(position, _)| *position);
    let checks = checks.into_iter().map(|(_, check)| check).collect();
    let subject = |key: &str| secrets.mask(run.agent.card[key].as_str().unwrap_or_default());
    let mut report =
        Report::new(subject("name"), secrets.mask(reference), checks, options, started);
    report.subject_version = subject("version");
    report.notes = run.agent.notes.iter().map(|note| secrets.mask(note)).collect();
    Ok(report)
}

/// What the checks of a run share.
struct Run<'a> {
    agent: Agent,
    options: &'a Options,
    receiver: Receiver,
    secrets: &'a Arc<Secrets>,
    findings: Findings,
    command: String,
}

impl Run<'_> {
    async fn check(&self, check: Planned<'_>) -> Check {
        let (trace, started) = (Trace::new(self.secrets), Instant::now());
        let interface = self.agent.interfaces.iter().find(|at| {
            at.version == check.version && check.binding.is_none_or(|binding| binding == at.binding)
        });
        let interface = interface.expect("checks are planned from the interfaces");
        let down = self.findings.unreachable.iter().find(|(at, _)| at == interface);
        let ended = if let Some((_, failure)) = down.filter(|_| check.binding.is_some()) {
            Err(failure.clone().into())
        } else if let Some(reason) = applies::reason_to_skip(self, check.case, interface) {
            Err(Stop::Skip(reason))
        } else {
            let mut session = Session::new(self, interface, &trace, &check.case.variables);
            let ended = trace.within(self.options.timeout, session.test(&check.case.test)).await;
            session.clean_up().await;
            ended
        };
        check.finish(ended, (&trace, started), (&self.command, self.options))
    }
}
