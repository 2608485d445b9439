//! The only place that generates Cranelift IR: an assembler of typed registers, and its module.
//!
//! Cranelift's own optimiser is off. It sinks arithmetic to its first use, which makes vector loops
//! spill, and it costs compile time. The assembler shares and hoists pure instructions itself, and
//! otherwise keeps the order that it is given.

mod arithmetic;
mod control;
mod homes;
mod memory;
mod module;
mod pure;

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::{self, Value, types};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub use control::{Body, Label};
use homes::{Homes, Site};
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
    /// For a loop, the way in, where invariant code goes.
    entry: Option<(Site, Body)>,
    expressions: Vec<Expression>,
}

/// What the target can do in one instruction.
#[derive(Clone, Copy)]
struct Features {
    fma: bool,
    /// A blend, and operands in memory at any alignment.
    avx: bool,
}

pub struct Assembler {
    function: ir::Function,
    block: ir::Block,
    features: Features,
    scopes: Vec<Scope>,
    era: usize,
    /// Where each value is defined.
    origins: Vec<Site>,
    homes: Homes,
    available: FxHashMap<Expression, Reg>,
    definitions: FxHashMap<Reg, Expression>,
    signatures: FxHashMap<ir::Signature, ir::SigRef>,
}

impl Assembler {
    fn new(mut function: ir::Function, block: ir::Block, features: Features) -> Self {
        let mut assembler = Self {
            homes: Homes::new(&mut function, block),
            function,
            block,
            features,
            scopes: Vec::new(),
            era: 0,
            origins: Vec::new(),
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

    fn define_at(&mut self, kind: Kind, value: Value, site: Site) -> Reg {
        self.origins.resize(self.function.dfg.num_values(), site);
        self.origins[value.as_u32() as usize] = site;
        Reg {
            kind,
            base: Some(value),
            bits: 0,
        }
    }

    fn define(&mut self, kind: Kind, value: Value) -> Reg {
        self.define_at(kind, value, self.here())
    }

    fn origin(&self, reg: Reg) -> Site {
        let origin = |value: Value| self.origins[value.as_u32() as usize];
        reg.base.map(origin).unwrap_or_default()
    }

    /// How deep in scopes a value is defined. Shallower values change less often.
    pub fn depth(&self, reg: Reg) -> usize {
        self.origin(reg).depth
    }

    fn value(&mut self, reg: Reg) -> Value {
        self.value_at(reg, self.here())
    }

    fn values(&mut self, regs: &[Reg]) -> SmallVec<[Value; 8]> {
        regs.iter().map(|&reg| self.value(reg)).collect()
    }

    /// An instruction without effects: shared with an equal one, and hoisted out of loops.
    fn pure(&mut self, op: Pure, kind: Kind, args: &[Reg]) -> Reg {
        let key: Expression = (op, SmallVec::from_slice(args));
        if let Some(&known) = self.available.get(&key) {
            return known;
        }
        let floor = args.iter().map(|&arg| self.depth(arg)).max().unwrap_or(0);
        let outermost_loop = self.scopes[floor + 1..].iter().find_map(|s| s.entry);
        let site = outermost_loop.map_or(self.here(), |(entry, _)| entry);
        let values: SmallVec<[Value; 3]> =
            args.iter().map(|&arg| self.value_at(arg, site)).collect();
        let features = self.features;
        let value = op.emit(
            &mut self.cursor(site.before),
            features,
            args[0].kind,
            kind,
            &values,
        );
        let reg = self.remember(key.clone(), kind, value, site);
        self.definitions.insert(reg, key);
        reg
    }

    /// Makes an expression's value available until the scope of its site closes.
    fn remember(&mut self, key: Expression, kind: Kind, value: Value, site: Site) -> Reg {
        let reg = self.define_at(kind, value, site);
        self.available.insert(key.clone(), reg);
        self.scopes[site.depth].expressions.push(key);
        reg
    }

    /// Starts code that may not run. Its values must not be used after `close_scope`.
    pub fn open_scope(&mut self) {
        self.scopes.push(Scope {
            entry: None,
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
