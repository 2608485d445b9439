//! Initial value problems, by adaptive steps that end on each of the times.
//!
//! The call unfolds into a loop around the user's slope, and derivatives go through its steps. They
//! are as accurate as the solution only if the steps suit them too, so under a derivative the
//! solver also controls the error of a tangent: see [`probe`].

mod methods;
mod probe;

use super::external::{Code, Rules, Site};
use super::matrices::{SCALAR, VECTOR};
use crate::builder::library::formula::Num;
use crate::builder::{Builder, Term};
use crate::error::Result;
use crate::ir::{Scalar, Situation, Unary};
pub use methods::Method;
use methods::Slope;
use probe::Probe;

const MOST_STEPS: i64 = 1_000_000;
/// The first step tried, as a share of the first interval.
const FIRST_STEP: f64 = 0.01;
/// The bounds on a step's size, over the last one's.
const GROWTH: [f64; 2] = [0.1, 5.0];
const SAFETY: f64 = 0.9;

impl Builder {
    /// Takes `y0`, `t0`, the times and the tolerance, and gives a row for each time. `slope` takes
    /// the time and the state.
    pub fn ode(
        &self,
        method: Method,
        [y0, t0, times, tolerance]: [&Term; 4],
        slope: impl FnOnce(Term, Term) -> Result<Term>,
    ) -> Result<Term> {
        let what = method.name();
        let operands = [
            (y0, VECTOR),
            (t0, SCALAR),
            (times, VECTOR),
            (tolerance, SCALAR),
        ];
        let (scalar, args) = self.floats(what, operands)?;
        let [y0, _, times, tolerance] = args;
        (tolerance.gt(0.0) & tolerance.is_finite()).or_fail(&format!(
            "the tolerance of `{what}` must be a positive number"
        ));
        let slope = self.function(&args[..2], |at| {
            let (y, t) = (at[0].narrowed(scalar)?, at[1].narrowed(scalar)?);
            let dy = self.keeping_location(|| slope(t, y.clone()))?;
            self.require_same_shape(&format!("the state and the slope of `{what}`"), &y, &dy)?;
            Ok(vec![self.num(self.cast(&dy, Scalar::F64)?.var())])
        })?;
        // A derivative must be in the program before the last one is taken.
        let partials = (method == Method::Rosenbrock).then(|| {
            self.function(&args[..2], |at| {
                methods::partials(&|at| self.apply(&slope, at), at)
            })
        });
        let functions = [slope].into_iter().chain(partials.transpose()?);
        let call = self.external(method, &[], &args).functions(functions);
        call.floats(&[times.rows(), y0.rows()])
            .result()
            .narrowed(scalar)
    }
}

impl Rules for Method {
    fn name(&self) -> &str {
        match self {
            Self::Tsitouras => "ode",
            Self::Rosenbrock => "ode_stiff",
        }
    }

    fn unfold<'b>(&self, site: &Site<'b>, at: &Situation) -> Code<'b> {
        let (b, [y0, t0, times, tolerance]) = (site.b, [0, 1, 2, 3].map(|k| site.args[k]));
        let solver = Solver {
            method: *self,
            site,
            probe: Probe::new(site, at),
            tolerance: tolerance.frozen(),
        };
        let first = solver.probe.run(&[], &|_, shift| {
            let y = solver.probe.shifted_start(y0, shift);
            Ok(vec![y, solver.probe.slope(shift, &[y, t0])?[0]])
        })?;
        let init = [&[t0, b.num(0.0), b.int(0)], &first[..]].concat();
        let rows = b.scan_rows([site.shapes[0][0], site.shapes[0][1]], &init, |i, state| {
            let mut state = solver.advance(state, times.at(&[i]))?;
            state.push(state[SYSTEM]);
            Ok(state)
        })?;
        Ok(Some(vec![rows]))
    }
}

/// The solver's state is the time, the size of step wanted, the count of steps, and from here on
/// the solution and its slope. Each tangent of the probe adds another such pair.
const SYSTEM: usize = 3;

struct Solver<'b, 's> {
    method: Method,
    site: &'s Site<'b>,
    probe: Probe<'b, 's>,
    tolerance: Num<'b>,
}

