//! Turns additions at an offset from a loop's index into reads, as the reverse of a stencil is.
//!
//! ```text
//! t = open(a);  loop n |i| { t[i + c] += x };  b = close(t)
//!     =>    g = loop n |i| { yield x };  b = build |j| { a[j] + g[j - c] where that exists }
//! ```
//! The build can then be fused into its reader, so that nothing is zeroed or read back.

use crate::analysis::Affine;
use crate::ir::*;

/// Each addition becomes an array of its own, so many are better left as they are.
const ADDITIONS: usize = 4;
/// The largest offset, and the most by which a loop may be longer or shorter than the array.
const REACH: i64 = 4;

/// Gives whether it found any.
pub fn gather(program: &mut Program) -> bool {
    let mut e = Emitter::new(std::mem::take(&mut program.vars));
    let mut uses = VarMap::<usize>::default();
    program.body.uses(&mut |var| {
        if e.ty(var).is_accumulator() {
            *uses.entry(var).or_default() += 1;
        }
    });
    if uses.is_empty() {
        program.vars = e.vars;
        return false;
    }
    let affine = Affine::of(&program.body, &e.vars);
    let mut found = false;
    program.body.rewrite(&mut |region| {
        let mut totals = convertible(region, &uses, &affine, &e.vars);
        if totals.is_empty() {
            return;
        }
        found = true;
        e.open();
        for mut stmt in std::mem::take(&mut region.stmts) {
            e.at = stmt.at;
            match &mut stmt.op {
                Op::Prim(Prim::Open, args)
                    if let Some(total) = totals.get_mut(&stmt.results[0]) =>
                {
                    total.start = Some(args[0]);
                    continue;
                }
                Op::Prim(Prim::Close, args) if let Some(total) = totals.get(&args[0]) => {
                    let mut build = e.region(|e| vec![total.gather(e)]).stmts;
                    build.last_mut().expect("a loop").results = stmt.results;
                    build.into_iter().for_each(|stmt| e.push(stmt));
                    continue;
                }
                Op::Loop(looped) => {
                    collect(&mut e, looped, &mut stmt.results, &mut totals, &affine)
                }
                _ => {}
            }
            e.push(stmt);
        }
        region.stmts = e.close(Vec::new(), Vec::new()).stmts;
    });
    program.vars = e.vars;
    found
}

/// By how much one integer exceeds another, if that is a constant within reach.
fn excess(var: Var, over: Var, affine: &Affine, vars: &Vars) -> Option<i64> {
    let (base, by) = match (vars.int(var), vars.int(over)) {
        (Some(var), Some(constant)) => (over, var.checked_sub(constant)?),
        _ => affine.offset(var, vars),
    };
    let is_near = base == over && (-REACH..=REACH).contains(&by);
    is_near.then_some(by).or((var == over).then_some(0))
}

struct Total {
    size: Var,
    start: Option<Var>,
    terms: Vec<Term>,
}

/// `values[j - offset]`.
struct Term {
    values: Var,
    offset: i64,
    /// How much longer `values` is than the total.
    excess: i64,
}

impl Total {
    fn gather(&self, e: &mut Emitter) -> Var {
        let start = self.start.expect("an accumulator is opened first");
        e.build(&[self.size], &mut |e, j| {
            let first = e.index(start, j);
            self.terms.iter().fold(first, |sum, term| {
                let [back, from_end, zero] =
                    [-term.offset, -term.offset - term.excess, 0].map(|k| e.constant(k));
                let [iteration, against_end] =
                    [back, from_end].map(|by| e.binary(Binary::Add, j[0], by));
                let mut exists = e.constant(true);
                for (may_fail, op, a, b) in [
                    (term.offset > 0, Binary::Le, zero, iteration),
                    (
                        term.offset + term.excess < 0,
                        Binary::Lt,
                        against_end,
                        self.size,
                    ),
                ] {
                    if may_fail {
                        let holds = e.binary(op, a, b);
                        exists = e.binary(Binary::And, exists, holds);
                    }
                }
                let with = e.region(|e| {
                    let value = e.index(term.values, &[iteration]);
                    vec![e.binary(Binary::Add, sum, value)]
                });
                let without = e.region(|_| vec![sum]);
                e.branch(exists, with, without)[0]
            })
        })
    }
}

