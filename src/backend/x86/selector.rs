//! Where each value of the low-level IR is, and how an instruction reaches it: in a register, in
//! memory or as a constant. A vector that is wider than a register is several parts.

use iced_x86::Code;
use regalloc2::VReg;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::machine::{Address, Arg, Base, Inst, Machine, Op, Reg, Size};
use super::{memory, opcodes};
use crate::lir::{self, Access, Function, Isa, Kind, Operand, Pure};

/// A vector from which so many lanes are taken is stored, and they are loaded.
const MANY_EXTRACTS: u32 = 3;
/// Past this size the frame takes no more such vectors.
const ROOMY_FRAME: i32 = 32 << 10;

pub type Parts = SmallVec<[VReg; 4]>;

#[derive(Clone, Default)]
struct Known<'f> {
    /// None for a scalar that is loaded wherever it is used.
    parts: Parts,
    inst: Option<&'f lir::Inst>,
    epoch: u32,
    writes: u32,
    /// A copy in the frame.
    shadow: Option<Address>,
    uses: u32,
    uses_left: u32,
    extracts: u32,
}

/// A loop with no loop and no usual call inside. It reads its own copies of the values from outside,
/// which the register allocator can keep in registers whatever becomes of the originals.
pub struct Innermost {
    pub preheader: usize,
    pub copies: FxHashMap<(lir::Value, Option<VReg>), Reg>,
}

pub struct Selector<'f> {
    pub m: Machine,
    pub is_windows: bool,
    pub has_calls: bool,
    pub slots: Vec<Address>,
    values: Vec<Known<'f>>,
    /// How many entries to loops and exits from them came before.
    pub epoch: u32,
    /// The epoch in which the current loop began.
    pub loop_start: u32,
    /// How many stores and calls came before.
    pub writes: u32,
    pub innermost: Option<Innermost>,
    /// The current instruction's constants, which its parts share.
    constants: SmallVec<[(Operand, Reg); 3]>,
}

fn lane_bytes(x: Operand) -> usize {
    if x.kind == Kind::Single { 4 } else { 8 }
}

impl<'f> Selector<'f> {
    pub fn new(function: &'f Function, is_windows: bool) -> Self {
        let mut values = vec![Known::default(); function.value_count];
        let mut has_calls = false;
        for outer in &function.body.insts {
            outer.walk(false, &mut |inst, _| {
                has_calls |= matches!(inst.op, lir::Op::CallAddress);
                for value in inst.reads().filter_map(|x| x.value) {
                    let known = &mut values[value.index()];
                    (known.uses, known.uses_left) = (known.uses + 1, known.uses + 1);
                    known.extracts += u32::from(matches!(inst.op, lir::Op::Pure(Pure::Extract(_))));
                }
                for result in inst.results.iter().filter_map(|x| x.value) {
                    values[result.index()].inst = Some(inst);
                }
            });
        }
        let mut m = Machine::new(function.isa);
        Self {
            slots: function
                .slots
                .iter()
                .map(|&bytes| m.reserve(bytes))
                .collect(),
            m,
            is_windows,
            has_calls,
            values,
            epoch: 0,
            loop_start: 0,
            writes: 0,
            innermost: None,
            constants: SmallVec::new(),
        }
    }

    pub fn has_masks(&self) -> bool {
        self.m.isa == Isa::Avx512
    }

    /// The lanes of each part.
    pub fn lanes(&self, x: Operand) -> usize {
        (8 * self.m.isa.lanes() / lane_bytes(x)).min(x.lanes.into())
    }

    /// The bytes of each part.
    pub fn bytes(&self, x: Operand) -> usize {
        lane_bytes(x) * self.lanes(x)
    }

    pub fn part_count(&self, x: Operand) -> usize {
        usize::from(x.lanes) / self.lanes(x)
    }

    /// Of each part. A scalar `Bool` is 0 or 1. A mask's lanes are all ones or all zeros, or on
    /// AVX-512 the low bits of a register whose others are 0.
    pub fn size(&self, x: Operand) -> Size {
        match (x.kind, x.is_vector()) {
            (Kind::Bool | Kind::Int, false) => Size::Qword,
            (Kind::Bool, true) if self.has_masks() => Size::Mask,
            _ => Size::of_lanes(self.bytes(x) / 8),
        }
    }

