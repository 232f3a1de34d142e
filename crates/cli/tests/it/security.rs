//! The security flags of servers, and the commands for signed cards.

use std::path::Path;
use std::process::Output;

use a2akit::{Client, ErrorKind};
use serde_json::Value;

use crate::run::call;
use crate::support::{Served, a2akit, demo_server};

async fn run_in(folder: &Path, line: &str) -> Output {
    a2akit(&Vec::from_iter(line.split(' '))).current_dir(folder).output().await.unwrap()
}

fn as_windows_saves(text: &[u8]) -> String {
    format!("\u{feff}{}", String::from_utf8_lossy(text).replace('\n', "\r\n"))
}

#[tokio::test]
async fn secrets_come_from_flags_files_and_the_environment() {
    let folder = tempfile::tempdir().unwrap();
    let entries = as_windows_saves(b"ZmlsZQ===ann use\n\n# No scopes.\n weak = bo \n");
    std::fs::write(folder.path().join("tokens"), entries).unwrap();
    let line = "demo-server --listen 127.0.0.1:0 --bearer-file tokens --bearer-env TOKENS --require-scope use";
    let mut command = a2akit(&Vec::from_iter(line.split(' ')));
    command.args(["--bearer", "flag=cy use", "--api-key", "key=di use"]);
    command.env("TOKENS", "one=ed use,two=flo use").current_dir(folder.path());
    let server = Served::start(command).await;
    let cases = [
        ("authorization", "Bearer ZmlsZQ==", None),
        ("authorization", "Bearer flag", None),
        ("authorization", "Bearer two", None),
        ("x-api-key", "key", None),
        ("authorization", "Bearer weak", Some(ErrorKind::PermissionDenied)),
        ("authorization", "Bearer key", Some(ErrorKind::Unauthenticated)),
    ];
    for (name, value, expected) in cases {
        let client = Client::builder().header(name, value).connect(&server.url).await.unwrap();
        assert_eq!(client.send("hi").await.err().map(|error| error.kind()), expected, "{value}");
    }
}

#[tokio::test]
async fn a_setting_that_would_guard_nothing_stops_the_server() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("empty"), "# none\n").unwrap();
    let cases = [
        ("--bearer s3cret", "expected SECRET=SUBJECT"),
        ("--bearer s3cret=a --bearer s3cret=b", "given twice"),
        ("--bearer-file empty", "empty holds no"),
        ("--bearer-env A2AKIT_NO_SUCH_VARIABLE", "is not set"),
        ("--jwt-issuer http://127.0.0.1:1", "needs jwt-audience"),
        ("--jwt-audience agent", "need jwt-issuer"),
        ("--caller-header x-user", "need each other"),
        ("--require-scope use", "no authenticator"),
        ("--client-ca empty", "TLS needs"),
        ("--sign-key empty", "cannot use empty"),
    ];
    for (flags, cause) in cases {
        let output =
            run_in(folder.path(), &format!("demo-server --listen 127.0.0.1:0 {flags}")).await;
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(
            !output.status.success() && said.contains(cause) && !said.contains("s3cret"),
            "{said}"
        );
    }
}

#[tokio::test]
async fn a_card_is_signed_served_and_verified() {
    let folder = tempfile::tempdir().unwrap();
    let at = |name: &str| folder.path().join(name);
    let run = async |line: &str| run_in(folder.path(), line).await;
    for (name, algorithm) in [("ours", "ES256"), ("other", "eddsa")] {
        let jwks = run(&format!("card keygen --alg {algorithm} --out {name}.pem")).await.stdout;
        std::fs::write(at(&format!("{name}.json")), as_windows_saves(&jwks)).unwrap();
    }
    let key = std::fs::read(at("ours.pem")).unwrap();
    assert!(!run("card keygen --out ours.pem").await.status.success());
    assert_eq!(std::fs::read(at("ours.pem")).unwrap(), key);
    std::fs::write(at("ours.pem"), as_windows_saves(&key)).unwrap();

    std::fs::write(at("plain"), as_windows_saves(br#"{"name": "A", "url": "https://a.test/"}"#))
        .unwrap();
    let signed = run("card sign plain --key ours.pem").await.stdout;
    std::fs::write(at("signed"), as_windows_saves(&signed)).unwrap();
    let mut altered: Value = serde_json::from_slice(&signed).unwrap();
    altered["url"] = "https://b.test/".into();
    std::fs::write(at("altered"), altered.to_string()).unwrap();

    let server = demo_server(&["--sign-key", at("ours.pem").to_str().unwrap()]).await;
    let cases = [
        ("signed", "ours", 0),
        (&server.url, "ours", 0),
        ("signed", "other", 1),
        (&server.url, "other", 1),
        ("altered", "ours", 1),
        ("plain", "ours", 1),
    ];
    for (card, keys, code) in cases {
        let output = run(&format!("card verify -a {card} --jwks {keys}.json")).await;
        assert_eq!(output.status.code(), Some(code), "{card} {keys}: {output:?}");
    }
}

#[tokio::test]
async fn an_unknown_certificate_is_taken_only_with_insecure_and_a_warning() {
    let folder = tempfile::tempdir().unwrap();
    let tls = rcgen::generate_simple_self_signed(["other.example".into()]).unwrap();
    std::fs::write(folder.path().join("cert"), tls.cert.pem()).unwrap();
    std::fs::write(folder.path().join("key"), tls.signing_key.serialize_pem()).unwrap();
    let line = "demo-server --listen 127.0.0.1:0 --tls-cert cert --tls-key key";
    let mut command = a2akit(&Vec::from_iter(line.split(' ')));
    command.current_dir(folder.path());
    let server = Served::start(command).await;
    for args in [
        &["send", "--text", "hi", "--transport", "jsonrpc"][..],
        &["send", "--text", "hi", "--transport", "grpc"],
        &["conformance", "--no-tasks"],
    ] {
        let refused = call(&server.url, args).await;
        assert!(refused.code != 0 && refused.stderr.contains("certificate"), "{refused:#?}");
        let taken = call(&server.url, &[args, &["--insecure"]].concat()).await;
        assert!(taken.code == 0 && taken.stderr.contains("--insecure"), "{taken:#?}");
    }
}
