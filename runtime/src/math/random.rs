//! Random numbers as pure functions of a seed and an index.

use super::quantile::ndtri;

/// What a draw is from. Draws from the two are independent, even at one seed and index.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Distribution {
    /// On the open interval from 0 to 1.
    Uniform,
    /// With mean 0 and variance 1.
    Normal,
}

impl Distribution {
    /// The function of a seed and an index, for generated code to call.
    pub fn draw(self) -> extern "C" fn(i64, i64) -> f64 {
        extern "C" fn uniform(seed: i64, index: i64) -> f64 {
            unit(philox(seed as u64, [index as u64, 0])[0])
        }
        extern "C" fn normal(seed: i64, index: i64) -> f64 {
            ndtri(unit(philox(seed as u64, [index as u64, 0])[1]))
        }
        match self {
            Self::Uniform => uniform,
            Self::Normal => normal,
        }
    }
}

/// The middle of one of 2⁵² equal parts of the unit interval, and so never 0 or 1.
fn unit(bits: u64) -> f64 {
    ((bits >> 12) as f64 + 0.5) * f64::EPSILON
}

/// Philox2x64-10, of Salmon, Moraes, Dror and Shaw (SC 2011).
pub fn philox(mut key: u64, [mut left, mut right]: [u64; 2]) -> [u64; 2] {
    for _ in 0..10 {
        let product = u128::from(left) * 0xd2b7_4407_b1ce_6e93;
        (left, right) = ((product >> 64) as u64 ^ key ^ right, product as u64);
        key = key.wrapping_add(0x9e37_79b9_7f4a_7c15);
    }
    [left, right]
}
