//! A database, its replicas and their balancer.

use std::process::Command;

use a2akit::{Binding, Client};
use tempfile::TempDir;

use super::balancer::Balancer;
use crate::support::{Served, a2akit};

/// An empty database. A PostgreSQL one has a server to itself, so that a test can crash that.
pub(super) struct Database {
    pub(super) address: String,
    pub(super) folder: TempDir,
}

impl Database {
    pub(super) fn sqlite() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self { address: format!("sqlite:{}/tasks.db", folder.path().display()), folder }
    }

    pub(super) fn postgres() -> Self {
        let mut database =
            Self { address: "postgres:".into(), folder: tempfile::tempdir().unwrap() };
        database.address = database.control("start").unwrap();
        database
    }

    /// The same, reached through PgBouncer in this mode.
    pub(super) fn pooled(mode: &str) -> Self {
        let mut database = Self::postgres();
        database.address = database.control("pooler").unwrap() + mode;
        database
    }

    pub(super) fn has_server(&self) -> bool {
        self.address.starts_with("postgres:")
    }

    /// Runs SQL on a PostgreSQL one, and returns the rows.
    pub(super) fn execute(&self, sql: &str) -> String {
        let output = Command::new("psql").args(["-XAtc", sql, &self.address]).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8_lossy(&output.stdout).trim().to_owned()
    }

    /// Runs a verb of `scripts/postgres.sh` on the server.
    pub(super) fn control(&self, verb: &str) -> Result<String, String> {
        let script =
            std::env::var("A2AKIT_TEST_POSTGRES_SCRIPT").or(Err("run just test-postgres"))?;
        let output = Command::new(script).arg(verb).arg(self.folder.path()).output().unwrap();
        let text = |bytes| String::from_utf8_lossy(bytes).trim().to_owned();
        if output.status.success() { Ok(text(&output.stdout)) } else { Err(text(&output.stderr)) }
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        if self.has_server() {
            _ = self.control("stop");
        }
    }
}

pub(super) struct Cluster {
    pub(super) replicas: Vec<Served>,
    pub(super) balancer: Balancer,
    pub(super) database: Database,
    /// A replica's command and flags.
    args: Vec<String>,
}

impl Cluster {
    /// Starts the replicas at the same moment.
    pub(super) async fn start(database: Database, replicas: usize, flags: &[&str]) -> Self {
        Self::start_as(database, replicas, &["demo-server"], flags).await
    }

    /// The same, with a worker on each replica.
    pub(super) async fn with_workers(database: Database, replicas: usize, flags: &[&str]) -> Self {
        let worker = concat!(
            "exec python3 '",
            env!("CARGO_MANIFEST_DIR"),
            "/tests/it/durability/worker.py'"
        );
        let dir = database.folder.path().display().to_string();
        Self::start_as(database, replicas, &["serve", "--worker", worker, "--dir", &dir], flags)
            .await
    }

    async fn start_as(
        database: Database,
        replicas: usize,
        command: &[&str],
        flags: &[&str],
    ) -> Self {
        let balancer = Balancer::start().await;
        let shared = [
            "--listen",
            "127.0.0.1:0",
            "--store",
            &database.address,
            "--public-url",
            &balancer.url,
            "--allow-webhook",
            "127.0.0.1",
        ];
        let args = command.iter().chain(&shared).chain(flags).map(|arg| arg.to_string()).collect();
        let mut cluster = Self { replicas: Vec::new(), balancer, database, args };
        cluster.replicas =
            futures_util::future::join_all((0..replicas).map(|_| cluster.launch())).await;
        cluster
    }

    async fn launch(&self) -> Served {
        let replica =
            Served::start(a2akit(&Vec::from_iter(self.args.iter().map(String::as_str)))).await;
        self.balancer.add(&replica.url);
        replica
    }

    /// A client that goes through the balancer.
    pub(super) async fn client(&self, binding: Binding) -> Client {
        Client::builder().binding(binding).connect(&self.balancer.url).await.unwrap()
    }

    pub(super) fn signal(&self, replica: usize, signal: &str) {
        let pid = self.replicas[replica].child.id().unwrap().to_string();
        let kill = Command::new("sh").args(["-c", r#"kill -s "$0" "$1""#, signal, &pid]).status();
        assert!(kill.unwrap().success());
    }

    /// Kills a replica's worker. False if it has none just now.
    pub(super) fn kill_worker(&self, replica: usize) -> bool {
        use rustix::process::{Pid, Signal, kill_process};
        let name = format!("worker-of-{}", self.replicas[replica].child.id().unwrap());
        let file = self.database.folder.path().join(name);
        let pid = std::fs::read_to_string(&file).ok().and_then(|pid| pid.parse().ok());
        let Some(pid) = pid.and_then(Pid::from_raw) else { return false };
        std::fs::remove_file(file).unwrap();
        kill_process(pid, Signal::KILL).is_ok()
    }

    /// Stops a replica with KILL or TERM.
    pub(super) async fn stop(&mut self, replica: usize, signal: &str) {
        self.balancer.remove(&self.replicas[replica].url);
        self.signal(replica, signal);
        let status = super::soon(self.replicas[replica].child.wait()).await.unwrap();
        assert_eq!(status.code(), (signal == "TERM").then_some(0));
    }

    pub(super) async fn start_again(&mut self, replica: usize) {
        self.replicas[replica] = self.launch().await;
    }

    pub(super) async fn restart(&mut self, replica: usize, signal: &str) {
        self.stop(replica, signal).await;
        self.start_again(replica).await;
    }

    /// Runs `requests` with the balancer sending everything to one replica.
    pub(super) async fn on<T>(&self, replica: usize, requests: impl Future<Output = T>) -> T {
        self.balancer.pin(Some(&self.replicas[replica].url));
        let result = requests.await;
        self.balancer.pin(None);
        result
    }

    pub(super) async fn is_ready(&self, replica: usize) -> bool {
        let answer =
            http_client().get(format!("{}/ready", self.replicas[replica].url)).send().await;
        answer.unwrap().status().is_success()
    }
}

pub(super) fn http_client() -> reqwest::Client {
    reqwest::Client::builder().no_proxy().build().unwrap()
}
