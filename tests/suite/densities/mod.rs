//! The densities, and constraints on parameters.

mod constraints;
mod multivariate;
mod univariate;

#[track_caller]
fn assert_close(expected: &[f64], found: &[f64], tolerance: f64, context: &str) {
    let is_close = |(a, b): (&f64, &f64)| a == b || (a - b).abs() <= tolerance * a.abs();
    assert!(
        expected.len() == found.len() && expected.iter().zip(found).all(is_close),
        "{context}: expected {expected:?}, found {found:?}"
    );
}
