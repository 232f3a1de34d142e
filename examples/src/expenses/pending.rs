//! The method `expenses/pending`: what the caller has claimed that no manager has decided.

use a2akit::prelude::*;
use a2akit::{A2aService, ExecutorError, ListTasksRequest, Metadata, MethodCall};
use serde::Serialize;

use super::claims::CENTS;

#[derive(Default, Serialize)]
pub(super) struct Pending {
    claims: u64,
    cents: u64,
}

pub(super) async fn total(_: Metadata, call: MethodCall) -> Result<Pending> {
    let mut pending = Pending::default();
    let mut request = ListTasksRequest::default();
    request.status = TaskState::Working;
    request.history_length = Some(0);
    loop {
        // With the call's own context, the engine lists only this caller's tasks.
        let page = call.engine().list_tasks(call.context().clone(), request.clone()).await;
        let page = page.map_err(ExecutorError::refuse)?.value;
        for cents in page.tasks.iter().filter_map(|task| task.metadata.get(CENTS)?.as_u64()) {
            pending.claims += 1;
            pending.cents += cents;
        }
        if page.next_page_token.is_empty() {
            return Ok(pending);
        }
        request.page_token = Some(page.next_page_token);
    }
}
