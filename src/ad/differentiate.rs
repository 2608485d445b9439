//! Replaces the innermost `Derive` operations with code that computes them, in either mode.

use super::{Parted, Rejection, abreast, floats, forward, is_derivative, linearise, reverse};
use crate::analysis::{Activity, Shapes};
use crate::ir::*;

/// `shapes` must describe this very program, dead code included. `may_preaccumulate` is for the
/// fast version alone.
pub fn differentiate(
    program: Program,
    mut shapes: Shapes,
    may_preaccumulate: bool,
) -> Result<Program, Rejection> {
    let Program { vars, mut body } = program;
    let mut e = Emitter::new(vars);
    let mut renamer = Renamer::default();
    let lanes = Lanes {
        are_free: true,
        may_preaccumulate,
    };
    let mut sizes = Sizes {
        unchecked: std::mem::take(&mut shapes.equal),
        shapes,
    };
    expand(&mut e, &mut body, &mut sizes, &mut renamer, lanes)?;
    body.substitute(&mut |mut var| {
        while let Some(&other) = renamer.0.get(&var) {
            var = other;
        }
        var
    });
    let vars = e.vars;
    Ok(Program { vars, body })
}

/// A derivative must not take two sizes for equal ahead of their check. Where they differ, it would
/// fail first, at an index that the user never wrote.
struct Sizes {
    /// As far as the checks so far show.
    shapes: Shapes,
    unchecked: VarMap<Var>,
}

impl Sizes {
    fn note(&mut self, stmt: &Stmt) {
        if let Some((Prim::Check(failure), &[a, b])) = stmt.prim()
            && failure.test() == Test::Equal
        {
            for (newer, older) in [(a, b), (b, a)] {
                if self.unchecked.get(&newer) == Some(&older) {
                    self.shapes.equal.insert(newer, older);
                }
            }
        }
    }
}

/// What a derivative may use the lanes for.
#[derive(Clone, Copy)]
struct Lanes {
    /// No loop around it could take them.
    are_free: bool,
    may_preaccumulate: bool,
}

fn expand(
    e: &mut Emitter,
    region: &mut Region,
    sizes: &mut Sizes,
    renamer: &mut Renamer,
    lanes: Lanes,
) -> Result<(), Rejection> {
    e.open();
    for mut stmt in std::mem::take(&mut region.stmts) {
        match stmt.op {
            Op::Derive(derive) if !derive.function.any(&mut is_derivative) => {
                e.at = stmt.at;
                derive.function.walk(&mut |inner| sizes.note(inner));
                let shapes = &sizes.shapes;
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
                let results = if lanes.are_free && abreast::pays(e, &derive) {
                    abreast::derive(e, *derive, &activity, shapes)
                } else {
                    let values = derive.function.results.clone();
                    [values, passes(e, *derive, &activity, shapes, lanes)].concat()
                };
                renamer.0.extend(stmt.results.into_iter().zip(results));
            }
            _ => {
                sizes.note(&stmt);
                let outer = e.is_inside_derivative;
                e.is_inside_derivative |= is_derivative(&stmt);
                let are_free = lanes.are_free && !stmt.as_loop().is_some_and(Loop::is_parallel);
                for inner in stmt.op.regions_mut() {
                    expand(e, inner, sizes, renamer, Lanes { are_free, ..lanes })?;
                }
                e.is_inside_derivative = outer;
                e.push(stmt);
            }
        }
    }
    region.stmts = e.close(Vec::new(), Vec::new()).stmts;
    Ok(())
}

/// Emits the function with a pass for each direction, and gives the derived values.
fn passes(
    e: &mut Emitter,
    mut derive: Derive,
    activity: &Activity,
    shapes: &Shapes,
    lanes: Lanes,
) -> Vec<Var> {
    let Some(count) = derive.directions else {
        if derive.mode == Mode::Forward {
            return forward::derive(e, derive, activity, shapes);
        }
        let may_preaccumulate =
            lanes.are_free && lanes.may_preaccumulate && !e.is_inside_derivative;
        let Parted { primal, linear } =
            reverse::derive(e, derive, activity, shapes, may_preaccumulate);
        (primal.into_iter().chain(linear.stmts)).for_each(|stmt| e.push(stmt));
        return linear.results;
    };
    let direction = e.vars.fresh(Type::I64);
    let mut rows = e.region(|e| {
        let row = |&seeds: &Var| e.index(seeds, &[direction]);
        derive.seeds.iter().map(row).collect()
    });
    derive.seeds = rows.results;
    let derived = match derive.mode {
        Mode::Forward => &derive.function.results,
        Mode::Reverse => &derive.function.params,
    };
    let output = |var: Var| match e.ty(var).is_scalar() {
        true => Output::Collect,
        false => Output::Stack(shapes.of(var)),
    };
    let outputs = floats(e, derived).into_iter().map(output).collect();
    let Parted { primal, linear } = match derive.mode {
        Mode::Forward => linearise::derive(e, derive, activity, shapes),
        Mode::Reverse => reverse::derive(e, derive, activity, shapes, false),
    };
    primal.into_iter().for_each(|stmt| e.push(stmt));
    rows.stmts.extend(linear.stmts);
    let body = Region {
        params: vec![direction],
        stmts: rows.stmts,
        results: linear.results,
    };
    e.repeat(Iterations::Count(count), outputs, body).to_vec()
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
