//! Large values are decoded in turns, and a reply that finds no room says what happened.

use std::sync::{Arc, Mutex, mpsc};
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use a2akit_core::{
    Account, Answer, Budget, Bytes, Compression, Error, ErrorKind, Event, Message, Meter,
    Operation, Result, SendMessageResponse, StreamItem, Task,
};
use futures_util::FutureExt;

const MIB: u64 = 1 << 20;

fn meter(account: &Account) -> Meter {
    let mut values = http::Extensions::new();
    values.insert(account.clone());
    Meter::attach(&mut values)
}

async fn decode(account: Account, weight: u64, job: impl FnOnce() + Send + 'static) {
    meter(&account).decode(Bytes::new(), move |_| Ok(weight), |_| job()).await.unwrap();
}

#[tokio::test]
async fn large_jobs_hold_up_no_small_one_and_are_taken_in_turns() {
    let budget = Budget::default();
    let (go, gate) = mpsc::channel();
    let gate = Arc::new(Mutex::new(gate));
    let (done, order) = mpsc::channel();
    let mut jobs = Vec::new();
    for caller in ["greedy"; 40].into_iter().chain(["modest"]) {
        let (gate, done) = (gate.clone(), done.clone());
        let job = move || {
            let gate = gate.lock().unwrap();
            gate.recv().unwrap();
            done.send(caller).unwrap();
        };
        jobs.push(tokio::spawn(decode(budget.account("", caller), MIB, job)));
        tokio::task::yield_now().await;
    }
    assert!(decode(budget.account("", "greedy"), 1000, || {}).now_or_never().is_some());

    let mut finished = Vec::new();
    while finished.len() < jobs.len() {
        go.send(()).unwrap();
        while finished.len() >= jobs.iter().filter(|job| job.is_finished()).count() {
            tokio::task::yield_now().await;
        }
        finished.push(order.recv().unwrap());
    }
    let place = finished.iter().position(|caller| *caller == "modest").unwrap();
    assert!(place < 20, "it came after {place} others");
    assert_eq!(budget.used(), 0);
}

#[tokio::test]
async fn a_charge_moves_from_the_connection_to_the_caller() {
    let budget = Budget::default();
    let (connection, caller) = (budget.stranger(None), budget.account("t", "a"));
    let mut values = http::Extensions::new();
    values.insert(connection.clone());
    let meter = Meter::attach(&mut values);
    meter.decode(Bytes::new(), |_| Ok(1000), |_| ()).await.unwrap();
    assert_eq!((connection.held(), caller.held()), (1000, 0));
    Meter::identify(&mut values, &caller).unwrap();
    assert_eq!((connection.held(), caller.held()), (0, 1000));
}

async fn reply(account: &Account, operation: Operation, bytes: usize) -> Result<Bytes> {
    let mut task = Task::default();
    task.id = "t-1".into();
    task.history.push(Message::user("x".repeat(bytes)));
    let write = |answer, out: &mut Vec<u8>| {
        serde_json::to_writer(out, &answer).unwrap();
        Ok(())
    };
    let answer = Answer::Sent(SendMessageResponse::Task(task));
    meter(account).reply(Some(operation)).encode(answer, write).await
}

#[tokio::test]
async fn the_reply_to_a_send_has_more_room_and_is_never_called_rate_limited() {
    let account = Budget::new(16 * MIB).account("", "");
    let _its_share = account.charge(8 * MIB).unwrap();
    let read = reply(&account, Operation::GetTask, 1 << 20).await.unwrap_err();
    assert_eq!(read.kind(), ErrorKind::RateLimited);

    reply(&account, Operation::SendMessage, 1 << 20).await.unwrap();
    let sent = reply(&account, Operation::SendMessage, 4 << 20).await.unwrap_err();
    assert_eq!(sent.kind(), ErrorKind::Unavailable);
    assert!(sent.message().contains("read task t-1") && sent.retry_after().is_some(), "{sent}");
}

#[tokio::test]
async fn a_stream_that_is_no_longer_polled_keeps_nobody_from_their_turn() {
    let account = Budget::new(64 * MIB).account("", "");
    let mut stalled: Vec<_> = (0..8).map(|_| meter(&account).reply(None)).collect();
    for stream in &mut stalled {
        let item = StreamItem::new(Event::from(Message::user("x".repeat(MIB as usize))));
        let next = |_: &mut Context<'_>| Poll::Ready(Some(Ok(item)));
        let cx = &mut Context::from_waker(Waker::noop());
        assert!(stream.poll_event(cx, next, |_, _| Ok(())).is_pending());
    }
    assert!(account.pace_read().now_or_never().is_none(), "a read waits for that backlog");
    tokio::time::timeout(Duration::from_secs(60), decode(account.clone(), MIB, || {}))
        .await
        .unwrap();
    account.pace_read().await;
    assert!(account.held() < 4 * MIB);
}

#[test]
fn an_error_quotes_only_so_much_of_its_request() {
    let error = Error::invalid("é".repeat(1 << 20), "is unknown");
    assert_eq!((error.message().len(), error.field().unwrap().len()), (64 << 10, 64 << 10));
}

#[tokio::test]
async fn inflating_stops_where_the_budget_does() {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    std::io::Write::write_all(&mut encoder, &vec![b' '; 2 * MIB as usize]).unwrap();
    let body = Bytes::from(encoder.finish().unwrap());
    let inflate = async |budget: u64| {
        let meter = meter(&Budget::new(budget).stranger(None));
        meter.inflate(body.clone(), Compression::Gzip, usize::MAX).await
    };
    assert_eq!(inflate(8 * MIB).await.unwrap().len() as u64, 2 * MIB);
    assert!(inflate(2 * MIB).await.unwrap_err().message().contains("bytes of memory"));
}
