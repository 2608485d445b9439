//! Equations and differential equations, against closed forms.

use cotangent::prelude::*;
use cotangent::{implicit, ode, ode_stiff, root};

use super::*;

#[test]
fn a_search_that_starts_at_its_root_has_three_right_derivatives() {
    let cube_root = |c: Scalar| root(|x| x * x * x - c, 2.0);
    let second = |c| grad(|c| jvp(cube_root, c, 1.0).1, c);
    let orders = trace(|c: Scalar| [cube_root(c), grad(cube_root, c), second(c), grad(second, c)]);
    for orders in both(&orders.unwrap()) {
        let expected = [2.0, 1.0 / 12.0, -1.0 / 144.0, 5.0 / 3456.0];
        assert_close(&orders.call(8.0).unwrap(), &expected, 1e-15, "orders");
    }
}

#[test]
fn the_search_is_safeguarded() {
    let roots = trace(|guess: Scalar| {
        [
            root(|x| x.atan() - 0.5, guess),
            root(|x| x.powi(3) + 8.0, guess),
            root(|x| x.exp() - 1.0, guess),
            root(|x| (x - 1.0) * (x - 1.0), guess),
            root(|x| (1e20 * x).atan() - 1.0, 1e-20 * guess) * 1e20,
        ]
    });
    for roots in both(&roots.unwrap()) {
        for guess in [-30.0, 0.0, 1.0, 25.0] {
            let expected = [0.5_f64.tan(), -2.0, 0.0, 1.0, 1.0_f64.tan()];
            assert_close(&roots.call(guess).unwrap(), &expected, 1e-12, "roots");
        }
    }
}

#[test]
fn a_search_without_a_root_fails() {
    let parabola = trace(|at: Scalar, c: Scalar| root(|x| (x - at).powi(2) + c, 0.7));
    for parabola in both(&parabola.unwrap()) {
        for arguments in [(0.0, 1.0), (1e9, 1.0), (0.7, 1e-6), (0.0, f64::NAN)] {
            let error = parabola.call(arguments).unwrap_err();
            assert!(error.message().contains("did not converge"), "{error}");
            assert_eq!(error.file(), Some(file!()));
        }
    }
}

#[test]
fn an_infinite_slope_is_no_root() {
    let square = trace(|c: Scalar| root(|x| x.sqrt() - c, 0.0));
    for square in both(&square.unwrap().value_and_grad()) {
        let (value, slope) = square.call(3.0).unwrap();
        assert_close(&[value, slope], &[9.0, 6.0], 1e-14, "square");
    }
}

#[test]
fn a_pole_is_no_root() {
    let tangent = trace(|guess: Scalar| root(|x| x.tan() - 1.0, guess).tan());
    for tangent in both(&tangent.unwrap()) {
        let found = tangent.call(std::f64::consts::FRAC_PI_2).unwrap();
        assert_close(&[found], &[1.0], 1e-14, "tangent");
    }
    let hyperbola = trace(|guess: Scalar| root(|x| 1.0 / (x - 1.0) - 2.0, guess));
    for hyperbola in both(&hyperbola.unwrap()) {
        let found = hyperbola.call(1.0 + f64::EPSILON).unwrap();
        assert_close(&[found], &[1.5], 1e-14, "hyperbola");
    }
}

#[test]
fn a_large_unknown_does_not_hide_an_unsolved_equation() {
    let second = trace(|large: Scalar, c: Scalar| {
        let equations = |x: Vector| array([x.at(0) - large, x.at(1) * x.at(1) - c]);
        root(equations, array([1.0, 1.0])).at(1)
    });
    for second in both(&second.unwrap()) {
        for large in [1e9, 1e15] {
            assert_close(&[second.call((large, 4.0)).unwrap()], &[2.0], 1e-14, "root");
            let error = second.call((large, -4.0)).unwrap_err();
            assert!(error.message().contains("did not converge"), "{error}");
        }
    }
}

#[test]
fn a_system_of_any_size_has_derivatives() {
    differentiates(
        |a| {
            let equations = |x: Vector| a.matvec(x) + 0.2 * x.powi(3) - a.diagonal();
            root(equations, replicate(a.len(), 0.0)).sin().sum()
        },
        &squares(),
    );
}

