//! `a2akit migrate`, serving as a role that owns nothing, and `a2akit doctor` on PostgreSQL.

use super::cluster::http_client;
use super::*;
use crate::run::run;

#[tokio::test]
async fn migrate_says_what_it_did_and_refuses_what_it_cannot_do() {
    let database = Database::sqlite();
    let migrate = ["migrate", "--store", &database.address];
    let granted = run(&[&migrate[..], &["--grant", "app"]].concat()).await;
    assert!(granted.code != 0 && granted.stderr.contains("no roles"), "{granted:#?}");
    assert_eq!(run(&migrate).await.ok(), "Created the tables, in format 2\n");
    assert_eq!(run(&migrate).await.ok(), "The tables are in format 2 already\n");
    let memory = run(&["migrate", "--store", "memory"]).await;
    assert!(memory.code != 0 && memory.stderr.contains("sqlite:PATH"), "{memory:#?}");
}

mod postgres {
    use super::*;
    use crate::doctor::assert_found;
    use crate::support::demo_server;

    #[tokio::test(flavor = "multi_thread")]
    #[ignore = "needs PostgreSQL: just test-postgres"]
    async fn commits_wait_for_the_disk_unless_told_not_to() {
        let database = Database::postgres();
        run(&["migrate", "--store", &database.address]).await.ok();
        database.execute(
            "ALTER TABLE a2akit_tasks ADD waited text DEFAULT current_setting('synchronous_commit')",
        );
        for (flags, waited) in [(&[][..], "on"), (&["--no-fsync"], "off")] {
            let server = demo_server(&[&["--store", &database.address], flags].concat()).await;
            let answer = Client::connect(&server.url).await.unwrap().send("hi").await.unwrap();
            let id = &answer.as_task().unwrap().id;
            let sql = format!("SELECT waited FROM a2akit_tasks WHERE id = '{id}'");
            assert_eq!(database.execute(&sql), waited);
        }
    }

    #[tokio::test(flavor = "multi_thread")]
    #[ignore = "needs PostgreSQL: just test-postgres"]
    async fn a_role_without_create_serves_and_an_outage_is_503_on_both_http_bindings() {
        let database = Database::postgres();
        database.execute("CREATE ROLE app LOGIN PASSWORD 'secret'");
        let as_app = format!("{}?user=app&password=secret", database.address);
        let early = run(&["demo-server", "--listen", "127.0.0.1:0", "--store", &as_app]).await;
        assert!(early.code != 0 && early.stderr.contains("a2akit migrate"), "{early:#?}");

        run(&["migrate", "--store", &database.address, "--grant", "app"]).await.ok();
        let served = demo_server(&["--store", &as_app]).await;
        let client = Client::connect(&served.url).await.unwrap();
        assert!(client.send("hello").await.unwrap().text().contains("hello"));

        database.control("crash").unwrap();
        let get = r#"{"jsonrpc": "2.0", "id": 1, "method": "GetTask", "params": {"id": "a"}}"#;
        for request in [
            http_client().post(&served.url).header("content-type", "application/json").body(get),
            http_client().get(format!("{}/tasks/a", served.url)),
        ] {
            let response = request.header("A2A-Version", "1.0").send().await.unwrap();
            assert_eq!(response.status(), 503);
            assert_eq!(response.headers()["retry-after"], "1");
            assert!(response.text().await.unwrap().contains("the task store is unavailable"));
        }
    }

    #[tokio::test(flavor = "multi_thread")]
    #[ignore = "needs PostgreSQL: just test-postgres"]
    async fn doctor_names_each_fault_of_a_database_and_its_pooler() {
        let database = Database::postgres();
        let (direct, pooler) = (&database.address, database.control("pooler").unwrap());
        let doctor = async |store: &str, more: &[&str]| {
            run(&[&["doctor", "--listen", "127.0.0.1:0", "--store", store], more].concat()).await
        };
        database.execute("CREATE ROLE app LOGIN PASSWORD 'secret'");
        let as_app = format!("{direct}?user=app&password=secret");
        assert_found(&doctor(direct, &[]).await, "ok store", "the server can create them");
        assert_found(&doctor(&as_app, &[]).await, "problem store", "a2akit migrate");
        run(&["migrate", "--store", direct, "--grant", "app"]).await.ok();
        assert!(doctor(&as_app, &[]).await.ok().ends_with("0 problems, 0 warnings\n"));
        database.execute("REVOKE DELETE ON a2akit_audit FROM app");

        let [session, transaction, small] =
            ["session", "transaction", "small"].map(|pool| format!("{pooler}{pool}"));
        let elsewhere = format!("{direct}?dbname=template1");
        let read_only = format!("{direct}?options[default_transaction_read_only]=on");
        for (store, listen_at, start, words) in [
            (&as_app, "", "problem store", "a2akit_audit"),
            (
                &format!("{direct}?password=secret"),
                "",
                "problem store",
                "Check the user and the password",
            ),
            (&format!("{direct}?dbname=absent"), "", "problem store", "Create the database"),
            (&format!("{direct}?sslmode=require"), "", "problem store", "Turn TLS on"),
            (&read_only, "", "problem store", "read-only"),
            (&session, "", "ok store", "at once"),
            (&transaction, "", "warning store", "--store-direct"),
            (&transaction, direct, "ok store", "at once"),
            (&transaction, &session, "ok store", "at once"),
            (&transaction, &transaction, "problem store", "transaction mode"),
            (&transaction, &elsewhere, "problem store", "was not heard"),
            (&small, "", "problem store", "only 4 opened"),
            (&format!("{session}?options[geqo]=off"), "", "problem store", "ALTER ROLE"),
        ] {
            let ran = doctor(store, &["--store-direct", listen_at]).await;
            assert_found(&ran, start, words);
            assert!(!ran.stdout.contains("secret"), "{ran:#?}");
        }
        database.execute("INSERT INTO a2akit_schema VALUES (99)");
        assert_found(&doctor(direct, &[]).await, "problem store", "Upgrade the program");
        database.control("crash").unwrap();
        assert_found(&doctor(direct, &[]).await, "problem store", "that the server runs");
    }
}
