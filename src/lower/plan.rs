//! Chooses which loop of a nest to vectorise, and how wide.

use std::sync::Arc;

use super::Lowering;
use super::cost::{LONG, USUAL};
use super::split::is_long;
use super::variance::{Spread, Variance};
use crate::ir::*;

/// The most trips that fill no vector of calls.
const UNFILLED: i64 = 7;
/// Beyond so many statements times registers, compile time would outweigh the gain.
const LARGEST: usize = 6000;
/// Padding gathers every read, which pays only where calls are much of the work. These are the most
/// statements of a body with no loop inside, and of one with.
const PADDED_SIZES: [usize; 2] = [12, 64];
/// The vector registers that a loop's sums may take.
const SPARE_REGISTERS: usize = 8;

/// How trips that fill no block run side by side all the same.
#[derive(Clone, Copy)]
pub struct Padding {
    pub width: usize,
    /// Fewer are faster singly.
    pub least_trips: i64,
    /// Whether it is worth its code only where the loop runs many times.
    pub only_in_loop: bool,
}

pub struct Plan {
    /// 1 if the loop stays scalar.
    pub width: usize,
    pub variance: Variance,
    /// Whether the last block overlaps the one before it.
    pub overlaps: bool,
    pub padding: Option<Padding>,
    /// Counts of inner loops, beyond `short_limit` of which those loops are better vectorised.
    pub short_counts: Vec<Var>,
    pub short_limit: i64,
    /// The cycles of a trip, if inner loops are of usual length, and if they are long.
    pub cycles: [f64; 2],
    remark: String,
}

impl Lowering<'_> {
    /// How to vectorise a loop, unless it stays scalar or runs inside another's lanes.
    pub fn vector_plan(&mut self, looped: &Loop) -> Option<Arc<Plan>> {
        if self.lanes.is_some() {
            return None;
        }
        let plan = self.plan(looped);
        self.remark(plan.remark.clone());
        (plan.width > 1).then_some(plan)
    }

    pub fn remark(&mut self, text: String) {
        let remark = (self.at, text);
        if self.settings.listings && !self.unit.remarks.contains(&remark) {
            self.unit.remarks.push(remark);
        }
    }

    pub fn plan(&mut self, looped: &Loop) -> Arc<Plan> {
        if let Some(plan) = self.unit.plans.get(&looped.index()) {
            return plan.clone();
        }
        let scalar = [0, 1].map(|guess| self.trip_cycles(looped, None, guess));
        let plan = self.vector(looped, scalar).unwrap_or_else(|reason| Plan {
            width: 1,
            variance: Variance::default(),
            overlaps: false,
            padding: None,
            short_counts: Vec::new(),
            short_limit: 0,
            cycles: scalar,
            remark: format!("scalar: {reason}"),
        });
        let plan = Arc::new(plan);
        self.unit.plans.insert(looped.index(), plan.clone());
        plan
    }

    fn vector(&mut self, looped: &Loop, scalar: [f64; 2]) -> Result<Plan, &'static str> {
        if !self.settings.vectorise {
            return Err("vectorisation is off");
        }
        // Lanes cannot be split into functions.
        if looped.has_loops() && is_long(&looped.body, self.settings) {
            return Err("its body is too large");
        }
        let variance = Variance::of(looped, self.vars, self.survey)?;
        let (has_loops, has_calls) = (looped.has_loops(), usually_calls(looped));
        let is_minor = self.survey.minor_loops.contains(&looped.index());
        let mut may_take_lanes = |stmt: &Stmt| {
            let count = stmt
                .as_loop()
                .filter(|l| l.is_parallel())
                .and_then(Loop::count);
            count.is_some_and(|count| self.vars.literal(count).is_none())
        };
        if is_minor && looped.body.any(&mut may_take_lanes) {
            return Err("it does too little of the work to be compiled twice");
        }
        let count = looped.count().and_then(|count| self.vars.int(count));
        let mut width = best_width(looped, &variance);
        while count.is_some_and(|count| count < width as i64) {
            width /= 2;
            if width < 2 {
                return Err("it has too few trips");
            }
        }
        if looped.body.size() * width > 2 * LARGEST {
            return Err("its body is too large");
        }
        let vector = [0, 1].map(|guess| {
            let each = self.trip_cycles(looped, Some((&variance, width)), guess) / width as f64;
            let left_over = count.map_or(0.0, |count| (count % width as i64) as f64 / count as f64);
            each + left_over * (scalar[guess] - each)
        });
        let short_counts = match vector[1] > scalar[1] {
            true => self.inner_counts(looped, &variance),
            false => Vec::new(),
        };
        // Calls are dear in an inner loop that fills no vector, whatever holds at usual lengths.
        let mut inner_calls = |stmt: &Stmt| stmt.as_loop().is_some_and(Loop::has_calls);
        let short_limit = if vector[0] < scalar[0] {
            (USUAL * LONG).sqrt() as i64
        } else if !short_counts.is_empty() && looped.body.any(&mut inner_calls) {
            UNFILLED
        } else if has_loops {
            return Err("lanes across an inner loop are cheaper");
        } else {
            return Err("its reads and writes are scattered");
        };
        let padding = self.padding(looped, width).filter(|_| !is_minor);
        Ok(Plan {
            width,
            overlaps: !has_loops && (can_repeat(looped) || (has_calls && padding.is_none())),
            padding,
            variance,
            short_counts,
            short_limit,
            cycles: [0, 1].map(|guess| vector[guess].min(scalar[guess])),
            remark: format!("vectorised, {width} lanes"),
        })
    }

    /// The counts of the inner loops that are known at run time, before this loop starts.
    fn inner_counts(&self, looped: &Loop, variance: &Variance) -> Vec<Var> {
        let mut counts = Vec::new();
        (looped.body).walk(&mut |stmt| counts.extend(stmt.as_loop().and_then(Loop::count)));
        counts.retain(|&count| !variance.is_local(count) && self.vars.literal(count).is_none());
        counts.sort();
        counts.dedup();
        counts
    }

    fn padding(&self, looped: &Loop, width: usize) -> Option<Padding> {
        let mut calls_by_lane = |stmt: &Stmt| match stmt.prim() {
            Some((Prim::Unary(Unary::Call(function)), _)) => {
                function.wide(self.unit.level).is_none()
            }
            other => other.is_some_and(|(prim, _)| prim.is_call()),
        };
        let has_loops = looped.has_loops();
        let pays = looped.has_calls()
            && looped.body.size() <= PADDED_SIZES[usize::from(has_loops)]
            && !looped.body.any(&mut calls_by_lane);
        pays.then(|| Padding {
            width: if has_loops { width.min(4) } else { width },
            least_trips: if has_loops { 3 } else { 4 },
            only_in_loop: has_loops,
        })
    }
}

