//! k-means by Newton's method.

use cotangent::prelude::*;

/// The sum of each point's squared distance to its nearest centroid.
pub fn cost(points: Matrix, centroids: Matrix) -> Scalar {
    let nearest = build(points.len(), |i| {
        let distance = |c| (points.row(i) - centroids.row(c)).powi(2).sum();
        build(centroids.len(), distance).minimum()
    });
    nearest.sum()
}

/// Newton's step. The Hessian is diagonal, so its product with ones is all of it.
pub fn direction(points: Matrix, centroids: Matrix) -> Matrix {
    let gradient = |centroids: Matrix| grad(|centroids| cost(points, centroids), centroids);
    let (slope, curvature) = jvp(gradient, centroids, centroids.map(|_| 1.0));
    slope / curvature
}
