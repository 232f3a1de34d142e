//! A task at the upstream, read under a deadline for silence.

use std::time::Duration;

use a2akit_core::{Error, ErrorKind, Event, GetTaskRequest, Message, SendMessageRequest, Task};

use crate::{Client, TaskStream};

/// How long an upstream may be silent, unless its client has a timeout.
pub(super) const SILENCE: Duration = Duration::from_secs(60);

/// What an upstream answers first.
pub(super) enum Opened {
    Reply(Message),
    Task(Box<Remote>),
}

pub(super) struct Remote {
    client: Client,
    stream: TaskStream,
    /// The task as the first event showed it. Nobody is charged for this copy, so it has no history,
    /// and its artifacts are taken when they are relayed.
    pub(super) first: Task,
}

impl Remote {
    pub(super) async fn send(client: Client, request: SendMessageRequest) -> Result<Opened, Error> {
        let stream = in_time(client.own_timeout(), client.stream(request)).await?;
        Self::open(client, stream).await
    }

    pub(super) async fn rejoin(client: Client, task_id: &str) -> Result<Opened, Error> {
        let stream = client.subscribe(task_id).await?;
        Self::open(client, stream).await
    }

    async fn open(client: Client, mut stream: TaskStream) -> Result<Opened, Error> {
        match stream.next().await.transpose()? {
            Some(Event::Message(reply)) => Ok(Opened::Reply(reply)),
            Some(Event::Task(mut first)) => {
                first.history = Vec::new();
                Ok(Opened::Task(Box::new(Self { client, stream, first })))
            }
            _ => {
                let problem = "the stream began with neither a task nor a message";
                Err(Error::new(ErrorKind::InvalidAgentResponse, problem))
            }
        }
    }

    /// The task as far as it has been received.
    pub(super) fn task(&self) -> &Task {
        self.stream.task().unwrap_or(&self.first)
    }

    /// The next event, or a timeout if the upstream is frozen. Cancel safe.
    pub(super) async fn next(&mut self) -> Option<Result<Event, Error>> {
        tokio::select! {
            biased;
            event = self.stream.next() => event,
            timeout = frozen(&self.client, &self.first.id) => Some(Err(timeout)),
        }
    }

    /// The task as the upstream has stored it, without its history.
    pub(super) async fn stored(&mut self) -> Result<Task, Error> {
        read(&self.client, &self.first.id).await
    }
}

/// Long work may be quiet, so an upstream is frozen only if it does not answer a read either.
/// Any answer, even an error, shows that it is alive.
async fn frozen(client: &Client, task_id: &str) -> Error {
    loop {
        let limit = client.own_timeout().unwrap_or(SILENCE);
        tokio::time::sleep(limit).await;
        if let Err(error) = Box::pin(in_time(Some(limit), read(client, task_id))).await
            && error.kind() == ErrorKind::Timeout
        {
            return error;
        }
    }
}

/// Our transports keep a deadline by themselves, but a local service or a user's may not.
async fn in_time<T>(
    limit: Option<Duration>,
    call: impl Future<Output = Result<T, Error>>,
) -> Result<T, Error> {
    let late = |_| Err(Error::new(ErrorKind::Timeout, "the agent did not answer in time"));
    tokio::time::timeout(limit.unwrap_or(Duration::MAX), call).await.unwrap_or_else(late)
}

async fn read(client: &Client, task_id: &str) -> Result<Task, Error> {
    let mut request = GetTaskRequest::from(task_id);
    request.history_length = Some(0);
    client.get_task(request).await
}
