//! What depends on what in a core program, and the slice of it that a survey needs.

use crate::analysis::Graph;
use crate::ir::*;
use crate::passes::prune;

/// Visits each `(from, to)` where a statement makes `to` from `from`.
fn links(stmt: &Stmt, vars: &Vars, mut link: impl FnMut(Var, Var)) {
    Graph::moves(stmt, &mut link);
    match &stmt.op {
        Op::Prim(Prim::Accumulate, args) => link(args[args.len() - 1], args[0]),
        Op::Loop(looped) => {
            let (Iterations::Count(decider) | Iterations::While(decider)) = looped.iterations;
            for (k, output) in looped.outputs.iter().enumerate() {
                let operands = match output {
                    Output::Sum(init) => std::slice::from_ref(init),
                    _ => output.row_dims(),
                };
                for &from in operands.iter().chain([&decider, &looped.body.results[k]]) {
                    link(from, stmt.results[k]);
                }
            }
        }
        op => {
            for &result in &stmt.results {
                op.operands(|&operand| link(operand, result));
                // Adding to a view of an accumulator also changes the accumulator.
                if let Op::Prim(prim, args) = op
                    && prim.is_view()
                    && vars.ty(result).is_accumulator()
                {
                    link(result, args[0]);
                }
            }
        }
    }
}

/// The floats that are computed from these, by way of floats alone.
pub fn floats_from(program: &Program, sources: &[Var]) -> VarSet {
    let (mut graph, vars) = (Graph::default(), &program.vars);
    program.body.walk(&mut |stmt| {
        links(stmt, vars, |from, to| {
            if vars.ty(from).holds_floats() && vars.ty(to).holds_floats() {
                graph.link(from, to);
            }
        });
    });
    graph.downstream(sources.iter().copied())
}

/// The integers and `bool`s that may depend on a float, and the arrays whose sizes or choice may.
pub fn steered_by_floats(program: &Program) -> VarSet {
    let (mut graph, mut sources, vars) = (Graph::default(), Vec::new(), &program.vars);
    let is_float = |var: Var| vars.ty(var).is_scalar() && vars.ty(var).holds_floats();
    program.body.walk(&mut |stmt| {
        if stmt.as_external().is_some() {
            let results = stmt.results.iter();
            sources.extend(results.filter(|&&var| !vars.ty(var).holds_floats()));
        }
        links(stmt, vars, |from, to| match is_float(from) {
            true if !vars.ty(to).holds_floats() => sources.push(to),
            false if !is_float(to) => graph.link(from, to),
            _ => {}
        });
    });
    graph.downstream(sources)
}

/// Keeps what moves the last parameter, a direction, to the results. Every other number that comes
/// from a float argument is replaced by one new parameter of its type, which is put first.
pub fn slice(program: &mut Program) -> usize {
    let (&direction, arguments) = program.body.params.split_last().expect("a direction");
    let linear = floats_from(program, &[direction]);
    let unknown = floats_from(program, arguments);
    let stand_ins = [Scalar::F64, Scalar::F32].map(|ty| program.vars.fresh(Type::Scalar(ty)));
    let vars = &program.vars;
    program.body.substitute(&mut |var| match vars.ty(var) {
        _ if linear.contains(&var) || !unknown.contains(&var) => var,
        Type::Scalar(Scalar::F64) => stand_ins[0],
        Type::Scalar(Scalar::F32) => stand_ins[1],
        _ => var,
    });
    // A partial tells nothing, and the integers that it came from need not stay the same.
    program.replace_stmts(|e, mut stmt| {
        if let Op::Prim(Prim::Binary(_), args) = &mut stmt.op
            && linear.contains(&stmt.results[0])
        {
            let partials = args.iter_mut().filter(|arg| !linear.contains(arg));
            partials.for_each(|partial| *partial = stand_ins[0]);
        }
        e.push(stmt);
    });
    program.body.params.splice(0..0, stand_ins);
    prune(program);
    stand_ins.len()
}

/// The variables of which more than the sizes is read.
pub fn read(body: &Region) -> VarSet {
    let mut read: VarSet = body.results.iter().copied().collect();
    body.walk(&mut |stmt| {
        if !matches!(stmt.prim(), Some((Prim::Dim(_), _))) {
            stmt.op.operands(|&var| _ = read.insert(var));
        }
        for region in stmt.op.regions() {
            read.extend(&region.results);
        }
    });
    read
}
