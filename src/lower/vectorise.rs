//! Runs a parallel loop several iterations at a time.
//!
//! ```text
//! for each segment of iterations between splits {
//!     while a whole block of iterations is left { run the block }
//!     fold the lanes' sums into the scalar ones
//!     run the iterations left over, and the one at the split, singly
//! }
//! ```
//! What is left over may instead run in masked blocks. Or the last block may overlap the one before,
//! and the lanes that repeat an iteration then do not count.

use cotangent_runtime::GROUPED;

use super::access::{Storage, read, write};
use super::bounds::is_proved;
use super::buffers::pooled;
use super::control::count_to;
use super::lanes::{Lanes, Tail, across_lanes, numbers, select, vector};
use super::loops::{Progress, do_while, only_if, run_singly};
use super::outputs::{Running, iteration, search, worst};
use super::ownership::release;
use super::scalars::{arithmetic, combine, empty_sum};
use super::value::{Array, Form, Val, kind_of};
use super::{Lowering, grouping, preheader};
use crate::ir::*;
use crate::lir::{Access, Compare, Kind, Operand, Pressure};
use crate::schedule::{AtMost, Grouping, Remainder, Split, Vectorisation};

/// A vectorised loop being lowered.
#[derive(Clone, Copy)]
struct Vectorised<'r, 'a> {
    running: &'r Running<'r>,
    plan: &'a Vectorisation,
}

#[derive(Clone, Copy, PartialEq)]
enum Blocks {
    Whole,
    Masked,
    /// Their iterations are listed at this address. The lanes past the end repeat the last.
    Listed(Operand),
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
        let has_no_rest =
            plan.wins.always_holds() && (plan.least_iterations == 1 || this.is_whole(start.0, to));
        let progress = this.blocks(f, start, to);
        return match has_no_rest {
            true => progress,
            false => this.singles(f, progress, to),
        };
    }
    do_while(f, running, start, Pressure::Nest, |f, start| {
        let end = (plan.splits.iter()).fold(to, |end, split| next_split(f, split, start.0, end));
        let progress = this.blocks(f, start, end);
        let past = (f.lir).and(end.plus(plan.alignment), Operand::int(-plan.alignment));
        let is_inside = f.lir.compare(Compare::Below, past, to);
        let past = f.lir.select(is_inside, past, to);
        let progress = this.singles(f, progress, past);
        (f.lir.compare(Compare::Lt, progress.0, to), progress)
    })
}

impl<'r, 'a> Vectorised<'r, 'a> {
    /// Whether whole blocks are known to cover the iterations.
    fn is_whole(self, start: Operand, end: Operand) -> bool {
        let (width, overlaps) = (
            self.plan.width as i64,
            self.plan.remainder == Remainder::Overlapping,
        );
        (end.minus(start)).is_some_and(|count| count % width == 0 || (overlaps && count > width))
    }

