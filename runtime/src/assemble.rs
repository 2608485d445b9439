//! Fills the entries of a sparse matrix from a buffer, by lists that are made once.

/// A number of the buffer or its negation: twice its position, plus 1 if it is negated.
pub type Signed = u32;

/// About how many entries are filled together, so that their terms meet in the nearest cache.
pub const BLOCK: usize = 2048;

/// Each entry as a sum of numbers of a buffer.
#[derive(Default)]
pub struct Assembly {
    /// The factors of the numbers that end the buffer, each of which may use those before it.
    pub products: Vec<[Signed; 2]>,
    /// The entries, in order.
    pub segments: Vec<Segment>,
}

/// Some consecutive entries.
pub enum Segment {
    /// Entries whose terms are listed.
    Listed {
        /// Each entry's first term.
        first: Vec<Signed>,
        /// The other terms, each after its entry's place in the segment.
        rest: Vec<(u32, Signed)>,
    },
    /// A period of entries that repeats, as the rows of a grid or a chain do.
    Run {
        /// How many entries a period has.
        period: usize,
        /// How many periods there are.
        repeats: usize,
        /// The terms of a period, with each entry's first term before its others.
        strands: Vec<Strand>,
    },
}

/// One term of every period of a run.
pub struct Strand {
    /// Its entry's place in the period.
    pub place: usize,
    /// The term in the first period.
    pub start: Signed,
    /// What each period adds to the term, with wrapping.
    pub stride: Signed,
    /// Whether it is not its entry's first term.
    pub is_added: bool,
    /// Whether its entry is made only of numbers that seldom change between calls.
    pub is_steady: bool,
}

#[inline(always)]
fn read(buffer: &[f64], term: Signed) -> f64 {
    let number = buffer.get(term as usize >> 1).unwrap_or(&f64::NAN);
    f64::from_bits(number.to_bits() ^ (u64::from(term) << 63))
}

/// A word whose top bit says that a number is not finite.
#[inline(always)]
fn overflow(number: f64) -> u64 {
    (number.to_bits() & (u64::MAX >> 1)) + (1 << 52)
}

impl Assembly {
    /// Overwrites the entries, and gives whether all that it wrote are finite. With `keeps_steady`,
    /// the steady ones are taken to be there already.
    pub fn run(&self, buffer: &mut [f64], mut entries: &mut [f64], keeps_steady: bool) -> bool {
        let start = buffer.len().saturating_sub(self.products.len());
        for (at, &[a, b]) in (start..buffer.len()).zip(&self.products) {
            buffer[at] = read(buffer, a) * read(buffer, b);
        }
        let mut seen = 0;
        for segment in &self.segments {
            let length = match segment {
                Segment::Listed { first, .. } => first.len(),
                Segment::Run {
                    period, repeats, ..
                } => period * repeats,
            };
            let Some(own) = entries.split_off_mut(..length) else {
                return false;
            };
            seen |= match segment {
                Segment::Listed { first, rest } => fill_listed(buffer, own, first, rest),
                Segment::Run {
                    period, strands, ..
                } => fill_run(buffer, own, (*period).max(1), strands, keeps_steady),
            };
        }
        seen >> 63 == 0
    }
}

fn fill_listed(
    buffer: &[f64],
    entries: &mut [f64],
    first: &[Signed],
    rest: &[(u32, Signed)],
) -> u64 {
    for (entry, &term) in entries.iter_mut().zip(first) {
        *entry = read(buffer, term);
    }
    for &(place, term) in rest {
        if let Some(entry) = entries.get_mut(place as usize) {
            *entry += read(buffer, term);
        }
    }
    entries.iter().fold(0, |seen, &x| seen | overflow(x))
}

fn fill_run(
    buffer: &[f64],
    entries: &mut [f64],
    period: usize,
    strands: &[Strand],
    keeps_steady: bool,
) -> u64 {
    let (repeats, mut seen) = (BLOCK.div_ceil(period).max(16), 0);
    for (done, block) in (0..)
        .step_by(repeats)
        .zip(entries.chunks_mut(repeats * period))
    {
        for strand in strands
            .iter()
            .filter(|strand| !(strand.is_steady && keeps_steady))
        {
            let start = strand.start.wrapping_add(strand.stride.wrapping_mul(done));
            seen |= match (strand.is_added, start % 2 == 1) {
                (false, false) => fill_strand(buffer, block, period, strand, start, |_, x| x),
                (false, true) => fill_strand(buffer, block, period, strand, start, |_, x| -x),
                (true, false) => {
                    fill_strand(buffer, block, period, strand, start, |sum, x| sum + x)
                }
                (true, true) => fill_strand(buffer, block, period, strand, start, |sum, x| sum - x),
            };
        }
    }
    seen
}

#[inline(always)]
fn fill_strand(
    buffer: &[f64],
    block: &mut [f64],
    period: usize,
    strand: &Strand,
    start: Signed,
    combine: impl Fn(f64, f64) -> f64,
) -> u64 {
    let (mut to, mut from) = (strand.place, start as usize / 2);
    let stride = strand.stride as i32 as isize / 2;
    // NaN once an entry is not finite. Two, so that no iteration waits for the last.
    let mut poison = [0.0; 2];
    while let Some(entry) = block.get_mut(to) {
        let Some(&number) = buffer.get(from) else {
            return u64::MAX;
        };
        *entry = combine(*entry, number);
        poison = [poison[1], poison[0] + *entry * 0.0];
        (to, from) = (to + period, from.wrapping_add_signed(stride));
    }
    overflow(poison[0] + poison[1])
}

/// For each `[to, from]`, copies a number of the buffer to an entry.
pub fn copy_entries(moves: &[[u32; 2]], buffer: &[f64], entries: &mut [f64]) {
    for &[to, from] in moves {
        if let Some(entry) = entries.get_mut(to as usize) {
            *entry = *buffer.get(from as usize).unwrap_or(&f64::NAN);
        }
    }
}
