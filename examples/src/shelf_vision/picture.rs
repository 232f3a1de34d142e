//! Reading, marking up and writing the photo.

use std::io::Cursor;

use image::codecs::jpeg::{JpegDecoder, JpegEncoder};
use image::{DynamicImage, ImageDecoder, ImageResult, Limits, Rgb, RgbImage};

use super::{Area, Report};

/// The longest side that is read, and the longest that is analysed.
const LARGEST: u32 = 10_000;
const ANALYSED: u32 = 1280;
const LINE: u32 = 3;

/// Decodes a JPEG, makes it small, and turns it upright: phones save a photo as the sensor lay.
pub(super) fn read(jpeg: &[u8]) -> ImageResult<RgbImage> {
    let (mut decoder, mut limits) = (JpegDecoder::new(Cursor::new(jpeg))?, Limits::default());
    (limits.max_image_width, limits.max_image_height) = (Some(LARGEST), Some(LARGEST));
    decoder.set_limits(limits)?;
    let orientation = decoder.orientation()?;
    let mut photo = DynamicImage::from_decoder(decoder)?;
    if photo.width().max(photo.height()) > ANALYSED {
        photo = photo.thumbnail(ANALYSED, ANALYSED);
    }
    photo.apply_orientation(orientation);
    Ok(photo.into_rgb8())
}

pub(super) fn write(photo: &RgbImage) -> ImageResult<Vec<u8>> {
    let mut jpeg = Vec::new();
    JpegEncoder::new_with_quality(&mut jpeg, 90).encode_image(photo)?;
    Ok(jpeg)
}

/// Frames products in green, and frames and hatches empty facings in red.
pub(super) fn annotate(mut photo: RgbImage, report: &Report) -> RgbImage {
    for product in &report.products {
        mark(&mut photo, product.area, Rgb([0, 230, 0]), false);
    }
    for facing in &report.empty_facings {
        mark(&mut photo, facing.area, Rgb([255, 0, 0]), true);
    }
    photo
}

fn mark(photo: &mut RgbImage, area: Area, colour: Rgb<u8>, hatched: bool) {
    for y in area.y..area.bottom().min(photo.height()) {
        for x in area.x..area.right().min(photo.width()) {
            let margin =
                (x - area.x).min(y - area.y).min(area.right() - x - 1).min(area.bottom() - y - 1);
            if margin < LINE || (hatched && (x + y) % 16 < 2) {
                photo.put_pixel(x, y, colour);
            }
        }
    }
}
