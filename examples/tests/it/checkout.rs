//! The UCP shop, as a platform sees it.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use a2akit::prelude::{Client, ErrorKind, Message, SendMessageResponse};
use a2akit::{Binding, ClientBuilder, Timestamp, Version, new_id};
use a2akit_examples::checkout::{
    self, Action, Customer, EXTENSION, MAX_CHECKOUTS, Platforms, Shop,
};
use axum::Router;
use axum::response::Redirect;
use axum::routing::get;
use futures_util::future::join_all;
use serde_json::{Value, json};

use crate::support::{serve, soon, start};

const PROFILE: &str = include_str!("../../checkout/platform.json");

/// A shop, and a site with the profiles of good and bad platforms.
struct Market {
    shop: String,
    site: String,
    fetches: Arc<AtomicUsize>,
}

impl Market {
    async fn open() -> Self {
        let fetches = Arc::new(AtomicUsize::new(0));
        let counter = fetches.clone();
        let counted = async move || {
            counter.fetch_add(1, Ordering::SeqCst);
            PROFILE
        };
        let old = json!({ "ucp": { "version": "2026-01-11", "capabilities": [] } });
        let pages = Router::new()
            .route("/good", get(counted.clone()))
            .route("/unlisted", get(counted))
            .route("/other", get(PROFILE))
            .route("/old", get(old.to_string()))
            .route("/carts", get(PROFILE.replace("shopping.checkout", "shopping.cart")))
            .route("/html", get("<html>"))
            .route("/huge", get(PROFILE.to_owned() + &" ".repeat(70_000)))
            .route("/moved", get(Redirect::temporary("/good")));
        let site = serve(|_| pages).await;
        let listed = ["good", "other", "old", "carts", "html", "huge", "moved", "gone"];
        let platforms = Platforms::new(&listed.map(|name| format!("{site}/{name}"))).unwrap();
        let shop = serve(|host| {
            checkout::server(&format!("http://{host}"), platforms).build().unwrap().router()
        });
        Self { shop: shop.await, site, fetches }
    }

    fn platform(&self, name: &str) -> ClientBuilder {
        with_header(&format!("profile=\"{}/{name}\"", self.site))
    }

    async fn visit(&self, platform: ClientBuilder) -> Shopper {
        Shopper { client: soon(platform.connect(&self.shop)).await.unwrap(), context_id: new_id() }
    }

    async fn shopper(&self) -> Shopper {
        self.visit(self.platform("good")).await
    }
}

fn with_header(ucp_agent: &str) -> ClientBuilder {
    Client::builder().extension(EXTENSION).header("UCP-Agent", ucp_agent)
}

struct Shopper {
    client: Client,
    context_id: String,
}

impl Shopper {
    async fn send(&self, message: Message) -> a2akit::Result<SendMessageResponse> {
        soon(self.client.send(message.with_context_id(&self.context_id))).await
    }

    /// The checkout that the message is answered with.
    async fn act(&self, message: Message) -> Value {
        let SendMessageResponse::Message(reply) = self.send(message).await.unwrap() else {
            panic!("the shop made a task");
        };
        reply.parts[0].as_data().unwrap()["a2a.ucp.checkout"].clone()
    }

    async fn fill(&self, product: &str, quantity: u32) -> Value {
        self.act(add(product, quantity)).await;
        self.act(set_buyer("ada@example.com")).await
    }
}

fn action(name: &str) -> Message {
    Message::user(json!({ "action": name }))
}

fn add(product: &str, quantity: impl Into<Value>) -> Message {
    let quantity = quantity.into();
    Message::user(
        json!({ "action": "add_to_checkout", "product_id": product, "quantity": quantity }),
    )
}

fn set_buyer(email: &str) -> Message {
    Message::user(json!({ "action": "set_buyer", "buyer": { "email": email } }))
}

fn instrument(token: &str) -> Value {
    let credential = json!({ "type": "token", "token": token });
    json!({ "id": "card-1", "handler_id": "test_pay", "type": "card", "credential": credential })
}

