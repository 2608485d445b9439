//! Sorts a run of a loop's iterations by the length of an inner loop, so that the lanes of a block
//! leave that at about the same time.

use super::control::count_to;
use super::value::Val;
use super::{Lowering, regions};
use crate::ir::Loop;
use crate::lir::{Access, Operand, Routine};
use crate::schedule::Grouping;

/// Writes the iterations from `first` up to `end` to `order`, and the last of them a block's worth
/// of times more.
pub fn sort(
    f: &mut Lowering,
    looped: &Loop,
    grouping: &Grouping,
    order: Operand,
    [first, end]: [Operand; 2],
    width: usize,
) {
    let (count, outer) = (f.lir.sub(end, first), f.at);
    count_to(f, count, |f, k| {
        let index = f.lir.add(first, k);
        f.values.insert(looped.index(), Val::Uniform(index));
        for &at in &grouping.statements {
            regions::statement(f, &looped.body.stmts[at]);
        }
        let offset = f.lir.mul(k, Operand::int(8));
        let address = f.lir.add(order, offset);
        f.lir
            .store(Access::Plain, address, f.scalar(grouping.count));
    });
    f.at = outer;
    let args = [order, count, first, Operand::int(width as i64)];
    f.lir.call(Routine::Group, &args, []);
}
