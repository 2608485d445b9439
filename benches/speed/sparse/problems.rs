//! Three large sparse problems, each as its plain function and its data.

use std::array::from_fn;
use std::f64::consts::TAU;

use cotangent::prelude::*;

type Pose = [Scalar; 3];

/// An edge's residual, and its Jacobian by both poses.
pub type Block = ([f64; 3], [[f64; 6]; 3]);

const WEIGHTS: [f64; 3] = [20.0, 20.0, 100.0];

record! {
    /// Where one pose was seen from another.
    #[derive(Clone, Copy)]
    pub struct Edge => TracedEdge {
        pub from: i64,
        pub to: i64,
        pub measured: [f64; 3],
    }
}

pub fn residuals(poses: Array<Pose, 1>, edges: Array<TracedEdge, 1>) -> Array<Pose, 1> {
    edges.map(|edge| {
        let (a, b, z) = (poses.at(edge.from), poses.at(edge.to), edge.measured);
        let (sin, cos, dx, dy) = (a[2].sin(), a[2].cos(), b[0] - a[0], b[1] - a[1]);
        let turn = b[2] - a[2] - z[2];
        let errors = [
            cos * dx + sin * dy - z[0],
            cos * dy - sin * dx - z[1],
            turn - TAU * (turn / TAU + 0.5).floor(),
        ];
        from_fn(|k| WEIGHTS[k] * errors[k])
    })
}

pub fn blocks_by_hand(poses: &[[f64; 3]], edges: &[Edge], blocks: &mut Vec<Block>) {
    blocks.clear();
    blocks.extend(edges.iter().map(|edge| {
        let (a, b, z) = (
            poses[edge.from as usize],
            poses[edge.to as usize],
            edge.measured,
        );
        let ((sin, cos), dx, dy) = (a[2].sin_cos(), b[0] - a[0], b[1] - a[1]);
        let (x, y, turn) = (cos * dx + sin * dy, cos * dy - sin * dx, b[2] - a[2] - z[2]);
        let errors = [x - z[0], y - z[1], turn - TAU * (turn / TAU + 0.5).floor()];
        let rows = [
            [-cos, -sin, y, cos, sin, 0.0],
            [sin, -cos, -x, -sin, cos, 0.0],
            [0.0, 0.0, -1.0, 0.0, 0.0, 1.0],
        ];
        (
            from_fn(|k| WEIGHTS[k] * errors[k]),
            from_fn(|k| rows[k].map(|slope| WEIGHTS[k] * slope)),
        )
    }));
}

/// A number from -1 to 1 that looks random.
fn noise(k: usize) -> f64 {
    ((k * k) as f64).sin()
}

/// Laps of 25 poses, each joined to the one before it and to its place in the last lap.
pub fn pose_graph(count: usize) -> (Vec<[f64; 3]>, Vec<Edge>) {
    let pose = |i: usize| {
        let angle = TAU * (i % 25) as f64 / 25.0;
        let exact = [
            5.0 * angle.cos() + 0.01 * i as f64,
            5.0 * angle.sin(),
            angle,
        ];
        from_fn(|k| exact[k] + 0.2 * noise(3 * i + k))
    };
    let edge = |back: usize, to: usize| Edge {
        from: (to - back) as i64,
        to: to as i64,
        measured: from_fn(|k| noise(to + k)),
    };
    let edges = [1, 25].map(|back| (back..count).map(move |to| edge(back, to)));
    (
        (0..count).map(pose).collect(),
        edges.into_iter().flatten().collect(),
    )
}

/// The rates of change of the Gray-Scott model, with nothing outside the grid.
pub fn reaction_diffusion(u: Matrix, v: Matrix) -> (Matrix, Matrix) {
    let laplacian = |w: Matrix| {
        let [height, width] = w.shape();
        build([height, width], |[i, j]| {
            let beside = |is_inside, at| branch(is_inside, || w.at(at), || 0.0);
            beside(i.gt(0), [i - 1, j])
                + beside(i.lt(height - 1), [i + 1, j])
                + beside(j.gt(0), [i, j - 1])
                + beside(j.lt(width - 1), [i, j + 1])
                - 4.0 * w.at([i, j])
        })
    };
    let reaction = u * v * v;
    (
        0.16 * laplacian(u) - reaction + 0.035 * (1.0 - u),
        0.08 * laplacian(v) + reaction - 0.1 * v,
    )
}

pub fn concentrations(side: usize) -> (Tensor<f64, 2>, Tensor<f64, 2>) {
    let field = |first: usize| {
        let values = (0..side * side).map(|k| 0.5 + 0.25 * noise(first + k));
        Tensor::new([side, side], values.collect()).unwrap()
    };
    (field(0), field(7))
}

/// `points` has a row for each point, and `ends` one for each spring.
pub fn spring_energy(points: Matrix, ends: Matrix<i64>, lengths: Vector) -> Scalar {
    let energies = build(lengths.len(), |k| {
        let [a, b] = [0, 1].map(|end| points.row(ends.at((k, end))));
        0.5 * ((a - b).dot(a - b).sqrt() - lengths.at(k)).powi(2)
    });
    energies.sum()
}

/// A square of triangles in the plane, with about three springs for each point.
pub fn spring_mesh(side: usize) -> (Tensor<f64, 2>, Tensor<i64, 2>, Vec<f64>) {
    let (mut points, mut ends) = (Vec::new(), Vec::new());
    for (i, j) in (0..side).flat_map(|i| (0..side).map(move |j| (i, j))) {
        let own = i * side + j;
        points.extend([
            i as f64 + 0.2 * noise(2 * own),
            j as f64 + 0.2 * noise(2 * own + 1),
        ]);
        for (i, j) in [(i, j + 1), (i + 1, j), (i + 1, j + 1)] {
            if i < side && j < side {
                ends.extend([own as i64, (i * side + j) as i64]);
            }
        }
    }
    let springs = ends.len() / 2;
    (
        Tensor::new([side * side, 2], points).unwrap(),
        Tensor::new([springs, 2], ends).unwrap(),
        vec![1.0; springs],
    )
}
