//! Runs a parallel loop several iterations at a time.
//!
//! ```text
//! for each segment of iterations between splits {
//!     while a whole block of iterations is left { run the block }
//!     fold the lanes' sums into the scalar ones
//!     run the iterations left over, and the one at the split, singly
//! }
//! ```
//! The last block may instead overlap the one before, and the lanes that repeat an iteration then
//! do not count. Or what is left over may run in padded blocks.

use super::access::{Storage, read, write};
use super::bounds::is_proved;
use super::buffers::pooled;
use super::control::count_to;
use super::lanes::{Lanes, each_lane, numbers, select, vector};
use super::loops::{Progress, do_while, only_if, run_singly};
use super::outputs::{Running, iteration, search, worst};
use super::ownership::release;
use super::scalars::{arithmetic, combine, empty_sum};
use super::value::{Array, Form, Val, kind_of};
use super::{Lowering, preheader};
use crate::ir::*;
use crate::lir::{Compare, Operand, Pressure, Pure};
use crate::schedule::{Padding, Split, Vectorisation};

/// A vectorised loop being lowered.
#[derive(Clone, Copy)]
struct Vectorised<'r, 'a> {
    running: &'r Running<'r>,
    plan: &'a Vectorisation,
}

/// Runs the iterations up to `to`, of which there is at least one.
pub fn run<'a>(
    f: &mut Lowering<'a>,
    running: &Running,
    plan: &'a Vectorisation,
    start: Progress,
    to: Operand,
) -> Progress {
    let this = Vectorised { running, plan };
    if plan.splits.is_empty() {
        let width = plan.width as i64;
        let is_whole = |count: i64| count % width == 0 || (plan.overlaps && count > width);
        let has_no_rest = to.minus(start.0).is_some_and(is_whole) && plan.short_counts.is_empty();
        let mut progress = this.blocks(f, start, to);
        if has_no_rest {
            return progress;
        }
        if let Some(padding) = plan.padding {
            progress = this.padded(f, padding, progress, to);
        }
        return this.singles(f, progress, to);
    }
    do_while(f, running, start, Pressure::Nest, |f, start| {
        let end = (plan.splits.iter()).fold(to, |end, split| next_split(f, split, start.0, end));
        let progress = this.blocks(f, start, end);
        // Blocks start at even indices, where their stores are aligned.
        let past = f.lir.and(end.plus(2), Operand::int(-2));
        let is_inside = f.lir.compare(Compare::Below, past, to);
        let past = f.lir.select(is_inside, past, to);
        let progress = this.singles(f, progress, past);
        (f.lir.compare(Compare::Lt, progress.0, to), progress)
    })
}

impl<'r, 'a> Vectorised<'r, 'a> {
    /// Runs as many whole blocks as fit before `end`, which may be none.
    fn blocks(self, f: &mut Lowering<'a>, start: Progress, end: Operand) -> Progress {
        let Self { running, plan } = self;
        let fits = f
            .lir
            .compare(Compare::Le, start.0, end.plus(-(plan.width as i64)));
        let mut enters = self.and_inner_loops_are_short(f, fits);
        for (split, usual) in plan.splits.iter().filter_map(|s| Some((s, s.usually?))) {
            let holds = test(f, split, start.0);
            let is_usual = if usual { holds } else { f.lir.not(holds) };
            enters = f.lir.and(enters, is_usual);
        }
        only_if(f, running, enters, start, |f, (first, before)| {
            for split in &plan.splits {
                let holds = split
                    .usually
                    .map_or_else(|| test(f, split, first), Operand::bool);
                f.values.insert(split.result, Val::Uniform(holds));
                f.facts.note_done(split.result);
            }
            preheader::run(f, running.looped, &plan.segment, [first, end.plus(-1)]);
            self.whole_blocks(f, (first, before), end)
        })
    }

    /// Runs at least one block.
    fn whole_blocks(
        self,
        f: &mut Lowering<'a>,
        (first, before): Progress,
        end: Operand,
    ) -> Progress {
        let Self { running, plan } = self;
        let (width, lanes) = (
            plan.width as i64,
            Lanes::all(plan, plan.width, running.looped.index()),
        );
        f.lanes = Some(lanes.clone());
        let staged = staging_buffers(f, &lanes);
        let (wide, fresh) = self.widen(f);
        let (reached, partial) = do_while(
            f,
            &wide,
            (first, fresh),
            running.pressure,
            |f, (index, state)| {
                let (start, counted) = match plan.overlaps {
                    true => overlapping_block(f, index, end.plus(-width)),
                    false => (index, None),
                };
                let indices = Val::Affine {
                    first: start,
                    step: Operand::int(1),
                };
                (staged.iter()).for_each(|(matrix, rows)| stage(f, *matrix, rows, &indices));
                f.lanes = Some(Lanes {
                    counted,
                    staged: staged.iter().cloned().collect(),
                    ..lanes
                });
                let next = iteration(f, &wide, &indices, &state);
                let (index, last_start) = (
                    start.plus(width),
                    end.plus(if plan.overlaps { -1 } else { -width }),
                );
                (f.lir.compare(Compare::Le, index, last_start), (index, next))
            },
        );
        let after = self.narrow(f, before, &partial);
        f.lanes = None;
        staged.iter().for_each(|(_, rows)| release(f, rows.owner));
        (reached, after)
    }

