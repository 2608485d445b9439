//! Minimises a sum of squares with the levenberg-marquardt crate.

use std::cell::RefCell;

use cotangent::ErrorKind;
use levenberg_marquardt::{LeastSquaresProblem, LevenbergMarquardt, TerminationReason};
use nalgebra::{DMatrix, DVector, Dyn, Owned};

use super::curvature::{Curvature, matrix};
use super::{INTERRUPTED, Run, STALLED, Solution, TOO_LONG, is_level};
use crate::Result;

/// The most evaluations for each parameter.
const PATIENCE: usize = 2000;

struct Problem<'a> {
    run: &'a Run<'a>,
    position: DVector<f64>,
    seen: RefCell<Seen>,
}

struct Seen {
    /// The best position, and its residuals.
    best: (DVector<f64>, DVector<f64>),
    history: Vec<f64>,
    failure: Option<cotangent::Error>,
}

impl LeastSquaresProblem<f64, Dyn, Dyn> for Problem<'_> {
    type ResidualStorage = Owned<f64, Dyn>;
    type JacobianStorage = Owned<f64, Dyn, Dyn>;
    type ParameterStorage = Owned<f64, Dyn>;

    fn set_params(&mut self, position: &DVector<f64>) {
        self.position.copy_from(position);
    }

    fn params(&self) -> DVector<f64> {
        self.position.clone()
    }

    fn residuals(&self) -> Option<DVector<f64>> {
        let seen = &mut *self.seen.borrow_mut();
        let count = seen.best.1.len();
        let residuals = match self.run.objective.value(self.position.as_slice()) {
            _ if self.run.interrupt.is_raised() => return None,
            Ok(residuals) if residuals.len() == count => DVector::from_vec(residuals),
            Err(error) if error.kind() != ErrorKind::Run => {
                seen.failure = Some(error);
                return None;
            }
            // The solver takes a shorter step after a NaN.
            _ => DVector::repeat(count, f64::NAN),
        };
        let cost = residuals.norm_squared();
        if cost <= seen.best.1.norm_squared() && cost.is_finite() {
            self.run.note(&mut seen.history, cost);
            seen.best = (self.position.clone(), residuals.clone());
        }
        Some(residuals)
    }

    fn jacobian(&self) -> Option<DMatrix<f64>> {
        // A failure here recurs below, where it is reported.
        let jacobian = self.run.objective.jacobian(self.position.as_slice());
        jacobian.ok().as_ref().map(matrix)
    }
}

/// The solver's first step is in proportion to the start. Where the residuals are far larger, its
/// gain would be lost in rounding, so it must be this many times as long.
fn widening(run: &Run, start: &DVector<f64>, residuals: &DVector<f64>) -> Result<f64> {
    let jacobian = matrix(&run.objective.jacobian(start.as_slice())?);
    let parts = jacobian.column_iter().zip(start);
    let reach = parts.fold(0.0_f64, |reach, (column, x)| reach.hypot(column.norm() * x));
    let needed = 1e-10 * residuals.norm() / if reach > 0.0 { reach } else { 1.0 };
    Ok(if needed > 1.0 { needed.min(1e300) } else { 1.0 })
}

pub fn solve(run: &Run, start: DVector<f64>) -> Result<Solution> {
    let residuals = DVector::from_vec(run.objective.value(start.as_slice())?);
    if residuals.is_empty() {
        return Err("there are no residuals to fit".into());
    }
    let first_step = run.first_step * widening(run, &start, &residuals)?;
    let seen = RefCell::new(Seen {
        best: (start.clone(), residuals),
        history: Vec::new(),
        failure: None,
    });
    let solver = LevenbergMarquardt::new()
        .with_patience(PATIENCE)
        .with_stepbound(first_step);
    let (problem, report) = solver.minimize(Problem {
        run,
        position: start,
        seen,
    });
    let Seen {
        best: (position, residuals),
        history,
        failure,
    } = problem.seen.into_inner();
    failure.map_or(Ok(()), Err)?;

    // The solver also reports success where its steps have only shrunk, as they do against a NaN.
    let jacobian = matrix(&run.objective.jacobian(position.as_slice())?);
    let (cost, gradient) = (residuals.norm_squared(), jacobian.tr_mul(&residuals));
    let curvature = Curvature::of_jacobian(&jacobian);
    let is_stationary = curvature.as_ref().is_some_and(|curvature| {
        // Where the fit is exact, the residuals are rounding errors, and so is the step they ask for.
        let scale = position.component_div(&curvature.units).norm_squared();
        curvature.decrement(&gradient) <= 1e-6 * cost + 1e-13 * scale
    });
    let failure = match report.termination {
        _ if run.interrupt.is_raised() => Some(INTERRUPTED),
        _ if cost.is_finite() && (is_stationary || is_level(&gradient, &position, cost)) => None,
        TerminationReason::LostPatience => Some(TOO_LONG),
        _ => Some(STALLED),
    };
    let freedom = residuals.len() - curvature.as_ref().map_or(0, |c| c.spread.ncols());
    Ok(Solution {
        position,
        cost,
        history,
        failure,
        curvature: match curvature {
            None => Err("the Jacobian is not finite".into()),
            Some(_) if freedom == 0 => Err("there are no more residuals than parameters: check that the data give all that they should".into()),
            Some(curvature) => Ok(curvature),
        },
        variance: cost / freedom as f64,
    })
}
