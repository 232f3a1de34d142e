//! Workers that die, hang or write nonsense.

use a2akit::prelude::*;
use serde_json::json;

use super::{Hosted, PUPPET, shown_in, status, until_gone};

const CRASHED: &str = "The worker that was running the task stopped.";
const BAD_LINE: &str = "The worker wrote a line that is not valid; the server's log shows it.";
const BYSTANDER: &str = "say(start={}); until('go'); say(complete=None)";

#[tokio::test]
async fn a_death_fails_the_workers_turns_and_the_next_message_gets_a_new_one() {
    let hosted = Hosted::puppet(&[]).await;
    for death in [
        "os._exit(0)",
        "os.kill(os.getpid(), 9)",
        // An ending with no newline may have been cut short.
        "say(text='half'); os.write(1, line(complete=None).encode()); os._exit(0)",
        "subprocess.Popen(['sleep', '600']); os._exit(1)",
    ] {
        let bystander = hosted.submit(BYSTANDER).await;
        assert_eq!(status(&hosted.task(death).await), (TaskState::Failed, CRASHED.into()));
        let bystander = hosted.client.wait(&bystander).await.unwrap();
        assert_eq!(status(&bystander), (TaskState::Failed, CRASHED.into()));
    }
    let last_words = hosted.task("say(complete='whole'); os._exit(0)").await;
    assert_eq!(status(&last_words), (TaskState::Completed, "whole".into()));
    hosted.until_logged("the worker exited with status 1; restarting it").await;
    until_gone(&hosted.pids()[..5]).await;
}

#[tokio::test]
async fn a_turn_is_run_again_up_to_its_limit_and_replaces_what_it_wrote() {
    let hosted = Hosted::puppet(&["--rerun=2"]).await;
    let script = |deaths: u32| {
        format!(
            "
attempt = run['attempt']
say(save=attempt)
say(text='try %d' % attempt)
say(artifact={{'name': 'whole', 'parts': [{{'text': str(attempt)}}]}})
say(artifact={{'artifactId': 'id%d' % attempt, 'name': 'chunked', 'parts': [{{'text': 'a'}}]}})
if attempt <= {deaths}: os._exit(1)
say(append={{'artifactId': 'id%d' % attempt, 'parts': [{{'text': 'b'}}]}}, last=True)
show([attempt, run['saved']])"
        )
    };
    let task = hosted.task(script(2)).await;
    assert_eq!(shown_in(&task), json!([3, 2]));
    assert_eq!(Vec::from_iter(task.artifacts.iter().map(Artifact::text)), ["try 3", "3", "ab"]);

    let task = hosted.task(script(3)).await;
    assert_eq!(status(&task), (TaskState::Failed, CRASHED.into()));
    assert_eq!(task.artifacts[0].text(), "try 3");

    let silent = "show(run['attempt']) if run['attempt'] > 1 else os._exit(1)";
    assert_eq!(hosted.shown(silent).await, 2);
}

#[tokio::test]
async fn a_worker_that_answers_no_ping_is_killed_and_one_that_does_is_not() {
    let hosted = Hosted::puppet(&["--worker-timeout", "3"]).await;
    assert_eq!(hosted.shown("time.sleep(5); show('slow')").await, "slow");
    assert_eq!(status(&hosted.task("hang()").await), (TaskState::Failed, CRASHED.into()));
    hosted.until_logged("the worker answered no ping for 3s").await;
    until_gone(&hosted.pids()[..1]).await;
    assert_eq!(hosted.shown("show('again')").await, "again");
}

#[tokio::test]
async fn restarts_back_off_and_messages_wait_for_them() {
    let command = format!("[ -e broken ] && exit 3; exec {PUPPET}");
    let hosted = Hosted::start(&["--worker", &command]).await;
    hosted.task("touch('broken'); os._exit(1)").await;
    let mend = async {
        for backoff in ["200ms", "400ms", "800ms"] {
            let line = format!("status 3 before it was ready; restarting it in {backoff}");
            hosted.until_logged(&line).await;
        }
        std::fs::remove_file(hosted.path("broken")).unwrap();
    };
    let (answer, ()) = tokio::join!(hosted.shown("show(run['attempt'])"), mend);
    assert_eq!(answer, 1);
}

