//! Finding the agents that a requester may call.

use a2akit_core::{CallContext, Catalog, CatalogEntry, ErrorKind, Result};
use futures_util::{StreamExt, stream};

use crate::Tenants;

/// How many agents are asked together, since an authenticator may wait for its provider.
const ASKED_AT_ONCE: usize = 16;

pub(crate) async fn gather(tenants: &dyn Tenants, context: &CallContext) -> Result<Catalog> {
    let mut entries = stream::iter(tenants.listed().await?)
        .map(|tenant| entry(tenants, CallContext::clone(context), tenant))
        .buffered(ASKED_AT_ONCE);
    let mut catalog = Catalog::default();
    while let Some(entry) = entries.next().await {
        match entry {
            Ok(entry) => catalog.agents.extend(entry),
            Err(error) if error.kind() == ErrorKind::Unauthenticated => {
                catalog.unauthenticated.get_or_insert(error);
            }
            // One agent's refusal or fault must not hide the others.
            Err(_) => {}
        }
    }
    Ok(catalog)
}

/// `None` if the tenant has gone since it was listed.
async fn entry(
    tenants: &dyn Tenants,
    mut context: CallContext,
    tenant: String,
) -> Result<Option<CatalogEntry>> {
    let Some(agent) = tenants.agent(&tenant).await? else { return Ok(None) };
    context.tenant = tenant;
    agent.authenticate(&mut context).await?;
    agent.authorize_some_message(&context.caller)?;
    Ok(Some(CatalogEntry::new(context.tenant, agent.card().clone())))
}
