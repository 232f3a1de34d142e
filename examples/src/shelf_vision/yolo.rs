//! Detection by an Ultralytics YOLO endpoint.

use std::time::Duration;

use a2akit::prelude::Result;
use image::RgbImage;
use reqwest::multipart::{Form, Part};
use serde::Deserialize;

use super::report::{Area, Found, Shelf};

/// An endpoint's `/predict` URL, with its API key.
#[derive(Clone)]
pub struct Yolo {
    http: reqwest::Client,
    url: reqwest::Url,
    key: String,
}

#[derive(Deserialize)]
struct Prediction {
    images: [Image; 1],
}

#[derive(Deserialize)]
struct Image {
    results: Vec<Detection>,
}

#[derive(Deserialize)]
struct Detection {
    name: String,
    r#box: Corners,
}

#[derive(Deserialize)]
struct Corners {
    x1: f64,
    y1: f64,
    x2: f64,
    y2: f64,
}

impl Yolo {
    /// Checks the URL. Nothing is sent until a photo comes.
    pub fn new(url: &str, key: &str) -> Result<Self> {
        let http = reqwest::Client::builder().timeout(Duration::from_secs(120)).build()?;
        Ok(Self { http, url: url.trim().parse()?, key: key.trim().into() })
    }

    pub(super) async fn detect(&self, photo: RgbImage) -> Result<Found> {
        let (width, height) = photo.dimensions();
        let jpeg = tokio::task::spawn_blocking(move || super::picture::write(&photo)).await??;
        let file = Part::bytes(jpeg).file_name("shelf.jpg").mime_str(super::JPEG)?;
        let request = self.http.post(self.url.clone()).bearer_auth(&self.key);
        let request = request.multipart(Form::new().part("file", file));
        let predict = async { request.send().await?.error_for_status()?.json().await };
        let Prediction { images: [image] } = predict.await.map_err(reqwest::Error::without_url)?;

        let products = image.results.into_iter().map(|Detection { name, r#box: it }| {
            let [x, right] = [it.x1, it.x2].map(|x| (x as u32).min(width));
            let [y, bottom] = [it.y1, it.y2].map(|y| (y as u32).min(height));
            (name, Area { x, y, width: right.saturating_sub(x), height: bottom.saturating_sub(y) })
        });
        Ok(Found { detector: "yolo", shelves: shelve(products.collect()) })
    }
}

/// A product begins a new shelf when its middle is below the feet of those before it. So a shelf
/// with nothing on it is not seen.
fn shelve(mut products: Vec<(String, Area)>) -> Vec<Shelf> {
    products.sort_by_key(|(_, area)| area.bottom());
    let mut shelves: Vec<Shelf> = Vec::new();
    for (label, area) in products {
        match shelves.last_mut() {
            Some(shelf) if area.y + area.height / 2 < shelf.rows.end => {
                shelf.rows = shelf.rows.start.min(area.y)..area.bottom();
                shelf.products.push((label, area));
            }
            _ => shelves.push(Shelf { rows: area.y..area.bottom(), products: vec![(label, area)] }),
        }
    }
    shelves.iter_mut().for_each(|shelf| shelf.products.sort_by_key(|(_, area)| area.x));
    shelves
}
