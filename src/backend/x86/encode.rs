//! Lays out a function whose registers are allocated: a jump, its constants, its usual blocks, its
//! cold ones, and its failures.

use iced_x86::{Code::*, Register};
use regalloc2::{Allocation, Edit, InstOrEdit, Output};
use smallvec::SmallVec;

use super::ALIGNMENT;
use super::allocate::{Flat, returned};
use super::assembler::{Assembler, Label, Memory, Placed, register};
use super::frame::Frame;
use super::machine::{Address, Arg, Base, Inst, Machine, Op, Reg, Size};

const POOL: usize = ALIGNMENT as usize;
const LOOP_ALIGNMENT: usize = 32;

/// With their sizes.
type Operands = SmallVec<[(Placed, Size); 4]>;

struct Layout<'a, 'l> {
    a: Assembler<'l>,
    frame: Frame,
    /// For each block, the label that a jump to it goes to.
    labels: &'a [Label],
    failures: Vec<(Label, Operands, [i64; 3])>,
}

pub fn encode(
    m: &Machine,
    (flat, output): &(Flat, Output),
    listing: Option<&mut String>,
) -> Vec<u8> {
    let mut a = Assembler::new(m.isa, m.widest, listing);
    let steps = |block: usize| output.block_insts_and_edits(flat, regalloc2::Block::new(block));
    // A block that only jumps is skipped.
    let forwards = |&block: &usize| match m.blocks[block].successors[..] {
        [to] if block > 0 && steps(block).nth(1).is_none() => Some(to.index()),
        _ => None,
    };
    let own: Vec<Label> = m.blocks.iter().map(|_| a.label()).collect();
    let last = |block| {
        std::iter::successors(Some(block), forwards)
            .last()
            .unwrap_or(block)
    };
    let labels: Vec<Label> = (0..own.len()).map(|block| own[last(block)]).collect();
    let mut order: Vec<usize> = (0..own.len())
        .filter(|block| forwards(block).is_none())
        .collect();
    order.sort_by_key(|&block| m.blocks[block].is_cold);

    if !m.pool.is_empty() {
        a.jump(Jmp_rel32_64, own[0]);
        a.align(POOL);
        m.pool.iter().for_each(|word| a.data(&word.to_le_bytes()));
        a.align(POOL);
    }
    let saves = (flat.insts.iter()).any(|inst| matches!(inst.op, Op::Call { saves: true }));
    let mut layout = Layout {
        frame: Frame::new(&mut a, m, output.num_spillslots, saves),
        a,
        labels: &labels,
        failures: Vec::new(),
    };
    for (k, &block) in order.iter().enumerate() {
        if m.blocks[block].is_aligned {
            layout.a.align(LOOP_ALIGNMENT);
        }
        layout.a.bind(own[block]);
        if block == 0 {
            layout.frame.enter(&mut layout.a);
        }
        let next = order.get(k + 1).map(|&next| own[next]);
        for step in steps(block) {
            match step {
                InstOrEdit::Edit(&Edit::Move { from, to }) => layout.copy(from, to),
                InstOrEdit::Inst(at) => {
                    let successors = &m.blocks[block].successors;
                    layout.inst(
                        flat.insts[at.index()],
                        output.inst_allocs(at),
                        successors,
                        next,
                    );
                }
            }
        }
    }
    let Layout {
        mut a,
        frame,
        failures,
        ..
    } = layout;
    for (label, operands, offsets) in failures {
        a.bind(label);
        frame.fail(&mut a, &operands, offsets);
    }
    frame.routines(&mut a);
    a.finish()
}

/// Hands out an instruction's allocations, in the order of [`Inst::operands`].
struct Places<'a> {
    allocations: std::slice::Iter<'a, Allocation>,
    frame: &'a Frame,
}

