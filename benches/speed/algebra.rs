//! Linear algebra, equations and differential equations, beside other crates and code by hand.

use std::array::from_fn;
use std::hint::black_box;

use cotangent::prelude::*;
use cotangent::{Input, ode, root};
use criterion::measurement::WallTime;
use criterion::{BenchmarkGroup, Criterion, SamplingMode};
use faer::linalg::solvers::Solve;

use crate::contest::{Floats, contest, matrix, uniform};

pub fn all(c: &mut Criterion) {
    for n in [50, 200, 1000] {
        dense(c, n);
    }
    small_solves(c);
    robertson(c);
    epidemic(c);
}

/// Times native code alone, which is compiled only if it is not filtered out.
fn native<A: Value, Y: Value>(
    group: &mut BenchmarkGroup<WallTime>,
    name: &str,
    function: Traced<A, Y>,
    arguments: impl Input<A>,
) {
    let (mut workspace, mut prepared) = (Workspace::new(), None);
    group.sampling_mode(SamplingMode::Flat);
    group.bench_function(name, |bencher| {
        let (compiled, result) = prepared.get_or_insert_with(|| {
            let compiled = function.compile().unwrap();
            let result = compiled.call(&arguments).unwrap();
            (compiled, result)
        });
        bencher.iter(|| {
            (compiled.call_into(&mut workspace, black_box(&arguments), &mut *result)).unwrap()
        });
    });
}

/// The gradient of each by its matrix, which is symmetric and positive definite.
fn dense(c: &mut Criterion, n: usize) {
    let (random, b) = (matrix(1, n, n), uniform(2, n, -1.0, 1.0));
    let mut a = random.clone();
    for (i, j) in (0..n * n).map(|k| (k / n, k % n)) {
        a[[i, j]] =
            random[[i, j]] + random[[j, i]] + if i == j { 4.0 * (n as f64).sqrt() } else { 0.0 };
    }
    type Function = fn(Matrix, Vector) -> Scalar;
    let functions: [(&str, Function); 5] = [
        ("solve", |a, b| a.solve(b).dot(b)),
        ("cholesky", |a, b| a.cholesky().matvec(b).dot(b)),
        ("log_det", |a, _| a.log_det()),
        ("eigh_values", |a, b| a.eigh().0.dot(b)),
        ("eigh", |a, b| {
            let (values, vectors) = a.eigh();
            (vectors * vectors).matvec(values).dot(b)
        }),
    ];
    for (name, function) in functions {
        let mut group = c.benchmark_group(format!("dense_{name}_{n}"));
        let gradient = trace(|a: Matrix, b: Vector| value_and_grad(|a| function(a, b), a));
        native(&mut group, "native", gradient.unwrap(), (&a, &b));
        if name == "solve" {
            faer::set_global_parallelism(faer::Par::Seq);
            let a = faer::Mat::from_fn(n, n, |i, j| a[[i, j]]);
            let b = faer::Col::from_fn(n, |i| b[i]);
            group.bench_function("faer_value_alone", |bencher| {
                bencher.iter(|| black_box(&a).partial_piv_lu().solve(black_box(&b)));
            });
        }
    }
}

/// A 3 by 3 system for each of many items.
fn small_solves(c: &mut Criterion) {
    const ITEMS: usize = 1000;
    let solutions = trace(|a: Matrix, b: Matrix| {
        let solution = |k| {
            let entry = |(i, j): (Scalar<i64>, Scalar<i64>)| a.at((k, 3 * i + j));
            build((3, 3), entry).solve(build(3, |i| b.at((k, i)))).sum()
        };
        build(a.len(), solution)
    });
    let arguments = (matrix(1, ITEMS, 9), matrix(2, ITEMS, 3));
    contest(
        c,
        "solve_3_by_3",
        solutions.unwrap(),
        arguments,
        |(a, b), sums| {
            let systems = a
                .as_slice()
                .chunks_exact(9)
                .zip(b.as_slice().chunks_exact(3));
            for ((a, b), sum) in systems.zip(sums) {
                let x = nalgebra::Matrix3::from_row_slice(a)
                    .lu()
                    .solve(&nalgebra::Vector3::from_row_slice(b));
                *sum = x.unwrap().sum();
            }
        },
    );
}

