//! Loops that are shared among threads.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;

use cotangent_runtime::{Context, Total, share};

const HEAVY: u64 = 1 << 40;
const FAILED: u64 = 7;
const INTERRUPTED: u64 = 9;

/// Adds each iteration to `total[iteration % 3]` and to the first sum, and counts chunks in the
/// second. The environment is the first iteration that fails.
///
/// # Safety
/// The pointers are those that `run` passes.
unsafe extern "C" fn task(
    context: *mut Context,
    environment: *const u64,
    from: u64,
    to: u64,
    totals: *const *mut f64,
    sums: *mut f64,
) -> u64 {
    assert_eq!(from % 8, 0);
    // SAFETY: `run` passes one word, one total of four elements, and two sums.
    unsafe {
        if (*(*context).interrupted).load(Relaxed) {
            return INTERRUPTED;
        }
        for iteration in from..to {
            if iteration >= *environment {
                (*context).values = [iteration as i64, 0];
                return FAILED;
            }
            *(*totals).add(iteration as usize % 3) += iteration as f64;
            *sums += iteration as f64;
        }
        *sums.add(1) += 1.0;
    }
    0
}

/// The number of chunks, once the totals are checked; or the status.
fn run(context: &mut Context, count: u64, work: u64, fails_at: u64) -> Result<f64, u64> {
    let (mut total, mut sums) = ([1.0, 1.0, 1.0, -0.0f64], [5.0, 0.0]);
    let described = Total {
        data: total.as_mut_ptr(),
        elements: 4,
    };
    let to = sums.as_mut_ptr();
    // SAFETY: the sizes are those that `task` expects.
    let status = unsafe { share(context, task, &fails_at, count, work, &described, 1, to, 2) };
    if status != 0 {
        return Err(status);
    }
    let expected = [0, 1, 2].map(|k| 1.0 + (k..count).step_by(3).sum::<u64>() as f64);
    assert_eq!(total[..3], expected);
    assert!(
        total[3].is_sign_negative(),
        "an absent element stays absent"
    );
    assert_eq!(sums[0], 5.0 + (0..count).sum::<u64>() as f64);
    Ok(sums[1])
}

fn with_threads(count: usize) -> Context {
    let threads = rayon::ThreadPoolBuilder::new().num_threads(count).build();
    let mut context = Context::default();
    context.set_thread_pool(Some(Arc::new(threads.unwrap())));
    context
}

#[test]
fn heavy_loops_get_a_chunk_for_each_thread() {
    let context = &mut with_threads(3);
    for (count, chunks) in [(1001, 3.0), (0, 1.0), (8, 1.0), (9, 2.0), (24, 3.0)] {
        assert_eq!(run(context, count, HEAVY, u64::MAX), Ok(chunks));
    }
}

#[test]
fn a_loop_runs_whole_without_threads_work_or_memory() {
    let mut starved = with_threads(2);
    starved.set_memory_limit(0);
    for (mut context, work) in [
        (Context::default(), HEAVY),
        (with_threads(1), HEAVY),
        (with_threads(2), 1000),
        (starved, HEAVY),
    ] {
        assert_eq!(run(&mut context, 100, work, u64::MAX), Ok(1.0));
        assert_eq!(context.held_bytes(), 0);
    }
}

#[test]
fn the_first_failure_is_reported_and_the_context_works_again() {
    let context = &mut with_threads(3);
    assert_eq!(run(context, 900, HEAVY, 450), Err(FAILED));
    assert_eq!(context.values, [450, 0]);
    context.interrupt_flag().store(true, Relaxed);
    assert_eq!(run(context, 900, HEAVY, u64::MAX), Err(INTERRUPTED));
    context.set_interrupt_flag(Arc::default());
    assert_eq!(run(context, 900, HEAVY, u64::MAX), Ok(3.0));
}

/// Counts the chunks that have started.
type Meeting = (Mutex<usize>, Condvar);

/// Waits for three chunks to run at once, and fails if they never do.
///
/// # Safety
/// The environment is a `Meeting`.
unsafe extern "C" fn meet(
    _: *mut Context,
    environment: *const u64,
    _: u64,
    _: u64,
    _: *const *mut f64,
    _: *mut f64,
) -> u64 {
    // SAFETY: as the caller promises.
    let (started, changed) = unsafe { &*environment.cast::<Meeting>() };
    let mut started = started.lock().unwrap();
    *started += 1;
    changed.notify_all();
    let waited = changed.wait_timeout_while(started, Duration::from_secs(60), |n| *n < 3);
    waited.unwrap().1.timed_out().into()
}

#[test]
fn free_workers_help_a_caller_inside_their_pool_or_outside() {
    let pool = Arc::new(
        rayon::ThreadPoolBuilder::new()
            .num_threads(3)
            .build()
            .unwrap(),
    );
    let mut context = Context::default();
    context.set_thread_pool(Some(pool.clone()));
    let mut call = || {
        let meeting = Meeting::default();
        let (at, none) = ((&raw const meeting).cast(), std::ptr::dangling_mut());
        // SAFETY: the task reads only its environment.
        unsafe {
            share(
                &mut context,
                meet,
                at,
                24,
                HEAVY,
                std::ptr::null(),
                0,
                none,
                0,
            )
        }
    };
    for _ in 0..20 {
        assert_eq!([call(), pool.install(&mut call)], [0, 0]);
    }
}

/// Adds its number of iterations to every element of one total, whose length is the environment.
///
/// # Safety
/// There is such a total.
unsafe extern "C" fn add_everywhere(
    _: *mut Context,
    length: *const u64,
    from: u64,
    to: u64,
    totals: *const *mut f64,
    _: *mut f64,
) -> u64 {
    // SAFETY: as the caller promises.
    let total = unsafe { std::slice::from_raw_parts_mut(*totals, *length as usize) };
    total.iter_mut().for_each(|x| *x += (to - from) as f64);
    0
}

#[test]
fn a_long_total_is_merged_whole() {
    let mut total = Vec::from_iter((0..200_003).map(f64::from));
    let (data, elements) = (total.as_mut_ptr(), total.len() as u64);
    let (context, totals) = (&mut with_threads(3), &Total { data, elements });
    let none = std::ptr::null_mut();
    // SAFETY: the task gets the total's length, and adds to no sum.
    let status = unsafe {
        share(
            context,
            add_everywhere,
            &elements,
            1000,
            HEAVY,
            totals,
            1,
            none,
            0,
        )
    };
    assert_eq!(status, 0);
    assert!(context.held_bytes() > 2 * 8 * total.len());
    assert!((0..).zip(total).all(|(k, x)| x == f64::from(k + 1000)));
}
