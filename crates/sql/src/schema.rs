//! The versions of the schema, and bringing a database up to the newest.

use std::time::Duration;

use crate::db::{Pool, Result, Value, int, scalar};
use crate::record::digest;

const MIGRATIONS: &[&str] = &[include_str!("v1.sql"), include_str!("v2.sql")];
pub(crate) const VERSION: i64 = MIGRATIONS.len() as i64;

/// Migrates in one transaction, and returns the version found. A newer database is left alone.
pub(crate) async fn migrate(pool: &Pool) -> Result<i64> {
    let (dialect, mut session) = (pool.dialect, pool.session().await?);
    session.begin().await?;
    session.script(&format!("SELECT {}", dialect.migration_lock)).await?;
    session.script("CREATE TABLE IF NOT EXISTS a2akit_schema (version BIGINT NOT NULL)").await?;
    let found = scalar(&session.script("SELECT max(version) FROM a2akit_schema").await?)?;
    session.patience = session.patience.max(Duration::from_secs(600));
    for (version, sql) in (1..).zip(MIGRATIONS).filter(|(version, _)| *version > found) {
        let sql = sql.replace("{serial_key}", dialect.serial_key);
        session.script(&sql.replace("{bytes}", dialect.bytes_type)).await?;
        session.query("INSERT INTO a2akit_schema VALUES ($1)", &[int(version)]).await?;
    }
    if found == 1 {
        for row in session.query("SELECT DISTINCT tenant FROM a2akit_tasks", &[]).await? {
            let tenant = row.bytes(0)?;
            let digest = digest(&[&String::from_utf8_lossy(tenant)]);
            let sql = "UPDATE a2akit_tasks SET tenant_digest = $1 WHERE tenant = $2";
            session.query(sql, &[Value::Bytes(&digest), Value::Bytes(tenant)]).await?;
        }
    }
    session.commit().await?;
    Ok(found)
}
