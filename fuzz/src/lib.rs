//! Lets a short input stand for one that is large enough to reach the limits.

/// What an input may grow to.
const LONGEST: usize = 3 << 20;

/// Replaces each `<<COUNT:UNIT>>` with that many copies of the unit.
pub fn expand(mut input: &[u8]) -> Vec<u8> {
    let mut expanded = Vec::new();
    while let Some(Repeat { before, count, unit, after }) = next_repeat(input) {
        expanded.extend_from_slice(before);
        let room = LONGEST.saturating_sub(expanded.len());
        expanded.extend(unit.repeat(count.min(room / unit.len().max(1))));
        input = after;
    }
    expanded.extend_from_slice(input);
    expanded
}

struct Repeat<'a> {
    before: &'a [u8],
    count: usize,
    unit: &'a [u8],
    after: &'a [u8],
}

fn next_repeat(input: &[u8]) -> Option<Repeat<'_>> {
    let (before, rest) = split_at_first(input, b"<<")?;
    let (count, rest) = split_at_first(rest, b":")?;
    let (unit, after) = split_at_first(rest, b">>")?;
    Some(Repeat { before, count: str::from_utf8(count).ok()?.parse().ok()?, unit, after })
}

/// What comes before and after the first `mark`.
pub fn split_at_first<'a>(input: &'a [u8], mark: &[u8]) -> Option<(&'a [u8], &'a [u8])> {
    let at = input.windows(mark.len()).position(|window| window == mark)?;
    Some((&input[..at], &input[at + mark.len()..]))
}
