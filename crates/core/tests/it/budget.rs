//! A budget bounds what is held, and leaves room for whoever asks for little.

use std::time::Duration;

use a2akit_core::{Account, Budget, Charge, ErrorKind};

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
