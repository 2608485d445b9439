//! Tells the user how each of their loops runs.
//!
//! Passes fuse, copy and reverse loops, so a loop of the source may be in several of the core
//! program, or in none. In each phase, the one that does the most of its work speaks for it.

use std::collections::BTreeMap;
use std::fmt::Write;

use rustc_hash::FxHashMap;

use super::{Execution, Reason, Schedule};
use crate::analysis::cost::USUAL;
use crate::ir::*;

/// `place` names a position in the user's source, the same for every copy of that code.
pub fn remarks(
    source: &Program,
    core: &Program,
    schedule: &Schedule,
    place: &dyn Fn(Position) -> String,
) -> String {
    let mut survey = Survey {
        schedule,
        vars: &core.vars,
        places: Vec::new(),
        numbers: FxHashMap::default(),
        owners: FxHashMap::default(),
        verdicts: BTreeMap::new(),
    };
    survey.source(&source.body, None, place);
    survey.core(&core.body, &mut Vec::new(), 1.0);
    let mut text = String::new();
    for (number, place) in survey.places.iter().enumerate() {
        let phases = survey.verdicts.range((number, "")..(number + 1, ""));
        let mut phases: Vec<_> = phases.map(|(key, verdict)| (key.1, &verdict.1)).collect();
        phases.sort_by_key(|&(phase, _)| phase != Phase::Primal.name());
        _ = match phases[..] {
            [] => writeln!(
                text,
                "{place}: no loop is left: it is fused into another, unrolled, or not needed"
            ),
            [(_, first), ..] if phases.iter().all(|phase| phase.1 == first) => {
                writeln!(text, "{place}: {first}")
            }
            _ => {
                let each = phases.iter().map(|(phase, how)| format!("{phase}: {how}"));
                writeln!(text, "{place}: {}", each.collect::<Vec<_>>().join("; "))
            }
        };
    }
    text
}

type Rank = (bool, bool, f64);

struct Survey<'a> {
    schedule: &'a Schedule,
    vars: &'a Vars,
    /// Of the user's loops, in order, and each one's position in that list.
    places: Vec<String>,
    numbers: FxHashMap<String, usize>,
    /// For a location, the user's loop that is there, or else the innermost around it.
    owners: FxHashMap<u32, Owner>,
    /// For each of the user's loops and each phase, the best candidate's rank and how it runs.
    verdicts: BTreeMap<(usize, &'static str), (Rank, String)>,
}

#[derive(Clone, Copy)]
struct Owner {
    number: usize,
    is_loop: bool,
}

impl Survey<'_> {
    fn source(
        &mut self,
        region: &Region,
        around: Option<usize>,
        place: &dyn Fn(Position) -> String,
    ) {
        for stmt in &region.stmts {
            let mut inside = around;
            // Location 0 is the function as a whole, whose loops only seed and copy derivatives.
            if stmt.as_loop().is_some() && stmt.at.location != 0 {
                let number = *self
                    .numbers
                    .entry(place(stmt.at))
                    .or_insert_with_key(|place| {
                        self.places.push(place.clone());
                        self.places.len() - 1
                    });
                (self.owners).insert(
                    stmt.at.location,
                    Owner {
                        number,
                        is_loop: true,
                    },
                );
                inside = Some(number);
            } else if let Some(number) = around {
                (self.owners.entry(stmt.at.location)).or_insert(Owner {
                    number,
                    is_loop: false,
                });
            }
            (stmt.op.regions().into_iter()).for_each(|inner| self.source(inner, inside, place));
        }
    }

    /// `nest` holds the loops around the region, which runs about so many times.
    fn core<'p>(&mut self, region: &'p Region, nest: &mut Vec<&'p Stmt>, runs: f64) {
        let mut shares = BTreeMap::<_, f64>::new();
        for stmt in &region.stmts {
            let owner = self.owners.get(&stmt.at.location);
            if let Some(owner) = owner.filter(|_| stmt.prim().is_some() && !nest.is_empty()) {
                *shares
                    .entry((owner.number, stmt.at.phase.name()))
                    .or_default() += runs;
            }
            match stmt.as_loop() {
                Some(looped) => {
                    let count = looped.count().and_then(|count| self.vars.int(count));
                    let runs = runs * count.map_or(USUAL, |count| count as f64);
                    let own = owner
                        .filter(|owner| owner.is_loop)
                        .map(|owner| owner.number);
                    nest.push(stmt);
                    if let Some(number) = own {
                        let work = runs * looped.body.stmts.len() as f64;
                        self.consider((number, stmt.at.phase.name()), (true, work), nest);
                    }
                    self.core(&looped.body, nest, runs);
                    nest.pop();
                }
                None => {
                    (stmt.op.regions().into_iter()).for_each(|r| self.core(r, nest, runs / 2.0))
                }
            }
        }
        for (key, work) in shares {
            self.consider(key, (false, work), nest);
        }
    }

    /// A product outranks the loops that stand in for it at small sizes. Then a loop that still has
    /// the user's place outranks one that it has been fused into.
    fn consider(
        &mut self,
        key: (usize, &'static str),
        (is_own, work): (bool, f64),
        nest: &[&Stmt],
    ) {
        let mut loops = nest.iter().filter_map(|stmt| stmt.as_loop());
        let is_product = |l| matches!(self.schedule.of_loop(l).execution, Execution::Product(_));
        let rank = (loops.any(is_product), is_own, work);
        if self.verdicts.get(&key).is_none_or(|best| best.0 < rank) {
            let verdict = self.verdict(nest);
            self.verdicts.insert(key, (rank, verdict));
        }
    }

    /// How the innermost of these loops runs.
    fn verdict(&self, nest: &[&Stmt]) -> String {
        let (mut text, mut is_shared) = (String::new(), false);
        for (depth, stmt) in nest.iter().enumerate() {
            let own = self.schedule.of_loop(stmt.as_loop().expect("a loop"));
            let is_innermost = depth + 1 == nest.len();
            is_shared |= own.shared.is_some();
            match &own.execution {
                Execution::Product(_) => return text + "a matrix product",
                // One condition on inner loops is enough to read.
                Execution::Vector(plan)
                    if !text.is_empty() && !is_innermost && !plan.wins.always_holds() => {}
                Execution::Vector(plan) => {
                    _ = write!(text, "{} lanes", plan.width);
                    if !is_innermost {
                        text += ", across an enclosing loop";
                    }
                    let is_ragged = |stmt: &&Stmt| {
                        stmt.as_loop()
                            .is_some_and(|l| plan.uniformity.ragged.contains_key(&l.index()))
                    };
                    if nest.iter().any(is_ragged) {
                        text += ", masked as they finish";
                    }
                    if is_innermost && plan.grouping.is_some() {
                        text += ", grouped by the length of an inner loop";
                    }
                    if plan.wins.always_holds() {
                        break;
                    }
                    _ = write!(
                        text,
                        ", if inner loops are at most {} long; else ",
                        plan.wins.limit
                    );
                    if is_innermost {
                        text += "those take the lanes";
                    }
                }
                Execution::Scalar(Reason::InnerIsBetter) if is_innermost => {
                    text += "its inner loops take the lanes";
                }
                Execution::Scalar(reason) if is_innermost => {
                    let (cause, cure) = reason.explain();
                    _ = write!(text, "scalar, since {cause} ({cure})");
                }
                Execution::Scalar(_) => {}
            }
        }
        text + if is_shared { ", on threads" } else { "" }
    }
}
