//! Replicas that stop, are cut off, or host different agents.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use super::support::*;
use crate::store::MemoryStore;
use crate::{Executor, TenantMap, Tenants};

type Connect = fn(&Arc<MemoryStore>) -> Arc<Link>;
const BOTH_KINDS_OF_STORE: [Connect; 2] = [Link::to, Link::without_queue];

fn hosting<const N: usize>(agents: [(&str, Agent); N]) -> TenantMap {
    let tenants = TenantMap::new();
    for (name, agent) in agents {
        tenants.insert(name, agent).unwrap();
    }
    tenants
}

#[tokio::test(start_paused = true)]
async fn a_replica_leaves_the_tasks_of_an_agent_that_it_does_not_host() {
    for connect in BOTH_KINDS_OF_STORE {
        let store = Arc::default();
        let new = || hosting([("new", agent(script).rerun(0))]);
        let leaving = replica(new(), &connect(&store));
        let _old = replica(hosting([("old", agent(script))]), &connect(&store));
        let id = Sender::of(&leaving).tenant("new").submit("hold").await;
        leaving.shutdown(Duration::ZERO).await;
        pass(600.0).await;
        let sender = Sender::of(&replica(new(), &connect(&store))).tenant("new");
        pass(1.0).await;
        assert_eq!(sender.state(&id).await, Completed);
    }
}

#[tokio::test(start_paused = true)]
async fn a_task_that_no_one_hosts_fails_after_the_stated_time() {
    let store = Arc::default();
    let doomed = Link::to(&store);
    let sender = Sender::of(&replica(hosting([("gone", agent(script))]), &doomed)).tenant("gone");
    let id = sender.submit("hold").await;
    doomed.cut();
    let _other = replica(agent(script), &Link::to(&store));
    let state = async || {
        crate::store::Store::peek(&*store, &sender.key(&id)).await.unwrap().unwrap().head.state
    };
    pass(3600.0).await;
    assert_eq!(state().await, Working);
    pass(80.0).await;
    assert_eq!(state().await, Failed);
}

#[tokio::test(start_paused = true)]
async fn a_backlog_that_cannot_run_hides_no_other_task_from_recovery() {
    for connect in BOTH_KINDS_OF_STORE {
        let store = Arc::default();
        let doomed = connect(&store);
        let all =
            [("full", agent(script).rerun(1)), ("gone", agent(script)), ("other", agent(script))];
        let engine = replica(hosting(all), &doomed);
        for tenant in ["full", "gone"] {
            for _ in 0..300 {
                Sender::of(&engine).tenant(tenant).submit("work 1000").await;
            }
        }
        pass(0.01).await;
        let id = Sender::of(&engine).tenant("other").submit("hold").await;
        doomed.cut();
        let fewer = [("full", agent(script).rerun(1).concurrency(1, 0)), ("other", agent(script))];
        let sender = Sender::of(&replica(hosting(fewer), &connect(&store))).tenant("other");
        pass(17.0).await;
        assert_eq!(sender.state(&id).await, Failed);
    }
}

#[tokio::test(start_paused = true)]
async fn a_replica_that_is_cut_off_stops_its_executor_when_the_lease_runs_out() {
    let heard = Heard::new();
    let noted = heard.clone();
    let noting = move |request: Request, turn: Turn| async move {
        let work = turn.start().await?;
        noted.push(format!("began {}", request.attempt()));
        work.canceled().await;
        noted.push(format!("stopped {}", request.attempt()));
        Ok(work.complete())
    };
    let store = Arc::default();
    let link = Link::to(&store);
    Sender::of(&replica(agent(noting.clone()).rerun(1), &link)).submit("go").await;
    pass(0.1).await;
    let _other = replica(agent(noting).rerun(1), &Link::to(&store));
    link.cut();
    pass(14.0).await;
    assert_eq!(heard.all(), ["began 1"]);
    pass(2.0).await;
    assert_eq!(heard.all(), ["began 1", "stopped 1", "began 2"]);
}

