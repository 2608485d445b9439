//! A function's code so far, and how a value reaches its uses: in a register if they are near, and
//! otherwise by a spill slot.
//!
//! The register allocator's time grows with the values that are live, times the blocks. It would
//! spill the long-lived ones in the end, so that is done here first, and more cheaply.

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::{self, InstBuilder, MemFlagsData, Value, ValueDef, types};
use rustc_hash::FxHashMap;

use crate::lir::Pressure;

pub const FLAGS: MemFlagsData = MemFlagsData::new().with_notrap();

/// A value stays in its register over so many epochs.
const NEAR: usize = 2;
/// A spill slot is never used again. So past this size, values are left to the register allocator,
/// whose own slots are.
const MOST_BYTES: u32 = 16 << 10;

/// What fits one register.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Part {
    Value(Value),
    /// The bits of every lane. It is made where it is used.
    Constant(ir::Type, i64),
}

/// A point in the code.
#[derive(Clone, Copy, Default)]
struct Site {
    /// The scope that it is in.
    depth: usize,
    /// How many entries to loops and exits from them come before it.
    epoch: usize,
    /// The jump that follows it, unless it is the end of the current block.
    before: Option<ir::Inst>,
}

/// A value that stands for a part during one epoch.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum StandIn {
    Copy(Part, usize),
    Reload(Value, usize),
}

/// A stretch of code whose values are visible only inside it.
#[derive(Default)]
struct Scope {
    /// For a loop, the way in.
    entry: Option<(Site, Pressure)>,
    stand_ins: Vec<StandIn>,
}

pub struct Body {
    pub function: ir::Function,
    block: ir::Block,
    scopes: Vec<Scope>,
    epoch: usize,
    /// Where each value is defined.
    origins: Vec<Site>,
    stand_ins: FxHashMap<StandIn, Value>,
    /// One stack slot holds all the spill slots.
    area: ir::StackSlot,
    /// It takes no register, as Cranelift folds it into each access.
    area_address: Value,
    offsets: FxHashMap<Value, i32>,
}

impl Body {
    /// Goes on in the function's entry block.
    pub fn new(mut function: ir::Function, block: ir::Block) -> Self {
        let empty = ir::StackSlotData::new(ir::StackSlotKind::ExplicitSlot, 0, 4);
        let area = function.create_sized_stack_slot(empty);
        let mut at = FuncCursor::new(&mut function).at_bottom(block);
        Self {
            area_address: at.ins().stack_addr(types::I64, area, 0),
            function,
            block,
            scopes: vec![Scope::default()],
            epoch: 0,
            origins: Vec::new(),
            stand_ins: FxHashMap::default(),
            area,
            offsets: FxHashMap::default(),
        }
    }

