//! The factorisations with orthogonal factors, by `faer`.
//!
//! Signs are fixed, so that the factors change smoothly with the matrix: each eigenvector or left
//! singular vector has its largest element positive, and `r` has no negative diagonal element.

use faer::diag::DiagMut;
use faer::linalg::evd::{self, ComputeEigenvectors};
use faer::linalg::householder;
use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::linalg::qr::no_pivoting::factor as reflections;
use faer::linalg::svd::{self as singular, ComputeSvdVectors};
use faer::{Accum, Conj, MatMut, MatRef, Par};

use super::large::with_stack;
use super::transpose;
use crate::kernel::{Host, Outcome, Refusal};

/// Runs `factor` on the matrix in column-major order, times a power of two that keeps its squares
/// in range, and gives that power's reciprocal. It is NaN if an element is not finite, or if
/// `factor` gives `false`.
fn scaled(
    host: &mut Host,
    (a, rows): (&[f64], usize),
    is_symmetric: bool,
    factor: impl FnOnce(&mut Host, &mut [f64]) -> Result<bool, Refusal>,
) -> Result<f64, Refusal> {
    if a.is_empty() {
        return Ok(1.0);
    }
    host.with_floats(a.len(), |host, columns| {
        transpose(a, rows, columns);
        if is_symmetric {
            (0..rows).for_each(|j| columns[j * rows..][..j].fill(0.0));
        }
        let magnitudes = columns.iter().map(|x| x.abs().to_bits());
        let largest = f64::from_bits(magnitudes.max().unwrap_or(0));
        let unit = libm::scalbn(1.0, libm::frexp(largest).1.clamp(-1022, 1022));
        let scale = unit.recip();
        columns.iter_mut().for_each(|x| *x *= scale);
        let succeeded = largest.is_finite() && factor(host, columns)?;
        Ok(if succeeded { unit } else { f64::NAN })
    })
}

/// Undoes [`scaled`]. After a failure, everything is NaN.
fn restore(unit: f64, values: &mut [f64], vectors: &mut [&mut [f64]]) {
    values.iter_mut().for_each(|x| *x *= unit);
    if unit.is_nan() {
        vectors.iter_mut().for_each(|all| all.fill(f64::NAN));
    }
}

fn points_backwards(vector: &[f64]) -> bool {
    let larger = |best: f64, &x: &f64| if x.abs() > best.abs() { x } else { best };
    vector.iter().fold(0.0, larger) < 0.0
}

fn negate(vector: &mut [f64]) {
    vector.iter_mut().for_each(|x| *x = 0.0 - *x);
}

/// The ascending eigenvalues of a symmetric matrix, from its lower triangle, and unless `vectors`
/// is empty its eigenvectors in columns.
pub fn eigh(host: &mut Host, a: &[f64], values: &mut [f64], vectors: &mut [f64]) -> Outcome {
    let (n, has_vectors) = (values.len(), !vectors.is_empty());
    let unit = scaled(host, (a, n), true, |host, a| {
        let wanted = match has_vectors {
            true => ComputeEigenvectors::Yes,
            false => ComputeEigenvectors::No,
        };
        let request = evd::self_adjoint_evd_scratch::<f64>(n, wanted, Par::Seq, Default::default());
        host.with_floats(vectors.len(), |host, u| {
            let outcome = with_stack(host, request, |stack| {
                evd::self_adjoint_evd(
                    MatRef::from_column_major_slice(a, n, n),
                    DiagMut::from_slice_mut(values),
                    has_vectors.then(|| MatMut::from_column_major_slice_mut(u, n, n)),
                    Par::Seq,
                    stack,
                    Default::default(),
                )
            })?;
            let backwards = u.chunks_exact_mut(n).filter(|v| points_backwards(v));
            backwards.for_each(negate);
            transpose(u, n, vectors);
            Ok(outcome.is_ok())
        })
    })?;
    restore(unit, values, &mut [vectors]);
    Ok(())
}

