//! Colourings: groups of columns, or of rows, that one pass of a derivative can tell apart.
//!
//! Each takes at most the entries times the colours, which is less than the passes themselves do.

use std::cmp::Reverse;

use super::pattern::Pattern;

/// The colour of what is in no group.
pub const NO_COLOUR: i32 = -1;

/// For each row, whether reverse mode should give it. Those are the longest rows: as many as make
/// the fewest passes, of which a reverse one counts twice.
pub fn long_rows(pattern: &Pattern) -> Vec<bool> {
    let length = |row: usize| pattern.row(row).len();
    let mut rows: Vec<usize> = (0..pattern.height()).collect();
    rows.sort_by_key(|&row| Reverse(length(row)));
    let (mut counts, mut tallest) = (vec![0; pattern.width], 0);
    let (mut least, mut taken) = (rows.first().map_or(0, |&row| length(row)), 0);
    for (k, &row) in rows.iter().enumerate() {
        for &column in pattern.row(row) {
            counts[column] += 1;
            tallest = tallest.max(counts[column]);
        }
        // The reverse passes need a run of the function of their own.
        let passes = 2 * tallest + 2 + rows.get(k + 1).map_or(1, |&next| length(next));
        if passes < least {
            (least, taken) = (passes, k + 1);
        }
    }
    let mut is_long = vec![false; rows.len()];
    rows[..taken].iter().for_each(|&row| is_long[row] = true);
    is_long
}

/// Gives each chosen row the first colour that no row with which it shares a column has. Columns
/// that do not count are passed over.
pub fn colour_rows(
    pattern: &Pattern,
    is_chosen: impl Fn(usize) -> bool,
    counts: impl Fn(usize) -> bool,
) -> Vec<i32> {
    let mut colours = vec![NO_COLOUR; pattern.height()];
    let mut waiting: Vec<usize> = (0..pattern.height()).filter(|&i| is_chosen(i)).collect();
    // A round hands out 64 colours, with a bit for each in every column.
    let (mut used, mut first) = (vec![0_u64; pattern.width], 0);
    while !waiting.is_empty() {
        waiting.retain(|&row| {
            let columns = || pattern.row(row).iter().filter(|&&column| counts(column));
            let more =
                |taken: u64, &column: &usize| Some(taken | used[column]).filter(|&t| t != !0);
            let Some(taken) = columns().try_fold(0, more) else {
                return true;
            };
            columns().for_each(|&column| used[column] |= 1 << taken.trailing_ones());
            colours[row] = first + taken.trailing_ones() as i32;
            false
        });
        used.fill(0);
        first += 64;
    }
    colours
}

/// Colours a symmetric pattern, so that an entry can be read in the row of whichever of its two
/// indices has the later colour, from the pass of the other. This is Powell and Toint's method.
///
/// A colour's columns share no row, apart from the rows of earlier colours, which are known by
/// symmetry. The longest go first, so a dense row costs one colour.
pub fn colour_symmetric(pattern: &Pattern) -> Vec<i32> {
    let mut colours = vec![NO_COLOUR; pattern.height()];
    let mut waiting: Vec<usize> = (0..pattern.height()).collect();
    // Rows of about one length keep their order, in which a mesh packs best.
    waiting.sort_by_key(|&row| Reverse(pattern.row(row).len().max(1).ilog(4)));
    let (mut reached, mut colour) = (colours.clone(), 0);
    while !waiting.is_empty() {
        waiting.retain(|&column| {
            let rows = || std::iter::once(&column).chain(pattern.row(column));
            let is_unknown = |row: usize| colours[row] == NO_COLOUR || colours[row] == colour;
            if rows().any(|&row| reached[row] == colour && is_unknown(row)) {
                return true;
            }
            rows().for_each(|&row| reached[row] = colour);
            colours[column] = colour;
            false
        });
        colour += 1;
    }
    colours
}
