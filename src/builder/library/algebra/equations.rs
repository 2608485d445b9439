//! Solutions of `g(x) = 0`, differentiated by the implicit function theorem.
//!
//! The surrogate of a solution `x` is the Newton step `-hold(J(x))⁻¹ g(hold(x))`. It is 0, but its
//! derivative by what `g` captures is the solution's. A scalar is solved as a vector of one.

use super::external::{Code, Rules, Site};
use super::newton_step::newton_step;
use super::solve::Factored;
use crate::builder::library::formula::Num;
use crate::builder::{Builder, Term};
use crate::error::Result;
use crate::ir::{Region, Scalar, Situation, Unary};

/// The most evaluations of `g` in one search.
const MOST_TRIALS: i64 = 500;

/// The step is short beside a pole too. So one that is short without having shrunk is tried at this
/// multiple, where the residual is higher than at a root, and lower than at a pole.
const OVERSHOOT: f64 = 1024.0;

/// When a Newton step is short enough to end the search. All but `floor` are relative.
struct Tolerances {
    /// For each element.
    usual: f64,
    /// Likewise, after a step a thousand times as long. The next would be lost in rounding.
    converging: f64,
    /// In norm, if the step fails to lower the residual.
    noisy: f64,
    /// In norm, once nothing more can be done.
    last_resort: f64,
    /// Added to that, for a root at 0.
    floor: f64,
}

const DOUBLE: Tolerances = Tolerances {
    usual: 1e-13,
    converging: 1e-8,
    noisy: 1e-10,
    last_resort: 1e-7,
    floor: 1e-14,
};

const SINGLE: Tolerances = Tolerances {
    usual: 1e-7,
    converging: 1e-5,
    noisy: 1e-6,
    last_resort: 1e-4,
    floor: 1e-6,
};

/// A user's equations, on vectors of `f64`.
struct Equations<'b> {
    scalar: Scalar,
    is_scalar: bool,
    start: Num<'b>,
    residual: Region,
}

impl Builder {
    /// `solution`, with the derivatives that keep `g` zero.
    pub fn implicit(&self, solution: &Term, g: impl FnOnce(Term) -> Result<Term>) -> Result<Term> {
        let equations = self.equations("implicit", solution, g)?;
        // Only this copy's checks of sizes stay.
        self.apply(&equations.residual, &[equations.start])?;
        equations.solved_by(equations.start)
    }

    /// A zero of `g`, by Newton's method with backtracking.
    pub fn root(&self, guess: &Term, g: impl FnOnce(Term) -> Result<Term>) -> Result<Term> {
        let equations = self.equations("root", guess, g)?;
        equations.solved_by(equations.search()?)
    }

    fn equations(
        &self,
        what: &str,
        start: &Term,
        g: impl FnOnce(Term) -> Result<Term>,
    ) -> Result<Equations<'_>> {
        let (scalar, [x]) = self.floats(what, [(start, [0, 1])])?;
        let is_scalar = start.ty.rank() == 0;
        let wrap = |x| if is_scalar { self.vector(&[x]) } else { x };
        let x = wrap(x);
        let residual = self.function(&[x], |x| {
            let given = if is_scalar { x[0].entry(&[0]) } else { x[0] }.narrowed(scalar)?;
            let y = self.keeping_location(|| g(given.clone()))?;
            self.require_same_shape(
                &format!("the unknowns and equations of `{what}`"),
                &given,
                &y,
            )?;
            Ok(vec![wrap(self.num(self.cast(&y, Scalar::F64)?.var()))])
        })?;
        Ok(Equations {
            scalar,
            is_scalar,
            start: x,
            residual,
        })
    }
}

impl<'b> Equations<'b> {
    /// The residual, and the transpose of its Jacobian.
    fn linearised(&self, x: Num<'b>) -> Result<[Num<'b>; 2]> {
        x.b.with_jacobian(x, &|at| x.b.apply(&self.residual, at))
    }

    fn solved_by(&self, x: Num<'b>) -> Result<Term> {
        let b = x.b;
        let residual = b.function(&[x], |x| b.apply(&self.residual, x))?;
        let jacobian = b.function(&[x], |x| Ok(vec![self.linearised(x[0])?[1]]))?;
        let call = b
            .external(Implicit, &[x], &[])
            .functions([residual, jacobian]);
        let x = call.floats(&[self.start.rows()]).result();
        if self.is_scalar { x.entry(&[0]) } else { x }.narrowed(self.scalar)
    }

