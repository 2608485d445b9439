//! Smooth maps from free numbers onto constrained values, with their log-Jacobians and inverses.

use std::f64::consts::LN_2;

use super::DEPTH;
use crate::builder::library::formula::Num;
use crate::builder::{Builder, Term};
use crate::error::Result;
use crate::ir::{Output, Prim, Scalar, Var};

/// What a parameter must satisfy. A bound is a float, or an array of the parameter's shape. The
/// others are about the last axis, or the last two, and hold at each index of the axes before.
#[derive(Clone, Debug, PartialEq)]
pub enum Constraint<B> {
    Lower(B),
    Upper(B),
    Between(B, B),
    Ordered,
    Simplex,
    CholeskyCorr,
}

impl<B> Constraint<B> {
    /// The same kind, with other bounds.
    pub fn try_map<'a, C>(
        &'a self,
        mut f: impl FnMut(&'a B) -> Result<C>,
    ) -> Result<Constraint<C>> {
        Ok(match self {
            Self::Lower(lo) => Constraint::Lower(f(lo)?),
            Self::Upper(hi) => Constraint::Upper(f(hi)?),
            Self::Between(lo, hi) => Constraint::Between(f(lo)?, f(hi)?),
            Self::Ordered => Constraint::Ordered,
            Self::Simplex => Constraint::Simplex,
            Self::CholeskyCorr => Constraint::CholeskyCorr,
        })
    }

    /// The lower and the upper bound.
    pub fn bounds(&self) -> [Option<&B>; 2] {
        match self {
            Self::Lower(lo) => [Some(lo), None],
            Self::Upper(hi) => [None, Some(hi)],
            Self::Between(lo, hi) => [Some(lo), Some(hi)],
            _ => [None, None],
        }
    }

    /// The rank of the values that it constrains one by one.
    pub fn rank(&self) -> usize {
        match self {
            Self::Ordered | Self::Simplex => 1,
            Self::CholeskyCorr => 2,
            _ => 0,
        }
    }
}

/// A constraint on an array of known sizes, which is made of blocks that are constrained alone.
struct Layout<'b> {
    constraint: &'b Constraint<Term>,
    dims: Vec<Var>,
    blocks: Num<'b>,
    /// A block's length or order, and how many free numbers it takes.
    size: Num<'b>,
    free: Num<'b>,
    /// Each is a scalar, or a vector with an element a block.
    bounds: [Num<'b>; 2],
}

impl<'b> Layout<'b> {
    fn new(b: &'b Builder, constraint: &'b Constraint<Term>, dims: Vec<Var>) -> Result<Self> {
        b.reserve_depth(DEPTH + dims.len())?;
        let outer = dims.len() - constraint.rank();
        let blocks = b.num(b.volume(&dims[..outer]));
        let size = dims.get(outer).map_or(b.num(1_i64), |&size| b.num(size));
        let free = match constraint {
            Constraint::Simplex => (size - 1_i64).max(0_i64),
            Constraint::CholeskyCorr => {
                let what = "the rows and columns of a correlation's Cholesky factor";
                b.require_equal_dims(what, &[size.var], &dims[outer + 1..]);
                triangle(size)
            }
            _ => size,
        };
        let bound = |bound: Option<&Term>, absent: f64| match bound {
            None => b.num(absent),
            Some(bound) if bound.ty.rank() == 0 => b.num(bound.var()),
            Some(bound) => {
                b.require_equal_dims("a parameter and its bound", &dims, &b.dims(bound));
                reshaped(b.num(bound.var()), &[blocks.var])
            }
        };
        let [lo, hi] = constraint.bounds();
        let bounds = [bound(lo, f64::NEG_INFINITY), bound(hi, f64::INFINITY)];
        Ok(Self {
            constraint,
            dims,
            blocks,
            size,
            free,
            bounds,
        })
    }

    fn bounds_at(&self, block: Num<'b>) -> [Num<'b>; 2] {
        (self.bounds).map(|bound| bound.at(&[block][..bound.term().ty.rank()]))
    }

    /// The sizes of one block.
    fn inner(&self) -> Vec<Var> {
        vec![self.size.var; self.constraint.rank()]
    }
}

impl Builder {
    /// How many free numbers make a value of these sizes.
    pub fn free_size(&self, constraint: &Constraint<Term>, dims: &[Term]) -> Result<Term> {
        let dims = dims.iter().map(|size| self.size(size));
        let layout = Layout::new(self, constraint, dims.collect::<Result<_>>()?)?;
        Ok((layout.blocks * layout.free).term())
    }

