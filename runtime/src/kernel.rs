//! Calls of Rust functions on whole arrays: factorisations, sorting, and users' own.

use std::collections::VecDeque;
use std::mem::MaybeUninit;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::slice;
use std::sync::{Mutex, PoisonError};

use crate::math::Level;
use crate::{Builtin, Context, allocate, release};

/// A function from arrays to arrays. It may run on any thread, and on several at once.
pub trait Kernel: Send + Sync {
    /// What a message calls it.
    fn name(&self) -> &str;

    /// The runtime's own kernel that this is, if any. No other can be exported.
    fn builtin(&self) -> Option<Builtin> {
        None
    }

    /// Fills the results, which start as zeros.
    fn run(&self, args: &[Operand], results: &mut [Operand], host: &mut Host) -> Outcome;
}

/// What a kernel gives.
pub type Outcome = Result<(), Refusal>;

/// Why a kernel has no results.
pub enum Refusal {
    /// The request is in the context's `values`.
    Memory,
    /// A message for the user.
    Failed(String),
}

/// A row-major array of `f64` or `i64`. A scalar has no axes.
#[repr(C)]
pub struct Operand {
    data: *mut u64,
    shape: *const usize,
    rank: usize,
}

impl Operand {
    /// The size of each axis.
    #[inline]
    pub fn shape(&self) -> &[usize] {
        // SAFETY: as the maker of the operand promised.
        unsafe { slice::from_raw_parts(self.shape, self.rank) }
    }

    #[inline]
    fn words<T>(&self) -> *mut [T] {
        // Only the sizes of an empty array can overflow.
        let length = (self.shape().iter()).fold(1_usize, |all, &size| all.wrapping_mul(size));
        let data = match length {
            0 => std::ptr::dangling_mut(),
            _ => self.data.cast(),
        };
        std::ptr::slice_from_raw_parts_mut(data, length)
    }

    /// The elements.
    #[inline]
    pub fn floats(&self) -> &[f64] {
        // SAFETY: the words are initialised, and any word is a float.
        unsafe { &*self.words() }
    }

    /// The elements.
    #[inline]
    pub fn ints(&self) -> &[i64] {
        // SAFETY: the words are initialised, and any word is an integer.
        unsafe { &*self.words() }
    }

    /// The elements of a result.
    #[inline]
    pub fn floats_mut(&mut self) -> &mut [f64] {
        // SAFETY: only a result is lent mutably, and it overlaps no other operand.
        unsafe { &mut *self.words() }
    }

    /// The elements of a result.
    #[inline]
    pub fn ints_mut(&mut self) -> &mut [i64] {
        // SAFETY: as for `floats_mut`.
        unsafe { &mut *self.words() }
    }
}

/// What a kernel may use beside its operands.
pub struct Host<'a> {
    context: &'a mut Context,
    /// The widest instructions allowed.
    pub level: Level,
}

impl Host<'_> {
    /// Lends memory from the pool. After a panic, it stays there until the context is reset.
    pub fn with_bytes<T>(
        &mut self,
        bytes: usize,
        work: impl FnOnce(&mut Self, &mut [MaybeUninit<u8>]) -> Result<T, Refusal>,
    ) -> Result<T, Refusal> {
        let words = bytes.div_ceil(8);
        // SAFETY: the context is borrowed, and the buffer is this function's until it is released.
        unsafe {
            let owner = allocate(self.context, words as u64, 8, 0);
            if owner.is_null() {
                return Err(Refusal::Memory);
            }
            let memory = slice::from_raw_parts_mut((*owner).data.cast(), 8 * words);
            let outcome = work(self, memory);
            release(self.context, owner);
            outcome
        }
    }

    /// Lends so many zeros.
    pub fn with_floats<T>(
        &mut self,
        count: usize,
        work: impl FnOnce(&mut Self, &mut [f64]) -> Result<T, Refusal>,
    ) -> Result<T, Refusal> {
        self.with_bytes(count.saturating_mul(8), |host, bytes| {
            bytes.fill(MaybeUninit::new(0));
            // SAFETY: a buffer of words is aligned for floats, and zero bytes are floats.
            let floats = unsafe { slice::from_raw_parts_mut(bytes.as_mut_ptr().cast(), count) };
            work(host, floats)
        })
    }
}

/// [`run_kernel`]'s status where memory was refused.
pub const OUT_OF_MEMORY: u64 = 1;
/// [`run_kernel`]'s status where the first of the context's `values` is a key for [`failure_text`].
pub const FAILED: u64 = 2;

