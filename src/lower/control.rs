//! Branches and loops of the low-level IR, with the facts that hold inside each.

use super::Lowering;
use crate::lir::{Block, Compare, Operand, Operands, Pressure};

/// Runs code whose checks show nothing about what follows it.
pub fn forgetting<'a, T>(f: &mut Lowering<'a>, code: impl FnOnce(&mut Lowering<'a>) -> T) -> T {
    f.facts.open_scope();
    let result = code(f);
    f.facts.close_scope();
    result
}

/// One side of a branch.
pub fn side<'a>(
    f: &mut Lowering<'a>,
    is_cold: bool,
    code: impl FnOnce(&mut Lowering<'a>) -> Operands,
) -> Block {
    f.lir.open(is_cold);
    let results = forgetting(f, code);
    f.lir.close(&results)
}

/// What the code gives if the condition holds, and otherwise `skipped`.
pub fn only_if<'a>(
    f: &mut Lowering<'a>,
    condition: Operand,
    skipped: &[Operand],
    code: impl FnOnce(&mut Lowering<'a>) -> Operands,
) -> Operands {
    match condition.known() {
        Some(0) => skipped.into(),
        Some(_) => forgetting(f, code),
        None => {
            let otherwise = f.lir.empty_side(skipped);
            let then = side(f, false, code);
            f.lir.branch(condition, [then, otherwise], false)
        }
    }
}

/// `usual` if the condition holds, as it nearly always does, and otherwise what the code gives.
pub fn unless<'a, const N: usize>(
    f: &mut Lowering<'a>,
    holds: Operand,
    usual: [Operand; N],
    code: impl FnOnce(&mut Lowering<'a>) -> [Operand; N],
) -> [Operand; N] {
    let then = f.lir.empty_side(&usual);
    let otherwise = side(f, true, |f| code(f)[..].into());
    let results = f.lir.branch(holds, [then, otherwise], true);
    std::array::from_fn(|k| results[k])
}

/// The body gives whether to go round again, and with what.
pub fn do_while<'a>(
    f: &mut Lowering<'a>,
    first: &[Operand],
    pressure: Pressure,
    body: impl FnOnce(&mut Lowering<'a>, &[Operand]) -> (Operand, Operands),
) -> Operands {
    let params = f.lir.open_loop(first);
    let (again, mut results) = forgetting(f, |f| body(f, &params));
    results.insert(0, again);
    let body = f.lir.close(&results);
    f.lir.repeat(first, body, pressure)
}

/// A loop of our own, which makes no values.
pub fn count_to<'a>(
    f: &mut Lowering<'a>,
    count: Operand,
    body: impl FnOnce(&mut Lowering<'a>, Operand),
) {
    let runs = f.lir.compare(Compare::Lt, Operand::int(0), count);
    only_if(f, runs, &[], |f| {
        do_while(f, &[Operand::int(0)], Pressure::Loose, |f, index| {
            body(f, index[0]);
            let next = index[0].plus(1);
            (f.lir.compare(Compare::Lt, next, count), [next][..].into())
        });
        Operands::new()
    });
}
