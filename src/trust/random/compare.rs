//! Whether two outcomes of one call agree.

use super::check::{Checker, NAMES};
use super::engine::{OTHER_STEPS, Outcome, Subject, UNTOUCHED};
use super::failures::kind;
use super::regrouping;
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
        let other_runs = || {
            let noisy = rounding::noisy_runs(subject, arguments);
            noisy.chain(regrouping::runs(subject, arguments))
        };
        let may_fail = |message: &str| {
            let is_alike = |run| matches!(run, Outcome::Failed(m) if kind(&m) == kind(message));
            self.has_witness(function, arguments, message) || other_runs().any(is_alike)
        };
        let agrees = match (expected, found) {
            // An early failure that was dropped may have stood before any amount of work.
            (Outcome::TooDear, _) | (Outcome::Failed(_), Outcome::TooDear) => true,
            (_, Outcome::TooDear) => false,
            (Outcome::Failed(expected), Outcome::Failed(found)) => {
                note(&self.tally.failures_compared);
                kind(expected) == kind(found) || {
                    note(&self.tally.failures_of_another_kind);
                    may_fail(found)
                }
            }
            (Outcome::Gave(expected), Outcome::Gave(found)) => {
                note(&self.tally.results_compared);
                self.is_same(subject, arguments, &Parts::of(expected), &Parts::of(found))
            }
            (Outcome::Gave(_), Outcome::Failed(found)) => {
                note(&self.tally.failures_unneeded);
                may_fail(found)
            }
            (Outcome::Failed(_), Outcome::Gave(found)) => {
                note(&self.tally.failures_unneeded);
                self.needs_no_failure(function, arguments, found)
                    || other_runs().any(|run| match run {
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

    /// Nothing passes that the reference does not come near to, exactly, with rounding errors, or
    /// with its sums in another order.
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
        if self.is_among(subject, &peers, found) {
            return true;
        }
        note(&self.tally.excused_by_regrouping);
        peers.extend(
            regrouping::runs(subject, arguments).filter_map(|run| match run {
                Outcome::Gave(value) => Some(Parts::of(&value)),
                _ => None,
            }),
        );
        self.is_among(subject, &peers, found)
    }

    fn is_among(&self, subject: &Subject, peers: &[Parts], found: &Parts) -> bool {
        let peers: Vec<_> = peers.iter().filter(|p| p.form == found.form).collect();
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
        if is_same {
            note(excuse);
        }
        is_same
    }
}