/// Runs a kernel, and gives 0 if it succeeds. A panic is a failure.
///
/// # Safety
/// `context` is as for [`allocate`]. `operands` points at the arguments and then the results,
/// each with room for its shape. The results are writable, and overlap no other operand.
pub unsafe extern "C" fn run_kernel(
    context: *mut Context,
    kernel: *const Bound,
    operands: *mut Operand,
    args: usize,
    results: usize,
) -> u64 {
    // SAFETY: as the caller promises.
    unsafe {
        let Bound { kernel, level } = &*kernel;
        run_at(context, &**kernel, *level, operands, args, results)
    }
}

/// # Safety
/// As for [`run_kernel`].
pub(crate) unsafe fn run_at(
    context: *mut Context,
    kernel: &dyn Kernel,
    level: Level,
    operands: *mut Operand,
    args: usize,
    results: usize,
) -> u64 {
    // SAFETY: as the caller promises.
    let (context, (args, results)) = unsafe {
        let operands = slice::from_raw_parts_mut(operands, args + results);
        (&mut *context, operands.split_at_mut(args))
    };
    for result in &*results {
        let words = result.words::<u64>();
        // SAFETY: a result is writable.
        unsafe { words.cast::<u64>().write_bytes(0, words.len()) };
    }
    let host = &mut Host { context, level };
    let text = match catch_unwind(AssertUnwindSafe(|| kernel.run(args, results, host))) {
        Ok(Ok(())) => return 0,
        Ok(Err(Refusal::Memory)) => return OUT_OF_MEMORY,
        Ok(Err(Refusal::Failed(text))) => format!("`{}` failed: {text}", kernel.name()),
        Err(panic) => format!("`{}` panicked: {}", kernel.name(), panic_text(panic)),
    };
    host.context.values = [keep_text(text), 0];
    FAILED
}

/// A kernel, and the instructions that it may use.
pub struct Bound {
    /// The function.
    pub kernel: std::sync::Arc<dyn Kernel>,
    /// At most the host's.
    pub level: Level,
}

impl Bound {
    /// As [`run_kernel`], on the shape and the words of each operand.
    ///
    /// # Panics
    /// If an operand's words do not fill its shape.
    pub fn run<'a>(
        &self,
        context: &mut Context,
        args: &mut [(&'a [usize], &'a mut [u64])],
        results: &mut [(&'a [usize], &'a mut [u64])],
    ) -> u64 {
        let counts = [args.len(), results.len()];
        let operand = |(shape, words): &mut (&[usize], &mut [u64])| {
            let (data, shape, rank) = (words.as_mut_ptr(), shape.as_ptr(), shape.len());
            let operand = Operand { data, shape, rank };
            assert_eq!(operand.words::<u64>().len(), words.len());
            operand
        };
        let mut operands: Vec<_> = args.iter_mut().chain(results).map(operand).collect();
        // SAFETY: each operand is borrowed uniquely, and has the words of its shape.
        unsafe { run_kernel(context, self, operands.as_mut_ptr(), counts[0], counts[1]) }
    }
}

/// What a caught panic said.
pub fn panic_text(panic: Box<dyn std::any::Any + Send>) -> String {
    let text = panic.downcast_ref::<String>().map(String::as_str);
    let text = text.or(panic.downcast_ref::<&str>().copied());
    let text = text.unwrap_or("no message").to_string();
    // Dropping the payload may panic in turn.
    _ = catch_unwind(AssertUnwindSafe(|| drop(panic))).map_err(std::mem::forget);
    text
}

/// The latest messages, by their keys. A failure travels through generated code and between
/// threads as two integers, so its text waits here.
static TEXTS: Mutex<VecDeque<(i64, String)>> = Mutex::new(VecDeque::new());
const KEPT_TEXTS: usize = 4096;

fn keep_text(text: String) -> i64 {
    let mut texts = TEXTS.lock().unwrap_or_else(PoisonError::into_inner);
    let key = texts.back().map_or(0, |last| last.0 + 1);
    if texts.len() == KEPT_TEXTS {
        texts.pop_front();
    }
    texts.push_back((key, text));
    key
}

/// The message of a kernel's failure.
pub fn failure_text(key: i64) -> String {
    let texts = TEXTS.lock().unwrap_or_else(PoisonError::into_inner);
    let found = texts.iter().rfind(|entry| entry.0 == key);
    found.map_or("an external operation failed".into(), |e| e.1.clone())
}
