//! Formats each event into the queue, under the tenant that it or a span around it names.

use std::fmt;
use std::sync::Arc;

use tracing::field::{Field, Visit};
use tracing::span::{Attributes, Id};
use tracing::{Event, Subscriber};
use tracing_subscriber::Layer;
use tracing_subscriber::fmt::format::Writer;
use tracing_subscriber::fmt::{FmtContext, FormatEvent, FormatFields};
use tracing_subscriber::layer::Context;
use tracing_subscriber::registry::LookupSpan;

use super::queue::{Queue, Source};

/// A format whose lines go to the queue, and not to its layer's writer.
pub(super) struct Queued<F> {
    pub(super) format: F,
    pub(super) queue: Arc<Queue>,
}

impl<S, N, F> FormatEvent<S, N> for Queued<F>
where
    S: Subscriber + for<'a> LookupSpan<'a>,
    N: for<'a> FormatFields<'a> + 'static,
    F: FormatEvent<S, N>,
{
    fn format_event(
        &self,
        context: &FmtContext<'_, S, N>,
        _: Writer<'_>,
        event: &Event<'_>,
    ) -> fmt::Result {
        let mut line = String::with_capacity(128);
        self.format.format_event(context, Writer::new(&mut line), event)?;
        let mut named = Tenant(None);
        event.record(&mut named);
        let tenant = named.0.or_else(|| {
            context.event_scope()?.find_map(|span| span.extensions().get::<Tenant>()?.0.clone())
        });
        let tenant = tenant.as_deref().unwrap_or_default();
        self.queue.push(Source { tenant, target: event.metadata().target() }, line);
        Ok(())
    }
}

/// The text of a field named `tenant`.
struct Tenant(Option<String>);

impl Visit for Tenant {
    fn record_str(&mut self, field: &Field, value: &str) {
        if field.name() == "tenant" {
            self.0 = Some(value.into());
        }
    }

    fn record_debug(&mut self, _: &Field, _: &dyn fmt::Debug) {}
}

/// Remembers the tenant of each span.
pub(super) struct SpanTenants;

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for SpanTenants {
    fn on_new_span(&self, attributes: &Attributes<'_>, id: &Id, context: Context<'_, S>) {
        let mut tenant = Tenant(None);
        attributes.record(&mut tenant);
        if tenant.0.is_some()
            && let Some(span) = context.span(id)
        {
            span.extensions_mut().insert(tenant);
        }
    }
}
