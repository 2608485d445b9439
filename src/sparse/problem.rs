//! What is to be differentiated, and the programs that are made from it.

use std::sync::Arc;

use super::survey::{Graph, Sets, Survey, survey};
use crate::builder::flat::{count, flatten, pieces, unflatten};
use crate::builder::{Builder, Built, Term, Ty, not_one_float};
use crate::error::Location;
use crate::interp::Limits;
use crate::ir::*;
use crate::pipeline::{self, Presence, Step};
use crate::settings::Settings;
use crate::{Error, ErrorKind, Options, Result};

/// The most rows, columns or entries of a sparse matrix.
pub const MOST: usize = (1 << 30) - 1;

/// How the errors of a call that does not fit the pattern end.
pub const MISFIT: &str = "the sparsity pattern was found for: make a new sparse derivative";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Order {
    Jacobian,
    /// The Jacobian of the gradient.
    Hessian,
}

/// A sparse derivative, as a front end asks for it.
pub struct Problem {
    pub order: Order,
    pub function: Built,
    /// From the function's parameters to the part that varies, with no statements.
    pub selection: Built,
    /// For each leaf of the arguments, how errors name its argument.
    pub names: Vec<String>,
    /// The arguments that the pattern is found for.
    pub arguments: Vec<Datum>,
    pub options: Options,
}

/// A program that is being built from a problem.
struct Draft<'p> {
    b: Builder,
    problem: &'p Problem,
    params: Vec<Term>,
    /// The part that varies.
    at: Term,
}

/// A core program from the arguments and a direction, to some vectors that make up the value and
/// then as many that make up the tangent.
pub struct Tangent {
    pub program: Program,
    pub locations: Vec<Location>,
    pub columns: usize,
}

impl Draft<'_> {
    /// The value, or for a Hessian the gradient, with the part that varies replaced.
    fn apply(&self, part: Term) -> Result<Term> {
        let function = |part: Term| {
            let new: VarMap<_> = self.at.leaves.iter().copied().zip(part.leaves).collect();
            let mut args = self.params.clone();
            for leaf in args.iter_mut().flat_map(|arg| &mut arg.leaves) {
                *leaf = *new.get(leaf).unwrap_or(leaf);
            }
            self.b.call(&self.problem.function, &args)
        };
        let result = &self.problem.function.result;
        match self.problem.order {
            Order::Jacobian => function(part),
            Order::Hessian if !result.as_scalar().is_some_and(Scalar::is_float) => {
                Err(self.b.error(not_one_float("hessian", result)))
            }
            Order::Hessian => Ok(self.b.value_and_grad(&part, function)?.1),
        }
    }

    fn finish(self, last: Term, results: &[Term]) -> Built {
        let params = [&self.params[..], &[last]].concat();
        let mut built = self.b.finish(&params, &self.b.tuple(results));
        // The unit has a leaf of its own.
        built.program.body.results.truncate(results.len());
        built
    }
}