/// The lower triangle of `left · rightᵀ`, with zeros above it. Each has `n` rows and columns.
pub fn lower_product(n: usize, [left, right]: [&[f64]; 2], to: &mut [f64]) {
    to.fill(0.0);
    triangular::matmul(
        MatMut::from_column_major_slice_mut(to, n, n),
        BlockStructure::TriangularUpper,
        Accum::Replace,
        MatRef::from_row_major_slice(right, n, n),
        BlockStructure::Rectangular,
        MatRef::from_column_major_slice(left, n, n),
        BlockStructure::Rectangular,
        1.0,
        Par::Seq,
    );
}

/// The descending singular values, and unless `u` and `vt` are empty the thin factors.
pub fn svd(
    host: &mut Host,
    (a, [m, n]): (&[f64], [usize; 2]),
    u: &mut [f64],
    values: &mut [f64],
    vt: &mut [f64],
) -> Outcome {
    let (k, has_vectors) = (values.len(), !u.is_empty());
    let unit = scaled(host, (a, m), false, |host, a| {
        let wanted = match has_vectors {
            true => ComputeSvdVectors::Thin,
            false => ComputeSvdVectors::No,
        };
        let request =
            singular::svd_scratch::<f64>(m, n, wanted, wanted, Par::Seq, Default::default());
        host.with_floats(u.len(), |host, left| {
            let outcome = with_stack(host, request, |stack| {
                singular::svd(
                    MatRef::from_column_major_slice(a, m, n),
                    DiagMut::from_slice_mut(values),
                    has_vectors.then(|| MatMut::from_column_major_slice_mut(left, m, k)),
                    has_vectors.then(|| MatMut::from_column_major_slice_mut(vt, n, k)),
                    Par::Seq,
                    stack,
                    Default::default(),
                )
            })?;
            for (left, right) in left.chunks_exact_mut(m).zip(vt.chunks_exact_mut(n)) {
                if points_backwards(left) {
                    negate(left);
                    negate(right);
                }
            }
            transpose(left, k, u);
            Ok(outcome.is_ok())
        })
    })?;
    restore(unit, values, &mut [u, vt]);
    Ok(())
}

/// The thin `q` and `r`.
pub fn qr(
    host: &mut Host,
    (a, [m, n]): (&[f64], [usize; 2]),
    q: &mut [f64],
    r: &mut [f64],
) -> Outcome {
    let k = m.min(n);
    let unit = scaled(host, (a, m), false, |host, a| {
        let block = reflections::recommended_block_size::<f64>(m, n);
        let request =
            reflections::qr_in_place_scratch::<f64>(m, n, block, Par::Seq, Default::default()).or(
                householder::apply_block_householder_sequence_on_the_left_in_place_scratch::<f64>(
                    m, block, k,
                ),
            );
        host.with_floats((block + m) * k, |host, floats| {
            let (coefficients, columns) = floats.split_at_mut(block * k);
            (0..k).for_each(|j| columns[j * m + j] = 1.0);
            with_stack(host, request, |stack| {
                reflections::qr_in_place(
                    MatMut::from_column_major_slice_mut(a, m, n),
                    MatMut::from_column_major_slice_mut(coefficients, block, k),
                    Par::Seq,
                    stack,
                    Default::default(),
                );
                householder::apply_block_householder_sequence_on_the_left_in_place_with_conj(
                    MatRef::from_column_major_slice(&a[..m * k], m, k),
                    MatRef::from_column_major_slice(coefficients, block, k),
                    Conj::No,
                    MatMut::from_column_major_slice_mut(columns, m, k),
                    Par::Seq,
                    stack,
                );
            })?;
            let pairs = r.chunks_exact_mut(n).zip(columns.chunks_exact_mut(m));
            for (i, (row, column)) in pairs.enumerate() {
                (i..n).for_each(|j| row[j] = a[j * m + i]);
                if row[i] < 0.0 {
                    negate(row);
                    negate(column);
                }
            }
            transpose(columns, k, q);
            Ok(true)
        })
    })?;
    restore(unit, r, &mut [q]);
    Ok(())
}
