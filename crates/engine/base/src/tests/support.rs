//! What the engine's tests share: replicas on one store, each behind a link that can fail.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::Duration;

pub(super) use a2akit_core::TaskState::*;
pub(super) use a2akit_core::*;
use bytes::Bytes;
use parking_lot::Mutex;

use crate::Tenants;
use crate::store::*;
pub(super) use crate::{Agent, Cause, Engine, Outcome, Request, Settings, Turn};

/// One replica's way to the store.
#[derive(Default)]
pub(super) struct Link {
    pub(super) store: Arc<MemoryStore>,
    pub(super) is_cut: AtomicBool,
    /// The next commit is stored, and then the link is cut before its answer.
    pub(super) cuts_after_commit: AtomicBool,
    pub(super) panics_in_sweep: AtomicBool,
    pub(super) damages_records: AtomicBool,
    /// As a store written for the first release.
    pub(super) lacks_queue: bool,
    pub(super) calls: AtomicUsize,
    pub(super) loads: AtomicUsize,
    pub(super) entries_read: AtomicUsize,
    /// The JSON of everything committed.
    pub(super) written: Mutex<String>,
    /// How long a commit of nothing but chunks takes.
    pub(super) chunks_take: Duration,
    /// The task of each of those.
    pub(super) chunk_commits: Mutex<Vec<TaskKey>>,
    pub(super) chunk_commits_at_once: AtomicUsize,
    pub(super) most_chunk_commits_at_once: AtomicUsize,
}

impl Link {
    pub(super) fn to(store: &Arc<MemoryStore>) -> Arc<Self> {
        Arc::new(Self { store: store.clone(), ..Self::default() })
    }

    pub(super) fn without_queue(store: &Arc<MemoryStore>) -> Arc<Self> {
        Arc::new(Self { store: store.clone(), lacks_queue: true, ..Self::default() })
    }

    pub(super) fn cut(&self) {
        self.is_cut.store(true, SeqCst);
    }

    pub(super) fn mend(&self) {
        self.is_cut.store(false, SeqCst);
    }

    fn reach(&self) -> Result<&MemoryStore> {
        self.calls.fetch_add(1, SeqCst);
        match self.is_cut.load(SeqCst) {
            true => Err(Error::new(ErrorKind::Unavailable, "the link is cut")),
            false => Ok(&self.store),
        }
    }

    async fn delay_chunks(&self, key: &TaskKey) {
        self.chunk_commits.lock().push(key.clone());
        let at_once = self.chunk_commits_at_once.fetch_add(1, SeqCst) + 1;
        self.most_chunk_commits_at_once.fetch_max(at_once, SeqCst);
        tokio::time::sleep(self.chunks_take).await;
        self.chunk_commits_at_once.fetch_sub(1, SeqCst);
    }

    fn record(&self, progress: Option<Bytes>) -> Option<Bytes> {
        if self.damages_records.load(SeqCst) { Some("{".into()) } else { progress }
    }
}

#[async_trait]
impl Store for Link {
    fn watchers(&self) -> &Watchers {
        self.store.watchers()
    }

    fn queue(&self) -> Option<&dyn Queue> {
        self.store.queue().filter(|_| !self.lacks_queue)
    }

    async fn commit(&self, commit: &Commit) -> Result<Head, CommitError> {
        if !self.chunks_take.is_zero() && commit.only_chunks().is_some() {
            self.delay_chunks(&commit.key).await;
        }
        let head = self.reach()?.commit(commit).await?;
        let record = String::from_utf8_lossy(commit.progress.as_deref().unwrap_or_default());
        self.written.lock().extend([&*serde_json::to_string(&commit.entries).unwrap(), &record]);
        if self.cuts_after_commit.swap(false, SeqCst) {
            self.cut();
        }
        self.reach()?;
        Ok(head)
    }

    async fn load(&self, key: &TaskKey) -> Result<Option<Stored>> {
        self.loads.fetch_add(1, SeqCst);
        let stored = self.reach()?.load(key).await?;
        Ok(stored.map(|it| Stored::new(it.head, it.task, self.record(it.progress))))
    }

    async fn peek(&self, key: &TaskKey) -> Result<Option<Peeked>> {
        let peeked = self.reach()?.peek(key).await?;
        Ok(peeked.map(|it| Peeked::new(it.head, self.record(it.progress))))
    }

    async fn read(&self, key: &TaskKey, after: u64, limit: usize) -> Result<Option<Vec<Entry>>> {
        let entries = self.reach()?.read(key, after, limit).await?;
        self.entries_read.fetch_add(entries.as_ref().map_or(0, Vec::len), SeqCst);
        Ok(entries)
    }

    async fn list(&self, query: &Query) -> Result<Page> {
        self.reach()?.list(query).await
    }

    async fn context_state(&self, key: &TaskKey, context_id: &str) -> Result<Option<Bytes>> {
        self.reach()?.context_state(key, context_id).await
    }

    async fn renew(&self, leases: &[(TaskKey, Lease)], ttl: Duration) -> Result<()> {
        self.reach()?.renew(leases, ttl).await
    }

    async fn expired(&self, limit: usize) -> Result<Vec<TaskKey>> {
        self.reach()?.expired(limit).await
    }

    async fn put_webhook(&self, key: &TaskKey, webhook: &Webhook) -> Result<bool> {
        // So that racing callers interleave.
        tokio::task::yield_now().await;
        self.reach()?.put_webhook(key, webhook).await
    }

