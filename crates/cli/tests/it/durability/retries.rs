//! Callers that come back, to any replica.

use futures_util::future::join_all;

use super::*;

on_both!(a_repeated_message_runs_once, last_event_id_resumes_on_any_replica);

async fn a_repeated_message_runs_once(database: Database) {
    let mut cluster = Cluster::start(database, 2, &["--deduplicate"]).await;
    let client = cluster.client(Binding::JsonRpc).await;
    let repeat = async |message: &Message| {
        let mut answers = soon(join_all((0..8).map(|_| client.send(message.clone())))).await;
        let first = answers.pop().unwrap().unwrap();
        answers.into_iter().for_each(|answer| assert_eq!(answer.unwrap(), first));
        first
    };
    let (streamed, direct) = (Message::user("stream:5:20"), Message::user("tck-message-response"));
    let (task, reply) = (repeat(&streamed).await, repeat(&direct).await);
    assert_eq!(Told::of([&task.clone().into()]).chunks, [0, 1, 2, 3, 4]);

    let paused = repeat(&Message::user("tck-multi-turn")).await.as_task().unwrap().id.clone();
    let more = repeat(&Message::user("more").with_task_id(&paused)).await;
    let history = &more.as_task().unwrap().history;
    assert_eq!(history.iter().filter(|message| message.text() == "more").count(), 1);

    for replica in 0..2 {
        cluster.restart(replica, "KILL").await;
    }
    assert_eq!((repeat(&streamed).await, repeat(&direct).await), (task, reply));
    assert_eq!(client.list_tasks(ListTasksRequest::default()).await.unwrap().total_size, 2);
}

async fn last_event_id_resumes_on_any_replica(database: Database) {
    let cluster = Cluster::start(database, 2, &[]).await;
    let client = cluster.client(Binding::Rest).await;
    let task = cluster.on(0, client.submit("stream:10:20")).await.unwrap();
    let id = &task.as_task().unwrap().id;
    let after = async |replica: usize, last: &str| {
        let url = format!("{}/tasks/{id}:subscribe", cluster.replicas[replica].url);
        let request = cluster::http_client().post(url).header("A2A-Version", "1.0");
        let answer = request.header("Last-Event-ID", last).send().await.unwrap();
        let text = soon(answer.text()).await.unwrap();
        let field =
            |name| text.lines().filter_map(move |line| Some(line.strip_prefix(name)?.trim()));
        let event = |data| serde_json::from_str::<Event>(data).unwrap();
        field("id:").map(String::from).zip(field("data:").map(event)).collect::<Vec<_>>()
    };
    let all = after(1, "1").await;
    assert_eq!(Told::of(all.iter().map(|(_, event)| event)), Told::whole(id, 10));
    for replica in 0..2 {
        // The first event is the task as it was at that id.
        assert_eq!(after(replica, &all[5].0).await[1..], all[6..]);
    }
}
