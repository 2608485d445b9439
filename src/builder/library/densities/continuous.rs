//! The densities of one real outcome. Each may give NaN in place of `-INFINITY`.
//!
//! The terms that depend on parameters alone are grouped, so that they leave the loop together.

use std::f64::consts::{LN_2, PI};

use super::kernels::{LOG_ROOT_TAU, SMALL, beta_saddle, gamma_saddle};
use crate::builder::library::formula::Num;

pub fn normal([y, mu, sigma]: [Num; 3]) -> Num {
    let z = (y - mu) / sigma;
    z * z * -0.5 - (sigma.log() + LOG_ROOT_TAU)
}

pub fn lognormal([y, mu, sigma]: [Num; 3]) -> Num {
    let log = y.log();
    normal([log, mu, sigma]) - log
}

pub fn cauchy([y, mu, sigma]: [Num; 3]) -> Num {
    -(sigma.log() + PI.ln()) - ((y - mu) / sigma).log1p_square()
}

pub fn double_exponential([y, mu, sigma]: [Num; 3]) -> Num {
    -(sigma.log() + LN_2) - (y - mu).abs() / sigma
}

/// With many degrees of freedom it is the normal density and a correction, whose slope by `nu` is
/// then no difference of larger terms.
pub fn student_t([y, nu, mu, sigma]: [Num; 4]) -> Num {
    let z = (y - mu) / (sigma * nu.sqrt());
    let constant = -(nu * 0.5).lbeta(0.5) - 0.5 * nu.log() - sigma.log();
    let plain = constant - (nu + 1.0) * 0.5 * z.log1p_square();
    let nearly_normal = || {
        let constant = (1.0 / (24.0 * nu * nu) - 0.25) / nu;
        let remainder = (nu + 1.0) * (z * z).log1p_remainder() + z * z;
        normal([y, mu, sigma]) + (constant - 0.5 * remainder)
    };
    let large = || (z * z).lt(SMALL).branch(nearly_normal, || plain);
    nu.is_large().branch(large, || plain)
}

pub fn exponential([y, rate]: [Num; 2]) -> Num {
    (rate.log() - rate * y).given(y.ge(0.0))
}

pub fn gamma([y, shape, rate]: [Num; 3]) -> Num {
    let (log, log_rate) = (y.log(), rate.log());
    let plain = shape * log_rate - shape.lgamma() + ((shape - 1.0).times_log(log) - rate * y);
    let saddle = || gamma_saddle(shape, log + log_rate) - log;
    (shape.is_large().branch(saddle, || plain)).given(shape.gt(0.0))
}

pub fn inv_gamma([y, shape, scale]: [Num; 3]) -> Num {
    let (log, log_scale) = (y.log(), scale.log());
    let plain = shape * log_scale - shape.lgamma() - ((shape + 1.0) * log + scale / y);
    let saddle = || gamma_saddle(shape, log_scale - log) - log;
    (shape.is_large().branch(saddle, || plain)).given(shape.gt(0.0))
}

pub fn beta([y, a, b]: [Num; 3]) -> Num {
    let (log_p, log_q) = (y.log(), (-y).log1p());
    let plain = (a - 1.0).times_log(log_p) + (b - 1.0).times_log(log_q) - a.lbeta(b);
    let saddle = || beta_saddle([a, b], [log_p, log_q]) - (log_p + log_q);
    let value = (a.is_large() & b.is_large()).branch(saddle, || plain);
    value.given(a.gt(0.0) & b.gt(0.0))
}

pub fn weibull([y, shape, scale]: [Num; 3]) -> Num {
    let log = y.log() - scale.log();
    // The power's slope at 0 is lost in the logarithm.
    let power = (y.eq(0.0) & shape.eq(1.0)).select(y / scale, (shape * log).exp());
    shape.log() - scale.log() + ((shape - 1.0).times_log(log) - power)
}

pub fn uniform([y, lo, hi]: [Num; 3]) -> Num {
    (-(hi - lo).log()).given(lo.lt(hi) & (lo.le(y) & y.le(hi)))
}