    fn known(&self, x: Operand) -> Option<&Known<'f>> {
        Some(&self.values[x.value?.index()])
    }

    /// Starts on what reads these operands.
    pub fn begin(&mut self, reads: &[Operand]) {
        self.constants.clear();
        (reads.iter().filter_map(|x| x.value)).for_each(|x| self.values[x.index()].uses_left -= 1);
    }

    pub fn is_used_once(&self, x: Operand) -> bool {
        self.known(x).is_some_and(|known| known.uses == 1)
    }

    /// Whether overwriting it needs no copy.
    pub fn is_last_use(&self, x: Operand) -> bool {
        (self.known(x)).is_some_and(|known| known.uses_left == 0 && known.epoch >= self.loop_start)
    }

    /// The instruction that made it, unless a loop has begun or ended since.
    fn recent(&self, x: Operand) -> Option<&'f lir::Inst> {
        let is_recent = |known: &&Known| known.epoch == self.epoch && x.constant == 0;
        self.known(x).filter(is_recent)?.inst
    }

    pub fn made_by(&self, x: Operand) -> Option<(Pure, &'f [Operand])> {
        let inst = self.recent(x)?;
        match inst.op {
            lir::Op::Pure(op) => Some((op, &inst.args)),
            _ => None,
        }
    }

    pub fn assign(&mut self, result: Operand, parts: Parts) {
        let (epoch, writes) = (self.epoch, self.writes);
        let index = result.value.expect("a result is a value").index();
        let known = &mut self.values[index];
        (known.parts, known.epoch, known.writes) = (parts, epoch, writes);
        let is_worth_it = known.extracts >= MANY_EXTRACTS && result.kind != Kind::Bool;
        if is_worth_it && self.m.frame_bytes < ROOMY_FRAME {
            let (shadow, bytes) = (
                self.m.reserve(8 * usize::from(result.lanes)),
                8 * self.lanes(result),
            );
            for k in 0..self.part_count(result) {
                let part = self.reg(result, k);
                let args = [Arg::Memory(shadow.plus(k * bytes)), Arg::Reg(part)];
                self.m.effect(Inst::plain(
                    opcodes::STORE.code(self.m.isa, part.size),
                    &args,
                ));
            }
            self.values[index].shadow = Some(shadow);
        }
    }

    /// Makes each part of a result. Where the operands' parts repeat, as a splat's do, so do its own.
    pub fn define(
        &mut self,
        result: Operand,
        args: &[Operand],
        mut make: impl FnMut(&mut Self, usize) -> Reg,
    ) {
        let mut parts = Parts::new();
        for k in 0..self.part_count(result) {
            let repeats = |&x: &Operand| {
                let known = self.known(x).filter(|_| x.is_vector());
                known.is_none_or(|known| known.parts[k] == known.parts[k - 1])
            };
            let before = parts
                .last()
                .copied()
                .filter(|_| !args.is_empty() && args.iter().all(repeats));
            parts.push(before.unwrap_or_else(|| make(self, k).id));
        }
        self.assign(result, parts);
    }

    /// The `k`th part, in a register. A scalar goes with every part.
    pub fn reg(&mut self, x: Operand, k: usize) -> Reg {
        let Some(value) = x.value else {
            let made = self
                .constants
                .iter()
                .find(|made| made.0 == x)
                .map(|made| made.1);
            let reg = made.unwrap_or_else(|| self.constant(x));
            self.constants.push((x, reg));
            return reg;
        };
        if x.constant != 0 {
            let address = self.sum(x);
            return self
                .m
                .op(Code::Lea_r64_m, Size::Qword, &[Arg::Memory(address)]);
        }
        let known = &self.values[value.index()];
        let part = known.parts.get(if x.is_vector() { k } else { 0 }).copied();
        let is_copied = known.epoch < self.loop_start && !self.m.is_cold();
        let Some(mut innermost) = self.innermost.take_if(|_| is_copied) else {
            return self.original(x, k);
        };
        let copy = *innermost.copies.entry((value, part)).or_insert_with(|| {
            let inside = std::mem::replace(&mut self.m.current, innermost.preheader);
            let mut copy = self.original(x, k);
            if part.is_some() {
                copy = self
                    .m
                    .give(copy.size, Inst::new(Op::Copy, &[Arg::Any(copy)]));
            }
            self.m.current = inside;
            copy
        });
        self.innermost = Some(innermost);
        copy
    }

    /// As `reg`, for a value with no offset, and never a loop's own copy.
    pub fn original(&mut self, x: Operand, k: usize) -> Reg {
        let (known, size) = (self.known(x).expect("a value"), self.size(x));
        match known.parts.get(if x.is_vector() { k } else { 0 }) {
            Some(&id) => Reg { id, size },
            None => {
                let (address, innermost) =
                    (known.inst.expect("a load").args[0], self.innermost.take());
                let address = self.address(address);
                self.innermost = innermost;
                memory::load_scalar(&mut self.m, Access::Plain, x.kind, address)
            }
        }
    }

    /// Every part of every operand.
    pub fn all_parts(&mut self, operands: &[Operand]) -> Vec<VReg> {
        let mut parts = Vec::new();
        for &x in operands {
            parts.extend((0..self.part_count(x)).map(|k| self.reg(x, k).id));
        }
        parts
    }

    fn constant(&mut self, x: Operand) -> Reg {
        let (size, lanes) = (self.size(x), self.lanes(x));
        let (code, word) = match (size, x.kind) {
            (Size::Qword, _) => {
                return match i32::try_from(x.constant) {
                    Ok(short) => self.m.op(Code::Mov_rm64_imm32, size, &[Arg::Dword(short)]),
                    Err(_) => self
                        .m
                        .op(Code::Mov_r64_imm64, size, &[Arg::Qword(x.constant)]),
                };
            }
            (Size::Mask, _) => (Code::VEX_Kmovb_kr_km8, x.constant * ((1 << lanes) - 1)),
            (_, Kind::Bool) => (opcodes::BROADCAST.code(self.m.isa, size), -x.constant),
            _ => (opcodes::BROADCAST.code(self.m.isa, size), x.constant),
        };
        let address = self.m.constants(&[word]);
        self.m.op(code, size, &[Arg::Memory(address)])
    }

    /// Where memory still holds a value whose lanes are words.
    pub fn memory(&mut self, x: Operand) -> Option<Address> {
        let known = self
            .known(x)
            .filter(|_| x.kind != Kind::Bool && x.constant == 0)?;
        if known.shadow.is_some() {
            return known.shadow;
        }
        let inst = self.recent(x).filter(|inst| inst.mask().is_none())?;
        match inst.op {
            lir::Op::Load(Access::Deferred) => Some(self.address(inst.args[0])),
            lir::Op::Load(Access::Plain) if known.writes == self.writes => {
                Some(self.address(inst.args[0]))
            }
            _ => None,
        }
    }

    /// The `k`th part, unless it is best in a register.
    pub fn in_memory(&mut self, x: Operand, k: usize) -> Option<Arg> {
        match (x.known(), x.kind, x.is_vector()) {
            (Some(bits), Kind::Float, false) => Some(Arg::Memory(self.m.constants(&[bits]))),
            (Some(bits), Kind::Float | Kind::Single | Kind::Int, true)
                if self.has_masks() && self.part_count(x) == 1 =>
            {
                Some(Arg::Broadcast(self.m.constants(&[bits])))
            }
            _ if self.is_used_once(x) => Some(Arg::Memory(self.memory(x)?.plus(self.bytes(x) * k))),
            _ => None,
        }
    }

    /// The `k`th part, for an operand that may be in memory.
    pub fn arg(&mut self, x: Operand, k: usize) -> Arg {
        (self.in_memory(x, k)).unwrap_or_else(|| Arg::Any(self.reg(x, k)))
    }

    /// A scalar integer as a register and a displacement, which leaves room for a vector's parts.
    fn sum(&mut self, x: Operand) -> Address {
        let base = Base::Reg(self.reg(x.bare(), 0));
        if x.constant.unsigned_abs() < 1 << 30 {
            return Address::new(base, x.constant as i32);
        }
        Address {
            index: Some((self.constant(Operand::int(x.constant)), 1)),
            ..Address::new(base, 0)
        }
    }

    /// The address that a scalar integer is.
    pub fn address(&mut self, x: Operand) -> Address {
        if x.constant.unsigned_abs() >= 1 << 30 {
            return Address::new(Base::Reg(self.reg(x, 0)), 0);
        }
        let maker = self.known(x).and_then(|known| known.inst);
        if let Some(lir::Op::SlotAddress(slot)) = maker.map(|inst| &inst.op) {
            let start = self.slots[slot.0];
            return Address::new(start.base, start.offset + x.constant as i32);
        }
        match self.made_by(x.bare()) {
            Some((Pure::Add, &[a, b])) if a.value.is_some() && b.value.is_some() => Address {
                offset: x.constant as i32,
                ..self.indexed(a, b)
            },
            _ => self.sum(x),
        }
    }

    /// The sum of two scalar integers, as an address.
    pub fn indexed(&mut self, a: Operand, b: Operand) -> Address {
        let scaled = |x: Operand| match self.made_by(x)? {
            (Pure::ShiftLeft, &[index, by]) if matches!(by.known()?, 1..=3) => {
                Some((index, 1 << by.constant))
            }
            _ => None,
        };
        let (base, (index, scale)) = match (scaled(a), scaled(b)) {
            (Some(index), None) => (b, index),
            (_, index) => (a, index.unwrap_or((b, 1))),
        };
        Address {
            base: Base::Reg(self.reg(base, 0)),
            index: Some((self.reg(index, 0), scale)),
            offset: 0,
        }
    }
}
