//! `a2akit task list`.

use a2akit::{Client, ListTasksRequest, TaskState, Timestamp};

use crate::call::{Session, terminal};

#[derive(clap::Args)]
pub(super) struct Args {
    /// Only tasks of this context
    #[arg(long, value_name = "ID")]
    context_id: Option<String>,
    /// Only tasks in this state, such as working or input-required
    #[arg(long, value_name = "STATE", value_parser = state)]
    status: Option<TaskState>,
    /// Only tasks whose status changed since this RFC 3339 time
    #[arg(long, value_name = "TIME")]
    since: Option<Timestamp>,
    /// The most tasks to show, from 1 to 100
    #[arg(long, visible_alias = "page-size", value_name = "N", value_parser = clap::value_parser!(i32).range(1..=100))]
    limit: Option<i32>,
    /// Go on from an earlier page
    #[arg(long, value_name = "TOKEN", allow_hyphen_values = true)]
    page_token: Option<String>,
    /// Show this many of each task's latest messages
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(i32).range(0..))]
    history: Option<i32>,
    /// Show their artifacts too
    #[arg(long)]
    with_artifacts: bool,
}

pub(super) async fn run(session: &mut Session, client: &Client, args: Args) -> anyhow::Result<()> {
    let mut request = ListTasksRequest::default();
    (request.context_id, request.status) = (args.context_id, args.status.unwrap_or_default());
    (request.page_size, request.page_token) = (args.limit, args.page_token);
    (request.history_length, request.status_timestamp_after) = (args.history, args.since);
    request.include_artifacts = args.with_artifacts.then_some(true);
    let page = client.list_tasks(request).await?;
    let next = Some(&page.next_page_token).filter(|token| !token.is_empty());
    if session.is_json() && session.options.stream {
        page.tasks.iter().for_each(|task| session.terminal.json(task, false));
        next.inspect(|token| terminal::note("hint", &format!("the next page token is {token}")));
        return Ok(());
    }
    session.show(&page, |session| {
        for task in &page.tasks {
            session.task(task, args.history.is_some());
            session.terminal.gap();
        }
        session.field("Total", page.total_size);
        next.inspect(|token| session.field("Next page token", token));
    });
    Ok(())
}

fn state(text: &str) -> Result<TaskState, &'static str> {
    let name = text.to_uppercase().replace('-', "_");
    let name = format!("TASK_STATE_{}", name.trim_start_matches("TASK_STATE_"));
    let state = serde_json::from_value(name.into()).ok();
    state.filter(|state| *state != TaskState::Unspecified).ok_or(
        "use submitted, working, input-required, auth-required, completed, failed, canceled or rejected",
    )
}
