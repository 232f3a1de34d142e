//! What the servers of the benchmark share: the behaviours, and how they listen.

use std::time::Duration;

use axum::serve::ListenerExt;
use tokio::net::TcpListener;

/// The behaviours of `a2akit demo-server` that the benchmark uses.
pub enum Behaviour {
    Echo,
    Stream(usize),
    Sleep(Duration),
}

impl Behaviour {
    pub fn pick(text: &str) -> Self {
        let number = |prefix| text.strip_prefix(prefix)?.parse::<usize>().ok();
        let sleep = || number("sleep:").map(|it| Self::Sleep(Duration::from_millis(it as u64)));
        number("stream:").map(Self::Stream).or_else(sleep).unwrap_or(Self::Echo)
    }
}

pub fn chunk(index: usize) -> String {
    format!("{index:031}\n")
}

/// Binds a free loopback port, and prints its URL for the runner.
pub async fn listen() -> std::io::Result<TcpListener> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    println!("http://{}", listener.local_addr()?);
    Ok(listener)
}

pub async fn serve_axum(router: axum::Router) -> anyhow::Result<()> {
    let listener = listen().await?.tap_io(|socket| _ = socket.set_nodelay(true));
    Ok(axum::serve(listener, router).await?)
}
