//! Finished functions, and code that is built once and copied to where it is used.

use cranelift_entity::EntityRef;

use super::{Builder, Term, Ty};
use crate::error::{Location, Result};
use crate::ir::{Emitter, Iterations, Op, Program, Region, Var, Vars};

/// A finished function. The program's parameters and results are the leaves of these types.
#[derive(Clone)]
pub struct Built {
    pub params: Vec<Ty>,
    pub result: Ty,
    pub program: Program,
    pub locations: Vec<Location>,
}

/// A closure that has been run once, into a region that is in no statement.
pub(super) struct Lambda {
    pub region: Region,
    pub result: Ty,
}

fn leaves(terms: &[Term]) -> Vec<Var> {
    terms.iter().flat_map(|t| &t.leaves).copied().collect()
}

fn depth(region: &Region) -> usize {
    let inner = region.stmts.iter().flat_map(|stmt| stmt.op.regions());
    inner.map(|region| 1 + depth(region)).max().unwrap_or(0)
}

impl Builder {
    /// Ends the function, whose `params` were made by [`Builder::parameter`]. This empties the
    /// builder: none of its terms may be used again.
    pub fn finish(&self, params: &[Term], result: &Term) -> Built {
        let state = &mut *self.0.borrow_mut();
        let emitter = std::mem::replace(&mut state.emitter, Emitter::new(Vars::default()));
        let first = vec![state.locations[0].clone()];
        Built {
            params: params.iter().map(|param| param.ty.clone()).collect(),
            result: result.ty.clone(),
            program: emitter.finish(leaves(params), result.leaves.clone()),
            locations: std::mem::replace(&mut state.locations, first),
        }
    }

    /// Inlines a function that any builder has finished.
    pub fn call(&self, function: &Built, args: &[Term]) -> Result<Term> {
        let (expected, found) = (function.params.len(), args.len());
        if expected != found {
            return Err(self.error(format!("expected {expected} arguments, found {found}")));
        }
        for (param, arg) in function.params.iter().zip(args) {
            self.expect("mismatched argument", param, arg)?;
        }
        let Program { vars, body } = &function.program;
        self.reserve(vars.count())?;
        self.reserve_depth(depth(body))?;

        let state = &mut *self.0.borrow_mut();
        let first_location = state.locations.len() as u32;
        state.locations.extend_from_slice(&function.locations);
        let e = &mut state.emitter;
        let import = |var| match vars.literal(var) {
            Some(literal) => e.vars.constant(literal),
            None => e.vars.fresh(vars.ty(var).clone()),
        };
        let mut names: Vec<Var> = (0..vars.count()).map(Var::new).map(import).collect();
        for (param, arg) in body.params.iter().zip(leaves(args)) {
            names[param.index()] = arg;
        }
        let rename = |var: &mut Var| *var = names[var.index()];
        let mut body = body.clone();
        body.substitute(&mut |var| names[var.index()]);
        body.rewrite(&mut |region| {
            for stmt in &mut region.stmts {
                stmt.at.location += first_location;
                stmt.results.iter_mut().for_each(rename);
                stmt.op.bound_mut(rename);
                if let Op::Loop(looped) = &mut stmt.op
                    && let Iterations::While(test) = &mut looped.iterations
                {
                    rename(test);
                }
            }
        });
        body.stmts.into_iter().for_each(|stmt| e.push(stmt));
        Ok(Term {
            ty: function.result.clone(),
            leaves: body.results,
        })
    }

    /// Copies a lambda's statements here, with `args` for its parameters.
    pub(super) fn inline(&self, lambda: &Lambda, args: &[Var]) -> Result<Term> {
        self.reserve_copy(&lambda.region)?;
        let leaves = self.emit(|e| e.inline(&lambda.region, args));
        self.term(lambda.result.clone(), leaves)
    }

    pub(super) fn reserve_copy(&self, region: &Region) -> Result<()> {
        self.reserve(region.size())?;
        self.reserve_depth(1 + depth(region))
    }
}
