//! Model files through the adapters for argmin and nuts-rs.

use std::sync::Arc;
use std::time::Duration;

use argmin::core::{CostFunction, Gradient, Hessian, Jacobian, Operator};
use cotangent::argmin::Problem;
use cotangent::model::{Model, Objective};
use cotangent::nuts::LogDensity;
use cotangent::prelude::*;
use nuts_rs::{DiagNutsSettings, HashMapConfig, HashMapValue, Sampler, SamplerWaitResult};

fn objective(text: &str) -> Objective {
    let function = Model::parse("m.ct", text).unwrap().last_function().unwrap();
    let data = [("y", vec![1.0, 2.0].into())];
    Objective::new(&function, &["p"], &data, &Options::new()).unwrap()
}

#[test]
fn a_model_is_an_argmin_problem() {
    let cost = objective("fn f(#[lower(1.0)] p: f64, y: [f64; n]) -> f64 { p * p * sum(y) }");
    let (cost, at) = (Problem::model_cost(&cost), vec![0.0]);
    assert_eq!(cost.cost(&at).unwrap(), 12.0);
    assert_eq!(cost.gradient(&at).unwrap(), [12.0]);
    assert_eq!(cost.hessian(&at).unwrap(), [[18.0]]);
    assert!(cost.gradient(&vec![0.0; 2]).is_err());

    let residuals = objective("fn f(y: [f64; n], p: [f64; 2]) -> [f64; n] { p[0] * y + p[1] }");
    let (residuals, at) = (Problem::model_residuals(&residuals), vec![3.0, 1.0]);
    assert_eq!(residuals.apply(&at).unwrap(), [4.0, 7.0]);
    assert_eq!(residuals.jacobian(&at).unwrap(), [[1.0, 1.0], [2.0, 1.0]]);
}

/// The mean of the last float of a draw, over two chains of nuts-rs's own `Sampler`.
fn mean(density: LogDensity<'static>, width: usize) -> f64 {
    let settings = DiagNutsSettings {
        num_tune: 200,
        num_draws: 500,
        num_chains: 2,
        ..Default::default()
    };
    let sampler = Sampler::new(Arc::new(density), settings, HashMapConfig::new(), 2, None);
    let SamplerWaitResult::Trace(chains) = sampler.unwrap().wait_timeout(Duration::from_secs(600))
    else {
        panic!("the sampler failed");
    };
    let total = chains.iter().map(|chain| match &chain.draws["value"] {
        HashMapValue::F64(draws) => {
            let kept = draws.chunks(width).rev().take(500);
            kept.map(|draw| draw[width - 1]).sum::<f64>()
        }
        _ => panic!("draws are floats"),
    });
    total.sum::<f64>() / 1000.0
}

#[test]
fn a_log_density_is_a_multi_chain_model() {
    let dirichlet =
        objective("fn f(#[simplex] p: [f64; n], y: [f64; n]) -> f64 { dirichlet_lpdf(p, y) }");
    let found = mean(LogDensity::model(&dirichlet).unwrap(), 2);
    assert!((found - 2.0 / 3.0).abs() < 0.06, "{found}");

    // Half of the random starts are outside this gamma density's support.
    let gamma = trace(|x: Vector, (): ()| 8.0 * x.at(0).ln() - 3.0 * x.at(0)).unwrap();
    let found = mean(LogDensity::new(&gamma, 1, (), &Options::new()).unwrap(), 1);
    assert!((found - 3.0).abs() < 0.25, "{found}");
}
