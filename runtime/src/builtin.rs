//! The kernels of the library's external operations. Each is plain data, so an object file can
//! name it.

use crate::kernel::{Host, Kernel, Operand, Outcome};
use crate::linalg::{self, Lu, Triangle};
use crate::sort;

/// What a kernel computes. Each lists its arguments, where *factors* are the two arrays of an [`Lu`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Algorithm {
    /// `(floats)`.
    ArgsortFloats,
    /// `(integers)`.
    ArgsortIntegers,
    /// `(inner size, left, right)`.
    Product,
    /// `(left, right)`: the lower triangle of one square matrix times another's transpose.
    LowerProduct,
    /// `(a)`.
    Cholesky,
    /// `(a)`: the factors, and then the fields of a [`linalg::Determinant`].
    Lu,
    /// `(factors, determinant)`.
    Cofactors,
    /// `(factors)`.
    Inverse,
    /// `(factors, ..., b)`.
    Solve,
    /// `(l, ..., b)`.
    SolveLower,
    /// `(u, ..., b)`.
    SolveUpper,
    /// `(below, main, above, b)`.
    SolveTridiagonal,
    /// `(_, a)`.
    Eigh,
    /// `(_, a)`.
    Qr,
    /// `(_, a)`.
    Svd,
    /// `(l, m)`: the lower triangle of the product of two lower triangular matrices.
    TriangleProduct,
}

/// One of the runtime's own kernels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Builtin {
    /// What it computes.
    pub algorithm: Algorithm,
    /// Whether each matrix of a product, or the first of a solve or an inverse, is transposed.
    pub transposed: [bool; 2],
}

impl Algorithm {
    /// The kernel for matrices that are transposed or not.
    pub fn transposing(self, transposed: [bool; 2]) -> Builtin {
        let algorithm = self;
        Builtin {
            algorithm,
            transposed,
        }
    }
}

impl From<Algorithm> for Builtin {
    fn from(algorithm: Algorithm) -> Self {
        algorithm.transposing([false; 2])
    }
}

fn factors(args: &[Operand]) -> Lu<'_> {
    let (factors, rows) = (args[0].floats(), args[1].ints());
    Lu { factors, rows }
}

impl Kernel for Builtin {
    fn name(&self) -> &str {
        use Algorithm::*;
        match self.algorithm {
            ArgsortFloats | ArgsortIntegers => "argsort",
            Product => "matmul",
            LowerProduct => "lower_product",
            Cholesky => "cholesky",
            Lu => "lu",
            Cofactors => "cofactors",
            Inverse => "inverse",
            Solve => "solve",
            SolveLower => "solve_lower",
            SolveUpper => "solve_upper",
            SolveTridiagonal => "solve_tridiagonal",
            Eigh => "eigh",
            Qr => "qr",
            Svd => "svd",
            TriangleProduct => "triangle_product",
        }
    }

    fn builtin(&self) -> Option<Builtin> {
        Some(*self)
    }

    fn run(&self, args: &[Operand], results: &mut [Operand], host: &mut Host) -> Outcome {
        use Algorithm::*;
        let (algorithm, [is_transposed, _]) = (self.algorithm, self.transposed);
        let b = &args[args.len() - 1];
        match (algorithm, results) {
            (ArgsortFloats | ArgsortIntegers, [order]) => {
                let are_floats = algorithm == ArgsortFloats;
                sort::argsort(host, args[0].ints(), are_floats, order.ints_mut())
            }
            (Product, [to]) => {
                let sizes = [to.shape()[0], to.shape()[1], args[0].ints()[0] as usize];
                let [left, right] = [0, 1].map(|k| (args[1 + k].floats(), self.transposed[k]));
                linalg::product(host, sizes, left, right, to.floats_mut());
                Ok(())
            }
            (TriangleProduct, [to]) => {
                let (n, l) = (to.shape()[0], (args[0].floats(), is_transposed));
                linalg::triangle_product(host, n, l, b.floats(), to.floats_mut());
                Ok(())
            }
            (Cholesky, [l]) => {
                linalg::cholesky(host, args[0].shape()[0], args[0].floats(), l.floats_mut())
            }
            (Lu, [factors, rows, scalars @ ..]) => {
                let a = args[0].floats();
                let det = linalg::lu(host, a, factors.floats_mut(), rows.ints_mut())?;
                for (result, value) in scalars.iter_mut().zip([det.value, det.log, det.parity]) {
                    result.floats_mut()[0] = value;
                }
                Ok(())
            }
            (Cofactors, [to]) => {
                let [value, _, parity] = [2, 3, 4].map(|k| args[k].floats()[0]);
                factors(args).cofactors(host, [value, parity], to.floats_mut())
            }
            (Inverse, [to]) => factors(args).invert(host, is_transposed, to.floats_mut()),
            (Solve, [x]) => factors(args).solve(host, is_transposed, b.floats(), x.floats_mut()),
            (SolveLower | SolveUpper, [x]) => {
                let triangle = Triangle {
                    elements: args[0].floats(),
                    size: b.shape()[0],
                    is_by_columns: false,
                    is_lower: algorithm == SolveLower,
                    is_unit: false,
                };
                let x = x.floats_mut();
                x.copy_from_slice(b.floats());
                triangle.transposed_if(is_transposed).solve(host, x);
                Ok(())
            }
            (SolveTridiagonal, [x]) => {
                let x = x.floats_mut();
                x.copy_from_slice(b.floats());
                linalg::solve_tridiagonal(host, [0, 1, 2].map(|k| args[k].floats()), x)
            }
            (_, results) => run_by_faer(algorithm, args, results, host),
        }
    }
}

#[cfg(feature = "faer")]
fn run_by_faer(
    algorithm: Algorithm,
    args: &[Operand],
    results: &mut [Operand],
    host: &mut Host,
) -> Outcome {
    let a = (args[1].floats(), [0, 1].map(|axis| args[1].shape()[axis]));
    match (algorithm, results) {
        (Algorithm::LowerProduct, [to]) => {
            let factors = [0, 1].map(|k| args[k].floats());
            linalg::lower_product(args[0].shape()[0], factors, to.floats_mut());
            Ok(())
        }
        (Algorithm::Eigh, [w, v]) => linalg::eigh(host, a.0, w.floats_mut(), v.floats_mut()),
        (Algorithm::Qr, [q, r]) => linalg::qr(host, a, q.floats_mut(), r.floats_mut()),
        (Algorithm::Svd, [u, s, vt]) => {
            linalg::svd(host, a, u.floats_mut(), s.floats_mut(), vt.floats_mut())
        }
        _ => unreachable!("the results of a factorisation"),
    }
}

#[cfg(not(feature = "faer"))]
fn run_by_faer(_: Algorithm, _: &[Operand], _: &mut [Operand], _: &mut Host) -> Outcome {
    let cause = "it needs the feature `faer` of cotangent-runtime";
    Err(crate::kernel::Refusal::Failed(cause.into()))
}
