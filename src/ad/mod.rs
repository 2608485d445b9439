//! Differentiation: replaces the innermost `Derive` operations with code that computes them.
//!
//! Both modes take the core operations as well as the source ones, so their results can be
//! differentiated again.

mod checkpoints;
mod external;
mod forward;
mod growth;
mod linearise;
mod reverse;
mod rules;
mod saturation;
mod selection;
mod tape;
#[cfg(test)]
mod tests;

pub use external::{detach, expand_externals};
pub use growth::Growth;
pub use saturation::choose_version;
pub use selection::resolve_selections;

use crate::analysis::{Activity, Shapes};
use crate::ir::*;
use crate::pipeline::Rejection;

fn is_derivative(stmt: &Stmt) -> bool {
    matches!(stmt.op, Op::Derive(_))
}

pub fn has_derivatives(program: &Program) -> bool {
    program.body.any(&mut is_derivative)
}

/// `shapes` must describe this very program, dead code included.
pub fn differentiate(program: Program, shapes: &Shapes) -> Result<Program, Rejection> {
    let Program { vars, mut body } = program;
    let mut e = Emitter::new(vars);
    let mut renamer = Renamer::default();
    expand(&mut e, &mut body, shapes, &mut renamer)?;
    body.substitute(&mut |mut var| {
        while let Some(&other) = renamer.0.get(&var) {
            var = other;
        }
        var
    });
    let vars = e.vars;
    Ok(Program { vars, body })
}

fn expand(
    e: &mut Emitter,
    region: &mut Region,
    shapes: &Shapes,
    renamer: &mut Renamer,
) -> Result<(), Rejection> {
    e.open();
    for mut stmt in std::mem::take(&mut region.stmts) {
        match stmt.op {
            Op::Derive(derive) if !derive.function.any(&mut is_derivative) => {
                e.at = stmt.at;
                let activity = Activity::of(&derive.function, &e.vars);
                refuse_captures(&derive.function, &activity)?;
                renamer.0.extend(
                    derive
                        .function
                        .params
                        .iter()
                        .copied()
                        .zip(derive.at.clone()),
                );
                let mut results = derive.function.results.clone();
                results.extend(passes(e, *derive, &activity, shapes));
                renamer.0.extend(stmt.results.into_iter().zip(results));
            }
            _ => {
                let outer = e.is_inside_derivative;
                e.is_inside_derivative |= is_derivative(&stmt);
                for inner in stmt.op.regions_mut() {
                    expand(e, inner, shapes, renamer)?;
                }
                e.is_inside_derivative = outer;
                e.push(stmt);
            }
        }
    }
    region.stmts = e.close(Vec::new(), Vec::new()).stmts;
    Ok(())
}

/// A function's own code, and the code that follows it for one direction.
struct Parted {
    primal: Vec<Stmt>,
    /// It gives the derived values.
    linear: Region,
}

/// Emits the function with a pass for each direction, and gives the derived values.
fn passes(e: &mut Emitter, mut derive: Derive, activity: &Activity, shapes: &Shapes) -> Vec<Var> {
    let Some(count) = derive.directions else {
        if derive.mode == Mode::Forward {
            return forward::derive(e, derive, activity, shapes);
        }
        let Parted { primal, linear } = reverse::derive(e, derive, activity, shapes);
        (primal.into_iter().chain(linear.stmts)).for_each(|stmt| e.push(stmt));
        return linear.results;
    };
    let direction = e.vars.fresh(Type::I64);
    let mut rows = e.region(|e| {
        let row = |&seeds: &Var| e.index(seeds, &[direction]);
        derive.seeds.iter().map(row).collect()
    });
    derive.seeds = rows.results;
    let (derived, method): (_, fn(&mut _, _, &_, &_) -> _) = match derive.mode {
        Mode::Forward => (&derive.function.results, linearise::derive),
        Mode::Reverse => (&derive.function.params, reverse::derive),
    };
    let output = |var: Var| match e.ty(var).is_scalar() {
        true => Output::Collect,
        false => Output::Stack(shapes.of(var)),
    };
    let outputs = floats(e, derived).into_iter().map(output).collect();
    let Parted { primal, linear } = method(e, derive, activity, shapes);
    primal.into_iter().for_each(|stmt| e.push(stmt));
    rows.stmts.extend(linear.stmts);
    let body = Region {
        params: vec![direction],
        stmts: rows.stmts,
        results: linear.results,
    };
    e.repeat(Trips::Count(count), outputs, body).to_vec()
}

/// A custom rule says nothing about what its function captures.
fn refuse_captures(function: &Region, activity: &Activity) -> Result<(), Rejection> {
    let mut culprit = None;
    function.walk(&mut |stmt| {
        if matches!(stmt.op, Op::Custom(_))
            && stmt.results.iter().any(|&var| activity.includes(var))
        {
            let free = stmt.free();
            let mut read = |var: &Var| {
                if activity.includes(*var) && free.contains(var) {
                    culprit = Some(stmt.at);
                }
            };
            stmt.walk(&mut |inner| {
                // A size has no derivative.
                let is_size = matches!(inner.prim(), Some((Prim::Dim(_), _)));
                if !is_size && !std::ptr::eq(inner, stmt) {
                    inner.op.operands(&mut read);
                }
                for region in inner.op.regions() {
                    region.results.iter().for_each(&mut read);
                }
            });
        }
    });
    culprit.map_or(Ok(()), |at| {
        let message = "a custom rule captures a value that is being differentiated; \
                       pass it in the rule's argument, or apply stop_gradient to it outside the rule";
        Err(Rejection {
            kind: crate::ErrorKind::Program,
            message: message.into(),
            at,
        })
    })
}

/// The absent linear value for a primal one. Only a ragged array is read for its shape.
fn zero_like(e: &mut Emitter, shapes: &Shapes, primal: Var) -> Var {
    let dims = match e.ty(primal).is_scalar() {
        true => VarList::new(),
        false => shapes.of(primal),
    };
    zero_with_dims(e, primal, &dims)
}

fn zero_with_dims(e: &mut Emitter, primal: Var, dims: &[Var]) -> Var {
    if dims.is_empty() {
        return e.prim(Prim::Zero, &[]);
    }
    if !e.ty(primal).is_nested() {
        let zero = e.prim(Prim::Zero, &[]);
        return e.prim(Prim::Fill, &[&[zero], dims].concat());
    }
    e.build(dims, &mut |e, indices| {
        let row = e.index(primal, indices);
        let dims = e.dims(row);
        zero_with_dims(e, row, &dims)
    })
}

/// Turns a custom rule into the ordinary code of its function, with the same results.
fn without_rule(e: &mut Emitter, custom: &Custom) -> Op {
    let taken = e.region(|e| e.inline(&custom.forward, &custom.args));
    let types: Vec<Type> = taken.results.iter().map(|&v| e.ty(v).clone()).collect();
    let never = e.region(|e| types.iter().map(|ty| e.placeholder(ty)).collect());
    Op::If(e.constant(true), Box::new([taken, never]))
}

fn floats(e: &Emitter, vars: &[Var]) -> Vec<Var> {
    let floats = vars.iter().filter(|&&var| e.ty(var).holds_floats());
    floats.copied().collect()
}