/// Wider hides latency and shares calls and loop control; narrower keeps to the registers.
fn best_width(looped: &Loop, variance: &Variance) -> usize {
    let by_size = |widest_size| match looped.body.size() {
        size if size <= widest_size => 8,
        ..=64 => 4,
        _ => 2,
    };
    let mut gathers = |stmt: &Stmt| match stmt.prim() {
        Some((Prim::Index, [_, indices @ ..]) | (Prim::Accumulate, [_, indices @ .., _])) => {
            (indices.iter()).any(|&index| variance.spread(index) == Some(Spread::Scattered))
        }
        _ => false,
    };
    if looped.has_loops() {
        by_size(1000)
    } else if usually_calls(looped) {
        by_size(200)
    } else if looped.body.any(&mut gathers) {
        2
    } else {
        let reductions = looped.outputs.iter().filter(|o| !o.is_array()).count();
        let fitting = (2 * SPARE_REGISTERS / reductions.max(1)).max(2);
        by_size(16).min(1 << fitting.ilog2())
    }
}

fn can_repeat(looped: &Loop) -> bool {
    let mut adds = |stmt: &Stmt| matches!(stmt.prim(), Some((Prim::Accumulate, _)));
    !looped
        .outputs
        .iter()
        .any(|output| matches!(output, Output::Sum(_)))
        && !looped.body.any(&mut adds)
}

/// The slope of a sigmoid is called for only where that is saturated.
fn usually_calls(looped: &Loop) -> bool {
    const RARE: Prim = Prim::Unary(Unary::Call(Function::SigmoidSlope));
    (looped.body).any(&mut |stmt| {
        stmt.prim()
            .is_some_and(|(prim, _)| prim.is_call() && *prim != RARE)
    })
}