impl<'b> Solver<'b, '_> {
    /// Steps until the time is `to`. It takes one even if it is already, for the derivative by `to`.
    fn advance(&self, state: &[Num<'b>], to: Num<'b>) -> Result<Vec<Num<'b>>> {
        let (b, what) = (self.site.b, self.method.name());
        let span = (to - state[0]).abs().frozen();
        span.is_finite()
            .or_fail(&format!("the times of `{what}` must be finite"));
        let mut init = [&[b.num(true), b.num(false)], state].concat();
        init[3] = state[1].eq(0.0).select(FIRST_STEP * span, state[1]);
        let mut last = b.while_first(&init, |state| self.attempt(&state[2..], to))?;
        let (has_arrived, state) = (last[1], last.split_off(2));
        (has_arrived | state[2].lt(MOST_STEPS)).or_fail(&format!(
            "`{what}` took a million steps: the equations may be stiff, or the tolerance too small"
        ));
        has_arrived.or_fail(&format!(
            "the step of `{what}` vanished: the solution may blow up, or its slope not be finite"
        ));
        Ok(state)
    }

    /// Tries one step. Gives whether to go on, whether the time is `to`, and the next state.
    fn attempt(&self, state: &[Num<'b>], to: Num<'b>) -> Result<Vec<Num<'b>>> {
        let (&[now, wanted, count], system) = state.split_first_chunk().expect("a state");
        let rest = to - now;
        let is_last = rest.abs().le(1.01 * wanted);
        // Two equal steps err less than a long one and a short one.
        let size = wanted.min(0.5 * rest.abs().frozen());
        let h = is_last.select(rest, rest.lt(0.0).select(-size, size));
        let stepped = self.site.b.untaped(|| {
            self.probe.run(system, &|system, shift| {
                let slope = Slope {
                    value: &|at| self.probe.slope(shift, at),
                    partials: self.site.functions.get(1).filter(|_| shift.is_none()),
                };
                self.method.step(&slope, [system[0], system[1]], now, h)
            })
        })?;

        // Each of the system's pairs has become a triple, with the error of its solution.
        let errors = (system.chunks(2).zip(stepped.chunks(3)).enumerate())
            .map(|(k, (old, new))| self.error([old[0], new[0], new[2]], k > 0));
        let error = errors.reduce(Num::max).expect("a solution");
        let is_accepted = error.le(1.0);
        let ideal = SAFETY * reciprocal_root(error, self.method.error_order());
        let factor = ideal.gt(GROWTH[0]).select(ideal.min(GROWTH[1]), GROWTH[0]);
        let has_arrived = is_accepted & is_last;
        let next = h.abs().frozen() * factor;
        // A step that was cut short to end on the time says little against a longer one.
        let wanted = (has_arrived & factor.ge(1.0)).select(next.max(wanted), next);
        let now = has_arrived.select(to, is_accepted.select(now + h, now));
        let count = has_arrived.select(count, count + 1_i64);
        let moves = wanted.gt(4.0 * f64::EPSILON * now.abs() + f64::MIN_POSITIVE);
        let go = has_arrived.unary(Unary::Not) & moves & count.lt(MOST_STEPS);

        let new = stepped.chunks(3).flat_map(|triple| &triple[..2]);
        let keep = |(old, new): (&Num<'b>, &Num<'b>)| {
            old.mapped(|x, at| is_accepted.select(new.at(at), x))
        };
        let system = system.iter().zip(new).map(keep);
        Ok([go, has_arrived, now, wanted, count]
            .into_iter()
            .chain(system)
            .collect())
    }

    /// The largest error, in units of what the tolerance allows. A tangent that is not finite has
    /// no say, or it would stop a solution that is.
    fn error(&self, [old, new, error]: [Num<'b>; 3], is_tangent: bool) -> Num<'b> {
        let largest = old.rows().largest(|i| {
            let size = old.at(&[i]).abs().max(new.at(&[i]).abs());
            // Adding the size less itself makes an infinite solution NaN, and so refuses it.
            #[allow(clippy::eq_op)]
            let allowed = self.tolerance * (size + 1.0) + (size - size);
            let ratio = error.at(&[i]).abs() / allowed;
            if is_tangent {
                ratio.is_finite().select(ratio, 0.0)
            } else {
                ratio
            }
        });
        largest.max(0.0)
    }
}

/// About `x` to the power `-1 / order`, by Padé's approximant in its fourth root. The next step
/// waits for this, and a logarithm and an exponential would take twice as long.
fn reciprocal_root(x: Num, order: f64) -> Num {
    let (root, power) = (x.sqrt().sqrt(), 4.0 / order);
    let [more, less] = [1.0 + power, 1.0 - power];
    (more + less * root) / (less + more * root)
}