impl Problem {
    /// Starts a program, which checks the arguments' sizes so that they become constants.
    fn draft(&self) -> Result<Draft<'_>> {
        let b = Builder::new(self.function.locations[0].clone());
        let params: Vec<Term> = (self.function.params.iter().map(|ty| b.parameter(ty))).collect();
        let leaves = params.iter().flat_map(|param| &param.leaves);
        for ((&leaf, argument), name) in leaves.zip(&self.arguments).zip(&self.names) {
            if let Datum::Array(array) = argument {
                let (ty, leaves) = (Ty::array(Ty::F64, array.shape.len()), vec![leaf]);
                let what = format!("{name} and what {MISFIT}");
                for (size, &known) in b.shape(&Term { ty, leaves })?.iter().zip(&array.shape) {
                    b.require_equal(&what, size, &b.constant(known as i64))?;
                }
            }
        }
        Ok(Draft {
            at: b.call(&self.selection, &params)?,
            b,
            problem: self,
            params,
        })
    }

    /// How many floats vary.
    pub fn columns(&self, limits: &Limits) -> Result<usize> {
        let draft = self.draft()?;
        let unused = draft.b.parameter(&Ty::array(Ty::F64, 1));
        let columns = count(&draft.b, &draft.at)?;
        let built = draft.finish(unused, &[columns]);
        let found = survey(built.program, &self.arguments, 0, &mut Sets::new(0), limits);
        let found = found.map_err(|fault| explain(&fault, &built.locations))?;
        let columns = found.results[0].size().filter(|&count| count <= MOST);
        columns.ok_or_else(|| too_large(&format!("it has over {MOST} columns")))
    }

    pub fn tangent(&self, columns: usize, presence: Presence) -> Result<Tangent> {
        let draft = self.draft()?;
        let (b, width) = (&draft.b, draft.b.constant(columns as i64));
        let direction = b.parameter(&Ty::array(Ty::F64, 1));
        for found in [count(b, &draft.at)?, b.len(&direction)?] {
            b.require_equal(
                &format!("the floats that vary and what {MISFIT}"),
                &found,
                &width,
            )?;
        }
        let seed = unflatten(b, &draft.at, direction.clone())?;
        let (value, tangent) = b.jvp(&draft.at, &seed, |part| draft.apply(part))?;
        let results = [pieces(b, &value)?, pieces(b, &tangent)?].concat();
        let Built {
            program, locations, ..
        } = draft.finish(direction, &results);
        // The later passes would hide the loops' structure in matrix products and blocks.
        let mut core = None;
        let mut keep = |step: Step, program: &Program| {
            if step.name == "core" {
                core = Some(program.clone());
            }
        };
        pipeline::run(program, presence, &Settings::default(), &mut keep)
            .map_err(|why| locate(Error::new(why.kind, why.message), why.at, &locations))?;
        let mut program = core.expect("the pipeline has that step");
        // The direction's check has served, and must not keep it from being dropped.
        let (direction, mut lengths) = (program.body.params.last().copied(), VarSet::default());
        program.body.walk(&mut |stmt| {
            if matches!(stmt.prim(), Some((Prim::Dim(_), &[array])) if Some(array) == direction) {
                lengths.insert(stmt.results[0]);
            }
        });
        let width = program.vars.constant(columns as i64);
        (program.body).substitute(&mut |var| if lengths.contains(&var) { width } else { var });
        Ok(Tangent {
            program,
            locations,
            columns,
        })
    }

    /// From the arguments and a first colour, to the passes for `count` colours, and in forward
    /// mode the value.
    pub fn compressed(&self, mode: Mode, colours: Vec<i32>, count: usize) -> Result<Built> {
        let draft = self.draft()?;
        let (b, shape, elements) = (&draft.b, vec![colours.len()], Elements::I32(colours));
        let colours = b.table(Scalar::I32, Arc::new(Array { shape, elements }))?;
        let (first, count) = (b.parameter(&Ty::I64), b.constant(count as i64));
        let function = |x| flatten(b, &draft.apply(unflatten(b, &draft.at, x)?)?);
        let at = flatten(b, &draft.at)?;
        let (value, passes) =
            b.compressed_jacobian(mode, &at, &colours, [&first, &count], function)?;
        Ok(match mode {
            Mode::Forward => draft.finish(first, &[passes, value]),
            Mode::Reverse => draft.finish(first, &[passes]),
        })
    }
}

impl Tangent {
    /// Surveys a program with this one's parameters and locations.
    pub fn survey(
        &self,
        program: Program,
        problem: &Problem,
        graph: &mut dyn Graph,
        limits: &Limits,
    ) -> Result<Survey> {
        survey(program, &problem.arguments, self.columns, graph, limits)
            .map_err(|fault| explain(&fault, &self.locations))
    }
}

pub fn locate(error: Error, at: Position, locations: &[Location]) -> Error {
    match locations.get(at.location as usize) {
        Some(location) => error.at(location.clone()),
        None => error,
    }
}

pub fn too_large(why: &str) -> Error {
    let message = format!("the sparse matrix is too large: {why}");
    Error::new(ErrorKind::Limit, message)
}

pub fn explain(fault: &Fault, locations: &[Location]) -> Error {
    let error = match fault.failure {
        Failure::Memory => Error::new(ErrorKind::Limit, "memory refused for a sparsity pattern"),
        Failure::Interrupted => Error::new(ErrorKind::Interrupted, fault.message()),
        _ => Error::new(ErrorKind::Run, fault.message()),
    };
    locate(error, fault.at, locations)
}
