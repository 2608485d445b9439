//! The curvature at a solution, factored so as to show which directions it leaves undetermined.

use cotangent::Tensor;
use nalgebra::{DMatrix, DVector};

/// A smaller eigenvalue of a Hessian, or singular value of a Jacobian, counts as zero. Both
/// matrices are first scaled so that the parameters' units do not matter.
const NEGLIGIBLE: f64 = 1e-12;

/// The most parameters for which a dense factorisation is made.
pub const MAX_DIMENSION: usize = 2000;

/// The columns of `spread` and `flat` together are a basis.
pub struct Curvature {
    /// Times its own transpose, this is the inverse of the curvature where that is not zero.
    pub spread: DMatrix<f64>,
    /// The directions with no curvature.
    pub flat: DMatrix<f64>,
    /// Each parameter's own unit: the step that its curvature alone allows.
    pub units: DVector<f64>,
    /// Whether the function curves downwards in some direction. `spread` ignores the sign.
    pub is_saddle: bool,
}

pub fn matrix(tensor: &Tensor<f64, 2>) -> DMatrix<f64> {
    let [height, width] = tensor.shape();
    DMatrix::from_row_slice(height, width, tensor.as_slice())
}

fn unit(stiffness: f64) -> f64 {
    if stiffness > 1e-150 {
        1.0 / stiffness
    } else {
        1.0
    }
}

fn is_finite(matrix: &DMatrix<f64>) -> bool {
    matrix.iter().all(|entry| entry.is_finite())
}

impl Curvature {
    /// `None` if the Hessian is not finite.
    pub fn of_hessian(hessian: DMatrix<f64>) -> Option<Self> {
        let (size, units) = (
            hessian.nrows(),
            hessian.diagonal().map(|h| unit(h.abs().sqrt())),
        );
        let scaled = hessian.map_with_location(|i, j, entry| units[i] * entry * units[j]);
        if !is_finite(&scaled) {
            return None;
        }
        // Cholesky's factor is ten times as quick as eigenvectors, and serves unless all is not well.
        let identity = DMatrix::identity(size, size);
        let factor = scaled.clone().cholesky();
        let inverse = factor.and_then(|factor| factor.l_dirty().solve_lower_triangular(&identity));
        if let Some(inverse) = inverse.filter(|inverse| inverse.norm_squared() * NEGLIGIBLE < 1.0) {
            return Some(Self::new(
                units,
                inverse.transpose(),
                &vec![Some(1.0); size],
            ));
        }
        let eigen = scaled.try_symmetric_eigen(f64::EPSILON, 100 * size)?;
        let floor = NEGLIGIBLE * eigen.eigenvalues.amax();
        let root = |value: &f64| (value.abs() > floor).then(|| value.abs().sqrt());
        let roots: Vec<_> = eigen.eigenvalues.iter().map(root).collect();
        Some(Self {
            is_saddle: eigen.eigenvalues.min() < -floor,
            ..Self::new(units, eigen.eigenvectors, &roots)
        })
    }

    /// The curvature `JᵀJ`, without forming it, which would lose half the digits.
    pub fn of_jacobian(jacobian: &DMatrix<f64>) -> Option<Self> {
        let size = jacobian.ncols();
        let units = DVector::from_iterator(size, jacobian.column_iter().map(|c| unit(c.norm())));
        let scaled = jacobian.map_with_location(|_, j, entry| entry * units[j]);
        if !is_finite(&scaled) {
            return None;
        }
        let square = scaled.qr().r().resize(size, size, 0.0);
        let svd = square.try_svd(false, true, f64::EPSILON, 100 * size)?;
        let floor = NEGLIGIBLE * svd.singular_values.max();
        let roots = svd.singular_values.iter();
        let roots: Vec<_> = roots.map(|&root| (root > floor).then_some(root)).collect();
        Some(Self::new(units, svd.v_t?.transpose(), &roots))
    }

    /// From directions in the scaled coordinates, each with the root of its curvature if it has any.
    fn new(units: DVector<f64>, directions: DMatrix<f64>, roots: &[Option<f64>]) -> Self {
        let directions =
            directions.map_with_location(|i, j, entry| units[i] * entry / roots[j].unwrap_or(1.0));
        let (curved, flat): (Vec<_>, Vec<_>) = (0..roots.len()).partition(|&j| roots[j].is_some());
        Self {
            spread: directions.select_columns(&curved),
            flat: directions.select_columns(&flat),
            units,
            is_saddle: false,
        }
    }

    /// Counts these columns of `spread` as flat.
    pub fn flatten(&mut self, columns: &[usize]) {
        for &column in columns {
            let direction = self.spread.column(column);
            let direction = direction / direction.component_div(&self.units).amax();
            let count = self.flat.ncols();
            self.flat.resize_horizontally_mut(count + 1, 0.0);
            self.flat.set_column(count, &direction);
        }
        self.spread = self.spread.clone().remove_columns_at(columns);
    }

    /// Coordinates in which the curvature is 1 wherever it is not 0.
    pub fn basis(&self) -> DMatrix<f64> {
        let (size, rank) = self.spread.shape();
        let mut basis = self.spread.clone().resize_horizontally(size, 0.0);
        basis.columns_mut(rank, size - rank).copy_from(&self.flat);
        basis
    }

    /// The squared Newton decrement: twice the gain that a quadratic model still expects.
    pub fn decrement(&self, gradient: &DVector<f64>) -> f64 {
        self.spread.tr_mul(gradient).norm_squared()
    }

    /// The part of a gradient that lies along the flat directions.
    pub fn flat_part(&self, gradient: &DVector<f64>) -> DVector<f64> {
        let part = &self.flat * self.flat.tr_mul(gradient);
        part.component_div(&self.units).component_div(&self.units)
    }
}
