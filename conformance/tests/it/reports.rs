//! What a run's verdict and reports say, and what they keep back.

use serde_json::Value;

use crate::mock::{Mock, chatty, error, only};

#[tokio::test]
async fn a_failure_is_explained_with_no_secret_and_no_markup() {
    let agent = Mock::start(|call| {
        let token = call["headers"]["authorization"].as_str().unwrap();
        error(call, -32603, &format!("<script>alert(1)</script>\u{9b}2J {token}"))
    })
    .await;
    let mut options = only(&["TASK-005"]);
    options.credentials.bearer = Some("s3cret/t0ken\"".into());
    options.credentials.headers = vec![("X-Pin".into(), "PINPIN".into())];
    let report = agent.run(&options).await;
    assert!(!report.passed());
    let forms = [report.to_string(), report.to_junit(), report.to_json(), report.to_html()];
    for form in &forms {
        assert!(!form.contains("s3cret") && !form.contains("PINPIN"), "{form}");
        for shown in [
            "§3.1.3",
            "TaskNotFoundError (-32001)",
            "error -32603",
            "--case TASK-005/jsonrpc/1.0",
            "$BEARER",
        ] {
            assert!(form.contains(shown), "{shown} is not in {form}");
        }
    }
    let [terminal, junit, _, html] = &forms;
    assert!(
        !terminal.contains('\u{9b}') && !junit.contains("<script") && !html.contains("<script")
    );
    assert!(html.contains("&lt;script&gt;alert(1)") && html.contains("authorization: ***"));
}

#[tokio::test]
async fn only_a_must_fails_the_run_and_the_list_of_known_failures_must_be_true() {
    let agent = Mock::start(chatty).await;
    // The mock passes the first, has no cache headers for the second, and cannot list for the third.
    let (passes, should, must) = ("TASK-005", "CARD-004", "LIST-001");
    for (cases, known, verdict) in [
        (vec![passes, should], vec![], true),
        (vec![passes, must], vec![], false),
        (vec![passes, must], vec!["LIST-*/jsonrpc"], true),
        (vec![passes, must], vec![must, passes], false),
    ] {
        let mut options = only(&cases);
        options.known_failing = known.iter().map(ToString::to_string).collect();
        let report = agent.run(&options).await;
        assert_eq!(report.passed(), verdict, "{report}");
    }
    let mut options = only(&[passes, "STREAM-001"]);
    assert!(agent.run(&options).await.passed());
    options.fail_on_skip = true;
    assert!(!agent.run(&options).await.passed());
}

#[tokio::test]
async fn junit_and_json_have_one_entry_a_check() {
    let report =
        Mock::start(chatty).await.run(&only(&["TASK-005", "LIST-001", "STREAM-001"])).await;
    let junit = report.to_junit();
    assert_eq!(
        ["<testcase", "<failure", "<skipped"].map(|tag| junit.matches(tag).count()),
        [3, 1, 1]
    );
    let json: Value = serde_json::from_str(&report.to_json()).unwrap();
    assert_eq!(
        ["total", "passed", "failed", "skipped"].map(|key| &json["summary"][key]),
        [3, 1, 1, 1]
    );
    assert_eq!(json["suites"][1]["tests"][0]["failure"]["requirement"], "list-token");
}
