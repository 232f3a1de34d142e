//! The client: typed calls to any agent, on whatever binding and version it offers.

#[cfg(feature = "agentcore")]
mod agentcore;
mod answer;
mod assembly;
mod builder;
mod connect;
mod conversation;
mod dial;
mod extension;
mod failover;
#[cfg(feature = "server")]
mod in_turn;
mod interfaces;
mod mend;
mod reconcile;
mod renew;
mod retry;
mod sending;
mod stream;
#[cfg(feature = "auth")]
mod trust;

use std::sync::Arc;
use std::time::{Duration, Instant};

use a2akit_core::tolerant::Tolerance;
use a2akit_core::{
    A2aService, AgentCard, AgentInterface, Answer, Call, CallContext, CancelTaskRequest,
    DeleteTaskPushNotificationConfigRequest, Error, ErrorKind, GetExtendedAgentCardRequest,
    GetTaskPushNotificationConfigRequest, GetTaskRequest, ListTaskPushNotificationConfigsRequest,
    ListTaskPushNotificationConfigsResponse, ListTasksRequest, ListTasksResponse, Reply, Result,
    SendMessageRequest, SendMessageResponse, Task, TaskPushNotificationConfig, Version,
};
use a2akit_http::client::within;

pub use self::builder::ClientBuilder;
pub use self::conversation::Conversation;
use self::failover::Failover;
use self::retry::Again;
pub use self::stream::TaskStream;

const CALL_TIMEOUT: Duration = Duration::from_secs(30);
const SEND_TIMEOUT: Duration = Duration::from_secs(600);

/// A connection to one agent. Clones share it.
///
/// A call that fails in passing is tried again, with jitter and as `Retry-After` asks. A send is
/// tried again only when it is known not to have run.
///
/// ```no_run
/// use a2akit::{Binding, Client, Event};
///
/// # async fn run() -> a2akit::Result<()> {
/// let settings = Client::builder().binding(Binding::Grpc).bearer("s3cret");
/// let client = settings.connect("http://127.0.0.1:9000").await?;
/// let mut stream = client.stream("Write a poem").await?;
/// while let Some(event) = stream.next().await {
///     if let Event::ArtifactUpdate(update) = event? {
///         print!("{}", update.artifact.text());
///     }
/// }
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Client {
    service: Arc<dyn A2aService>,
    card: Arc<AgentCard>,
    /// `None` for a local client.
    failover: Option<Arc<Failover>>,
    options: Arc<Options>,
    /// Whether a send must learn its task's id at once, so that the task can be canceled.
    cancelable: bool,
}

#[derive(Clone)]
struct Options {
    /// The headers, extensions, tenant and version of every call.
    context: CallContext,
    timeout: Option<Duration>,
    retries: u32,
    sends_again: Again,
    reconnect_for: Duration,
    max_hops: u32,
    streaming: bool,
    stream_bytes: usize,
    tolerance: Tolerance,
}

impl Client {
    /// Reads the card at or under `url`, and picks its preferred binding at the newest version.
    pub async fn connect(url: &str) -> Result<Self> {
        Self::builder().connect(url).await
    }

    /// A client with settings: credentials, a pinned binding or version, timeouts.
    pub fn builder() -> ClientBuilder {
        ClientBuilder::default()
    }

    /// A client for a service in this process, such as an engine under test. It uses no socket.
    pub async fn local(service: impl A2aService) -> Result<Self> {
        Self::builder().local(Arc::new(service)).await
    }

    /// The agent's public card.
    pub fn card(&self) -> &AgentCard {
        &self.card
    }

    /// The interface in use, which changes if it cannot be reached and another can. `None` for a local client.
    pub fn interface(&self) -> Option<&AgentInterface> {
        self.failover.as_deref().map(Failover::interface)
    }

    /// The protocol version spoken.
    pub fn version(&self) -> Version {
        self.interface().and_then(AgentInterface::version).unwrap_or(self.options.context.version)
    }

    /// The transport, with no retries or timeouts, to put behind a gateway.
    pub fn service(&self) -> Arc<dyn A2aService> {
        self.service.clone()
    }

    /// Begins a conversation, which carries the context and task ids from message to message.
    pub fn conversation(&self) -> Conversation {
        Conversation::new(self.clone())
    }

