//! The shelf agent, on drawn shelves and against a stand-in for a YOLO endpoint.

use a2akit::prelude::*;
use a2akit::{Binding, SendMessageRequest, Version};
use a2akit_examples::shelf_vision::{Report, Yolo};
use axum::body::Bytes;
use axum::http::{HeaderMap, StatusCode};
use serde::Deserialize;
use serde_json::json;

use crate::support::*;

async fn client(yolo: Option<Yolo>) -> Client {
    Client::connect(&shelf_agent(yolo).await).await.unwrap()
}

fn report(task: &Task) -> Report {
    Report::deserialize(part_of(task, "shelf-report").unwrap().as_data().unwrap()).unwrap()
}

fn gaps(report: &Report) -> Vec<(usize, usize)> {
    report.empty_facings.iter().map(|facing| (facing.shelf, facing.position)).collect()
}

#[tokio::test]
async fn it_is_served_under_its_prefix_on_every_wire() {
    let url = shelf_agent(None).await;
    let card = Client::connect(&url).await.unwrap().card().clone();
    assert_eq!(
        (&card.supported_interfaces[0].url, card.skills[0].id.as_str()),
        (&url, "shelf-audit")
    );
    assert_eq!(
        (card.capabilities.streaming, card.capabilities.push_notifications),
        (Some(true), Some(false))
    );
    for version in [Version::V1_0, Version::V0_3] {
        for &binding in Binding::ALL {
            let client = Client::builder().binding(binding).version(version).connect(&url).await;
            let asked = task(client.unwrap().send("audit aisle 4").await);
            assert_eq!(asked.status.state, TaskState::InputRequired, "{binding} {version}");
        }
    }
}

#[tokio::test]
async fn it_counts_products_and_marks_the_empty_facings() {
    let photo = jpeg(&draw_shelves(&["rrr.bbbb", "gg..yyy.", ".bbrrggy"]));
    let (said, done) = progress(client(None).await.stream(photo).await.unwrap()).await;
    assert_eq!(said.len(), 3);
    let report = report(&done);
    assert_eq!(json!(report.counts), json!({"red": 5, "blue": 6, "green": 4, "yellow": 4}));
    assert_eq!(gaps(&report), [(1, 4), (2, 3), (2, 4), (2, 8), (3, 1)]);

    let marked = part_of(&done, "annotated-photo").unwrap().as_raw().unwrap();
    std::fs::write(concat!(env!("CARGO_TARGET_TMPDIR"), "/annotated.jpg"), marked).unwrap();
    let marked = image::load_from_memory(marked).unwrap().into_rgb8();
    for facing in &report.empty_facings {
        let area = facing.area;
        let middle = ((area.x + area.width / 2) / 64, (area.y + area.height / 2) / 130);
        assert_eq!(middle, (facing.position as u32 - 1, facing.shelf as u32 - 1));
        let [red, green, _] = marked[(area.x + area.width / 2, area.y + 1)].0;
        assert!(red > 180 && green < 80, "{facing:?} is not framed");
    }
}

#[tokio::test]
async fn a_full_shelf_has_no_gap_and_a_bare_one_is_all_gaps() {
    let done = task(client(None).await.send(jpeg(&draw_shelves(&["rrrr", "...."]))).await);
    assert_eq!(gaps(&report(&done)), [(2, 1), (2, 2), (2, 3), (2, 4)]);
}

#[tokio::test]
async fn a_photo_saved_on_its_side_reads_the_same() {
    let sideways = jpeg(&image::imageops::rotate270(&draw_shelves(&["r.rb", "gg.y"])));
    let (start, rest) = sideways.as_raw().unwrap().split_at(2);
    // An Exif segment whose one entry is orientation 6.
    let exif =
        b"\xff\xe1\0\x22Exif\0\0MM\0\x2a\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0\0\0\0\0";
    let done = task(client(None).await.send(Part::raw([start, exif, rest].concat())).await);
    assert_eq!(gaps(&report(&done)), [(1, 2), (2, 3)]);
}

#[tokio::test]
async fn it_asks_until_it_has_a_photo_of_a_shelf() {
    let mut talk = client(None).await.conversation();
    let broken = Part::raw(&b"\xff\xd8\xff\xe0 broken"[..]);
    for part in ["audit".into(), broken, jpeg(&image::RgbImage::new(1, 1))] {
        assert_eq!(task(talk.send(part).await).status.state, TaskState::InputRequired);
    }
    assert_eq!(
        gaps(&report(&task(talk.send(jpeg(&draw_shelves(&["r.r", "ggg"]))).await))),
        [(1, 2)]
    );
}

#[tokio::test]
async fn it_honours_output_modes_and_refuses_other_media() {
    let client = client(None).await;
    let accepting = |mode: &str| {
        let mut request = SendMessageRequest::from(jpeg(&draw_shelves(&["r.r", "ggg"])));
        request.configuration.accepted_output_modes = vec![mode.into()];
        client.send(request)
    };
    for (mode, name) in [("application/json", "shelf-report"), ("image/*", "annotated-photo")] {
        let done = task(accepting(mode).await);
        assert!(done.artifacts.len() == 1 && part_of(&done, name).is_some());
    }
    for refused in [
        accepting("audio/wav").await,
        client.send(Part::raw("png").with_media_type("image/png")).await,
        client.send(Part::raw("png").with_media_type("image/jpeg")).await,
    ] {
        assert_eq!(refused.unwrap_err().kind(), ErrorKind::ContentTypeNotSupported);
    }
}

#[tokio::test]
async fn a_yolo_endpoint_detects_instead() {
    let stand_in = async |headers: HeaderMap, form: Bytes| {
        if headers["authorization"] != "Bearer a-key" {
            return Err(StatusCode::UNAUTHORIZED);
        }
        let has = |bytes: &[u8]| form.windows(bytes.len()).any(|it| it == bytes);
        assert!(has(b"name=\"file\"") && has(b"\xff\xd8\xff"));
        let found = [("soup", 130, 150), ("cola", 4, 30), ("soup", 68, 152), ("cola", 132, 31)];
        let results = found.map(|(name, x, y)| {
            let corners = json!({"x1": x, "y1": y, "x2": f64::from(x) + 56.5, "y2": y + 85});
            json!({"class": 0, "name": name, "confidence": 0.9, "box": corners})
        });
        Ok(json!({"images": [{"shape": [260, 192], "results": results}]}).to_string())
    };
    let url = serve(|_| axum::Router::new().route("/predict", axum::routing::post(stand_in))).await;
    let audit = async |key| {
        let yolo = Yolo::new(&format!("{url}/predict"), key).unwrap();
        task(client(Some(yolo)).await.send(jpeg(&draw_shelves(&["rrr", "ggg"]))).await)
    };
    let report = report(&audit("a-key").await);
    assert_eq!(json!([report.detector, report.counts]), json!(["yolo", {"cola": 2, "soup": 2}]));
    assert_eq!(gaps(&report), [(1, 2), (2, 1)]);

    let failed = audit("wrong").await;
    assert!(failed.status.state == TaskState::Failed && failed.text().contains("401"));
}
