//! Methods that an agent adds, on the JSON wires.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use a2akit::auth::Secrets;
use a2akit::prelude::*;
use a2akit::{
    A2aService, Binding, CallContext, Caller, CallerLimits, Error, ExecutorError, GetTaskRequest,
    Limits, Metadata, MethodCall, Operation, Running, TenantMap, Version,
};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::support::{Wire, card, kind, script, serve, soon, task};

const SUMS: &str = "https://a.test/ext/sums/v1";

#[derive(Deserialize)]
struct Sum {
    terms: Vec<i64>,
}

async fn add(sum: Sum, _: MethodCall) -> Result<i64> {
    Ok(sum.terms.iter().sum())
}

async fn who(params: Metadata, call: MethodCall) -> Result<Value> {
    Ok(json!([call.context().tenant, call.caller().subject, params]))
}

fn agent() -> Agent {
    Agent::new(card(), script).method(SUMS, "sums/add", add).method(SUMS, "Who", who)
}

fn json_wires() -> impl Iterator<Item = Wire> {
    Wire::all().filter(|wire| wire.binding != Binding::Grpc).inspect(|wire| println!("on {wire:?}"))
}

async fn call(client: &Client, method: &str, params: Value) -> a2akit::Result<Value> {
    soon(client.call_method(SUMS, method, params)).await
}

/// Each token is its caller's name, and grants the scopes that it lists with `+`.
fn tokens(names: &[&str]) -> Secrets {
    names.iter().fold(Secrets::bearer(), |secrets, name| {
        let mut caller = Caller::new(*name);
        caller.scopes = name.split('+').map(Into::into).collect();
        secrets.allow(name, caller)
    })
}

async fn client_of(token: &str, wire: Wire, url: &str) -> Client {
    wire.builder().bearer(token).retries(0).connect(url).await.unwrap()
}

#[tokio::test]
async fn a_method_is_called_with_typed_params_and_its_extension_is_in_the_card() {
    let server = serve(Server::host(agent())).await;
    for wire in Wire::all() {
        let client = wire.client(&server).await;
        let listed = Vec::from_iter(client.card().capabilities.extensions.iter().map(|it| &it.uri));
        assert_eq!(listed, [SUMS]);
        let sum = client.call_method::<i64>(SUMS, "sums/add", json!({"terms": [1, 2]})).await;
        match wire.binding {
            Binding::Grpc => assert_eq!(kind(sum), ErrorKind::UnsupportedOperation),
            _ => assert_eq!(sum.unwrap(), 3),
        }
    }
}

#[tokio::test]
async fn mistakes_are_named() {
    let server = serve(Server::host(agent())).await;
    for wire in json_wires() {
        let client = wire.client(&server).await;
        let error = call(&client, "sums/add", json!({"terms": [1, "2"]})).await.unwrap_err();
        assert_eq!((error.kind(), error.field()), (ErrorKind::InvalidParams, Some("terms[1]")));
        let deep = (0..40).fold(json!(0), |inner, _| json!([inner]));
        for (params, cause) in [
            (Value::Null, "missing field `terms`"),
            (json!([1]), "must be an object"),
            (json!({"tenant": "other"}), "reserved"),
            (json!({"deep": deep}), "nests deeper"),
        ] {
            let error = call(&client, "sums/add", params).await.unwrap_err();
            assert_eq!(error.kind(), ErrorKind::InvalidParams);
            assert!(error.message().contains(cause), "{error}");
        }
        assert_eq!(
            kind(call(&client, "sums/\"nope\"", json!({})).await),
            ErrorKind::MethodNotFound
        );
        let error = client.call_method::<Value>("urn:other", "Who", ()).await.unwrap_err();
        assert!(error.kind() == ErrorKind::MethodNotFound && error.message().contains(SUMS));
        let misread = client.call_method::<bool>(SUMS, "Who", ()).await;
        assert_eq!(kind(misread), ErrorKind::InvalidAgentResponse);
    }
}

