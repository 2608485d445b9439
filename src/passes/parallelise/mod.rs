//! Takes out of a loop the state that does not make its iterations wait for each other. A loop with
//! none left is parallel, so it is vectorised and its reverse needs no tape.
//!
//! ```text
//! for i { total += x }            =>    total + sum i { x }
//! for i { v[i] = f(v[i]) }        =>    build i { f(v[i]) }
//! for i { v[g[i]] += x }          =>    a = open v;  for i { accumulate a[g[i]] x };  close a
//! ```
//! The last two touch the whole array, where an update touches one element. So they are made only
//! where the program already spends that much: see [`Pass::is_paid_for`].

mod additions;
mod elements;
mod sizes;
mod sums;
#[cfg(test)]
mod tests;
mod versions;

pub use sums::with_sums;

use self::sizes::Sizes;
use self::versions::Versions;
use crate::analysis::Shapes;
use crate::ir::*;

/// Whether [`parallelise`] has anything to look at.
pub fn has_counted_state(program: &Program) -> bool {
    let is_candidate =
        |looped: &Loop| looped.is_statement && looped.count().is_some() && !looped.is_parallel();
    (program.body).any(&mut |stmt| stmt.as_loop().is_some_and(is_candidate))
}

/// The program must come straight from the simplifier, with its shapes.
pub fn parallelise(mut program: Program, shapes: Shapes) -> Program {
    let sizes = Sizes::new(&program, shapes);
    super::prune(&mut program);
    let mut pass = Pass {
        e: Emitter::new(std::mem::take(&mut program.vars)),
        sizes,
        fresh: VarMap::default(),
    };
    pass.region(&mut program.body, 0);
    program.vars = pass.e.vars;
    super::prune(&mut program);
    program
}

struct Pass {
    e: Emitter,
    sizes: Sizes,
    /// The arrays that have just been filled, with the number of loops around that place.
    fresh: VarMap<usize>,
}

/// An array that a loop carries.
struct Carried {
    /// Its position among the outputs.
    output: usize,
    param: Var,
    init: Var,
    result: Var,
    versions: Versions,
}

impl Pass {
    /// Arrays go from the outside in, since a row of one is the state of an inner loop. Sums go from
    /// the inside out.
    fn region(&mut self, region: &mut Region, depth: usize) {
        self.e.open();
        for mut stmt in std::mem::take(&mut region.stmts) {
            self.e.at = stmt.at;
            self.note_fresh(&stmt, depth);
            let after = self.arrays(&mut stmt, depth);
            let inside = depth + usize::from(stmt.as_loop().is_some());
            for inner in stmt.op.regions_mut() {
                self.region(inner, inside);
            }
            self.e.at = stmt.at;
            sums::emit_with_sums(&mut self.e, stmt);
            after.into_iter().for_each(|stmt| self.e.push(stmt));
        }
        region.stmts = self.e.close(Vec::new(), Vec::new()).stmts;
    }

    fn note_fresh(&mut self, stmt: &Stmt, depth: usize) {
        for (k, &result) in stmt.results.iter().enumerate() {
            let source = match &stmt.op {
                Op::Prim(Prim::Fill | Prim::Pack, _) => None,
                Op::Prim(Prim::Update | Prim::Reshape, args) => Some(args[0]),
                Op::Loop(looped) => match looped.outputs[k] {
                    Output::Collect | Output::Stack(_) => None,
                    Output::Carry {
                        init,
                        same_shape: true,
                        ..
                    } => Some(init),
                    _ => continue,
                },
                _ => continue,
            };
            if source.is_none_or(|source| self.is_fresh(source, depth)) {
                self.fresh.insert(result, depth);
            }
        }
    }

    fn is_fresh(&self, array: Var, depth: usize) -> bool {
        self.fresh.get(&array) == Some(&depth)
    }

    /// Whether a pass over the whole array costs no more than the program spends anyway: it is filled
    /// as often as the loop starts, or the loop's nest is as large as it is.
    fn is_paid_for(&self, array: Var, looped: &Loop, depth: usize) -> bool {
        self.is_fresh(array, depth) || self.spans(looped, self.sizes.dims(array))
    }

    fn spans(&self, looped: &Loop, dims: &[Var]) -> bool {
        let (Some(count), [size, rest @ ..]) = (looped.count(), dims) else {
            return false;
        };
        let mut inner = looped.body.stmts.iter().filter_map(Stmt::as_loop);
        self.sizes.difference(&self.e.vars, count, *size).is_some()
            && (rest.is_empty() || inner.any(|inner| self.spans(inner, rest)))
    }

    /// Rewrites the arrays that a counted loop carries. Gives the statements that must follow it.
    fn arrays(&mut self, stmt: &mut Stmt, depth: usize) -> Vec<Stmt> {
        let (mut after, results) = (Vec::new(), &mut stmt.results);
        let Op::Loop(looped) = &mut stmt.op else {
            return after;
        };
        let count = looped.count().filter(|_| looped.is_statement);
        for output in (0..results.len()).rev() {
            let (Output::Carry { param, init, .. }, Some(count)) = (&looped.outputs[output], count)
            else {
                continue;
            };
            let (param, init, result) = (*param, *init, results[output]);
            if self.e.ty(param).is_scalar() {
                continue;
            }
            let Some(versions) = Versions::of(looped, output, param) else {
                continue;
            };
            let carried = Carried {
                output,
                param,
                init,
                result,
                versions,
            };
            // The loop's count may have been clamped for another array.
            let clamped = std::mem::replace(&mut looped.iterations, Iterations::Count(count));
            let is_paid_for = self.is_paid_for(init, looped, depth);
            looped.iterations = clamped;
            if is_paid_for && let Some(sweep) = self.sweep(looped, count, &carried) {
                after.extend(self.collect(looped, results, &carried, &sweep, depth));
            } else if is_paid_for || depth == 0 {
                after.extend(additions::accumulate(
                    &mut self.e,
                    looped,
                    results,
                    &carried,
                ));
            }
        }
        after
    }
}

/// Hands over each statement of a region, at any depth, to be emitted again or replaced.
fn replace_stmts(
    e: &mut Emitter,
    region: &mut Region,
    mut replace: impl FnMut(&mut Emitter, Stmt),
) {
    let at = e.at;
    region.rewrite(&mut |region| {
        e.open();
        for stmt in std::mem::take(&mut region.stmts) {
            e.at = stmt.at;
            replace(e, stmt);
        }
        region.stmts = e.close(Vec::new(), Vec::new()).stmts;
    });
    e.at = at;
}

/// The statements that `fill` emits, where the last gives `result`.
fn defining(e: &mut Emitter, result: Var, fill: impl FnOnce(&mut Emitter) -> Var) -> Vec<Stmt> {
    let mut stmts = e.region(|e| vec![fill(e)]).stmts;
    stmts.last_mut().expect("a statement gives it").results[0] = result;
    stmts
}
