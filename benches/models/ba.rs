//! Bundle adjustment: the errors of points seen through cameras, and their sparse Jacobian.

use std::array::from_fn;

use cotangent::prelude::*;

record! {
    /// Cameras and points, and for each observation the rest.
    #[derive(Clone, Debug)]
    pub struct Scene => TracedScene {
        /// A row each: rotation (3), centre (3), focal length, principal point (2), distortion (2).
        pub cameras: Tensor<f64, 2>,
        /// A row of 3 each.
        pub points: Tensor<f64, 2>,
        /// How much the observation counts.
        pub weights: Vec<f64>,
        /// Where in the image the point was seen: a row of 2 each.
        pub features: Tensor<f64, 2>,
        /// The camera that saw it.
        pub camera_index: Vec<i64>,
        /// The point that was seen.
        pub point_index: Vec<i64>,
    }
}

type Point = [Scalar; 3];

/// All that one observation depends on: its camera, its point and its weight.
type Unknowns = ([Scalar; 11], Point, Scalar);

/// The entries in a row of the Jacobian that belongs to a reprojection error.
pub const ROW_WIDTH: usize = 11 + 3 + 1;

/// A list with an item for each entry of the Jacobian, in two parts: a row for each observation's
/// two reprojection errors, and then an item for each weight's error.
pub type Entries<T> = (Matrix<T>, Vector<T>);

/// Each observation's two reprojection errors, and the error of each weight.
pub fn objective(scene: TracedScene) -> (Matrix, Vector) {
    let errors = build(scene.weights.len(), |i| {
        array(reprojection_error(
            unknowns(scene, i),
            scene.features.row(i),
        ))
    });
    (errors.stack(), scene.weights.map(weight_error))
}

/// The Jacobian in compressed sparse rows: where each row starts, the columns and the values.
pub fn jacobian(scene: TracedScene) -> (Vector<i32>, Entries<i32>, Entries<f64>) {
    let count = scene.weights.len();
    let first_point = 11 * scene.cameras.len();
    let first_weight = first_point + 3 * scene.points.len();
    let starts = build(3 * count + 1, |row| {
        (row + (ROW_WIDTH as i64 - 1) * row.min(2 * count)).cast()
    });
    let columns = build(count, |i| {
        let camera = (0..11).map(|k| 11 * scene.camera_index.at(i) + k);
        let point = (0..3).map(|k| first_point + 3 * scene.point_index.at(i) + k);
        let row = camera.chain(point).chain([first_weight + i]);
        array(
            row.map(|column| column.cast())
                .collect::<Vec<_>>()
                .repeat(2),
        )
    });
    let values = build(count, |i| {
        let error = |unknowns| reprojection_error(unknowns, scene.features.row(i));
        array([[1.0, 0.0], [0.0, 1.0]].into_iter().flat_map(|seed| {
            let (_, (camera, point, weight)) = vjp(error, unknowns(scene, i), seed);
            [&camera[..], &point, &[weight]].concat()
        }))
    });
    let weight_columns = build(count, |i| (first_weight + i).cast());
    let weight_values = scene.weights.map(|weight| grad(weight_error, weight));
    (
        starts,
        (columns.stack(), weight_columns),
        (values.stack(), weight_values),
    )
}

fn unknowns(scene: TracedScene, i: Scalar<i64>) -> Unknowns {
    let camera = scene.cameras.row(scene.camera_index.at(i));
    let point = scene.points.row(scene.point_index.at(i));
    (camera.unpack(), point.unpack(), scene.weights.at(i))
}

fn weight_error(weight: Scalar) -> Scalar {
    1.0 - weight * weight
}

fn reprojection_error((camera, point, weight): Unknowns, feature: Vector) -> [Scalar; 2] {
    let [r0, r1, r2, c0, c1, c2, focal, u0, v0, k1, k2] = camera;
    let [x, y, z] = rotate([r0, r1, r2], [point[0] - c0, point[1] - c1, point[2] - c2]);
    let (u, v) = (x / z, y / z);
    let square = u * u + v * v;
    let scale = focal * (1.0 + k1 * square + k2 * square * square);
    let [seen_u, seen_v] = feature.unpack();
    [
        weight * (u * scale + u0 - seen_u),
        weight * (v * scale + v0 - seen_v),
    ]
}

/// Rodrigues' formula, which at no rotation gives way to its first-order form.
fn rotate(rotation: Point, x: Point) -> Point {
    let square = dot(rotation, rotation);
    let exact = || -> Point {
        let angle = square.sqrt();
        let (sin, cos, inverse) = (angle.sin(), angle.cos(), 1.0 / angle);
        let axis = rotation.map(|r| r * inverse);
        let (across, along) = (cross(axis, x), dot(axis, x) * (1.0 - cos));
        from_fn(|k| x[k] * cos + across[k] * sin + axis[k] * along)
    };
    let linear = || -> Point {
        let across = cross(rotation, x);
        from_fn(|k| x[k] + across[k])
    };
    branch(square.ne(0.0), exact, linear)
}

fn dot(a: Point, b: Point) -> Scalar {
    (0..3).map(|k| a[k] * b[k]).sum()
}

fn cross(a: Point, b: Point) -> Point {
    from_fn(|k| a[(k + 1) % 3] * b[(k + 2) % 3] - a[(k + 2) % 3] * b[(k + 1) % 3])
}