#[tokio::test]
async fn a_message_does_not_wait_for_ever() {
    let command = format!("[ -e broken ] && exit 3; exec {PUPPET}");
    let hosted = Hosted::start(&["--worker", &command, "--worker-timeout", "3"]).await;
    hosted.task("touch('broken'); os._exit(1)").await;
    let refusal = hosted.client.send("show(1)").await.unwrap_err();
    assert_eq!(refusal.kind(), ErrorKind::Unavailable, "{refusal}");
}

#[tokio::test]
async fn a_bad_line_fails_only_its_turn_and_is_logged() {
    let hosted = Hosted::puppet(&[]).await;
    let bystander = hosted.submit(BYSTANDER).await;
    for (keys, logged) in [
        ("txet='a'", r#""txet": "a""#),
        ("", "it says nothing"),
        ("text=5", r#""text": 5"#),
        ("text='a', status='b'", "it says two things"),
        ("status='a', last=True", "takes no `last`"),
        ("text='a', metadata={}", "takes no `metadata`"),
        ("complete=None, afterSeconds=1", "takes no `afterSeconds`"),
        ("complete=[]", r#""complete": []"#),
        ("wait={'after': 1}", r#""after": 1"#),
        ("ask='?', afterSeconds=-1", r#""afterSeconds": -1"#),
        ("artifact={'name': 'empty'}", r#""name": "empty""#),
        ("append={'parts': [{'text': 'no id'}]}", "no id"),
        ("fetch={'everything': {}}", "everything"),
    ] {
        let script = format!("say({keys}); canceled.wait(); touch(run['taskId'])");
        let task = hosted.task(script).await;
        assert_eq!(status(&task), (TaskState::Failed, BAD_LINE.into()), "{keys}");
        hosted.until_logged(logged).await;
        hosted.until_file(&task.id).await;
    }
    hosted.write("go", "");
    assert_eq!(hosted.client.wait(&bystander).await.unwrap().status.state, TaskState::Completed);
}

#[tokio::test]
async fn a_line_that_names_no_turn_fails_all_that_run_and_the_worker_stays() {
    let hosted = Hosted::puppet(&[]).await;
    for (line, logged) in [
        ("'a stray \\x1b[2J print'", r"a stray \u{1b}[2J print"),
        ("line(text='torn')[:-3]", r#""text": "tor"#),
        ("'[%d, null]' % number", ", null]"),
        ("json.dumps({'turn': 999, 'text': 'a'})", "a turn that never began"),
        ("line(text='x' * 2**25)", "is over 32 MiB"),
    ] {
        let bystander = hosted.submit(BYSTANDER).await;
        let task = hosted.task(format!("raw({line}); say(complete=None)")).await;
        assert_eq!(status(&task), (TaskState::Failed, BAD_LINE.into()), "{line}");
        let bystander = hosted.client.wait(&bystander).await.unwrap();
        assert_eq!(status(&bystander), (TaskState::Failed, BAD_LINE.into()));
        hosted.until_logged(logged).await;
    }
    assert_eq!(hosted.shown("show(str(os.getpid()))").await, hosted.pids()[0]);
    assert!(hosted.read("log").len() < 10_000);
}

#[tokio::test]
async fn a_line_that_can_never_fit_in_memory_fails_only_its_own_turn() {
    let hosted = Hosted::puppet(&["--max-memory", "16MiB"]).await;
    let bystander = hosted.submit(BYSTANDER).await;
    let (state, cause) = status(&hosted.task("say(save=[{'a': 1}] * 20000)").await);
    assert_eq!(state, TaskState::Failed);
    assert!(cause.starts_with("The server has no room for what the agent wrote"), "{cause}");
    let task = hosted.task("say(text='x' * 500000); say(complete=None)").await;
    assert_eq!(task.text().len(), 500_000);
    assert_eq!(hosted.client.get_task(&*bystander).await.unwrap().status.state, TaskState::Working);
}
