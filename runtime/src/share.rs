//! Shares a loop's iterations among threads, with results that do not depend on their timing.

mod helpers;

use std::ops::Range;
use std::ptr::null_mut;
use std::slice;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::Relaxed;

use smallvec::SmallVec;

use crate::{Context, allocate, fill};
pub(crate) use helpers::Helpers;

/// With fewer operations than this, waking the threads costs more than they save.
const LEAST_WORK: u64 = 400_000;
/// What an element of a private total costs to clear and add in, in operations.
const WORK_PER_PRIVATE_ELEMENT: u64 = 8;
/// With so many elements, the threads also share the adding up of their totals.
const LEAST_SHARED_MERGE: u64 = 1 << 17;
/// Chunks start at multiples of this, so that only the last has a partial vector.
const LANES: u64 = 8;
/// The same for the widest block of vectors, where each thread would get several.
const WIDEST: u64 = 32;

/// Runs the iterations `from..to` of a loop, and gives 0 or the status of a failure.
///
/// It only adds to `sums` and `totals`, and nothing that it allocates outlives it. Counts are not
/// atomic, so it must neither retain nor release an owner that it finds through `environment`.
pub type Task = unsafe extern "C" fn(
    context: *mut Context,
    environment: *const u64,
    from: u64,
    to: u64,
    totals: *const *mut f64,
    sums: *mut f64,
) -> u64;

/// An accumulator that any iteration may add to.
#[repr(C)]
pub struct Total {
    /// The first element.
    pub data: *mut f64,
    /// How many there are.
    pub elements: u64,
}

/// One thread's part of a loop. It is kept between loops for its context's free buffers.
#[repr(align(128))]
pub(crate) struct Chunk {
    pub context: Context,
    iterations: Range<u64>,
    totals: Vec<*mut f64>,
    sums: *mut f64,
    status: u64,
}

// SAFETY: the pointers lead to memory that only this chunk uses while a loop runs.
unsafe impl Send for Chunk {}

/// A loop, as its caller describes it.
struct Job<'a> {
    task: Task,
    environment: *const u64,
    totals: &'a [Total],
    sums: Total,
}

// SAFETY: tasks only read the environment, and only the first chunk writes the totals and sums.
unsafe impl Sync for Job<'_> {}

/// Runs `task` over `0..count`, on the context's threads if `work` operations are worth it. Gives
/// the status of the first chunk that fails, with its `values` in the context, or else 0.
///
/// # Safety
/// `context` is as for [`allocate`]. The totals and sums are valid at their sizes, and `task` is
/// safe to run on disjoint ranges at once.
#[unsafe(export_name = symbol!("share"))]
pub unsafe extern "C" fn share(
    context: *mut Context,
    task: Task,
    environment: *const u64,
    count: u64,
    work: u64,
    totals: *const Total,
    total_count: u64,
    sums: *mut f64,
    sum_count: u64,
) -> u64 {
    // SAFETY: the caller vouches for every pointer and for the task.
    unsafe {
        let job = Job {
            task,
            environment,
            totals: elements(totals, total_count),
            sums: Total {
                data: sums,
                elements: sum_count,
            },
        };
        #[cfg(feature = "guard-pages")]
        let work = if (*context).is_eager { u64::MAX } else { work };
        if work >= LEAST_WORK
            && let Some(status) = job.run_shared(&mut *context, count, work)
        {
            return status;
        }
        let totals: SmallVec<[_; 64]> = job.totals.iter().map(|total| total.data).collect();
        task(context, environment, 0, count, totals.as_ptr(), sums)
    }
}

/// As `slice::from_raw_parts`, but an empty range may have any address.
///
/// # Safety
/// `data` has so many elements, which nothing writes for `'a`.
unsafe fn elements<'a, T>(data: *const T, count: u64) -> &'a [T] {
    match count {
        0 => &[],
        // SAFETY: the caller has so many elements.
        _ => unsafe { slice::from_raw_parts(data, count as usize) },
    }
}

