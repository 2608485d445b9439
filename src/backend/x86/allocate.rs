//! Removes unused instructions, and has `regalloc2` give the others their registers.
//!
//! Scalar floats and vectors share a class, and are spilled as the function's widest vector is.
//! Masks are the third.

use iced_x86::Register;
use regalloc2::{
    Block, InstRange, MachineEnv, Operand, OperandKind, Output, PReg, PRegSet, RegClass, VReg,
};

use super::machine::{Inst, Machine, Op};
use crate::lir::Isa;

/// By their numbers, the general registers that a callee may change, and those that it keeps.
pub const CALLER_SAVED: [usize; 9] = [0, 1, 2, 6, 7, 8, 9, 10, 11];
pub const CALLEE_SAVED: [usize; 6] = [3, 5, 12, 13, 14, 15];

fn physical(register: Register) -> PReg {
    match (register as usize).checked_sub(Register::XMM0 as usize) {
        Some(number) => PReg::new(number, RegClass::Float),
        None => PReg::new(register as usize - Register::RAX as usize, RegClass::Int),
    }
}

pub fn used_in(id: VReg, register: Register) -> Operand {
    Operand::reg_fixed_use(id, physical(register))
}

pub fn defined_in(id: VReg, register: Register) -> Operand {
    Operand::reg_fixed_def(id, physical(register))
}

/// Every register that a call may change.
pub fn volatile(isa: Isa) -> impl Iterator<Item = PReg> {
    let masks = if isa == Isa::Avx512 { 1..8 } else { 0..0 };
    (CALLER_SAVED
        .into_iter()
        .map(|k| PReg::new(k, RegClass::Int)))
    .chain((0..isa.registers()).map(|k| PReg::new(k, RegClass::Float)))
    .chain(masks.map(|k| PReg::new(k, RegClass::Vector)))
}

pub fn remove_unused(m: &mut Machine) {
    let mut is_used = vec![false; m.register_count];
    let is_needed = |inst: &Inst, is_used: &[bool]| {
        let mut is_needed = inst.has_effect;
        inst.operands(|x| is_needed |= x.kind() == OperandKind::Def && is_used[x.vreg().vreg()]);
        is_needed
    };
    // Only a loop's parameter is found to be used after what is passed to it has been visited.
    let mut is_incomplete = true;
    while std::mem::take(&mut is_incomplete) {
        for block in m.blocks.iter().rev() {
            let params = block
                .successors
                .iter()
                .flat_map(|to| &m.blocks[to.index()].params);
            for (param, passed) in params.zip(&block.passed) {
                is_used[passed.vreg()] |= is_used[param.vreg()];
            }
            for inst in block.insts.iter().rev() {
                if is_needed(inst, &is_used) {
                    inst.operands(|x| is_used[x.vreg().vreg()] |= x.kind() == OperandKind::Use);
                }
            }
        }
        for block in &m.blocks {
            let params = block
                .successors
                .iter()
                .flat_map(|to| &m.blocks[to.index()].params);
            let mut pairs = params.zip(&block.passed);
            is_incomplete |=
                pairs.any(|(param, passed)| is_used[param.vreg()] && !is_used[passed.vreg()]);
        }
    }
    for k in 0..m.blocks.len() {
        let params = m.blocks[k]
            .successors
            .iter()
            .flat_map(|to| &m.blocks[to.index()].params);
        let kept = params
            .zip(&m.blocks[k].passed)
            .filter(|(param, _)| is_used[param.vreg()]);
        m.blocks[k].passed = kept.map(|(_, &passed)| passed).collect();
    }
    for block in &mut m.blocks {
        block.params.retain(|param| is_used[param.vreg()]);
        block.insts.retain(|inst| is_needed(inst, &is_used));
    }
}

/// A function as the register allocator sees it.
pub struct Flat<'m> {
    machine: &'m Machine,
    pub insts: Vec<&'m Inst>,
    /// Where each block's instructions start, and each instruction's operands.
    block_starts: Vec<usize>,
    operand_starts: Vec<usize>,
    operands: Vec<Operand>,
    predecessors: Vec<Vec<Block>>,
    volatile: PRegSet,
}

