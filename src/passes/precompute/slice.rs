//! The static part of a program, as a program of its own.

use super::survey::Survey;
use crate::ir::*;
use crate::passes::prune;

/// Keeps the checks that are static, or else the others.
pub fn retain_checks(region: &mut Region, survey: &Survey, keep_static: bool) {
    retain_under(region, true, survey, keep_static);
}

fn retain_under(region: &mut Region, always: bool, survey: &Survey, keep_static: bool) {
    region.stmts.retain_mut(|stmt| {
        let is_static = always && survey.is_decided(stmt);
        for inner in stmt.op.regions_mut() {
            retain_under(inner, is_static, survey, keep_static);
        }
        !matches!(stmt.op, Op::Prim(Prim::Check(_), _)) || is_static == keep_static
    });
}

/// The program that gives the constant or table of each wanted candidate, and then some results
/// that only keep the static checks alive.
pub fn static_part(program: Program, survey: &Survey, wanted: &[Var]) -> Program {
    let Program { vars, mut body } = program;
    retain_checks(&mut body, survey, true);
    let mut slicer = Slicer {
        e: Emitter::new(vars),
        survey,
        wanted: wanted.iter().copied().collect(),
        witnesses: Vec::new(),
    };
    let found = slicer.region(&mut body, true);
    let found: VarMap<Var> = found.iter().map(|v| (v.candidate, v.value)).collect();
    // The placeholders that loops start from.
    body.stmts.splice(..0, slicer.e.frames.remove(0));
    body.params.clear();
    body.results = wanted.iter().map(|var| found[var]).collect();
    body.results.extend(slicer.witnesses);
    let vars = slicer.e.vars;
    let mut program = Program { vars, body };
    prune(&mut program);
    program
}

/// A candidate's values on their way out of the loops around it.
struct Gathered {
    candidate: Var,
    value: Var,
    dims: VarList,
}

struct Slicer<'a> {
    e: Emitter,
    survey: &'a Survey,
    wanted: VarSet,
    /// Results of the current region's loops and branches, which run because these are needed.
    witnesses: Vec<Var>,
}

impl Slicer<'_> {
    fn region(&mut self, region: &mut Region, is_outermost: bool) -> Vec<Gathered> {
        let mut found = Vec::new();
        for stmt in &mut region.stmts {
            for (k, &candidate) in stmt.results.iter().enumerate() {
                if self.wanted.contains(&candidate) {
                    let dims = super::survey::sizes(stmt, k).filter(|_| !is_outermost);
                    found.push(Gathered {
                        candidate,
                        value: candidate,
                        dims: dims.unwrap_or_default(),
                    });
                }
            }
            let has_checks = stmt.op.regions().iter().any(|inner| inner.can_raise());
            let outer = std::mem::take(&mut self.witnesses);
            let witness = match &mut stmt.op {
                Op::Loop(looped) => {
                    self.repeat(looped, &mut stmt.results, &mut found);
                    has_checks.then(|| {
                        looped
                            .body
                            .results
                            .push(self.witness(&mut looped.body.stmts));
                        looped.outputs.push(Output::Sum(self.e.constant(0_i64)));
                    })
                }
                Op::If(_, sides) => {
                    let mut witnesses = [0, 1].map(|_| Vec::new());
                    for side in 0..2 {
                        for mut inner in self.region(&mut sides[side], false) {
                            inner.value = self.e.export(sides, side, inner.value);
                            stmt.results.push(inner.value);
                            found.push(inner);
                        }
                        witnesses[side] = std::mem::take(&mut self.witnesses);
                    }
                    has_checks.then(|| {
                        for (side, witnesses) in sides.iter_mut().zip(witnesses) {
                            self.witnesses = witnesses;
                            side.results.push(self.witness(&mut side.stmts));
                        }
                    })
                }
                _ => None,
            };
            self.witnesses = outer;
            if witness.is_some() {
                let result = self.e.vars.fresh(Type::I64);
                stmt.results.push(result);
                self.witnesses.push(result);
            }
        }
        found
    }

    /// One integer that needs all the region's witnesses.
    fn witness(&mut self, stmts: &mut Vec<Stmt>) -> Var {
        let inner = std::mem::take(&mut self.witnesses);
        let sum = self.e.region(|e| {
            let one = e.constant(1_i64);
            vec![(inner.iter()).fold(one, |sum, &more| e.binary(Binary::Add, sum, more))]
        });
        stmts.extend(sum.stmts);
        sum.results[0]
    }

    fn repeat(&mut self, looped: &mut Loop, results: &mut VarList, found: &mut Vec<Gathered>) {
        let mut inside = self.region(&mut looped.body, false);
        let state = looped.carried().filter(|c| self.wanted.contains(&c.0));
        inside.extend(state.map(|(param, ..)| Gathered {
            candidate: param,
            value: param,
            dims: VarList::new(),
        }));
        for mut inner in inside {
            let ty = self.e.ty(inner.value).clone();
            let axes = &self.survey.candidates[&inner.candidate].axes;
            let output = match looped.count().filter(|_| axes.contains(&looped.index())) {
                Some(count) => {
                    let output = Output::rows(&inner.dims);
                    inner.dims.insert(0, count);
                    output
                }
                // Every iteration gives the same, so the last will do.
                None => Output::carry(self.e.vars.fresh(ty.clone()), self.e.placeholder(&ty)),
            };
            looped.body.results.push(inner.value);
            inner.value = self.e.vars.fresh(output.result_type(&ty));
            looped.outputs.push(output);
            results.push(inner.value);
            found.push(inner);
        }
    }
}
