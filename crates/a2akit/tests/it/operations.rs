//! The operations, alike on every binding and version.

use a2akit::prelude::*;

use crate::support::*;

#[tokio::test]
async fn a_blocking_send_returns_the_task_that_get_reads() {
    let server = serve(Server::new(card(), script)).await;
    on_every_wire(async |wire| {
        let client = wire.client(&server).await;
        let sent = task(client.send("count 3 5").await);
        assert_eq!((sent.status.state, sent.text()), (TaskState::Completed, "012".into()));
        assert_eq!(client.get_task(&sent.id).await.unwrap(), sent);
    })
    .await;
}
