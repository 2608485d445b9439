//! The adapter for nuts-rs, under its real sampler.

use cotangent::ErrorKind;
use cotangent::nuts::LogDensity;
use cotangent::prelude::*;
use nuts_rs::rand::{SeedableRng, rngs::StdRng};
use nuts_rs::{Chain, CpuLogpFunc, CpuMath, DiagNutsSettings, LogpError, Settings};

/// A normal density that fails below `floor`.
fn truncated(floor: f64) -> LogDensity<'static> {
    let density = trace(|x: Vector, floor: Scalar| {
        branch(x.at(0).ge(floor), || -0.5 * x.dot(x), || error("too low"))
    });
    LogDensity::new(&density.unwrap(), 1, floor, &Options::new()).unwrap()
}

#[test]
fn only_a_models_own_failure_is_recoverable() {
    let (mut density, mut gradient) = (truncated(0.0), [0.0]);
    let failure = density.logp(&[-1.0], &mut gradient).unwrap_err();
    assert!(failure.is_recoverable() && failure.message().contains("too low"));
    assert_eq!(density.logp(&[2.0], &mut gradient).unwrap(), -2.0);
    assert_eq!(gradient, [-2.0]);

    let misuse = density.logp(&[2.0], &mut [0.0; 2]).unwrap_err();
    assert!(!misuse.is_recoverable() && misuse.kind() == ErrorKind::Argument);
    let misuse = density.logp(&[2.0, 1.0], &mut [0.0; 2]).unwrap_err();
    assert!(!misuse.is_recoverable(), "{misuse}");
}

#[test]
fn a_chain_goes_on_past_failures() {
    let (math, mut rng) = (CpuMath::new(truncated(0.0)), StdRng::seed_from_u64(1));
    let settings = DiagNutsSettings::default();
    let mut chain = settings.new_chain(0, math, &mut rng).unwrap();
    chain.set_position(&[1.0]).unwrap();
    let draws: Vec<_> = (0..5000).map(|_| chain.draw().unwrap()).collect();
    assert!(draws.iter().any(|(_, progress)| progress.diverging));
    assert!(draws.iter().all(|(x, _)| x[0] >= 0.0));
    let mean = draws[1000..].iter().map(|(x, _)| x[0]).sum::<f64>() / 4000.0;
    let half_normal_mean = std::f64::consts::FRAC_2_PI.sqrt();
    assert!((mean - half_normal_mean).abs() < 0.15, "{mean}");
}

#[test]
fn flow_settings_are_an_error() {
    let (math, mut rng) = (CpuMath::new(truncated(0.0)), StdRng::seed_from_u64(1));
    let chain = nuts_rs::FlowNutsSettings::default().new_chain(0, math, &mut rng);
    let outcome = chain.and_then(|mut chain| chain.set_position(&[1.0]));
    assert!(format!("{:?}", outcome.unwrap_err()).contains("normalising flow"));
}
