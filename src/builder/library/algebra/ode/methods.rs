//! One step of each method.

use super::super::functions::Formula;
use super::super::solve::Factored;
use crate::builder::library::formula::Num;
use crate::error::Result;
use crate::ir::Region;

#[derive(Clone, Copy, PartialEq)]
pub enum Method {
    /// Tsitouras's explicit pair, of order 5 with an estimate of order 4.
    Tsitouras,
    /// Hairer and Wanner's RODAS: linearly implicit and L-stable, of order 4 with an estimate of
    /// order 3.
    Rosenbrock,
}

/// Functions of the state and the time.
pub struct Slope<'b, 'f> {
    pub value: Formula<'b, 'f>,
    /// [`partials`] of the value, if they have been taken.
    pub partials: Option<&'f Region>,
}

/// The transpose of a slope's Jacobian by the state, and its derivative by the time.
pub fn partials<'b>(slope: Formula<'b, '_>, at: &[Num<'b>]) -> Result<Vec<Num<'b>>> {
    let (y, t) = (at[0], at[1]);
    let [_, columns] = y.b.with_jacobian(y, &|y| slope(&[y[0], t]))?;
    let by_time =
        y.b.with_tangents(&[t], &[y.b.num(1.0)], &|t| slope(&[y, t[0]]))?;
    Ok(vec![columns, by_time[1]])
}

/// Each stage's share of the step, and its weights of the earlier ones. The last is the solution.
#[rustfmt::skip]
const EXPLICIT: [(f64, &[f64]); 6] = [
    (0.161, &[0.161]),
    (0.327, &[-0.008480655492356989, 0.335480655492357]),
    (0.9, &[2.8971530571054935, -6.359448489975075, 4.3622954328695815]),
    (0.9800255409045097, &[5.325864828439257, -11.748883564062828, 7.4955393428898365, -0.09249506636175525]),
    (1.0, &[5.86145544294642, -12.92096931784711, 8.159367898576159, -0.071584973281401, -0.028269050394068383]),
    (1.0, &[0.09646076681806523, 0.01, 0.4798896504144996, 1.379008574103742, -3.290069515436081, 2.324710524099774]),
];

#[rustfmt::skip]
const EXPLICIT_ERROR: [f64; 7] = [
    -0.001780011052225777, -0.0008164344596567469, 0.007880878010261995, -0.1447110071732629,
    0.5823571654525552, -0.45808210592918697, 0.015151515151515152,
];

const GAMMA: f64 = 0.25;

/// The weights of the solution. Each of the last two stages starts from those before its own.
#[rustfmt::skip]
const IMPLICIT_WEIGHTS: [f64; 6] =
    [1.221224509226641, 6.019134481288629, 12.53708332932087, -0.687886036105895, 1.0, 1.0];

/// As [`EXPLICIT`], and then the weights on the right side: of the earlier stages, and of the
/// slope's derivative by the time.
#[rustfmt::skip]
const IMPLICIT: [(f64, &[f64], &[f64], f64); 6] = [
    (0.0, &[], &[], 0.25),
    (0.386, &[1.544], &[-5.6688], -0.1043),
    (0.21, &[0.9466785280815826, 0.2557011698983284], &[-2.430093356833875, -0.2063599157091915], 0.1035),
    (0.63, &[3.314825187068521, 2.896124015972201, 0.9986419139977817],
        &[-0.1073529058151375, -9.594562251023355, -20.47028614809616], -0.0362),
    (1.0, &IMPLICIT_WEIGHTS,
        &[7.496443313967647, -10.24680431464352, -33.99990352819905, 11.7089089320616], 0.0),
    (1.0, &IMPLICIT_WEIGHTS,
        &[8.083246795921522, -7.981132988064893, -31.52159432874371, 16.31930543123136, -6.058818238834054], 0.0),
];

impl Method {
    /// The power of the step's size that the estimate of its error grows as.
    pub fn error_order(self) -> f64 {
        match self {
            Self::Tsitouras => 5.0,
            Self::Rosenbrock => 4.0,
        }
    }

    /// From the solution and its slope at `t`, to those at `t + h` and the error of the solution.
    pub fn step<'b>(
        self,
        slope: &Slope<'b, '_>,
        [y, dy]: [Num<'b>; 2],
        t: Num<'b>,
        h: Num<'b>,
    ) -> Result<Vec<Num<'b>>> {
        let slope_at = |y, share: f64| (slope.value)(&[y, t + share * h]).map(|dy| dy[0]);
        let zeros = y.mapped(|_, _| y.b.num(0.0));
        if self == Self::Tsitouras {
            let (mut stages, mut next) = (vec![dy], y);
            for (share, weights) in EXPLICIT {
                next = combine(y, h, weights, &stages);
                stages.push(slope_at(next, share)?);
            }
            return Ok(vec![
                next,
                stages[6],
                combine(zeros, h, &EXPLICIT_ERROR, &stages),
            ]);
        }

        let partials = match slope.partials {
            Some(function) => y.b.apply(function, &[y, t])?,
            None => partials(slope.value, &[y, t])?,
        };
        let system = partials[0].mapped(|x, at| at[0].eq(at[1]).select(1.0 / GAMMA, 0.0) - h * x);
        let (system, mut stages) = (Factored::new(system), Vec::new());
        for (share, weights, couplings, by_time) in IMPLICIT {
            let side = match weights {
                [] => dy,
                _ => slope_at(combine(y, h, weights, &stages), share)?,
            };
            let side = combine(side, y.b.num(1.0), couplings, &stages);
            stages.push(system.solve(combine(side, h, &[by_time], &partials[1..]), true));
        }
        let next = combine(y, h, &IMPLICIT_WEIGHTS, &stages);
        Ok(vec![
            next,
            slope_at(next, 1.0)?,
            combine(zeros, h, &[1.0], &stages[5..]),
        ])
    }
}

/// `start + h Σ weight · stage`. The newest stage comes last, so that only one operation waits
/// for it.
fn combine<'b>(start: Num<'b>, h: Num<'b>, weights: &[f64], stages: &[Num<'b>]) -> Num<'b> {
    let terms = weights
        .iter()
        .zip(stages)
        .filter(|(weight, _)| **weight != 0.0);
    let terms: Vec<_> = terms.map(|(&weight, stage)| (weight * h, stage)).collect();
    start
        .mapped(|x, at| (terms.iter()).fold(x, |sum, &(factor, stage)| sum + factor * stage.at(at)))
}
