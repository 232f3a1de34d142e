//! A budget bounds what is held, and leaves room for whoever asks for little.

use std::time::Duration;

use a2akit_core::tolerant::{self, Tolerance};
use a2akit_core::{
    Account, Budget, Charge, Compression, ErrorKind, Gathered, Intake, Payer, Version, codec, json,
};
use tokio::time::timeout;

const MIB: u64 = 1 << 20;
const PATIENCE: Duration = Duration::from_secs(5);

/// Takes all that the account is given, in ever smaller pieces.
fn greedy(account: &Account) -> Charge {
    let mut charge = account.empty_charge();
    for piece in (0..40).rev().map(|power| 1 << power) {
        while charge.resize(charge.bytes() + piece).is_ok() {}
    }
    charge
}

#[test]
fn a_charge_is_held_until_it_is_dropped() {
    let budget = Budget::new(MIB);
    let mut charge = budget.clone().account("t", "a").charge(1000).unwrap();
    assert_eq!((budget.used(), budget.account("t", "a").held()), (1000, 1000));
    charge.resize(10).unwrap();
    charge.resize(MIB).unwrap_err();
    assert_eq!(budget.used(), 10);
    drop(charge);
    assert_eq!(budget.used(), 0);
}

#[test]
fn a_refusal_says_whether_to_try_again() {
    let account = Budget::new(64 * MIB).account("", "");
    let _half = account.charge(32 * MIB).unwrap();
    let later = account.charge(MIB).unwrap_err();
    assert_eq!(later.kind(), ErrorKind::RateLimited);
    assert_eq!(later.retry_after(), Some(Duration::from_secs(1)));
    for bytes in [32 * MIB + 1, u64::MAX] {
        let never = account.charge(bytes).unwrap_err();
        assert_eq!((never.kind(), never.retry_after()), (ErrorKind::TooLarge, None));
    }
}

#[test]
fn greedy_callers_leave_room_for_their_neighbours_and_for_other_tenants() {
    let budget = Budget::new(64 * MIB);
    let mut held = vec![greedy(&budget.account("t", "first"))];
    assert_eq!(budget.used(), 32 * MIB);
    drop(budget.account("t", "modest").charge(10 * MIB).unwrap());

    held.extend((0..20).map(|n| greedy(&budget.account("t", &n.to_string()))));
    assert!(budget.used() < 50 * MIB, "{budget:?}");
    drop(budget.account("t", "light").charge(10_000).unwrap());
    drop(budget.account("other", "modest").charge(6 * MIB).unwrap());
}

#[test]
fn no_number_of_callers_passes_the_budget_or_shuts_out_another_tenant() {
    let budget = Budget::new(64 * MIB);
    let held: Vec<_> = (0..3000).map(|n| greedy(&budget.account("t", &n.to_string()))).collect();
    assert!(budget.used() <= 60 * MIB, "{budget:?}");
    drop(budget.account("other", "").charge(MIB).unwrap());
    // Idle accounts have been forgotten meanwhile, but not these.
    assert_eq!(budget.account("t", "0").held(), held[0].bytes());
}

#[test]
fn what_is_forced_passes_the_budget_and_holds_back_the_rest() {
    let budget = Budget::new(MIB);
    let mut charge = budget.account("t", "a").empty_charge();
    charge.force(2 * MIB);
    assert_eq!(budget.used(), 2 * MIB);
    assert_eq!(budget.account("u", "b").charge(1).unwrap_err().kind(), ErrorKind::RateLimited);
    charge.force(0);
    assert!(budget.account("u", "b").charge(1).is_ok());
}

#[tokio::test(start_paused = true)]
async fn a_caller_reads_few_pages_at_once_and_holds_up_no_other() {
    let budget = Budget::new(256 * MIB);
    let [account, other] = ["a", "b"].map(|subject| budget.account("", subject));
    let first = account.pace_page().await.unwrap();
    let _second = account.pace_page().await.unwrap();
    assert!(tokio::time::timeout(PATIENCE, account.pace_page()).await.is_err());
    assert!(other.pace_page().await.is_some());
    drop(first);
    assert!(account.pace_page().await.is_some());
}

#[tokio::test(start_paused = true)]
async fn a_patient_charge_gets_what_is_freed_or_gives_up() {
    let account = Budget::new(2 * MIB).account("", "");
    let first = account.charge(MIB).unwrap();
    let free_first = async {
        tokio::time::sleep(PATIENCE / 2).await;
        drop(first);
    };
    let (second, third, ()) = tokio::join!(
        biased;
        account.charge_within(MIB, PATIENCE),
        account.charge_within(MIB, PATIENCE),
        free_first
    );
    assert_eq!(second.unwrap().bytes(), MIB);
    assert_eq!(third.unwrap_err().kind(), ErrorKind::RateLimited);
}

fn intake(account: &Account) -> Intake {
    let mut values = http::Extensions::new();
    values.insert(Payer::new(account.clone(), 0));
    Intake::of(&values)
}

