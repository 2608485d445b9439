//! Small vectors and matrices, written with `Vector` and `Matrix`, beside fixed arrays by hand.

use std::array::from_fn;

use cotangent::prelude::*;
use criterion::Criterion;

use crate::contest::{contest, matrix, uniform};

const STEPS: usize = 2000;
const DT: f64 = 0.01;

pub fn all(c: &mut Criterion) {
    springs(c);
    hidden_states(c);
    directions(c);
    oscillator(c);
}

/// The gradient of the motion of two forced masses, whose transition is a sparse 4 by 4 matrix.
fn springs(c: &mut Criterion) {
    let energy = |p: Vector, forces: Vector| {
        let [stiffness, coupling] = (DT * p).unpack();
        let [zero, one, dt, kept] = [0.0, 1.0, DT, 0.99].map(Scalar::from);
        let rows = [
            [one, zero, dt, zero],
            [zero, one, zero, dt],
            [-stiffness, coupling, kept, zero],
            [coupling, -stiffness, zero, kept],
        ];
        let transition: Matrix = array(rows.map(array)).stack();
        let step = |(x, total): (Vector, Scalar), force: Scalar| {
            let x = transition.matvec(x) + array([zero, zero, force, zero]);
            (x, total + x.dot(x))
        };
        forces.fold((replicate(4, 0.0), 0.0), step).1
    };
    let gradient = trace(|p: Vector, forces: Vector| grad(|p| energy(p, forces), p));
    let (arguments, mut tape) = (([0.5, 0.2], uniform(1, STEPS, -1.0, 1.0)), Vec::new());
    contest(
        c,
        "small_springs",
        gradient.unwrap(),
        arguments,
        |(p, forces), gradient| {
            let ([k, c], mut x) = (p.map(|p| DT * p), [0.0; 4]);
            tape.clear();
            tape.push(x);
            for force in forces {
                let speeds = [c * x[1] - k * x[0] + force, c * x[0] - k * x[1]];
                x = [
                    x[0] + DT * x[2],
                    x[1] + DT * x[3],
                    speeds[0] + 0.99 * x[2],
                    speeds[1] + 0.99 * x[3],
                ];
                tape.push(x);
            }
            let (mut dx, mut dk, mut dc) = ([0.0; 4], 0.0, 0.0);
            for pair in tape.windows(2).rev() {
                let (x, d): (_, [f64; 4]) = (pair[0], from_fn(|i| dx[i] + 2.0 * pair[1][i]));
                dk -= d[2] * x[0] + d[3] * x[1];
                dc += d[2] * x[1] + d[3] * x[0];
                dx = [
                    d[0] - k * d[2] + c * d[3],
                    d[1] + c * d[2] - k * d[3],
                    DT * d[0] + 0.99 * d[2],
                    DT * d[1] + 0.99 * d[3],
                ];
            }
            gradient.copy_from_slice(&[DT * dk, DT * dc]);
        },
    );
}

