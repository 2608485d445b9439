//! Which variables lie between a function's parameters and its results, and so have derivatives.

use super::Graph;
use crate::ir::*;

pub struct Activity {
    varied: VarSet,
    useful: VarSet,
}

impl Activity {
    pub fn of(function: &Region, vars: &Vars) -> Self {
        let mut graph = Graph::default();
        function.walk(&mut |stmt| {
            flows(stmt, vars, &mut |from, to| {
                let floats = vars.ty(from).holds_floats() && vars.ty(to).holds_floats();
                if floats && vars.literal(from).is_none() {
                    graph.link(from, to);
                }
            });
        });
        Self {
            varied: graph.downstream(function.params.iter().copied()),
            useful: graph.upstream(function.results.iter().copied()),
        }
    }

    pub fn includes(&self, var: Var) -> bool {
        self.varied.contains(&var) && self.useful.contains(&var)
    }
}

fn flows(stmt: &Stmt, vars: &Vars, link: &mut impl FnMut(Var, Var)) {
    Graph::moves(stmt, &mut *link);
    match &stmt.op {
        Op::Prim(Prim::StopGradient | Prim::Unary(Unary::Floor | Unary::Ceil), _) => {}
        Op::Prim(Prim::Accumulate, args) => link(args[args.len() - 1], args[0]),
        Op::Prim(prim, args) => {
            for &result in &stmt.results {
                args.iter().for_each(|&arg| link(arg, result));
                // Adding to a view of an accumulator also changes the accumulator.
                if prim.is_view() && vars.ty(result).is_accumulator() {
                    link(result, args[0]);
                }
            }
        }
        Op::Loop(looped) => {
            for (k, output) in looped.outputs.iter().enumerate() {
                if let Output::Sum(init) = *output {
                    link(init, stmt.results[k]);
                }
                if matches!(output, Output::Sum(_)) || output.is_array() {
                    link(looped.body.results[k], stmt.results[k]);
                }
            }
        }
        // Captured values count too, so that differentiating one is noticed and refused.
        Op::Custom(custom) => {
            let inputs = stmt.free();
            for &value in &stmt.results[..custom.value_count] {
                inputs.iter().for_each(|&input| link(input, value));
            }
        }
        Op::External(call) => {
            let (free, mut inputs) = (stmt.free(), call.args[call.constants..].to_vec());
            for function in &call.functions {
                function.uses(&mut |var| inputs.extend(free.contains(&var).then_some(var)));
            }
            for &result in &stmt.results {
                inputs.iter().for_each(|&input| link(input, result));
            }
        }
        Op::If(..) | Op::Recompute(_) | Op::Derive(_) => {}
    }
}