impl Places<'_> {
    fn next(&mut self) -> Allocation {
        *self.allocations.next().expect("a place for each operand")
    }

    fn register(&mut self, reg: Reg) -> Register {
        register(self.next().as_reg().expect("a register"), reg.size)
    }

    fn memory(&mut self, address: Address) -> Memory {
        let mut memory = match address.base {
            Base::Reg(base) => Memory::at(self.register(base), address.offset),
            Base::Frame => Memory::at(Register::RSP, address.offset),
            Base::Pool => Memory::at(Register::RIP, POOL as i32 + address.offset),
        };
        if let Some((index, scale)) = address.index {
            (memory.index, memory.scale) = (self.register(index), scale);
        }
        memory
    }

    fn arg(&mut self, arg: Arg) -> (Placed, Size) {
        let placed = match arg {
            Arg::Reg(reg) | Arg::Any(reg) => {
                let allocation = self.next();
                let spilled = || {
                    self.frame
                        .spill_slot(allocation.as_stack().expect("a slot"))
                };
                let held = allocation
                    .as_reg()
                    .map(|at| Placed::Register(register(at, reg.size)));
                return (held.unwrap_or_else(spilled), reg.size);
            }
            Arg::Memory(address) => Placed::Memory(self.memory(address)),
            Arg::Broadcast(address) => Placed::Memory(Memory {
                is_broadcast: true,
                ..self.memory(address)
            }),
            Arg::Physical(register) => Placed::Register(register),
            Arg::Byte(value) => Placed::Byte(value),
            Arg::Dword(value) => Placed::Dword(value),
            Arg::Qword(value) => Placed::Qword(value),
        };
        (placed, Size::Qword)
    }
}

impl Layout<'_, '_> {
    fn copy(&mut self, from: Allocation, to: Allocation) {
        let class = from.as_reg().or(to.as_reg()).expect("a register").class();
        let [to, from] = [to, from].map(|place| match place.as_stack() {
            Some(slot) => self.frame.spill_slot(slot),
            None => self.a.whole(place.as_reg().expect("a register")),
        });
        self.a.copy_whole(class, to, from);
    }

    /// `next` is the label of the code that follows the block.
    fn inst(
        &mut self,
        inst: &Inst,
        allocations: &[Allocation],
        successors: &[regalloc2::Block],
        next: Option<Label>,
    ) {
        let (a, frame) = (&mut self.a, &self.frame);
        let mut places = Places {
            allocations: allocations[usize::from(inst.tied.is_some())..].iter(),
            frame,
        };
        let result = inst
            .result
            .map(|reg| (places.next().as_reg().expect("a register"), reg.size));
        let sized = |size| Placed::Register(register(result.expect("a result").0, size));
        if let Some(test) = inst.test {
            a.emit(test.code, &test.args.map(|arg| places.arg(arg).0));
        }
        let condition = || inst.test.expect("a test").condition;
        let args: Operands = inst.args.iter().map(|&arg| places.arg(arg)).collect();
        let mask = inst
            .mask
            .map(|(mask, zeroes)| (places.register(mask), zeroes));
        let target = |k: usize| self.labels[successors[k].index()];
        match inst.op {
            Op::Plain(code) => {
                let all = result
                    .map(|(_, size)| sized(size))
                    .into_iter()
                    .chain(args.iter().map(|arg| arg.0));
                a.emit_masked(code, &SmallVec::<[Placed; 4]>::from_iter(all), mask);
            }
            Op::Copy => a.copy(args[0].1, sized(args[0].1), args[0].0),
            Op::Set => {
                a.emit(condition().set(), &[sized(Size::Byte)]);
                a.emit(Movzx_r32_rm8, &[sized(Size::Dword), sized(Size::Byte)]);
            }
            Op::CopyIf => {
                let skip = a.label();
                a.jump(condition().inverse().jump(), skip);
                a.copy(args[0].1, sized(args[0].1), args[0].0);
                a.bind(skip);
            }
            Op::Gather(code) => {
                let (all, size) = args[1];
                let left = register(places.next().as_reg().expect("a register"), size);
                a.copy(size, Placed::Register(left), all);
                let operands = [
                    sized(result.expect("a result").1),
                    args[0].0,
                    Placed::Register(left),
                ];
                match size {
                    Size::Mask => a.emit_masked(code, &operands[..2], Some((left, false))),
                    _ => a.emit(code, &operands),
                }
            }
            Op::Divide => {
                a.emit(Cqo, &[]);
                a.emit(Idiv_rm64, &[Placed::Register(Register::RCX)]);
            }
            Op::Call { saves } => frame.call(a, args[0].0, saves, returned(inst)),
            Op::Fail(offsets) => {
                let label = a.label();
                a.jump(condition().jump(), label);
                self.failures.push((label, args, offsets));
            }
            Op::Entry => {}
            Op::Jump if Some(target(0)) == next => {}
            Op::Jump => a.jump(Jmp_rel32_64, target(0)),
            Op::Branch if Some(target(0)) == next => {
                a.jump(condition().inverse().jump(), target(1))
            }
            Op::Branch => {
                a.jump(condition().jump(), target(0));
                if Some(target(1)) != next {
                    a.jump(Jmp_rel32_64, target(1));
                }
            }
            Op::Return => frame.leave(a),
        }
    }
}
