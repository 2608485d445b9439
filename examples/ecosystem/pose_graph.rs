//! Corrects a robot's drifting path from the places that it saw twice: Gauss-Newton on a graph of
//! 10,000 poses, with faer's sparse Cholesky. Plots the path before and after, to the file that is
//! named or else to `pose_graph.svg`.

use std::array::from_fn;
use std::error::Error;
use std::f64::consts::TAU;

use cotangent::prelude::*;
use faer::linalg::solvers::Solve;
use faer::sparse::linalg::solvers::{Llt, SymbolicLlt};
use faer::{ColRef, Side};
use plotters::prelude::*;

const POSES: usize = 10_000;
/// Poses in a lap of the spiral. Every fifth one sees its neighbour in the lap before.
const LAP: usize = 400;
/// The standard deviations of a measurement's two coordinates and its angle.
const NOISE: [f64; 3] = [0.02, 0.02, 0.004];

/// A place in the plane, and a heading.
type Pose = [Scalar; 3];

record! {
    /// Where one pose was seen from another.
    struct Edge => TracedEdge {
        from: i64,
        to: i64,
        measured: [f64; 3],
    }
}

/// The error of each measurement, and then of the first pose, which holds the graph in place.
fn residuals(
    poses: Array<Pose, 1>,
    edges: Array<TracedEdge, 1>,
    start: Pose,
) -> (Array<Pose, 1>, Pose) {
    let errors = edges.map(|edge| {
        let (a, b, z) = (poses.at(edge.from), poses.at(edge.to), edge.measured);
        let (sin, cos, dx, dy) = (a[2].sin(), a[2].cos(), b[0] - a[0], b[1] - a[1]);
        let turn = b[2] - a[2] - z[2];
        let error = [
            cos * dx + sin * dy - z[0],
            cos * dy - sin * dx - z[1],
            turn - TAU * (turn / TAU).round(),
        ];
        from_fn(|k| error[k] / NOISE[k])
    });
    (errors, from_fn(|k| (poses.at(0)[k] - start[k]) / NOISE[k]))
}

fn main() -> Result<(), Box<dyn Error>> {
    let truth: Vec<[f64; 3]> = (0..POSES).map(spiral).collect();
    let edges = measure(&truth);
    let before = dead_reckoning(truth[0], &edges[..POSES - 1]);
    let mut poses = before.clone();

    let by_poses = trace(residuals)?.wrt(|(poses, _, _)| poses);
    let mut derivative = by_poses.sparse_jacobian((&poses, &edges, truth[0]))?;
    let (mut ordering, mut last) = (None, f64::INFINITY);
    for step in 0.. {
        let (errors, jacobian) = derivative.call((&poses, &edges, truth[0]))?;
        let cost: f64 = errors.iter().map(|error| error * error).sum();
        println!("step {step}: sum of squares {cost:.1}");
        if (last - cost).abs() < 1e-3 * cost {
            break;
        } else if step == 20 {
            return Err("Gauss-Newton has not converged".into());
        }
        last = cost;

        let transposed = jacobian.as_faer().transpose();
        let normal = transposed * jacobian.as_faer().to_col_major()?;
        // The pattern never changes, so one symbolic factorisation serves every step.
        let symbolic = match &ordering {
            Some(symbolic) => symbolic,
            None => ordering.insert(SymbolicLlt::try_new(normal.symbolic(), Side::Lower)?),
        };
        let factor = Llt::try_new_with_symbolic(symbolic.clone(), normal.as_ref(), Side::Lower)?;
        let change = factor.solve(transposed * ColRef::from_slice(errors));
        (poses.as_flattened_mut().iter_mut().zip(change.iter())).for_each(|(x, dx)| *x -= dx);
    }

    let [drift, left] = [&before, &poses].map(|path| mean_distance(path, &truth));
    println!("mean distance from the true path: {drift:.2} before, {left:.2} after");
    let path = std::env::args().nth(1).unwrap_or("pose_graph.svg".into());
    plot(&path, [("before", &before), ("after", &poses)])?;
    println!("wrote {path}");
    Ok(())
}

fn spiral(i: usize) -> [f64; 3] {
    let angle = TAU * i as f64 / LAP as f64;
    let radius = 20.0 + 0.4 * angle;
    [
        radius * angle.cos(),
        radius * angle.sin(),
        angle + TAU / 4.0,
    ]
}

/// Each step from the pose before, and then the sightings of the lap before.
fn measure(truth: &[[f64; 3]]) -> Vec<Edge> {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut normal = || (-2.0 * (1.0 - rng.f64()).ln()).sqrt() * (TAU * rng.f64()).cos();
    let steps = (1..truth.len()).map(|to| (to - 1, to));
    let sightings = (LAP..truth.len()).step_by(5).map(|to| (to - LAP, to));
    let edge = |(from, to): (usize, usize)| {
        let (a, b) = (truth[from], truth[to]);
        let ((sin, cos), dx, dy) = (a[2].sin_cos(), b[0] - a[0], b[1] - a[1]);
        let exact = [cos * dx + sin * dy, cos * dy - sin * dx, b[2] - a[2]];
        Edge {
            from: from as i64,
            to: to as i64,
            measured: from_fn(|k| exact[k] + NOISE[k] * normal()),
        }
    };
    steps.chain(sightings).map(edge).collect()
}

fn dead_reckoning(start: [f64; 3], steps: &[Edge]) -> Vec<[f64; 3]> {
    let path = steps.iter().scan(start, |pose, step| {
        let ([x, y, heading], [ahead, aside, turn]) = (*pose, step.measured);
        let (sin, cos) = heading.sin_cos();
        *pose = [
            x + cos * ahead - sin * aside,
            y + sin * ahead + cos * aside,
            heading + turn,
        ];
        Some(*pose)
    });
    [start].into_iter().chain(path).collect()
}

fn mean_distance(a: &[[f64; 3]], b: &[[f64; 3]]) -> f64 {
    let distances = a
        .iter()
        .zip(b)
        .map(|(a, b)| (a[0] - b[0]).hypot(a[1] - b[1]));
    distances.sum::<f64>() / a.len() as f64
}

fn plot(path: &str, panels: [(&str, &[[f64; 3]]); 2]) -> Result<(), Box<dyn Error>> {
    let page = SVGBackend::new(path, (1200, 620)).into_drawing_area();
    page.fill(&WHITE)?;
    for (area, (title, poses)) in page.split_evenly((1, 2)).iter().zip(panels) {
        let mut chart = ChartBuilder::on(area)
            .caption(title, ("sans-serif", 20))
            .margin(10)
            .set_left_and_bottom_label_area_size(40)
            .build_cartesian_2d(-110.0..110.0, -110.0..110.0)?;
        chart.configure_mesh().disable_mesh().draw()?;
        chart.draw_series(LineSeries::new(poses.iter().map(|p| (p[0], p[1])), &BLUE))?;
    }
    Ok(page.present()?)
}
