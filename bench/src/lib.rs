//! What the servers of the benchmark share: the behaviours, and how they listen.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use axum::serve::ListenerExt;
use futures::stream::{self, Stream, StreamExt};
use tokio::net::TcpListener;

/// The behaviours of `a2akit demo-server` and of `host` that the benchmark uses.
pub enum Behaviour {
    Echo,
    Stream(usize),
    /// So many chunks, this far apart.
    Paced(usize, Duration),
    Sleep(Duration),
}

impl Behaviour {
    pub fn pick(text: &str) -> Self {
        let number = |prefix| text.strip_prefix(prefix)?.parse::<usize>().ok();
        let sleep = || number("sleep:").map(|it| Self::Sleep(Duration::from_millis(it as u64)));
        let paced = || {
            let (count, gap) = text.strip_prefix("stream:")?.split_once(':')?;
            Some(Self::Paced(count.parse().ok()?, Duration::from_millis(gap.parse().ok()?)))
        };
        number("stream:").map(Self::Stream).or_else(paced).or_else(sleep).unwrap_or(Self::Echo)
    }
}

pub fn chunk(index: usize) -> String {
    format!("{index:031}\n")
}

/// Numbered chunks that carry the time at which they were due, so that falling behind shows as delay.
pub fn paced_chunks(count: usize, gap: Duration) -> impl Stream<Item = (usize, String)> {
    let start = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    let mut ticks = tokio::time::interval(gap);
    let ticks = stream::poll_fn(move |cx| ticks.poll_tick(cx).map(Some));
    ticks.take(count).enumerate().map(move |(index, _)| {
        (index, format!("{index:011}{:020}\n", (start + gap * index as u32).as_micros()))
    })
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
