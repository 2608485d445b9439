//! How often each check had something to say, and how often it had to let something pass.

use std::sync::atomic::{AtomicU64, Ordering};

#[derive(Debug, Default)]
pub struct Tally {
    pub programs: AtomicU64,
    pub results_compared: AtomicU64,
    /// Of those, the ones beyond the tight tolerance, but within what rounding does.
    pub excused_by_rounding: AtomicU64,
    /// Of those, derivatives that are NaN on one side and infinite on the other.
    pub excused_by_infinity: AtomicU64,
    pub failures_compared: AtomicU64,
    /// One side failed, in an operation that the result does not need.
    pub failures_unneeded: AtomicU64,
    pub dot_products: AtomicU64,
    pub finite_differences: AtomicU64,
    /// Dot products and finite differences that were off where rounding moves the result as far.
    pub derivatives_excused: AtomicU64,
    /// The times that the steps or the memory were compared before and after a pass.
    pub growths_compared: AtomicU64,
}

pub fn note(counter: &AtomicU64) {
    counter.fetch_add(1, Ordering::Relaxed);
}
