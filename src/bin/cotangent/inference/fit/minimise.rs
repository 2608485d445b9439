//! Minimises one float with argmin's L-BFGS.
//!
//! L-BFGS stops short where parameters differ greatly in scale, and does not say so. So the Hessian,
//! which the standard errors need anyway, judges each stop, and gives the coordinates for a restart.

use std::cell::RefCell;

use argmin::core::{CostFunction, Executor, Gradient};
use argmin::solver::linesearch::MoreThuenteLineSearch;
use argmin::solver::quasinewton::LBFGS;
use cotangent::ErrorKind;
use nalgebra::{DMatrix, DVector};

use super::curvature::{Curvature, MAX_DIMENSION, matrix};
use super::{INTERRUPTED, Run, STALLED, Solution, TOO_LONG, is_level};
use crate::Result;

const RESTARTS: usize = 20;
/// The most evaluations between restarts.
const EVALUATIONS: usize = 5000;
/// How many steps L-BFGS remembers.
const MEMORY: usize = 10;

const SADDLE: &str = "the solver stopped where the function curves the wrong way, as at a saddle: try another start, and check whether `--maximize` is meant";

#[derive(Clone)]
struct Point {
    position: DVector<f64>,
    cost: f64,
    gradient: DVector<f64>,
}

struct Search<'a> {
    run: &'a Run<'a>,
    sign: f64,
    best: Point,
    history: Vec<f64>,
}

/// `None` where the function fails or is not finite.
fn evaluate(run: &Run, sign: f64, position: DVector<f64>) -> cotangent::Result<Option<Point>> {
    let mut gradient = DVector::zeros(position.len());
    let cost = match (run.objective).value_and_grad(position.as_slice(), gradient.as_mut_slice()) {
        Err(error) if error.kind() == ErrorKind::Run => return Ok(None),
        value => sign * value?,
    };
    let is_finite = (gradient.iter().chain(&position).chain([&cost])).all(|x| x.is_finite());
    let gradient = sign * gradient;
    Ok(is_finite.then_some(Point {
        position,
        cost,
        gradient,
    }))
}

/// From the solver's coordinates to a change of position.
enum Basis {
    Scale(f64),
    Matrix(DMatrix<f64>),
}

/// One run of L-BFGS, in coordinates that are zero at its start.
struct Leg<'s, 'a> {
    search: &'s mut Search<'a>,
    origin: DVector<f64>,
    basis: Basis,
    evaluations: usize,
    /// The last coordinates, with their cost and gradient, which argmin asks for one at a time.
    last: (Vec<f64>, f64, Vec<f64>),
    /// argmin would drop an error that arises in a line search.
    failure: Option<cotangent::Error>,
}

impl Leg<'_, '_> {
    fn visit(&mut self, at: &[f64]) -> anyhow::Result<&(Vec<f64>, f64, Vec<f64>)> {
        if self.last.0 == at {
            return Ok(&self.last);
        }
        let (run, search) = (self.search.run, &mut *self.search);
        self.evaluations += 1;
        let is_lost = at.iter().any(|x| !x.is_finite());
        anyhow::ensure!(!is_lost && self.evaluations <= EVALUATIONS && !run.interrupt.is_raised());
        let step = DVector::from_column_slice(at);
        let position = match &self.basis {
            Basis::Scale(scale) => &self.origin + *scale * step,
            Basis::Matrix(basis) => &self.origin + basis * step,
        };
        let point = evaluate(run, search.sign, position.clone());
        let (cost, gradient) =
            match point.inspect_err(|error| self.failure = Some(error.clone()))? {
                Some(point) => {
                    if point.cost < search.best.cost {
                        run.note(&mut search.history, point.cost);
                        search.best = point.clone();
                    }
                    (point.cost, point.gradient)
                }
                // The line search cannot take a NaN. A wall that rises as the function fell turns it back.
                None => {
                    let best = &search.best;
                    let fall = best.gradient.dot(&(position - &best.position));
                    (best.cost + fall.abs(), -&best.gradient)
                }
            };
        let gradient = match &self.basis {
            Basis::Scale(scale) => *scale * gradient,
            Basis::Matrix(basis) => basis.tr_mul(&gradient),
        };
        self.last = (at.to_vec(), cost, gradient.data.into());
        Ok(&self.last)
    }
}

struct Problem<'p, 's, 'a>(&'p RefCell<Leg<'s, 'a>>);

impl CostFunction for Problem<'_, '_, '_> {
    type Param = Vec<f64>;
    type Output = f64;

    fn cost(&self, at: &Vec<f64>) -> anyhow::Result<f64> {
        Ok(self.0.borrow_mut().visit(at)?.1)
    }
}

impl Gradient for Problem<'_, '_, '_> {
    type Param = Vec<f64>;
    type Gradient = Vec<f64>;

    fn gradient(&self, at: &Vec<f64>) -> anyhow::Result<Vec<f64>> {
        Ok(self.0.borrow_mut().visit(at)?.2.clone())
    }
}