    /// Sends text, a [`Message`] or a whole request, and waits until its task ends or pauses.
    pub async fn send(
        &self,
        request: impl Into<SendMessageRequest>,
    ) -> Result<SendMessageResponse> {
        let request = request.into();
        if request.configuration.return_immediately {
            return self.submit(request).await;
        }
        let deadline = self.options.deadline(SEND_TIMEOUT);
        if self.cancelable || self.options.timeout.is_some() {
            return self.send_by_following(request, deadline).await;
        }
        match self.call(Call::SendMessage(request.clone())).await.map(|reply| reply.value) {
            Ok(Answer::Sent(response)) if answer::is_whole(&response) => self.mended(response),
            Ok(answer) => {
                let events = self.events_of(answer)?;
                TaskStream::answered(self.clone(), events).finish_by(deadline).await
            }
            Err(error) if self.takes_only_streams(&error) => {
                self.options.tolerance.forgive("an agent that takes only streaming sends")?;
                let followed = self.send_by_following(request, deadline).await;
                // If both ways are refused, the caller hears about the one that it asked for.
                followed.map_err(|second| match second.kind() {
                    ErrorKind::MethodNotFound | ErrorKind::UnsupportedOperation => error,
                    _ => second,
                })
            }
            Err(error) => Err(error),
        }
    }

    /// A send that learns its task's id as early as the agent tells it.
    async fn send_by_following(
        &self,
        request: SendMessageRequest,
        deadline: Option<Instant>,
    ) -> Result<SendMessageResponse> {
        let history_length = request.configuration.history_length;
        let stream = within(deadline, self.stream(request)).await?;
        let mut response = stream.finish_by(deadline).await?;
        if let SendMessageResponse::Task(task) = &mut response {
            task.trim_history(history_length);
        }
        Ok(response)
    }

    /// Sends, and returns as soon as the task exists.
    pub async fn submit(
        &self,
        request: impl Into<SendMessageRequest>,
    ) -> Result<SendMessageResponse> {
        let mut request = request.into();
        request.configuration.return_immediately = true;
        self.mended(self.typed(Call::SendMessage(request)).await?)
    }

    /// Sends, and follows the task until it ends or pauses. An agent that does not stream is
    /// polled if it shows that it keeps tasks, and otherwise gets a blocking send.
    pub async fn stream(&self, request: impl Into<SendMessageRequest>) -> Result<TaskStream> {
        TaskStream::send(self.clone(), request.into()).await
    }

    /// Follows a task from its present state until it ends. A finished task is its only event.
    pub async fn subscribe(&self, task_id: &str) -> Result<TaskStream> {
        TaskStream::subscribe(self.clone(), task_id).await
    }

    /// Waits until a task ends or pauses, for as long as a send would.
    pub async fn wait(&self, task_id: &str) -> Result<Task> {
        let deadline = self.options.deadline(SEND_TIMEOUT);
        match within(deadline, self.subscribe(task_id)).await?.finish_by(deadline).await? {
            SendMessageResponse::Task(task) => Ok(task),
            SendMessageResponse::Message(_) => self.get_task(task_id).await,
        }
    }

    /// Reads a task, by its id or with a whole request.
    pub async fn get_task(&self, request: impl Into<GetTaskRequest>) -> Result<Task> {
        let request = request.into();
        let id = request.id.clone();
        let mut task = self.typed(Call::GetTask(request)).await?;
        mend::task(&mut task, &id, &self.options.tolerance)?;
        Ok(task)
    }

    /// Reads one page of the caller's tasks. Version 0.3 has no such operation.
    pub async fn list_tasks(&self, request: ListTasksRequest) -> Result<ListTasksResponse> {
        self.typed(Call::ListTasks(request)).await
    }

    /// Cancels a task.
    pub async fn cancel(&self, task_id: &str) -> Result<Task> {
        let mut task = self.typed(Call::CancelTask(CancelTaskRequest::new(task_id))).await?;
        mend::task(&mut task, task_id, &self.options.tolerance)?;
        Ok(task)
    }

