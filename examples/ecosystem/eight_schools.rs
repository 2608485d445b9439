//! Samples the eight schools posterior (Rubin, 1981) with NUTS: four chains on threads, which
//! share one compiled gradient.

use std::error::Error;
use std::thread;

use cotangent::nuts::LogDensity;
use cotangent::prelude::*;
use nuts_rs::rand::{SeedableRng, rngs::StdRng};
use nuts_rs::{Chain, CpuMath, DiagNutsSettings, Settings};

type Outcome<T> = Result<T, Box<dyn Error + Send + Sync>>;

const EFFECTS: [f64; 8] = [28.0, 8.0, -3.0, 7.0, -1.0, 1.0, 18.0, 12.0];
const STANDARD_ERRORS: [f64; 8] = [15.0, 10.0, 16.0, 11.0, 9.0, 11.0, 10.0, 18.0];
const DIMENSION: usize = 2 + EFFECTS.len();
const DRAWS: usize = 5000;

/// The non-centred model, up to a constant. The parameters are `mu`, `ln(tau)` and a standard
/// normal for each school. The prior of `mu` is normal and that of `tau` half-Cauchy, of scale 5.
fn log_density(p: Vector, (y, sigma): (Vector, Vector)) -> Scalar {
    let (mu, log_tau, z) = (p.at(0), p.at(1), p.slice(2, p.len()));
    let tau = log_tau.exp();
    let residuals = (y - (mu + tau * z)) / sigma;
    let normals = residuals.dot(residuals) + z.dot(z) + (mu / 5.0).powi(2);
    -0.5 * normals - (tau / 5.0).powi(2).ln_1p() + log_tau
}

fn sample(density: LogDensity, number: u64) -> Outcome<Vec<Box<[f64]>>> {
    let (settings, mut rng) = (DiagNutsSettings::default(), StdRng::seed_from_u64(number));
    let mut chain = settings.new_chain(number, CpuMath::new(density), &mut rng)?;
    chain.set_position(&[0.5; DIMENSION])?;
    let mut draws = Vec::new();
    while draws.len() < DRAWS {
        let (draw, progress) = chain.draw()?;
        draws.extend((!progress.tuning).then_some(draw));
    }
    Ok(draws)
}

fn main() -> Outcome<()> {
    let data = (EFFECTS, STANDARD_ERRORS);
    let density = &LogDensity::new(&trace(log_density)?, DIMENSION, data, &Options::new())?;
    let chains = thread::scope(|scope| {
        let threads = [0, 1, 2, 3].map(|k| scope.spawn(move || sample(density.clone(), k)));
        threads.map(|thread| thread.join().expect("a chain panicked"))
    });
    let draws = chains.into_iter().collect::<Outcome<Vec<_>>>()?.concat();

    let mean =
        |of: fn(&[f64]) -> f64| draws.iter().map(|p| of(p)).sum::<f64>() / draws.len() as f64;
    // The references are posteriordb's, each with a Monte Carlo error of 0.03.
    for (name, mean, reference) in [
        ("mu", mean(|p| p[0]), 4.41),
        ("tau", mean(|p| p[1].exp()), 3.60),
    ] {
        println!("{name:3} {mean:.2}   (reference {reference:.2})");
        assert!((mean - reference).abs() < 0.15);
    }
    Ok(())
}
