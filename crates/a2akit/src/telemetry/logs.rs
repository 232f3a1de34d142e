//! A ready-made subscriber: logs on stderr as text or JSON, and spans to a collector.

use std::io::{self, IsTerminal};

use tracing_subscriber::prelude::*;
use tracing_subscriber::{EnvFilter, fmt};

/// The settings of the process's `tracing` subscriber. A program with its own needs none of this.
///
/// ```no_run
/// let _logs = a2akit::telemetry::Logs::new("warn,a2akit=info").json(true).install()?;
/// # Ok::<_, std::io::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Logs {
    filter: String,
    json: bool,
    #[cfg(feature = "otlp")]
    otlp: Option<(String, String)>,
}

impl Logs {
    /// Text on stderr. `filter` is written as `RUST_LOG` is, which overrides it.
    pub fn new(filter: impl Into<String>) -> Self {
        Self {
            filter: filter.into(),
            json: false,
            #[cfg(feature = "otlp")]
            otlp: None,
        }
    }

    /// Writes one JSON object a line, with the fields of the spans around it.
    pub fn json(mut self, on: bool) -> Self {
        self.json = on;
        self
    }

    /// Also sends spans at INFO and above, without their log lines, to an OTLP/HTTP collector such
    /// as `http://localhost:4318`. The standard `OTEL_` variables set headers and sampling.
    #[cfg(feature = "otlp")]
    pub fn otlp(mut self, endpoint: impl Into<String>, service: impl Into<String>) -> Self {
        self.otlp = Some((endpoint.into(), service.into()));
        self
    }

    /// Makes it the global subscriber, or fails if there is one.
    pub fn install(self) -> io::Result<LogsGuard> {
        let filter =
            EnvFilter::try_from_default_env().or_else(|_| EnvFilter::try_new(&self.filter));
        let filter = filter.map_err(io::Error::other)?;
        let lines = fmt::layer().with_writer(io::stderr);
        let lines = match self.json {
            true => lines.json().flatten_event(true).with_current_span(false).boxed(),
            false if io::stderr().is_terminal() => lines.boxed(),
            false => lines.with_ansi(false).boxed(),
        };
        let registry = tracing_subscriber::registry();
        #[cfg(feature = "otlp")]
        if let Some((endpoint, service)) = &self.otlp {
            use opentelemetry::trace::TracerProvider;
            use tracing::Level;

            let provider = super::otlp::provider(endpoint, service)?;
            let wanted = tracing_subscriber::filter::filter_fn(|it| {
                it.is_span() && *it.level() <= Level::INFO
            });
            let spans = tracing_opentelemetry::layer()
                .with_tracer(provider.tracer("a2akit"))
                .with_location(false)
                .with_threads(false)
                .with_filter(wanted.with_max_level_hint(Level::INFO));
            registry
                .with(lines.with_filter(filter))
                .with(spans)
                .try_init()
                .map_err(io::Error::other)?;
            return Ok(LogsGuard { provider: Some(provider) });
        }
        registry.with(lines).with(filter).try_init().map_err(io::Error::other)?;
        Ok(LogsGuard {
            #[cfg(feature = "otlp")]
            provider: None,
        })
    }
}

/// Keep it until the program ends. Dropping it sends the last spans, for up to five seconds.
#[derive(Debug)]
#[must_use = "spans are no longer exported once this is dropped"]
#[non_exhaustive]
pub struct LogsGuard {
    #[cfg(feature = "otlp")]
    provider: Option<opentelemetry_sdk::trace::SdkTracerProvider>,
}

#[cfg(feature = "otlp")]
impl Drop for LogsGuard {
    fn drop(&mut self) {
        if let Some(Err(error)) = self.provider.as_ref().map(|provider| provider.shutdown()) {
            tracing::warn!(%error, "the last spans could not be exported");
        }
    }
}