fn complete(payment: Value) -> Message {
    action("complete_checkout").with_part(json!({ "a2a.ucp.checkout.payment": payment }))
}

fn pay() -> Message {
    complete(json!({ "instruments": [instrument("approve")] }))
}

fn codes(checkout: &Value) -> Vec<&str> {
    let messages = checkout["messages"].as_array().unwrap();
    messages.iter().map(|message| message["code"].as_str().unwrap()).collect()
}

fn http() -> reqwest::Client {
    reqwest::Client::builder().no_proxy().build().unwrap()
}

async fn page(url: &str) -> reqwest::Response {
    soon(http().get(url).send()).await.unwrap()
}

#[tokio::test]
async fn a_purchase_goes_through_on_every_binding_and_version() {
    let market = Market::open().await;
    for &version in Version::ALL {
        for &binding in Binding::ALL {
            let platform = market.platform("good").version(version).binding(binding);
            let shopper = market.visit(platform).await;
            let begun = shopper.act(add("sencha", 2)).await;
            assert_eq!(begun["status"], "incomplete", "{version} {binding}");
            assert_eq!(begun["messages"][0]["path"], "$.buyer.email");
            assert_eq!(shopper.fill("assam", 1).await["status"], "ready_for_complete");

            let paid = shopper.act(pay()).await;
            assert_eq!(paid["status"], "completed");
            assert_eq!(paid["id"], begun["id"]);
            assert_eq!(paid["totals"][1], json!({ "type": "total", "amount": 2190 }));
            let receipt = page(paid["order"]["permalink_url"].as_str().unwrap()).await;
            let wanted = "2 x Sencha, 100 g\n1 x Assam, 250 g\nTotal: 21.90 EUR\n";
            assert_eq!(receipt.text().await.unwrap(), wanted);
        }
    }
    assert_eq!(page(&format!("{}/orders/none", market.shop)).await.status(), 404);
}

#[tokio::test]
async fn the_binary_serves_a_profile_that_leads_to_its_card() {
    let market = Market::open().await;
    let (_child, url) = start(env!("CARGO_BIN_EXE_checkout"), |command, port| {
        command.arg(format!("127.0.0.1:{port}")).arg(format!("{}/good", market.site))
    })
    .await;
    // The binary tries its port before it serves there, so the first connection may be dropped.
    let profile_url = format!("{url}/.well-known/ucp");
    let response = soon(async {
        loop {
            if let Ok(response) = http().get(&profile_url).send().await {
                break response;
            }
        }
    })
    .await;
    assert_eq!(response.headers()["cache-control"], "public, max-age=300");
    let profile: Value = response.json().await.unwrap();
    let endpoint = profile["ucp"]["services"]["dev.ucp.shopping"][0]["endpoint"].as_str().unwrap();
    let client = market.platform("good").connect(endpoint).await.unwrap();
    let extension = &client.card().capabilities.extensions[0];
    assert_eq!(extension.uri, EXTENSION);
    assert_eq!(extension.params["capabilities"], profile["ucp"]["capabilities"]);
    let help = client.send("What do you sell?").await.unwrap().text();
    assert!(help.contains("sencha (6.50 EUR)"), "{help}");
}

#[tokio::test]
async fn a_part_may_be_tagged_with_type_as_in_ucps_examples() {
    let market = Market::open().await;
    let data = json!({ "action": "add_to_checkout", "product_id": "assam", "quantity": 2.0 });
    let parts = json!([{ "type": "data", "data": data }]);
    let message = json!({ "kind": "message", "role": "user", "messageId": "1", "parts": parts });
    let params = json!({ "message": message });
    let request = http()
        .post(&market.shop)
        .header("X-A2A-Extensions", EXTENSION)
        .header("UCP-Agent", format!("profile=\"{}/good\"", market.site))
        .json(&json!({ "jsonrpc": "2.0", "id": 1, "method": "message/send", "params": params }));
    let reply: Value = soon(request.send()).await.unwrap().json().await.unwrap();
    let checkout = &reply["result"]["parts"][0]["data"]["a2a.ucp.checkout"];
    assert_eq!(checkout["totals"][1]["amount"], 1780, "{reply}");
}

