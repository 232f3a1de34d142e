//! Expense claims, on two replicas.

use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use a2akit::auth::Secrets;
use a2akit::prelude::*;
use a2akit::store::{MemoryStore, TaskKey};
use a2akit::{Question, Running};
use a2akit_examples::expenses::{self, CLAIM, JOURNEY, Managers, Notice, PENDING};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

use crate::support::{part_of, soon, start, task};

const A_DAY: Duration = Duration::from_secs(24 * 3600);

/// Two replicas, and the managers' mail. Each person's token is their name.
struct Company {
    front: Running,
    back: Running,
    notices: UnboundedReceiver<Notice>,
}

impl Company {
    async fn new(remind_after: Duration) -> Self {
        let (mail, notices) = unbounded_channel();
        let managers = Managers { notify: Arc::new(move |it| _ = mail.send(it)), remind_after };
        let staff = Secrets::bearer()
            .allow("erin", expenses::employee("erin"))
            .allow("maria", expenses::manager("maria"));
        let store = Arc::new(MemoryStore::default());
        let replica = async || {
            let server = expenses::server(staff.clone(), managers.clone()).store(store.clone());
            server.bind("127.0.0.1:0").await.unwrap()
        };
        Self { front: replica().await, back: replica().await, notices }
    }

    async fn notice(&mut self) -> Notice {
        soon(self.notices.recv()).await.unwrap()
    }
}

async fn client(url: &str, token: &str) -> Client {
    Client::builder().bearer(token).connect(url).await.unwrap()
}

fn claim(cents: u32) -> Part {
    Part::data(json!({"purpose": "Train", "cents": cents})).with_media_type(CLAIM)
}

/// The webhook's status code.
async fn decide(url: &str, token: &str, task: &TaskKey, approved: bool) -> u16 {
    let http = reqwest::Client::builder().no_proxy().build().unwrap();
    let request = http.post(format!("{url}/approvals")).bearer_auth(token);
    let response = request.json(&json!({"task": task, "approved": approved})).send().await;
    response.unwrap().status().as_u16()
}

/// The task, once its history has a message that starts with `text`.
async fn having_said(client: &Client, id: &str, text: &str) -> Task {
    soon(async {
        loop {
            let task = client.get_task(id).await.unwrap();
            if task.history.iter().any(|message| message.text().starts_with(text)) {
                return task;
            }
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    })
    .await
}

async fn pending(client: &Client) -> Value {
    client.call_method(PENDING, "expenses/pending", json!({})).await.unwrap()
}

#[tokio::test]
async fn a_claim_is_asked_for_its_receipt_and_approved_on_another_replica() {
    let mut company = Company::new(A_DAY).await;
    let erin = client(company.front.url(), "erin").await;
    let asked = task(erin.send(claim(8950)).await);
    let question = Question::of(&asked).unwrap();
    let answer = |number| Message::user(question.answer(json!({"number": number})));

    let again = task(erin.send(answer("1042").with_task_id(&asked.id)).await);
    assert_eq!(Question::of(&again).as_ref(), Some(&question));
    erin.submit(answer("R-1042").with_task_id(&asked.id)).await.unwrap();
    let notice = company.notice().await;
    assert_eq!(notice.text, "erin claims €89.50 for \"Train\" (R-1042)");

    having_said(&erin, &asked.id, "Waiting for a manager.").await;
    assert_eq!(pending(&erin).await, json!({"claims": 1, "cents": 8950}));
    assert_eq!(pending(&client(company.back.url(), "maria").await).await["claims"], 0);

    assert_eq!(decide(company.back.url(), "maria", &notice.task, true).await, 204);
    assert_eq!(decide(company.front.url(), "maria", &notice.task, false).await, 409);
    let done = soon(erin.wait(&asked.id)).await.unwrap();
    assert_eq!(done.status.state, TaskState::Completed);
    let decision = json!({"approved": true, "manager": "maria"});
    assert_eq!(part_of(&done, "decision").unwrap().as_data(), Some(&decision));
    assert_eq!(pending(&erin).await["claims"], 0);
}

#[tokio::test]
async fn the_employee_cannot_approve_it() {
    let mut company = Company::new(A_DAY).await;
    let erin = client(company.front.url(), "erin").await;
    let id = task(erin.submit(claim(900)).await).id;
    let key = company.notice().await.task;

    let forged = Message::user(json!({"approved": true, "manager": "maria"}));
    erin.submit(forged.with_task_id(&id)).await.unwrap();
    assert_eq!(decide(company.back.url(), "erin", &key, true).await, 403);
    assert_eq!(decide(company.back.url(), "guess", &key, true).await, 401);
    let waiting = having_said(&erin, &id, "Only a manager").await;
    assert_eq!(waiting.status.state, TaskState::Working);

    assert_eq!(decide(company.back.url(), "maria", &key, false).await, 204);
    assert_eq!(soon(erin.wait(&id)).await.unwrap().status.state, TaskState::Rejected);

    client(company.front.url(), "maria").await.submit(claim(900)).await.unwrap();
    let own = company.notice().await.task;
    assert_eq!(decide(company.back.url(), "maria", &own, true).await, 403);
}

#[tokio::test]
async fn the_managers_are_reminded_again_and_again() {
    let mut company = Company::new(Duration::from_millis(50)).await;
    client(company.front.url(), "erin").await.submit(claim(900)).await.unwrap();
    let first = company.notice().await;
    for _ in 0..2 {
        assert_eq!(company.notice().await.text, format!("Reminder: {}", first.text));
    }
}

#[tokio::test]
async fn each_skill_takes_only_its_own_input() {
    let company = Company::new(A_DAY).await;
    let erin = client(company.front.url(), "erin").await;
    let journey = Part::data(json!({"kilometres": 120})).with_media_type(JOURNEY);
    let SendMessageResponse::Message(quote) = erin.send(journey).await.unwrap() else {
        panic!("a quote needs no task");
    };
    assert_eq!(quote.parts[0].as_data(), Some(&json!({"cents": 3600})));
    let error = erin.send(claim(0)).await.unwrap_err();
    assert_eq!(error.field(), Some("message.parts[0].data.cents"));
}

#[tokio::test]
async fn a_claim_outlives_the_process_that_took_it() {
    let folder = tempfile::tempdir().unwrap();
    let store = format!("sqlite:{}", folder.path().join("expenses.db").display());
    let replica = async || {
        start(env!("CARGO_BIN_EXE_expenses"), |command, port| {
            command.args([format!("127.0.0.1:{port}"), store.clone()]).stdout(Stdio::piped());
            command.envs([("EMPLOYEE_TOKEN", "erin"), ("MANAGER_TOKEN", "maria")])
        })
        .await
    };
    let (mut first, url) = replica().await;
    let erin = client(&url, "erin").await;
    let id = task(erin.submit(claim(900)).await).id;
    let mut printed = BufReader::new(first.stdout.take().unwrap()).lines();
    let line = soon(printed.next_line()).await.unwrap().unwrap();
    let mut notice: Value = serde_json::from_str(&line).unwrap();
    let key = serde_json::from_value(notice["task"].take()).unwrap();
    having_said(&erin, &id, "Waiting for a manager.").await;
    first.kill().await.unwrap();

    let (_second, url) = replica().await;
    assert_eq!(decide(&url, "maria", &key, true).await, 204);
    let done = soon(client(&url, "erin").await.wait(&id)).await.unwrap();
    assert_eq!(done.status.message.unwrap().text(), "Approved by maria.");
}
