//! Translates a function: its structured control flow becomes Cranelift's blocks and jumps.

use cranelift_codegen::ir::{self, BlockArg, InstBuilder, StackSlotData, StackSlotKind, types};

use super::calls::Calls;
use super::registers::{Registers, part_count, part_type};
use super::spills::{Body, Part};
use super::{Features, Module, vectors};
use crate::lir::{Block, Function, Inst, Op, Operand, Pressure};

struct Translator<'m, 'l> {
    r: Registers,
    calls: Calls<'m, 'l>,
    features: Features,
    slots: Vec<ir::StackSlot>,
    /// Takes a status and the failure's two values.
    failed: ir::Block,
    /// Takes the status of a failure whose values have been reported already.
    reported: ir::Block,
}

pub fn translate(
    module: &mut Module,
    signature: ir::Signature,
    function: &Function,
) -> ir::Function {
    let params = &function.body.params;
    let mut clif = ir::Function::with_name_signature(Default::default(), signature);
    let entry = label(&mut clif, params);
    clif.layout.append_block(entry);
    let arguments = clif.dfg.block_params(entry).to_vec();
    let mut r = Registers::new(Body::new(clif, entry), function.value_count);
    for (&param, argument) in params.iter().zip(arguments) {
        r.define(param, |_, _| argument);
    }
    let clif = &mut r.body.function;
    let slot = |&bytes: &usize| StackSlotData::new(StackSlotKind::ExplicitSlot, bytes as u32, 4);
    let slots = function.slots.iter().map(slot);
    let mut translator = Translator {
        slots: slots
            .map(|slot| clif.create_sized_stack_slot(slot))
            .collect(),
        failed: label(clif, &[Operand::int(0); 3]),
        reported: label(clif, &[Operand::int(0)]),
        r,
        features: module.features,
        calls: Calls::new(module),
    };
    translator.insts(&function.body);
    translator.finish(function.report)
}

/// A block that takes values like these.
fn label(function: &mut ir::Function, like: &[Operand]) -> ir::Block {
    let block = function.dfg.make_block();
    for &operand in like {
        for _ in 0..part_count(operand) {
            function.dfg.append_block_param(block, part_type(operand));
        }
    }
    block
}

impl Translator<'_, '_> {
    fn label(&mut self, like: &[Operand]) -> ir::Block {
        label(&mut self.r.body.function, like)
    }

    fn block_args(&mut self, operands: &[Operand]) -> Vec<BlockArg> {
        let values = self.r.all_values(operands);
        values.into_iter().map(BlockArg::Value).collect()
    }

    fn jump(&mut self, to: ir::Block, operands: &[Operand]) {
        let args = self.block_args(operands);
        self.r.body.cursor().ins().jump(to, &args);
    }

    fn branch(&mut self, condition: Operand, [then, otherwise]: [(ir::Block, &[BlockArg]); 2]) {
        let condition = self.r.value(condition, 0);
        let mut at = self.r.body.cursor();
        at.ins()
            .brif(condition, then.0, then.1, otherwise.0, otherwise.1);
    }

    fn insts(&mut self, block: &Block) {
        block.insts.iter().for_each(|inst| self.inst(inst));
    }

    fn inst(&mut self, Inst { results, op, args }: &Inst) {
        let r = &mut self.r;
        match op {
            Op::Pure(op) => vectors::pure(r, self.features, *op, args, results[0]),
            Op::Load(access) => vectors::load(r, *access, args[0], results[0]),
            Op::Store(access) => vectors::store(r, *access, args[0], args[1]),
            Op::AddTo => vectors::add_to(r, self.features, args[0], &args[1..]),
            Op::Divide | Op::Remainder => r.define(results[0], |r, _| {
                let [a, b] = [0, 1].map(|k| r.value(args[k], 0));
                match op {
                    Op::Divide => r.body.cursor().ins().sdiv(a, b),
                    _ => r.body.cursor().ins().srem(a, b),
                }
            }),
            Op::SlotAddress(slot) => r.define(results[0], |r, _| {
                r.body
                    .cursor()
                    .ins()
                    .stack_addr(types::I64, self.slots[slot.0], 0)
            }),
            Op::Address(symbol) => {
                let address = self.calls.address(r, symbol);
                r.assign(results, [address]);
            }
            Op::Call(callee) => self.calls.call(r, callee, args, results),
            Op::Gather | Op::CallAddress => unreachable!("it is not portable"),
            Op::If { sides, is_cold } => self.choose(args[0], sides, *is_cold, results),
            Op::Loop(body, pressure) => self.repeat(args, body, *pressure, results),
            Op::Fail(is) => self.fail(args[0], *is, &args[1..]),
        }
    }

