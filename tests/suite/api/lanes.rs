//! Loops whose iterations differ, and scattered reads, which run side by side all the same.

use cotangent::prelude::*;
use cotangent::{CpuLevel, Optimisation};

use super::harness::{agree, assert_close, backends, numbers};

/// The interpreter, and then each width of native code.
fn each_way<A: Value, Y: Value, W: Value>(f: &Traced<A, Y, W>) -> Vec<Compiled<A, Y>> {
    let narrower = [
        Options::new().max_cpu_level(CpuLevel::Avx2),
        Options::new().without(Optimisation::WideVectors),
    ];
    let all = backends().into_iter().chain(narrower);
    all.map(|options| f.compile_with(&options).unwrap())
        .collect()
}

fn history(w: Vector, row: Vector) -> Scalar {
    row.fold(w.at(0), |s, x| {
        branch(
            x.gt(0.5),
            || (s * w.at(1)).tanh() + x,
            || (-s * s * x).exp(),
        )
    })
}

/// More rows than are sorted at once. Some are empty, and a few far longer than the rest.
#[test]
fn ragged_rows_keep_their_places_and_their_gradients() {
    let each = trace(|w: Vector, rows: Array<Vector, 1>| rows.map(|row| history(w, row)));
    let total = trace(|w: Vector, rows: Array<Vector, 1>| rows.map(|row| history(w, row)).sum());
    let (each, total) = (each.unwrap(), total.unwrap().wrt(|(w, _)| w).grad());
    let (each, total, w) = (each_way(&each), each_way(&total), vec![0.3, 0.8]);
    for count in [0, 1, 7, 8, 9, 1024, 1025, 2051] {
        let length = |k: usize| if k % 401 == 5 { 300 } else { k * k % 11 };
        let rows: Vec<Vec<f64>> = (0..count).map(|k| numbers(length(k), k)).collect();
        for ways in [&each, &total] {
            let expected = ways[0].call((&w, &rows)).unwrap();
            for way in &ways[1..] {
                let found = way.call((&w, &rows)).unwrap();
                assert_close(&found, &expected, 1e-11, &format!("{count} rows"));
            }
        }
    }
}

#[test]
fn a_lane_fails_only_for_its_own_row() {
    let function = trace(|rows: Array<Vector, 1>, counts: Array<Scalar<i64>, 1>| {
        let last = |i| iterate(counts.at(i), 0.0, |s, t| (s + rows.at(i).at(t)).tanh());
        build(rows.len(), last).sum()
    });
    let rows: Vec<Vec<f64>> = (0..20).map(|k| numbers(k % 7, k)).collect();
    let ways = each_way(&function.unwrap());
    for wrong in 0..rows.len() {
        let mut counts: Vec<i64> = rows.iter().map(|row| row.len() as i64).collect();
        counts[wrong] = 0;
        let expected = ways[0].call((&rows, &counts)).unwrap();
        for way in &ways[1..] {
            let found = way.call((&rows, &counts)).unwrap();
            assert_close(&[found], &[expected], 1e-12, "an idle lane");
        }
        counts[wrong] = rows[wrong].len() as i64 + 1;
        let message = |way: &Compiled<_, _>| way.call((&rows, &counts)).unwrap_err().to_string();
        (ways[1..].iter()).for_each(|way| assert_eq!(message(way), message(&ways[0])));
    }
}

#[test]
fn loops_that_end_at_different_times() {
    let traced = |x: Vector, y: Vector| {
        let escape = |(x, y): (Scalar, Scalar)| while_loop(x, |s| s.lt(3.0), |s| s + y * s.sqrt());
        x.zip(y).map(escape).sum()
    };
    agree(traced, |x, y| {
        let escape = |(&x, y): (&f64, &f64)| {
            let mut steps = std::iter::successors(Some(x), |s| Some(s + y * s.sqrt()));
            steps.find(|&s| s >= 3.0).unwrap()
        };
        x.iter().zip(y).map(escape).sum()
    });
}

#[test]
fn a_tape_under_a_branch() {
    let traced = |x: Vector, y: Vector| {
        let run = |i: Scalar<i64>| y.slice(0, y.len() % 6).fold(x.at(i), |s, y| (s * y).cos());
        build(x.len(), |i| branch((i % 3).eq(1), || x.at(i), || run(i))).sum()
    };
    agree(traced, |x, y| {
        let run = |i: usize| y[..y.len() % 6].iter().fold(x[i], |s, y| (s * y).cos());
        (0..x.len())
            .map(|i| if i % 3 == 1 { x[i] } else { run(i) })
            .sum()
    });
}

#[test]
fn repeated_indices_add_up() {
    type Pairs = Array<[Scalar<i64>; 2], 1>;
    let energy = trace(|x: Matrix, pairs: Pairs| {
        let square = |i, j, k: i64| (x.at((i, k)) - x.at((j, k))).powi(2);
        let distance = |[i, j]: [Scalar<i64>; 2]| (0..3).map(|k| square(i, j, k)).sum::<Scalar>();
        pairs.map(|pair| (-distance(pair)).exp()).sum()
    });
    let ways = each_way(&energy.unwrap().wrt(|(x, _)| x).grad());
    let x = Tensor::new([5, 3], numbers(15, 1)).unwrap();
    for run in [1, 2, 3, 5, 8, 13, 100] {
        let pairs: Vec<[i64; 2]> = (0..67).map(|k| [k / run % 5, k * k % 5]).collect();
        let expected = ways[0].call((&x, &pairs)).unwrap();
        for way in &ways[1..] {
            let (found, what) = (way.call((&x, &pairs)).unwrap(), format!("runs of {run}"));
            assert_close(found.as_slice(), expected.as_slice(), 1e-12, &what);
        }
    }
}
