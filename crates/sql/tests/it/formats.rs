//! Databases that each format's own code saved, and programs that know only an older format.
//!
//! The saved files must never change. Each has three tasks of the tenant `team`, made with
//! deduplication on, and named here by their first `messageId`: `finished`, whose webhook has been
//! sent nothing; `canceled`, after a hundred chunks; and `paused`, after a large message and a
//! follow-up. Beside each is the JSON that ListTasks gave for them.

use std::sync::Arc;

use a2akit_core::{A2aService, CallContext, ListTasksRequest, Message, Task, TaskState};
use a2akit_engine::store::{Queue, Store};
use a2akit_engine::{Engine, Settings, TenantMap};
use a2akit_sql::SqlOptions;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpListener;

use crate::support::{Database, Kind, agent, eventually, execute, on_both, saved_file, soon};

on_both!(the_first_format_goes_on, the_second_format_goes_on, an_old_replica_can_change_nothing);

/// The webhook's port in the saved databases.
const SAVED_PORT: &str = ":24999/";

fn team() -> CallContext {
    let mut context = CallContext::default();
    context.tenant = "team".into();
    context
}

async fn the_first_format_goes_on(kind: Kind) {
    goes_on(kind, "v1-tenant").await;
}

async fn the_second_format_goes_on(kind: Kind) {
    goes_on(kind, "v2").await;
}

async fn goes_on(kind: Kind, name: &str) {
    let database = Database::saved(kind, name).await;
    let receiver = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let port = format!(":{}/", receiver.local_addr().unwrap().port());
    let (body, listing) = match kind {
        Kind::Sqlite => (
            format!("CAST(replace(CAST(body AS TEXT), '{SAVED_PORT}', '{port}') AS BLOB)"),
            "sqlite.json",
        ),
        Kind::Postgres => (
            format!(
                "convert_to(replace(convert_from(body, 'UTF8'), '{SAVED_PORT}', '{port}'), 'UTF8')"
            ),
            "postgres.json",
        ),
    };
    let saved: Vec<Task> = serde_json::from_slice(&saved_file(name, listing)).unwrap();
    database.execute(&format!("UPDATE a2akit_webhooks SET body = {body}")).await;
    // However old the tasks are by now, none may idle out or be removed.
    database.execute("UPDATE a2akit_tasks SET expires = expires * 2").await;
    let mut options = SqlOptions::default();
    options.retention.age = None;

    let store = Arc::new(database.open(options).await);
    let mut settings = Settings::default();
    settings.deduplicate = true;
    settings.allowed_webhook_hosts = vec!["127.0.0.1".parse().unwrap()];
    let tenants = TenantMap::new();
    tenants.insert("team", agent(execute)).unwrap();
    let engine = Engine::with_store(tenants, store.clone(), settings);
    let list = async || {
        let mut request = ListTasksRequest::default();
        request.include_artifacts = Some(true);
        engine.list_tasks(team(), request).await.unwrap().value.tasks
    };
    assert_eq!(list().await, saved);
    database.compacted().await;
    store.sweep().await.unwrap();
    assert_eq!(list().await, saved);
    let outlines = "SELECT CAST(max(length(body)) AS BIGINT) FROM a2akit_records WHERE place = 0";
    assert!(database.number(outlines).await < 2000, "the large message has been archived");
    assert_eq!(database.number("SELECT CAST(sum(tasks) AS BIGINT) FROM a2akit_finished").await, 2);

    soon(receive_until(&receiver, "TASK_STATE_COMPLETED")).await;
    eventually(async || store.pending_deliveries().await.unwrap() == 0).await;

    let send = async |message: Message| {
        let reply = soon(engine.send_message(team(), message.into())).await.unwrap();
        reply.value.as_task().unwrap().clone()
    };
    let [paused, _, finished] = &saved[..] else { panic!("{saved:?}") };
    let mut repeated = Message::user("plain");
    repeated.message_id = "finished".into();
    assert_eq!(send(repeated).await.id, finished.id);
    let done = send(Message::user("answer").with_task_id(&paused.id)).await;
    assert_eq!((done.status.state, done.text().as_str()), (TaskState::Completed, "saved answer"));
    assert!(done.history.starts_with(&paused.history));
    assert_eq!(list().await.len(), 3);
}

/// Accepts notifications up to the one that holds `text`.
async fn receive_until(receiver: &TcpListener, text: &str) {
    loop {
        let (mut socket, _) = receiver.accept().await.unwrap();
        let mut request = Vec::new();
        while !request.ends_with(b"}}") && socket.read_buf(&mut request).await.unwrap_or(0) > 0 {}
        _ = socket.write_all(b"HTTP/1.1 204 No Content\r\nconnection: close\r\n\r\n").await;
        if String::from_utf8_lossy(&request).contains(text) {
            return;
        }
    }
}

/// The tables and columns of the first statement of each write of the first release.
const OLD_WRITES: [&str; 9] = [
    // A commit to a stored task, and one that creates a task.
    "SELECT sequence, digest, number, scope, context, folded FROM a2akit_tasks ORDER BY digest",
    "INSERT INTO a2akit_tasks (digest, scope, context, tenant, owner, id, sequence, messages, bytes,
        state, updated, listed, has_webhooks, folded) SELECT id, id, id, id, id, id, 0, 0, 0, 0, 0, 0, 0, 0
        FROM a2akit_tasks WHERE FALSE",
    // A renewal.
    "UPDATE a2akit_tasks SET expires = 0 WHERE number IN (SELECT number FROM a2akit_tasks
        WHERE lease = 1 ORDER BY digest)",
    // Putting, deleting, claiming and updating a webhook.
    "UPDATE a2akit_tasks SET has_webhooks = 1 WHERE digest IS NULL",
    "DELETE FROM a2akit_webhooks WHERE name IS NULL",
    "UPDATE a2akit_webhooks SET lease = 1 WHERE (task, name) IN (SELECT task, name FROM a2akit_webhooks WHERE FALSE)",
    "UPDATE a2akit_webhooks SET delivered = 0 WHERE name IS NULL AND lease = 1",
    // A sweep.
    "SELECT sequence, number, scope, context, folded, untrimmed FROM a2akit_tasks",
    // The probe of readiness.
    "INSERT INTO a2akit_records SELECT 0, 77, 0, id FROM a2akit_tasks LIMIT 1",
];

async fn an_old_replica_can_change_nothing(kind: Kind) {
    let database = Database::saved(kind, "v1-tenant").await;
    let mut old = database.connect().await;
    for sql in OLD_WRITES {
        old.execute(sql).await.unwrap();
    }
    old.execute("DELETE FROM a2akit_records WHERE task = 0").await.unwrap();
    database.open(SqlOptions::default()).await;
    for sql in OLD_WRITES {
        let error = old.execute(sql).await.unwrap_err().to_string().to_lowercase();
        assert!(error.contains("column") || error.contains("unique"), "{sql}: {error}");
    }
}
