//! A sparse matrix, and its forms for other crates.

use std::fmt;
use std::sync::Arc;

use super::pattern::Pattern;

/// A matrix in compressed sparse rows, with each row's columns sorted and distinct.
///
/// An entry is stored wherever the derivative may be other than 0 for some value of the floats, so
/// a stored entry may be 0. A Hessian has both triangles. Clones share the pattern.
#[derive(Clone, PartialEq)]
pub struct SparseMatrix {
    pub(super) pattern: Arc<Pattern>,
    pub(super) values: Vec<f64>,
}

impl SparseMatrix {
    /// The numbers of rows and of columns.
    pub fn shape(&self) -> [usize; 2] {
        [self.pattern.height(), self.pattern.width]
    }

    /// Where each row starts among the entries, and then the number of entries: SciPy's `indptr`.
    pub fn row_starts(&self) -> &[usize] {
        &self.pattern.starts
    }

    /// The column of each entry: SciPy's `indices`.
    pub fn columns(&self) -> &[usize] {
        &self.pattern.columns
    }

    /// The value of each entry: SciPy's `data`.
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// The entry at this row and column, if one is stored.
    pub fn get(&self, row: usize, column: usize) -> Option<f64> {
        let is_inside = row < self.pattern.height();
        let position = is_inside.then(|| self.pattern.find(row, column))??;
        Some(self.values[position])
    }

    /// Each entry as `(row, column, value)`, in the same order after every call. For a solver that
    /// takes one triangle of a Hessian, as Ipopt does, keep those with `column <= row`.
    pub fn triplets(&self) -> impl Iterator<Item = (usize, usize, f64)> {
        let entries = self.pattern.entries().zip(&self.values);
        entries.map(|((row, column), &value)| (row, column, value))
    }

    /// A view for the solvers of the `faer` crate. Its `transpose()` is in compressed columns.
    #[cfg(feature = "faer")]
    pub fn as_faer(&self) -> faer::sparse::SparseRowMatRef<'_, usize, f64> {
        use faer::sparse::{SparseRowMatRef, SymbolicSparseRowMatRef};
        let ([height, width], starts) = (self.shape(), self.row_starts());
        let pattern =
            SymbolicSparseRowMatRef::new_checked(height, width, starts, None, self.columns());
        SparseRowMatRef::new(pattern, &self.values)
    }

    /// A view for the `sprs` crate. Its `to_owned()` is a `CsMat`.
    #[cfg(feature = "sprs")]
    pub fn as_sprs(&self) -> sprs::CsMatView<'_, f64> {
        let shape = self.shape().into();
        sprs::CsMatView::new(shape, self.row_starts(), self.columns(), &self.values)
    }
}

impl fmt::Debug for SparseMatrix {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SparseMatrix")
            .field("shape", &self.shape())
            .field("row_starts", &self.row_starts())
            .field("columns", &self.columns())
            .field("values", &self.values)
            .finish()
    }
}
