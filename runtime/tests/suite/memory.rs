//! The pool, its limit, and reference counts.

use std::slice;

use cotangent_runtime::{Context, Header, allocate, copy, duplicate, fill, grow, release};

fn floats(context: &mut Context, count: u64) -> *mut Header {
    // SAFETY: the context is borrowed.
    unsafe { allocate(context, count, 8, 0) }
}

#[test]
fn buffers_are_aligned_disjoint_and_reused() {
    let context = &mut Context::default();
    let counts = [0, 1, 8, 9, 32, 33, 511, 512, 2500, 5000, 600_000];
    let mut held = Vec::new();
    for _ in 0..2 {
        let buffers = counts.map(|count| (floats(context, count), count));
        // SAFETY: each buffer is live, and has `count` elements.
        unsafe {
            for (header, count) in buffers {
                assert_eq!(((*header).references, (*header).data.addr() % 64), (1, 0));
                fill((*header).data.cast(), count, count as f64);
            }
            for (header, count) in buffers {
                let data = slice::from_raw_parts((*header).data.cast::<f64>(), count as usize);
                assert!(data.iter().all(|&x| x == count as f64));
            }
            release(context, buffers[3].0);
        }
        context.reset();
        assert_eq!(context.live_bytes(), 0);
        held.push(context.held_bytes());
    }
    assert_eq!(held[0], held[1]);
    assert_eq!(context.allocations(), 22);
    let asked = 8 * counts.iter().sum::<u64>() as usize;
    assert!((asked..asked * 5 / 4).contains(&context.peak_bytes()));
}

#[test]
fn absurd_requests_are_refused_with_their_size() {
    let context = &mut Context::default();
    for count in [1 << 50, (1 << 61) - 1, 1 << 61, u64::MAX] {
        assert!(floats(context, count).is_null());
        assert_eq!(context.values, [count.min(i64::MAX as u64) as i64, 8]);
    }
    context.set_memory_limit(usize::MAX);
    assert!(floats(context, 1 << 59).is_null());
    assert!(floats(context, (1 << 61) - 1).is_null());
}

#[test]
fn free_buffers_are_given_back_before_a_refusal() {
    let context = &mut Context::default();
    context.set_memory_limit(1 << 20);
    assert!(!floats(context, 70_000).is_null());
    assert!(floats(context, 100_000).is_null());
    context.reset();
    assert!(!floats(context, 100_000).is_null());
    context.reset();
    context.set_memory_limit(1000);
    assert!(floats(context, 100_000).is_null());
}

#[test]
fn nested_buffers_hold_their_elements() {
    let context = &mut Context::default();
    let [first, second] = [floats(context, 4), floats(context, 4)];
    // SAFETY: every buffer is used within its size, and only while it is referred to.
    unsafe {
        let store = |context: &mut Context, outer: *mut Header, at: usize, inner: *mut Header| {
            let words = [(*inner).data.addr(), inner.expose_provenance(), 4];
            let place = (*outer).data.add(at * 24);
            copy(context, place, words.as_ptr().cast(), 1, 24, 1);
        };
        let mut outer = allocate(context, 1, 24, 1);
        store(context, outer, 0, first);
        for length in [2, 50] {
            outer = grow(context, outer, length);
        }
        store(context, outer, 49, first);
        assert_eq!((*first).references, 3);
        store(context, outer, 0, second);
        assert_eq!([(*first).references, (*second).references], [2, 2]);

        (*outer).references += 1;
        let twin = duplicate(context, outer, (*outer).data, 50, 24, 1);
        assert_eq!([(*first).references, (*outer).references], [3, 1]);
        for owner in [first, second, outer, twin, context.borrowed] {
            release(context, owner);
        }
    }
    assert_eq!(context.live_bytes(), 0);
}

#[test]
fn growing_by_one_moves_rarely_and_keeps_the_contents() {
    let context = &mut Context::default();
    let mut tape = floats(context, 0);
    // SAFETY: the tape has one reference, and room for each element that is touched.
    unsafe {
        for k in 0..10_000 {
            tape = grow(context, tape, k + 1);
            (*tape).data.cast::<u64>().add(k as usize).write(k);
        }
        assert!(grow(context, tape, u64::MAX).is_null());
        let data = slice::from_raw_parts((*tape).data.cast::<u64>(), 10_000);
        assert!(data.iter().copied().eq(0..10_000));
    }
    assert!(context.allocations() < 50);
}

#[cfg(all(unix, feature = "guard-pages"))]
#[test]
fn guarded_buffers_touch_a_page_boundary() {
    use cotangent_runtime::GuardPages;
    for (side, edge) in [(GuardPages::Start, 0), (GuardPages::End, 8)] {
        let context = &mut Context::default();
        context.set_guard_pages(side);
        for count in [0, 3, 512, 513] {
            // SAFETY: the buffer is live, and has `count` elements.
            unsafe {
                let data = (*floats(context, count)).data;
                fill(data.cast(), count, 1.0);
                assert_eq!((data.addr() + edge * count as usize) % 4096, 0);
            }
        }
        context.reset();
        assert_eq!(context.held_bytes(), 0);
    }
}
