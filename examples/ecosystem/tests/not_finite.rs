//! argmin's line searches end where a function is not finite.

use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use argmin::core::{Executor, Gradient, Jacobian, State};
use argmin::solver::linesearch::condition::{ArmijoCondition, WolfeCondition};
use argmin::solver::linesearch::{
    BacktrackingLineSearch, HagerZhangLineSearch, MoreThuenteLineSearch,
};
use argmin::solver::quasinewton::LBFGS;
use cotangent::ErrorKind;
use cotangent::argmin::Problem;
use cotangent::prelude::*;

fn problem(cost: fn(Scalar) -> Scalar) -> Problem<'static, f64> {
    let cost = trace(|p: Vector, (): ()| cost(p.at(0))).unwrap();
    Problem::cost_function(&cost, (), &Options::new())
}

/// The best point of L-BFGS from 1, or `None` after an error. A run without end fails the test.
macro_rules! lbfgs {
    ($problem:expr, $search:expr) => {{
        let (problem, (sender, receiver)) = ($problem.clone(), mpsc::channel());
        thread::spawn(move || {
            let run = Executor::new(problem, LBFGS::new($search, 5));
            let run = run.configure(|state| state.param(vec![1.0]).max_iters(100));
            let best = run.run().map(|run| run.state.get_best_param().unwrap()[0]);
            sender.send(best.ok())
        });
        receiver.recv_timeout(Duration::from_secs(120)).unwrap()
    }};
}

fn armijo() -> BacktrackingLineSearch<Vec<f64>, Vec<f64>, ArmijoCondition<f64>, f64> {
    BacktrackingLineSearch::new(ArmijoCondition::new(1e-4).unwrap())
}

#[test]
fn every_line_search_ends() {
    let costs: [fn(Scalar) -> Scalar; 5] = [
        |p| 10.0 * p - p.sqrt(),
        // The cost is NaN where the gradient is finite.
        |p| 10.0 * p - p.ln(),
        |p| branch(p.gt(0.0), || 10.0 * p, || Scalar::from(f64::INFINITY)),
        |p| (p - 2.0).sqrt(),
        // No curvature, by which L-BFGS divides.
        |p| 3.0 * p.abs(),
    ];
    for cost in costs {
        let problem = problem(cost);
        for best in [
            lbfgs!(problem, MoreThuenteLineSearch::new()),
            lbfgs!(problem, HagerZhangLineSearch::new()),
            lbfgs!(problem, armijo()),
        ] {
            assert!(best.is_none_or(f64::is_finite), "{best:?}");
        }
    }
}

#[test]
fn backtracking_steps_back_from_a_nan() {
    let problem = problem(|p| 10.0 * p - p.sqrt());
    // Wolfe's condition asks for the gradient at each point that it rejects.
    let wolfe = || BacktrackingLineSearch::new(WolfeCondition::new(1e-4, 0.9).unwrap());
    for best in [lbfgs!(problem, armijo()), lbfgs!(problem, wolfe())] {
        assert!((best.unwrap() - 0.0025).abs() < 1e-8, "{best:?}");
    }
}

#[test]
fn a_start_that_is_not_finite_is_an_error() {
    let residuals = trace(|p: Vector, (): ()| p.ln()).unwrap();
    let residuals = Problem::residuals(&residuals, (), &Options::new());
    for (failure, phrase) in [
        (problem(Scalar::ln).gradient(&vec![-1.0]).err(), "is NaN"),
        (problem(Scalar::sqrt).gradient(&vec![0.0]).err(), "is inf"),
        (residuals.jacobian(&vec![-1.0]).err(), "residual is NaN"),
    ] {
        let failure = failure.unwrap().downcast::<cotangent::Error>().unwrap();
        assert_eq!(failure.kind(), ErrorKind::Run);
        assert!(failure.message().contains(phrase), "{failure}");
    }
}
