//! A send has the same answer, and its turn the same call, however it came to run.

use std::sync::Arc;

use super::support::*;
use crate::store::MemoryStore;

fn engine(agent: Agent, deduplicate: bool) -> Engine {
    let settings = Settings { deduplicate, ..Settings::default() };
    Engine::with_store(agent, Arc::new(MemoryStore::default()), settings)
}

#[tokio::test(start_paused = true)]
async fn with_deduplication_a_refusal_is_an_error_and_so_is_its_repeat() {
    let sender = Sender::of(&engine(agent(script), true));
    let message = Message::user("refuse");
    for wait in [0.0, 0.0, 600.0] {
        pass(wait).await;
        let error = sender.try_send(message.clone()).await.unwrap_err();
        assert_eq!((error.kind(), error.field()), (ErrorKind::InvalidParams, Some("message")));
    }
    assert_eq!(sender.list().await, []);
}

#[tokio::test(start_paused = true)]
async fn a_refused_message_is_not_recalled_as_an_exchange() {
    let recalling = async |request: Request, turn: Turn| match request.text().as_str() {
        "recall" => Ok(turn.reply(request.earlier_exchanges(10).await?.len().to_string())),
        _ => script(request, turn).await,
    };
    let sender = Sender::of(&engine(agent(recalling), true));
    let said = |text: &str| sender.try_send(Message::user(text).with_context_id("context"));
    said("refuse").await.unwrap_err();
    said("reply").await.unwrap();
    assert_eq!(said("recall").await.unwrap().text(), "1");
}

#[tokio::test(start_paused = true)]
async fn a_queued_turn_refuses_and_replies_as_one_that_runs_at_once() {
    for (deduplicate, is_shared) in [(false, false), (false, true), (true, false), (true, true)] {
        let one_slot = agent(script).concurrency(1, 4);
        let one_slot = if is_shared { one_slot.shared_queue() } else { one_slot };
        let sender = Sender::of(&engine(one_slot, deduplicate));
        sender.submit("work 5").await;
        assert_eq!(sender.try_send("refuse").await.unwrap_err().kind(), ErrorKind::InvalidParams);
        sender.submit("work 5").await;
        let reply = sender.try_send("reply").await.unwrap();
        assert!(matches!(reply, SendMessageResponse::Message(Message { task_id: None, .. })));
    }
}

#[tokio::test(start_paused = true)]
async fn a_message_that_waited_runs_as_its_own_call() {
    let scoped = async |request: Request, turn: Turn| match request.text().as_str() {
        "tell" => {
            let who = request.context().header("who").unwrap_or("no header");
            Ok(turn.reply(format!("{who} {:?}", request.caller().scopes)))
        }
        _ => script(request, turn).await,
    };
    let store = Arc::default();
    let link = Link::to(&store);
    let here = replica(agent(scoped), &link);
    let mut trusted = Sender::of(&here).who("manager");
    trusted.context.caller.scopes = vec!["approve".into()];
    let mut untrusted = Sender::of(&here).who("employee");
    untrusted.context.caller.scopes = vec!["submit".into()];

    let id = trusted.submit("ask 5").await;
    assert_eq!(untrusted.send(to(&id, "tell")).await.text(), r#"employee ["submit"]"#);

    // As if another process had taken it, which keeps the headers to itself.
    let id = trusted.submit("ask 5").await;
    untrusted.submit(to(&id, "tell")).await;
    let watch = here.shared.watch(&trusted.key(&id));
    let entry = here.shared.entry(watch.key(), 3).await.unwrap().unwrap();
    let Some(crate::store::Note::SentBy(call)) = entry.note() else { panic!("{entry:?}") };
    watch.take_sender(call.id).unwrap();
    pass(6.0).await;
    assert_eq!(trusted.get(&id).await.text(), r#"no header ["submit"]"#);
}

#[tokio::test(start_paused = true)]
async fn no_header_is_ever_stored() {
    let link = Link::to(&Arc::default());
    let asking = async |_: Request, turn: Turn| {
        let work = turn.start().await?;
        pass(1.0).await;
        Ok(work.ask("more?"))
    };
    let sender =
        Sender::of(&replica(agent(asking).rerun(1).concurrency(1, 4), &link)).who("a-secret");
    let id = sender.submit("running").await;
    sender.submit("queued").await;
    sender.send(to(&id, "joined")).await;
    sender.send(to(&id, "woken")).await;
    let written = link.written.lock();
    assert!(written.contains("woken") && !written.contains("a-secret"));
}

#[tokio::test(start_paused = true)]
async fn a_follow_up_that_was_stored_but_not_confirmed_gets_its_turn() {
    let link = Link::to(&Arc::default());
    let sender = Sender::of(&replica(agent(script), &link)).who("me");
    let id = sender.send("ask").await.id;
    link.cuts_after_commit.store(true, std::sync::atomic::Ordering::SeqCst);
    assert_eq!(sender.try_send(to(&id, "this")).await.unwrap_err().kind(), ErrorKind::Unavailable);
    pass(3.0).await;
    link.mend();
    pass(60.0).await;
    let task = sender.get(&id).await;
    assert_eq!((task.status.state, task.text().as_str()), (Completed, "me"));
}
