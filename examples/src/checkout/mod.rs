//! A tea shop on the Universal Commerce Protocol (UCP).
//!
//! UCP calls the buyer's agent a *platform*. Each of its messages holds one action, and each reply
//! holds the whole checkout. Replies are direct, so no task's history can show a payment's token.

mod action;
mod catalog;
mod ledger;
mod payment;
mod platforms;
mod problem;
mod profile;
mod routes;
mod session;
mod shop;

use std::sync::Arc;

use a2akit::prelude::{
    Agent, AgentCard, AgentSkill, Executor, Message, Outcome, Request, Result, Server, Turn,
    async_trait,
};
use a2akit::{Settings, Timestamp};
use serde_json::json;

pub use self::action::Action;
use self::platforms::Negotiated;
pub use self::platforms::Platforms;
use self::problem::Problem;
pub use self::profile::EXTENSION;
pub use self::shop::{Customer, MAX_CHECKOUTS, Shop};

/// The shop's server. `origin` is the URL that platforms reach it at.
pub fn server(origin: &str, platforms: Platforms) -> Server {
    let origin = origin.trim_end_matches('/');
    let shop = Arc::new(Shop::new(origin));
    let routes = routes::router(origin, shop.clone());
    let mut settings = Settings::default();
    // UCP requires that a retried message is not acted on twice.
    settings.deduplicate = true;
    let agent = Agent::new(card(), Merchant { platforms, shop });
    Server::host(agent).settings(settings).public_url(origin).routes(|_| routes)
}

fn card() -> AgentCard {
    AgentCard::new("Tea shop", "Sells tea over the Universal Commerce Protocol")
        .with_skill(AgentSkill::new("checkout", "Fills a checkout, and takes its payment"))
        .with_extension(profile::extension())
        .with_input_modes(["application/json", "text/plain"])
        .with_output_modes(["application/json", "text/plain"])
}

struct Merchant {
    platforms: Platforms,
    shop: Arc<Shop>,
}

#[async_trait]
impl Executor for Merchant {
    async fn execute(&self, request: Request, turn: Turn) -> Result<Outcome> {
        Ok(match self.answer(&request).await {
            Ok(mut reply) => {
                reply.extensions.push(EXTENSION.into());
                turn.reply(reply)
            }
            Err(error) => turn.refuse(error),
        })
    }
}

impl Merchant {
    async fn answer(&self, request: &Request) -> a2akit::Result<Message> {
        let platform = self.platforms.named_by(request.context().header("ucp-agent"))?;
        let body = match self.platforms.negotiate(platform).await? {
            Negotiated::Nothing => Problem::incompatible().without_checkout(),
            Negotiated::Checkout => {
                let Some(action) = Action::read(request.message())? else {
                    return Ok(help());
                };
                let customer = Customer {
                    platform: platform.url().into(),
                    context_id: request.task().context_id.clone(),
                };
                self.shop.act(customer, action, Timestamp::now())
            }
        };
        Ok(Message::agent(json!({ "a2a.ucp.checkout": body })))
    }
}

/// The reply to free text, which only a model could act on.
fn help() -> Message {
    let products = catalog::describe();
    Message::agent(format!("We sell {products}. Send data whose action is {}.", action::NAMES))
}