    /// The value of these sizes that a vector of free numbers stands for, and the logarithm of the
    /// map's Jacobian determinant. Both are of `f64`.
    pub fn constrain(
        &self,
        constraint: &Constraint<Term>,
        free: &Term,
        dims: &[Term],
    ) -> Result<(Term, Term)> {
        let dims = dims.iter().map(|size| self.size(size));
        let layout = Layout::new(self, constraint, dims.collect::<Result<_>>()?)?;
        let (size, free) = (layout.size, self.num(free.var()));
        let block = |k: Num<'_>| {
            let k = self.num(k.var);
            let u = |i| free.at(&[k * layout.free + i]);
            match constraint {
                Constraint::Ordered => ordered(size, u),
                Constraint::Simplex => simplex(size, u),
                Constraint::CholeskyCorr => cholesky_corr(size, u),
                _ => bounded(free.at(&[k]), layout.bounds_at(k)),
            }
        };
        let [value, log_jacobian] = if layout.dims.len() == constraint.rank() {
            block(self.num(0_i64))
        } else {
            let outputs = [
                Output::rows(&layout.inner()),
                Output::Sum(self.literal(0.0)),
            ];
            let [blocks, log_jacobian] = layout.blocks.repeat(outputs, block);
            let is_shaped = layout.dims.len() == 1 + constraint.rank();
            let value = if is_shaped {
                blocks
            } else {
                reshaped(blocks, &layout.dims)
            };
            [value, log_jacobian]
        };
        self.reserve(0)?;
        Ok((value.term(), log_jacobian.term()))
    }

    /// The free numbers of a value, as a vector of `f64`. Some are not finite if the value breaks
    /// the constraint, or lies on its edge.
    pub fn unconstrain(&self, constraint: &Constraint<Term>, value: &Term) -> Result<Term> {
        let layout = Layout::new(self, constraint, self.dims(value))?;
        let (size, value) = (layout.size, self.num(value.var()));
        if layout.dims.is_empty() {
            let one = self.num(1_i64);
            return Ok((one.build(|k| unbounded(value.at(&[]), layout.bounds_at(k)))).term());
        }
        let blocks = reshaped(value, &[&[layout.blocks.var], &layout.inner()[..]].concat());
        let [rows] = (layout.blocks).repeat([Output::rows(&[layout.free.var])], |k| {
            let x = blocks.at(&[k]);
            [match constraint {
                Constraint::Ordered => size.build(|i| {
                    let step = || (x.at(&[i]) - x.at(&[i - 1_i64])).log();
                    i.gt(0_i64).branch(step, || x.at(&[i]))
                }),
                Constraint::Simplex => simplex_inverse(x, size, layout.free),
                Constraint::CholeskyCorr => cholesky_corr_inverse(x, size),
                _ => size.build(|_| unbounded(x, layout.bounds_at(k))),
            }]
        });
        self.reserve(0)?;
        Ok(reshaped(rows, &[(layout.blocks * layout.free).var]).term())
    }
}

fn reshaped<'b>(array: Num<'b>, dims: &[Var]) -> Num<'b> {
    let leaves = array.b.each_leaf(Prim::Reshape, &array.term(), dims);
    array.b.num(leaves[0])
}

/// The number of elements below the diagonal in so many rows.
fn triangle(rows: Num) -> Num {
    rows * (rows - 1_i64) / 2_i64
}