#[tokio::test]
async fn a_retried_message_acts_once() {
    let shopper = Market::open().await.shopper().await;
    let message = add("sencha", 1);
    let first = shopper.act(message.clone()).await;
    assert_eq!(shopper.act(message).await, first);
    assert_eq!(shopper.act(add("sencha", 1)).await["line_items"][0]["quantity"], 2);
}

#[tokio::test(flavor = "multi_thread")]
async fn payments_sent_at_once_make_one_order() {
    let shopper = Market::open().await.shopper().await;
    shopper.fill("teapot", 1).await;
    let replies = join_all((0..8).map(|_| shopper.act(pay()))).await;
    assert_eq!(replies.iter().filter(|reply| codes(reply).is_empty()).count(), 1);
    assert!(replies.iter().all(|reply| reply["order"] == replies[0]["order"]));

    // The context goes on to another checkout, and two of the three teapots are left.
    let next = shopper.act(add("teapot", 2)).await;
    assert_eq!(next["status"], "incomplete");
    assert_ne!(next["id"], replies[0]["id"]);
}

#[tokio::test]
async fn stock_is_checked_on_adding_and_again_on_paying() {
    let market = Market::open().await;
    let slow = market.shopper().await;
    let quick = market.shopper().await;
    slow.fill("teapot", 2).await;
    assert_eq!(codes(&slow.act(add("teapot", 2)).await), ["out_of_stock"]);
    assert_eq!(codes(&slow.act(add("coffee", 1)).await), ["item_unavailable"]);
    quick.fill("teapot", 2).await;
    assert_eq!(quick.act(pay()).await["status"], "completed");
    let late = slow.act(pay()).await;
    assert_eq!(late["messages"][0]["content"], "teapot: 2 wanted, but 1 in stock.");
    assert_eq!(late.get("order"), None);
}

#[tokio::test]
async fn a_failed_payment_can_be_tried_again_and_its_token_is_not_shown() {
    let shopper = Market::open().await.shopper().await;
    shopper.act(add("assam", 1)).await;
    assert_eq!(codes(&shopper.act(pay()).await), ["not_ready", "missing"]);
    shopper.act(set_buyer("ada@example.com")).await;

    let mut foreign = instrument("approve");
    foreign["handler_id"] = "another".into();
    let undecided = json!({ "instruments": [instrument("approve"), instrument("secret")] });
    for payment in [instrument("secret"), foreign, undecided, json!({ "instruments": [] })] {
        let checkout = shopper.act(complete(payment)).await;
        assert_eq!(codes(&checkout), ["payment_failed"]);
        assert!(!checkout.to_string().contains("secret"));
    }
    let mut selected = instrument("approve");
    selected["selected"] = true.into();
    let payment = json!({ "instruments": [instrument("secret"), selected] });
    assert_eq!(shopper.act(complete(payment)).await["status"], "completed");
    assert!(shopper.client.list_tasks(Default::default()).await.unwrap().tasks.is_empty());
}

#[tokio::test]
async fn an_emptied_or_canceled_checkout_cannot_be_paid() {
    let shopper = Market::open().await.shopper().await;
    shopper.fill("assam", 1).await;
    let remove = Message::user(json!({ "action": "remove_from_checkout", "product_id": "assam" }));
    assert_eq!(shopper.act(remove).await["line_items"], json!([]));
    assert_eq!(codes(&shopper.act(pay()).await), ["not_ready", "missing"]);
    shopper.act(add("assam", 1)).await;
    shopper.act(action("cancel_checkout")).await;
    let refused = shopper.act(pay()).await;
    assert_eq!(refused["status"], "canceled");
    assert_eq!(codes(&refused), ["checkout_ended"]);
}

#[tokio::test]
async fn a_checkout_belongs_to_one_platform_and_context() {
    let market = Market::open().await;
    let owner = market.shopper().await;
    owner.fill("assam", 1).await;
    let mut rival = market.visit(market.platform("other")).await;
    rival.context_id = owner.context_id.clone();
    for stranger in [rival, market.shopper().await] {
        assert_eq!(codes(&stranger.act(action("get_checkout")).await), ["not_found"]);
    }
    assert_eq!(owner.act(action("get_checkout")).await["status"], "ready_for_complete");
}

