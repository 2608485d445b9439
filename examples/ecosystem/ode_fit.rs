//! Fits the rates of a predator-prey model through `ode`, with argmin's L-BFGS.

use argmin::core::{Error, Executor, State};
use argmin::solver::{linesearch::MoreThuenteLineSearch, quasinewton::LBFGS};
use cotangent::argmin::Problem;
use cotangent::ode;
use cotangent::prelude::*;

const TRUTH: [(&str, f64); 4] = [
    ("birth", 1.1),
    ("predation", 0.4),
    ("growth", 0.1),
    ("death", 0.4),
];
const OBSERVATIONS: i64 = 30;
const INTERVAL: f64 = 0.5;

/// The Lotka-Volterra equations' solution, with a row for each observation. The state is the
/// logarithms of the numbers of prey and of predators, which keeps both positive.
fn simulate(log_rates: Vector) -> Matrix {
    let [birth, predation, growth, death] = log_rates.exp().unpack();
    let slope = |_, y: Vector| {
        let [prey, predators] = y.exp().unpack();
        array([birth - predation * predators, growth * prey - death])
    };
    let times = INTERVAL * (range(OBSERVATIONS) + 1).cast::<f64>();
    ode(slope, array([2.0, 1.0]), 0.0, times, 1e-10)
}

fn mean_squared_error(log_rates: Vector, observed: Matrix) -> Scalar {
    (simulate(log_rates) - observed).powi(2).sum_inner().mean()
}

fn main() -> Result<(), Error> {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut observed = trace(simulate)?
        .compile()?
        .call(TRUTH.map(|(_, rate)| rate.ln()))?;
    for y in observed.as_mut_slice() {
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
