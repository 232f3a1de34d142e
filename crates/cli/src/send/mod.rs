//! `a2akit send`.

mod parts;

use std::process::ExitCode;

use a2akit::{Message, Metadata, Role, SendMessageRequest, SendMessageResponse};

use self::parts::Parts;
use crate::call::{self, Session, failure::Failure, follow::Start};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    parts: Parts,
    /// Continue this task, such as one that asked a question
    #[arg(long, env = "A2ACLI_TASK_ID", value_name = "ID")]
    task_id: Option<String>,
    /// Begin a task in this context
    #[arg(long, env = "A2ACLI_CONTEXT_ID", value_name = "ID")]
    context_id: Option<String>,
    /// A JSON object to send as the request's metadata
    #[arg(long, value_name = "JSON", value_parser = |json: &str| serde_json::from_str::<Metadata>(json))]
    metadata: Option<Metadata>,
    /// Return as soon as the task exists
    #[arg(long = "async", aliases = ["no-wait", "return-immediately"], conflicts_with = "stream")]
    no_wait: bool,
    /// Wait until the task ends or asks a question, which is the default
    #[arg(long, conflicts_with = "no_wait")]
    wait: bool,
    #[command(flatten)]
    call: call::Options,
}

pub(crate) async fn run(args: Args) -> anyhow::Result<ExitCode> {
    Ok(call::run(args.call.clone(), async |session| send(session, args).await).await)
}

async fn send(session: &mut Session, args: Args) -> anyhow::Result<()> {
    session.options.target.reference()?;
    let mut message = Message::new(Role::User, args.parts.read().map_err(Failure::usage)?);
    message.task_id = args.task_id;
    message.context_id = args.context_id;
    let answering = message.task_id.is_some();
    let mut request = SendMessageRequest::from(message);
    request.metadata = args.metadata.unwrap_or_default();

    let client = session.connect().await?;
    // Even a plain send follows a stream, so that a timeout or Ctrl-C can name the task.
    let response = if args.no_wait {
        session.terminal.waiting(client.submit(request)).await?
    } else {
        let stream = session.terminal.waiting(client.stream(request)).await?;
        session.follow(stream, Start { answering, chat: None }).await?
    };
    if !session.options.stream {
        session.show(&response, |session| match &response {
            SendMessageResponse::Task(task) => session.task(task, false),
            SendMessageResponse::Message(message) => session.reply(message),
        });
    }
    response.as_task().inspect(|task| session.advise(task));
    Ok(())
}
