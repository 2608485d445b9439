//! Turns additions at an offset from a loop's index into reads, as the reverse of a stencil is.
//!
//! ```text
//! t = open(a);  loop n |i| { t[i + c] += x };  b = close(t)
//!     =>    g = loop n |i| { yield x };  b = build |j| { a[j] + g[j - c] where that exists }
//! ```
//! The build can then be inlined into its reader, so that nothing is zeroed or read back.

use crate::ir::*;

/// Each addition becomes an array of its own, so many are better left as they are.
const ADDITIONS: usize = 4;

/// Gives whether it found any.
pub fn gather_accumulations(program: &mut Program) -> bool {
    let mut e = Emitter::new(std::mem::take(&mut program.vars));
    let mut uses = VarMap::<usize>::default();
    program.body.uses(&mut |var| {
        if e.ty(var).is_accumulator() {
            *uses.entry(var).or_default() += 1;
        }
    });
    let mut found = false;
    program.body.rewrite(&mut |region| {
        let mut totals = convertible(region, &uses, &e.vars);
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
                Op::Loop(looped) => collect(&mut e, looped, &mut stmt.results, &mut totals),
                _ => {}
            }
            e.push(stmt);
        }
        region.stmts = e.close(Vec::new(), Vec::new()).stmts;
    });
    program.vars = e.vars;
    found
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
}

impl Total {
    fn gather(&self, e: &mut Emitter) -> Var {
        let start = self.start.expect("an accumulator is opened first");
        e.build(&[self.size], &mut |e, j| {
            let first = e.index(start, j);
            self.terms.iter().fold(first, |sum, term| {
                let [back, zero] = [-term.offset, 0].map(|k| e.constant(k));
                let trip = e.binary(Binary::Add, j[0], back);
                let exists = match term.offset {
                    0 => e.constant(true),
                    1.. => e.binary(Binary::Le, zero, trip),
                    _ => e.binary(Binary::Lt, trip, self.size),
                };
                let with = e.region(|e| {
                    let value = e.index(term.values, &[trip]);
                    vec![e.binary(Binary::Add, sum, value)]
                });
                let without = e.region(|_| vec![sum]);
                e.branch(exists, with, without)[0]
            })
        })
    }
}

/// The constant offsets from a loop's index that its body defines.
fn offsets(looped: &Loop, vars: &Vars) -> VarMap<i64> {
    let offset = |stmt: &Stmt| match stmt.prim()? {
        (Prim::Binary(Binary::Add), &[index, by]) if index == looped.index() => {
            Some((stmt.results[0], i32::try_from(vars.int(by)?).ok()?.into()))
        }
        _ => None,
    };
    looped
        .body
        .stmts
        .iter()
        .filter_map(offset)
        .chain([(looped.index(), 0)])
        .collect()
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

/// The region's accumulators of rank 1 whose every addition is in a loop over their whole length.
fn convertible(region: &Region, uses: &VarMap<usize>, vars: &Vars) -> VarMap<Total> {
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
                let offsets = offsets(looped, vars);
                additions(&looped.body, &mut |total, index| {
                    if lengths.get(&total) == Some(&count) && offsets.contains_key(&index) {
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

fn collect(e: &mut Emitter, looped: &mut Loop, results: &mut VarList, totals: &mut VarMap<Total>) {
    let offsets = offsets(looped, &e.vars);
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
        let term = Term {
            values,
            offset: offsets[&index],
        };
        totals
            .get_mut(&total)
            .expect("a convertible total")
            .terms
            .push(term);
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