/// Visits the additions that a region makes outside any loop.
fn additions(region: &Region, visit: &mut impl FnMut(Var, Var)) {
    for stmt in &region.stmts {
        match &stmt.op {
            Op::Prim(Prim::Accumulate, args) if args.len() == 3 => visit(args[0], args[1]),
            Op::If(_, sides) => sides.iter().for_each(|side| additions(side, visit)),
            _ => {}
        }
    }
}

/// The region's accumulators of rank 1 whose every addition is in a loop of about their length.
fn convertible(
    region: &Region,
    uses: &VarMap<usize>,
    affine: &Affine,
    vars: &Vars,
) -> VarMap<Total> {
    let (mut lengths, mut counts) = (VarMap::default(), VarMap::<usize>::default());
    for stmt in &region.stmts {
        match &stmt.op {
            Op::Prim(Prim::Fill, args) if args.len() == 2 => {
                _ = lengths.insert(stmt.results[0], args[1])
            }
            Op::Prim(Prim::Open, args) if !vars.ty(args[0]).is_nested() => {
                lengths.extend(
                    lengths
                        .get(&args[0])
                        .map(|&length| (stmt.results[0], length)),
                );
            }
            Op::Loop(looped)
                if let Some(count) = looped.count().filter(|_| looped.is_parallel()) =>
            {
                let collected = looped
                    .outputs
                    .iter()
                    .zip(&stmt.results)
                    .filter(|pair| *pair.0 == Output::Collect);
                lengths.extend(collected.map(|(_, &array)| (array, count)));

                additions(&looped.body, &mut |total, index| {
                    let fits = lengths
                        .get(&total)
                        .is_some_and(|&length| excess(count, length, affine, vars).is_some());
                    if fits && excess(index, looped.index(), affine, vars).is_some() {
                        *counts.entry(total).or_default() += 1;
                    }
                });
            }
            _ => {}
        }
    }
    counts.retain(|total, count| *count <= ADDITIONS && uses[total] == *count + 1);
    let total = |total| {
        (
            total,
            Total {
                size: lengths[&total],
                start: None,
                terms: Vec::new(),
            },
        )
    };
    counts.into_keys().map(total).collect()
}

fn collect(
    e: &mut Emitter,
    looped: &mut Loop,
    results: &mut VarList,
    totals: &mut VarMap<Total>,
    affine: &Affine,
) {
    let mut taken = Vec::new();
    take_additions(e, &mut looped.body, totals, &mut taken);

    for Addition {
        total,
        index,
        value,
    } in taken
    {
        let values = e.vars.fresh(Type::array(Type::F64, 1));
        looped.outputs.push(Output::Collect);
        looped.body.results.push(value);
        results.push(values);
        let total = totals.get_mut(&total).expect("a convertible total");
        let offset = excess(index, looped.index(), affine, &e.vars);
        let excess = (looped.count()).and_then(|count| excess(count, total.size, affine, &e.vars));
        let (offset, excess) = offset.zip(excess).expect("a convertible addition");
        total.terms.push(Term {
            values,
            offset,
            excess,
        });
    }
}

struct Addition {
    total: Var,
    index: Var,
    /// Visible at the end of the region; `-0.0` where nothing was added.
    value: Var,
}

fn take_additions(
    e: &mut Emitter,
    region: &mut Region,
    totals: &VarMap<Total>,
    taken: &mut Vec<Addition>,
) {
    for stmt in &mut region.stmts {
        match &mut stmt.op {
            Op::Prim(prim @ Prim::Accumulate, args) if let Some(total) = totals.get(&args[0]) => {
                taken.push(Addition {
                    total: args[0],
                    index: args[1],
                    value: args[2],
                });
                (*prim, *args) = (
                    Prim::Check(Failure::Index),
                    [args[1], total.size][..].into(),
                );
            }
            Op::If(_, sides) => {
                for side in 0..2 {
                    let start = taken.len();
                    take_additions(e, &mut sides[side], totals, taken);
                    for addition in &mut taken[start..] {
                        sides[side].results.push(addition.value);
                        sides[1 - side].results.push(e.constant(-0.0));
                        addition.value = e.vars.fresh(Type::F64);
                        stmt.results.push(addition.value);
                    }
                }
            }
            _ => {}
        }
    }
}
