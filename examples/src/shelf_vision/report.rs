//! The audit: from detected products to counts and empty facings.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};

/// A gap that lacks up to this share of a facing's width still counts as one.
const SLACK: f64 = 0.3;

/// A rectangle, in pixels of the annotated photo from its top left.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Area {
    /// Its left edge.
    pub x: u32,
    /// Its top edge.
    pub y: u32,
    /// Its width.
    pub width: u32,
    /// Its height.
    pub height: u32,
}

/// One product at the front of a shelf.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Product {
    /// The detector's class, or from the heuristic a colour.
    pub label: String,
    /// Its shelf, from 1 at the top.
    pub shelf: usize,
    /// Where it is.
    pub area: Area,
}

/// A gap as wide as a product.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct EmptyFacing {
    /// Its shelf, from 1 at the top.
    pub shelf: usize,
    /// Its place on the shelf, from 1 at the left.
    pub position: usize,
    /// The label of the product to its left, or else to its right.
    pub beside: Option<String>,
    /// Where it is.
    pub area: Area,
}

/// What the agent returns as JSON.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    /// `heuristic` or `yolo`.
    pub detector: String,
    /// The annotated photo's width and height.
    pub size: [u32; 2],
    /// How many products have each label.
    pub counts: BTreeMap<String, usize>,
    /// Every product, in reading order.
    pub products: Vec<Product>,
    /// Every empty facing, in reading order.
    pub empty_facings: Vec<EmptyFacing>,
}

/// What a detector found, from the top down.
pub(super) struct Found {
    pub(super) detector: &'static str,
    pub(super) shelves: Vec<Shelf>,
}

pub(super) struct Shelf {
    pub(super) rows: Range<u32>,
    /// Labels and areas, from left to right.
    pub(super) products: Vec<(String, Area)>,
}

impl Area {
    pub(super) fn right(self) -> u32 {
        self.x + self.width
    }

    pub(super) fn bottom(self) -> u32 {
        self.y + self.height
    }
}

impl Report {
    pub(super) fn new(found: Found, width: u32, height: u32) -> Self {
        let (mut counts, mut products, mut empty_facings) = (BTreeMap::new(), vec![], vec![]);
        let usual = pitch(&found.shelves).unwrap_or(width);
        for (number, shelf) in (1..).zip(&found.shelves) {
            let pitch = pitch(std::slice::from_ref(shelf)).unwrap_or(usual).max(1);
            let (mut left, mut position, mut last) = (0, 0, None);
            for next in shelf.products.iter().map(Some).chain([None]) {
                let gap = next.map_or(width, |(_, area)| area.x).saturating_sub(left);
                let missing = (f64::from(gap) / f64::from(pitch) + SLACK) as u32;
                for index in 0..missing {
                    let (x, y, width) =
                        (left + gap * index / missing, shelf.rows.start, gap / missing);
                    position += 1;
                    empty_facings.push(EmptyFacing {
                        shelf: number,
                        position,
                        beside: last.or(next).map(|(label, _)| label.clone()),
                        area: Area { x, y, width, height: shelf.rows.end - y },
                    });
                }
                let Some((label, area)) = next else { break };
                *counts.entry(label.clone()).or_default() += 1;
                products.push(Product { label: label.clone(), shelf: number, area: *area });
                (left, position, last) = (left.max(area.right()), position + 1, next);
            }
        }
        Self {
            detector: found.detector.into(),
            size: [width, height],
            counts,
            products,
            empty_facings,
        }
    }
}

/// The room that one facing takes: the usual width, and the usual space between neighbours.
fn pitch(shelves: &[Shelf]) -> Option<u32> {
    let products = shelves.iter().flat_map(|shelf| &shelf.products);
    let width = median(products.map(|(_, area)| area.width))?;
    let pairs = shelves.iter().flat_map(|shelf| shelf.products.windows(2));
    let spaces = pairs.map(|pair| pair[1].1.x.saturating_sub(pair[0].1.right()));
    Some(width + median(spaces.filter(|space| *space < width / 2)).unwrap_or(0))
}

pub(super) fn median<T: Ord + Copy>(values: impl Iterator<Item = T>) -> Option<T> {
    let mut values: Vec<T> = values.collect();
    let middle = values.len() / 2;
    (!values.is_empty()).then(|| *values.select_nth_unstable(middle).1)
}
