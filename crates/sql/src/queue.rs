//! Finding the tasks that wait for a replica.

use a2akit_engine::store::{Head, TaskKey};

use crate::db::{Pool, Result, Value, int, scalar};
use crate::record::{HEAD, digest, read_head, read_key};

/// [`Head::is_queued`], spelt as the index `a2akit_tasks_queued` spells it.
const QUEUED: &str = "state = 1 AND lease IS NULL";

/// Names the table `firsts`: each tenant's first task by `order`, among those that match `filter`.
/// It leaps through an index from tenant to tenant, so it costs nothing for their other tasks.
fn first_of_each_tenant(filter: &str, order: &str) -> String {
    let first = format!("SELECT number FROM a2akit_tasks WHERE {filter}");
    let in_order = format!("ORDER BY tenant_digest, {order} LIMIT 1");
    format!(
        "WITH RECURSIVE firsts(task) AS (SELECT ({first} {in_order}) UNION ALL
            SELECT ({first} AND tenant_digest > previous.tenant_digest {in_order})
            FROM firsts CROSS JOIN a2akit_tasks AS previous WHERE previous.number = task)
        SELECT tenant FROM firsts CROSS JOIN a2akit_tasks WHERE number = task"
    )
}

async fn tenants(pool: &Pool, sql: &str) -> Result<Vec<String>> {
    let rows = pool.query(sql, &[]).await?;
    rows.iter().map(|row| Ok(String::from_utf8_lossy(row.bytes(0)?).into())).collect()
}

pub(crate) async fn queued_tenants(pool: &Pool) -> Result<Vec<String>> {
    tenants(pool, &first_of_each_tenant(QUEUED, "updated")).await
}

pub(crate) async fn overdue_tenants(pool: &Pool) -> Result<Vec<String>> {
    let firsts = first_of_each_tenant("expires IS NOT NULL", "expires");
    tenants(pool, &format!("{firsts} AND expires <= {}", pool.dialect.now)).await
}

pub(crate) async fn queued(
    pool: &Pool,
    tenant: &str,
    limit: usize,
) -> Result<Vec<(TaskKey, Head)>> {
    let sql = format!(
        "SELECT {HEAD}, owner, id FROM a2akit_tasks WHERE tenant_digest = $1 AND {QUEUED}
        ORDER BY updated LIMIT $2"
    );
    let mut tasks = Vec::new();
    for row in pool.query(&sql, &[Value::Bytes(&digest(&[tenant])), int(limit)]).await? {
        let text = |column| row.bytes(column).map(String::from_utf8_lossy);
        tasks.push((TaskKey::new(tenant, text(9)?, text(10)?), read_head(&row)?));
    }
    Ok(tasks)
}

pub(crate) async fn length(pool: &Pool, tenant: &str) -> Result<u64> {
    let sql = format!("SELECT count(*) FROM a2akit_tasks WHERE tenant_digest = $1 AND {QUEUED}");
    Ok(scalar(&pool.query(&sql, &[Value::Bytes(&digest(&[tenant]))]).await?)? as u64)
}

pub(crate) async fn overdue(pool: &Pool, tenant: &str, limit: usize) -> Result<Vec<TaskKey>> {
    let sql = format!(
        "SELECT tenant, owner, id FROM a2akit_tasks WHERE tenant_digest = $1 AND expires <= {}
        ORDER BY row_number() OVER (PARTITION BY scope ORDER BY expires), expires LIMIT $2",
        pool.dialect.now
    );
    let rows = pool.query(&sql, &[Value::Bytes(&digest(&[tenant])), int(limit)]).await?;
    rows.iter().map(read_key).collect()
}

pub(crate) async fn pending_deliveries(pool: &Pool) -> Result<u64> {
    let sql = "SELECT count(*) FROM a2akit_webhooks WHERE delivered < head";
    Ok(scalar(&pool.query(sql, &[]).await?)? as u64)
}