    /// Runs blocks in which the lanes past the end repeat the last iteration, if enough is left.
    fn padded(
        self,
        f: &mut Lowering<'a>,
        padding: Padding,
        start: Progress,
        end: Operand,
    ) -> Progress {
        let Self { running, plan } = self;
        let last_start = end.plus(-padding.least_iterations);
        let is_enough = f.lir.compare(Compare::Le, start.0, last_start);
        let enters = self.and_inner_loops_are_short(f, is_enough);
        only_if(f, running, enters, start, |f, start| {
            do_while(
                f,
                running,
                start,
                self.pressure_of_few(),
                |f, (first, before)| {
                    let lanes = Lanes::all(plan, padding.width, running.looped.index());
                    f.lanes = Some(lanes.clone());
                    let indices = each_lane(f, |f, k| {
                        combine(&mut f.lir, Binary::Min, first.plus(k as i64), end.plus(-1))
                    });
                    let (numbers, left) = (numbers(f), f.lir.sub(end, first));
                    let is_new = arithmetic(f, Binary::Lt, &numbers, &Val::Uniform(left));
                    f.lanes = Some(Lanes {
                        counted: Some(vector(f, &is_new)),
                        ..lanes
                    });
                    let (wide, fresh) = self.widen(f);
                    let partial = iteration(f, &wide, &indices, &fresh);
                    let (next, after) = (
                        first.plus(padding.width as i64),
                        self.narrow(f, before, &partial),
                    );
                    f.lanes = None;
                    (f.lir.compare(Compare::Le, next, last_start), (next, after))
                },
            )
        })
    }

    fn singles(self, f: &mut Lowering, start: Progress, end: Operand) -> Progress {
        let is_left = f.lir.compare(Compare::Lt, start.0, end);
        only_if(f, self.running, is_left, start, |f, rest| {
            run_singly(f, self.running, rest, end, self.pressure_of_few())
        })
    }

    /// A loop of few iterations is not worth copies of what it reads.
    fn pressure_of_few(self) -> Pressure {
        self.running.pressure.max(Pressure::Loose)
    }

    fn and_inner_loops_are_short(self, f: &mut Lowering, condition: Operand) -> Operand {
        let limit = Operand::int(self.plan.short_limit);
        let all = (self.plan.short_counts.iter()).fold(Operand::bool(true), |all, &count| {
            let is_short = f.lir.compare(Compare::Le, f.scalar(count), limit);
            f.lir.and(all, is_short)
        });
        f.lir.and(condition, all)
    }

    /// The same loop with a partial result in each lane, and those before the first block.
    fn widen(self, f: &Lowering) -> (Running<'r>, Vec<Val>) {
        let (mut wide, mut fresh) = (self.running.clone(), Vec::new());
        for (output, &yielded) in wide.looped.outputs.iter().zip(&wide.looped.body.results) {
            let kind = kind_of(f.vars.ty(yielded).scalar());
            match output {
                Output::Sum(_) => fresh.push(empty_sum(kind)),
                Output::Max => fresh.push(worst(output, kind)),
                Output::ArgMax | Output::ArgMin => {
                    fresh.extend([Operand::int(0), worst(output, kind)])
                }
                _ => {}
            }
        }
        wide.forms = vec![Form::Varying; fresh.len()];
        (wide, fresh.into_iter().map(Val::Uniform).collect())
    }

    /// Folds what the lanes found into the scalar state.
    fn narrow(self, f: &mut Lowering, mut state: Vec<Val>, partial: &[Val]) -> Vec<Val> {
        for (output, &slot) in self.running.looped.outputs.iter().zip(&self.running.slots) {
            match output {
                Output::Sum(_) | Output::Max => {
                    let op = if *output == Output::Max {
                        Binary::Max
                    } else {
                        Binary::Add
                    };
                    let total = across_lanes(f, op, &partial[slot]);
                    state[slot] = arithmetic(f, op, &state[slot], &total);
                }
                Output::ArgMax | Output::ArgMin => {
                    let [index, best] = first_winner(f, output, &partial[slot], &partial[slot + 1]);
                    let found =
                        search(f, output, [&state[slot], &state[slot + 1]], [&index, &best]);
                    state[slot..slot + 2].clone_from_slice(&found);
                }
                _ => {}
            }
        }
        state
    }
}