    async fn webhooks(&self, key: &TaskKey) -> Result<Option<Vec<Webhook>>> {
        self.reach()?.webhooks(key).await
    }

    async fn delete_webhook(&self, key: &TaskKey, id: &str) -> Result<()> {
        self.reach()?.delete_webhook(key, id).await
    }

    async fn claim_deliveries(
        &self,
        limit: usize,
        ttl: Duration,
        early: Duration,
    ) -> Result<Vec<Delivery>> {
        self.reach()?.claim_deliveries(limit, ttl, early).await
    }

    async fn update_delivery(
        &self,
        delivery: &Delivery,
        delay: Duration,
        release: bool,
    ) -> Result<bool> {
        self.reach()?.update_delivery(delivery, delay, release).await
    }

    async fn sweep(&self) -> Result<()> {
        assert!(!self.panics_in_sweep.load(SeqCst), "the store has a bug");
        self.reach()?.sweep().await
    }
}

pub(super) fn agent(executor: impl crate::Executor) -> Agent {
    Agent::new(AgentCard::new("Test", "An agent under test"), executor).accept_any_media()
}

pub(super) fn replica(agents: impl Tenants, link: &Arc<Link>) -> Engine {
    Engine::with_store(agents, link.clone(), Settings::default())
}

/// Does what the first word of the message says. Otherwise it completes, and says the call's `who`
/// header.
pub(super) async fn script(request: Request, turn: Turn) -> crate::Result<Outcome> {
    let text = request.text();
    match text.as_str() {
        "reply" => return Ok(turn.reply("a reply")),
        "refuse" => return Ok(turn.refuse(Error::invalid("message", "is refused"))),
        _ => {}
    }
    let work = turn.start().await?;
    let (verb, seconds) = text.split_once(' ').unwrap_or((&text, "0"));
    tokio::time::sleep(Duration::from_secs(seconds.parse()?)).await;
    match verb {
        "ask" => return Ok(work.ask("which?")),
        "hold" if request.attempt() == 1 => work.canceled().await,
        _ => {}
    }
    Ok(work.complete_with(request.context().header("who").unwrap_or("no header").to_owned()))
}

/// One caller of one tenant, on one replica.
#[derive(Clone)]
pub(super) struct Sender {
    pub(super) engine: Engine,
    pub(super) context: CallContext,
}

impl Sender {
    pub(super) fn of(engine: &Engine) -> Self {
        Self { engine: engine.clone(), context: CallContext::default() }
    }

    pub(super) fn tenant(mut self, tenant: &str) -> Self {
        self.context.tenant = tenant.into();
        self
    }

    pub(super) fn subject(mut self, subject: &str) -> Self {
        self.context.caller = Caller::new(subject);
        self
    }

    pub(super) fn who(mut self, who: &str) -> Self {
        self.context.headers.insert("who", who.parse().unwrap());
        self
    }

    pub(super) fn key(&self, id: &str) -> TaskKey {
        TaskKey::new(&self.context.tenant, &self.context.caller.subject, id)
    }

    pub(super) async fn call(&self, request: SendMessageRequest) -> Result<SendMessageResponse> {
        Ok(self.engine.send_message(self.context.clone(), request).await?.value)
    }

    pub(super) async fn try_send(
        &self,
        message: impl Into<Message>,
    ) -> Result<SendMessageResponse> {
        self.call(message.into().into()).await
    }

    pub(super) async fn send(&self, message: impl Into<Message>) -> Task {
        self.try_send(message).await.unwrap().as_task().unwrap().clone()
    }

    pub(super) async fn try_submit(&self, message: impl Into<Message>) -> Result<String> {
        let mut request = SendMessageRequest::from(message.into());
        request.configuration.return_immediately = true;
        Ok(self.call(request).await?.as_task().unwrap().id.clone())
    }

    pub(super) async fn submit(&self, message: impl Into<Message>) -> String {
        self.try_submit(message).await.unwrap()
    }

    pub(super) async fn get(&self, id: &str) -> Task {
        let mut request = GetTaskRequest::default();
        request.id = id.into();
        self.engine.get_task(self.context.clone(), request).await.unwrap().value
    }

    pub(super) async fn state(&self, id: &str) -> TaskState {
        self.get(id).await.status.state
    }

    pub(super) async fn list(&self) -> Vec<Task> {
        let listed = self.engine.list_tasks(self.context.clone(), ListTasksRequest::default());
        listed.await.unwrap().value.tasks
    }

    pub(super) async fn cancel(&self, id: &str) {
        let mut request = CancelTaskRequest::default();
        request.id = id.into();
        self.engine.cancel_task(self.context.clone(), request).await.unwrap();
    }
}

pub(super) fn to(id: &str, text: &str) -> Message {
    Message::user(text).with_task_id(id)
}

pub(super) async fn pass(seconds: f64) {
    tokio::time::sleep(Duration::from_secs_f64(seconds)).await;
}

/// What tests have been told, in order. Clones are the same list.
#[derive(Clone)]
pub(super) struct Heard<T>(Arc<Mutex<Vec<T>>>);

impl<T: Clone> Heard<T> {
    pub(super) fn new() -> Self {
        Self(Arc::default())
    }

    pub(super) fn push(&self, item: T) {
        self.0.lock().push(item);
    }

    pub(super) fn all(&self) -> Vec<T> {
        self.0.lock().clone()
    }
}
