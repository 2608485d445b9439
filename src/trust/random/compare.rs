//! Whether two outcomes of one call agree.

use super::check::{Checker, NAMES};
use super::engine::{OTHER_STEPS, Outcome, PATIENT_STEPS, Subject, UNTOUCHED};
use super::rounding::{self, is_close};
use super::tally::note;
use super::types::{Parts, show};
use crate::ad;
use crate::model::Value;
use crate::syntax::Module;

type Run = (Vec<Value>, Outcome);

impl Checker<'_> {
    pub fn compare(
        &self,
        function: usize,
        (arguments, expected): &Run,
        found: &Outcome,
    ) -> Result<(), String> {
        let subject = &self.subjects[function];
        let agrees = match (expected, found) {
            // An early failure that was dropped may have stood before any amount of work.
            (Outcome::TooDear, _) | (Outcome::Failed(_), Outcome::TooDear) => true,
            (_, Outcome::TooDear) => false,
            (Outcome::Failed(_), Outcome::Failed(_)) => {
                note(&self.tally.failures_compared);
                true
            }
            (Outcome::Gave(expected), Outcome::Gave(found)) => {
                note(&self.tally.results_compared);
                self.is_same(subject, arguments, &Parts::of(expected), &Parts::of(found))
            }
            (Outcome::Gave(_), Outcome::Failed(_)) => {
                note(&self.tally.failures_unneeded);
                let mut noisy = rounding::noisy_runs(subject, arguments);
                subject.fails_in_full(arguments, PATIENT_STEPS)
                    || noisy.any(|run| matches!(run, Outcome::Failed(_)))
            }
            (Outcome::Failed(_), Outcome::Gave(found)) => {
                note(&self.tally.failures_unneeded);
                let mut noisy = rounding::noisy_runs(subject, arguments);
                self.needs_no_failure(function, arguments, found)
                    || noisy.any(|run| match run {
                        Outcome::Gave(value) => {
                            self.is_tight(&Parts::of(&value), &Parts::of(found))
                        }
                        _ => false,
                    })
            }
        };
        match agrees {
            true => Ok(()),
            false => Err(format!(
                "expected {expected:?}\nfound {found:?}\nat {}",
                show(&Value::Tuple(arguments.clone()))
            )),
        }
    }

    /// The reference drops unused operations too, so it is held to the same rule as the rest.
    pub fn require_needed_failures(&self, (arguments, outcome): &Run) -> Result<(), String> {
        match outcome {
            Outcome::Gave(value)
                if self.case.is_risky()
                    && self.subjects[0].fails_in_full(arguments, OTHER_STEPS)
                    && !self.needs_no_failure(0, arguments, value) =>
            {
                let at = show(&Value::Tuple(arguments.clone()));
                Err(format!("the reference dropped a needed failure at {at}"))
            }
            _ => Ok(()),
        }
    }

    /// Whether the result is the same whatever stands in for the operations that fail.
    fn needs_no_failure(&self, function: usize, arguments: &[Value], found: &Value) -> bool {
        let twins = self.twins[function].get_or_init(|| {
            [1.375, -2.25].map(|x| {
                let module = Module::new("twin.ct", &self.case.text(Some(x))).unwrap();
                Subject::new(&module, NAMES[function], UNTOUCHED).unwrap()
            })
        });
        twins.iter().all(|twin| match twin.expected(arguments).0 {
            Outcome::Gave(value) => {
                self.is_same(twin, arguments, &Parts::of(&value), &Parts::of(found))
            }
            Outcome::Failed(_) => false,
            Outcome::TooDear => true,
        })
    }

    /// A sum that rounds the other way to an `f32` moves by that type's precision.
    fn slack(&self, x: f64) -> f64 {
        match self.is_narrow && x.is_finite() {
            true => 1e-6 * (1.0 + x.abs()),
            false => 0.0,
        }
    }

    fn is_tight(&self, expected: &Parts, found: &Parts) -> bool {
        let mut pairs = expected.floats.iter().zip(&found.floats);
        expected.form == found.form && pairs.all(|(&a, &b)| is_close(a, b, self.slack(a)))
    }

    /// Nothing passes that the reference does not come near to, exactly or with rounding errors.
    fn is_same(
        &self,
        subject: &Subject,
        arguments: &[Value],
        expected: &Parts,
        found: &Parts,
    ) -> bool {
        if self.is_tight(expected, found) {
            return true;
        }
        let mut peers = rounding::noisy_results(subject, arguments);
        peers.push(expected.clone());
        peers.retain(|peer| peer.form == found.form);
        // Cotangents are added before or after a partial scales them: (2 - 1)∞ or 2∞ - ∞.
        let regroups_products = ad::has_derivatives(&subject.built.program);
        let mut excuse = &self.tally.excused_by_rounding;
        let is_within = |(k, &x): (usize, &f64)| {
            let mut seen = peers.iter().map(|peer| peer.floats[k]);
            let slack = self.slack(x) + 4.0 * rounding::width(seen.clone());
            if seen.clone().any(|peer| is_close(peer, x, slack)) {
                return true;
            }
            excuse = &self.tally.excused_by_infinity;
            let swaps = |peer: f64| !peer.is_finite() && peer.is_nan() != x.is_nan();
            regroups_products && !x.is_finite() && seen.any(swaps)
        };
        let is_same = !peers.is_empty() && found.floats.iter().enumerate().all(is_within);
        note(excuse);
        is_same
    }
}
