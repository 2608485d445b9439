//! x86 instructions on virtual registers, in basic blocks.

use iced_x86::{Code, Register};
use regalloc2::{Operand, RegClass, VReg};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::frame;
use crate::lir::Isa;

/// How much of a register an instruction names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Size {
    Byte,
    Dword,
    Qword,
    Xmm,
    Ymm,
    Zmm,
    Mask,
}

impl Size {
    /// The vector register that holds so many words.
    pub fn of_lanes(lanes: usize) -> Self {
        match lanes {
            ..=2 => Self::Xmm,
            4 => Self::Ymm,
            _ => Self::Zmm,
        }
    }

    pub fn class(self) -> RegClass {
        match self {
            Self::Byte | Self::Dword | Self::Qword => RegClass::Int,
            Self::Xmm | Self::Ymm | Self::Zmm => RegClass::Float,
            Self::Mask => RegClass::Vector,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reg {
    pub id: VReg,
    pub size: Size,
}

impl Reg {
    pub fn sized(self, size: Size) -> Self {
        Self { size, ..self }
    }
}

#[derive(Clone, Copy)]
pub enum Base {
    Reg(Reg),
    Frame,
    /// The function's constants.
    Pool,
}

#[derive(Clone, Copy)]
pub struct Address {
    pub base: Base,
    /// With its scale.
    pub index: Option<(Reg, u8)>,
    pub offset: i32,
}

impl Address {
    pub fn new(base: Base, offset: i32) -> Self {
        Self {
            base,
            index: None,
            offset,
        }
    }

    pub fn plus(self, bytes: usize) -> Self {
        let offset = self.offset + bytes as i32;
        Self { offset, ..self }
    }
}

#[derive(Clone, Copy)]
pub enum Arg {
    Reg(Reg),
    /// The register, or its spill slot.
    Any(Reg),
    Memory(Address),
    /// One word of memory, in every lane.
    Broadcast(Address),
    /// What [`Inst::fixed`] has put a value in.
    Physical(Register),
    Byte(u8),
    /// It is extended to 64 bits.
    Dword(i32),
    Qword(i64),
}

/// A condition on the flags, by its number in the encoding.
#[derive(Clone, Copy)]
pub struct Condition(pub u8);

impl Condition {
    pub const BELOW: Self = Self(2);
    pub const ABOVE_OR_EQUAL: Self = Self(3);
    pub const EQUAL: Self = Self(4);
    pub const NOT_EQUAL: Self = Self(5);
    pub const ABOVE: Self = Self(7);
    pub const UNORDERED: Self = Self(10);
    pub const LESS: Self = Self(12);
    pub const LESS_OR_EQUAL: Self = Self(14);
    pub const GREATER: Self = Self(15);

    pub fn inverse(self) -> Self {
        Self(self.0 ^ 1)
    }
}

/// An instruction that sets the flags. It is part of the one that reads them, so none comes between.
#[derive(Clone, Copy)]
pub struct Test {
    pub code: Code,
    pub args: [Arg; 2],
    pub condition: Condition,
}

impl Test {
    pub fn inverse(self) -> Self {
        let condition = self.condition.inverse();
        Self { condition, ..self }
    }
}

#[derive(Clone, Copy)]
pub enum Op {
    /// Its operands are the result, if there is one, and then the arguments.
    Plain(Code),
    Copy,
    /// The test's outcome, as 0 or 1.
    Set,
    /// Copies the argument if the test holds.
    CopyIf,
    /// Its last argument is a full mask. The instruction clears a copy of that.
    Gather(Code),
    /// Divides `rax` by `rcx`.
    Divide,
    /// A call that is seldom made saves every register itself, so the code around it need not.
    Call {
        saves: bool,
    },
    /// Leaves if the test holds. The arguments are a status, perhaps two values, and perhaps the bits
    /// of the lanes that failed. These numbers are added to the first three.
    Fail([i64; 3]),
    /// Defines the parameters.
    Entry,
    /// These three end a block.
    Jump,
    Branch,
    Return,
}

pub struct Inst {
    pub op: Op,
    pub test: Option<Test>,
    pub result: Option<Reg>,
    /// The input that the result overwrites.
    pub tied: Option<Reg>,
    pub args: SmallVec<[Arg; 3]>,
    /// An AVX-512 mask, and whether the lanes outside it become 0.
    pub mask: Option<(Reg, bool)>,
    /// Uses and definitions of particular registers.
    pub fixed: Vec<Operand>,
    pub has_effect: bool,
}

impl Inst {
    pub fn new(op: Op, args: &[Arg]) -> Self {
        Self {
            op,
            test: None,
            result: None,
            tied: None,
            args: args.into(),
            mask: None,
            fixed: Vec::new(),
            has_effect: false,
        }
    }

    pub fn plain(code: Code, args: &[Arg]) -> Self {
        Self::new(Op::Plain(code), args)
    }

    pub fn under(self, test: Test) -> Self {
        let test = Some(test);
        Self { test, ..self }
    }

    pub fn masked(self, mask: Option<Reg>, zeroes: bool) -> Self {
        let mask = mask.map(|mask| (mask, zeroes));
        Self { mask, ..self }
    }

    /// In the order in which the encoder takes their registers.
    pub fn operands(&self, mut visit: impl FnMut(Operand)) {
        match (self.tied, self.result) {
            (Some(tied), Some(result)) => {
                visit(Operand::reg_use(tied.id));
                visit(Operand::reg_reuse_def(result.id, 0));
            }
            (_, Some(result)) => visit(Operand::reg_def(result.id)),
            _ => {}
        }
        for arg in self
            .test
            .iter()
            .flat_map(|test| &test.args)
            .chain(&self.args)
        {
            match *arg {
                Arg::Reg(reg) => visit(Operand::reg_use(reg.id)),
                Arg::Any(reg) => visit(Operand::any_use(reg.id)),
                Arg::Memory(address) | Arg::Broadcast(address) => {
                    if let Base::Reg(base) = address.base {
                        visit(Operand::reg_use(base.id));
                    }
                    (address.index.iter()).for_each(|(index, _)| visit(Operand::reg_use(index.id)));
                }
                _ => {}
            }
        }
        (self.mask.iter()).for_each(|(mask, _)| visit(Operand::reg_use(mask.id)));
        self.fixed.iter().copied().for_each(visit);
    }
}

#[derive(Default)]
pub struct Block {
    pub params: Vec<VReg>,
    pub insts: Vec<Inst>,
    /// One for a jump. Two for a branch, which have no parameters and no other predecessor.
    pub successors: SmallVec<[regalloc2::Block; 2]>,
    /// What a jump passes.
    pub passed: Vec<VReg>,
    pub is_cold: bool,
    /// Whether it starts an innermost loop.
    pub is_aligned: bool,
}

/// A function. Its blocks are in an order in which only loops jump backwards.
pub struct Machine {
    pub isa: Isa,
    pub blocks: Vec<Block>,
    /// The block that instructions are added to.
    pub current: usize,
    pub register_count: usize,
    /// The lanes of the widest vector. Each float register is copied and spilled at that width.
    pub widest: usize,
    /// The frame's bytes before the spill slots.
    pub frame_bytes: i32,
    pub pool: Vec<i64>,
    pooled: FxHashMap<SmallVec<[i64; 1]>, i32>,
}

impl Machine {
    pub fn new(isa: Isa) -> Self {
        Self {
            isa,
            blocks: vec![Block::default()],
            current: 0,
            register_count: 0,
            widest: 2,
            frame_bytes: frame::FIXED_BYTES,
            pool: Vec::new(),
            pooled: FxHashMap::default(),
        }
    }

    pub fn fresh(&mut self, size: Size) -> Reg {
        self.register_count += 1;
        self.widest = self.widest.max(match size {
            Size::Zmm => 8,
            Size::Ymm => 4,
            _ => 2,
        });
        let id = VReg::new(self.register_count - 1, size.class());
        Reg { id, size }
    }

    /// Room in the frame, aligned for any vector.
    pub fn reserve(&mut self, bytes: usize) -> Address {
        let start = Address::new(Base::Frame, self.frame_bytes);
        self.frame_bytes += bytes.next_multiple_of(64) as i32;
        start
    }

    /// Where these words are among the constants. Their number is a power of two.
    pub fn constants(&mut self, words: &[i64]) -> Address {
        let offset = self.pooled.entry(words.into()).or_insert_with(|| {
            let start = self.pool.len().next_multiple_of(words.len());
            self.pool.resize(start, 0);
            self.pool.extend(words);
            8 * start as i32
        });
        Address::new(Base::Pool, *offset)
    }

    pub fn is_cold(&self) -> bool {
        self.blocks[self.current].is_cold
    }

    pub fn start_block(&mut self, is_cold: bool) -> usize {
        self.current = self.blocks.len();
        self.blocks.push(Block {
            is_cold,
            ..Block::default()
        });
        self.current
    }

    pub fn end_block(&mut self, block: usize, exit: Inst, successors: &[usize], passed: Vec<VReg>) {
        let block = &mut self.blocks[block];
        block.insts.push(Inst {
            has_effect: true,
            ..exit
        });
        block.successors = successors
            .iter()
            .map(|&k| regalloc2::Block::new(k))
            .collect();
        block.passed = passed;
    }

    pub fn push(&mut self, inst: Inst) {
        self.blocks[self.current].insts.push(inst);
    }

    /// An instruction that stays even if nothing uses it.
    pub fn effect(&mut self, inst: Inst) {
        self.push(Inst {
            has_effect: true,
            ..inst
        });
    }

    /// An instruction that gives a new register.
    pub fn give(&mut self, size: Size, inst: Inst) -> Reg {
        let result = self.fresh(size);
        self.push(Inst {
            result: Some(result),
            ..inst
        });
        result
    }

    pub fn op(&mut self, code: Code, size: Size, args: &[Arg]) -> Reg {
        self.give(size, Inst::plain(code, args))
    }

    /// An instruction that overwrites its first operand.
    pub fn modify(&mut self, target: Reg, inst: Inst) -> Reg {
        let tied = Some(target);
        self.give(target.size, Inst { tied, ..inst })
    }
}