    /// A cursor at the end of the current block.
    pub fn cursor(&mut self) -> FuncCursor<'_> {
        FuncCursor::new(&mut self.function).at_bottom(self.block)
    }

    fn cursor_at(&mut self, site: Site) -> FuncCursor<'_> {
        match site.before {
            Some(jump) => FuncCursor::new(&mut self.function).at_inst(jump),
            None => self.cursor(),
        }
    }

    /// Goes on in a new block, and gives its parameters.
    pub fn enter(&mut self, block: ir::Block, is_cold: bool) -> Vec<Part> {
        self.block = block;
        self.function.layout.append_block(block);
        if is_cold {
            self.function.layout.set_cold(block);
        }
        let params = self.function.dfg.block_params(block).to_vec();
        params.into_iter().map(|value| self.define(value)).collect()
    }

    pub fn is_cold(&self) -> bool {
        self.function.layout.is_cold(self.block)
    }

    /// Notes that a value is defined here.
    pub fn define(&mut self, value: Value) -> Part {
        let site = self.here();
        self.origins.resize(self.function.dfg.num_values(), site);
        self.origins[value.as_u32() as usize] = site;
        Part::Value(value)
    }

    /// Starts a side of a branch, or right after the jump into it a loop.
    pub fn open_scope(&mut self, pressure: Option<Pressure>) {
        let entry = Site {
            before: self.function.layout.last_inst(self.block),
            ..self.here()
        };
        self.scopes.push(Scope {
            entry: pressure.map(|pressure| (entry, pressure)),
            stand_ins: Vec::new(),
        });
        self.epoch += usize::from(pressure.is_some());
    }

    pub fn close_scope(&mut self) {
        let scope = self.scopes.pop().expect("a scope is open");
        (scope.stand_ins.iter()).for_each(|key| _ = self.stand_ins.remove(key));
        self.epoch += usize::from(scope.entry.is_some());
    }

    fn here(&self) -> Site {
        Site {
            depth: self.scopes.len() - 1,
            epoch: self.epoch,
            before: None,
        }
    }

    fn origin(&self, part: Part) -> Site {
        match part {
            Part::Value(value) => self.origins[value.as_u32() as usize],
            Part::Constant(..) => Site::default(),
        }
    }

    fn is_cold_at(&self, site: Site) -> bool {
        site.before.is_none() && self.is_cold()
    }

    /// The way into the loop around a site, if the part comes from outside and the loop is no nest.
    fn inner_entry(&self, part: Part, site: Site) -> Option<(Site, Pressure)> {
        let mut between = self.scopes[self.origin(part).depth + 1..=site.depth].iter();
        let entry = between.rfind(|scope| scope.entry.is_some())?.entry;
        entry.filter(|&(_, pressure)| pressure != Pressure::Nest && !self.is_cold_at(site))
    }

    /// A part, for use here.
    ///
    /// The register allocator reloads a value at every use if it lives across a call anywhere. A
    /// copy made just before a tight loop lives across none, and so keeps its register.
    pub fn value(&mut self, part: Part) -> Value {
        let is_immediate = matches!(part, Part::Constant(ty, _) if ty.is_int());
        match self.inner_entry(part, self.here()) {
            Some((entry, Pressure::Tight)) if !is_immediate => {
                self.once(StandIn::Copy(part, entry.epoch), entry, |this| {
                    let value = this.materialise(part, entry);
                    match part {
                        Part::Value(_) => this.cursor_at(entry).ins().bor(value, value),
                        Part::Constant(..) => value,
                    }
                })
            }
            _ => self.base(part),
        }
    }

    /// As `value`, with no copy: for the base of an address.
    pub fn base(&mut self, part: Part) -> Value {
        self.materialise(part, self.here())
    }

    fn materialise(&mut self, part: Part, site: Site) -> Value {
        let (ty, bits) = match part {
            Part::Value(value) => return self.fetch(value, site),
            Part::Constant(ty, bits) => (ty, bits),
        };
        let mut at = self.cursor_at(site);
        match ty {
            types::F64 => at.ins().f64const(f64::from_bits(bits as u64)),
            _ if ty.is_int() => at.ins().iconst(ty, bits),
            _ => {
                let bytes = [bits.to_le_bytes(); 2].concat();
                let constant = at.func.dfg.constants.insert(bytes.into());
                at.ins().vconst(ty, constant)
            }
        }
    }

    fn fetch(&mut self, value: Value, mut site: Site) -> Value {
        while let Some((entry, _)) = self.inner_entry(Part::Value(value), site) {
            site = entry;
        }
        match self.is_far(value, site) {
            false => value,
            true if self.is_cold_at(site) => self.reload(value, site),
            true => self.once(StandIn::Reload(value, site.epoch), site, |this| {
                this.reload(value, site)
            }),
        }
    }

    fn is_far(&self, value: Value, site: Site) -> bool {
        let origin = self.origin(Part::Value(value));
        let innermost_loop = self.scopes[..=site.depth]
            .iter()
            .rev()
            .find_map(|s| s.entry);
        let is_far = match innermost_loop {
            Some((_, Pressure::Tight | Pressure::Loose)) => false,
            Some((entry, Pressure::Nest)) if origin.depth <= entry.depth => true,
            _ => site.epoch > origin.epoch + NEAR,
        };
        is_far && self.function.sized_stack_slots[self.area].size < MOST_BYTES
    }

    /// Makes a value at a site, unless an earlier call has made it in a scope that is still open.
    fn once(&mut self, key: StandIn, site: Site, make: impl FnOnce(&mut Self) -> Value) -> Value {
        if let Some(&known) = self.stand_ins.get(&key) {
            return known;
        }
        let value = make(self);
        self.stand_ins.insert(key, value);
        self.scopes[site.depth].stand_ins.push(key);
        value
    }

    fn reload(&mut self, value: Value, site: Site) -> Value {
        let (offset, address) = (self.spill(value), self.area_address);
        let ty = self.function.dfg.value_type(value);
        self.cursor_at(site).ins().load(ty, FLAGS, address, offset)
    }

    /// The offset of a value's spill slot, where it is stored as soon as it is defined.
    fn spill(&mut self, value: Value) -> i32 {
        let function = &mut self.function;
        *self.offsets.entry(value).or_insert_with(|| {
            let bytes = function.dfg.value_type(value).bytes();
            let size = &mut function.sized_stack_slots[self.area].size;
            let offset = size.next_multiple_of(bytes);
            *size = offset + bytes;
            let (definition, entry) =
                (function.dfg.value_def(value), function.layout.entry_block());
            let first = function.dfg.value_def(self.area_address).unwrap_inst();
            let mut at = FuncCursor::new(function);
            match definition {
                ValueDef::Param(block, _) if Some(block) == entry => at.goto_after_inst(first),
                ValueDef::Param(block, _) => at.goto_first_insertion_point(block),
                definition => at.goto_after_inst(definition.unwrap_inst()),
            }
            at.ins()
                .store(FLAGS, value, self.area_address, offset as i32);
            offset as i32
        })
    }
}
