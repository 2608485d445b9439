//! Chooses the inner loop by whose length the iterations are sorted into blocks.
//!
//! A block runs for as long as its longest lane. With lengths as uneven as those of real histories,
//! most lanes would idle most of the time.

use super::Context;
use super::uniformity::{Spread, Uniformity};
use crate::ir::*;

/// A longer computation of a length is not worth repeating.
const LONGEST: usize = 32;

pub struct Grouping {
    /// The inner loop's trip count.
    pub count: Var,
    /// The statements of the body that give it, by position. They run once more, ahead of the rest.
    pub statements: Vec<usize>,
}

pub(super) fn grouping(cx: &Context, looped: &Loop, uniformity: &Uniformity) -> Option<Grouping> {
    // A search takes the first of equals, so it needs its order.
    let is_search = |output: &Output| matches!(output, Output::ArgMax | Output::ArgMin);
    let mut reads_across = |stmt: &Stmt| match stmt.prim() {
        Some((Prim::Index, [.., last]) | (Prim::Accumulate, [.., last, _])) => {
            *last == looped.index()
        }
        _ => false,
    };
    let (mut counts, mut needs_order) = (Vec::new(), looped.outputs.iter().any(is_search));
    looped.body.walk(&mut |stmt| {
        let count = stmt.as_loop().and_then(Loop::count);
        // Neighbouring rows of a triangle are alike already.
        if let Some(count) = count.filter(|&count| uniformity.spread(count) == Spread::Varying) {
            counts.push((stmt.size(), count));
            // In any other order, each of these would be a gather.
            needs_order |= stmt.any(&mut reads_across);
        }
    });
    let (_, count) = counts.into_iter().max().filter(|_| !needs_order)?;
    let statements = statements(cx, &looped.body, count)?;
    Some(Grouping { count, statements })
}

/// `None` unless they only read and do arithmetic, and run on every iteration.
fn statements(cx: &Context, body: &Region, count: Var) -> Option<Vec<usize>> {
    let (mut needed, mut found) = (VarSet::from_iter([count]), Vec::new());
    for (at, stmt) in body.stmts.iter().enumerate().rev() {
        if stmt.results.iter().any(|var| needed.contains(var)) {
            let (prim, args) = stmt.prim()?;
            let is_owned = cx.schedule.buffers.counted_rows.contains(&stmt.results[0]);
            if !prim.is_cheap() || matches!(prim, Prim::Pack | Prim::NanGuard) || is_owned {
                return None;
            }
            needed.extend(args);
            found.push(at);
        }
    }
    found.reverse();
    (1..=LONGEST).contains(&found.len()).then_some(found)
}
