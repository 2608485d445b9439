//! The functions that come from the system's C library, unless that is MinGW's. It reduces angles
//! with 66 bits of π, and takes whole powers by repeated products, so both lose digits.

use super::double::Double;

const IS_MINGW: bool = cfg!(all(windows, target_env = "gnu"));

pub fn sin(x: f64) -> f64 {
    if IS_MINGW { libm::sin(x) } else { x.sin() }
}

pub fn cos(x: f64) -> f64 {
    if IS_MINGW { libm::cos(x) } else { x.cos() }
}

pub fn tan(x: f64) -> f64 {
    if IS_MINGW { libm::tan(x) } else { x.tan() }
}

pub fn sin_cos(x: f64) -> (f64, f64) {
    match IS_MINGW {
        true => libm::sincos(x),
        false => x.sin_cos(),
    }
}

pub fn pow(x: f64, y: f64) -> f64 {
    if !IS_MINGW {
        return x.powf(y);
    }
    let power = libm::pow(x, y);
    // With such an exponent `libm` cuts its logarithm short, and loses eight bits.
    let is_huge = y.is_finite() && y.abs() > f64::from(i32::MAX);
    if !is_huge || power == 0.0 || !power.is_finite() {
        return power;
    }
    let log = Double::from(x.abs()).ln() * y.into();
    log.exp().copysign(power)
}
