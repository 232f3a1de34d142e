//! `a2akit task push-config`.

use a2akit::{AuthenticationInfo, Client, TaskPushNotificationConfig};

use crate::call::Session;

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// Add a webhook, or replace the one with the same id
    Create {
        /// The task
        task_id: String,
        /// Where the agent posts the task's updates
        #[arg(long)]
        url: String,
        /// The webhook's id [default: the agent chooses]
        #[arg(long)]
        id: Option<String>,
        /// A secret that every notification repeats
        #[arg(long)]
        token: Option<String>,
        /// The credentials of the Authorization header that the agent sends
        #[arg(long, value_name = "CREDENTIALS")]
        auth_credentials: Option<String>,
        /// The scheme of that header
        #[arg(
            long,
            value_name = "SCHEME",
            default_value = "Bearer",
            requires = "auth_credentials"
        )]
        auth_scheme: String,
    },
    /// Show a webhook
    Get(Webhook),
    /// List a task's webhooks
    List {
        /// The task
        task_id: String,
    },
    /// Delete a webhook
    Delete(Webhook),
}

#[derive(clap::Args)]
pub(super) struct Webhook {
    /// The task
    task_id: String,
    /// The webhook
    id: String,
}

pub(super) async fn run(
    session: &mut Session,
    client: &Client,
    command: Command,
) -> anyhow::Result<()> {
    match command {
        Command::Create { task_id, url, id, token, auth_credentials, auth_scheme } => {
            let mut config = TaskPushNotificationConfig::new(url);
            (config.id, config.token) = (id.unwrap_or_default(), token);
            config.authentication =
                auth_credentials.map(|it| AuthenticationInfo::new(auth_scheme, it));
            let config = client.create_push_config(&task_id, config).await?;
            session.show(&config, |session| text(session, &config));
        }
        Command::Get(Webhook { task_id, id }) => {
            let config = client.get_push_config(&task_id, &id).await?;
            session.show(&config, |session| text(session, &config));
        }
        Command::List { task_id } => {
            let configs = client.list_push_configs(&task_id).await?;
            session.show(&serde_json::json!({"configs": configs}), |session| {
                for config in &configs {
                    text(session, config);
                    session.terminal.gap();
                }
                session.field("Total", configs.len());
            });
        }
        Command::Delete(Webhook { task_id, id }) => {
            client.delete_push_config(&task_id, &id).await?;
            session.show(&serde_json::json!({}), |session| session.field("Deleted", id));
        }
    }
    Ok(())
}

fn text(session: &mut Session, config: &TaskPushNotificationConfig) {
    session.field("Task ID", &config.task_id);
    session.terminal.field("Config ID", &config.id);
    session.field("URL", &config.url);
    config.authentication.as_ref().inspect(|it| session.field("Authentication", &it.scheme));
}
