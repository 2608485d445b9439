//! The only place that generates Cranelift IR: an assembler of typed registers, and its module.
//!
//! Cranelift's own optimiser is off. It sinks arithmetic to its first use, which makes vector loops
//! spill, and it costs compile time. The assembler shares and hoists pure instructions itself, and
//! otherwise keeps the order that it is given.

mod arithmetic;
mod control;
mod memory;
mod module;
mod pure;

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::{self, InstBuilder, Value, types};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub use control::Label;
pub use memory::Slot;
pub use module::{Code, Module};
pub use pure::Compare;
use pure::Pure;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Bool,
    Int,
    Float,
    /// Two integers, or two masks of all ones or all zeros.
    Ints,
    Floats,
}

impl Kind {
    fn ty(self) -> ir::Type {
        match self {
            Self::Bool => types::I8,
            Self::Int => types::I64,
            Self::Float => types::F64,
            Self::Ints => types::I64X2,
            Self::Floats => types::F64X2,
        }
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::Float | Self::Floats)
    }

    pub fn is_vector(self) -> bool {
        matches!(self, Self::Ints | Self::Floats)
    }

    pub fn vector(self) -> Self {
        if self.is_float() {
            Self::Floats
        } else {
            Self::Ints
        }
    }
}

/// A machine value. Constants, and constants added to integers, stay symbolic until they are used,
/// so that they end up in immediates and displacements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Reg {
    pub kind: Kind,
    base: Option<Value>,
    /// The constant, in every lane; or for an `Int`, what is added to the base.
    bits: i64,
}

pub type Regs = SmallVec<[Reg; 4]>;

impl Reg {
    pub fn constant(kind: Kind, bits: i64) -> Self {
        Self {
            kind,
            base: None,
            bits,
        }
    }

    pub fn int(value: i64) -> Self {
        Self::constant(Kind::Int, value)
    }

    pub fn float(value: f64) -> Self {
        Self::constant(Kind::Float, value.to_bits() as i64)
    }

    pub fn bool(value: bool) -> Self {
        Self::constant(Kind::Bool, value.into())
    }

    pub fn known(self) -> Option<i64> {
        self.base.is_none().then_some(self.bits)
    }

    /// An integer without its constant part.
    fn bare(self) -> Self {
        Self { bits: 0, ..self }
    }

    /// An integer plus a constant.
    pub fn plus(self, offset: i64) -> Self {
        Self {
            bits: self.bits.wrapping_add(offset),
            ..self
        }
    }

    /// The constant by which an integer exceeds another, if there is one.
    pub fn minus(self, other: Self) -> Option<i64> {
        (self.base == other.base).then(|| self.bits.wrapping_sub(other.bits))
    }
}

type Expression = (Pure, SmallVec<[Reg; 3]>);

/// A stretch of code whose values are visible only inside it.
struct Scope {
    /// For a loop, the jump that enters it, before which invariant code goes.
    entry: Option<ir::Inst>,
    /// For a tight loop, its own copies of the values that come from outside.
    copies: Option<FxHashMap<Reg, Value>>,
    expressions: Vec<Expression>,
}

/// What the target can do in one instruction.
#[derive(Clone, Copy)]
struct Features {
    fma: bool,
    blend: bool,
}

pub struct Assembler {
    function: ir::Function,
    block: ir::Block,
    features: Features,
    scopes: Vec<Scope>,
    /// The scope that defines each value.
    depths: Vec<usize>,
    available: FxHashMap<Expression, Reg>,
    definitions: FxHashMap<Reg, Expression>,
    signatures: FxHashMap<ir::Signature, ir::SigRef>,
}

impl Assembler {
    fn new(function: ir::Function, block: ir::Block, features: Features) -> Self {
        let mut assembler = Self {
            function,
            block,
            features,
            scopes: Vec::new(),
            depths: Vec::new(),
            available: FxHashMap::default(),
            definitions: FxHashMap::default(),
            signatures: FxHashMap::default(),
        };
        assembler.open_scope();
        assembler
    }