/// Robertson's reactions by 400 implicit Euler steps, and the Jacobian by the logarithms of the
/// rates. By hand, each step is Newton's method with Cramer's rule.
fn robertson(c: &mut Criterion) {
    let states = |log_rates: Vector, steps: Vector| {
        let [slow, fast, back] = log_rates.exp().unpack();
        let slope = |y: Vector| {
            let [a, b, c] = y.unpack();
            let flows = [slow * a, fast * b * b, back * b * c];
            array([
                flows[2] - flows[0],
                flows[0] - flows[1] - flows[2],
                flows[1],
            ])
        };
        let advance = |old: Vector, h: Scalar| root(|y| y - old - h * slope(y), old);
        steps.scan(array([1.0, 0.0, 0.0]), advance).stack()
    };
    let jacobian = trace(|k: Vector, steps: Vector| jacobian(|k| states(k, steps), k));
    let steps: Vec<f64> = (0..400).map(|i| 1e-6 * 1.05_f64.powi(i)).collect();
    let arguments = ([0.08, 1e7, 2e4].map(f64::ln), steps);
    contest(
        c,
        "robertson",
        jacobian.unwrap(),
        arguments,
        |(log_rates, steps), rows| {
            let [slow, fast, back] = log_rates.map(f64::exp);
            let (mut y, mut slopes) = ([1.0, 0.0, 0.0], [[0.0; 3]; 3]);
            for (&h, rows) in steps.iter().zip(rows.as_mut_slice().chunks_exact_mut(9)) {
                let flows =
                    |[a, b, c]: [f64; 3]| [h * slow * a, h * fast * b * b, h * back * b * c];
                let inverse = |[_, b, c]: [f64; 3]| {
                    let [p, q, r, s] = [slow, 2.0 * fast * b, back * c, back * b].map(|x| h * x);
                    invert([[1.0 + p, -r, -s], [-p, 1.0 + q + r, s], [0.0, -q, 1.0]])
                };
                let (old, mut change) = (y, [1.0; 3]);
                while dot(change, change) > 1e-24 {
                    let [p, q, r] = flows(y);
                    let moved = [r - p, p - q - r, q];
                    change = inverse(y).map(|row| dot(row, from_fn(|i| y[i] - old[i] - moved[i])));
                    y = from_fn(|i| y[i] - change[i]);
                }
                let (inverse, [p, q, r]) = (inverse(y), flows(y));
                for (slope, direct) in
                    slopes
                        .iter_mut()
                        .zip([[-p, p, 0.0], [0.0, -q, q], [r, -r, 0.0]])
                {
                    *slope = inverse.map(|row| dot(row, from_fn(|i| slope[i] + direct[i])));
                }
                (0..9).for_each(|k| rows[k] = slopes[k % 3][k / 3]);
            }
        },
    );
}

#[inline(always)]
fn dot(a: [f64; 3], b: [f64; 3]) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

#[inline(always)]
fn invert(m: [[f64; 3]; 3]) -> [[f64; 3]; 3] {
    let cross = |a: [f64; 3], b: [f64; 3]| -> [f64; 3] {
        from_fn(|i| a[(i + 1) % 3] * b[(i + 2) % 3] - a[(i + 2) % 3] * b[(i + 1) % 3])
    };
    let columns = [cross(m[1], m[2]), cross(m[2], m[0]), cross(m[0], m[1])];
    let scale = dot(m[0], columns[0]).recip();
    from_fn(|i| columns.map(|column| scale * column[i]))
}

