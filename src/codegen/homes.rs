//! How a value reaches its uses: in a register if they are near, and otherwise by a home on the stack.
//!
//! The register allocator's time grows with the values that are live, times the blocks. It would
//! spill the long-lived ones in the end, so the assembler does that first, and more cheaply.

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::{self, InstBuilder, Value, ValueDef, types};
use rustc_hash::FxHashMap;

use super::control::Body;
use super::memory::FLAGS;
use super::pure::Pure;
use super::{Assembler, Kind, Reg};

/// A value stays in its register over so many entries to loops and exits from them.
const NEAR: usize = 2;
/// A home is never used again. So past this size, values are left to the register allocator, whose
/// own slots are.
const MOST_BYTES: u32 = 16 << 10;

/// One stack slot, with a place for each value that needs it.
pub struct Homes {
    slot: ir::StackSlot,
    /// It takes no register, as Cranelift folds it into each access.
    address: Value,
    offsets: FxHashMap<Value, i32>,
}

impl Homes {
    pub fn new(function: &mut ir::Function, entry: ir::Block) -> Self {
        let empty = ir::StackSlotData::new(ir::StackSlotKind::ExplicitSlot, 0, 4);
        let slot = function.create_sized_stack_slot(empty);
        let mut at = FuncCursor::new(function).at_bottom(entry);
        Self {
            slot,
            address: at.ins().stack_addr(types::I64, slot, 0),
            offsets: FxHashMap::default(),
        }
    }

    /// The offset of a value's home, where it is stored as soon as it is defined.
    fn offset(&mut self, function: &mut ir::Function, value: Value) -> i32 {
        *self.offsets.entry(value).or_insert_with(|| {
            let bytes = function.dfg.value_type(value).bytes();
            let size = &mut function.sized_stack_slots[self.slot].size;
            let offset = size.next_multiple_of(bytes);
            *size = offset + bytes;
            let (definition, entry) =
                (function.dfg.value_def(value), function.layout.entry_block());
            let first = function.dfg.value_def(self.address).unwrap_inst();
            let mut at = FuncCursor::new(function);
            match definition {
                ValueDef::Param(block, _) if Some(block) == entry => at.goto_after_inst(first),
                ValueDef::Param(block, _) => at.goto_first_insertion_point(block),
                definition => at.goto_after_inst(definition.unwrap_inst()),
            }
            at.ins().store(FLAGS, value, self.address, offset as i32);
            offset as i32
        })
    }
}

/// A point in the code.
#[derive(Clone, Copy, Default)]
pub struct Site {
    /// The scope that it is in.
    pub depth: usize,
    /// How many entries to loops and exits from them come before it.
    pub era: usize,
    /// The jump that follows it, unless it is the end of the current block.
    pub before: Option<ir::Inst>,
}

impl Assembler {
    pub(super) fn here(&self) -> Site {
        Site {
            depth: self.scopes.len() - 1,
            era: self.era,
            before: None,
        }
    }

    fn is_cold(&self, site: Site) -> bool {
        site.before.is_none() && self.function.layout.is_cold(self.block)
    }

    /// The way into the loop around a site, unless the loop is a nest, if `reg` is from outside.
    fn inner_entry(&self, reg: Reg, site: Site) -> Option<(Site, Body)> {
        let mut between = self.scopes[self.depth(reg) + 1..=site.depth].iter();
        let entry = between.rfind(|scope| scope.entry.is_some())?.entry;
        entry.filter(|&(_, body)| body != Body::Nest && !self.is_cold(site))
    }

    /// The Cranelift value of a register, for use at a site.
    pub(super) fn value_at(&mut self, reg: Reg, site: Site) -> Value {
        let is_immediate = reg.known().is_some() && matches!(reg.kind, Kind::Int | Kind::Bool);
        match self.inner_entry(reg, site) {
            Some((entry, Body::Tight)) if !is_immediate => self.own_copy(reg, entry),
            _ => self.materialise(reg, site),
        }
    }

    /// The register allocator reloads a value at every use if it lives across a call anywhere. A
    /// copy made just before a tight loop lives across none, and so keeps its register.
    fn own_copy(&mut self, reg: Reg, entry: Site) -> Value {
        self.once(Pure::Copy(entry.era), reg, entry, |this| {
            let value = this.materialise(reg, entry);
            match reg.base {
                Some(_) => this.cursor(entry.before).ins().bor(value, value),
                None => value,
            }
        })
    }

    fn materialise(&mut self, reg: Reg, site: Site) -> Value {
        if reg.base.is_some() {
            return match reg.bits {
                0 => self.fetch(reg, site),
                offset if self.is_cold(site) => {
                    let base = self.fetch(reg.bare(), site);
                    self.cursor(None).ins().iadd_imm_s(base, offset)
                }
                offset => {
                    let sum = self.pure(Pure::Add, Kind::Int, &[reg.bare(), Reg::int(offset)]);
                    self.fetch(sum, site)
                }
            };
        }
        let mut at = self.cursor(site.before);
        match reg.kind {
            Kind::Bool | Kind::Int => at.ins().iconst(reg.kind.ty(), reg.bits),
            Kind::Float => at.ins().f64const(f64::from_bits(reg.bits as u64)),
            _ => {
                let bytes = [reg.bits.to_le_bytes(); 2].concat();
                let constant = at.func.dfg.constants.insert(bytes.into());
                at.ins().vconst(reg.kind.ty(), constant)
            }
        }
    }

    /// A register that is neither a constant nor has one added.
    pub(super) fn fetch(&mut self, reg: Reg, mut site: Site) -> Value {
        while let Some((entry, _)) = self.inner_entry(reg, site) {
            site = entry;
        }
        match self.is_far(reg, site) {
            false => reg.base.expect("not a constant"),
            true if self.is_cold(site) => self.reload(reg, site),
            true => self.once(Pure::Reload(site.era), reg, site, |this| {
                this.reload(reg, site)
            }),
        }
    }

    fn is_far(&self, reg: Reg, site: Site) -> bool {
        let origin = self.origin(reg);
        let mut loops = self.scopes[..=site.depth]
            .iter()
            .filter_map(|scope| scope.entry);
        let is_far = match loops.next_back() {
            Some((_, Body::Tight | Body::Loose)) => false,
            Some((entry, Body::Nest)) if origin.depth <= entry.depth => true,
            _ => site.era > origin.era + NEAR,
        };
        is_far && self.function.sized_stack_slots[self.homes.slot].size < MOST_BYTES
    }

    /// Makes a value at a site, unless an earlier call has made it in a scope that is still open.
    fn once(
        &mut self,
        op: Pure,
        reg: Reg,
        site: Site,
        make: impl FnOnce(&mut Self) -> Value,
    ) -> Value {
        let key = (op, [reg][..].into());
        if let Some(known) = self.available.get(&key).and_then(|known| known.base) {
            return known;
        }
        let value = make(self);
        self.remember(key, reg.kind, value, site);
        value
    }

    fn reload(&mut self, reg: Reg, site: Site) -> Value {
        let value = reg.base.expect("not a constant");
        let (offset, address) = (
            self.homes.offset(&mut self.function, value),
            self.homes.address,
        );
        let mut at = self.cursor(site.before);
        at.ins().load(reg.kind.ty(), FLAGS, address, offset)
    }
}
