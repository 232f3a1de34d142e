//! What an upstream writes is charged to the caller of the turn that reads it.

use a2akit::prelude::*;
use a2akit::{Budget, Relay, Running, Settings};
use serde_json::json;

use crate::support::{card, eventually, on_every_wire, serve, task};

const BUDGET: u64 = 8 << 20;

async fn writer(request: Request, turn: Turn) -> Result<Outcome> {
    let part = match request.text().as_str() {
        // Its JSON is 40 KB, and it weighs 3.5 MB.
        "table" => Part::data(json!({"rows": vec![json!({"a": 1}); 5000]})),
        length => Part::text("x".repeat(length.parse()?)),
    };
    let work = turn.start().await?;
    work.add_artifact(Artifact::new("answer", [part])).await?;
    Ok(work.complete())
}

async fn proxy(upstream: Client, budget: &Budget) -> Running {
    let relay = Relay::new(upstream);
    let mut settings = Settings::default();
    settings.budget = budget.clone();
    serve(Server::host(Agent::new(relay.card(), relay)).settings(settings)).await
}

#[tokio::test]
async fn a_reply_or_event_that_can_never_fit_fails_the_task_and_is_given_back() {
    let upstream = serve(Server::host(Agent::new(card(), writer))).await;
    on_every_wire(async |wire| {
        for streams in [true, false] {
            let budget = Budget::new(BUDGET);
            let client = wire.builder().streaming(streams).connect(upstream.url()).await.unwrap();
            let proxy = proxy(client, &budget).await;
            let front = Client::connect(proxy.url()).await.unwrap();
            for request in ["table", "1500000"] {
                let failed = task(front.send(request).await);
                assert_eq!(failed.status.state, TaskState::Failed);
                let cause = failed.text();
                assert!(cause.starts_with("no room for what the agent wrote"), "{cause}");
                assert!(cause.contains("allows a caller 4194304"), "{cause}");
            }
            eventually(async || budget.used() < 64 << 10).await;
            assert_eq!(task(front.send("500000").await).text().len(), 500_000);
        }
    })
    .await;
}