    /// A cursor before this instruction, or at the end of the current block.
    fn cursor(&mut self, before: Option<ir::Inst>) -> FuncCursor<'_> {
        let cursor = FuncCursor::new(&mut self.function);
        match before {
            Some(inst) => cursor.at_inst(inst),
            None => cursor.at_bottom(self.block),
        }
    }

    fn define_at(&mut self, kind: Kind, value: Value, depth: usize) -> Reg {
        self.depths.resize(self.function.dfg.num_values(), 0);
        self.depths[value.as_u32() as usize] = depth;
        Reg {
            kind,
            base: Some(value),
            bits: 0,
        }
    }

    fn define(&mut self, kind: Kind, value: Value) -> Reg {
        self.define_at(kind, value, self.scopes.len() - 1)
    }

    /// How deep in scopes a value is defined. Shallower values change less often.
    pub fn depth(&self, reg: Reg) -> usize {
        reg.base
            .map_or(0, |value| self.depths[value.as_u32() as usize])
    }

    fn value(&mut self, reg: Reg) -> Value {
        self.value_before(reg, None)
    }

    fn values(&mut self, regs: &[Reg]) -> SmallVec<[Value; 8]> {
        regs.iter().map(|&reg| self.value(reg)).collect()
    }

    fn value_before(&mut self, reg: Reg, before: Option<ir::Inst>) -> Value {
        let copy = before.is_none().then(|| self.own_copy(reg)).flatten();
        copy.unwrap_or_else(|| self.materialise(reg, before))
    }

    /// The register allocator reloads a value at every use if it lives across a call anywhere. A
    /// copy made just before a tight loop lives across none, and so keeps its register.
    fn own_copy(&mut self, reg: Reg) -> Option<Value> {
        let depth = self
            .scopes
            .iter()
            .rposition(|scope| scope.entry.is_some())?;
        let Scope { entry, copies, .. } = &self.scopes[depth];
        let (entry, known) = (*entry, copies.as_ref()?.get(&reg).copied());
        let is_immediate = reg.known().is_some() && matches!(reg.kind, Kind::Int | Kind::Bool);
        if is_immediate || self.depth(reg) >= depth || self.function.layout.is_cold(self.block) {
            return None;
        }
        known.or_else(|| {
            let mut value = self.materialise(reg, entry);
            if reg.base.is_some() {
                value = self.cursor(entry).ins().bor(value, value);
            }
            self.scopes[depth].copies.as_mut()?.insert(reg, value);
            Some(value)
        })
    }

    fn materialise(&mut self, reg: Reg, before: Option<ir::Inst>) -> Value {
        if reg.base.is_some() && reg.bits != 0 && !self.function.layout.is_cold(self.block) {
            let sum = self.pure(Pure::Add, Kind::Int, &[reg.bare(), Reg::int(reg.bits)]);
            return self.materialise(sum, before);
        }
        let mut at = self.cursor(before);
        match (reg.base, reg.kind) {
            (Some(base), _) if reg.bits == 0 => base,
            (Some(base), _) => at.ins().iadd_imm_s(base, reg.bits),
            (None, Kind::Bool | Kind::Int) => at.ins().iconst(reg.kind.ty(), reg.bits),
            (None, Kind::Float) => at.ins().f64const(f64::from_bits(reg.bits as u64)),
            (None, _) => {
                let bytes = [reg.bits.to_le_bytes(); 2].concat();
                let constant = at.func.dfg.constants.insert(bytes.into());
                at.ins().vconst(reg.kind.ty(), constant)
            }
        }
    }

    /// An instruction without effects: shared with an equal one, and hoisted out of loops.
    fn pure(&mut self, op: Pure, kind: Kind, args: &[Reg]) -> Reg {
        let key: Expression = (op, args.into());
        if let Some(&known) = self.available.get(&key) {
            return known;
        }
        let floor = args.iter().map(|&arg| self.depth(arg)).max().unwrap_or(0);
        let outermost_loop =
            (floor + 1..self.scopes.len()).find(|&k| self.scopes[k].entry.is_some());
        let before = outermost_loop.and_then(|k| self.scopes[k].entry);
        let depth = outermost_loop.unwrap_or(self.scopes.len()) - 1;
        let values: SmallVec<[Value; 3]> = args
            .iter()
            .map(|&arg| self.value_before(arg, before))
            .collect();
        let features = self.features;
        let value = op.emit(
            &mut self.cursor(before),
            features,
            args[0].kind,
            kind,
            &values,
        );
        let reg = self.define_at(kind, value, depth);
        self.available.insert(key.clone(), reg);
        self.definitions.insert(reg, key.clone());
        self.scopes[depth].expressions.push(key);
        reg
    }

    /// Starts code that may not run. Its values must not be used after `close_scope`.
    pub fn open_scope(&mut self) {
        self.scopes.push(Scope {
            entry: None,
            copies: None,
            expressions: Vec::new(),
        });
    }

    pub fn close_scope(&mut self) {
        let scope = self.scopes.pop().expect("a scope is open");
        scope
            .expressions
            .iter()
            .for_each(|key| _ = self.available.remove(key));
    }
}
