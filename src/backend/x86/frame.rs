//! The stack frame, and the code that enters it, leaves it and saves registers in it.
//!
//! From `rsp`, which is aligned to 64 bytes, it holds the fixed words below, the function's slots,
//! the spill slots, and room for the registers that a rare call saves.

use iced_x86::{Code::*, Register::*};
use regalloc2::{PReg, RegClass, SpillSlot};

use super::allocate::{CALLEE_SAVED, volatile};
use super::assembler::{Assembler, Label, Memory, Placed, on_stack};
use super::machine::{Machine, Size};

/// A call's arguments on the stack, which come first.
pub const OUTGOING_BYTES: i32 = 96;
/// Two results that a callee stores.
pub const RESULTS: i32 = OUTGOING_BYTES;
/// The address to report a failure at, and the caller's `rsp`.
const REPORT: i32 = RESULTS + 16;
const CALLER: i32 = REPORT + 8;
/// A vector for each operand of a failure.
const FAILURE: i32 = CALLER + 8;
pub const FIXED_BYTES: i32 = FAILURE + 4 * 64;

const PAGE: i32 = 4096;

pub struct Frame {
    spills: i32,
    saved: i32,
    bytes: i32,
    /// Takes a status in `rax`.
    pub exit: Label,
    /// Takes that, and the values to report in `rsi` and `rdx`.
    failed: Label,
    /// The routines that save the registers and restore them, if they are needed.
    saving: Option<[Label; 2]>,
}

fn reg(register: iced_x86::Register) -> Placed {
    Placed::Register(register)
}

impl Frame {
    pub fn new(a: &mut Assembler, m: &Machine, spill_words: usize, saves: bool) -> Self {
        let saved = m.frame_bytes + (8 * spill_words).next_multiple_of(64) as i32;
        Self {
            spills: m.frame_bytes,
            saved,
            bytes: saved
                + if saves {
                    64 * volatile(m.isa).count() as i32
                } else {
                    0
                },
            exit: a.label(),
            failed: a.label(),
            saving: saves.then(|| [a.label(), a.label()]),
        }
    }

    pub fn spill_slot(&self, slot: SpillSlot) -> Placed {
        on_stack(self.spills + 8 * slot.index() as i32)
    }

    pub fn enter(&self, a: &mut Assembler) {
        for number in CALLEE_SAVED {
            a.emit(Push_r64, &[a.whole(PReg::new(number, RegClass::Int))]);
        }
        a.copy(Size::Qword, reg(RAX), reg(RSP));
        a.emit(And_rm64_imm32, &[reg(RSP), Placed::Dword(-64)]);
        // Each page is touched in turn, so that no guard page is skipped.
        for done in (0..self.bytes).step_by(PAGE as usize / 2) {
            let step = (self.bytes - done).min(PAGE / 2);
            a.emit(Sub_rm64_imm32, &[reg(RSP), Placed::Dword(step)]);
            a.copy(Size::Qword, on_stack(0), reg(RAX));
        }
        a.copy(Size::Qword, on_stack(CALLER), reg(RAX));
        a.copy(Size::Qword, on_stack(REPORT), reg(RDI));
    }

    /// Gives the status 0, or from `exit` on another.
    pub fn leave(&self, a: &mut Assembler) {
        a.emit(Xor_r32_rm32, &[reg(EAX); 2]);
        a.bind(self.exit);
        a.emit(VEX_Vzeroupper, &[]);
        a.copy(Size::Qword, reg(RSP), on_stack(CALLER));
        for number in CALLEE_SAVED.into_iter().rev() {
            a.emit(Pop_r64, &[a.whole(PReg::new(number, RegClass::Int))]);
        }
        a.emit(Retnq, &[]);
    }

    /// The operands are those of [`super::machine::Op::Fail`], each with its size.
    pub fn fail(&self, a: &mut Assembler, operands: &[(Placed, Size)], offsets: [i64; 3]) {
        // With all of them in memory, any register is free.
        let to_memory = |(k, &(placed, size)): (i32, &(Placed, Size))| {
            let mut memory = match placed {
                Placed::Memory(memory) => memory,
                Placed::Register(_) => {
                    a.copy(size, on_stack(FAILURE + 64 * k), placed);
                    Memory::at(RSP, FAILURE + 64 * k)
                }
                _ => return Option::None,
            };
            if size != Size::Qword {
                (memory.index, memory.scale) = (RCX, 8);
            }
            Some(Placed::Memory(memory))
        };
        let places: Vec<Option<Placed>> = (0..).zip(operands).map(to_memory).collect();
        if let Some(&Some(lanes)) = places.get(3) {
            a.emit(Bsf_r64_rm64, &[reg(RCX), lanes]);
        }
        for ((place, offset), target) in places.iter().zip(offsets).zip([RAX, RSI, RDX].map(reg)) {
            match (i32::try_from(offset), *place) {
                (Ok(0), Some(place)) => {
                    a.copy(Size::Qword, target, place);
                    continue;
                }
                (Ok(short), _) => a.emit(Mov_rm64_imm32, &[target, Placed::Dword(short)]),
                _ => a.emit(Mov_r64_imm64, &[target, Placed::Qword(offset)]),
            }
            place
                .iter()
                .for_each(|&place| a.emit(Add_r64_rm64, &[target, place]));
        }
        a.jump(
            Jmp_rel32_64,
            if places.len() == 1 {
                self.exit
            } else {
                self.failed
            },
        );
    }

    /// The runtime's SSE instructions would be slow while the upper halves are in use.
    pub fn call(&self, a: &mut Assembler, callee: Placed, saves: bool, result: Option<PReg>) {
        let saving = self.saving.filter(|_| saves);
        saving
            .iter()
            .for_each(|&[save, _]| a.jump(Call_rel32_64, save));
        a.emit(VEX_Vzeroupper, &[]);
        a.emit(Call_rm64, &[callee]);
        let Some([_, restore]) = saving else {
            return;
        };
        for (k, saved) in (0..)
            .zip(volatile(a.isa))
            .filter(|&(_, saved)| Some(saved) == result)
        {
            a.copy_whole(saved.class(), on_stack(self.saved + 64 * k), a.whole(saved));
        }
        a.jump(Call_rel32_64, restore);
    }

    /// The code that all failures and all rare calls share.
    pub fn routines(&self, a: &mut Assembler) {
        a.bind(self.failed);
        a.copy(Size::Qword, reg(RDI), on_stack(REPORT));
        for (offset, value) in [(0, RSI), (8, RDX)] {
            a.copy(
                Size::Qword,
                Placed::Memory(Memory::at(RDI, offset)),
                reg(value),
            );
        }
        a.jump(Jmp_rel32_64, self.exit);
        for (label, restores) in self.saving.into_iter().flatten().zip([false, true]) {
            a.bind(label);
            for (k, saved) in (0..).zip(volatile(a.isa)) {
                // The return address lies in between.
                let (place, value) = (on_stack(8 + self.saved + 64 * k), a.whole(saved));
                let [to, from] = if restores {
                    [value, place]
                } else {
                    [place, value]
                };
                a.copy_whole(saved.class(), to, from);
            }
            a.emit(Retnq, &[]);
        }
    }
}
