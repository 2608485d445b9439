//! A schedule as text. Its variables are those of the program's last listing.

use std::fmt::Write;

use super::{Execution, Extent, Preheader, Remainder, Schedule, Scratch, Vectorisation};
use crate::ir::*;

pub fn listing(program: &Program, schedule: &Schedule) -> String {
    let mut text = String::new();
    region(&mut text, &program.body, (schedule, &program.vars), 0);
    let (buffers, contractions) = (&schedule.buffers, &schedule.contractions);
    let mut made = VarSet::default();
    (program.body).walk(&mut |stmt| made.extend(stmt.results.iter().copied()));
    for (title, vars) in [
        ("in the caller's buffer", &buffers.outputs),
        ("in their row", &buffers.in_place),
        ("on the stack", &buffers.on_stack.keys().copied().collect()),
        ("loaded by their user", &contractions.folded_loads),
        (
            "fused into an addition",
            &contractions.products.keys().copied().collect(),
        ),
    ] {
        let mut vars = Vec::from_iter(vars.intersection(&made).copied());
        vars.sort();
        if !vars.is_empty() {
            _ = writeln!(text, "{title}: {}", list(vars));
        }
    }
    text
}

fn list(items: impl IntoIterator<Item = impl ToString>) -> String {
    let items: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    items.join(", ")
}

fn region(text: &mut String, outer: &Region, inputs: (&Schedule, &Vars), depth: usize) {
    let ((schedule, vars), indent) = (inputs, "  ".repeat(depth));
    if let Some(pieces) = schedule.pieces.of_region(outer) {
        _ = writeln!(text, "{indent}split into {} functions", pieces.len());
    }
    for stmt in &outer.stmts {
        if let Some(looped) = stmt.as_loop() {
            let own = schedule.of_loop(looped);
            let mut notes = match &own.execution {
                Execution::Product(_) => vec!["a matrix product".into()],
                Execution::Vector(plan) => vectorisation(plan, looped, vars),
                Execution::Scalar(reason) => vec![format!("scalar: {}", reason.explain().0)],
            };
            notes.extend(
                own.shared
                    .iter()
                    .map(|work| format!("on threads, at work {work}")),
            );
            let shares = |room: &Scratch| format!("one buffer for {}", list(&room.vectors));
            notes.extend(own.scratch.iter().map(shares));
            notes.extend(preheader("before it", &own.preheader, looped, vars));
            let notes = notes.join(&format!("\n{indent}  - "));
            _ = writeln!(text, "{indent}loop {}: {notes}", looped.index());
        }
        for inner in stmt.op.regions() {
            region(
                text,
                inner,
                inputs,
                depth + usize::from(stmt.as_loop().is_some()),
            );
        }
    }
}

fn vectorisation(plan: &Vectorisation, looped: &Loop, vars: &Vars) -> Vec<String> {
    let mut notes = vec![format!("{} lanes", plan.width)];
    let mut note = |title: &str, items: String| {
        notes.extend((!items.is_empty()).then(|| format!("{title} {items}")));
    };
    for (title, condition) in [
        ("if", &plan.wins),
        ("in whole blocks if", &plan.whole_blocks),
    ] {
        let title = format!("{title} these are at most {}:", condition.limit);
        note(
            &title,
            list(condition.sizes.iter().map(|&size| vars.name(size))),
        );
    }
    note(
        "split at",
        list(plan.splits.iter().map(|split| split.result)),
    );
    note(
        "rows copied side by side from",
        list(&plan.uniformity.staged),
    );
    let mut ragged = Vec::from_iter(plan.uniformity.ragged.keys());
    ragged.sort();
    note("finished lanes are masked in", list(ragged));
    note(
        "iterations are grouped by",
        list(plan.grouping.iter().map(|by| by.count)),
    );
    let (mut reads, additions) = (
        Vec::from_iter(plan.pairs.reads.keys()),
        &plan.pairs.additions,
    );
    reads.sort();
    note("read with a neighbour:", list(reads));
    let mut paired = Vec::from_iter(
        additions
            .iter()
            .filter_map(|(args, pair)| pair.as_ref().and(args.last())),
    );
    paired.sort();
    note("added with a neighbour:", list(paired));
    let mut hazards = Vec::from_iter(plan.hazards.iter().map(|place| place[0]));
    hazards.sort();
    note("additions by lane to", list(hazards));
    notes.extend(match plan.remainder {
        Remainder::Singly => None,
        Remainder::Overlapping => Some("the last block overlaps".into()),
        Remainder::Masked(width) => Some(format!("the rest is masked, in {width} lanes")),
        Remainder::AllMasked => Some("every block is masked".into()),
        Remainder::Pairs => Some("the rest runs in pairs".into()),
    });
    notes.extend(preheader("between splits", &plan.segment, looped, vars));
    notes
}

fn preheader(title: &str, preheader: &Preheader, looped: &Loop, vars: &Vars) -> Option<String> {
    let early = preheader.statements.iter();
    let early = early.map(|&at| looped.body.stmts[at].results[0].to_string());
    let checks = preheader.checks.iter().map(|check| {
        let guard =
            |&(var, holds): &(Var, bool)| format!(" {} {var}", if holds { "if" } else { "unless" });
        let guards: String = check.guards.iter().map(guard).collect();
        let index = vars.name(check.index);
        match check.extent {
            Extent::Size(size) => format!("check {index} < {}{guards}", vars.name(size)),
            Extent::Axis(array, axis) => format!("check {index} < dim({axis}) {array}{guards}"),
        }
    });
    let all = list(early.chain(checks));
    (!all.is_empty()).then(|| format!("{title}: {all}"))
}
