//! The reference agent, as a newcomer meets it.

use a2akit::{Binding, Client, Version};

use crate::support::{a2akit, demo_server};

#[tokio::test]
async fn the_command_that_it_suggests_works() {
    let mut server = demo_server(&[]).await;
    let hint = server.stdout.next_line().await.unwrap().unwrap();
    let (_, args) = hint.split_once("a2akit ").unwrap();
    let output = a2akit(&args.split(' ').collect::<Vec<_>>()).output().await.unwrap();
    assert!(output.status.success());
    assert_eq!(String::from_utf8_lossy(&output.stdout), "hello\n");
    assert!(server.child.try_wait().unwrap().is_none());
}

#[tokio::test]
async fn one_port_serves_every_binding_and_version() {
    let server = demo_server(&[]).await;
    for &version in Version::ALL {
        for &binding in Binding::ALL {
            let client = Client::builder().binding(binding).version(version);
            let client = client.connect(&server.url).await.unwrap();
            assert_eq!(client.send("hi").await.unwrap().text(), "hi", "{binding} {version}");
            let streamed = client.stream("stream:2").await.unwrap().finish().await.unwrap();
            assert_eq!(streamed.text(), format!("{:031}\n{:031}\n", 0, 1), "{binding} {version}");
        }
    }
}