    fn choose(
        &mut self,
        condition: Operand,
        sides: &[Block; 2],
        is_cold: bool,
        results: &[Operand],
    ) {
        let (done, was_cold) = (self.label(results), self.r.body.is_cold());
        let targets = sides.each_ref().map(|side| match side.insts.is_empty() {
            true => (done, self.block_args(&side.results)),
            false => (self.label(&[]), Vec::new()),
        });
        self.branch(
            condition,
            targets.each_ref().map(|(to, args)| (*to, &args[..])),
        );
        for ((side, (start, _)), is_cold) in sides.iter().zip(targets).zip([false, is_cold]) {
            if start != done {
                self.r.body.enter(start, was_cold || is_cold);
                self.r.body.open_scope(None);
                self.insts(side);
                self.jump(done, &side.results);
                self.r.body.close_scope();
            }
        }
        let parts = self.r.body.enter(done, was_cold);
        self.r.assign(results, parts);
    }

    fn repeat(&mut self, first: &[Operand], body: &Block, pressure: Pressure, results: &[Operand]) {
        let (head, exit) = (self.label(first), self.label(first));
        let is_cold = self.r.body.is_cold();
        let mut args = Vec::new();
        for &operand in first {
            for k in 0..part_count(operand) {
                let part = self.r.part(operand, k);
                let part = self.apart(part, pressure);
                args.push(BlockArg::Value(self.r.body.value(part)));
            }
        }
        self.r.body.cursor().ins().jump(head, &args);
        self.r.body.open_scope(Some(pressure));
        let params = self.r.body.enter(head, is_cold);
        self.r.assign(&body.params, params);
        self.insts(body);
        let next = self.block_args(&body.results[1..]);
        self.branch(body.results[0], [(head, &next), (exit, &next)]);
        self.r.body.close_scope();
        let last = self.r.body.enter(exit, is_cold).into_iter();
        let last: Vec<Part> = last.map(|part| self.apart(part, pressure)).collect();
        self.r.assign(results, last);
    }

    /// Copies the state of a tight loop, on the way in and out. The register allocator would
    /// otherwise treat it as one with what lives across calls, and spill it.
    fn apart(&mut self, part: Part, pressure: Pressure) -> Part {
        if pressure != Pressure::Tight || matches!(part, Part::Constant(..)) {
            return part;
        }
        let value = self.r.body.value(part);
        let copy = self.r.body.cursor().ins().bor(value, value);
        self.r.body.define(copy)
    }

    fn fail(&mut self, condition: Operand, is: bool, report: &[Operand]) {
        let (passed, failed, was_cold) = (self.label(&[]), self.label(&[]), self.r.body.is_cold());
        let targets = if is {
            [failed, passed]
        } else {
            [passed, failed]
        };
        self.branch(condition, targets.map(|to| (to, &[][..])));
        self.r.body.enter(failed, true);
        self.jump(
            if report.len() == 1 {
                self.reported
            } else {
                self.failed
            },
            report,
        );
        self.r.body.enter(passed, was_cold);
    }

    fn finish(mut self, report: Operand) -> ir::Function {
        let success = self.r.value(Operand::int(0), 0);
        self.r.body.cursor().ins().return_(&[success]);
        let failure = self.r.body.enter(self.failed, true);
        let [status, a, b] = [0, 1, 2].map(|k| self.r.body.value(failure[k]));
        self.r.store(report, a);
        self.r.store(report.plus(8), b);
        (self.r.body.cursor().ins()).jump(self.reported, &[BlockArg::Value(status)]);
        let status = self.r.body.enter(self.reported, true)[0];
        let status = self.r.body.value(status);
        self.r.body.cursor().ins().return_(&[status]);
        self.r.body.function
    }
}