    /// Adds a webhook to a task, or replaces the one with the same id.
    pub async fn create_push_config(
        &self,
        task_id: &str,
        mut config: TaskPushNotificationConfig,
    ) -> Result<TaskPushNotificationConfig> {
        config.task_id = task_id.into();
        self.typed(Call::CreateTaskPushNotificationConfig(config)).await
    }

    /// Reads a webhook.
    pub async fn get_push_config(
        &self,
        task_id: &str,
        id: &str,
    ) -> Result<TaskPushNotificationConfig> {
        let request = GetTaskPushNotificationConfigRequest::new(task_id, id);
        self.typed(Call::GetTaskPushNotificationConfig(request)).await
    }

    /// Reads all of a task's webhooks.
    pub async fn list_push_configs(
        &self,
        task_id: &str,
    ) -> Result<Vec<TaskPushNotificationConfig>> {
        let mut request = ListTaskPushNotificationConfigsRequest::new(task_id);
        let mut configs = Vec::new();
        for _ in 0..100 {
            let page: ListTaskPushNotificationConfigsResponse =
                self.typed(Call::ListTaskPushNotificationConfigs(request.clone())).await?;
            configs.extend(page.configs);
            if page.next_page_token.is_empty() {
                return Ok(configs);
            }
            request.page_token = Some(page.next_page_token);
        }
        Err(Error::new(
            ErrorKind::InvalidAgentResponse,
            "the list of push configs passes 100 pages",
        ))
    }

    /// Deletes a webhook.
    pub async fn delete_push_config(&self, task_id: &str, id: &str) -> Result<()> {
        let request = DeleteTaskPushNotificationConfigRequest::new(task_id, id);
        self.typed(Call::DeleteTaskPushNotificationConfig(request)).await
    }

    /// Reads the card that the agent shows to authenticated callers.
    pub async fn extended_card(&self) -> Result<AgentCard> {
        let call = Call::GetExtendedAgentCard(GetExtendedAgentCardRequest::default());
        self.typed::<Box<AgentCard>>(call).await.map(|card| *card)
    }

    /// Makes any call as it is given, and returns the answer with its headers and extensions.
    pub async fn call(&self, call: Call) -> Result<Reply<Answer>> {
        let timeout = if is_send(&call) { SEND_TIMEOUT } else { CALL_TIMEOUT };
        self.call_within(call, timeout).await
    }

    async fn call_within(
        &self,
        mut call: Call,
        default_timeout: Duration,
    ) -> Result<Reply<Answer>> {
        let again = match &call {
            Call::CreateTaskPushNotificationConfig(it) if it.id.is_empty() => Again::IfItNeverRan,
            Call::Extension(_) => Again::IfItNeverRan,
            call if is_send(call) => self.options.sends_again,
            _ => Again::AfterAnyTransient,
        };
        if call.tenant_mut().is_empty() {
            call.tenant_mut().clone_from(&self.options.context.tenant);
        }
        let context = self.options.context_for(default_timeout);
        let attempt = || self.service.call(context.clone(), call.clone());
        retry::run(self.options.retries, context.deadline, again, attempt).await
    }

    async fn typed<T: TryFrom<Answer, Error = Error>>(&self, call: Call) -> Result<T> {
        self.call(call).await?.value.try_into()
    }

    fn mended(&self, mut response: SendMessageResponse) -> Result<SendMessageResponse> {
        let tolerance = &self.options.tolerance;
        match &mut response {
            SendMessageResponse::Task(task) => mend::task(task, "", tolerance)?,
            SendMessageResponse::Message(reply) => mend::reply(reply, tolerance)?,
        }
        Ok(response)
    }
}

fn is_send(call: &Call) -> bool {
    matches!(call, Call::SendMessage(_) | Call::SendStreamingMessage(_))
}

impl std::fmt::Debug for Client {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Client").field("agent", &self.card.name).finish_non_exhaustive()
    }
}

impl Options {
    fn deadline(&self, default: Duration) -> Option<Instant> {
        let own = Instant::now().checked_add(self.timeout.unwrap_or(default));
        own.into_iter().chain(self.context.deadline).min()
    }

    fn context_for(&self, default_timeout: Duration) -> CallContext {
        let mut context = self.context.clone();
        context.deadline = self.deadline(default_timeout);
        context
    }
}
