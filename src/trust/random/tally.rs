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
    /// Of those, the ones that also need a sum to cancel or overflow in another order.
    pub excused_by_regrouping: AtomicU64,
    pub failures_compared: AtomicU64,
    /// Of those, the ones in which each side met a different operation's failure first.
    pub failures_of_another_kind: AtomicU64,
    /// The times that a failure had to be sought behind too many steps of unused work.
    pub failures_far_in: AtomicU64,
    /// One side failed, in an operation that the result does not need.
    pub failures_unneeded: AtomicU64,
    pub dot_products: AtomicU64,
    pub finite_differences: AtomicU64,
    /// Dot products and finite differences that were off where rounding moves the result as far.
    pub derivatives_excused: AtomicU64,
    /// The times that the steps or the memory were compared before and after a pass.
    pub growths_compared: AtomicU64,
}

impl Tally {
    /// Fails if a check has all but stopped running, or if an excuse has become the rule.
    #[track_caller]
    pub fn assert_thorough(&self) {
        let count = |counter: &AtomicU64| counter.load(Ordering::Relaxed) as f64;
        let (programs, results) = (count(&self.programs), count(&self.results_compared));
        let failures = count(&self.failures_compared);
        let derivatives = count(&self.dot_products) + count(&self.finite_differences);
        // A few programs, as when one is being debugged, say nothing about shares.
        if programs < 40.0 {
            return;
        }
        let least = [
            ("results", &self.results_compared, 50.0),
            ("failures", &self.failures_compared, 0.5),
            ("dot products", &self.dot_products, 2.0),
            ("finite differences", &self.finite_differences, 0.5),
        ];
        for (name, counter, each) in least {
            assert!(count(counter) >= each * programs, "few {name}: {self:?}");
        }
        let most = [
            ("rounding", &self.excused_by_rounding, 0.02 * results),
            ("infinity", &self.excused_by_infinity, 0.02 * results),
            ("regrouping", &self.excused_by_regrouping, 0.01 * results),
            ("unneeded failures", &self.failures_unneeded, 0.02 * results),
            (
                "another kind",
                &self.failures_of_another_kind,
                0.5 * failures,
            ),
            ("derivatives", &self.derivatives_excused, 0.02 * derivatives),
        ];
        for (name, counter, limit) in most {
            assert!(count(counter) <= limit, "many excuses, {name}: {self:?}");
        }
    }
}

pub fn note(counter: &AtomicU64) {
    counter.fetch_add(1, Ordering::Relaxed);
}