#[tokio::test]
async fn only_a_refusal_reaches_the_caller_and_nothing_is_run_twice() {
    let runs = Arc::new(AtomicUsize::new(0));
    let counter = runs.clone();
    let fail = async move |params: Metadata, _| -> Result<()> {
        counter.fetch_add(1, Ordering::Relaxed);
        match params["how"].as_str() {
            Some("refuse") => {
                Err(ExecutorError::refuse(Error::new(ErrorKind::Unavailable, "try later")))
            }
            Some("panic") => panic!("a secret"),
            Some("hang") => std::future::pending().await,
            _ => Err(Error::new(ErrorKind::Unauthenticated, "a secret").into()),
        }
    };
    let agent = agent().method(SUMS, "fail", fail).timeout(Some(Duration::from_millis(50)));
    let server = serve(Server::host(agent)).await;
    for wire in json_wires() {
        let client = wire.client(&server).await;
        for (how, kind, message) in [
            ("refuse", ErrorKind::Unavailable, "try later"),
            ("panic", ErrorKind::Internal, "fail failed"),
            ("other", ErrorKind::Internal, "fail failed"),
            ("hang", ErrorKind::Timeout, "fail ran for longer than 50ms"),
        ] {
            let error = call(&client, "fail", json!({"how": how})).await.unwrap_err();
            assert_eq!((error.kind(), error.message()), (kind, message));
            assert_eq!(runs.swap(0, Ordering::Relaxed), 1, "{how}");
        }
    }
}

#[tokio::test]
async fn a_method_has_its_tenant_and_caller_and_sees_only_the_callers_tasks() {
    let text_of = async |request: GetTaskRequest, call: MethodCall| {
        let task = call.engine().get_task(call.context().clone(), request).await;
        Ok(task.map_err(ExecutorError::refuse)?.value.text())
    };
    let tenants = TenantMap::new();
    let acme = agent().method(SUMS, "text", text_of).authenticator(tokens(&["ann", "bob"]));
    tenants.insert("acme", acme).unwrap();
    tenants.insert("plain", Agent::new(card(), script)).unwrap();
    let server = serve(Server::host(tenants)).await;
    let url = format!("{}/acme", server.url());
    for wire in json_wires() {
        let ann = client_of("ann", wire, &url).await;
        let seen = call(&ann, "Who", json!({"a": 1})).await.unwrap();
        assert_eq!(seen, json!(["acme", "ann", {"a": 1}]));
        let stranger = client_of("eve", wire, &url).await;
        assert_eq!(kind(call(&stranger, "Who", json!({})).await), ErrorKind::Unauthenticated);
        let plain = client_of("ann", wire, &format!("{}/plain", server.url())).await;
        assert_eq!(kind(call(&plain, "Who", json!({})).await), ErrorKind::MethodNotFound);

        let id = json!({"id": task(ann.send("mine").await).id});
        assert_eq!(call(&ann, "text", id.clone()).await.unwrap(), "mine");
        let bob = client_of("bob", wire, &url).await;
        assert_eq!(kind(call(&bob, "text", id).await), ErrorKind::TaskNotFound);
    }
}

/// Grants the scopes that the token lists, and declares nothing in the card.
struct Undeclared;

#[async_trait]
impl a2akit::Authenticator for Undeclared {
    async fn authenticate(&self, context: &CallContext) -> a2akit::Result<Caller> {
        let mut caller = Caller::new("ann");
        caller.scopes = context.bearer_token().unwrap().split('+').map(Into::into).collect();
        Ok(caller)
    }
}

#[tokio::test]
async fn a_method_needs_the_scopes_of_every_operation_of_all_methods_and_its_own() {
    let agent = agent()
        .authenticator(Undeclared)
        .require_scopes(Operation::ALL, ["all"])
        .require_scopes(&[Operation::Extension], ["methods"])
        .method_scopes("sums/add", ["add"]);
    let server = serve(Server::host(agent)).await;
    for wire in json_wires() {
        for (token, method, missing) in [
            ("all+methods+add", "sums/add", None),
            ("all+methods", "Who", None),
            ("all+methods", "sums/add", Some("\"add\"")),
            ("all+add", "sums/add", Some("\"methods\"")),
            ("methods+add", "sums/add", Some("\"all\"")),
        ] {
            let client = client_of(token, wire, server.url()).await;
            match (call(&client, method, json!({"terms": []})).await, missing) {
                (Ok(_), None) => {}
                (Err(error), Some(scope)) => {
                    assert_eq!(error.kind(), ErrorKind::PermissionDenied);
                    assert!(error.message().contains(scope), "{error}");
                }
                (outcome, _) => panic!("{token} calling {method}: {outcome:?}"),
            }
        }
    }
}

