//! Case files as people write and save them.

use a2akit_conformance::{Error, run};

use crate::mock::{Mock, chatty, document, from_text, only};

const GET: &str = "{id: a, operation: get_task, params: {id: '{{$uuid}}'}, \
    expect_error: {error_type: TaskNotFoundError}}";

#[tokio::test]
async fn a_file_runs_however_it_was_saved() {
    let agent = Mock::start(chatty).await;
    let clean = document(GET);
    let as_json = r#"{"acts_version": "1.0", "spec_version": "1.0", "suites": [{"id": "s", "tests": [
        {"id": "T-1", "name": "n", "level": "must", "steps": [{"id": "a", "operation": "get_agent_card"}]}]}]}"#;
    for text in [
        &clean,
        &format!("\u{feff}{clean}"),
        &clean.replace('\n', "\r\n"),
        &clean.replace("\"1.0\"", "1.0"),
        as_json,
    ] {
        let (options, _file) = from_text(text);
        assert!(agent.run(&options).await.passed(), "{text}");
    }
}

#[tokio::test]
async fn a_mistake_in_a_file_is_named() {
    let agent = Mock::start(chatty).await;
    for (text, named) in [
        (document(&GET.replace("expect_error", "expect_eror")), "expect_eror"),
        (document(&GET.replace("get_task", "fetch_task")), "fetch_task"),
        (document(&GET.replace("TaskNotFound", "TaskLost")), "TaskLostError"),
        (document("{id: a}"), "exactly one of"),
        (document(GET).replacen("1.0", "2.0", 1), "ACTS 2.0"),
        (
            "acts_version: '1.0'\nspec_version: '1.0'\ninclude: [gone.acts.yaml]".into(),
            "gone.acts.yaml",
        ),
    ] {
        let (options, _file) = from_text(&text);
        let error = run(&agent.url, &options).await.unwrap_err();
        assert!(matches!(&error, Error::Usage(text) if text.contains(named)), "{error}");
    }
    let error = run(&agent.url, &only(&["SNED-001"])).await.unwrap_err();
    assert!(error.to_string().contains("matches no check"), "{error}");
}

#[tokio::test]
async fn an_expectation_that_does_not_hold_fails_in_every_form() {
    let agent = Mock::start(chatty).await;
    let send =
        "id: a, operation: send_message, params: {message: {role: ROLE_USER, parts: [{text: a}]}}";
    for wrong in [
        "expect: {body: {task: {exists: true}}}",
        "expect: {task: {exists: true}}",
        "expect: {status: 201}",
        "expect: {headers: {etag: {exists: true}}}",
        "expect_error: {}",
        "expect_stream: {min_count: 1}",
        "capture: {id: task.id}",
        "expect: {body: {message: {role: '{{undefined}}'}}}",
        "repeat: {until: message.role == ROLE_USER, max_attempts: 2, delay_ms: 1}",
        "assertions: [{source: '{{a.response}}', any: {path: 'message.parts[*]', match: {text: Ho}}}]",
        "assertions: [{source: '{{a.response}}', all: {path: 'message.parts[*]', match: {text: Ho}}}]",
        "assertions: [{source: '{{a.response}}', none: {path: 'message.parts[*]', match: {text: Hi}}}]",
    ] {
        let (options, _file) = from_text(&document(&format!("{{{send}, {wrong}}}")));
        assert_eq!(agent.run(&options).await.checks[0].failures().len(), 1, "{wrong}");
    }
}
