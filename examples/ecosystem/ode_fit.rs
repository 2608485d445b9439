//! Fits the rates of a predator-prey model through its Runge-Kutta solver, with argmin's L-BFGS.

use argmin::core::{Error, Executor, State};
use argmin::solver::{linesearch::MoreThuenteLineSearch, quasinewton::LBFGS};
use cotangent::argmin::Problem;
use cotangent::prelude::*;

const TRUTH: [(&str, f64); 4] = [
    ("birth", 1.1),
    ("predation", 0.4),
    ("growth", 0.1),
    ("death", 0.4),
];
const OBSERVATIONS: i64 = 30;
const STEPS_BETWEEN: i64 = 10;
const STEP: f64 = 0.05;

/// The logarithms of the numbers of prey and of predators.
type Populations = [Scalar; 2];

/// The Lotka-Volterra equations' solution at each observation. Logarithms keep all of it positive.
fn simulate(log_rates: Vector) -> Array<Populations, 1> {
    let [birth, predation, growth, death] = log_rates.exp().unpack();
    let slope = |[prey, predators]: Populations| {
        [
            birth - predation * predators.exp(),
            growth * prey.exp() - death,
        ]
    };
    let along = |y: Populations, h: f64, k: Populations| [y[0] + h * k[0], y[1] + h * k[1]];
    range(OBSERVATIONS).scan([2.0, 1.0], |y, _| {
        iterate(STEPS_BETWEEN, y, |y, _| {
            let k1 = slope(y);
            let k2 = slope(along(y, STEP / 2.0, k1));
            let k3 = slope(along(y, STEP / 2.0, k2));
            let k4 = slope(along(y, STEP, k3));
            [0, 1].map(|j| y[j] + STEP / 6.0 * (k1[j] + 2.0 * (k2[j] + k3[j]) + k4[j]))
        })
    })
}

fn mean_squared_error(log_rates: Vector, observed: Array<Populations, 1>) -> Scalar {
    let pairs = simulate(log_rates).zip(observed);
    let squares = pairs.map(|(y, seen)| (y[0] - seen[0]).powi(2) + (y[1] - seen[1]).powi(2));
    squares.sum() / observed.len().cast::<f64>()
}

fn main() -> Result<(), Error> {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut observed = trace(simulate)?
        .compile()?
        .call(TRUTH.map(|(_, rate)| rate.ln()))?;
    for y in observed.as_flattened_mut() {
        *y += 0.1 * (rng.f64() - 0.5);
    }

    let problem = Problem::cost_function(&trace(mean_squared_error)?, &observed, &Options::new());
    let solver = LBFGS::new(MoreThuenteLineSearch::new(), 7).with_tolerance_grad(1e-6)?;
    let guess = [0.8, 0.3, 0.15, 0.5].map(f64::ln).to_vec();
    let run = Executor::new(problem, solver).configure(|state| state.param(guess).max_iters(200));
    let state = run.run()?.state;

    println!(
        "{} iterations, mean squared error {:.5}",
        state.get_iter(),
        state.get_best_cost()
    );
    let log_rates = state
        .get_best_param()
        .ok_or(Error::msg("no step was made"))?;
    for ((name, truth), log_rate) in TRUTH.into_iter().zip(log_rates) {
        println!("{name:10} {:.3}   (true {truth})", log_rate.exp());
        assert!((log_rate - truth.ln()).abs() < 0.03);
    }
    Ok(())
}
