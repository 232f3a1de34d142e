//! What the engine holds for a caller is charged to that caller, and cost follows the work.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use super::support::*;

const MIB: usize = 1 << 20;

fn within(mebibytes: usize, agent: Agent) -> Engine {
    let settings =
        Settings { budget: Budget::new((mebibytes * MIB) as u64), ..Settings::default() };
    Engine::with_store(agent, Link::to(&Arc::default()), settings)
}

fn heavy(text: &str) -> Message {
    Message::user(text).with_part(Part::raw(vec![0; MIB]))
}

#[tokio::test(start_paused = true)]
async fn running_turns_fill_only_their_callers_share_and_give_it_back() {
    let engine = within(32, agent(script));
    let greedy = Sender::of(&engine).subject("greedy");
    let mut ids = Vec::new();
    let refusal = loop {
        match greedy.try_submit(heavy("hold")).await {
            Ok(id) => ids.push(id),
            Err(error) => break error,
        }
    };
    assert!((4..=8).contains(&ids.len()), "{}", ids.len());
    assert_eq!((refusal.kind(), refusal.retry_after().is_some()), (ErrorKind::RateLimited, true));
    assert_eq!(
        Sender::of(&engine).subject("other").send(heavy("work")).await.status.state,
        Completed
    );
    for id in ids {
        greedy.cancel(&id).await;
    }
    pass(6.0).await;
    assert_eq!(engine.settings().budget.used(), 0);
}

#[tokio::test(start_paused = true)]
async fn a_cancel_whose_answer_does_not_fit_says_that_it_was_made() {
    let engine = within(32, agent(script));
    let sender = Sender::of(&engine).subject("greedy");
    let id = sender.submit(heavy("hold")).await;
    let mut hoard = engine.settings().budget.account("", "greedy").empty_charge();
    hoard.force(16 * MIB as u64);

    let canceling = engine.cancel_task(sender.context.clone(), CancelTaskRequest::new(&id));
    let error = canceling.await.unwrap_err();
    assert_eq!((error.kind(), error.retry_after().is_some()), (ErrorKind::Unavailable, true));
    assert!(error.message().starts_with("the call was made") && error.message().contains(&id));
    drop(hoard);
    assert_eq!(sender.state(&id).await, Canceled);
}

#[tokio::test(start_paused = true)]
async fn a_queued_turn_holds_none_of_its_message() {
    for is_shared in [false, true] {
        let one_slot = agent(script).concurrency(1, 100);
        let engine = within(16, if is_shared { one_slot.shared_queue() } else { one_slot });
        let sender = Sender::of(&engine);
        let holding = sender.submit("hold").await;
        let mut ids = Vec::new();
        for _ in 0..50 {
            ids.push(sender.submit(heavy("work")).await);
        }
        assert!(engine.settings().budget.used() < MIB as u64);
        sender.cancel(&holding).await;
        pass(10.0).await;
        for id in ids {
            assert_eq!(sender.state(&id).await, Completed);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn an_executor_that_outgrows_its_callers_share_fails_with_the_cause() {
    let engine = within(
        16,
        agent(async |_: Request, turn: Turn| {
            let work = turn.start().await?;
            loop {
                work.add("more", "x".repeat(MIB)).await?;
            }
        }),
    );
    let sender = Sender::of(&engine);
    let id = sender.submit("go").await;
    pass(20.0).await;
    let task = sender.get(&id).await;
    assert_eq!(task.status.state, Failed);
    assert!(task.status.message.unwrap().text().contains("memory"));
    assert!((3..=8).contains(&task.artifacts.len()), "{}", task.artifacts.len());
}

#[tokio::test(start_paused = true)]
async fn the_tasks_that_a_message_refers_to_are_charged_to_its_turn() {
    let referring = async |request: Request, turn: Turn| {
        let found = request.referenced_tasks().await?.len();
        Ok(turn.start().await?.complete_with(found.to_string()))
    };
    let sender = Sender::of(&within(16, agent(referring)));
    let id = sender.send(heavy("large")).await.id;
    let refer = |times| {
        let mut message = Message::user("go");
        message.reference_task_ids = vec![id.clone(); times];
        sender.try_send(message)
    };
    assert_eq!(refer(3).await.unwrap().text(), "3");
    assert!(refer(100).await.unwrap_err().message().contains("memory"));
}

#[tokio::test(start_paused = true)]
async fn a_turn_of_a_long_conversation_neither_loads_nor_copies_its_history() {
    let places = Heard::new();
    let noted = places.clone();
    let asking = move |request: Request, turn: Turn| async move {
        noted.push(request.task().history[0].message_id.as_ptr().addr());
        Ok(turn.start().await?.ask("more?"))
    };
    let store = Arc::default();
    let links = [Link::to(&store), Link::to(&store)];
    let senders = links.each_ref().map(|link| Sender::of(&replica(agent(asking.clone()), link)));
    let id = senders[0].send("first").await.id;
    for turn in 0..1000 {
        let mut request = SendMessageRequest::from(to(&id, "more"));
        request.configuration.history_length = Some(0);
        senders[turn % 2].call(request).await.unwrap();
    }
    for link in &links {
        assert!(link.loads.load(SeqCst) <= 10, "{:?} loads", link.loads);
        assert!(link.entries_read.load(SeqCst) <= 500 * 10, "{:?} entries", link.entries_read);
    }
    let places = places.all();
    let copies = (2..places.len()).filter(|turn| places[*turn] != places[turn - 2]).count();
    assert!(copies < 60, "{copies} copies");
    assert_eq!(senders[0].get(&id).await.history.len(), 2002);

    pass(302.0).await;
    assert_eq!(senders[0].engine.settings().budget.used(), 0, "an idle task leaves the cache");
}

#[tokio::test(start_paused = true)]
async fn a_message_that_races_the_end_of_a_turn_leaves_the_task_equal_to_its_log() {
    let racing = async |request: Request, turn: Turn| {
        let work = turn.start().await?;
        pass(1.0).await;
        work.add("out", request.text()).await?;
        work.status("nearly").await?;
        Ok(work.ask("more?"))
    };
    let link = Link::to(&Arc::default());
    let sender = Sender::of(&replica(agent(racing), &link));
    let id = sender.submit("0").await;
    for turn in 1..20 {
        pass(1.0).await;
        sender.submit(to(&id, &turn.to_string())).await;
    }
    pass(30.0).await;
    let key = sender.key(&id);
    let log = sender.engine.shared.read_up_to(&key, 0, 1000).await.unwrap().unwrap();
    let task = sender.get(&id).await;
    assert_eq!(task, crate::store::fold(Task::default(), &log));
    assert_eq!(task.artifacts.len(), 20);
}
