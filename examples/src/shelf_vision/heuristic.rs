//! Finding shelves and products by colour alone.
//!
//! Rows of one colour are the back panel or a board. A product is a run of columns above a board
//! that hide the panel. Like products that touch are seen as one, and one of the panel's colour not
//! at all.

use std::ops::Range;

use image::RgbImage;

use super::report::{Area, Found, Shelf, median};

type Colour = [u8; 3];

/// Colours whose channels differ by no more than this in all are the same.
const ALIKE: u32 = 75;

pub(super) fn detect(photo: &RgbImage) -> Found {
    let plain: Vec<_> = (0..photo.height()).map(|y| plain_colour(photo, y)).collect();
    let panel = typical(plain.iter().flatten().copied());
    let boards = runs(plain.iter().map(|row| row.is_some_and(|colour| !alike(colour, panel))));
    let (mut shelves, mut top) = (Vec::new(), 0);
    for board in
        boards.into_iter().filter(|it| (3..photo.height() / 10).contains(&(it.end - it.start)))
    {
        if board.start - top > photo.height() / 12 {
            let rows = top..board.start;
            shelves.push(Shelf { products: products(photo, &rows, panel), rows });
        }
        top = board.end;
    }
    Found { detector: "heuristic", shelves }
}

/// A row's colour, if nearly all of it has one.
fn plain_colour(photo: &RgbImage, y: u32) -> Option<Colour> {
    let row = (0..photo.width()).map(|x| photo[(x, y)].0);
    let colour = typical(row.clone());
    (row.filter(|it| alike(*it, colour)).count() as u32 > photo.width() * 19 / 20).then_some(colour)
}

fn products(photo: &RgbImage, rows: &Range<u32>, panel: Colour) -> Vec<(String, Area)> {
    let height = rows.end - rows.start;
    let hides = |x: u32, y: u32| !alike(photo[(x, y)].0, panel);
    // A product's foot has its own colour, where its middle may have a label's.
    let foot = |x: u32| typical((rows.end - height / 6..rows.end).map(|y| photo[(x, y)].0));
    let feet: Vec<_> = (0..photo.width()).map(foot).collect();
    let inside = (0..feet.len()).map(|x| {
        let (left, right) = (feet[x.saturating_sub(1)], feet[(x + 1).min(feet.len() - 1)]);
        !alike(feet[x], panel) && alike(left, right)
    });
    let wide = runs(inside).into_iter().filter(|it| it.end - it.start > photo.width() / 60);
    let product = |columns: Range<u32>| {
        let (x, width) = (columns.start, columns.end - columns.start);
        // The first rows may hold the blur of the board above.
        let mut below_blur = rows.start + height / 30..rows.end;
        let y = below_blur.find(|y| hides(x + width / 2, *y)).unwrap_or(rows.start);
        let colour = typical(columns.map(|x| feet[x as usize]));
        (name(colour).into(), Area { x, y, width, height: rows.end - y })
    };
    wide.map(product).collect()
}

fn runs(flags: impl Iterator<Item = bool>) -> Vec<Range<u32>> {
    let mut runs: Vec<Range<u32>> = Vec::new();
    for (at, _) in (0..).zip(flags).filter(|(_, set)| *set) {
        match runs.last_mut() {
            Some(run) if run.end == at => run.end += 1,
            _ => runs.push(at..at + 1),
        }
    }
    runs
}

fn typical(colours: impl Iterator<Item = Colour> + Clone) -> Colour {
    [0, 1, 2].map(|channel| median(colours.clone().map(|it| it[channel])).unwrap_or_default())
}

fn distance(a: Colour, b: Colour) -> u32 {
    (0..3).map(|channel| u32::from(a[channel].abs_diff(b[channel]))).sum()
}

fn alike(a: Colour, b: Colour) -> bool {
    distance(a, b) <= ALIKE
}

fn name(colour: Colour) -> &'static str {
    let names = [
        ("red", [200, 40, 40]),
        ("orange", [235, 135, 30]),
        ("yellow", [235, 215, 50]),
        ("green", [50, 160, 70]),
        ("blue", [40, 90, 200]),
        ("purple", [130, 60, 170]),
        ("brown", [120, 80, 45]),
        ("black", [25, 25, 25]),
        ("grey", [130, 130, 130]),
        ("white", [240, 240, 240]),
    ];
    names.into_iter().min_by_key(|(_, known)| distance(*known, colour)).map_or("", |(name, _)| name)
}
