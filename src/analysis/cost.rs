//! The cost model: rough cycles for each operation, and for a region as a polynomial in its sizes.

use std::collections::BTreeMap;
use std::fmt;

use super::inlined::Inlined;
use crate::ir::*;

pub const ARITHMETIC: f64 = 0.5;
pub const DIVISION: f64 = 4.5;
pub const CALL: f64 = 30.0;
const CALL_PER_LANE: f64 = 5.0;
pub const ALLOCATION: f64 = 20.0;
/// Reaching a kernel of the runtime, and each multiplication of a matrix product there.
pub const KERNEL_ENTRY: f64 = 100.0;
pub const PRODUCT_TERM: f64 = 0.15;
/// The latency of one addition, which bounds an iteration that depends on the one before.
pub const CHAIN: f64 = 4.0;
pub const BRANCH: f64 = 2.0;
pub const LOOP_ENTRY: f64 = 4.0;
/// Folding the lanes, and the iterations left over.
pub const VECTOR_ENTRY: f64 = 14.0;

/// Guesses at a trip count that is not known: a short one, a usual one and a long one.
pub const SHORT: f64 = 3.0;
pub const USUAL: f64 = 16.0;
pub const LONG: f64 = 256.0;

/// The cycles of an operation on scalars, apart from the elements of any array that it fills.
pub fn cycles(prim: &Prim, args: &[Var], vars: &Vars) -> f64 {
    match prim {
        _ if Inlined::of(prim, args, vars).is_some_and(Inlined::is_short) => DIVISION,
        _ if prim.is_call() => CALL,
        Prim::Binary(Binary::Powi) if vars.int(args[1]).is_none() => CALL,
        Prim::Binary(Binary::Div | Binary::Rem) if vars.ty(args[0]).is(Scalar::I64) => {
            2.0 * DIVISION
        }
        Prim::Binary(Binary::Div) | Prim::Unary(Unary::Sqrt) => DIVISION,
        Prim::Fill | Prim::Open => ALLOCATION,
        Prim::Pack => args.len() as f64,
        Prim::Accumulate => 2.5 * ARITHMETIC,
        _ => ARITHMETIC,
    }
}

/// The cycles from an operation's operands to its result.
pub fn latency(prim: &Prim, args: &[Var], vars: &Vars) -> f64 {
    match cycles(prim, args, vars) {
        CALL => 2.0 * CALL,
        DIVISION => 5.0 * CHAIN,
        _ => CHAIN,
    }
}

/// A region's work, in arithmetic operations: for each product of sizes, how many times it counts.
#[derive(Clone, Default)]
pub struct Work(pub BTreeMap<VarList, i64>);

impl Work {
    /// Only the trip counts that are `known` appear. Any other is taken to be usual.
    pub fn of(stmts: &[Stmt], known: &impl Fn(Var) -> bool, vars: &Vars) -> Self {
        let mut work = Self::default();
        work.add(stmts, &(VarList::new(), 1), known, vars);
        work
    }

    fn add(
        &mut self,
        stmts: &[Stmt],
        runs: &(VarList, i64),
        known: &impl Fn(Var) -> bool,
        vars: &Vars,
    ) {
        let times = |(mut sizes, factor): (VarList, i64), count: Option<Var>| {
            let constant = match count.map(|count| (count, vars.int(count))) {
                Some((_, Some(constant))) => constant.max(0),
                Some((count, None)) if known(count) => {
                    sizes.insert(sizes.partition_point(|&size| size < count), count);
                    1
                }
                _ => USUAL as i64,
            };
            (sizes, factor.saturating_mul(constant))
        };
        let mut own = 0.0;
        for stmt in stmts {
            own += match &stmt.op {
                // In a long loop, what is slow runs in lanes.
                Op::Prim(prim, args) => cycles(prim, args, vars).min(CALL_PER_LANE),
                Op::External(call) => {
                    let sizes = call.results.iter().flat_map(|(_, dims)| dims).take(3);
                    self.count(sizes.fold(runs.clone(), |runs, &size| times(runs, Some(size))));
                    KERNEL_ENTRY
                }
                op => {
                    let inside = stmt
                        .as_loop()
                        .map(|looped| times(runs.clone(), looped.count()));
                    for inner in op.regions() {
                        self.add(&inner.stmts, inside.as_ref().unwrap_or(runs), known, vars);
                    }
                    ARITHMETIC
                }
            };
        }
        self.count((
            runs.0.clone(),
            runs.1.saturating_mul((own / ARITHMETIC) as i64),
        ));
    }

    fn count(&mut self, (sizes, times): (VarList, i64)) {
        let total = self.0.entry(sizes).or_default();
        *total = total.saturating_add(times);
    }

    /// The total, if no size appears.
    pub fn constant(&self) -> Option<i64> {
        let is_constant = self.0.keys().all(|sizes| sizes.is_empty());
        is_constant.then(|| self.0.values().sum())
    }
}

impl fmt::Display for Work {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (k, (sizes, times)) in self.0.iter().enumerate() {
            write!(f, "{}{times}", if k == 0 { "" } else { " + " })?;
            sizes.iter().try_for_each(|size| write!(f, " {size}"))?;
        }
        Ok(())
    }
}
