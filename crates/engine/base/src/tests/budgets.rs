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

/// Writes as many chunks as its message says, each 64 Ki of the message's last character.
async fn writing(request: Request, turn: Turn) -> crate::Result<Outcome> {
    let text = request.text();
    let (count, character) = text.split_at(text.len() - 1);
    let work = turn.start().await?;
    for _ in 0..count.parse()? {
        work.add("more", character.repeat(64 << 10)).await?;
    }
    Ok(work.complete())
}

#[tokio::test(start_paused = true)]
async fn escapes_count_towards_a_tasks_size_whoever_wrote_them() {
    let escaped = || "\0".repeat(MIB + MIB / 8);
    let sender = Sender::of(&within(16, agent(writing)));
    assert_eq!(sender.send("18x").await.status.state, Completed);
    let streamed = sender.send("18\0").await;
    assert_eq!(sender.try_send(escaped()).await.unwrap_err().kind(), ErrorKind::TooLarge);

    let ending = move |_: Request, turn: Turn| async move {
        Ok(turn.start().await?.complete_with(escaped()))
    };
    let ended = Sender::of(&within(16, agent(ending))).send("go").await;
    for task in [streamed, ended] {
        assert_eq!(task.status.state, Failed);
        assert!(serde_json::to_vec(&task).unwrap().len() < 6 * MIB + 4096);
        assert!(task.status.message.unwrap().text().contains("6291456 bytes of JSON"));
    }
}

#[tokio::test(start_paused = true)]
async fn a_turn_that_can_never_fit_fails_without_waiting_for_room() {
    // Small objects weigh far more than their JSON, so this runs out of memory and not of size.
    let tabulating = async |_: Request, turn: Turn| {
        let work = turn.start().await?;
        loop {
            work.add("more", Part::data(vec![serde_json::json!({"a": 1}); 100])).await?;
        }
    };
    for agent in [agent(writing), agent(tabulating)] {
        let engine = within(16, agent);
        let sender = Sender::of(&engine);
        let id = sender.submit("1000x").await;
        pass(1.0).await;
        let task = sender.get(&id).await;
        assert_eq!(task.status.state, Failed);
        assert!(task.status.message.unwrap().text().contains("memory"));
        assert_eq!(engine.settings().budget.used(), 0);
    }
}

#[tokio::test(start_paused = true)]
async fn a_waiting_sender_leaves_its_turn_the_room() {
    let link = Link::to(&Arc::default());
    let settings = Settings { budget: Budget::new(16 * MIB as u64), ..Settings::default() };
    let engine = Engine::with_store(agent(writing), link.clone(), settings);
    let task = Sender::of(&engine).send("80x").await;
    assert_eq!((task.status.state, task.artifacts.len()), (Completed, 80));
    assert_eq!(link.loads.load(SeqCst), 0);
}

#[tokio::test(start_paused = true)]
async fn a_waiting_sender_keeps_no_copy_of_a_large_message_and_still_gets_each_kind_of_answer() {
    let slow = async |request: Request, turn: Turn| {
        if request.text() == "reply" {
            pass(2.0).await;
            return Ok(turn.reply("at last"));
        }
        let work = turn.start().await?;
        pass(2.0).await;
        Ok(if request.text() == "ask" { work.ask("which?") } else { work.complete() })
    };
    let large = |text| Message::user(text).with_part(Part::raw(vec![0; 3 * MIB]));
    let engine = within(32, agent(slow));
    let sender = Sender::of(&engine);
    let used_midway = async || {
        pass(1.0).await;
        engine.settings().budget.used()
    };
    let (_, with_no_sender) = tokio::join!(sender.submit(large("work")), used_midway());
    pass(10.0).await;

    for (text, state) in [("work", Completed), ("ask", InputRequired)] {
        let (task, used) = tokio::join!(sender.send(large(text)), used_midway());
        assert!(used < with_no_sender + MIB as u64, "{used} against {with_no_sender}");
        assert_eq!((task.status.state, &task.history[0].parts), (state, &large(text).parts));
    }
    let reply = sender.try_send(large("reply")).await.unwrap();
    assert!(matches!(reply, SendMessageResponse::Message(reply) if reply.text() == "at last"));
}

/// Sends as a binding does, which holds the request until it is answered.
async fn send_metered(sender: &Sender, message: Message) -> Result<SendMessageResponse> {
    let mut sender = sender.clone();
    sender.context.values.insert(sender.engine.settings().budget.clone());
    let meter = Meter::attach(&mut sender.context.values);
    let weight = message.weight();
    meter.decode(bytes::Bytes::new(), move |_| Ok(weight), |_| ()).await?;
    let mut request = SendMessageRequest::from(message);
    request.configuration.history_length = Some(0);
    sender.engine.send_message(sender.context, request).await.map(|reply| reply.value)
}

#[tokio::test]
async fn a_message_that_can_never_fit_is_too_large_and_not_rate_limited() {
    let asking = async |_: Request, turn: Turn| {
        let work = turn.start().await?;
        work.add("out", "x".repeat(10_000)).await?;
        Ok(work.ask("more?"))
    };
    let engine = within(16, agent(asking));
    let sender = Sender::of(&engine);
    let file = |bytes| Part::raw(vec![0; bytes]);
    let first = send_metered(&sender, Message::user(file(3 * MIB))).await;
    assert_eq!(first.unwrap_err().kind(), ErrorKind::TooLarge);

    for (bytes, least_turns) in [(MIB / 8, 40), (2 * MIB, 1)] {
        let id = sender.send("first").await.id;
        let mut turns = 0;
        let refusal = loop {
            match send_metered(&sender, to(&id, "more").with_part(file(bytes))).await {
                Ok(_) => turns += 1,
                Err(error) => break error,
            }
        };
        assert_eq!((refusal.kind(), refusal.retry_after()), (ErrorKind::TooLarge, None));
        assert!(turns >= least_turns, "{turns} turns: {refusal}");
        assert_eq!(sender.state(&id).await, InputRequired);
    }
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