    /// Each iteration tries `x - share * step`. If the residual is lower there, it moves there and
    /// takes a new step. Otherwise it cuts the share.
    fn search(&self) -> Result<Num<'b>> {
        let (b, n) = (self.start.b, self.start.rows());
        let within = if self.scalar == Scalar::F64 {
            DOUBLE
        } else {
            SINGLE
        };
        let norm = |v: Num<'b>| n.sum(|i| v.at(&[i]).abs());
        // A copy shows its length, so that a short vector can stay in registers through a branch.
        let copy = |v: Num<'b>| n.build(|i| v.at(&[i]));
        let (x, no_step) = (self.start.frozen(), n.build(|_| b.num(0.0)));
        let [go, is_done] = [true, false].map(|flag| b.num(flag));
        let [share, lowest] = [1.0, f64::INFINITY].map(|x| b.num(x));
        let init = [go, is_done, x, no_step, share, lowest, b.int(0)];
        let last = b.while_first(&init, |state| {
            let [_, _, x, step, share, lowest, trials] = state[..] else {
                unreachable!("the state of the search");
            };
            let trial = n.build(|i| x.at(&[i]) - share * step.at(&[i]));
            let [g, columns] = self.linearised(trial)?;
            let (residual, newton) = (norm(g), newton_step(columns, g));
            let (length, old_length, trials) = (norm(newton), norm(step), trials + 1_i64);
            let has_trials = trials.lt(MOST_TRIALS);
            // An infinite slope makes the step 0, however far the root is.
            let slopes = n.sum(|j| n.sum(|i| columns.at(&[j, i]).abs()));
            let has_step = (length + slopes).is_finite();

            let is_converging = length.le(1e-3 * share * old_length);
            let relative = is_converging.select(within.converging, within.usual);
            let excess = |i| newton.at(&[i]).abs() - relative * trial.at(&[i]).abs();
            let is_long = n.largest(excess).gt(0.0);

            let advance = |is_done: Num<'b>, share: f64| {
                let go = is_done.unary(Unary::Not) & has_trials;
                Ok(vec![
                    go,
                    is_done,
                    trial,
                    copy(newton),
                    b.num(share),
                    residual,
                    trials,
                ])
            };
            // With no step, try a point nearby, unless this is the root.
            let sidestep = || {
                let is_done = residual.eq(0.0);
                let nudge =
                    |i| is_done.select(0.0, -1e-3 * (trial.at(&[i]).abs() + 1.0 + i.float()));
                let go = is_done.unary(Unary::Not) & has_trials;
                vec![
                    go,
                    is_done,
                    trial,
                    n.build(nudge),
                    b.num(1.0),
                    b.num(f64::INFINITY),
                    trials,
                ]
            };
            let retreat = || {
                let is_noise = lowest.is_finite() & old_length.le(within.noisy * norm(x));
                let share = share * residual.lt(10.0 * lowest).select(0.5, 0.1);
                let moves = (share * old_length).gt(f64::EPSILON * norm(x));
                let go = is_noise.unary(Unary::Not) & has_trials & moves;
                vec![go, b.num(false), copy(x), copy(step), share, lowest, trials]
            };
            let is_lower = residual.lt(lowest);
            let stays = || b.either(is_lower, || Ok(sidestep()), || Ok(retreat()));
            let moves = is_lower & has_step;
            // The usual case has a branch of its own, so that the next trial waits for no test.
            let unusual = || b.either(moves, || advance(is_converging, OVERSHOOT), stays);
            b.either(moves & is_long, || advance(b.num(false), 1.0), unusual)
        })?;
        let [_, is_done, x, step, _, lowest, _] = last[..] else {
            unreachable!("the state of the search");
        };
        let is_near = || {
            let is_short = norm(step).le(within.last_resort * norm(x) + within.floor);
            // One large unknown makes any step look short, so each equation must also hold by itself.
            let [g, columns] = self.linearised(x)?;
            let floor = within.noisy * norm(x).min(1.0) + within.floor;
            let slack = |j| within.last_resort * x.at(&[j]).abs() + floor;
            let excess = |i| g.at(&[i]).abs() - n.sum(|j| columns.at(&[j, i]).abs() * slack(j));
            Ok(vec![
                lowest.is_finite() & is_short & n.largest(excess).le(0.0),
            ])
        };
        b.either(is_done, || Ok(vec![b.num(true)]), is_near)?[0].or_fail(
            "`root` did not converge: there may be no root, or the guess may be too far from one",
        );
        Ok(n.build(|i| x.at(&[i]) - step.at(&[i])))
    }
}

/// Takes a solution. Its functions give the residual, and the transpose of its Jacobian.
struct Implicit;

impl Rules for Implicit {
    fn name(&self) -> &str {
        "implicit"
    }

    fn unfold<'b>(&self, site: &Site<'b>, at: &Situation) -> Code<'b> {
        Ok(at.is_last_order.then(|| site.args.clone()))
    }

    fn surrogate<'b>(&self, site: &Site<'b>, held: &[Num<'b>]) -> Code<'b> {
        let residual = site.b.apply(&site.functions[0], held)?[0];
        let columns = site.b.apply(&site.functions[1], held)?[0].held();
        let step = Factored::new(columns).solve(residual, true);
        Ok(Some(vec![step.mapped(|x, _| -x)]))
    }
}
