//! `fold_inner`, CHAD's `Fold1Inner`. Rows are folded side by side, and so are runs of one vector.
//!
//! ```text
//! kept    runs[r] = fold x[r * length + j]      free    runs[r] = fold x[j * count + r]
//! ```
//! A derivative follows the same grouping, because that is ordinary code.

use crate::builder::function::Lambda;
use crate::builder::scalar::wide;
use crate::builder::{Builder, Term};
use crate::error::Result;
use crate::ir::Binary::{Add, Div, Le, Mul, Sub};
use crate::ir::{Binary, Prim, Scalar, Var};

/// A shorter vector is folded from left to right.
const SHORTEST: i64 = 64;
/// Enough to hide the operator's latency, where each lane loads its own element.
const KEPT_RUNS: [i64; 1] = [16];
/// Whole vectors are loaded faster, so it takes more. They are then folded in runs themselves.
const FREE_RUNS: [i64; 2] = [32, 8];

/// Whether a fold's operator needs its operands in their order: CHAD's commutativity flag.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    Kept,
    /// Neighbouring elements go to neighbouring runs, so that one load serves all the lanes.
    Free,
}

struct Fold<'a> {
    builder: &'a Builder,
    operator: Lambda,
}

impl Fold<'_> {
    fn over(&self, init: &Term, count: Var, element: impl Fn(Var) -> Term) -> Result<Term> {
        self.builder.carry(count, init, |total, j| {
            let operands = [total.leaves, element(j).leaves].concat();
            self.builder.inline(&self.operator, &operands)
        })
    }

    /// The folds of so many runs, which take the first `runs * length` elements.
    fn runs(&self, vector: &Term, runs: i64, length: Var, order: Order) -> Result<Term> {
        let b = self.builder;
        let [one, runs] = [1, runs].map(|n| b.literal(n));
        let (between_runs, step) = match order {
            Order::Kept => (length, one),
            Order::Free => (one, runs),
        };
        b.tabulate(&[runs], &mut |run| {
            let start = b.operate(Mul, run[0], between_runs);
            let (second, rest) = (b.operate(Add, start, step), b.operate(Sub, length, one));
            self.over(&b.read(vector, &[start]), rest, |j| {
                b.read(vector, &[b.operate(Add, second, b.operate(Mul, j, step))])
            })
        })
    }

    fn vector(&self, vector: &Term, init: &Term, count: Var, order: Order) -> Result<Term> {
        let b = self.builder;
        let levels: &[i64] = match order {
            Order::Kept => &KEPT_RUNS,
            Order::Free => &FREE_RUNS,
        };
        let (first_runs, last_runs) = (levels[0], levels[levels.len() - 1]);
        let is_long = b.operate(Le, b.literal(SHORTEST), count);
        let length = b.operate(Div, count, b.literal(first_runs));
        let covered = b.operate(Mul, length, b.literal(first_runs));
        let done = b.select(is_long, covered, b.literal(0_i64));
        let with_runs = |total: &Term| {
            let fold = || {
                let mut runs = self.runs(vector, first_runs, length, order)?;
                for &[count, fewer] in levels.array_windows() {
                    runs = self.runs(&runs, fewer, b.literal(count / fewer), order)?;
                }
                self.over(total, b.literal(last_runs), |run| b.read(&runs, &[run]))
            };
            b.branch_on(is_long, fold, || Ok(total.clone()))
        };
        let with_rest = |total: &Term| {
            let element = |j| b.read(vector, &[b.operate(Add, done, j)]);
            self.over(total, b.operate(Sub, count, done), element)
        };
        match order {
            Order::Kept => with_rest(&with_runs(init)?),
            // The rest then need not wait for the runs.
            Order::Free => with_runs(&with_rest(init)?),
        }
    }
}

impl Builder {
    pub fn fold_inner(
        &self,
        order: Order,
        array: &Term,
        init: &Term,
        mut combine: impl FnMut(Term, Term) -> Result<Term>,
    ) -> Result<Term> {
        let dims = self.array_dims("`fold_inner`", array)?;
        let element = array.ty.element();
        self.expect("the initial value of `fold_inner`", element, init)?;
        let (x, y) = (self.parameter(element), self.parameter(element));
        let params = [&x.leaves[..], &y.leaves].concat();
        let (region, result) = self.enclose(params, || combine(x, y))?;
        self.expect_state(element, &result)?;
        let operator = Lambda { region, result };
        if let Some(scalar) = self.added_scalar(&operator) {
            return self.sum_rows(array, scalar, init.var());
        }
        let fold = Fold {
            builder: self,
            operator,
        };
        let (outer, count) = (&dims[..dims.len() - 1], dims[dims.len() - 1]);
        if outer.is_empty() && !element.holds_arrays() {
            return fold.vector(array, init, count, order);
        }
        self.tabulate(outer, &mut |row| {
            fold.over(init, count, |j| self.read(array, &[row, &[j]].concat()))
        })
    }

    /// The scalar type, if the operator does nothing but add its two parameters.
    fn added_scalar(&self, operator: &Lambda) -> Option<Scalar> {
        let (scalar, region) = (operator.result.as_scalar()?, &operator.region);
        let defined = |var: Var| region.stmts.iter().find(|s| s.results[..] == [var])?.prim();
        let before_cast = |var: Var, to: Scalar| match defined(var) {
            _ if wide(scalar) == scalar => Some(var),
            Some((Prim::Cast(cast), &[source])) if *cast == to => Some(source),
            _ => None,
        };
        let (Prim::Binary(Binary::Add), &[a, b]) =
            defined(before_cast(region.results[0], scalar)?)?
        else {
            return None;
        };
        let (a, b) = (before_cast(a, wide(scalar))?, before_cast(b, wide(scalar))?);
        let only_adds = region.stmts.len() == if wide(scalar) == scalar { 1 } else { 4 };
        (only_adds && (region.params == [a, b] || region.params == [b, a])).then_some(scalar)
    }
}
