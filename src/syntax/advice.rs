//! What to write in place of a name from Stan, NumPy, SciPy, R or Rust.

use super::builtin::{Builtin, constant_named};
use crate::builder::library::Operation;

pub const POWERS: &str = "powers are `pow(x, y)` and `powi(x, k)`";

/// Our spelling, and the others' between spaces.
const SPELLINGS: &[(&str, &str)] = &[
    ("log", "ln"),
    ("log1p", "ln_1p"),
    ("log1p(-x)", "log1m"),
    ("sigmoid", "inv_logit invlogit expit plogis logistic ilogit"),
    ("logit", "qlogis"),
    ("log_sigmoid", "log_inv_logit log_expit logsigmoid"),
    ("log_sigmoid(-x)", "log1m_inv_logit"),
    ("softplus", "log1p_exp log1pexp"),
    ("lgamma", "ln_gamma log_gamma gammaln loggamma"),
    ("exp(lgamma(x))", "gamma tgamma"),
    ("lgamma(x + 1.0)", "lfactorial"),
    ("lbeta", "betaln ln_beta log_beta"),
    ("digamma", "psi"),
    ("gammainc", "gamma_p"),
    ("gammaincc", "gamma_q"),
    ("betainc", "inc_beta"),
    ("ndtr", "Phi Phi_approx pnorm normal_cdf std_normal_cdf"),
    ("log_ndtr", "normal_lcdf std_normal_lcdf"),
    ("log_ndtr(-z)", "normal_lccdf std_normal_lccdf"),
    ("ndtri", "inv_Phi qnorm probit"),
    ("pow", "powf power"),
    ("powi(x, 2)", "square"),
    ("recip", "reciprocal"),
    ("recip(x)` or `inverse(m)", "inv"),
    ("1.0 / sqrt(x)", "inv_sqrt rsqrt"),
    ("abs", "fabs absolute"),
    ("sign", "signum"),
    ("ceil", "ceiling"),
    ("max", "fmax pmax"),
    ("min", "fmin pmin"),
    ("clamp", "clip"),
    ("rem_euclid", "mod remainder"),
    ("a % b", "fmod"),
    ("a * b + c", "fma mul_add"),
    ("xlogy", "lmultiply multiply_log"),
    ("is_nan", "isnan"),
    ("INFINITY", "inf Inf positive_infinity"),
    ("-INFINITY", "NEG_INFINITY negative_infinity"),
    ("NAN", "not_a_number"),
    ("exp(1.0)", "E"),
    ("true", "True TRUE"),
    ("false", "False FALSE"),
    ("x as f64", "float real to_f64"),
    ("x as i64", "int to_int"),
    (
        "if c { a } else { b }",
        "where ifelse if_else select branch",
    ),
    ("len", "length size num_elements rows nrow"),
    ("shape", "dim dims cols ncol"),
    ("range", "arange seq_len"),
    ("replicate", "rep rep_vector rep_array repeat full"),
    ("replicate(n, 0.0)", "zeros zeros_vector"),
    ("replicate(n, 1.0)", "ones ones_vector"),
    ("concat", "concatenate append append_row rbind"),
    ("slice", "segment head tail"),
    ("column", "col"),
    ("product", "prod"),
    ("maximum", "amax"),
    ("minimum", "amin"),
    ("mean", "average"),
    ("cumsum", "cumulative_sum"),
    ("sort", "sort_asc sorted"),
    ("argsort", "order sort_indices_asc"),
    ("sum_inner", "rowSums"),
    ("dot", "dot_product inner vdot"),
    ("dot(v, v)", "dot_self"),
    ("norm", "norm2"),
    ("identity", "eye identity_matrix"),
    ("diag", "diag_matrix"),
    ("cholesky", "chol cholesky_decompose"),
    ("cholesky_solve", "cho_solve"),
    ("solve", "mdivide_left"),
    (
        "solve_lower",
        "solve_triangular forwardsolve mdivide_left_tri_low",
    ),
    ("solve_upper", "backsolve"),
    ("det", "determinant"),
    ("log_det", "logdet slogdet log_determinant"),
    ("eigh", "eigen eigvalsh eigenvalues_sym eigenvectors_sym"),
    ("expm", "matrix_exp"),
    ("ode", "ode_rk45 integrate_ode_rk45 odeint solve_ivp"),
    ("ode_stiff", "ode_bdf integrate_ode_bdf"),
    ("root", "algebra_solver solve_newton fsolve uniroot"),
    ("stop_gradient", "detach"),
    ("jacobian", "jacfwd jacrev"),
    ("error", "reject panic stop"),
    ("normal_lpdf", "dnorm"),
    ("normal_lpdf(y, 0.0, 1.0)", "std_normal_lpdf std_normal"),
    ("lognormal_lpdf", "dlnorm"),
    ("cauchy_lpdf", "dcauchy"),
    ("double_exponential_lpdf", "laplace_lpdf"),
    ("exponential_lpdf", "dexp"),
    ("gamma_lpdf", "dgamma"),
    ("beta_lpdf", "dbeta"),
    ("weibull_lpdf", "dweibull"),
    ("uniform_lpdf", "dunif"),
    ("bernoulli_logit_lpmf(k, logit(p))", "bernoulli_lpmf"),
    (
        "binomial_logit_lpmf(k, n, logit(p))",
        "binomial_lpmf dbinom",
    ),
    ("poisson_log_lpmf(k, log(rate))", "poisson_lpmf dpois"),
    (
        "neg_binomial_2_log_lpmf(k, log(mu), phi)",
        "neg_binomial_2_lpmf dnbinom",
    ),
    ("categorical_logit_lpmf(k, log(p))", "categorical_lpmf"),
    (
        "multi_normal_cholesky_lpdf(y, mu, cholesky(sigma))",
        "multi_normal_lpdf dmvnorm",
    ),
];

pub fn is_built_in(name: &str) -> bool {
    Operation::named(name).is_some()
        || Builtin::named(name).is_some()
        || constant_named(name).is_some()
}

/// Our spelling of a name that is not ours.
pub fn spelling(name: &str) -> Option<String> {
    let mut listed = SPELLINGS.iter();
    if let Some((ours, _)) = listed.find(|(_, theirs)| theirs.split(' ').any(|word| word == name)) {
        return Some((*ours).into());
    }
    let lower = name.to_lowercase();
    let variants = [
        lower.replace('_', ""),
        lower.replacen("arc", "a", 1),
        lower.replace("_lup", "_lp"),
        format!("{lower}_lpdf"),
        format!("{lower}_lpmf"),
        name.to_uppercase(),
    ];
    variants.into_iter().find(|variant| is_built_in(variant))
}

#[test]
fn our_spellings_are_built_in_and_the_others_are_not() {
    for (ours, theirs) in SPELLINGS {
        let name = ours.split('(').next().expect("there is a first part");
        let is_name = name.chars().all(|c| c.is_alphanumeric() || c == '_');
        assert!(
            !is_name || name.parse::<bool>().is_ok() || is_built_in(name),
            "{ours}"
        );
        assert!(!theirs.split(' ').any(is_built_in), "{theirs}");
    }
}
