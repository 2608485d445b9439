//! Arrays, linear algebra, equations and differential equations.

mod arrays;
mod cholesky;
mod determinant;
mod equations;
mod exponential;
mod external;
mod foreign;
mod functions;
mod inverse;
mod least_squares;
mod matrices;
mod newton_step;
mod ode;
mod order;
mod orthogonal;
mod solve;
mod symmetric;
mod tridiagonal;

pub use foreign::{Foreign, Rule};
pub use ode::Method;

use super::{Call, Element, Kind, Operation, Rank};
use crate::builder::{Builder, Domain, Term};
use crate::error::Result;
use crate::ir::Scalar;

const SCALAR: Kind = Kind::SCALAR;
const VECTOR: Kind = Kind::VECTOR;
const MATRIX: Kind = Kind::MATRIX;
const NUMBERS: Option<Domain> = Some(Domain::Numbers);
const SYSTEM: &[Kind] = &[MATRIX, Kind::VECTOR_OR_MATRIX];
const EQUATIONS: &[Kind] = &[
    Kind::Closure(&[Kind::Like(0)], &Kind::Like(0)),
    Kind::SCALAR_OR_VECTOR,
];
const PROBLEM: &[Kind] = &[
    Kind::Closure(&[SCALAR, VECTOR], &VECTOR),
    VECTOR,
    SCALAR,
    VECTOR,
    SCALAR,
];

const fn indices(rank: usize) -> Kind {
    Kind::Of(Element::Is(Scalar::I64), Rank::Is(rank))
}

fn ode(b: &Builder, x: &Call, method: Method) -> Result<Term> {
    b.ode(method, [&x[0], &x[1], &x[2], &x[3]], |t, y| {
        (x.closure)(&[t, y])
    })
}

#[rustfmt::skip]
pub const OPERATIONS: &[Operation] = &[
    Operation::new("mean", &[Kind::ARRAY], SCALAR, |b, x| b.mean(&x[0])),
    Operation::new("cumsum", &[VECTOR], VECTOR, |b, x| b.cumsum(&x[0])).on(NUMBERS),
    Operation::new("softmax", &[VECTOR], VECTOR, |b, x| b.softmax(&x[0])),
    Operation::new("log_softmax", &[VECTOR], VECTOR, |b, x| b.log_softmax(&x[0])),
    Operation::new("sort", &[VECTOR], VECTOR, |b, x| b.sort(&x[0])).on(NUMBERS),
    Operation::new("argsort", &[VECTOR], indices(1), |b, x| b.argsort(&x[0])).on(NUMBERS),
    Operation::new("take", &[Kind::ARRAY, Kind::INTEGERS], Kind::Like(0), |b, x| b.take(&x[0], &x[1])).on(None),
    Operation::new("column", &[MATRIX, Kind::INTEGER], VECTOR, |b, x| b.column(&x[0], &x[1])).on(None),
    Operation::new("diagonal", &[MATRIX], VECTOR, |b, x| b.diagonal(&x[0])).on(None),
    Operation::new("diag", &[VECTOR], MATRIX, |b, x| b.diag(&x[0])).on(NUMBERS),
    Operation::new("identity", &[Kind::INTEGER], MATRIX, |b, x| b.identity(&x[0], x.result)),
    Operation::new("outer", &[VECTOR, VECTOR], MATRIX, |b, x| b.outer(&x[0], &x[1])).on(NUMBERS),
    Operation::new("cross", &[VECTOR, VECTOR], VECTOR, |b, x| b.cross(&x[0], &x[1])).on(NUMBERS),
    Operation::new("searchsorted", &[VECTOR, SCALAR], indices(0), |b, x| b.searchsorted(&x[0], &x[1])).on(NUMBERS),
    Operation::new("interp", &[SCALAR, VECTOR, VECTOR], SCALAR, |b, x| b.interp(&x[0], &x[1], &x[2])),

    Operation::new("solve", SYSTEM, Kind::Like(1), |b, x| b.solve(&x[0], &x[1])),
    Operation::new("solve_lower", SYSTEM, Kind::Like(1), |b, x| b.solve_lower(&x[0], &x[1])),
    Operation::new("solve_upper", SYSTEM, Kind::Like(1), |b, x| b.solve_upper(&x[0], &x[1])),
    Operation::new("cholesky_solve", SYSTEM, Kind::Like(1), |b, x| b.cholesky_solve(&x[0], &x[1])),
    Operation::new("lstsq", SYSTEM, Kind::Like(1), |b, x| b.lstsq(&x[0], &x[1])),
    Operation::new("solve_tridiagonal", &[VECTOR; 4], VECTOR, |b, x| b.solve_tridiagonal([&x[0], &x[1], &x[2], &x[3]])),
    Operation::new("inverse", &[MATRIX], MATRIX, |b, x| b.inverse(&x[0])),
    Operation::new("det", &[MATRIX], SCALAR, |b, x| b.det(&x[0])),
    Operation::new("log_det", &[MATRIX], SCALAR, |b, x| b.log_det(&x[0])),
    Operation::new("eigh", &[MATRIX], Kind::Tuple(&[VECTOR, MATRIX]), |b, x| b.eigh(&x[0])),
    Operation::new("svd", &[MATRIX], Kind::Tuple(&[MATRIX, VECTOR, MATRIX]), |b, x| b.svd(&x[0])),
    Operation::new("qr", &[MATRIX], Kind::Tuple(&[MATRIX, MATRIX]), |b, x| b.qr(&x[0])),
    Operation::new("expm", &[MATRIX], MATRIX, |b, x| b.expm(&x[0])),

    Operation::new("implicit", EQUATIONS, Kind::Like(0), |b, x| b.implicit(&x[0], |at| (x.closure)(&[at]))),
    Operation::new("root", EQUATIONS, Kind::Like(0), |b, x| b.root(&x[0], |at| (x.closure)(&[at]))),
    Operation::new("ode", PROBLEM, MATRIX, |b, x| ode(b, x, Method::Tsitouras)),
    Operation::new("ode_stiff", PROBLEM, MATRIX, |b, x| ode(b, x, Method::Rosenbrock)),
];
