//! The order that puts iterations of like length next to each other.

/// The most iterations that are sorted at once.
pub const GROUPED: usize = 1024;

/// Lengths within an eighth of each other may share a class.
fn class(length: i64) -> u8 {
    let length = length.clamp(0, (1 << 17) - 1) as u32;
    let shift = (length | 8).ilog2() - 3;
    (8 * shift + (length >> shift)) as u8
}

/// Replaces `count` lengths by their positions, counted from `first`, with the longest first and
/// those of a class in order. The last is then repeated `padding` times.
///
/// # Safety
/// `words` has room for `count + padding`, and `count` is from 1 to [`GROUPED`].
#[unsafe(export_name = symbol!("group"))]
pub unsafe extern "C" fn group(words: *mut i64, count: u64, first: i64, padding: u64) {
    let (count, mut classes, mut starts) = (count as usize, [0; GROUPED], [0_u16; 128]);
    for (k, own) in classes.iter_mut().enumerate().take(count) {
        // SAFETY: the caller has written so many lengths.
        *own = class(unsafe { words.add(k).read() });
        starts[usize::from(*own & 127)] += 1;
    }
    let mut before = 0;
    for start in starts.iter_mut().rev() {
        before += std::mem::replace(start, before);
    }
    // SAFETY: the classes' runs cover exactly `count` words, and the padding follows them.
    unsafe {
        for (&own, position) in classes.iter().take(count).zip(first..) {
            let start = &mut starts[usize::from(own & 127)];
            words.add(usize::from(*start)).write(position);
            *start += 1;
        }
        let last = words.add(count - 1).read();
        (0..padding as usize).for_each(|k| words.add(count + k).write(last));
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_longest_come_first_and_the_last_is_repeated() {
        let mut words = [3, -5, i64::MAX, 17, 3, 16, 1000, 0, 0];
        // SAFETY: there are seven lengths, and room for two more words.
        unsafe { super::group(words.as_mut_ptr(), 7, 10, 2) };
        assert_eq!(words, [12, 16, 13, 15, 10, 14, 11, 11, 11]);
    }
}