/// The first, second, third or fourth: as both bounds are finite, the lower, the upper or neither.
fn by_bounds<'b>([lo, hi]: [Num<'b>; 2], cases: [&dyn Fn() -> Num<'b>; 4]) -> Num<'b> {
    let lacks_upper = hi.eq(f64::INFINITY);
    lo.eq(f64::NEG_INFINITY).branch(
        || lacks_upper.branch(cases[3], cases[2]),
        || lacks_upper.branch(cases[1], cases[0]),
    )
}

fn bounded<'b>(u: Num<'b>, bounds @ [lo, hi]: [Num<'b>; 2]) -> [Num<'b>; 2] {
    // From the nearer bound, so that the distance to it keeps its digits.
    let between = || {
        let is_low = u.lt(0.0);
        let distance = (hi - lo) * is_low.select(u, -u).sigmoid();
        let value = is_low.select(lo + distance, hi - distance);
        lo.le(hi).select(value, f64::NAN)
    };
    let slope = || {
        let [log_p, log_q] = u.log_odds_split();
        (hi - lo).log() + log_p + log_q
    };
    [
        by_bounds(
            bounds,
            [&between, &|| lo + u.exp(), &|| hi - u.exp(), &|| u],
        ),
        by_bounds(bounds, [&slope, &|| u, &|| u, &|| u.b.num(0.0)]),
    ]
}

fn unbounded<'b>(x: Num<'b>, bounds @ [lo, hi]: [Num<'b>; 2]) -> Num<'b> {
    let (above, below) = (|| (x - lo).log(), || (hi - x).log());
    by_bounds(bounds, [&|| above() - below(), &above, &below, &|| x])
}

/// The first element is free, and each step is an exponential.
fn ordered<'b>(size: Num<'b>, u: impl Fn(Num<'b>) -> Num<'b>) -> [Num<'b>; 2] {
    let [_, value] = size.scan(0.0, |last, i| {
        [last + i.gt(0_i64).branch(|| u(i).exp(), || u(i)); 2]
    });
    [value, (size - 1_i64).sum(|i| u(i + 1_i64))]
}

/// Breaks a stick, in logarithms. Zeros give equal parts, and the Jacobian is the parts' product.
fn simplex<'b>(size: Num<'b>, u: impl Fn(Num<'b>) -> Num<'b>) -> [Num<'b>; 2] {
    let [_, logs] = size.scan(0.0, |rest, i| {
        let later = size - 1_i64 - i;
        let odds = || u(i) - later.float().log();
        let odds = later.gt(0_i64).branch(odds, || i.b.num(f64::INFINITY));
        let [taken, left] = odds.log_odds_split();
        [rest + left, rest + taken]
    });
    [
        size.build(|i| logs.at(&[i]).exp()),
        size.sum(|i| logs.at(&[i])),
    ]
}

/// For each index below `size`, the sum of the terms after it.
fn tails<'b>(size: Num<'b>, term: impl Fn(Num<'b>) -> Num<'b>) -> impl Fn(Num<'b>) -> Num<'b> {
    let [_, reversed] = size.scan(0.0, |sum, i| [sum + term(size - 1_i64 - i), sum]);
    move |i| reversed.at(&[size - 1_i64 - i])
}

fn simplex_inverse<'b>(x: Num<'b>, size: Num<'b>, free: Num<'b>) -> Num<'b> {
    let (after, total) = (tails(size, move |i| x.at(&[i])), size.sum(|i| x.at(&[i])));
    free.build(|i| {
        let odds = x.at(&[i]).log() - after(i).log() + (free - i).float().log();
        total.is_nearly_one().select(odds, f64::NAN)
    })
}

/// Row by row, each element takes the share `tanh(u)` of the length that its row has left.
fn cholesky_corr<'b>(size: Num<'b>, u: impl Fn(Num<'b>) -> Num<'b>) -> [Num<'b>; 2] {
    let zero = size.b.num(0.0);
    let outputs = [Output::rows(&[size.var]), Output::Sum(zero.var)];
    size.repeat(outputs, |i| {
        let u = |j| u(triangle(i) + j);
        // `log(1 - tanh²) / 2`.
        let shrink = |j| {
            let [log_p, log_q] = (2.0 * u(j)).log_odds_split();
            0.5 * (log_p + log_q) + LN_2
        };
        let [last, lengths] = i.scan(0.0, |log, j| [log + shrink(j), log]);
        let row = size.build(|j| {
            let below = || u(j).tanh() * lengths.at(&[j]).exp();
            j.lt(i).branch(below, || j.eq(i).select(last.exp(), zero))
        });
        [row, i.sum(|j| lengths.at(&[j])) + 2.0 * last]
    })
}

fn cholesky_corr_inverse<'b>(l: Num<'b>, size: Num<'b>) -> Num<'b> {
    let b = l.b;
    let [rows] = size.repeat([Output::rows(&[size.var])], |i| {
        let square = move |j| l.at(&[i, j]) * l.at(&[i, j]);
        let after = tails(i + 1_i64, square);
        let is_valid = size.sum(square).is_nearly_one() & (i + 1_i64).sum(square).is_nearly_one();
        let asinh = |j| {
            let ratio = l.at(&[i, j]) / after(j).sqrt();
            let sign = ratio.lt(0.0).select(-1.0, 1.0);
            sign * (sign * ratio + (ratio * ratio + 1.0).sqrt()).log()
        };
        let is_valid = is_valid & l.at(&[i, i]).gt(0.0);
        [size.build(|j| {
            j.lt(i)
                .branch(|| is_valid.select(asinh(j), f64::NAN), || b.num(0.0))
        })]
    });
    let [_, free] = triangle(size).scan(1_i64, |i, k| {
        let next = i + (k + 1_i64).eq(triangle(i + 1_i64)).cast(Scalar::I64);
        [next, rows.at(&[i, k - triangle(i)])]
    });
    free
}
