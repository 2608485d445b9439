//! An array of which each iteration touches only its own element or row is built from those.

use super::{Carried, Pass, defining, replace_stmts};
use crate::analysis::{Affine, Linear};
use crate::ir::*;

/// An index on the outer axis that moves by one with each iteration.
pub struct Sweep {
    count: Var,
    is_reversed: bool,
    /// How many elements it leaves out at the start and at the end, if those are constants.
    margins: Option<[i64; 2]>,
    linear: Linear,
}

impl Sweep {
    fn is_in_bounds(&self) -> bool {
        self.margins
            .is_some_and(|[low, high]| low >= 0 && high >= 0)
    }
}

/// Whether every path through the region indexes or updates a version.
fn always_touches(region: &Region, versions: &VarSet) -> bool {
    region.stmts.iter().any(|stmt| match &stmt.op {
        Op::Prim(Prim::Index | Prim::Update, args) => versions.contains(&args[0]),
        Op::If(_, sides) => sides.iter().all(|side| always_touches(side, versions)),
        _ => false,
    })
}

impl Pass {
    pub(super) fn sweep(&self, looped: &Loop, count: Var, carried: &Carried) -> Option<Sweep> {
        let mut indices = carried
            .versions
            .accesses
            .iter()
            .map(|stmt| stmt.prim().map(|(_, args)| args[1]));
        let index = indices.next()??;
        if !indices.all(|other| other == Some(index)) {
            return None;
        }
        let (vars, k) = (&self.e.vars, looped.index());
        let linear = Affine::of_loop(looped, vars)
            .along(index, k, vars)
            .filter(Linear::is_unit)?;
        let length = self.sizes.dims(carried.init).first();
        let margins = length.and_then(|&length| {
            let low = match linear.stride {
                1 => self.sizes.difference(vars, index, k)?,
                _ => {
                    self.sizes
                        .constant(vars, &[(index, 1), (k, 1), (count, -1)])?
                        + 1
                }
            };
            Some([low, self.sizes.difference(vars, length, count)? - low])
        });
        let sweep = Sweep {
            count,
            is_reversed: linear.stride < 0,
            margins,
            linear,
        };
        (sweep.is_in_bounds() || always_touches(&looped.body, &carried.versions.all))
            .then_some(sweep)
    }

    /// Makes the loop collect each iteration's row. Gives the statements that put those in the array.
    pub(super) fn collect(
        &mut self,
        looped: &mut Loop,
        results: &mut VarList,
        carried: &Carried,
        sweep: &Sweep,
        depth: usize,
    ) -> Vec<Stmt> {
        let (first, dims) = (sweep.linear.first(&mut self.e), self.e.dims(carried.init));
        let row = self.on_rows(looped, carried, sweep, first);
        if dims.len() > 1 || self.is_fresh(carried.init, depth) {
            self.fresh.insert(row, depth + 1);
        }
        looped.outputs[carried.output] = Output::rows(&dims[1..]);
        let is_whole = sweep.margins == Some([0, 0]);
        if is_whole && !sweep.is_reversed {
            return Vec::new();
        }
        let e = &mut self.e;
        let (zero, one) = (e.constant(0_i64), e.constant(1_i64));
        let count = if is_whole {
            sweep.count
        } else {
            e.binary(Binary::Max, sweep.count, zero)
        };
        looped.iterations = Iterations::Count(count);
        let after_first = e.binary(Binary::Add, first, one);
        let (from, to) = match sweep.is_reversed {
            true => (e.binary(Binary::Sub, after_first, count), after_first),
            false => (first, e.binary(Binary::Add, first, count)),
        };
        if !sweep.is_in_bounds() {
            check_ends(e, first, count, sweep.is_reversed, dims[0]);
        }
        let rows = e.vars.fresh_like(carried.result);
        results[carried.output] = rows;
        let mut element = |e: &mut Emitter, at: &[Var]| {
            let new = |e: &mut Emitter| {
                let [a, b] = if sweep.is_reversed {
                    [first, at[0]]
                } else {
                    [at[0], first]
                };
                let k = e.binary(Binary::Sub, a, b);
                e.index(rows, &[&[k], &at[1..]].concat())
            };
            let or_old = |e: &mut Emitter, test: Var, then: &dyn Fn(&mut Emitter) -> Var| {
                let (then, old) = (
                    e.region(|e| vec![then(e)]),
                    e.region(|e| vec![e.index(carried.init, at)]),
                );
                e.branch(test, then, old)[0]
            };
            if is_whole {
                return new(e);
            }
            let (has_begun, goes_on) = (
                e.binary(Binary::Le, from, at[0]),
                e.binary(Binary::Lt, at[0], to),
            );
            or_old(e, has_begun, &|e| or_old(e, goes_on, &new))
        };
        defining(e, carried.result, |e| e.build(&dims, &mut element))
    }

