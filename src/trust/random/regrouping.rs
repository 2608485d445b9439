//! What another order of addition can make of a sum, beyond its last digits.
//!
//! Relative errors (see `rounding`) never make a zero of a number or a number of a zero, and never
//! decide an overflow. Regrouping does both. So the reference also runs with these two kinds of sum
//! changed, and every other one left exactly as it is:
//! - one that has cancelled to within its rounding error may be 0, or anything within that error;
//! - one whose terms of one sign overflow together may be infinite, NaN, or the true total.

use super::engine::{Outcome, Subject};
use super::tape::Dice;
use crate::ir::*;
use crate::model::Value;

const RUNS: u64 = 96;
/// A bound on a sum's rounding error, as a share of the sum of its terms' sizes.
const ERROR: f64 = 1e-15;
/// Terms times this add up with no overflow.
const SHRINK: f64 = 1.0 / (1_u64 << 32) as f64;

pub fn runs(subject: &Subject, arguments: &[Value]) -> impl Iterator<Item = Outcome> {
    let programs = (0..RUNS).map(move |seed| {
        let mut program = subject.reference.clone();
        let (dice, rounded) = (&mut Dice(seed), rounded(&program.body));
        let common = Order::random(dice);
        program.replace_stmts(|e, stmt| {
            // A sum that is computed twice needs one order, and two different sums may need two.
            let own = Order::random(dice);
            regroup(e, stmt, [common, own][seed as usize % 2], &rounded);
        });
        program
    });
    (subject.run_variants("regrouped", programs, arguments)).into_iter()
}

#[derive(Clone, Copy)]
struct Order {
    /// What is left of a sum that cancels, as a share of its terms' sizes.
    residue: f64,
    overflow: usize,
}

impl Order {
    fn random(dice: &mut Dice) -> Self {
        let size = dice.pick(&[0.0, 0.0, 1.0, 1e-1, 1e-2, 1e-4]);
        Self {
            residue: ERROR * size * dice.signed(),
            overflow: dice.below(4),
        }
    }
}

/// The partial sums and the products. An addition of other numbers has only one result.
fn rounded(body: &Region) -> VarSet {
    let mut rounded = VarSet::default();
    body.walk(&mut |stmt| match &stmt.op {
        Op::Prim(Prim::Binary(Binary::Add | Binary::Sub | Binary::Mul), _) => {
            rounded.extend(&stmt.results)
        }
        Op::Loop(looped) => {
            rounded.extend(&stmt.results);
            rounded.extend(looped.carried().map(|(param, ..)| param));
        }
        _ => {}
    });
    rounded
}

/// A term's part in the sums of the positive terms, of the negative ones, and of all when shrunk.
fn parts(e: &mut Emitter, term: Var) -> [Var; 3] {
    let (zero, shrink) = (e.constant(0.0), e.constant(SHRINK));
    let ops = [
        (Binary::Max, zero),
        (Binary::Min, zero),
        (Binary::Mul, shrink),
    ];
    ops.map(|(op, other)| e.binary(op, term, other))
}

fn regroup(e: &mut Emitter, mut stmt: Stmt, order: Order, rounded: &VarSet) {
    let mut sums: Vec<(usize, [Var; 3])> = Vec::new();
    match &mut stmt.op {
        Op::Prim(Prim::Binary(op @ (Binary::Add | Binary::Sub)), args)
            if *e.ty(args[0]) == Type::F64 && args.iter().any(|arg| rounded.contains(arg)) =>
        {
            let second = match op {
                Binary::Sub => e.unary(Unary::Neg, args[1]),
                _ => args[1],
            };
            let [a, b] = [args[0], second].map(|term| parts(e, term));
            sums.push((0, [0, 1, 2].map(|k| e.binary(Binary::Add, a[k], b[k]))));
        }
        Op::Loop(looped) => {
            for k in 0..looped.outputs.len() {
                if let Output::Sum(init) = looped.outputs[k]
                    && *e.ty(init) == Type::F64
                {
                    looped.outputs.extend(parts(e, init).map(Output::Sum));
                    let more = e.region(|e| parts(e, looped.body.results[k]).into());
                    looped.body.stmts.extend(more.stmts);
                    looped.body.results.extend(more.results);
                    let totals = [(); 3].map(|()| e.vars.fresh(Type::F64));
                    stmt.results.extend(totals);
                    sums.push((k, totals));
                }
            }
        }
        _ => {}
    }
    let mut after = Vec::new();
    for (k, totals) in sums {
        let sum = e.vars.fresh(Type::F64);
        after.push((std::mem::replace(&mut stmt.results[k], sum), sum, totals));
    }
    e.push(stmt);
    for (result, sum, totals) in after {
        let args = [reordered(e, sum, totals, order), e.constant(1.0)];
        let mut copy = e.statement(Op::Prim(Prim::Binary(Binary::Mul), args[..].into()));
        copy.results[0] = result;
        e.push(copy);
    }
}

fn reordered(e: &mut Emitter, sum: Var, [above, below, shrunk]: [Var; 3], order: Order) -> Var {
    let by = |e: &mut Emitter, x, factor: f64| {
        let factor = e.constant(factor);
        e.binary(Binary::Mul, x, factor)
    };
    let is_below = |e: &mut Emitter, x, bound| {
        let size = e.unary(Unary::Abs, x);
        e.binary(Binary::Lt, size, bound)
    };
    let infinity = e.constant(f64::INFINITY);
    let [is_above_finite, is_below_finite] = [above, below].map(|x| is_below(e, x, infinity));
    let fits = e.binary(Binary::And, is_above_finite, is_below_finite);
    let [up, down] = [above, below].map(|x| by(e, x, ERROR));
    let error = e.binary(Binary::Sub, up, down);
    let (cancels, residue) = (is_below(e, sum, error), by(e, error, order.residue / ERROR));
    let small = e.select(cancels, residue, sum);
    let large = match order.overflow {
        0 => e.select(is_above_finite, below, above),
        1 => e.select(is_below_finite, above, below),
        2 => e.binary(Binary::Add, above, below),
        _ => by(e, shrunk, SHRINK.recip()),
    };
    // A term that is itself infinite or NaN decides the sum in any order.
    let are_terms_finite = is_below(e, shrunk, infinity);
    let large = e.select(are_terms_finite, large, sum);
    e.select(fits, small, large)
}
