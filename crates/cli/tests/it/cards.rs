//! `card get` and `card validate`.

use serde_json::json;

use crate::run::{call, run, saved_forms};
use crate::support::demo_server;

#[tokio::test]
async fn a_card_reads_the_same_however_it_was_saved() {
    let (server, dir) = (demo_server(&["--bearer", "t=ann"]).await, tempfile::tempdir().unwrap());
    let fetched = call(&server.url, &["card", "get", "-o", "json"]).await;
    for version in ["1.0", "0.3"] {
        let checked = run(&["card", "validate", &server.url, "--a2a-version", version]).await;
        assert!(
            checked.field("Valid").starts_with("yes") && checked.stderr.is_empty(),
            "{checked:?}"
        );
    }
    let text = fetched.ok().replace("reference agent", "référence");
    let file = dir.path().join("card.json");
    let path = file.to_str().unwrap();
    for bytes in saved_forms(&text) {
        std::fs::write(&file, bytes).unwrap();
        assert_eq!(
            run(&["card", "get", path, "--validate"]).await.field("Name"),
            "a2akit référence"
        );
    }
    assert_eq!(call(path, &["send", "-q", "hi", "--bearer", "t"]).await.ok(), "hi\n");
    let extended = call(path, &["card", "get", "--extended", "--bearer", "t"]).await;
    assert!(extended.field("Skill").starts_with("extended"));

    std::fs::write(&file, text.chars().map(|letter| letter as u8).collect::<Vec<_>>()).unwrap();
    let latin = run(&["card", "validate", path]).await;
    assert!(latin.code == 1 && latin.stderr.contains("not UTF-8"), "{latin:?}");
}

#[tokio::test]
async fn each_problem_comes_with_its_path() {
    let card = json!({
        "name": "", "description": "d", "version": 1, "capabilities": {"streeming": true},
        "supportedInterfaces": [{"url": "host:1", "protocolBinding": "JSONRPC"}],
        "defaultInputModes": ["text/plain"], "defaultOutputModes": "text/plain",
        "securitySchemes": {"my key": {"apiKeySecurityScheme": {"location": "body", "name": "k"}}},
        "securityRequirements": [{"schemes": {"oauth": {}}}],
        "skills": [
            {"id": "a", "name": "a", "description": "a", "tags": ["a"]},
            {"id": "a", "name": "a", "description": "a", "tags": []},
        ],
    });
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, card.to_string()).unwrap();
    let ran = run(&["card", "validate", file.path().to_str().unwrap()]).await;
    let expected = r#"warning: $.capabilities.streeming: is not a field that A2A defines
error: the card has 9 problems:
  $.name: must not be empty
  $.supportedInterfaces[0].protocolVersion: is required
  $.version: must be a string
  $.defaultOutputModes: must be an array
  $.skills[1].tags: must not be empty
  $.securitySchemes["my key"].apiKeySecurityScheme.location: must be header, query or cookie
  $.supportedInterfaces[0].url: must be an http or https URL
  $.securityRequirements[0].schemes.oauth: is not one of $.securitySchemes
  $.skills[1].id: is also an earlier skill's id
"#;
    assert_eq!((ran.code, ran.stderr.as_str()), (1, expected));
}

#[tokio::test]
async fn with_jwks_only_a_card_signed_by_those_keys_is_used() {
    let dir = tempfile::tempdir().unwrap();
    let path = |name: &str| dir.path().join(name).display().to_string();
    for name in ["ours", "other"] {
        let public = run(&["card", "keygen", "--out", &path(&format!("{name}.pem"))]).await;
        std::fs::write(path(name), public.ok()).unwrap();
    }
    let server = demo_server(&["--sign-key", &path("ours.pem")]).await;
    assert!(call(&server.url, &["card", "get"]).await.field("Signatures").contains("not verified"));
    let verified = call(&server.url, &["card", "get", "--jwks", &path("ours")]).await;
    assert_eq!(verified.field("Signatures"), "the public card is verified");
    let refused = call(&server.url, &["send", "hi", "--jwks", &path("other"), "-o", "json"]).await;
    assert_eq!(refused.failure(), (1, "A2ACLI_ERR_CARD_INVALID".into()), "{refused:?}");
}
