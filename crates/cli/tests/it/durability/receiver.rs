//! A webhook that keeps what it is sent.

use std::sync::{Arc, Mutex};

use a2akit::{Event, Message, SendMessageRequest, TaskPushNotificationConfig};
use http_body_util::BodyExt;
use hyper::Response;

use super::{Told, balancer, eventually};

#[derive(Clone)]
pub(super) struct Receiver {
    url: String,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    events: Vec<Event>,
    refusing: bool,
    refused: usize,
}

impl Receiver {
    pub(super) async fn start() -> Self {
        let state = Arc::<Mutex<State>>::default();
        let shared = state.clone();
        let url = balancer::serve(move |request| {
            let state = shared.clone();
            async move {
                let event = serde_json::from_slice(&request.collect().await?.to_bytes())?;
                let mut state = state.lock().unwrap();
                match state.refusing {
                    true => state.refused += 1,
                    false => state.events.push(event),
                }
                Ok(Response::builder()
                    .status(if state.refusing { 503 } else { 200 })
                    .body(String::new())?)
            }
        });
        Self { url: url.await, state }
    }

    pub(super) fn refuse(&self, refusing: bool) {
        self.state.lock().unwrap().refusing = refusing;
    }

    pub(super) fn refused(&self) -> usize {
        self.state.lock().unwrap().refused
    }

    /// A request whose task reports to this webhook.
    pub(super) fn request(&self, text: &str) -> SendMessageRequest {
        reporting_to(&self.url, text)
    }

    /// Waits for the task's end. An event may come again, but must first come in its turn.
    pub(super) async fn told(&self, task_id: &str) -> Told {
        let told = || {
            let (state, mut firsts) = (self.state.lock().unwrap(), Vec::new());
            for event in state.events.iter().filter(|event| event.task_id() == Some(task_id)) {
                if !firsts.contains(&event) {
                    firsts.push(event);
                }
            }
            Told::of(firsts)
        };
        eventually(async || !told().endings.is_empty()).await;
        told()
    }
}

pub(super) fn reporting_to(url: &str, text: &str) -> SendMessageRequest {
    let mut request = SendMessageRequest::from(Message::user(text));
    request.configuration.task_push_notification_config =
        Some(TaskPushNotificationConfig::new(url));
    request
}
