//! The adapter for argmin, under its real solvers. They need `argmin-math`, which this package has.

use argmin::core::{CostFunction, Executor, Hessian, Jacobian, State};
use argmin::solver::gaussnewton::GaussNewton;
use argmin::solver::trustregion::{Steihaug, TrustRegion};
use cotangent::ErrorKind;
use cotangent::argmin::Problem;
use cotangent::prelude::*;
use nalgebra::{DMatrix, DVector};

/// Rosenbrock's function is the sum of the squares of these. It is least at `(a, a²)`.
fn valley(p: Vector, a: Scalar) -> Vector {
    let [x, y] = p.unpack();
    array([a - x, 10.0 * (y - x * x)])
}

fn cost() -> Problem<'static, f64> {
    let cost = trace(|p: Vector, a: Scalar| valley(p, a).powi(2).sum()).unwrap();
    Problem::cost_function(&cost, 2.0, &Options::new())
}

fn assert_is_minimum(p: &[f64]) {
    assert!((p[0] - 2.0).hypot(p[1] - 4.0) < 1e-6, "{p:?}");
}

#[test]
fn a_trust_region_uses_the_cost_the_gradient_and_the_hessian() {
    let problem = cost();
    let hessian = problem.hessian(&vec![1.0, 1.0]).unwrap();
    assert_eq!(hessian, [[802.0, -400.0], [-400.0, 200.0]]);

    let solver = TrustRegion::new(Steihaug::new().with_max_iters(10));
    let run = Executor::new(problem, solver);
    let run = run.configure(|state| {
        state
            .param(vec![-1.2, 1.0])
            .max_iters(100)
            .target_cost(1e-20)
    });
    assert_is_minimum(run.run().unwrap().state.get_best_param().unwrap());
}

#[test]
fn gauss_newton_uses_the_residuals_and_the_jacobian_as_nalgebra_types() {
    let problem = Problem::residuals(&trace(valley).unwrap(), 2.0, &Options::new());
    let jacobian = problem.jacobian(&vec![3.0, 0.0]).unwrap();
    assert_eq!(jacobian, [[-1.0, 0.0], [-60.0, 10.0]]);

    let problem = problem.with_types(DVector::as_slice, DVector::from_vec, |m| {
        DMatrix::from_row_slice(m.shape()[0], m.shape()[1], m.as_slice())
    });
    let start = DVector::from_vec(vec![-1.2, 1.0]);
    let run = Executor::new(problem, GaussNewton::<f64>::new());
    let result = run
        .configure(|state| state.param(start).max_iters(20))
        .run();
    assert_is_minimum(result.unwrap().state.get_param().unwrap().as_slice());
}

#[test]
fn a_failure_reaches_the_solver_as_an_error() {
    let problem = cost();
    let failure = problem.cost(&vec![1.0]).unwrap_err();
    let failure = failure.downcast::<cotangent::Error>().unwrap();
    assert_eq!(
        (failure.kind(), failure.file()),
        (ErrorKind::Run, Some(file!()))
    );
    assert_eq!(problem.cost(&vec![2.0, 4.0]).unwrap(), 0.0);
}