#[tokio::test(start_paused = true)]
async fn a_process_that_was_only_stalled_keeps_its_turn() {
    let sender = Sender::of(&replica(agent(script), &Link::to(&Arc::default())));
    let id = sender.submit("work 100").await;
    pass(0.1).await;
    tokio::time::advance(Duration::from_secs(60)).await;
    pass(41.0).await;
    assert_eq!(sender.state(&id).await, Completed);
}

/// Saves the first message, and tells it when the task is canceled.
struct Releasing(Heard<String>);

#[async_trait]
impl Executor for Releasing {
    async fn execute(&self, request: Request, turn: Turn) -> crate::Result<Outcome> {
        let work = turn.start().await?;
        if request.text() == "hold" {
            work.canceled().await;
        }
        work.save(&request.text())?;
        Ok(work.ask("which?"))
    }

    async fn canceled(&self, request: Request) {
        self.0.push(request.saved().unwrap().unwrap());
    }
}

#[tokio::test(start_paused = true)]
async fn the_cancel_hook_runs_for_a_task_that_idles_out_and_for_a_queued_follow_up() {
    for is_shared in [false, true] {
        let released = Heard::new();
        let hosted = agent(Releasing(released.clone())).concurrency(1, 4);
        let hosted = if is_shared { hosted.shared_queue() } else { hosted };
        let settings =
            Settings { idle_timeout: Some(Duration::from_secs(60)), ..Settings::default() };
        let sender = Sender::of(&Engine::with_store(hosted, Link::to(&Arc::default()), settings));
        let idle = sender.send("idle").await.id;
        let followed = sender.send("followed").await.id;
        sender.submit("hold").await;
        sender.submit(to(&followed, "more")).await;
        sender.cancel(&followed).await;
        sender.cancel(&sender.submit("never begun").await).await;
        pass(61.0).await;
        assert_eq!(sender.state(&idle).await, Failed);
        assert_eq!(released.all(), ["followed", "idle"]);
    }
}

#[tokio::test(start_paused = true)]
async fn an_unreadable_record_is_an_error_and_loses_nothing() {
    let link = Link::to(&Arc::default());
    let released = Heard::new();
    let sender = Sender::of(&replica(agent(Releasing(released.clone())), &link));
    let id = sender.send("kept").await.id;
    link.damages_records.store(true, SeqCst);
    let error = sender.try_send(to(&id, "more")).await.unwrap_err();
    assert_eq!(error.message(), "the task's saved state is unreadable");
    link.damages_records.store(false, SeqCst);
    sender.cancel(&id).await;
    pass(1.0).await;
    assert_eq!(released.all(), ["kept"]);
}

#[tokio::test(start_paused = true)]
async fn a_job_that_panics_fails_readiness_until_it_runs_again_and_stops_no_other() {
    let link = Link::to(&Arc::default());
    let engine = replica(agent(script), &link);
    let id = Sender::of(&engine).submit("work 60").await;
    link.panics_in_sweep.store(true, SeqCst);
    pass(61.0).await;
    assert!(engine.ready().await.unwrap_err().message().contains("apply retention"));
    assert_eq!(Sender::of(&engine).state(&id).await, Completed);
    link.panics_in_sweep.store(false, SeqCst);
    pass(2.0).await;
    engine.ready().await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn a_tenant_whose_lookup_panics_holds_up_no_others_recovery() {
    struct Buggy(Agent);
    #[async_trait]
    impl Tenants for Buggy {
        async fn agent(&self, tenant: &str) -> Result<Option<Agent>> {
            assert_ne!(tenant, "bad");
            Ok(Some(self.0.clone()))
        }
    }
    let store = Arc::default();
    let doomed = Link::to(&store);
    let engine = replica(hosting([("bad", agent(script)), ("good", agent(script))]), &doomed);
    Sender::of(&engine).tenant("bad").submit("hold").await;
    let id = Sender::of(&engine).tenant("good").submit("hold").await;
    doomed.cut();
    let engine = replica(Buggy(agent(script)), &Link::to(&store));
    pass(17.0).await;
    assert_eq!(Sender::of(&engine).tenant("good").state(&id).await, Failed);
    assert!(engine.ready().await.is_err());
}
