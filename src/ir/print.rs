//! The IR as text.

use std::fmt::{self, Write};

use super::*;

impl Vars {
    /// A variable as listings show it: a literal by its value.
    pub fn name(&self, var: Var) -> String {
        (self.literal(var)).map_or_else(|| var.to_string(), |literal| literal.to_string())
    }
}

fn names(vars: &Vars, list: &[Var]) -> String {
    let names: Vec<_> = list.iter().map(|&var| vars.name(var)).collect();
    names.join(", ")
}

fn bindings(vars: &Vars, list: &[Var]) -> String {
    let typed = list.iter().map(|&var| format!("{var}: {}", vars.ty(var)));
    typed.collect::<Vec<_>>().join(", ")
}

fn mnemonic(prim: &Prim) -> String {
    let text = match prim {
        Prim::Unary(Unary::Call(function)) => format!("{function:?}"),
        Prim::Binary(Binary::Call(function)) => format!("{function:?}"),
        Prim::Unary(op) => format!("{op:?}"),
        Prim::Binary(op) => format!("{op:?}"),
        Prim::Check(failure) => return format!("check {failure:?}"),
        Prim::Table(table) => format!("table {:?}", table.1.shape),
        Prim::Empty(_) => "empty".into(),
        _ => format!("{prim:?}"),
    };
    text.to_lowercase()
}

fn output(vars: &Vars, output: &Output) -> String {
    match output {
        Output::Carry { param, init, .. } => format!("carry {param} from {}", vars.name(*init)),
        Output::Sum(init) => format!("sum from {}", vars.name(*init)),
        Output::Max => "max".into(),
        Output::ArgMax => "argmax".into(),
        Output::ArgMin => "argmin".into(),
        Output::Collect => "collect".into(),
        Output::Stack(dims) => format!("stack [{}]", names(vars, dims)),
    }
}

/// An operation without its regions.
pub fn heading(vars: &Vars, op: &Op) -> String {
    match op {
        Op::Prim(prim, args) => format!("{} {}", mnemonic(prim), names(vars, args)),
        Op::If(condition, _) => format!("if {}", vars.name(*condition)),
        Op::Loop(looped) => {
            let outputs: Vec<_> = looped.outputs.iter().map(|o| output(vars, o)).collect();
            let iterations = match looped.iterations {
                Iterations::Count(count) => format!("loop {}", vars.name(count)),
                Iterations::While(test) => format!("while {test}"),
            };
            format!("{iterations} ({})", outputs.join(", "))
        }
        Op::Recompute(_) => "recompute".into(),
        Op::Custom(custom) => format!("custom {}", names(vars, &custom.args)),
        Op::External(call) => {
            let sizes = |(_, dims): &(_, VarList)| format!("[{}]", names(vars, dims));
            let sizes: Vec<_> = call.results.iter().map(sizes).collect();
            let (name, args) = (call.operation.name(), names(vars, &call.args));
            format!("external {name:?} {args} -> {}", sizes.join(", "))
        }
        Op::Derive(derive) => {
            let [at, seeds] = [&derive.at, &derive.seeds].map(|list| names(vars, list));
            let each = |count| format!("each of {} rows of ", vars.name(count));
            let rows = derive.directions.map(each).unwrap_or_default();
            format!("derive {:?} at {at} along {rows}{seeds}", derive.mode)
        }
    }
}

fn region(out: &mut dyn Write, vars: &Vars, region: &Region, depth: usize) -> fmt::Result {
    let indent = "  ".repeat(depth);
    match region.params[..] {
        [] => writeln!(out, " {{")?,
        _ => writeln!(out, " |{}| {{", bindings(vars, &region.params))?,
    }
    for stmt in &region.stmts {
        write!(out, "{indent}  ")?;
        if !stmt.results.is_empty() {
            write!(out, "{} = ", bindings(vars, &stmt.results))?;
        }
        write!(out, "{}", heading(vars, &stmt.op).trim_end())?;
        for inner in stmt.op.regions() {
            self::region(out, vars, inner, depth + 1)?;
        }
        writeln!(out)?;
    }
    if !region.results.is_empty() {
        writeln!(out, "{indent}  yield {}", names(vars, &region.results))?;
    }
    write!(out, "{indent}}}")
}

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("fn")?;
        region(f, &self.vars, &self.body, 0)?;
        writeln!(f)
    }
}
