//! Finds the runs of rows whose terms repeat with fixed strides.
//!
//! A run needs no list of its terms, which would be half as large as its entries. Nor need it write
//! again the entries that no loop's partial is part of, such as a Laplacian's.

use cotangent_runtime::assemble::{BLOCK, Segment, Signed, Strand};

use super::forms::ZERO;
use crate::sparse::pattern::Pattern;

/// An entry's position, and a number that is added to it. A list of them is in the entries' order,
/// and has at least one for each.
pub type Addend = (u32, Signed);

/// The most rows in a period, and the fewest periods in a run.
const ROWS: usize = 12;
const REPEATS: usize = 16;

/// Fits the addends of one pattern to a larger one, with zeros for the new entries.
pub fn pad(addends: &[Addend], old: &Pattern, new: &Pattern) -> Vec<Addend> {
    let (mut entries, mut padded) = (addends.chunk_by(|a, b| a.0 == b.0), Vec::new());
    for (at, (row, column)) in (0..).zip(new.entries()) {
        match old.find(row, column).and_then(|_| entries.next()) {
            Some(entry) => padded.extend(entry.iter().map(|addend| (at, addend.1))),
            None => padded.push((at, 2 * ZERO as Signed)),
        }
    }
    padded
}

/// The first `steady` numbers of the buffer seldom change.
pub fn segments(addends: &[Addend], pattern: &Pattern, steady: usize) -> Vec<Segment> {
    let mut next = 0;
    let first_addend = |&start: &usize| {
        next += addends[next..]
            .iter()
            .take_while(|addend| (addend.0 as usize) < start)
            .count();
        next
    };
    let rows: Vec<usize> = pattern.starts.iter().map(first_addend).collect();
    let (mut segments, mut done) = (Vec::new(), 0);
    for (row, &start) in rows.iter().enumerate() {
        if start < done {
            continue;
        }
        let mut lengths = rows[row..].iter().skip(1).take(ROWS).map(|end| end - start);
        let run = lengths.find_map(|length| Some((length, repeats(&addends[start..], length)?)));
        if let Some((length, repeats)) = run {
            list(&addends[done..start], &mut segments);
            segments.push(run_of(&addends[start..], length, repeats, steady));
            done = start + length * repeats;
        }
    }
    list(&addends[done..], &mut segments);
    segments
}

/// How often the first `length` addends repeat, if that is enough for a run.
fn repeats(addends: &[Addend], length: usize) -> Option<usize> {
    if length == 0 || addends.len() < REPEATS * length {
        return None;
    }
    let period = addends[length].0 - addends[0].0;
    let fits = |repeat: usize| {
        let later = addends.get(repeat * length..(repeat + 1) * length)?;
        let all = later.iter().enumerate().all(|(k, &found)| {
            let (first, stride) = (addends[k], addends[length + k].1.wrapping_sub(addends[k].1));
            let entry = first.0.wrapping_add(period.wrapping_mul(repeat as u32));
            let term = first.1.wrapping_add(stride.wrapping_mul(repeat as u32));
            stride % 2 == 0 && found == (entry, term)
        });
        // Its last entry must have no further addend.
        let next = addends.get((repeat + 1) * length);
        (all && next.is_none_or(|next| next.0 != later[length - 1].0)).then_some(())
    };
    // This alone turns most irregular rows away.
    fits(REPEATS - 1)?;
    (1..)
        .find(|&repeat| fits(repeat).is_none())
        .filter(|&count| count >= REPEATS)
}

fn run_of(addends: &[Addend], length: usize, repeats: usize, steady: usize) -> Segment {
    let (origin, mut strands) = (addends[0].0, Vec::new());
    let pairs: Vec<_> = addends[..length].iter().zip(&addends[length..]).collect();
    for entry in pairs.chunk_by(|a, b| a.0.0 == b.0.0) {
        let is_steady = (entry.iter()).all(|(a, b)| a.1 == b.1 && (a.1 as usize) < 2 * steady);
        strands.extend(entry.iter().enumerate().map(|(k, (first, second))| Strand {
            place: (first.0 - origin) as usize,
            start: first.1,
            stride: second.1.wrapping_sub(first.1),
            is_added: k > 0,
            is_steady,
        }));
    }
    Segment::Run {
        period: (addends[length].0 - origin) as usize,
        repeats,
        strands,
    }
}

fn list(addends: &[Addend], segments: &mut Vec<Segment>) {
    let mut entries = addends.chunk_by(|a, b| a.0 == b.0).peekable();
    while entries.peek().is_some() {
        let (mut first, mut rest) = (Vec::new(), Vec::new());
        for (place, entry) in (0..).zip(entries.by_ref().take(BLOCK)) {
            first.push(entry[0].1);
            rest.extend(entry[1..].iter().map(|addend| (place, addend.1)));
        }
        segments.push(Segment::Listed { first, rest });
    }
}
