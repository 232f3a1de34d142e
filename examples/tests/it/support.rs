//! Starting servers and programs, and drawing shelves.

use std::time::Duration;

use a2akit::prelude::*;
use a2akit_examples::shelf_vision::{self, Yolo};
use image::{Rgb, RgbImage};
use tokio::net::{TcpListener, TcpStream};

/// Turns a hang into a failure.
pub(crate) async fn soon<T>(work: impl Future<Output = T>) -> T {
    tokio::time::timeout(Duration::from_secs(120), Box::pin(work)).await.expect("it hung")
}

pub(crate) fn task(response: a2akit::Result<SendMessageResponse>) -> Task {
    response.unwrap().as_task().expect("a task, not a direct reply").clone()
}

/// Serves the routes made for a free `host:port` on loopback, and returns their origin.
pub(crate) async fn serve(routes: impl FnOnce(&str) -> axum::Router) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let host = listener.local_addr().unwrap().to_string();
    tokio::spawn(axum::serve(listener, routes(&host)).into_future());
    format!("http://{host}")
}

pub(crate) async fn shelf_agent(yolo: Option<Yolo>) -> String {
    serve(|host| shelf_vision::routes(host, yolo).unwrap()).await + "/a2a/v1"
}

/// Runs the program made for a free port until the child is dropped, once it listens there.
pub(crate) async fn start(
    program: &str,
    give_port: impl FnOnce(&mut tokio::process::Command, u16) -> &mut tokio::process::Command,
) -> (tokio::process::Child, String) {
    let address = TcpListener::bind("127.0.0.1:0").await.unwrap().local_addr().unwrap();
    let mut command = tokio::process::Command::new(program);
    let mut child = give_port(&mut command, address.port()).kill_on_drop(true).spawn().unwrap();
    soon(async {
        while TcpStream::connect(address).await.is_err() {
            assert_eq!(child.try_wait().unwrap(), None, "{program} exited");
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    })
    .await;
    (child, format!("http://{address}"))
}

/// Draws shelves of 64 by 130 pixels a facing: a letter is a product's colour, and a dot a gap.
/// Products have labels and differ in height, and the light is uneven and grainy.
pub(crate) fn draw_shelves(shelves: &[&str]) -> RgbImage {
    RgbImage::from_fn(shelves[0].len() as u32 * 64, shelves.len() as u32 * 130, |x, y| {
        let (across, down) = (x % 64, y % 130);
        let (top, colour) = match shelves[y as usize / 130].as_bytes()[x as usize / 64] {
            b'r' => (40, [205, 45, 50]),
            b'g' => (55, [45, 150, 80]),
            b'b' => (32, [35, 85, 190]),
            b'y' => (48, [240, 205, 40]),
            _ => (130, [0; 3]),
        };
        let colour: [u32; 3] = match (across, down) {
            (_, 118..) => [110, 75, 50],
            (14..50, 70..92) if top < 130 => [250, 250, 245],
            (4..60, _) if down >= top => colour,
            _ => [215, 212, 205],
        };
        let light = 88 + 10 * x / (shelves[0].len() as u32 * 64) + (x * 7919 + y * y * 31) % 5;
        Rgb(colour.map(|channel| (channel * light / 100).min(255) as u8))
    })
}

pub(crate) fn jpeg(picture: &RgbImage) -> Part {
    let mut bytes = Vec::new();
    image::codecs::jpeg::JpegEncoder::new(&mut bytes).encode_image(picture).unwrap();
    Part::raw(bytes).with_media_type("image/jpeg")
}

pub(crate) fn part_of<'a>(task: &'a Task, name: &str) -> Option<&'a Part> {
    task.artifacts.iter().find(|it| it.name.as_deref() == Some(name)).map(|it| &it.parts[0])
}

/// The text of each WORKING status on a stream, and the task at its end.
pub(crate) async fn progress(mut stream: a2akit::TaskStream) -> (Vec<String>, Task) {
    let mut said = Vec::new();
    while let Some(event) = soon(stream.next()).await.transpose().unwrap() {
        let status = event.status().filter(|status| status.state == TaskState::Working);
        said.extend(status.and_then(|status| status.message.as_ref()).map(Message::text));
    }
    (said, stream.task().unwrap().clone())
}