/// A split's comparison on a given iteration.
fn test(f: &mut Lowering, split: &Split, index: Operand) -> Operand {
    let (moving, limit) = (
        preheader::evaluate(f, &split.moving, index).scalar(),
        f.scalar(split.limit),
    );
    let [a, b] = if split.is_limit_first {
        [limit, moving]
    } else {
        [moving, limit]
    };
    combine(&mut f.lir, split.op, a, b)
}

/// The first iteration from `index` on that meets a split's limit, or else `end`.
fn next_split(f: &mut Lowering, split: &Split, index: Operand, end: Operand) -> Operand {
    let (moving, rises) = (
        preheader::evaluate(f, &split.moving, index).scalar(),
        split.moving.stride > 0,
    );
    let wrap = split
        .may_wrap
        .then_some(Operand::int(if rises { i64::MAX } else { i64::MIN }));
    wrap.into_iter()
        .chain([f.scalar(split.limit)])
        .fold(end, |end, limit| {
            let gap = if rises {
                f.lir.sub(limit, moving)
            } else {
                f.lir.sub(moving, limit)
            };
            let (left, meets) = (f.lir.sub(end, index), f.lir.add(index, gap));
            let is_sooner = f.lir.compare(Compare::Below, gap, left);
            f.lir.select(is_sooner, meets, end)
        })
}

/// Where the block that covers `index` starts, and which of its lanes are new.
fn overlapping_block(
    f: &mut Lowering,
    index: Operand,
    last_start: Operand,
) -> (Operand, Option<Operand>) {
    let is_past = f.lir.compare(Compare::Lt, last_start, index);
    let start = f.lir.select(is_past, last_start, index);
    let (repeated, numbers) = (f.lir.sub(index, start), numbers(f));
    let is_new = arithmetic(f, Binary::Lt, &Val::Uniform(repeated.plus(-1)), &numbers);
    (start, Some(vector(f, &is_new)))
}

/// Room for the lanes' rows of each staged matrix, if those rows are known to exist.
fn staging_buffers(f: &mut Lowering, lanes: &Lanes) -> Vec<(Var, Array)> {
    let buffer = |&var: &Var| {
        let matrix =
            Some(f.array(var)).filter(|matrix| is_proved(f, lanes.index, matrix.dims[0]))?;
        let [data, owner] = pooled(f, matrix.dims[1], Storage::of(f, f.vars.ty(var), true));
        let (dims, wide) = (matrix.dims[1..].into(), true);
        Some((
            var,
            Array {
                data,
                owner,
                dims,
                wide,
            },
        ))
    };
    lanes
        .plan
        .uniformity
        .staged
        .iter()
        .filter_map(buffer)
        .collect()
}

fn stage(f: &mut Lowering, var: Var, rows: &Array, indices: &Val) {
    let (matrix, ty) = (f.array(var), f.vars.ty(var));
    count_to(f, rows.dims[0], |f, column| {
        let element = read(f, &matrix, ty, &[indices.clone(), Val::Uniform(column)]);
        write(f, rows, ty, &[Val::Uniform(column)], &element);
    });
}

fn across_lanes(f: &mut Lowering, op: Binary, value: &Val) -> Val {
    let mut rest = vector(f, value);
    while rest.is_vector() {
        let half = if rest.lanes == 2 {
            Pure::Extract
        } else {
            Pure::Half
        };
        let [low, high] = [0, 1].map(|which| f.lir.pure(half(which), &[rest]));
        rest = combine(&mut f.lir, op, low, high);
    }
    Val::Uniform(rest)
}

/// The best of the lanes' winners, and of equals the earliest.
fn first_winner(f: &mut Lowering, output: &Output, indices: &Val, values: &Val) -> [Val; 2] {
    let op = if *output == Output::ArgMax {
        Binary::Max
    } else {
        Binary::Min
    };
    let best = across_lanes(f, op, values);
    let equals = arithmetic(f, Binary::Eq, values, &best);
    let is_nan = arithmetic(f, Binary::Ne, values, values);
    let wins = arithmetic(f, Binary::Or, &equals, &is_nan);
    let candidates = select(f, &wins, indices, &Val::Uniform(Operand::int(i64::MAX)));
    [across_lanes(f, Binary::Min, &candidates), best]
}
