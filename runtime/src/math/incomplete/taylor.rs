//! The Taylor series of a density in its shapes, summed over points.
//!
//! A change `h` of the shapes multiplies the density at a point by `exp(h · score)`, and by a
//! factor that is the same for all points.

use smallvec::smallvec;

use super::{Law, Orders};
use crate::math::special::{Series, factorial};

/// Weighted sums of the products of the scores' powers, in rows by the first score's power.
pub struct Moments {
    pub orders: Orders,
    /// The scores at `x`.
    offsets: [f64; 2],
    sums: Series,
}

impl Moments {
    pub fn new(law: &impl Law, orders @ [m, n]: Orders) -> Self {
        let offset = |k: usize| match orders[k] {
            0 => 0.0,
            _ => law.statistics()[k] + law.log_factor_derivative([1 - k, k]),
        };
        Self {
            orders,
            offsets: [0, 1].map(offset),
            sums: smallvec![0.0; (m + 1) * (n + 1)],
        }
    }

    /// Adds a point, given its statistics less those of `x`.
    pub fn add(&mut self, mut weight: f64, [p, q]: [f64; 2]) {
        for row in self.sums.chunks_mut(self.orders[1] + 1) {
            let mut term = weight;
            for sum in row {
                *sum += term;
                term *= self.offsets[1] + q;
            }
            weight *= self.offsets[0] + p;
        }
    }

    /// The derivative of the weighted sum by the shapes.
    pub fn derivative(&self, law: &impl Law) -> f64 {
        let [m, n] = self.orders;
        let terms = powers(self.orders).zip(&self.sums);
        let common = common_factor(law, self.orders);
        let products = terms.zip(common.iter().rev());
        let sum: f64 = products
            .map(|(([i, j], sum), factor)| sum * factor / (factorial(i) * factorial(j)))
            .sum();
        sum * factorial(m) * factorial(n)
    }
}

/// Each pair of powers up to these, in rows.
fn powers([m, n]: Orders) -> impl DoubleEndedIterator<Item = Orders> {
    (0..=m).flat_map(move |i| (0..=n).map(move |j| [i, j]))
}

/// The series of the factor that all points share.
fn common_factor(law: &impl Law, orders: Orders) -> Series {
    let at = |[i, j]: Orders| i * (orders[1] + 1) + j;
    let coefficient = |[i, j]: Orders| match i + j {
        0 | 1 => 0.0,
        _ => law.log_factor_derivative([i, j]) / (factorial(i) * factorial(j)),
    };
    let log: Series = powers(orders).map(coefficient).collect();
    let mut series: Series = smallvec![1.0];
    for [i, j] in powers(orders).skip(1) {
        let term = |[k, l]: Orders| (k + l) as f64 * log[at([k, l])] * series[at([i - k, j - l])];
        let sum: f64 = powers([i, j]).skip(1).map(term).sum();
        series.push(sum / (i + j) as f64);
    }
    for (axis, shape) in law.split_off().into_iter().enumerate() {
        let Some(shape) = shape else { continue };
        for [i, j] in powers(orders).rev().filter(|power| power[axis] > 0) {
            series[at([i, j])] += series[at([i + axis - 1, j - axis])] / shape;
        }
    }
    series
}
