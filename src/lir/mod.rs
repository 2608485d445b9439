//! The low-level IR: structured SSA on scalars, masks and vectors of any width.
//!
//! Invariants, which [`verify`] checks:
//! - A value is defined once, and is visible from there to the end of its block.
//! - An instruction's operands have the types that it takes.
//! - It names code and data by [`Symbol`], never by address, so it suits any back end.
//!
//! A function takes integers and gives a status: 0, or that of the [`Op::Fail`] that left it.

mod builder;
mod expand;
mod fold;
mod isa;
mod operand;
mod outline;
mod print;
mod pure;
mod singles;
#[cfg(test)]
pub mod tests;
mod verify;

use std::sync::Arc;

use cotangent_runtime::kernel::Kernel;
use cotangent_runtime::math;

pub use builder::Builder;
pub use isa::Isa;
pub use operand::{Kind, Operand, Operands, Value};
pub use outline::outline;
pub use pure::{Compare, Pure};
pub use verify::verify;

use crate::ir::Table;

pub struct Function {
    /// Cranelift compiles a portable function, and the x86 emitter any other.
    pub isa: Isa,
    pub body: Block,
    /// The address at which a failure stores its two values.
    pub report: Operand,
    /// The size in bytes of each slot in its frame.
    pub slots: Vec<usize>,
    pub value_count: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FunctionId(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slot(pub usize);

#[derive(Default)]
pub struct Block {
    pub params: Operands,
    pub insts: Vec<Inst>,
    pub results: Operands,
}

pub struct Inst {
    pub results: smallvec::SmallVec<[Operand; 1]>,
    pub op: Op,
    pub args: Operands,
}

impl Inst {
    /// Its operands, and the results of its blocks.
    pub fn reads(&self) -> impl Iterator<Item = &Operand> {
        let results = self.op.blocks().iter().flat_map(|block| &block.results);
        self.args.iter().chain(results)
    }

    /// Visits it and all that it holds, and says of each whether it lies in a loop.
    pub fn walk<'a>(&'a self, is_in_loop: bool, visit: &mut impl FnMut(&'a Inst, bool)) {
        visit(self, is_in_loop);
        for inner in self.op.blocks().iter().flat_map(|block| &block.insts) {
            inner.walk(is_in_loop || matches!(self.op, Op::Loop(..)), visit);
        }
    }

    /// The lanes that a memory access is limited to.
    pub fn mask(&self) -> Option<Operand> {
        let accesses = matches!(self.op, Op::Load(_) | Op::Store(_) | Op::AddTo);
        let is_mask = |last: &Operand| accesses && last.kind == Kind::Bool && last.is_vector();
        self.args.last().copied().filter(is_mask)
    }

    /// Whether it is for the x86 emitter, whatever its blocks hold.
    pub fn is_wide(&self, isa: Isa) -> bool {
        let mut operands = self.args.iter().chain(&self.results);
        matches!(self.op, Op::Pure(op) if op.needs_avx512(&self.args))
            || operands.any(|x| isa.is_wide(x.lanes.into()))
    }
}

/// The operands are listed in parentheses.
///
/// A load, a store or an addition of a [wide](Isa::is_wide) vector may take a mask last. The other
/// lanes then touch no memory, and load 0. A narrow access takes one only on AVX-512.
pub enum Op {
    Pure(Pure),
    /// `(a, b)`: of scalar integers, where `b` is neither 0 nor -1. So it is never hoisted.
    Divide,
    Remainder,
    Address(Symbol),
    SlotAddress(Slot),
    /// `(address)`: a scalar, or consecutive ones.
    Load(Access),
    /// `(address, value)`.
    Store(Access),
    /// `(address, term)` or `(address, a, b)`: adds floats, or their products, to those in memory.
    AddTo,
    /// `(address, offsets)`: the words at a wide vector of offsets in bytes.
    Gather,
    Call(Symbol),
    /// `(callee, arguments...)`: a call in an outlined function.
    CallAddress,
    /// `(condition)`: runs the first block if it holds, else the second, and gives that one's results.
    If {
        sides: Box<[Block; 2]>,
        /// Whether the second seldom runs.
        is_cold: bool,
    },
    /// `(first values...)`: runs its block at least once. That gives whether to run again, and then
    /// the next values of its parameters. The last of these are the results.
    Loop(Box<Block>, Pressure),
    /// `(condition, status)` or `(condition, status, a, b)`: if the condition is as given, reports
    /// `a` and `b` and returns the status. The condition may be a wide mask, and `a` and `b` vectors:
    /// the first lane that is as given is reported.
    Fail(bool),
}

impl Op {
    pub fn blocks(&self) -> &[Block] {
        match self {
            Self::If { sides, .. } => &sides[..],
            Self::Loop(body, _) => std::slice::from_ref(body),
            _ => &[],
        }
    }

    fn blocks_mut(&mut self) -> &mut [Block] {
        match self {
            Self::If { sides, .. } => &mut sides[..],
            Self::Loop(body, _) => std::slice::from_mut(body),
            _ => &mut [],
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Plain,
    /// Each lane is an `f32` or an `i32` in memory.
    Narrow,
    /// A load of memory that stays as it is for the rest of the block, so its user may do it.
    Deferred,
}

/// What a loop's body asks of the registers. It is a hint, and changes no result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Pressure {
    /// Few instructions and no calls, so that what it reads can stay in registers.
    Tight,
    /// Few enough blocks for a register allocator to choose what stays in registers.
    Loose,
    /// What it reads from outside is best loaded where it is needed.
    Nest,
}

#[derive(Clone)]
pub enum Symbol {
    Runtime(Routine),
    Math(math::Function),
    Math2(math::Function2),
    Random(math::Distribution),
    Function(FunctionId),
    /// A constant array's elements.
    Table(Table),
    /// What [`Routine::RunKernel`] takes for an external operation.
    Kernel(Arc<dyn Kernel>),
}

/// The runtime's function of the same name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Routine {
    Allocate,
    Release,
    Duplicate,
    Grow,
    Copy,
    Fill,
    Group,
    Multiply,
    Share,
    RunKernel,
    Powi,
    Special,
    /// Gives both.
    SinCos,
}

impl From<Routine> for Symbol {
    fn from(routine: Routine) -> Self {
        Self::Runtime(routine)
    }
}