/// The equations are a gradient, and each item has its own.
#[test]
fn a_minimiser_of_each_item_has_derivatives() {
    let minimisers = |c: Vector| {
        let minimiser = |i| {
            implicit(
                |x| grad(|x: Scalar| x.exp() - c.at(i) * x, x),
                stop_gradient(c.at(i).ln()),
            )
        };
        build(c.len(), minimiser).sum()
    };
    for gradient in both(&trace(minimisers).unwrap().value_and_grad()) {
        let c = numbers(50, 1);
        let expected: Vec<f64> = c.iter().map(|c| 1.0 / c).collect();
        assert_close(&gradient.call(&c).unwrap().1, &expected, 1e-14, "gradient");
    }
}

type Solver = fn(&dyn Fn(Scalar, Vector) -> Vector, Vector, Scalar, Vector) -> Matrix;

const SOLVERS: [Solver; 2] = [
    |slope, y0, t0, times| ode(slope, y0, t0, times, 1e-9),
    |slope, y0, t0, times| ode_stiff(slope, y0, t0, times, 1e-9),
];

/// The times repeat, start at the start, and turn back.
#[test]
fn a_solution_has_derivatives_by_everything() {
    for solve in SOLVERS {
        let times = |p: Vector| array([p.at(2), p.at(3), p.at(3), p.at(4)]);
        let solved = |p: Vector| {
            let slope = |t: Scalar, y: Vector| -2.0 * p.at(0) * t * y;
            solve(&slope, p.slice(1, 2), p.at(5), times(p)).column(0)
        };
        let exact = |p: Vector| p.at(1) * (p.at(0) * (p.at(5).powi(2) - times(p).powi(2))).exp();
        let weights = || array([1.0, 2.0, 3.0, 4.0]);
        let errors = trace(|p: Vector| {
            let error = |p| (solved(p) - exact(p)).dot(weights());
            grad(error, p).concat(array([error(p), jvp(error, p, p).1]))
        });
        for errors in both(&errors.unwrap()) {
            let found = errors.call([0.7, 2.0, 0.5, 1.75, 1.0, 0.5]).unwrap();
            assert_close(&found, &[0.0; 8], 1e-6, "errors");
        }
    }
}

/// The solution is 0, and so at first order is its derivative.
#[test]
fn the_steps_suit_the_derivatives_of_a_solution_at_rest() {
    let forced = |a: Scalar, b: Scalar| {
        let slope = |t: Scalar, _| array([a * b * (40.0 * t).cos()]);
        ode(slope, array([0.0]), 0.0, array([3.0]), 1e-9).at((0, 0))
    };
    let slopes = trace(|a: Scalar, b: Scalar| {
        [
            grad(|a| forced(a, b + 1.0), a),
            grad(|b| grad(|a| forced(a, b), a), b),
        ]
    });
    for slopes in both(&slopes.unwrap()) {
        let expected = [120.0_f64.sin() / 40.0; 2];
        assert_close(&slopes.call((0.0, 0.0)).unwrap(), &expected, 1e-7, "slopes");
    }
}

#[test]
fn a_stiff_problem_takes_the_stiff_solver() {
    let relaxed = |solve: Solver| {
        let last = move |rate: Scalar| {
            let slope = |t: Scalar, y: Vector| rate * (t.cos() - y) - t.sin();
            solve(&slope, array([3.0]), 0.0.into(), array([10.0])).at((0, 0))
        };
        trace(last).unwrap().compile().unwrap().call(1e9)
    };
    assert!(
        relaxed(SOLVERS[0])
            .unwrap_err()
            .message()
            .contains("a million steps")
    );
    assert_close(
        &[relaxed(SOLVERS[1]).unwrap()],
        &[10.0_f64.cos()],
        1e-8,
        "value",
    );
}

#[test]
fn a_problem_that_cannot_be_solved_says_why() {
    let blow_up = trace(|y0: Vector, end: Scalar, tolerance: Scalar| {
        ode(|_, y| (y * y).slice(0, 1), y0, 0.0, array([end]), tolerance)
    });
    for solve in both(&blow_up.unwrap()) {
        for (y0, end, tolerance, phrase) in [
            (&[1.0][..], 2.0, 1e-6, "vanished"),
            (&[f64::NAN], 0.5, 1e-6, "vanished"),
            (&[1.0], f64::NAN, 1e-6, "times of `ode` must be finite"),
            (&[1.0], 0.5, 0.0, "tolerance"),
            (&[1.0, 1.0], 0.5, 1e-6, "the state and the slope"),
        ] {
            let error = solve.call((y0, end, tolerance)).unwrap_err();
            assert!(error.message().contains(phrase), "{error}");
        }
    }
}