#[tokio::test]
async fn a_method_is_held_to_the_size_and_rate_limits() {
    let mut limits = Limits::default();
    limits.request_bytes = 1000;
    let mut rate = CallerLimits::default();
    rate.requests_per_second = Some(1);
    for wire in json_wires() {
        let server = serve(Server::host(agent().caller_limits(rate)).limits(limits)).await;
        let client = client_of("ann", wire, server.url()).await;
        let large = json!({"text": "a".repeat(1000)});
        assert_eq!(kind(call(&client, "Who", large).await), ErrorKind::TooLarge);
        let refusal = soon(async {
            loop {
                if let Err(error) = call(&client, "Who", json!({})).await {
                    return error;
                }
            }
        });
        assert_eq!(refusal.await.kind(), ErrorKind::RateLimited);
    }
}

#[cfg(feature = "metrics")]
#[tokio::test]
async fn a_method_passes_the_middleware() {
    let metrics = a2akit::telemetry::Metrics::default();
    let counting = metrics.clone();
    let server = serve(Server::host(agent()).wrap(move |service| counting.wrap(service))).await;
    call(&Client::connect(server.url()).await.unwrap(), "Who", json!({})).await.unwrap();
    let line =
        r#"a2a_calls_total{tenant="",operation="Extension",binding="JSONRPC",outcome="OK"} 1"#;
    assert!(metrics.render().contains(line), "{}", metrics.render());
}

#[tokio::test]
async fn a_gateway_passes_a_method_on() {
    let agent = serve(Server::host(agent())).await;
    let service = Client::connect(agent.url()).await.unwrap().service();
    let gateway = serve(Server::for_service(service)).await;
    for wire in json_wires() {
        let sum = call(&wire.client(&gateway).await, "sums/add", json!({"terms": [4, 5]})).await;
        assert_eq!(sum.unwrap(), 9);
    }
}

async fn post(server: &Running, path: &str, header: &str, body: Value) -> Value {
    let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
    let request = http.post(format!("{}{path}", server.url())).header(header, SUMS);
    let response = soon(request.body(body.to_string()).send()).await.unwrap();
    serde_json::from_slice(&response.bytes().await.unwrap()).unwrap()
}

#[tokio::test]
async fn the_wire_forms_are_those_of_the_manual() {
    let params = json!({"terms": [1, 2]});
    let rpc = json!({"jsonrpc": "2.0", "id": 1, "method": "sums/add", "params": params});
    for (version, header, prefix) in
        [(Version::V1_0, "a2a-extensions", ""), (Version::V0_3, "x-a2a-extensions", "/v1")]
    {
        let mut settings = a2akit::Settings::default();
        settings.versions.served = vec![version];
        let server = serve(Server::host(agent()).settings(settings)).await;
        assert_eq!(post(&server, "/", header, rpc.clone()).await["result"], 3);
        let path = format!("{prefix}/extension:sums/add");
        assert_eq!(post(&server, &path, header, params.clone()).await, 3);
        assert_eq!(post(&server, "/", "x-other", rpc.clone()).await["error"]["code"], -32601);
        let refused = post(&server, &path, "x-other", params.clone()).await;
        assert_eq!(refused["error"]["details"][0]["reason"], "METHOD_NOT_FOUND");
    }
}

#[tokio::test]
async fn an_agent_with_a_method_that_cannot_be_called_is_not_served() {
    let guarded = || agent().authenticator(Undeclared);
    for (agent, cause) in [
        (agent().method(SUMS, "tasks/get", add), "protocol's own"),
        (agent().method(SUMS, "GetTask", add), "protocol's own"),
        (agent().method(SUMS, "two words", add), "only letters"),
        (agent().method(SUMS, "", add), "start with a letter"),
        (agent().method("a, b", "add", add), "no space or comma"),
        (guarded().method_scopes("sums/ad", ["add"]), "\"sums/ad\", which it does not have"),
        (agent().method_scopes("sums/add", ["add"]), "no authenticator"),
    ] {
        let error = Server::host(agent).build().unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}
