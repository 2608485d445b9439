//! The low-level IR as text.

use std::fmt::{self, Display, Formatter};

use super::*;

impl Display for Operand {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match (self.value, self.kind, self.constant) {
            (Some(value), _, 0) => write!(f, "%{}", value.index()),
            (Some(value), _, offset) => write!(f, "%{}{offset:+}", value.index()),
            (None, Kind::Bool, bits) => write!(f, "{}", bits != 0),
            (None, Kind::Int, bits) => write!(f, "{bits}"),
            (None, Kind::Single, bits) => write!(f, "{:?}", f32::from_bits(bits as u32)),
            (None, Kind::Float, bits) => write!(f, "{:?}", f64::from_bits(bits as u64)),
        }
    }
}

impl Display for Symbol {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let name = match self {
            Self::Runtime(routine) => format!("{routine:?}"),
            Self::Math(function) => format!("{function:?}"),
            Self::Math2(function) => format!("{function:?}"),
            Self::Random(distribution) => format!("random_{distribution:?}"),
            Self::Function(id) => format!("function{}", id.0),
            Self::Table(table) => format!("table{:?}", table.1.shape),
            Self::Kernel(kernel) => format!("kernel({:?})", kernel.name()),
        };
        write!(f, "@{}", name.to_lowercase())
    }
}

fn list(operands: &[Operand]) -> String {
    let names: Vec<_> = operands.iter().map(Operand::to_string).collect();
    names.join(", ")
}

fn bindings(operands: &[Operand]) -> String {
    let typed = operands.iter().map(|x| match x.lanes {
        1 => format!("{x}: {:?}", x.kind),
        lanes => format!("{x}: {:?}x{lanes}", x.kind),
    });
    typed.collect::<Vec<_>>().join(", ").to_lowercase()
}

/// An instruction without its blocks.
pub fn heading(inst: &Inst) -> String {
    let with = |name: &str, access: &Access| match access {
        Access::Plain => name.into(),
        _ => format!("{name}.{access:?}").to_lowercase(),
    };
    let mnemonic = match &inst.op {
        Op::Pure(Pure::Compare(compare)) => format!("{compare:?}").to_lowercase(),
        Op::Pure(Pure::Lookup(_)) => "lookup".into(),
        Op::Pure(op) => format!("{op:?}").to_lowercase(),
        Op::Divide => "divide".into(),
        Op::Remainder => "remainder".into(),
        Op::Address(symbol) => format!("address {symbol}"),
        Op::SlotAddress(slot) => format!("address slot{}", slot.0),
        Op::Load(access) => with("load", access),
        Op::Store(access) => with("store", access),
        Op::AddTo => "addto".into(),
        Op::Gather => "gather".into(),
        Op::CallAddress => "call".into(),
        Op::Call(symbol) => format!("call {symbol}"),
        Op::If { is_cold: true, .. } => "if.likely".into(),
        Op::If { .. } => "if".into(),
        Op::Loop(_, pressure) => format!("loop.{pressure:?}").to_lowercase(),
        Op::Fail(true) => "fail.if".into(),
        Op::Fail(false) => "fail.unless".into(),
    };
    let text = match inst.results[..] {
        [] => format!("{mnemonic} {}", list(&inst.args)),
        _ => format!(
            "{} = {mnemonic} {}",
            bindings(&inst.results),
            list(&inst.args)
        ),
    };
    text.trim_end().into()
}

fn block(f: &mut Formatter<'_>, block: &Block, depth: usize) -> fmt::Result {
    let indent = "  ".repeat(depth);
    match block.params[..] {
        [] => writeln!(f, " {{")?,
        _ => writeln!(f, " |{}| {{", bindings(&block.params))?,
    }
    for inst in &block.insts {
        write!(f, "{indent}  {}", heading(inst))?;
        (inst.op.blocks().iter()).try_for_each(|inner| self::block(f, inner, depth + 1))?;
        writeln!(f)?;
    }
    if !block.results.is_empty() {
        writeln!(f, "{indent}  yield {}", list(&block.results))?;
    }
    write!(f, "{indent}}}")
}

impl Display for Function {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let isa = format!("{:?}", self.isa).to_lowercase();
        write!(f, "{isa}, slots {:?}", self.slots)?;
        block(f, &self.body, 0)?;
        writeln!(f)
    }
}