    /// Runs as many blocks as are worth it before `end`, which may be none.
    fn blocks(self, f: &mut Lowering<'a>, start: Progress, end: Operand) -> Progress {
        let Self { running, plan } = self;
        let has =
            |f: &mut Lowering, from, count: i64| f.lir.compare(Compare::Le, from, end.plus(-count));
        let is_enough = match plan.least_iterations {
            1 if plan.splits.is_empty() => Operand::bool(true),
            least => has(f, start.0, least),
        };
        let mut enters = and_at_most(f, is_enough, &plan.wins);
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
            let start = (first, before);
            if let Some(by) = &plan.grouping {
                return self.run_grouped(f, by, start, end);
            }
            match plan.remainder {
                Remainder::Masked(_) | Remainder::Pairs
                    if !self.is_whole(first, end) || !plan.whole_blocks.always_holds() =>
                {
                    let masked = plan.remainder.masked_width(plan.width);
                    let fits = has(f, first, plan.width as i64);
                    let fits = and_at_most(f, fits, &plan.whole_blocks);
                    let rest = only_if(f, running, fits, start, |f, start| {
                        self.run_blocks(f, plan.width, Blocks::Whole, start, end)
                    });
                    let is_left = has(f, rest.0, plan.least_iterations);
                    only_if(f, running, is_left, rest, |f, rest| {
                        let blocks = masked.map_or(Blocks::Whole, |_| Blocks::Masked);
                        self.run_blocks(f, masked.unwrap_or(2), blocks, rest, end)
                    })
                }
                rest => {
                    let is_masked = rest == Remainder::AllMasked && !self.is_whole(first, end);
                    let blocks = if is_masked {
                        Blocks::Masked
                    } else {
                        Blocks::Whole
                    };
                    self.run_blocks(f, plan.width, blocks, start, end)
                }
            }
        })
    }

    /// Runs every iteration before `end`, so many at a time in the order of their lengths.
    fn run_grouped(
        self,
        f: &mut Lowering<'a>,
        by: &Grouping,
        start: Progress,
        end: Operand,
    ) -> Progress {
        let (Self { running, plan }, words) = (self, Type::array(Type::I64, 1));
        let room = Operand::int((GROUPED + plan.width) as i64);
        let [order, owner] = pooled(f, room, Storage::of(f, &words, false));
        let finished = do_while(f, running, start, Pressure::Nest, |f, start| {
            let (first, left) = (start.0, f.lir.sub(end, start.0));
            let count = combine(&mut f.lir, Binary::Min, left, Operand::int(GROUPED as i64));
            let last = f.lir.add(first, count);
            grouping::sort(f, running.looped, by, order, [first, last], plan.width);
            let (_, state) = self.run_blocks(f, plan.width, Blocks::Listed(order), start, last);
            (f.lir.compare(Compare::Lt, last, end), (last, state))
        });
        release(f, owner);
        finished
    }

    /// Runs at least one block.
    fn run_blocks(
        self,
        f: &mut Lowering<'a>,
        width: usize,
        blocks: Blocks,
        (first, before): Progress,
        end: Operand,
    ) -> Progress {
        let Self { running, plan } = self;
        let mut lanes = Lanes::all(plan, width, running.looped.index());
        let is_masked = blocks == Blocks::Masked;
        let (width, overlaps) = (width as i64, plan.remainder == Remainder::Overlapping);
        f.lanes = Some(lanes.clone());
        let staged = staging_buffers(f, &lanes);
        let (wide, fresh) = self.widen(f);
        let body = |f: &mut Lowering<'a>, (mut start, state): Progress| {
            if overlaps {
                (start, lanes.counted) = overlapping_block(f, start, end.plus(-width));
            } else if is_masked {
                let tail = tail(f, start, end);
                (lanes.tail, lanes.active, lanes.counted) =
                    (Some(tail), Some(tail.present), Some(tail.present));
            }
            let mut indices = Val::Affine {
                first: start,
                step: Operand::int(1),
            };
            if let Blocks::Listed(order) = blocks {
                let done = f.lir.sub(start, first);
                let offset = f.lir.mul(done, Operand::int(8));
                let address = f.lir.add(order, offset);
                indices =
                    Val::Varying(
                        f.lir
                            .load_lanes(Access::Plain, Kind::Int, lanes.width, address),
                    );
                lanes.counted = Some(tail(f, start, end).present);
            }
            f.lanes = Some(lanes.clone());
            (staged.iter()).for_each(|(matrix, rows)| stage(f, *matrix, rows, &indices));
            lanes.staged = staged.iter().cloned().collect();
            f.lanes = Some(lanes);
            let next = iteration(f, &wide, &indices, &state);
            let least = match blocks {
                Blocks::Masked => plan.least_iterations,
                Blocks::Whole if !overlaps => width,
                _ => 1,
            };
            let again = f
                .lir
                .compare(Compare::Le, start.plus(width), end.plus(-least));
            (again, (start.plus(width), next))
        };
        let (mut reached, partial) = do_while(f, &wide, (first, fresh), running.pressure, body);
        let after = self.narrow(f, before, &partial);
        f.lanes = None;
        staged.iter().for_each(|(_, rows)| release(f, rows.owner));
        if is_masked {
            reached = combine(&mut f.lir, Binary::Min, reached, end);
        }
        (reached, after)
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
                    let total = reduce(f, op, &partial[slot]);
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

fn and_at_most(f: &mut Lowering, condition: Operand, at_most: &AtMost) -> Operand {
    let limit = Operand::int(at_most.limit);
    let all = (at_most.sizes.iter()).fold(Operand::bool(true), |all, &size| {
        let is_within = f.lir.compare(Compare::Le, f.scalar(size), limit);
        f.lir.and(all, is_within)
    });
    f.lir.and(condition, all)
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

fn tail(f: &mut Lowering, start: Operand, end: Operand) -> Tail {
    let (left, numbers) = (f.lir.sub(end, start), numbers(f));
    let present = arithmetic(f, Binary::Lt, &numbers, &Val::Uniform(left));
    Tail {
        present: vector(f, &present),
        others: left.plus(-1),
    }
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
        let buffer = pooled(f, matrix.dims[1], Storage::of(f, f.vars.ty(var), true));
        Some((var, Array::new(buffer, matrix.dims[1..].into(), true)))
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

fn reduce(f: &mut Lowering, op: Binary, value: &Val) -> Val {
    let lanes = vector(f, value);
    Val::Uniform(across_lanes(f, op, lanes))
}

/// The best of the lanes' winners, and of equals the earliest.
fn first_winner(f: &mut Lowering, output: &Output, indices: &Val, values: &Val) -> [Val; 2] {
    let op = if *output == Output::ArgMax {
        Binary::Max
    } else {
        Binary::Min
    };
    let best = reduce(f, op, values);
    let equals = arithmetic(f, Binary::Eq, values, &best);
    let is_nan = arithmetic(f, Binary::Ne, values, values);
    let wins = arithmetic(f, Binary::Or, &equals, &is_nan);
    let candidates = select(f, &wins, indices, &Val::Uniform(Operand::int(i64::MAX)));
    [reduce(f, Binary::Min, &candidates), best]
}