impl Job<'_> {
    /// `None`, with nothing run, if sharing is not worth while or lacks the memory.
    ///
    /// # Safety
    /// The job's task, environment and totals are as [`share`] requires.
    unsafe fn run_shared(&self, parent: &mut Context, count: u64, work: u64) -> Option<u64> {
        let threads = parent.helpers.as_ref()?.thread_count() as u64;
        let private: u64 = self.totals.iter().map(|total| total.elements).sum();
        let lanes = if count >= 8 * WIDEST * threads {
            WIDEST
        } else {
            LANES
        };
        let blocks = count.div_ceil(lanes);
        let affordable = work / (private * WORK_PER_PRIVATE_ELEMENT).max(1);
        let parts = threads.min(blocks).min(affordable) as usize;
        if parts < 2 {
            return None;
        }
        let mut kept = std::mem::take(&mut parent.chunks);
        kept.resize_with(kept.len().max(parts), Chunk::new);
        let chunks = &mut kept[..parts];
        let boundary = |k: usize| {
            let block = u128::from(blocks) * k as u128 / parts as u128;
            (block as u64).saturating_mul(lanes).min(count)
        };
        let ready = chunks.iter_mut().enumerate().all(|(k, chunk)| {
            chunk.inherit(parent, parts);
            chunk.iterations = boundary(k)..boundary(k + 1);
            chunk.find_room(self, k == 0).is_some()
        });
        let status = parent.helpers.as_mut().filter(|_| ready).map(|helpers| {
            let first = AtomicPtr::new(chunks.as_mut_ptr());
            // SAFETY: each chunk is run once, and has its own iterations, context, totals and sums.
            // A task does not unwind.
            unsafe {
                helpers.for_each(parts, &|k| (*first.load(Relaxed).add(k)).run(self, k == 0))
            };
            if let Some(failed) = chunks.iter().find(|chunk| chunk.status != 0) {
                parent.values = failed.context.values;
                return failed.status;
            }
            let first = AtomicPtr::new(chunks.as_mut_ptr());
            let pieces = if private < LEAST_SHARED_MERGE {
                1
            } else {
                parts
            };
            // SAFETY: every task has ended, the private buffers are still live, and the pieces are
            // disjoint. Adding does not unwind.
            unsafe {
                helpers.for_each(pieces, &|piece| {
                    (1..parts)
                        .for_each(|k| (*first.load(Relaxed).add(k)).add_in(self, piece, pieces));
                });
            }
            0
        });
        chunks.iter_mut().for_each(|chunk| chunk.context.reset());
        parent.chunks = kept;
        status
    }
}

impl Chunk {
    fn new() -> Self {
        Self {
            context: Context::default(),
            iterations: 0..0,
            totals: Vec::new(),
            sums: null_mut(),
            status: 0,
        }
    }

    /// Takes the parent's settings, and an equal part of the memory that it has left.
    fn inherit(&mut self, parent: &Context, parts: usize) {
        let left = parent.memory_limit().saturating_sub(parent.live_bytes());
        self.context.set_memory_limit(left / parts);
        (self.context).set_interrupt_flag(parent.interrupt_flag().clone());
        #[cfg(all(unix, feature = "guard-pages"))]
        {
            self.context.pool.guard_pages = parent.pool.guard_pages;
        }
    }

    /// Chooses where to add: the first chunk adds to the real totals and sums.
    fn find_room(&mut self, job: &Job, is_first: bool) -> Option<()> {
        let mut room = |real: &Total| {
            if is_first {
                return Some(real.data);
            }
            // SAFETY: the context is this chunk's own, and a header that is not null is valid.
            let header = unsafe { allocate(&mut self.context, real.elements, 8, 0).as_ref() };
            Some(header?.data.cast())
        };
        self.totals.clear();
        for total in job.totals {
            self.totals.push(room(total)?);
        }
        self.sums = room(&job.sums)?;
        Some(())
    }

    /// Each of this chunk's places to add, with the real one.
    fn places<'a>(&self, job: &'a Job) -> impl Iterator<Item = (*mut f64, &'a Total)> {
        let totals = self.totals.iter().copied().zip(job.totals);
        totals.chain([(self.sums, &job.sums)])
    }

    /// # Safety
    /// As for [`share`], and `find_room` has sized this chunk's buffers for the job.
    unsafe fn run(&mut self, job: &Job, is_first: bool) {
        let Range { start, end } = self.iterations;
        // SAFETY: `find_room` sized the buffers, and the caller of `share` vouches for the task.
        unsafe {
            if !is_first {
                (self.places(job)).for_each(|(own, real)| fill(own, real.elements, -0.0));
            }
            let (context, totals) = (&raw mut self.context, self.totals.as_ptr());
            self.status = (job.task)(context, job.environment, start, end, totals, self.sums);
        }
    }

    /// Adds one of so many pieces of each private total to the real one.
    ///
    /// # Safety
    /// This chunk has run the job, and no other thread touches this piece of the job's totals.
    unsafe fn add_in(&self, job: &Job, piece: usize, pieces: usize) {
        for (own, &Total { data, elements }) in self.places(job) {
            let count = elements as usize;
            let start = |piece: usize| (piece * count.div_ceil(pieces)).min(count);
            for k in start(piece)..start(piece + 1) {
                // SAFETY: both buffers have `count` elements.
                unsafe { *data.add(k) += *own.add(k) };
            }
        }
    }
}
