//! The orchestrator, with the other agents on their own sockets.

use std::sync::Arc;

use a2akit::prelude::*;
use a2akit::{Binding, ListTasksRequest, Running, Settings, Version};
use a2akit_examples::shelf_vision::Yolo;
use a2akit_examples::{calculator, inventory, orchestrator};

use crate::support::*;

struct Team {
    front: Client,
    shelf: Client,
    _servers: [Running; 3],
}

async fn team(yolo: Option<Yolo>) -> Team {
    let mut only_0_3 = Settings::default();
    only_0_3.versions.served = vec![Version::V0_3];
    let calculator =
        Server::host(calculator::agent()).settings(only_0_3).bindings(&[Binding::JsonRpc]);
    let calculator = calculator.bind("127.0.0.1:0").await.unwrap();
    let inventory = Server::host(inventory::agent()).bind("127.0.0.1:0").await.unwrap();
    let shelf = shelf_agent(yolo).await;
    let agent = orchestrator::discover(calculator.url(), &shelf, inventory.url()).await.unwrap();
    let server = Server::host(agent).bind("127.0.0.1:0").await.unwrap();
    Team {
        front: Client::connect(server.url()).await.unwrap(),
        shelf: Client::connect(&shelf).await.unwrap(),
        _servers: [calculator, inventory, server],
    }
}

impl Team {
    async fn cancel_and_see_the_shelf_agent_stop(&self, id: &str) {
        self.front.cancel(id).await.unwrap();
        let theirs =
            async || self.shelf.list_tasks(ListTasksRequest::default()).await.unwrap().tasks;
        soon(async { while theirs().await[0].status.state != TaskState::Canceled {} }).await;
    }
}

#[tokio::test]
async fn a_sum_and_the_calculators_question_are_relayed() {
    let team = team(None).await;
    let skills: Vec<_> = team.front.card().skills.iter().map(|skill| &skill.id).collect();
    assert_eq!(skills, ["arithmetic", "shelf-audit"]);
    let mut talk = team.front.conversation();
    assert!(talk.send("help").await.unwrap().text().starts_with("Which sum"));
    // It mentions shelves, and still goes to the agent that asked.
    assert_eq!(talk.send("shelves: 101 * 11").await.unwrap().text(), "1111");
}

#[tokio::test]
async fn a_shelf_report_goes_on_to_inventory() {
    let team = team(None).await;
    let mut talk = team.front.conversation();
    assert!(talk.send("Audit the shelf").await.unwrap().text().contains("JPEG photo"));
    let photo = jpeg(&draw_shelves(&["r..rb", "gg.yy"]));
    let (said, done) = progress(talk.stream(photo).await.unwrap()).await;
    let steps = ["Reading the photo.", "Finding the products.", "Marking up the photo."];
    assert_eq!(said, [&steps[..], &["Passing the report to inventory."]].concat());
    assert_eq!((done.status.state, done.artifacts.len()), (TaskState::Completed, 3));
    let restock = part_of(&done, "restock").unwrap().as_data().unwrap();
    assert_eq!(["red", "green"].map(|it| restock["units"][it].as_f64()), [Some(2.0), Some(1.0)]);
    assert_eq!(restock["units"].as_object().unwrap().len(), 2);
}

#[tokio::test]
async fn a_cancel_reaches_an_agent_that_waits() {
    let team = team(None).await;
    let asked = task(team.front.send("Audit the shelf").await);
    team.cancel_and_see_the_shelf_agent_stop(&asked.id).await;
}

#[tokio::test]
async fn a_cancel_reaches_an_agent_at_work() {
    let reached = Arc::new(tokio::sync::Notify::new());
    let tell = reached.clone();
    let hung_detector = async move || {
        tell.notify_one();
        std::future::pending::<()>().await
    };
    let url = serve(|_| axum::Router::new().fallback(hung_detector)).await;
    let team = team(Some(Yolo::new(&url, "a-key").unwrap())).await;
    let running = task(team.front.submit(jpeg(&draw_shelves(&["r"]))).await);
    soon(reached.notified()).await;
    team.cancel_and_see_the_shelf_agent_stop(&running.id).await;
}
