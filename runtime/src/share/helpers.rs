//! Runs a loop's chunks on the calling thread and on the workers of a pool that are free.
//!
//! A worker that waits in rayon's `install` or `scope` runs its pool's other jobs meanwhile, which
//! may want a lock that it holds. Any other thread there waits for a free worker, and there may be
//! none. So the caller here takes every chunk that no worker has started, and then blocks only on
//! chunks that are running.

use std::cell::LazyCell;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use rayon::ThreadPool;

/// How many jobs for each worker may wait in a busy pool. One is too few, because rayon may fail
/// to wake a worker for a job.
const BACKLOG: usize = 4;
/// How long the caller stays awake for the last chunks. Once asleep, it may be woken on the
/// worker's core, and the two then share that for several loops.
const PATIENCE: Duration = Duration::from_millis(2);

/// A pool, as one context uses it.
pub(crate) struct Helpers {
    pool: Arc<ThreadPool>,
    queue: Arc<Queue>,
}

/// A job may start long after its loop has ended. It then joins the current one, if there is any.
#[derive(Default)]
struct Queue {
    state: Mutex<State>,
    finished: Condvar,
}

#[derive(Default)]
struct State {
    /// Borrowed from `for_each`, and valid while a chunk is waiting or running.
    run: Option<*const (dyn Fn(usize) + Sync)>,
    waiting: std::ops::Range<usize>,
    running: usize,
    /// The jobs that the pool has not started.
    jobs: usize,
}

// SAFETY: the pointer is a shared reference to a `Sync` closure.
unsafe impl Send for State {}

impl Helpers {
    pub fn new(pool: Arc<ThreadPool>) -> Self {
        let queue = Arc::default();
        Self { pool, queue }
    }

    pub fn thread_count(&self) -> usize {
        self.pool.current_num_threads()
    }

    /// Calls `run` once with each of `0..count`, in any order and on any thread.
    ///
    /// # Safety
    /// `run` does not unwind.
    pub unsafe fn for_each(&mut self, count: usize, run: &(dyn Fn(usize) + Sync)) {
        let Some(others) = count.checked_sub(1) else {
            return;
        };
        let mut state = self.queue.lock();
        // SAFETY: only the lifetime changes, and this function outlasts every use of the pointer.
        state.run = Some(unsafe { std::mem::transmute::<&_, &'static (dyn Fn(_) + Sync)>(run) });
        state.waiting = 1..count;
        let jobs = others.min(BACKLOG * self.thread_count() - state.jobs);
        state.jobs += jobs;
        drop(state);
        for _ in 0..jobs {
            let queue = self.queue.clone();
            self.pool.spawn(move || queue.help());
        }
        run(0);
        let mut state = self.queue.drain(self.queue.lock());
        let waiting_since = LazyCell::new(Instant::now);
        while state.running != 0 && waiting_since.elapsed() < PATIENCE {
            drop(state);
            thread::yield_now();
            state = self.queue.lock();
        }
        while state.running != 0 {
            state = (self.queue.finished.wait(state)).unwrap_or_else(PoisonError::into_inner);
        }
    }
}

impl Queue {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Runs chunks until none is waiting.
    fn drain<'a>(&'a self, mut state: MutexGuard<'a, State>) -> MutexGuard<'a, State> {
        while let (Some(run), Some(chunk)) = (state.run, state.waiting.next()) {
            state.running += 1;
            drop(state);
            // SAFETY: `for_each` does not return while this chunk counts as running.
            unsafe { (*run)(chunk) };
            state = self.lock();
            state.running -= 1;
        }
        state
    }

    fn help(&self) {
        let mut state = self.lock();
        state.jobs -= 1;
        let is_last = self.drain(state).running == 0;
        if is_last {
            self.finished.notify_one();
        }
    }
}
