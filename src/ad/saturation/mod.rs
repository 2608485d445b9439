//! Makes saturated functions locally constant, in the fallback version of a program.
//!
//! Where a function's slope has underflowed, it passes nothing on, even beside an infinite slope.
//! The fast version needs no help: there the two make a NaN, which sends the call here. This pass
//! runs before differentiation, so that it holds in both modes and at every order.
//!
//! ```text
//! y = exp(x)    y = detach(y) if x is saturated
//! z = s * y     z = detach(z) if the tail of y has made it 0, or sqrt(z) would give s a NaN
//! w = log(z)    if w is infinite, z gets back the slopes that it lost, so those of w are NaN
//! ```
//!
//! The last two need to know where a value came from, through arrays and loops. So each value
//! that may follow a saturating function has a *shadow*, as it has a tangent in forward mode. The
//! shadow is 0 where the value is locally constant, and otherwise positive. Through
//! [`Function::UnknownSlope`] it has the slope 0 by all that was detached on the way to the value,
//! and none by anything else. Shadows that nothing reads are pruned.
//!
//! The two versions agree wherever the fast one makes no NaN, because this pass only removes a slope
//! of 0 or puts it back. The exception is the subnormal slope of a product that has rounded to 0.

mod opaque;
mod scalars;
mod shadows;

use crate::analysis::Graph;
use crate::ir::*;

/// Decides the operations that differ between the two versions of a source program.
pub fn choose_version(mut program: Program, is_fallback: bool) -> Program {
    let mut asks = VarSet::default();
    program.body.walk(&mut |stmt| {
        if let Some((Prim::IsFallback, _)) = stmt.prim() {
            asks.insert(stmt.results[0]);
        }
    });
    if !asks.is_empty() {
        let answer = program.vars.constant(is_fallback);
        (program.body).substitute(&mut |var| if asks.contains(&var) { answer } else { var });
    }
    if !is_fallback || !super::has_derivatives(&program) {
        return program;
    }
    let followers = followers(&program);
    match followers.is_empty() {
        true => program,
        false => shadows::add(program, followers),
    }
}

fn saturation(prim: &Prim) -> Option<Saturation> {
    match prim {
        Prim::Unary(Unary::Call(function)) => Saturation::of(*function, Scalar::F64),
        _ => None,
    }
}

/// The floats that may be computed from the result of a saturating function.
fn followers(program: &Program) -> VarSet {
    let (mut graph, mut sources, vars) = (Graph::default(), Vec::new(), &program.vars);
    program.body.walk(&mut |stmt| {
        let mut link = |from: Var, to: Var| {
            if vars.ty(from).holds_floats() && vars.ty(to).holds_floats() {
                graph.link(from, to);
            }
        };
        Graph::moves(stmt, &mut link);
        let mut inputs = VarList::new();
        match &stmt.op {
            Op::If(..) | Op::Recompute(_) => {}
            Op::Prim(Prim::Accumulate, args) => link(args[args.len() - 1], args[0]),
            Op::Prim(prim, args) => {
                sources.extend(saturation(prim).map(|_| stmt.results[0]));
                inputs.extend_from_slice(args);
                if prim.is_view() && vars.ty(stmt.results[0]).is_accumulator() {
                    link(stmt.results[0], args[0]);
                }
            }
            Op::Loop(looped) => {
                for (k, output) in looped.outputs.iter().enumerate() {
                    if let Output::Sum(init) = *output {
                        link(init, stmt.results[k]);
                    }
                    if *output != Output::Max {
                        link(looped.body.results[k], stmt.results[k]);
                    }
                }
            }
            Op::Derive(derive) => {
                let params = derive.at.iter().zip(&derive.function.params);
                params.for_each(|(&at, &param)| link(at, param));
                inputs.extend_from_slice(&derive.function.results);
                inputs.extend_from_slice(&derive.seeds);
            }
            Op::Custom(_) | Op::External(_) => inputs = stmt.free(),
        }
        // Through one of the results, so that many inputs and results make few links.
        let mut floats = stmt.results.iter().filter(|&&v| vars.ty(v).holds_floats());
        if let Some(&first) = floats.next().filter(|_| !inputs.is_empty()) {
            inputs.iter().for_each(|&input| link(input, first));
            floats.for_each(|&other| link(first, other));
        }
    });
    graph.downstream(sources)
}