#[tokio::test]
async fn bad_input_is_refused_with_its_field() {
    let shopper = Market::open().await.shopper().await;
    let cases = [
        (add("assam", 0), "[0].data.quantity"),
        (add("assam", 1.5), "[0].data.quantity"),
        (add("assam", u64::MAX), "[0].data.quantity"),
        (add("assam", "two"), "[0].data.quantity"),
        (action("add_to_checkout"), "[0].data.product_id"),
        (action("haggle"), "[0].data.action"),
        (set_buyer("ada"), "[0].data.buyer.email"),
        (set_buyer(&"a@b".repeat(100)), "[0].data.buyer.email"),
        (complete(json!(7)), "[1].data.a2a.ucp.checkout.payment"),
        (action("complete_checkout"), ""),
        (action("get_checkout").with_part(json!({ "action": "cancel_checkout" })), ""),
    ];
    for (message, field) in cases {
        let error = shopper.send(message).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidParams, "{error}");
        assert!(error.message().starts_with(&format!("message.parts{field}: ")), "{error}");
    }
}

#[tokio::test]
async fn a_bad_platform_is_refused_with_ucps_code() {
    let market = Market::open().await;
    let cases = [
        (Client::builder().extension(EXTENSION), "invalid_profile_url"),
        (with_header(&format!("profile={}/good", market.site)), "invalid_profile_url"),
        (market.platform("unlisted"), "invalid_profile_url"),
        (market.platform("gone"), "profile_unreachable"),
        (market.platform("moved"), "profile_unreachable"),
        (market.platform("html"), "profile_malformed"),
        (market.platform("huge"), "profile_malformed"),
        (market.platform("old"), "version_unsupported"),
        (Client::builder(), "EXTENSION_SUPPORT_REQUIRED"),
    ];
    for (platform, code) in cases {
        let error = market.visit(platform).await.send(add("assam", 1)).await.unwrap_err();
        assert!(error.to_string().contains(code), "wanted {code}, got {error}");
    }
    assert_eq!(market.fetches.load(Ordering::SeqCst), 0);

    let refused = market.visit(market.platform("carts")).await.act(add("assam", 1)).await;
    assert_eq!(refused["ucp"]["status"], "error");
    assert_eq!(codes(&refused), ["capabilities_incompatible"]);

    let error = Platforms::new(&["http://platform.example/profile".into()]).unwrap_err();
    assert!(error.to_string().contains("must be HTTPS"), "{error}");
}

#[tokio::test]
async fn a_profile_is_found_among_other_members_and_fetched_once() {
    let market = Market::open().await;
    let header = format!(r#"a=1, profile="{}/good";v=2, b="\", profile=""#, market.site);
    let shopper = market.visit(with_header(&header)).await;
    join_all((0..4).map(|_| shopper.act(add("assam", 1)))).await;
    assert_eq!(shopper.act(action("get_checkout")).await["line_items"][0]["quantity"], 4);
    assert_eq!(market.fetches.load(Ordering::SeqCst), 1);
}

#[test]
fn a_full_shop_has_room_again_when_checkouts_expire() {
    let shop = Shop::new("https://shop.example");
    let act = |number: usize, action, hour: i64| {
        let customer = Customer { platform: "one".into(), context_id: number.to_string() };
        shop.act(customer, action, Timestamp::from_unix(hour * 3600, 0).unwrap())
    };
    let add = || Action::Add { product_id: "assam".into(), quantity: 1 };
    for number in 0..MAX_CHECKOUTS {
        act(number, add(), 0);
    }
    assert_eq!(codes(&act(MAX_CHECKOUTS, add(), 5)), ["shop_full"]);
    assert_eq!(act(0, Action::Get, 5)["status"], "incomplete");
    assert_eq!(codes(&act(0, Action::Get, 6)), ["not_found"]);
    assert_eq!(act(MAX_CHECKOUTS, add(), 6)["status"], "incomplete");
}
