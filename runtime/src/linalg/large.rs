//! LU, inverses, Cholesky and triangular solves by `faer`, on one thread and with scratch from the pool.

use faer::dyn_stack::{MemStack, StackReq};
use faer::linalg::cholesky::llt::factor as llt;
use faer::linalg::lu::partial_pivoting::{factor as partial, inverse as inversion};
use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::linalg::triangular_solve as substitution;
use faer::perm::PermRef;
use faer::{Accum, MatMut, MatRef, Par};

use super::{Lu, Triangle, transpose};
use crate::Product;
use crate::kernel::{Host, Outcome, Refusal};

/// With fewer rows, plain loops are faster.
const LEAST_ROWS: usize = 20;
/// With fewer, the recursions of [`inverse`] and [`triangle_product`] cost more than they save.
pub const LEAST_RECURSIVE: usize = 100;

/// Whether to take `faer` where plain loops would do too.
pub fn pays(host: &Host, rows: usize) -> bool {
    rows >= LEAST_ROWS && Product::is_supported(host.level)
}

pub fn with_stack<T>(
    host: &mut Host,
    request: StackReq,
    work: impl FnOnce(&mut MemStack) -> T,
) -> Result<T, Refusal> {
    let bytes = request.size_bytes().saturating_add(request.align_bytes());
    host.with_bytes(bytes, |_, bytes| Ok(work(MemStack::new(bytes))))
}

pub fn solve(triangle: Triangle, columns: usize, x: &mut [f64]) {
    let n = triangle.size;
    let a = match triangle.is_by_columns {
        true => MatRef::from_column_major_slice(triangle.elements, n, n),
        false => MatRef::from_row_major_slice(triangle.elements, n, n),
    };
    let x = MatMut::from_row_major_slice_mut(x, n, columns);
    match (triangle.is_lower, triangle.is_unit) {
        (true, true) => substitution::solve_unit_lower_triangular_in_place(a, x, Par::Seq),
        (true, false) => substitution::solve_lower_triangular_in_place(a, x, Par::Seq),
        (false, true) => substitution::solve_unit_upper_triangular_in_place(a, x, Par::Seq),
        (false, false) => substitution::solve_upper_triangular_in_place(a, x, Par::Seq),
    }
}

/// Writes the lower triangle alone. Transposed, the matrices are in `faer`'s order.
pub fn triangle_product(n: usize, (l, is_transposed): (&[f64], bool), m: &[f64], to: &mut [f64]) {
    use BlockStructure::{TriangularLower, TriangularUpper};
    let (right, structure) = match is_transposed {
        true => (MatRef::from_row_major_slice(l, n, n), TriangularLower),
        false => (MatRef::from_column_major_slice(l, n, n), TriangularUpper),
    };
    triangular::matmul(
        MatMut::from_column_major_slice_mut(to, n, n),
        TriangularUpper,
        Accum::Replace,
        MatRef::from_column_major_slice(m, n, n),
        TriangularUpper,
        right,
        structure,
        1.0,
        Par::Seq,
    );
}

/// Factors a column-major matrix in place, and gives the number of swaps.
pub fn lu(host: &mut Host, factors: &mut [f64], rows: &mut [i64]) -> Result<usize, Refusal> {
    let n = rows.len();
    let request = partial::lu_in_place_scratch::<usize, f64>(n, n, Par::Seq, Default::default());
    with_stack(host, request.and(StackReq::new::<usize>(2 * n)), |stack| {
        let (mut both, stack) = stack.make_with(2 * n, |_| 0_usize);
        let (order, inverse) = both.split_at_mut(n);
        let a = MatMut::from_column_major_slice_mut(factors, n, n);
        let (info, _) =
            partial::lu_in_place(a, order, inverse, Par::Seq, stack, Default::default());
        (rows.iter_mut().zip(order)).for_each(|(row, from)| *row = *from as i64);
        info.transposition_count
    })
}

/// Writes the inverse in column-major order. Inverting each triangle and multiplying takes two
/// thirds of the operations of a solve with the identity.
pub fn inverse(host: &mut Host, lu: Lu, to: &mut [f64]) -> Outcome {
    let n = lu.rows.len();
    let request = inversion::inverse_scratch::<usize, f64>(n, Par::Seq);
    with_stack(host, request.and(StackReq::new::<usize>(2 * n)), |stack| {
        let (mut both, stack) = stack.make_with(2 * n, |_| 0_usize);
        let (order, places) = both.split_at_mut(n);
        for (i, &row) in lu.rows.iter().enumerate() {
            (order[i], places[row as usize]) = (row as usize, i);
        }
        let factors = MatRef::from_column_major_slice(lu.factors, n, n);
        let to = MatMut::from_column_major_slice_mut(to, n, n);
        let rows = PermRef::new_checked(order, places, n);
        inversion::inverse(to, factors, factors, rows, Par::Seq, stack);
    })
}

/// Gives whether each pivot is positive.
pub fn cholesky(host: &mut Host, n: usize, a: &[f64], l: &mut [f64]) -> Result<bool, Refusal> {
    let request = llt::cholesky_in_place_scratch::<f64>(n, Par::Seq, Default::default());
    host.with_floats(n * n, |host, columns| {
        transpose(a, n, columns);
        let outcome = with_stack(host, request, |stack| {
            let a = MatMut::from_column_major_slice_mut(columns, n, n);
            llt::cholesky_in_place(a, Default::default(), Par::Seq, stack, Default::default())
        })?;
        transpose(columns, n, l);
        (0..n).for_each(|i| l[i * n..][i + 1..n].fill(0.0));
        Ok(outcome.is_ok() && (0..n).all(|i| l[i * n + i] > 0.0))
    })
}
