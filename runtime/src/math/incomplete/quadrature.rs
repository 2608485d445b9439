//! Integrates a log-concave density over a tail, in panels that follow its scale.

use super::taylor::Moments;
use super::{Law, Side};

/// The positive nodes of Gauss and Legendre's rule of 16 points, with their weights.
const GAUSS: [[f64; 2]; 8] = [
    [0.09501250983763744, 0.1894506104550685],
    [0.2816035507792589, 0.18260341504492358],
    [0.45801677765722737, 0.16915651939500254],
    [0.6178762444026438, 0.14959598881657674],
    [0.755404408355003, 0.12462897125553388],
    [0.8656312023878318, 0.09515851168249279],
    [0.9445750230732326, 0.062253523938647894],
    [0.9894009349916499, 0.027152459411754096],
];
/// How much the log density may change over a panel at its highest. Lower down it may be more.
const CHANGE: f64 = 8.0;
/// The width up to which the rule resolves a bend.
const BEND: f64 = 2.0;
/// How far the log density must fall for the rest not to count, and how much more for each order.
const DEPTH: [f64; 2] = [38.0, 4.0];
/// Enough for panels to grow and shrink through every magnitude.
const MOST_TRIES: u32 = 8000;

/// Adds the points of a tail, weighted relative to the density at `x`.
pub fn integrate(law: &impl Law, side: Side, moments: &mut Moments) {
    let sign = if side == Side::Upper { 1.0 } else { -1.0 };
    let depth = DEPTH[0] + DEPTH[1] * (moments.orders[0] + moments.orders[1]) as f64;
    let (slope, curvature) = law.local_shape();
    let mut width = CHANGE / (slope.abs() + 2.5 * curvature.sqrt());
    let (mut start, mut level, mut highest) = (0.0, 0.0, 0.0_f64);
    for _ in 0..MOST_TRIES {
        width = width.min(BEND.max(0.5 * law.distance_to_bend(start)));
        let (middle, end) = (start + sign * 0.5 * width, start + sign * width);
        let next = law.at(end).0;
        let is_gentle = (next - level).abs() <= CHANGE + 0.75 * (highest - level);
        if !is_gentle {
            width *= 0.625;
            continue;
        }
        for [node, weight] in GAUSS {
            for u in [middle - 0.5 * width * node, middle + 0.5 * width * node] {
                let (log, statistics) = law.at(u);
                moments.add(0.5 * width * weight * log.exp(), statistics);
            }
        }
        (start, level, highest) = (end, next, highest.max(next));
        if level < highest - depth {
            return;
        }
        width *= 1.625;
    }
    moments.add(f64::NAN, [0.0, 0.0]);
}