pub fn allocate(machine: &Machine) -> (Flat<'_>, Output) {
    let mut flat = Flat {
        machine,
        insts: Vec::new(),
        block_starts: vec![0],
        operand_starts: vec![0],
        operands: Vec::new(),
        predecessors: vec![Vec::new(); machine.blocks.len()],
        volatile: volatile(machine.isa).collect(),
    };
    for (k, block) in machine.blocks.iter().enumerate() {
        for inst in &block.insts {
            inst.operands(|operand| flat.operands.push(operand));
            flat.operand_starts.push(flat.operands.len());
        }
        flat.insts.extend(&block.insts);
        flat.block_starts.push(flat.insts.len());
        (block.successors.iter()).for_each(|to| flat.predecessors[to.index()].push(Block::new(k)));
    }
    let of_class = |class| {
        volatile(machine.isa)
            .filter(|reg| reg.class() == class)
            .collect()
    };
    let kept = CALLEE_SAVED
        .into_iter()
        .map(|k| PReg::new(k, RegClass::Int));
    let registers = MachineEnv {
        preferred_regs_by_class: [RegClass::Int, RegClass::Float, RegClass::Vector].map(of_class),
        non_preferred_regs_by_class: [kept.collect(), PRegSet::empty(), PRegSet::empty()],
        scratch_by_class: [None; 3],
        fixed_stack_slots: Vec::new(),
    };
    let options = regalloc2::RegallocOptions {
        validate_ssa: cfg!(any(test, debug_assertions)),
        ..Default::default()
    };
    let output = regalloc2::run(&flat, &registers, &options);
    (flat, output.expect("the registers can be allocated"))
}

impl regalloc2::Function for Flat<'_> {
    fn num_insts(&self) -> usize {
        self.insts.len()
    }

    fn num_blocks(&self) -> usize {
        self.machine.blocks.len()
    }

    fn entry_block(&self) -> Block {
        Block::new(0)
    }

    fn block_insns(&self, block: Block) -> InstRange {
        let [from, to] = [0, 1].map(|k| regalloc2::Inst::new(self.block_starts[block.index() + k]));
        InstRange::new(from, to)
    }

    fn block_succs(&self, block: Block) -> &[Block] {
        &self.machine.blocks[block.index()].successors
    }

    fn block_preds(&self, block: Block) -> &[Block] {
        &self.predecessors[block.index()]
    }

    fn block_params(&self, block: Block) -> &[VReg] {
        &self.machine.blocks[block.index()].params
    }

    fn is_ret(&self, inst: regalloc2::Inst) -> bool {
        matches!(self.insts[inst.index()].op, Op::Return)
    }

    fn is_branch(&self, inst: regalloc2::Inst) -> bool {
        matches!(self.insts[inst.index()].op, Op::Jump | Op::Branch)
    }

    fn branch_blockparams(&self, block: Block, _: regalloc2::Inst, _: usize) -> &[VReg] {
        &self.machine.blocks[block.index()].passed
    }

    fn inst_operands(&self, inst: regalloc2::Inst) -> &[Operand] {
        &self.operands[self.operand_starts[inst.index()]..self.operand_starts[inst.index() + 1]]
    }

    fn inst_clobbers(&self, inst: regalloc2::Inst) -> PRegSet {
        let inst = self.insts[inst.index()];
        if !matches!(inst.op, Op::Call { saves: false }) {
            return PRegSet::empty();
        }
        let mut clobbers = self.volatile;
        returned(inst)
            .into_iter()
            .for_each(|result| clobbers.remove(result));
        clobbers
    }

    fn num_vregs(&self) -> usize {
        self.machine.register_count
    }

    fn spillslot_size(&self, class: RegClass) -> usize {
        match class {
            RegClass::Float => self.machine.widest,
            RegClass::Int | RegClass::Vector => 1,
        }
    }

    fn is_block_cold(&self, block: Block) -> bool {
        self.machine.blocks[block.index()].is_cold
    }
}

/// Where a call leaves its result.
pub fn returned(call: &Inst) -> Option<PReg> {
    let result = call.fixed.iter().find(|x| x.kind() == OperandKind::Def)?;
    Some(PReg::new(0, result.class()))
}
