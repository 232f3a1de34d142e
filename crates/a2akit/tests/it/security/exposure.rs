//! TLS, client certificates, CORS and forwarded headers.

use std::path::PathBuf;

use a2akit::auth::{ClientCertificates, Keyring};
use a2akit::prelude::*;
use a2akit::tls;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};

use super::{caller_of, card_url, http, json_of, kind, scripted, who_am_i};
use crate::support::{on_every_wire, serve};

struct Authority {
    issuer: CertifiedIssuer<'static, KeyPair>,
    folder: tempfile::TempDir,
}

impl Authority {
    fn new() -> Self {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        let issuer = CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap();
        Self { issuer, folder: tempfile::tempdir().unwrap() }
    }

    /// As an editor on Windows saves it.
    fn save(&self, name: &str, pem: String) -> PathBuf {
        let file = self.folder.path().join(name);
        std::fs::write(&file, format!("\u{feff}{}", pem.replace('\n', "\r\n"))).unwrap();
        file
    }

    fn file(&self) -> PathBuf {
        self.save("ca.pem", self.issuer.pem())
    }

    fn issue(&self, common_name: &str, names: &[&str]) -> (PathBuf, PathBuf) {
        let key = KeyPair::generate().unwrap();
        let names = Vec::from_iter(names.iter().map(ToString::to_string));
        let mut params = CertificateParams::new(names).unwrap();
        params.distinguished_name.push(DnType::CommonName, common_name);
        let chain = params.signed_by(&key, &self.issuer).unwrap().pem();
        (
            self.save(common_name, chain),
            self.save(&format!("{common_name}.key"), key.serialize_pem()),
        )
    }
}

#[tokio::test]
async fn an_added_route_is_served_over_tls_alone() {
    let ca = Authority::new();
    let (chain, key) = ca.issue("server", &["127.0.0.1"]);
    let routes = axum::Router::new().route("/page", axum::routing::get("mine"));
    let server = Server::host(who_am_i()).tls(tls::server(&chain, &key, None).unwrap());
    let server = serve(server.routes(|_| routes)).await;
    let trusting = tls::client(Some(&ca.file()), None).unwrap();
    let https = reqwest::Client::builder().no_proxy().tls_backend_preconfigured(trusting);
    let page = https.build().unwrap().get(format!("{}/page", server.url())).send().await;
    assert_eq!(page.unwrap().text().await.unwrap(), "mine");
    assert!(http().get(format!("http://{}/page", server.address())).send().await.is_err());
}

#[tokio::test]
async fn a_handshake_that_never_comes_is_not_waited_for() {
    let ca = Authority::new();
    let (chain, key) = ca.issue("server", &["127.0.0.1"]);
    let mut limits = a2akit::Limits::default();
    limits.header_timeout = std::time::Duration::from_millis(100);
    let server = Server::host(who_am_i()).tls(tls::server(&chain, &key, None).unwrap());
    let server = serve(server.limits(limits)).await;
    let mut silent = tokio::net::TcpStream::connect(server.address()).await.unwrap();
    assert_eq!(crate::sockets::until_closed(&mut silent).await, b"");
}

#[tokio::test]
async fn one_tls_port_serves_every_wire_and_knows_its_callers() {
    let (ca, stranger) = (Authority::new(), Authority::new());
    let (chain, key) = ca.issue("server", &["127.0.0.1"]);
    let config = tls::server(&chain, &key, Some(&ca.file())).unwrap();
    let known = ClientCertificates::new().allow("alice", ["read"]).allow("bob.test", ["write"]);
    let server = serve(Server::host(who_am_i().authenticator(known)).tls(config)).await;
    assert!(server.url().starts_with("https://"));
    let showing = |(chain, key): (PathBuf, PathBuf)| {
        tls::client(Some(&ca.file()), Some((&chain, &key))).unwrap()
    };
    on_every_wire(async |wire| {
        let connect = |config| wire.builder().retries(0).tls(config).connect(server.url());
        let callers = [
            (ca.issue("alice", &[]), "alice read"),
            (ca.issue("b", &["bob.test"]), "bob.test write"),
        ];
        for (identity, expected) in callers {
            let builder = wire.builder().tls(showing(identity)).keyring(Keyring::new());
            let caller = caller_of(&builder.connect(server.url()).await.unwrap()).await.unwrap();
            assert_eq!(format!("{} {}", caller.subject, caller.scopes[0]), expected);
        }
        for config in [tls::client(Some(&ca.file()), None).unwrap(), showing(ca.issue("eve", &[]))]
        {
            let client = connect(config).await.expect("the card is public");
            assert_eq!(kind(caller_of(&client).await), Some(ErrorKind::Unauthenticated));
        }
        // With the platform's roots it is the certificate that fails, so TLS was spoken.
        let card =
            connect(tls::client(Some(&ca.file()), None).unwrap()).await.unwrap().card().clone();
        let error =
            wire.builder().retries(0).with_card(card).unwrap().send("hi").await.unwrap_err();
        assert!(error.message().contains("certificate"), "{error}");
        assert!(connect(showing(stranger.issue("alice", &[]))).await.is_err());
        assert!(connect(tls::client(Some(&stranger.file()), None).unwrap()).await.is_err());
    })
    .await;
    assert!(http().get(card_url(&server).replace("https", "http")).send().await.is_err());
}

#[test]
fn a_wrong_pem_file_is_named() {
    let ca = Authority::new();
    let ((chain, key), (_, other)) = (ca.issue("one", &[]), ca.issue("two", &[]));
    let cases = [
        (&key, &key, "one.key: holds no certificate"),
        (&chain, &chain, "one: holds no unencrypted"),
        (&chain, &other, "two.key: cannot be used with"),
    ];
    for (chain, key, expected) in cases {
        let error = tls::server(chain, key, None).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[tokio::test]
async fn only_the_origins_asked_for_may_call_from_a_page() {
    let open = serve(Server::host(scripted(&[])).cors("https://App.test:443/")).await;
    let closed = serve(Server::host(scripted(&[]))).await;
    for (server, origin, allowed) in [
        (&open, "https://app.test", true),
        (&open, "https://other.test", false),
        (&closed, "https://app.test", false),
    ] {
        for path in ["/", "/message:send"] {
            let url = format!("{}{path}", server.url());
            let preflight = (http().request(http::Method::OPTIONS, &url).header("origin", origin))
                .header("access-control-request-method", "POST")
                .header("access-control-request-headers", "authorization,a2a-version");
            for request in [preflight, http().post(&url).header("origin", origin)] {
                let response = request.send().await.unwrap();
                let granted = response.headers().get("access-control-allow-origin");
                assert_eq!(granted.is_some_and(|it| it == origin), allowed, "{origin} {path}");
            }
        }
    }
    assert!(Server::host(scripted(&[])).cors("app.test").build().is_err());
}

#[tokio::test]
async fn forwarded_headers_count_only_from_a_trusted_proxy() {
    for (range, believed) in [("127.0.0.1/32", true), ("10.0.0.0/8", false)] {
        let server =
            serve(Server::host(scripted(&[])).trusted_proxies([range.parse().unwrap()])).await;
        let request = http().get(card_url(&server)).header("x-forwarded-proto", "https");
        let card = json_of(request.header("x-forwarded-host", "forged.test, agent.test")).await;
        let expected = if believed { "https://agent.test" } else { server.url() };
        assert_eq!(card["supportedInterfaces"][0]["url"], format!("{expected}/"));
    }
}
