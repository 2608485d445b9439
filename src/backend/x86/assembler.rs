//! Turns instructions on physical registers into bytes, and resolves labels.

use std::fmt::Write;

use iced_x86::{Code, Encoder, FastFormatter, Instruction, OpKind, Register};
use regalloc2::{PReg, RegClass};

use super::machine::Size;
use super::opcodes;
use crate::lir::Isa;

/// An operand whose place is known.
#[derive(Clone, Copy)]
pub enum Placed {
    Register(Register),
    Memory(Memory),
    Byte(u8),
    Dword(i32),
    Qword(i64),
}

/// With the base `rip`, the offset is from the function's start.
#[derive(Clone, Copy)]
pub struct Memory {
    pub base: Register,
    pub index: Register,
    pub scale: u8,
    pub offset: i32,
    pub is_broadcast: bool,
}

impl Memory {
    pub fn at(base: Register, offset: i32) -> Self {
        Self {
            base,
            index: Register::None,
            scale: 1,
            offset,
            is_broadcast: false,
        }
    }
}

pub fn on_stack(offset: i32) -> Placed {
    Placed::Memory(Memory::at(Register::RSP, offset))
}

pub fn register(reg: PReg, size: Size) -> Register {
    let first = match size {
        // The encoder lists `ah` to `bh` after the first four.
        Size::Byte if reg.hw_enc() >= 4 => Register::AH,
        Size::Byte => Register::AL,
        Size::Dword => Register::EAX,
        Size::Qword => Register::RAX,
        Size::Xmm => Register::XMM0,
        Size::Ymm => Register::YMM0,
        Size::Zmm => Register::ZMM0,
        Size::Mask => Register::K0,
    };
    first + reg.hw_enc() as u32
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Label(usize);

pub struct Assembler<'l> {
    pub isa: Isa,
    /// The lanes of the widest vector.
    widest: usize,
    encoder: Encoder,
    length: usize,
    /// Where each label is.
    labels: Vec<usize>,
    /// Where each jump ends, and its target.
    jumps: Vec<(usize, Label)>,
    listing: Option<(&'l mut String, FastFormatter)>,
}

impl<'l> Assembler<'l> {
    pub fn new(isa: Isa, widest: usize, listing: Option<&'l mut String>) -> Self {
        Self {
            isa,
            widest,
            encoder: Encoder::new(64),
            length: 0,
            labels: Vec::new(),
            jumps: Vec::new(),
            listing: listing.map(|text| (text, FastFormatter::new())),
        }
    }

    pub fn label(&mut self) -> Label {
        self.labels.push(0);
        Label(self.labels.len() - 1)
    }

    pub fn bind(&mut self, label: Label) {
        self.labels[label.0] = self.length;
        if let Some((text, _)) = &mut self.listing {
            _ = writeln!(text, "label{}:", label.0);
        }
    }

    pub fn data(&mut self, bytes: &[u8]) {
        bytes.iter().for_each(|&byte| self.encoder.write_u8(byte));
        self.length += bytes.len();
    }

    /// Pads with instructions that do nothing.
    pub fn align(&mut self, bytes: usize) {
        const LONG: [u8; 8] = [0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0];
        const SHORT: [u8; 3] = [0x66, 0x66, 0x90];
        while !self.length.is_multiple_of(bytes) {
            match bytes - self.length % bytes {
                8.. => self.data(&LONG),
                gap => self.data(&SHORT[SHORT.len().saturating_sub(gap)..]),
            }
        }
    }

    fn encode(&mut self, instruction: &Instruction) {
        match self.encoder.encode(instruction, self.length as u64) {
            Ok(length) => self.length += length,
            Err(error) => panic!("{:?} cannot be encoded: {error}", instruction.code()),
        }
    }

    pub fn emit(&mut self, code: Code, operands: &[Placed]) {
        self.emit_masked(code, operands, None);
    }

    pub fn emit_masked(&mut self, code: Code, operands: &[Placed], mask: Option<(Register, bool)>) {
        let mut instruction = Instruction::default();
        instruction.set_code(code);
        for (k, &operand) in (0..).zip(operands) {
            let kind = set_operand(&mut instruction, k, operand);
            instruction.set_op_kind(k, kind);
        }
        if let Some((mask, zeroes)) = mask {
            instruction.set_op_mask(mask);
            instruction.set_zeroing_masking(zeroes);
        }
        self.encode(&instruction);
        if let Some((text, formatter)) = &mut self.listing {
            text.push_str("  ");
            formatter.format(&instruction, text);
            text.push('\n');
        }
    }

    /// A jump, a branch or a call, with a displacement of 32 bits.
    pub fn jump(&mut self, code: Code, to: Label) {
        self.encode(&Instruction::with_branch(code, 0).expect("a jump"));
        self.jumps.push((self.length, to));
        if let Some((text, _)) = &mut self.listing {
            let name = format!("{:?}", code.mnemonic()).to_lowercase();
            _ = writeln!(text, "  {name} label{}", to.0);
        }
    }

    /// A register of the class, whole.
    pub fn whole(&self, reg: PReg) -> Placed {
        Placed::Register(register(reg, self.whole_size(reg.class())))
    }

    fn whole_size(&self, class: RegClass) -> Size {
        match class {
            RegClass::Int => Size::Qword,
            RegClass::Float => Size::of_lanes(self.widest),
            RegClass::Vector => Size::Mask,
        }
    }

    pub fn copy_whole(&mut self, class: RegClass, to: Placed, from: Placed) {
        self.copy(self.whole_size(class), to, from);
    }

    /// Between two registers, or a register and memory. It leaves the flags as they are.
    pub fn copy(&mut self, size: Size, to: Placed, from: Placed) {
        let code = match (size.class(), to, from) {
            (_, Placed::Register(to), Placed::Register(from)) if to == from => return,
            (RegClass::Int, Placed::Memory(_), _) => Code::Mov_rm64_r64,
            (RegClass::Int, ..) => Code::Mov_r64_rm64,
            (RegClass::Float, Placed::Memory(_), _) => opcodes::STORE.code(self.isa, size),
            (RegClass::Float, ..) => opcodes::LOAD.code(self.isa, size),
            (RegClass::Vector, Placed::Memory(_), _) => Code::VEX_Kmovw_m16_kr,
            (RegClass::Vector, ..) => Code::VEX_Kmovw_kr_km16,
        };
        self.emit(code, &[to, from]);
    }

    pub fn finish(mut self) -> Vec<u8> {
        let mut bytes = self.encoder.take_buffer();
        for (end, to) in self.jumps {
            let distance = self.labels[to.0] as i32 - end as i32;
            bytes[end - 4..end].copy_from_slice(&distance.to_le_bytes());
        }
        bytes
    }
}

fn set_operand(instruction: &mut Instruction, k: u32, operand: Placed) -> OpKind {
    match operand {
        Placed::Register(register) => {
            instruction.set_op_register(k, register);
            OpKind::Register
        }
        Placed::Memory(memory) => {
            instruction.set_memory_base(memory.base);
            instruction.set_memory_index(memory.index);
            instruction.set_memory_index_scale(memory.scale.into());
            instruction.set_memory_displacement64(i64::from(memory.offset) as u64);
            // The encoder widens a displacement that needs it.
            instruction.set_memory_displ_size((memory.offset != 0).into());
            instruction.set_is_broadcast(memory.is_broadcast);
            OpKind::Memory
        }
        Placed::Byte(value) => {
            instruction.set_immediate8(value);
            OpKind::Immediate8
        }
        Placed::Dword(value) => {
            instruction.set_immediate32to64(value.into());
            OpKind::Immediate32to64
        }
        Placed::Qword(value) => {
            instruction.set_immediate64(value as u64);
            OpKind::Immediate64
        }
    }
}
