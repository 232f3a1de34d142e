//! Agents that are closed or retired.

use std::sync::Arc;

use super::support::*;
use crate::TenantMap;

#[tokio::test(start_paused = true)]
async fn a_retired_agent_answers_for_half_a_minute_after_its_last_task() {
    let tenants = TenantMap::new();
    tenants.insert("old", agent(script)).unwrap();
    let engine = Engine::new(tenants.clone());
    let sender = Sender::of(&engine).tenant("old");
    let has_card = async || engine.card(sender.context.clone()).await.is_ok();
    let id = sender.submit("hold").await;
    tenants.retire("old", agent(script));

    pass(600.0).await;
    assert_eq!(sender.try_send("work").await.unwrap_err().kind(), ErrorKind::MethodNotFound);
    sender.cancel(&id).await;
    pass(29.0).await;
    assert_eq!(sender.state(&id).await, Canceled);
    pass(2.0).await;
    assert!(!has_card().await);
}

#[tokio::test(start_paused = true)]
async fn a_closed_agent_leaves_its_queued_turns_for_the_one_that_replaces_it() {
    let store = Arc::default();
    let doomed = Link::to(&store);
    let id = Sender::of(&replica(agent(script).rerun(1), &doomed)).submit("work 3").await;
    doomed.cut();

    let tenants = TenantMap::new();
    let refusal = Error::new(ErrorKind::Unavailable, "not yet");
    tenants.insert("", agent(script).rerun(1).closed(refusal)).unwrap();
    let sender = Sender::of(&replica(tenants.clone(), &Link::to(&store)));
    pass(2.0 * 3600.0).await;
    assert_eq!(sender.state(&id).await, Submitted);
    tenants.insert("", agent(script).rerun(1)).unwrap();
    pass(10.0).await;
    assert_eq!(sender.state(&id).await, Completed);
}
