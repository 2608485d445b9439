//! Standard errors on the constrained scale, by the delta method.

use nalgebra::DMatrix;

use super::Solution;
use super::curvature::matrix;
use crate::Result;
use crate::inference::Estimation;
use crate::output::listed;

pub struct Uncertainty {
    /// One for each element; NaN where it has none.
    pub errors: Vec<f64>,
    pub warnings: Vec<String>,
    /// Whether the solver may have been stranded on a plateau, or against a bound.
    pub is_doubtful: bool,
}

fn row_norms(matrix: &DMatrix<f64>) -> Vec<f64> {
    matrix.row_iter().map(|row| row.norm()).collect()
}

impl Uncertainty {
    pub fn of(estimation: &Estimation, solution: &Solution) -> Result<Self> {
        let (objective, elements) = (&estimation.objective, &estimation.elements);
        let curvature = match &solution.curvature {
            Ok(curvature) => curvature,
            Err(reason) => {
                return Ok(Self {
                    errors: vec![f64::NAN; elements.labels.len()],
                    warnings: vec![format!(
                        "there are no standard errors for {}, since {reason}",
                        listed(&elements.parameters)
                    )],
                    is_doubtful: false,
                });
            }
        };
        let position = solution.position.as_slice();
        let map = matrix(&objective.parameters_jacobian(position)?);
        let spreads = row_norms(&(&map * &curvature.spread));
        let flat_parts = row_norms(&(&map * &curvature.flat));
        let wholes = row_norms(&map.map_with_location(|_, j, entry| entry * curvature.units[j]));
        let is_undetermined = |i: usize| flat_parts[i] > 1e-4 * wholes[i];
        let error = |i: usize| spreads[i] * solution.variance.sqrt();

        // Against a bound, a constraint's map has gone flat, and the position is all but unknown.
        let slopes = row_norms(&map);
        let usual = row_norms(&matrix(
            &objective.parameters_jacobian(&vec![0.0; position.len()])?,
        ));
        let is_at_bound = |i: usize| {
            slopes[i] < 1e-3 * usual[i] && (is_undetermined(i) || error(i) >= 30.0 * slopes[i])
        };

        let mut warnings = Vec::new();
        let bounded = elements.such_that(is_at_bound);
        if !bounded.is_empty() {
            warnings.push(format!(
                "the estimate of {} is at the edge of its constraint, where it has no standard error: give that value with the data, or use `sample`",
                listed(&bounded)
            ));
        }
        let undetermined = elements.such_that(|i| is_undetermined(i) && !is_at_bound(i));
        if !undetermined.is_empty() {
            warnings.push(format!(
                "the Hessian is singular, so the data do not determine {}: remove a redundant parameter, give one with the data, add a prior, or try another start",
                listed(&undetermined)
            ));
        }
        let error = |i| {
            if is_undetermined(i) || is_at_bound(i) {
                f64::NAN
            } else {
                error(i)
            }
        };
        Ok(Self {
            errors: (0..spreads.len()).map(error).collect(),
            is_doubtful: !warnings.is_empty(),
            warnings,
        })
    }
}
