//! Webhooks, each a cursor into its task's log.

use std::time::Duration;

use a2akit_engine::store::{Delivery, Lease, TaskKey, Webhook, WebhookPut};

use crate::db::{Dialect, Pool, Result, Session, Value, int, millis};
use crate::record::{Digest, digest, read_key, task_digest};

/// The webhook with the digests `$1`, of its task, and `$2`, of its id.
const THIS_ONE: &str = "task = (SELECT number FROM a2akit_tasks WHERE digest = $1) AND name = $2";

pub(crate) struct Encoded {
    name: Digest,
    body: Vec<u8>,
}

impl Encoded {
    pub(crate) fn new(webhook: &Webhook) -> Result<Self> {
        Ok(Self { name: digest(&[&webhook.config.id]), body: serde_json::to_vec(webhook)? })
    }

    pub(crate) fn row(&self, task: i64, cursor: u64) -> [Value<'_>; 4] {
        [int(task), Value::Bytes(&self.name), int(cursor), Value::Bytes(&self.body)]
    }
}

/// Adds or replaces webhooks of tasks that the transaction has locked.
pub(crate) async fn insert(session: &mut Session<'_>, rows: &[[Value<'_>; 4]]) -> Result<()> {
    let sql = "INSERT INTO a2akit_webhooks (task, name, delivered, head, failures, due, body)
        SELECT task, name, since, since, 0, 0, body FROM input WHERE TRUE ON CONFLICT (task, name)
        DO UPDATE SET body = excluded.body, failures = 0, due = 0, lease = NULL";
    session.bulk(["task", "name", "since", "body"], rows, sql).await.map(drop)
}

pub(crate) async fn put(
    pool: &Pool,
    key: &TaskKey,
    webhook: &Webhook,
    limit: usize,
) -> Result<WebhookPut> {
    let (webhook, mut session) = (Encoded::new(webhook)?, pool.session().await?);
    session.begin().await?;
    let sql = format!(
        "SELECT number, sequence FROM a2akit_tasks WHERE digest = $1 {}",
        pool.dialect.for_update
    );
    let found = session.query(&sql, &[Value::Bytes(&task_digest(key))]).await?;
    let mut put = WebhookPut::NoTask;
    if let Some(task) = found.first() {
        let number = task.int(0)?;
        let known = session
            .query("SELECT name FROM a2akit_webhooks WHERE task = $1", &[int(number)])
            .await?;
        let replaces = known.iter().any(|row| row.bytes(0).is_ok_and(|name| name == webhook.name));
        put = match replaces {
            true => WebhookPut::Replaced,
            false if known.len() < limit => WebhookPut::Added,
            false => WebhookPut::Full,
        };
        if put != WebhookPut::Full {
            session
                .query("UPDATE a2akit_tasks SET has_webhooks = 1 WHERE number = $1", &[int(number)])
                .await?;
            insert(&mut session, &[webhook.row(number, task.int(1)? as u64)]).await?;
        }
    }
    session.commit().await?;
    Ok(put)
}

pub(crate) async fn list(pool: &Pool, key: &TaskKey) -> Result<Option<Vec<Webhook>>> {
    let sql = "SELECT task, body FROM a2akit_tasks LEFT JOIN a2akit_webhooks ON task = number
        WHERE digest = $1";
    let rows = pool.query(sql, &[Value::Bytes(&task_digest(key))]).await?;
    let mut webhooks: Vec<Webhook> = Vec::new();
    for row in &rows {
        if row.nullable(0)?.is_some() {
            webhooks.push(serde_json::from_slice(row.bytes(1)?)?);
        }
    }
    webhooks.sort_by(|a, b| a.config.id.cmp(&b.config.id));
    Ok((!rows.is_empty()).then_some(webhooks))
}

pub(crate) async fn delete(pool: &Pool, key: &TaskKey, id: &str) -> Result<()> {
    let (task, name) = (task_digest(key), digest(&[id]));
    let sql = format!("DELETE FROM a2akit_webhooks WHERE {THIS_ONE}");
    pool.query(&sql, &[Value::Bytes(&task), Value::Bytes(&name)]).await.map(drop)
}

pub(crate) async fn claim(
    pool: &Pool,
    limit: usize,
    ttl: Duration,
    early: Duration,
) -> Result<Vec<Delivery>> {
    let (Dialect { now, skip_locked, .. }, lease) = (pool.dialect, Lease::random());
    let of_task = |column| format!("(SELECT {column} FROM a2akit_tasks WHERE number = task)");
    let sql = format!(
        "WITH chosen AS MATERIALIZED (SELECT task, name FROM a2akit_webhooks
            WHERE delivered < head AND due <= {now} + $1 AND (due <= {now} OR lease IS NULL)
            ORDER BY due LIMIT $2 {skip_locked})
        UPDATE a2akit_webhooks SET lease = $3, due = {now} + $4
        WHERE (task, name) IN (SELECT task, name FROM chosen)
        RETURNING {}, body, delivered, failures",
        ["tenant", "owner", "id"].map(of_task).join(", ")
    );
    let values = [int(millis(early)), int(limit), int(lease.0), int(millis(ttl))];
    let mut claimed = Vec::new();
    for row in pool.query(&sql, &values).await? {
        let (key, webhook) = (read_key(&row)?, serde_json::from_slice(row.bytes(3)?)?);
        claimed.push(Delivery::new(key, webhook, row.int(4)? as u64, row.int(5)? as u32, lease));
    }
    Ok(claimed)
}

pub(crate) async fn update(
    pool: &Pool,
    delivery: &Delivery,
    delay: Duration,
    release: bool,
) -> Result<bool> {
    let sql = format!(
        "UPDATE a2akit_webhooks SET delivered = $4, failures = $5, due = {} + $6, lease = $7
        WHERE {THIS_ONE} AND lease = $3 RETURNING task",
        pool.dialect.now
    );
    let (task, name) = (task_digest(&delivery.key), digest(&[&delivery.webhook.config.id]));
    let values = [
        Value::Bytes(&task),
        Value::Bytes(&name),
        int(delivery.lease.0),
        int(delivery.cursor),
        int(delivery.failures),
        int(millis(delay)),
        Value::Int((!release).then_some(delivery.lease.0)),
    ];
    Ok(!pool.query(&sql, &values).await?.is_empty())
}
