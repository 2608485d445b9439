//! Hand tracking: the distances from measured points to a skinned model of a hand.

use cotangent::prelude::*;

record! {
    /// The model, and the points that it should meet.
    #[derive(Clone, Debug)]
    pub struct Hand => TracedHand {
        /// Each bone's parent, which comes before it, or -1.
        pub parents: Vec<i64>,
        /// Each bone's 4 by 4 transform at rest, relative to its parent.
        pub base_relatives: Tensor<f64, 3>,
        /// The inverse of each bone's absolute transform at rest.
        pub inverse_base_absolutes: Tensor<f64, 3>,
        /// Each vertex at rest, in homogeneous coordinates.
        pub base_positions: Tensor<f64, 2>,
        /// How much each vertex follows each bone.
        pub weights: Tensor<f64, 2>,
        /// Three vertices each.
        pub triangles: Tensor<i64, 2>,
        /// Whether this is the other hand.
        pub is_mirrored: bool,
        /// For each point, its vertex or its triangle.
        pub correspondences: Vec<i64>,
        /// A row of 3 each.
        pub points: Tensor<f64, 2>,
    }
}

/// The errors where each point corresponds to a vertex.
pub fn vertex_errors(theta: Vector, hand: TracedHand) -> Matrix {
    let vertices = skin(theta, hand);
    build((hand.points.len(), 3), |(i, k)| {
        hand.points.at((i, k)) - vertices.at((hand.correspondences.at(i), k))
    })
}

/// The columns of the Jacobian of `surface_errors`. A point's errors depend on its own two `us`
/// alone, so two columns hold those of all points; one for each of `theta` follows.
pub fn surface_jacobian(theta: Vector, us: Matrix, hand: TracedHand) -> Array<Scalar, 3> {
    let columns = build(2 + theta.len(), |column| {
        let along_us = build(us.shape(), |[_, k]| k.eq(column).cast::<f64>());
        let along_theta = build(theta.len(), |k| (2 + k).eq(column).cast::<f64>());
        let errors = |(theta, us)| surface_errors(theta, us, hand);
        jvp(errors, (theta, us), (along_theta, along_us)).1
    });
    columns.stack()
}

/// The errors where each point corresponds to a place in a triangle, given by a row of `us`.
pub fn surface_errors(theta: Vector, us: Matrix, hand: TracedHand) -> Matrix {
    let vertices = skin(theta, hand);
    build((hand.points.len(), 3), |(i, k)| {
        let corners = hand.triangles.row(hand.correspondences.at(i)).unpack();
        let [a, b, c] = corners.map(|corner| vertices.at((corner, k)));
        let [u, v] = us.row(i).unpack();
        hand.points.at((i, k)) - (u * a + v * b + (1.0 - u - v) * c)
    })
}

/// Every vertex in the pose: the hand's rotation (3) and position (3), then 4 angles a finger.
fn skin(theta: Vector, hand: TracedHand) -> Matrix {
    let (bones, count) = (hand.parents.len(), hand.base_positions.len());
    let [relatives, inverses] =
        [hand.base_relatives, hand.inverse_base_absolutes].map(|all| all.reshape((bones, 4, 4)));
    let absolutes = iterate(bones, relatives, |absolutes, bone| {
        let relative = relatives.row(bone).matmul(joint(theta, bone));
        let parent = hand.parents.at(bone);
        let absolute = branch(
            parent.lt(0),
            || relative,
            || absolutes.row(parent).matmul(relative),
        );
        absolutes.update_row(bone, absolute)
    });
    let transforms = build(bones, |bone| {
        let affine = absolutes.row(bone).slice(0, 3);
        affine.matmul(inverses.row(bone))
    });
    let blended = hand.weights.matmul(transforms.stack().reshape((bones, 12)));
    let blended = blended.reshape((count, 3, 4));
    let local = build((count, 3), |(v, k)| {
        let mirror = (hand.is_mirrored & k.eq(0)).select(-1.0, 1.0);
        mirror * blended.row(v).row(k).dot(hand.base_positions.row(v))
    });
    let turned = local.matmul(rotation(theta.slice(0, 3)).transpose());
    build((count, 3), |(v, k)| turned.at((v, k)) + theta.at(3 + k))
}

/// A bone's own rotation. After the wrist, each finger has a fixed bone, one that bends and
/// spreads, and two that bend.
fn joint(theta: Vector, bone: Scalar<i64>) -> Matrix {
    let (finger, place) = ((bone - 1) / 4, (bone - 1) % 4);
    let (first, moves) = (6 + 4 * finger, finger.lt(5) & place.gt(0));
    let bend = branch(
        moves,
        || theta.at(first + place.eq(1).select(0, place)),
        || 0.0,
    );
    let spread = branch(moves & place.eq(1), || theta.at(first + 1), || 0.0);
    let (sx, cx, sz, cz) = (bend.sin(), bend.cos(), spread.sin(), spread.cos());
    let (zero, one) = (Scalar::from(0.0), Scalar::from(1.0));
    matrix([
        [cz, -sz * cx, sz * sx, zero],
        [sz, cz * cx, -cz * sx, zero],
        [zero, sx, cx, zero],
        [zero, zero, zero, one],
    ])
}

/// The rotation about a vector by its length. A very short one gives none.
fn rotation(vector: Vector) -> Matrix {
    let angle = vector.norm();
    let turn = || {
        let [x, y, z] = (vector / angle).unpack();
        let (s, c) = (angle.sin(), angle.cos());
        let t = 1.0 - c;
        matrix([
            [t * x * x + c, t * x * y - s * z, t * x * z + s * y],
            [t * x * y + s * z, t * y * y + c, t * y * z - s * x],
            [t * x * z - s * y, t * y * z + s * x, t * z * z + c],
        ])
    };
    branch(
        angle.lt(1e-4),
        || build((3, 3), |(i, j)| i.eq(j).cast()),
        turn,
    )
}

fn matrix<const N: usize>(rows: [[Scalar; N]; N]) -> Matrix {
    array(rows.concat()).reshape([N as i64; 2])
}