/// The gradient of an epidemic that spreads through water, by `ode` and by the same method written
/// out with loops, each at the tolerance that gives it the same error.
fn epidemic(c: &mut Criterion) {
    type Solver = fn(&dyn Fn(Vector) -> Vector, Vector, Vector, Scalar) -> Matrix;
    let gradient = |solve: Solver| {
        let loss = move |log_rates: Vector, times: Vector, tolerance: Scalar| {
            let [contact, recovery, shedding, decay] = log_rates.exp().unpack();
            let slope = |y: Vector| {
                let [well, ill, _, water] = y.unpack();
                let (new, cured) = (contact * water / (water + 1e6) * well, recovery * ill);
                array([-new, new - cured, cured, shedding * ill - decay * water])
            };
            let rows = solve(&slope, array([1e4, 0.0, 0.0, 1e4]), times, tolerance);
            (rows.column(0) * rows.column(3)).ln().sum()
        };
        trace(move |k: Vector, times, tolerance| grad(|k| loss(k, times, tolerance), k)).unwrap()
    };
    let library =
        gradient(|slope, y0, times, tolerance| ode(|_, y| slope(y), y0, 0.0, times, tolerance));
    let by_loops = gradient(dormand_prince);
    let times: Vec<f64> = (1..=20).map(|week| 7.0 * f64::from(week)).collect();
    let at = |tolerance: f64| ([1.0, 0.2, 10.0, 0.5].map(f64::ln), &times, tolerance);

    let compiled = [&library, &by_loops].map(|gradient| gradient.compile().unwrap());
    let exact = compiled[1].call(at(1e-13)).unwrap();
    let error = |solver: usize, tolerance| {
        let found = compiled[solver].call(at(tolerance)).unwrap().floats();
        (found.iter().zip(&exact)).fold(0.0, |all, (a, b)| (a / b - 1.0).abs().max(all))
    };
    let mut tolerances = (0..).map(|k| 1e-4 * 0.8_f64.powi(k));
    let matching = tolerances.find(|&tolerance| error(0, tolerance) <= error(1, 1e-6));
    let mut group = c.benchmark_group("ode_epidemic");
    native(&mut group, "native", library, at(matching.unwrap()));
    native(&mut group, "by_loops", by_loops, at(1e-6));
}

fn dormand_prince(
    slope: &dyn Fn(Vector) -> Vector,
    y0: Vector,
    times: Vector,
    tolerance: Scalar,
) -> Matrix {
    #[rustfmt::skip]
    const WEIGHTS: [&[f64]; 7] = [
        &[0.2],
        &[3.0 / 40.0, 9.0 / 40.0],
        &[44.0 / 45.0, -56.0 / 15.0, 32.0 / 9.0],
        &[19372.0 / 6561.0, -25360.0 / 2187.0, 64448.0 / 6561.0, -212.0 / 729.0],
        &[9017.0 / 3168.0, -355.0 / 33.0, 46732.0 / 5247.0, 49.0 / 176.0, -5103.0 / 18656.0],
        &[35.0 / 384.0, 0.0, 500.0 / 1113.0, 125.0 / 192.0, -2187.0 / 6784.0, 11.0 / 84.0],
        &[71.0 / 57600.0, 0.0, -71.0 / 16695.0, 71.0 / 1920.0, -17253.0 / 339200.0, 22.0 / 525.0, -0.025],
    ];
    type State = (Scalar, Vector, Vector, Scalar);
    let attempt = |(now, y, dy, wanted): State, to: Scalar| {
        let (h, mut stages, mut next) = (wanted.min(to - now), vec![dy], y);
        let change = |weights: &[f64], stages: &[Vector]| {
            let terms = weights.iter().zip(stages).filter(|term| *term.0 != 0.0);
            h * terms
                .map(|(&w, &stage)| w * stage)
                .reduce(|a, b| a + b)
                .unwrap()
        };
        for weights in &WEIGHTS[..6] {
            next = y + change(weights, &stages);
            stages.push(slope(next));
        }
        let allowed = tolerance * (1.0 + y.abs() + h * dy.abs());
        let error = stop_gradient((change(WEIGHTS[6], &stages).abs() / allowed).maximum());
        let wanted = h * (0.9 * error.powf(-0.2)).max(0.2).min(5.0);
        branch(
            error.le(1.0),
            || (now + h, next, stages[6], wanted),
            || (now, y, dy, wanted),
        )
    };
    let advance = |state: State, to: Scalar| while_loop(state, |s| s.0.lt(to), |s| attempt(s, to));
    times
        .scan((0.0, y0, slope(y0), 0.1), advance)
        .map(|state| state.1)
        .stack()
}
