//! Runs a parallel loop several trips at a time.
//!
//! ```text
//! for each stretch of trips between boundaries {
//!     while a whole block of trips is left { run the block }
//!     fold the lanes' sums into the scalar ones
//!     run the trips left over, and the one at the boundary, singly
//! }
//! ```
//! Where a trip can harmlessly run twice, or calls make single trips dear, the last block instead
//! overlaps the one before, and the lanes that repeat a trip do not count. Trips with calls that
//! are still left over run in padded blocks.

use std::sync::Arc;

use super::Lowering;
use super::loops::{Progress, body_of, loose_body_of};
use super::outputs::{Running, worst};
use super::plan::{Padding, Plan};
use super::scalars::combine;
use super::stride::Strides;
use super::value::{Array, Form, Lanes, Val};
use crate::codegen::{Body, Compare, Kind, Reg};
use crate::ir::*;

impl Lowering<'_> {
    pub fn run_vectorised(
        &mut self,
        running: &Running,
        plan: &Arc<Plan>,
        strides: &Strides,
        start: Progress,
        range: [Reg; 2],
    ) -> Progress {
        let (to, boundaries) = (range[1], &plan.variance.boundaries);
        if boundaries.is_empty() {
            let mut progress = self.blocks_if_any(running, plan, strides, start, to);
            let is_whole = |trips: i64| {
                trips % plan.width as i64 == 0 || (plan.overlaps && trips > plan.width as i64)
            };
            if to.minus(range[0]).is_some_and(is_whole) && plan.short_counts.is_empty() {
                return progress;
            }
            if let Some(padding) = plan.padding.filter(|p| self.is_in_loop || !p.only_in_loop) {
                progress = self.padded_if_any(running, plan, padding, progress, to);
            }
            return self.singles_if_any(running, progress, to);
        }
        self.do_while(running, start, Body::Nest, |this, start| {
            let end = this.next_boundary(plan, strides, start.0, to);
            let progress = this.blocks_if_any(running, plan, strides, start, end);
            // Blocks start at even trips, where their stores are aligned.
            let past = this.asm.and(end.plus(2), Reg::int(-2));
            let is_inside = this.asm.compare(Compare::Below, past, to);
            let past = this.asm.select(is_inside, past, to);
            let progress = this.singles_if_any(running, progress, past);
            (this.asm.compare(Compare::Lt, progress.0, to), progress)
        })
    }

    fn blocks_if_any(
        &mut self,
        running: &Running,
        plan: &Arc<Plan>,
        strides: &Strides,
        start: Progress,
        end: Reg,
    ) -> Progress {
        let boundaries = &plan.variance.boundaries;
        let fits = self
            .asm
            .compare(Compare::Le, start.0, end.plus(-(plan.width as i64)));
        let pays = self.pays(plan);
        let mut enters = self.asm.and(fits, pays);
        for (boundary, usual) in boundaries.iter().filter_map(|b| Some((b, b.usually?))) {
            let holds = self.test_on_trip(strides, boundary, start.0);
            let is_usual = if usual { holds } else { self.asm.not(holds) };
            enters = self.asm.and(enters, is_usual);
        }
        self.only_if(running, enters, start, |this, start| {
            if !boundaries.is_empty() {
                this.hoist(running.looped, strides, boundaries, [start.0, end.plus(-1)]);
            }
            this.run_blocks(running, plan, start, end)
        })
    }

    fn padded_if_any(
        &mut self,
        running: &Running,
        plan: &Arc<Plan>,
        padding: Padding,
        start: Progress,
        end: Reg,
    ) -> Progress {
        let last_start = end.plus(-padding.least_trips);
        let is_enough = self.asm.compare(Compare::Le, start.0, last_start);
        let pays = self.pays(plan);
        let enters = self.asm.and(is_enough, pays);
        self.only_if(running, enters, start, |this, start| {
            this.do_while(
                running,
                start,
                loose_body_of(running.looped, this.vars),
                |this, start| {
                    let next = this.run_padded(running, plan, padding.width, start, end);
                    (this.asm.compare(Compare::Le, next.0, last_start), next)
                },
            )
        })
    }

    fn singles_if_any(&mut self, running: &Running, start: Progress, end: Reg) -> Progress {
        let is_left = self.asm.compare(Compare::Lt, start.0, end);
        self.only_if(running, is_left, start, |this, rest| {
            this.run_singly(running, rest, end, loose_body_of(running.looped, this.vars))
        })
    }

    /// Whether the inner loops are short enough that lanes across this one are the better choice.
    fn pays(&mut self, plan: &Plan) -> Reg {
        plan.short_counts
            .iter()
            .fold(Reg::bool(true), |all, &count| {
                let is_short =
                    self.asm
                        .compare(Compare::Le, self.reg(count), Reg::int(plan.short_limit));
                self.asm.and(all, is_short)
            })
    }

    /// The first trip from `index` on that meets a boundary's limit, or else `to`.
    fn next_boundary(&mut self, plan: &Plan, strides: &Strides, index: Reg, to: Reg) -> Reg {
        let mut end = to;
        for boundary in &plan.variance.boundaries {
            let moving = self.on_trip(strides, boundary.moving, index).reg();
            let rises = strides.rises(boundary.moving) == Some(true);
            let wrap = Reg::int(if rises { i64::MAX } else { i64::MIN });
            for limit in boundary
                .may_wrap
                .then_some(wrap)
                .into_iter()
                .chain([self.reg(boundary.limit)])
            {
                let gap = if rises {
                    self.asm.sub(limit, moving)
                } else {
                    self.asm.sub(moving, limit)
                };
                let (left, meets) = (self.asm.sub(end, index), self.asm.add(index, gap));
                let is_sooner = self.asm.compare(Compare::Below, gap, left);
                end = self.asm.select(is_sooner, meets, end);
            }
        }
        end
    }

    fn run_blocks(
        &mut self,
        running: &Running,
        plan: &Arc<Plan>,
        (first, before): Progress,
        end: Reg,
    ) -> Progress {
        let (looped, width) = (running.looped, plan.width as i64);
        let lanes = Lanes::all(plan, plan.width, looped.index());
        self.lanes = Some(lanes.clone());
        let staged = self.staging_buffers(plan, looped.index());
        let (wide, fresh) = widen(running);
        let (reached, partial) = self.do_while(
            &wide,
            (first, fresh),
            body_of(looped, self.vars),
            |this, (index, state)| {
                let (start, counted) = match plan.overlaps {
                    true => this.overlapping_block(index, end.plus(-width)),
                    false => (index, None),
                };
                let trips = Val::Stepped {
                    first: start,
                    step: Reg::int(1),
                };
                staged
                    .iter()
                    .for_each(|(matrix, rows)| this.stage(*matrix, rows, &trips));
                this.lanes = Some(Lanes {
                    counted,
                    staged: staged.iter().cloned().collect(),
                    ..lanes
                });
                let next = this.trip(&wide, &trips, &state);
                let index = start.plus(width);
                let last_start = end.plus(if plan.overlaps { -1 } else { -width });
                (
                    this.asm.compare(Compare::Le, index, last_start),
                    (index, next),
                )
            },
        );
        let after = self.narrow(running, before, &partial);
        self.lanes = None;
        staged.iter().for_each(|(_, rows)| self.release(rows.owner));
        (reached, after)
    }

    /// Runs one block, in which the lanes past the end repeat the last trip.
    fn run_padded(
        &mut self,
        running: &Running,
        plan: &Arc<Plan>,
        width: usize,
        (first, before): Progress,
        end: Reg,
    ) -> Progress {
        let lanes = Lanes::all(plan, width, running.looped.index());
        self.lanes = Some(lanes.clone());
        let trips = self.gather_lanes(|this, lane| {
            combine(
                &mut this.asm,
                Binary::Min,
                first.plus(lane as i64),
                end.plus(-1),
            )
        });
        let (positions, left) = (
            self.gather_lanes(|_, lane| Reg::int(lane as i64)),
            self.asm.sub(end, first),
        );
        let is_new = self.arithmetic(Binary::Lt, &positions, &Val::One(left));
        self.lanes = Some(Lanes {
            counted: Some(self.regs(&is_new)),
            ..lanes
        });
        let (wide, fresh) = widen(running);
        let partial = self.trip(&wide, &trips, &fresh);
        let after = self.narrow(running, before, &partial);
        self.lanes = None;
        (first.plus(width as i64), after)
    }

    /// Where the block that covers `index` starts, and which of its lanes are new.
    fn overlapping_block(
        &mut self,
        index: Reg,
        last_start: Reg,
    ) -> (Reg, Option<crate::codegen::Regs>) {
        let is_past = self.asm.compare(Compare::Lt, last_start, index);
        let start = self.asm.select(is_past, last_start, index);
        let repeated = self.asm.sub(index, start);
        let positions = self.gather_lanes(|_, lane| Reg::int(lane as i64));
        let is_new = self.arithmetic(Binary::Lt, &Val::One(repeated.plus(-1)), &positions);
        (start, Some(self.regs(&is_new)))
    }

    fn staging_buffers(&mut self, plan: &Plan, index: Var) -> Vec<(Var, Array)> {
        let mut buffers = Vec::new();
        for &var in &plan.variance.staged {
            let matrix = self.array(var);
            if self.is_proved(index, matrix.dims[0]) {
                let [data, owner] =
                    self.pooled(matrix.dims[1], self.storage(self.vars.ty(var), true));
                buffers.push((
                    var,
                    Array {
                        data,
                        owner,
                        dims: matrix.dims[1..].into(),
                        wide: true,
                    },
                ));
            }
        }
        buffers
    }

    fn stage(&mut self, var: Var, rows: &Array, trips: &Val) {
        let matrix = self.array(var);
        let [narrow, wide] = [false, true].map(|wide| self.storage(self.vars.ty(var), wide));
        self.count_to(rows.dims[0], |this, column| {
            let place = this.place(&matrix, narrow, &[trips.clone(), Val::One(column)]);
            let element = this.load(&place, narrow);
            let place = this.place(rows, wide, &[Val::One(column)]);
            this.store(&place, wide, &element);
        });
    }

    /// Folds what the lanes found into the scalar state.
    fn narrow(&mut self, running: &Running, mut state: Vec<Val>, partial: &[Val]) -> Vec<Val> {
        for (output, &slot) in running.looped.outputs.iter().zip(&running.slots) {
            match output {
                Output::Sum(_) | Output::Max => {
                    let op = if *output == Output::Max {
                        Binary::Max
                    } else {
                        Binary::Add
                    };
                    let total = self.across_lanes(op, &partial[slot], state[slot].reg().kind);
                    state[slot] = self.arithmetic(op, &state[slot], &total);
                }
                Output::ArgMax | Output::ArgMin => {
                    let kind = state[slot + 1].reg().kind;
                    let [trip, best] =
                        self.first_winner(output, &partial[slot], &partial[slot + 1], kind);
                    let found =
                        self.search(output, [&state[slot], &state[slot + 1]], [&trip, &best]);
                    state[slot..slot + 2].clone_from_slice(&found);
                }
                _ => {}
            }
        }
        state
    }

    fn across_lanes(&mut self, op: Binary, value: &Val, kind: Kind) -> Val {
        let mut regs = self.regs(value);
        while regs.len() > 1 {
            let half = regs.len() / 2;
            regs = (0..half)
                .map(|k| combine(&mut self.asm, op, regs[k], regs[k + half]))
                .collect();
        }
        let [low, high] = [0, 1].map(|lane| self.asm.lane(regs[0], lane, kind));
        Val::One(combine(&mut self.asm, op, low, high))
    }

    /// The best of the lanes' winners, and of equals the earliest.
    fn first_winner(&mut self, output: &Output, trips: &Val, values: &Val, kind: Kind) -> [Val; 2] {
        let op = if *output == Output::ArgMax {
            Binary::Max
        } else {
            Binary::Min
        };
        let best = self.across_lanes(op, values, kind);
        let equals = self.arithmetic(Binary::Eq, values, &best);
        let is_nan = self.arithmetic(Binary::Ne, values, values);
        let wins = self.arithmetic(Binary::Or, &equals, &is_nan);
        let candidates = self.select(&wins, trips, &Val::One(Reg::int(i64::MAX)));
        [self.across_lanes(Binary::Min, &candidates, Kind::Int), best]
    }
}

/// The same loop with a partial result in each lane, and those before the first block.
fn widen<'l>(running: &Running<'l>) -> (Running<'l>, Vec<Val>) {
    let (mut wide, mut fresh) = (running.clone(), Vec::new());
    let kind = |slot: usize| match running.forms[slot] {
        Form::One(kind) => kind,
        _ => unreachable!("a parallel loop keeps only scalars"),
    };
    for (output, &slot) in running.looped.outputs.iter().zip(&running.slots) {
        match output {
            Output::Sum(_) if kind(slot) == Kind::Float => fresh.push(Reg::float(-0.0)),
            Output::Sum(_) => fresh.push(Reg::int(0)),
            Output::Max => fresh.push(worst(output, Kind::Float)),
            Output::ArgMax | Output::ArgMin => {
                fresh.extend([Reg::int(0), worst(output, kind(slot + 1))])
            }
            _ => {}
        }
    }
    wide.forms = fresh.iter().map(|reg| Form::Each(reg.kind)).collect();
    (wide, fresh.into_iter().map(Val::One).collect())
}
