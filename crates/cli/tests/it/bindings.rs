//! `--transport` on the serving commands, and the card that the banner names.

use a2akit::{AgentCard, AgentInterface, Binding, Client, Version};

use crate::run::{run, serve};
use crate::support::{Served, a2akit, demo_server};

fn listed(card: &AgentCard) -> Vec<Binding> {
    let newest = card.supported_interfaces.iter().filter(|it| it.version() == Some(Version::V1_0));
    newest.filter_map(AgentInterface::binding).collect()
}

/// The card's URL on the banner's third line.
async fn adk_url(server: &mut Served) -> String {
    server.stdout.next_line().await.unwrap();
    let line = server.stdout.next_line().await.unwrap().unwrap();
    line.strip_prefix("For Google ADK: ").expect(&line).into()
}

#[tokio::test]
async fn only_the_chosen_bindings_are_listed_and_served() {
    for (flag, chosen) in
        [("rest", &[Binding::Rest][..]), ("grpc,jsonrpc", &[Binding::JsonRpc, Binding::Grpc])]
    {
        let server = serve(&["--exec", "cat", "--transport", flag]).await;
        let mut card = Client::connect(&server.url).await.unwrap().card().clone();
        assert_eq!(listed(&card), chosen);
        for &binding in Binding::ALL {
            card.supported_interfaces =
                vec![AgentInterface::new(&server.url, binding, Version::V1_0)];
            let client = Client::builder().retries(0).with_card(card.clone()).unwrap();
            assert_eq!(client.send("hi").await.is_ok(), chosen.contains(&binding), "{binding}");
        }
    }
}

#[tokio::test]
async fn the_banner_names_a_card_with_no_grpc() {
    let mut server = demo_server(&[]).await;
    let client = Client::connect(&adk_url(&mut server).await).await.unwrap();
    assert_eq!(listed(client.card()), [Binding::JsonRpc, Binding::Rest]);
    assert_eq!(client.send("hi").await.unwrap().text(), "hi");

    let mut server = demo_server(&["--public-url", "https://a.test/"]).await;
    assert_eq!(adk_url(&mut server).await, "https://a.test/.well-known/agent.json");
}

#[tokio::test]
async fn the_config_file_chooses_bindings() {
    let dir = tempfile::tempdir().unwrap();
    let file = dir.path().join("agents.toml");
    let text = "listen = '127.0.0.1:0'\ntransport = ['rest', 'grpc']\n[agents.a]\nexec = 'cat'";
    std::fs::write(&file, text).unwrap();
    let mut server = Served::start(a2akit(&["serve", "--config", file.to_str().unwrap()])).await;
    let client = Client::connect(&format!("{}/a", server.url)).await.unwrap();
    assert_eq!(listed(client.card()), [Binding::Rest, Binding::Grpc]);
    let client = Client::connect(&adk_url(&mut server).await.replace("NAME", "a")).await.unwrap();
    assert_eq!(listed(client.card()), [Binding::Rest]);
}

#[tokio::test]
async fn a_binding_that_cannot_be_served_is_a_usage_error() {
    for (flags, cause) in [
        (&["--transport", "soap"][..], "use jsonrpc, rest or grpc"),
        (&["--transport", "rest", "--agentcore"], "must list jsonrpc"),
    ] {
        let ran = run(&[&["demo-server", "--listen", "127.0.0.1:0"], flags].concat()).await;
        assert!(ran.code == 2 && ran.stderr.contains(cause), "{ran:?}");
    }
}
