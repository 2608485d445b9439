//! `fold_inner`, CHAD's `Fold1Inner`. Rows are folded side by side, and so are runs of one vector.
//!
//! ```text
//! kept    runs[r] = fold x[r * length + j]      free    runs[r] = fold x[j * RUNS + r]
//! ```
//! The runs are then folded in order, and after them the elements that are left over. A derivative
//! follows the same grouping, because that is ordinary code.

use crate::builder::function::Lambda;
use crate::builder::scalar::wide;
use crate::builder::{Builder, Term};
use crate::error::Result;
use crate::ir::Binary::{Add, Div, Le, Mul, Sub};
use crate::ir::{Binary, Prim, Scalar, Var};

/// A shorter run saves less than folding the runs takes.
const SHORTEST_RUN: i64 = 4;
const RUNS: i64 = 16;

/// Whether a fold's operator needs its operands in their order: CHAD's commutativity flag.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    Kept,
    /// Neighbouring elements go to neighbouring runs, so that one load serves all the lanes.
    Free,
}

struct Fold<'a> {
    builder: &'a Builder,
    array: &'a Term,
    operator: Lambda,
}

impl Fold<'_> {
    fn over(&self, init: &Term, count: Var, element: impl Fn(Var) -> Term) -> Result<Term> {
        self.builder.carry(count, init, |total, j| {
            let operands = [total.leaves, element(j).leaves].concat();
            self.builder.inline(&self.operator, &operands)
        })
    }

    fn vector(&self, init: &Term, count: Var, order: Order) -> Result<Term> {
        let b = self.builder;
        let at = |start: Var, offset: Var| b.read(self.array, &[b.operate(Add, start, offset)]);
        let [zero, one, most, shortest] = [0, 1, RUNS, RUNS * SHORTEST_RUN].map(|n| b.literal(n));
        let is_long = b.operate(Le, shortest, count);
        let length = b.operate(Div, count, most);
        let (between_runs, step) = match order {
            Order::Kept => (length, one),
            Order::Free => (one, most),
        };
        let in_runs = || {
            let runs = b.tabulate(&[most], &mut |run| {
                let start = b.operate(Mul, run[0], between_runs);
                let (second, rest) = (b.operate(Add, start, step), b.operate(Sub, length, one));
                self.over(&at(start, zero), rest, |j| {
                    at(second, b.operate(Mul, j, step))
                })
            })?;
            self.over(init, most, |run| b.read(&runs, &[run]))
        };
        let total = b.branch_on(is_long, in_runs, || Ok(init.clone()))?;
        let done = b.select(is_long, b.operate(Mul, length, most), zero);
        self.over(&total, b.operate(Sub, count, done), |j| at(done, j))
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
            array,
            operator,
        };
        let (outer, count) = (&dims[..dims.len() - 1], dims[dims.len() - 1]);
        if outer.is_empty() && !element.holds_arrays() {
            return fold.vector(init, count, order);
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
