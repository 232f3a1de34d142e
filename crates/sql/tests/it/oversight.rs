//! How long the operator's records stay, and what a deletion leaves in the files.

use a2akit_core::Timestamp;
use a2akit_engine::store::{AuditEntry, Erased, Erasure, Span, Store};
use a2akit_sql::SqlOptions;

use crate::support::{Database, Kind, eventually, on_both, send};

on_both!(days_and_audit_entries_are_kept_for_400_days_and_minutes_for_two_hours);

async fn days_and_audit_entries_are_kept_for_400_days_and_minutes_for_two_hours(kind: Kind) {
    let database = Database::new(kind).await;
    send(&database.engine().await, "hello").await.unwrap();
    let mut entry = AuditEntry::default();
    entry.time = Timestamp::now().to_millis();
    let store = database.open(SqlOptions::default()).await;
    store.oversight().unwrap().audit(&entry).await.unwrap();

    let (day, minute) = (Span::Day.millis(), Span::Minute.millis());
    // Each step makes the rows older still: 398 days and 110 minutes, and then 401 and 121.
    for (days, minutes, are_kept) in [(398, 110, true), (3, 11, false)] {
        let sql = format!(
            "UPDATE a2akit_usage SET start = start - {days} WHERE span = {day};
            UPDATE a2akit_usage SET start = start - {minutes} WHERE span = {minute};
            UPDATE a2akit_audit SET written = written - {days}",
            days = days * day,
            minutes = minutes * minute,
        );
        database.execute(&sql).await;
        // A store prunes once a minute, so each step needs a new one.
        database.open(SqlOptions::default()).await.sweep().await.unwrap();
        for rows in [
            format!("a2akit_usage WHERE span = {day}"),
            format!("a2akit_usage WHERE span = {minute}"),
            "a2akit_audit".to_owned(),
        ] {
            let count = database.number(&format!("SELECT count(*) FROM {rows}")).await;
            assert_eq!(count > 0, are_kept, "{rows}");
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_vacuum_and_a_checkpoint_leave_no_deleted_text_in_sqlites_files() {
    const SECRET: &str = "my salary is 1234";
    let database = Database::new(Kind::Sqlite).await;
    let path = database.address.strip_prefix("sqlite:").unwrap();
    let is_on_disk = || {
        ["", "-wal"].iter().any(|suffix| {
            let bytes = std::fs::read(format!("{path}{suffix}")).unwrap_or_default();
            String::from_utf8_lossy(&bytes).contains(SECRET)
        })
    };
    let engine = database.engine().await;
    send(&engine, SECRET).await.unwrap();
    assert!(is_on_disk());

    let store = database.open(SqlOptions::default()).await;
    let oversight = store.oversight().unwrap();
    let erasure = Erasure::new("", i64::MAX);
    oversight.begin_erasure(&erasure).await.unwrap();
    eventually(async || oversight.erase(&erasure, i64::MAX).await.unwrap() == Erased::All).await;

    database.execute("VACUUM").await;
    // A checkpoint that meets one of the engine's readers leaves the log as it is.
    eventually(async || {
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)").await;
        !is_on_disk()
    })
    .await;
}
