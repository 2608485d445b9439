//! Log densities, and the transforms that turn free numbers into constrained parameters.
//!
//! The densities are named and ordered as in Stan, and keep every constant. In a univariate one,
//! each argument is a number, a [`Scalar`] or a [`Vector`], and the result is the sum over the
//! elements. Outside the support, or with an invalid parameter, a term is `-INFINITY`, not NaN.
//!
//! A transform gives the constrained value, and the logarithm of its Jacobian determinant, which a
//! sampler adds to the density. Its inverse gives numbers that are not all finite for a value that
//! breaks the constraint, or lies on its edge.
//!
//! ```
//! use cotangent::prelude::*;
//! use cotangent::stats::{constrain_bounded, exponential_lpdf, normal_lpdf};
//!
//! fn log_density(mu: Scalar, free: Scalar, y: Vector) -> Scalar {
//!     let (sigma, log_jacobian) = constrain_bounded(free, 0.0, f64::INFINITY);
//!     normal_lpdf(y, mu, sigma) + exponential_lpdf(sigma, 1.0) + log_jacobian
//! }
//!
//! let gradient = trace(log_density)?.wrt(|(mu, free, _)| (mu, free)).grad().compile()?;
//! assert_eq!(gradient.call((0.0, 0.0, [1.0, 2.0]))?, (3.0, 3.0));
//! # Ok::<(), cotangent::Error>(())
//! ```

mod transforms;

pub use transforms::*;

use crate::builder::Ty;
use crate::builder::library::{Call, Operation};
use crate::trace::session::{Node, record};
use crate::{Float, Matrix, Operand, Scalar, Value, Vector};

#[track_caller]
fn density<T: Float>(name: &str, operands: &[Node]) -> Scalar<T> {
    let operation = Operation::named(name).expect("the library has every density");
    Scalar::from_node(record(|s| {
        let operands = operands.iter().map(|&node| s.term(node));
        let call = Call {
            operands: &operands.collect::<crate::Result<Vec<_>>>()?,
            result: &Ty::Scalar(T::SCALAR),
            closure: &|_| unreachable!("no density takes a closure"),
        };
        (operation.build)(&s.builder, &call)
    }))
}

/// An argument is an `Operand` of the type before the semicolon, and of exactly the type after it.
macro_rules! densities {
    ($($(#[$doc:meta])* $name:ident($($each:ident: $like:ty),*; $($whole:ident: $ty:ty),*);)*) => {$(
        $(#[$doc])*
        #[track_caller]
        pub fn $name<T: Float>($($each: impl Operand<$like>,)* $($whole: $ty),*) -> Scalar<T> {
            density(stringify!($name), &[$($each.operand(),)* $($whole.node()),*])
        }
    )*};
}

densities! {
    /// The normal distribution with mean `mu` and standard deviation `sigma`.
    normal_lpdf(y: Vector<T>, mu: Vector<T>, sigma: Vector<T>;);
    /// The distribution of a `y` whose logarithm is normal.
    lognormal_lpdf(y: Vector<T>, mu: Vector<T>, sigma: Vector<T>;);
    /// The Cauchy distribution with location `mu` and scale `sigma`.
    cauchy_lpdf(y: Vector<T>, mu: Vector<T>, sigma: Vector<T>;);
    /// The Laplace distribution with location `mu` and scale `sigma`.
    #[doc(alias = "laplace")]
    double_exponential_lpdf(y: Vector<T>, mu: Vector<T>, sigma: Vector<T>;);
    /// Student's t with `nu` degrees of freedom, location `mu` and scale `sigma`.
    student_t_lpdf(y: Vector<T>, nu: Vector<T>, mu: Vector<T>, sigma: Vector<T>;);
    /// The exponential distribution with mean `1 / rate`.
    exponential_lpdf(y: Vector<T>, rate: Vector<T>;);
    /// The gamma distribution with mean `shape / rate`.
    gamma_lpdf(y: Vector<T>, shape: Vector<T>, rate: Vector<T>;);
    /// The distribution of a `y` whose reciprocal is gamma, with rate `scale`.
    inv_gamma_lpdf(y: Vector<T>, shape: Vector<T>, scale: Vector<T>;);
    /// The beta distribution with mean `a / (a + b)`.
    beta_lpdf(y: Vector<T>, a: Vector<T>, b: Vector<T>;);
    /// The Weibull distribution.
    weibull_lpdf(y: Vector<T>, shape: Vector<T>, scale: Vector<T>;);
    /// The uniform distribution from `lo` to `hi`, both included.
    uniform_lpdf(y: Vector<T>, lo: Vector<T>, hi: Vector<T>;);
    /// An outcome of 0 or 1, where `alpha` is the log odds of 1.
    bernoulli_logit_lpmf(k: Vector<i64>, alpha: Vector<T>;);
    /// `k` successes in `n` trials, each with log odds `alpha`.
    binomial_logit_lpmf(k: Vector<i64>, n: Vector<i64>, alpha: Vector<T>;);
    /// The Poisson distribution with mean `exp(eta)`.
    poisson_log_lpmf(k: Vector<i64>, eta: Vector<T>;);
    /// The negative binomial with mean `m = exp(eta)` and variance `m + m² / phi`.
    neg_binomial_2_log_lpmf(k: Vector<i64>, eta: Vector<T>, phi: Vector<T>;);
    /// A category, counted from 0, whose probabilities are the softmax of `logits`.
    categorical_logit_lpmf(k: Vector<i64>; logits: Vector<T>);
    /// How many of the increasing `cutpoints` lie below a logistic variable with location `eta`.
    ordered_logistic_lpmf(k: Vector<i64>, eta: Vector<T>; cutpoints: Vector<T>);
    /// The Dirichlet distribution. `y` must sum to 1, within 1e-5.
    dirichlet_lpdf(; y: Vector<T>, alpha: Vector<T>);
    /// The multivariate normal with covariance `l lᵀ`. It reads only the lower triangle of `l`.
    multi_normal_cholesky_lpdf(; y: Vector<T>, mu: Vector<T>, l: Matrix<T>);
}

/// The LKJ distribution of a correlation matrix, as a density of its Cholesky factor `l`.
///
/// It reads only the lower triangle, whose rows must have length 1, within 1e-5.
#[track_caller]
pub fn lkj_corr_cholesky_lpdf<T: Float>(l: Matrix<T>, eta: impl Operand<Scalar<T>>) -> Scalar<T> {
    density("lkj_corr_cholesky_lpdf", &[l.node(), eta.operand()])
}
