//! Logistic regression by L-BFGS, with the rows shared among the ranks.
//!
//!     mpirun -n 2 logistic [ROWS [COLUMNS]]
//!
//! It prints the fit, and on standard error the time of a step.

use std::cell::RefCell;
use std::error::Error;
use std::time::Instant;

use argmin::core::{CostFunction, Executor, Gradient};
use argmin::solver::{linesearch::MoreThuenteLineSearch, quasinewton::LBFGS};
use cotangent::prelude::*;
use cotangent_mpi::{Ranks, mpi};

/// A number in -1..1 that depends on its place alone, so that any sharding has the same data.
fn noise(row: usize, column: usize) -> f64 {
    ((row as f64 * 12.9898 + column as f64 * 78.233).sin() * 43758.5453).fract()
}

/// The features and the labels, -1 or 1, of some rows.
fn shard(rows: std::ops::Range<usize>, columns: usize) -> (Vec<f64>, Vec<f64>) {
    let features = |i| (0..columns).map(move |j| noise(i, j));
    let label = |i| (noise(i, 0) - 2.0 * noise(i, 1) + 3.0 * noise(i, columns)).signum();
    let labels = rows.clone().map(label).collect();
    (rows.flat_map(features).collect(), labels)
}

type Evaluate<'a> = dyn FnMut(&[f64]) -> Result<(f64, Vec<f64>), cotangent_mpi::Error> + 'a;

/// The optimiser's view, in which there are no ranks.
struct Problem<'a>(RefCell<&'a mut Evaluate<'a>>);

impl CostFunction for Problem<'_> {
    type Param = Vec<f64>;
    type Output = f64;

    fn cost(&self, w: &Vec<f64>) -> Result<f64, argmin::core::Error> {
        Ok(self.0.borrow_mut()(w)?.0)
    }
}

impl Gradient for Problem<'_> {
    type Param = Vec<f64>;
    type Gradient = Vec<f64>;

    fn gradient(&self, w: &Vec<f64>) -> Result<Vec<f64>, argmin::core::Error> {
        Ok(self.0.borrow_mut()(w)?.1)
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let universe = mpi::initialize().ok_or("MPI was started already")?;
    let mut ranks = Ranks::new(&universe.world());
    let size = |k, default| std::env::args().nth(k).map_or(Ok(default), |n| n.parse());
    let (rows, columns): (usize, usize) = (size(1, 20_000)?, size(2, 16)?.max(2));

    let [first, end] = [0, 1].map(|k| rows * (ranks.rank() + k) / ranks.count());
    let (x, y) = shard(first..end, columns);
    let x = Tensor::new([end - first, columns], x)?;
    let gradient = ranks.agree(|| {
        let loss = trace(|w: Vector, x: Matrix, y: Vector| {
            build(y.len(), |i| (-y.at(i) * x.row(i).dot(w)).softplus()).sum() / rows as f64
        })?;
        loss.wrt(|(w, ..)| w).value_and_grad().compile()
    })?;

    let (is_first, start) = (ranks.rank() == 0, vec![0.0; columns]);
    let (mut workspace, mut sums) = (Workspace::new(), (Slot::like(&0.0), Slot::like(&start)));
    let mut seconds = Vec::new();
    let mut evaluate = |w: &[f64]| {
        let began = Instant::now();
        ranks.sum(&mut sums, |(value, slope)| {
            gradient.accumulate(&mut workspace, (w, &x, &y), (value, slope))
        })?;
        seconds.push(began.elapsed().as_secs_f64());
        Ok((*sums.0.get_or_zeros(), sums.1.get_or_zeros().to_vec()))
    };

    let solver = LBFGS::new(MoreThuenteLineSearch::new(), 10).with_tolerance_grad(1e-7)?;
    let fit = Executor::new(Problem(RefCell::new(&mut evaluate)), solver);
    let mut state = fit
        .configure(|state| state.param(start).max_iters(100))
        .run()?
        .state;
    if is_first {
        let w = state.take_best_param().ok_or("there is no fit")?;
        println!("loss {:.9}, weights {:.5?}", state.get_best_cost(), &w[..2]);
        seconds.sort_by(f64::total_cmp);
        let median = 1e6 * seconds[seconds.len() / 2];
        eprintln!("{} steps, with a median of {median:.1} µs", seconds.len());
    }
    Ok(())
}