#[tokio::test]
async fn an_intake_pays_before_it_decodes_and_keeps_only_the_value() {
    let account = Budget::new(16 * MIB).account("", "");
    let mut intake = intake(&account);
    intake.buffer(1 << 20).await.unwrap();
    assert_eq!(intake.decode(2 * MIB, || account.held()).await.unwrap(), 5 * MIB);
    intake.free_buffer();
    assert_eq!(account.held(), 2 * MIB);
    let refusal = intake.decode(5 * MIB, || panic!("it was decoded")).await.unwrap_err();
    assert!(Intake::is_refusal(&refusal) && refusal.message().contains("allows a caller"));
    intake.buffer(0).await.unwrap();
    assert_eq!(account.held(), 0);
}

#[tokio::test(start_paused = true)]
async fn an_intake_waits_for_room_but_not_for_ever_and_small_reads_need_none() {
    let account = Budget::new(16 * MIB).account("", "");
    let hoard = greedy(&account);
    let mut intake = intake(&account);
    intake.decode(1000, || ()).await.unwrap();
    let refusal = intake.buffer(1 << 20).await.unwrap_err();
    assert!(Intake::is_refusal(&refusal) && refusal.message().contains("short of memory"));

    intake.buffer(0).await.unwrap();
    let (room, ()) = tokio::join!(intake.buffer(1 << 20), async {
        tokio::time::sleep(PATIENCE).await;
        drop(hoard);
    });
    room.unwrap();
    assert_eq!(account.held(), MIB);
}

#[tokio::test(start_paused = true)]
async fn a_turn_can_read_an_answer_like_its_message_when_its_callers_share_is_full() {
    let account = Budget::new(16 * MIB).account("", "");
    let hoard = greedy(&account);
    let mut intake = Payer::new(account.clone(), MIB / 2).intake();
    assert_eq!(intake.decode(MIB / 2, || account.held()).await.unwrap(), hoard.bytes() + MIB);
}

#[tokio::test(start_paused = true)]
async fn a_crowded_callers_large_reads_go_one_at_a_time() {
    let account = Budget::new(16 * MIB).account("", "");
    let (mut first, mut second) = (intake(&account), intake(&account));
    first.buffer(5 << 19).await.unwrap();
    timeout(PATIENCE, second.buffer(1 << 20)).await.unwrap_err();
    drop(first);
    second.buffer(1 << 20).await.unwrap();
    assert_eq!(account.held(), MIB);
}

#[tokio::test]
async fn inflating_stops_where_the_result_could_not_be_decoded() {
    use std::io::Write;
    let mut zipped = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    zipped.write_all(&vec![b'x'; 1 << 20]).unwrap();
    let account = Budget::new(MIB).account("", "");
    let mut intake = intake(&account);
    let inflated = intake.inflate(zipped.finish().unwrap().into(), Compression::Gzip, usize::MAX);
    assert!(Intake::is_refusal(&inflated.await.unwrap_err()));
    assert!(account.held() < MIB / 4);
}

#[tokio::test]
async fn only_a_reply_that_must_be_mended_pays_for_the_copies() {
    let codec = codec::find(codec::for_json_rpc(), Version::V1_0).unwrap();
    let text = "x".repeat(100_000);
    let exact = format!(r#"{{"message":{{"role":"ROLE_AGENT","parts":[{{"text":"{text}"}}]}}}}"#);
    let odd = format!(r#"{{"kind":"message","role":"agent","parts":[{{"text":"{text}"}}]}}"#);
    for (reply, copies) in [(exact, 2), (odd, 5)] {
        let account = Budget::new(16 * MIB).account("", "");
        let mut intake = intake(&account);
        let tolerance = Tolerance::default().paid_by(&intake);
        let weight = json::weigh(reply.as_bytes(), usize::MAX).unwrap();
        let read = || (tolerant::read_event(codec, reply.as_bytes(), &tolerance), account.held());
        let (item, held) = intake.decode(weight, read).await.unwrap();
        item.unwrap();
        assert_eq!(held, copies * weight);
    }
}

#[tokio::test]
async fn small_events_are_charged_as_they_add_up() {
    let account = Budget::new(MIB).account("", "");
    let mut gathered = Gathered::new(&Payer::new(account.clone(), 0));
    for kept in (1..=400).map(|count| count * 1000) {
        gathered.add(1000, || kept);
        gathered.settle().await.unwrap();
    }
    assert!((380_000..=400_000).contains(&account.held()));
    for kept in (401..=600).map(|count| count * 1000) {
        gathered.add(1000, || kept);
    }
    assert!(Intake::is_refusal(&gathered.settle().await.unwrap_err()));
}

#[tokio::test(start_paused = true)]
async fn a_large_read_keeps_its_place_while_the_line_moves_and_passes_a_stalled_one() {
    let account = Budget::new(16 * MIB).account("", "");
    let read = async || {
        let mut intake = intake(&account);
        intake.buffer(5 << 19).await.unwrap();
        let held = account.held();
        tokio::time::sleep(3 * PATIENCE).await;
        held
    };
    assert_eq!(<[u64; 4]>::from(tokio::join!(read(), read(), read(), read())), [5 << 19; 4]);

    let mut stalled = intake(&account);
    stalled.buffer(5 << 19).await.unwrap();
    assert_eq!(read().await, 5 * MIB);
}