/// The gradient of a hidden Markov model's likelihood. Its bound data show that it has 3 states.
fn hidden_states(c: &mut Criterion) {
    let likelihood = |moves: Matrix, seen: Matrix| {
        let step = |(belief, total): (Vector, Scalar), t: Scalar<i64>| {
            let joint = moves.matvec(belief) * seen.row(t);
            (joint / joint.sum(), total + joint.sum().ln())
        };
        iterate(seen.len(), (replicate(moves.len(), 1.0), 0.0), step).1
    };
    let table = |seed, rows| Tensor::new([rows, 3], uniform(seed, rows * 3, 0.1, 1.0)).unwrap();
    let (seen, mut tape) = (table(2, STEPS), Vec::new());
    let bound = trace(likelihood).unwrap().bind(|both| both, &seen);
    contest(
        c,
        "small_hidden_states",
        bound.value_and_grad(),
        table(1, 3),
        |moves, (total, gradient)| {
            let moves: [[f64; 3]; 3] = from_fn(|i| from_fn(|j| moves[[i, j]]));
            let (seen, mut belief) = (seen.as_slice().as_chunks::<3>().0, [1.0; 3]);
            tape.clear();
            *total = 0.0;
            for seen in seen {
                let joint: [f64; 3] = from_fn(|i| dot(moves[i], belief) * seen[i]);
                let sum = joint[0] + joint[1] + joint[2];
                tape.push((belief, 1.0 / sum));
                belief = joint.map(|x| x / sum);
                *total += sum.ln();
            }
            // The backward algorithm.
            let (mut later, mut slopes) = ([1.0; 3], [[0.0; 3]; 3]);
            for (seen, &(belief, scale)) in seen.iter().zip(&tape).rev() {
                let weights: [f64; 3] = from_fn(|i| later[i] * (seen[i] * scale));
                slopes = from_fn(|i| from_fn(|j| slopes[i][j] + weights[i] * belief[j]));
                later = from_fn(|j| dot(moves.map(|row| row[j]), weights));
            }
            gradient
                .as_mut_slice()
                .copy_from_slice(slopes.as_flattened());
        },
    );
}

/// For each of many points, the Jacobian of its direction from the origin.
fn directions(c: &mut Criterion) {
    let jacobians = trace(|points: Matrix| {
        let block = |k| {
            let point = build(3, |i| points.at((k, i)));
            let block: Matrix = jacobian(|x: Vector| x / x.dot(x).sqrt(), point);
            build(9, |i| block.at((i / 3, i % 3)))
        };
        build(points.len(), block).stack()
    });
    contest(
        c,
        "small_jacobians",
        jacobians.unwrap(),
        matrix(1, STEPS, 3),
        |points, blocks| {
            let blocks = blocks.as_mut_slice().as_chunks_mut::<9>().0;
            for (&x, block) in points.as_slice().as_chunks::<3>().0.iter().zip(blocks) {
                let scale = dot(x, x).sqrt().recip();
                let unit = x.map(|x| x * scale);
                *block = from_fn(|k| scale * (f64::from(k % 4 == 0) - unit[k / 3] * unit[k % 3]));
            }
        },
    );
}

/// The Jacobian of a forced Duffing oscillator's path by its three coefficients.
fn oscillator(c: &mut Criterion) {
    let path = |p: Vector, forces: Vector| {
        let [linear, cubic, drag] = p.unpack();
        let step = |(x, v): (Scalar, Scalar), force: Scalar| {
            let v = v + DT * (force - (linear + cubic * x * x) * x - drag * v);
            (x + DT * v, v)
        };
        forces.scan((1.0, 0.0), step).map(|state| state.0)
    };
    let slopes = trace(|p: Vector, forces: Vector| jacobian(|p| path(p, forces), p));
    let arguments = ([1.0, 0.5, 0.1], uniform(1, STEPS, -1.0, 1.0));
    contest(
        c,
        "small_oscillator",
        slopes.unwrap(),
        arguments,
        |([linear, cubic, drag], forces), rows| {
            let (mut x, mut v, mut dx, mut dv) = (1.0, 0.0, [0.0; 3], [0.0; 3]);
            for (force, row) in forces
                .iter()
                .zip(rows.as_mut_slice().as_chunks_mut::<3>().0)
            {
                let (direct, spring) = ([x, x * x * x, v], linear + 3.0 * cubic * x * x);
                dv = from_fn(|k| dv[k] - DT * (direct[k] + spring * dx[k] + drag * dv[k]));
                dx = from_fn(|k| dx[k] + DT * dv[k]);
                v += DT * (force - (linear + cubic * x * x) * x - drag * v);
                x += DT * v;
                *row = dx;
            }
        },
    );
}

#[inline(always)]
fn dot(a: [f64; 3], b: [f64; 3]) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}