    /// Makes each version the row at the sweep's index. Gives the first, which the body now reads.
    fn on_rows(&mut self, looped: &mut Loop, carried: &Carried, sweep: &Sweep, first: Var) -> Var {
        let e = &mut self.e;
        let ty = e
            .ty(carried.param)
            .with_rank(e.ty(carried.param).rank() - 1);
        let mut versions = Vec::from_iter(carried.versions.all.iter().copied());
        versions.sort();
        let rows: VarMap<Var> = versions
            .into_iter()
            .map(|var| (var, e.vars.fresh(ty.clone())))
            .collect();
        rows.values()
            .for_each(|&row| self.sizes.note_row(row, carried.init));
        let mut aliases = rows.clone();
        replace_stmts(e, &mut looped.body, |e, mut stmt| {
            let is_version =
                |args: &[Var]| args.first().is_some_and(|array| rows.contains_key(array));
            match &mut stmt.op {
                Op::Prim(Prim::Dim(_), args) if is_version(args) => args[0] = carried.init,
                Op::Prim(prim, args) if is_version(args) => {
                    args.remove(1);
                    if args.len() == 1 + usize::from(*prim == Prim::Update) {
                        aliases.insert(stmt.results[0], args[args.len() - 1]);
                        return;
                    }
                }
                Op::Loop(inner) => {
                    for output in &mut inner.outputs {
                        if let Output::Carry {
                            param, same_shape, ..
                        } = output
                            && let Some(&row) = rows.get(param)
                        {
                            (*param, *same_shape) = (row, *same_shape && e.ty(*param).rank() > 1);
                        }
                    }
                }
                _ => {}
            }
            for result in &mut stmt.results {
                *result = rows.get(result).copied().unwrap_or(*result);
            }
            e.push(stmt);
        });
        looped.body.substitute(&mut |mut var| {
            while let Some(&other) = aliases.get(&var) {
                var = other;
            }
            var
        });
        let (row, k) = (rows[&carried.param], looped.index());
        let read = defining(e, row, |e| {
            let index = e.binary(
                if sweep.is_reversed {
                    Binary::Sub
                } else {
                    Binary::Add
                },
                first,
                k,
            );
            e.index(carried.init, &[index])
        });
        looped.body.stmts.splice(..0, read);
        row
    }
}

/// Fails at the first index of a sweep that is out of bounds.
fn check_ends(e: &mut Emitter, first: Var, count: Var, is_reversed: bool, length: Var) {
    let [zero, one] = [0_i64, 1].map(|n| e.constant(n));
    let (runs, steps) = (
        e.binary(Binary::Lt, zero, count),
        e.binary(Binary::Sub, count, one),
    );
    let (room, onward) = match is_reversed {
        true => (e.binary(Binary::Add, first, one), Binary::Sub),
        false => (e.binary(Binary::Sub, length, first), Binary::Add),
    };
    let steps = e.binary(Binary::Min, steps, room);
    let last = e.binary(onward, first, steps);
    let checks = e.region(|e| {
        e.check(Failure::Index, first, length);
        e.check(Failure::Index, last, length);
        Vec::new()
    });
    e.branch(runs, checks, Region::default());
}