impl Search<'_> {
    /// Runs L-BFGS from the best point until it gains nothing.
    fn descend(&mut self, curvature: Option<&Curvature>) -> Result<()> {
        let basis = match curvature {
            Some(curvature) => Basis::Matrix(curvature.basis()),
            // The first step is the gradient, which this scales to the run's chosen length.
            None => Basis::Scale(
                (self.run.first_step / self.best.gradient.amax())
                    .sqrt()
                    .min(1e150),
            ),
        };
        let origin = self.best.position.clone();
        let start = vec![0.0; origin.len()];
        let leg = RefCell::new(Leg {
            search: self,
            origin,
            basis,
            evaluations: 0,
            last: Default::default(),
            failure: None,
        });
        let line_search = MoreThuenteLineSearch::new().with_bounds(1e-14, 1e14)?;
        let solver = LBFGS::new(line_search, MEMORY)
            .with_tolerance_grad(0.0)?
            .with_tolerance_cost(f64::MIN_POSITIVE)?;
        let executor = Executor::new(Problem(&leg), solver);
        // However it ends, the best point has been kept.
        _ = executor
            .configure(|state| state.param(start).max_iters(EVALUATIONS as u64))
            .run();
        leg.into_inner()
            .failure
            .map_or(Ok(()), |error| Err(error.into()))
    }

    fn curvature(&self) -> std::result::Result<Curvature, String> {
        let position = self.best.position.as_slice();
        if position.len() > MAX_DIMENSION {
            return Err(format!("there are over {MAX_DIMENSION} parameters"));
        }
        if self.run.interrupt.is_raised() {
            return Err(INTERRUPTED.into());
        }
        let hessian = self.run.objective.hessian(position);
        let hessian = hessian.map_err(|error| format!("the Hessian failed: {error}"))?;
        Curvature::of_hessian(self.sign * matrix(&hessian))
            .ok_or("the Hessian is not finite".into())
    }

    /// Comparing costs fixes only half the digits of a minimum, and a Newton step fixes the rest.
    /// Without them, the Hessian on a curved ridge would not show as singular.
    fn refine(&mut self, curvature: &Curvature) -> Result<bool> {
        let (best, spread) = (&self.best, &curvature.spread);
        let position = &best.position - spread * spread.tr_mul(&best.gradient);
        let is_better = |point: &Point| {
            curvature.decrement(&point.gradient) < curvature.decrement(&best.gradient)
                && point.cost <= best.cost + 1e-12 * best.cost.abs().max(1.0)
        };
        let refined = evaluate(self.run, self.sign, position)?.filter(is_better);
        Ok(refined.map(|point| self.best = point).is_some())
    }

    /// The columns of the spread along which the cost does not rise, a whole standard error away.
    /// It then only nears a limit, as where a predictor separates a logistic regression's classes.
    fn plateaus(&self, curvature: &Curvature) -> Result<Vec<usize>> {
        let (best, mut columns) = (&self.best, Vec::new());
        let ceiling = best.cost + 1e-9 * best.cost.abs();
        for (column, step) in curvature.spread.column_iter().enumerate() {
            for position in [&best.position + step, &best.position - step] {
                let is_new = position != best.position;
                let point = evaluate(self.run, self.sign, position)?;
                if is_new && point.is_some_and(|point| point.cost <= ceiling) {
                    columns.push(column);
                    break;
                }
            }
        }
        Ok(columns)
    }
}

/// Minimises the function times `sign`.
pub fn solve(run: &Run, start: DVector<f64>, sign: f64) -> Result<Solution> {
    let best = evaluate(run, sign, start)?.ok_or("the function is not finite at its start")?;
    let history = vec![best.cost];
    let mut search = Search {
        run,
        sign,
        best,
        history,
    };
    let (mut curvature, mut has_stopped) = (Err(String::new()), false);
    for restart in 0..RESTARTS {
        let before = search.best.cost;
        search.descend(curvature.as_ref().ok())?;
        let Point { cost, gradient, .. } = &search.best;
        has_stopped = restart > 0 && *cost == before;
        if !has_stopped {
            curvature = search.curvature();
            let is_done = |c: &Curvature| c.decrement(gradient) <= 1e-12 * cost.abs();
            has_stopped = curvature
                .as_ref()
                .is_ok_and(|c| c.flat.is_empty() && is_done(c));
        }
        if has_stopped {
            break;
        }
    }
    if let Ok(current) = &curvature
        && search.refine(current)?
    {
        curvature = search.curvature();
    }

    let Point {
        position,
        cost,
        gradient,
    } = search.best.clone();
    let size = cost.abs().max(1.0);
    let is_stationary = match &curvature {
        Ok(c) => {
            c.decrement(&gradient) <= 1e-6 * size
                && is_level(&c.flat_part(&gradient), &position, size)
        }
        Err(_) => is_level(&gradient, &position, size),
    };
    let failure = match (is_stationary, has_stopped) {
        _ if run.interrupt.is_raised() => Some(INTERRUPTED),
        _ if curvature.as_ref().is_ok_and(|c| c.is_saddle) && is_stationary => Some(SADDLE),
        (true, _) => None,
        (false, true) => Some(STALLED),
        (false, false) => Some(TOO_LONG),
    };
    if let (None, Ok(curvature)) = (failure, &mut curvature) {
        curvature.flatten(&search.plateaus(curvature)?);
    }
    Ok(Solution {
        position,
        cost,
        history: search.history,
        failure,
        curvature,
        variance: 1.0,
    })
}
