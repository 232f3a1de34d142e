//! Prometheus metrics of a server's calls, by tenant, operation and binding.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Instant;

use a2akit_core::*;
use a2akit_engine_base::Observation;
use axum::Router;
use parking_lot::RwLock;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

use super::engine_metrics::EngineFamilies;
use super::{ABANDONED, Observer, observe, settle};

/// Stands for every name that is no tenant's, so that callers cannot make labels.
const UNKNOWN_TENANT: &str = "(unknown)";

pub(super) type Labels = Vec<(&'static str, String)>;

/// Counts and times the calls of the services that it wraps. As an engine's observer, it also has
/// the tasks' endings, the backlogs and the agents' health. Clones share their figures.
///
/// ```no_run
/// # use a2akit::prelude::*;
/// # async fn hello(_: Request, turn: Turn) -> Result<Outcome> { Ok(turn.reply("Hello")) }
/// let metrics = a2akit::telemetry::Metrics::default();
/// let routes: axum::Router = metrics.router();
/// let server = Server::new(AgentCard::new("Hello", "Greets you"), hello).metrics(&metrics);
/// ```
#[derive(Clone, Debug)]
pub struct Metrics(Arc<Families>);

#[derive(Debug)]
struct Families {
    registry: Registry,
    calls: Family<Labels, Counter>,
    seconds: Family<Labels, Histogram, fn() -> Histogram>,
    open: Family<Labels, Gauge>,
    events: Family<Labels, Counter>,
    engine: EngineFamilies,
}

impl Default for Metrics {
    fn default() -> Self {
        let mut registry = Registry::with_prefix("a2a");
        let mut it = Families {
            engine: EngineFamilies::register(&mut registry),
            registry,
            calls: Family::default(),
            seconds: Family::new_with_constructor(|| {
                Histogram::new(exponential_buckets(0.001, 4.0, 11))
            }),
            open: Family::default(),
            events: Family::default(),
        };
        let registry = &mut it.registry;
        registry.register("calls", "Calls that have ended, by outcome", it.calls.clone());
        registry.register(
            "call_duration_seconds",
            "How long calls and streams last",
            it.seconds.clone(),
        );
        registry.register("open_calls", "Calls and streams in progress", it.open.clone());
        registry.register("stream_events", "Events sent on streams", it.events.clone());
        Self(Arc::new(it))
    }
}

impl Metrics {
    /// The middleware, for `Server::wrap`.
    pub fn wrap(&self, service: Arc<dyn A2aService>) -> Arc<dyn A2aService> {
        Arc::new(Measured { inner: service, families: self.0.clone(), tenants: RwLock::default() })
    }

    /// The figures, in the OpenMetrics text format.
    pub fn render(&self) -> String {
        let mut text = String::new();
        // Writing to a string cannot fail.
        _ = prometheus_client::encoding::text::encode(&mut text, &self.0.registry);
        text
    }

    /// `GET /metrics`. It names tenants and asks for no credentials, so serve it on a private port.
    pub fn router(&self) -> Router {
        let (metrics, kind) =
            (self.clone(), "application/openmetrics-text; version=1.0.0; charset=utf-8");
        let page = async move || ([(http::header::CONTENT_TYPE, kind)], metrics.render());
        Router::new().route("/metrics", axum::routing::get(page))
    }
}

impl a2akit_engine_base::Observer for Metrics {
    fn observe(&self, observation: Observation<'_>) {
        self.0.engine.record(observation);
    }
}

struct Measured {
    inner: Arc<dyn A2aService>,
    families: Arc<Families>,
    /// The tenants that have been seen to have a card.
    tenants: RwLock<HashSet<String>>,
}

impl Measured {
    async fn tenant_label(&self, tenant: &str) -> String {
        if !tenant.is_empty() && !self.tenants.read().contains(tenant) {
            let mut context = CallContext::default();
            context.tenant = tenant.into();
            if self.inner.card(context).await.is_err() {
                return UNKNOWN_TENANT.into();
            }
            self.tenants.write().insert(tenant.into());
        }
        tenant.into()
    }
}

#[async_trait]
impl A2aService for Measured {
    async fn call(&self, context: CallContext, mut call: Call) -> Result<Reply<Answer>> {
        let labels = vec![
            ("tenant", self.tenant_label(super::tenant(&context, &mut call)).await),
            ("operation", call.operation().as_str().into()),
            ("binding", context.binding.map_or("other", Binding::as_str).into()),
        ];
        self.families.open.get_or_create(&labels).inc();
        let (families, began) = (self.families.clone(), Instant::now());
        let measured = MeasuredCall { families, labels, began, outcome: ABANDONED, events: None };
        observe(self.inner.call(context, call).await, measured)
    }

    async fn card(&self, context: CallContext) -> Result<Reply<AgentCard>> {
        self.inner.card(context).await
    }

    async fn catalog(&self, context: CallContext) -> Result<Catalog> {
        self.inner.catalog(context).await
    }

    async fn ready(&self) -> Result<()> {
        self.inner.ready().await
    }
}

struct MeasuredCall {
    families: Arc<Families>,
    labels: Labels,
    began: Instant,
    outcome: &'static str,
    events: Option<Counter>,
}

impl Observer for MeasuredCall {
    fn event(&mut self, _: &Event) {
        self.events
            .get_or_insert_with(|| self.families.events.get_or_create_owned(&self.labels))
            .inc();
    }

    fn ended(&mut self, error: Option<&Error>) {
        settle(&mut self.outcome, error);
    }
}

impl Drop for MeasuredCall {
    fn drop(&mut self) {
        let Families { calls, seconds, open, .. } = &*self.families;
        open.get_or_create(&self.labels).dec();
        seconds.get_or_create(&self.labels).observe(self.began.elapsed().as_secs_f64());
        self.labels.push(("outcome", self.outcome.into()));
        calls.get_or_create(&self.labels).inc();
    }
}
