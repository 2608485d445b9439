//! The order that sorts a vector.

use crate::kernel::{Host, Outcome};

/// An integer that orders floats as numbers, with the two zeros equal and every NaN last.
fn float_key(x: f64) -> i64 {
    let magnitude = x.abs().to_bits() as i64;
    match x {
        _ if x.is_nan() => i64::MAX,
        ..0.0 => -magnitude,
        _ => magnitude,
    }
}

/// Writes the positions of integers, or of the floats with these bits, in ascending order. Equal
/// ones keep theirs.
pub fn argsort(host: &mut Host, words: &[i64], are_floats: bool, order: &mut [i64]) -> Outcome {
    let key = |word: i64| match are_floats {
        true => float_key(f64::from_bits(word as u64)),
        false => word,
    };
    // The standard stable sort allocates, and would abort if it were refused.
    host.with_bytes(size_of::<i128>() * (words.len() + 1), |_, room| {
        // SAFETY: any bytes are a `MaybeUninit`.
        let (_, pairs, _) = unsafe { room.align_to_mut::<std::mem::MaybeUninit<i128>>() };
        let pairs = &mut pairs[..words.len()];
        for ((pair, &word), position) in pairs.iter_mut().zip(words).zip(0..) {
            pair.write(i128::from(key(word)) << 64 | position);
        }
        // SAFETY: each was just written.
        let pairs = unsafe { pairs.assume_init_mut() };
        pairs.sort_unstable();
        (order.iter_mut().zip(pairs)).for_each(|(to, pair)| *to = *pair as i64);
        Ok(())
    })
}
