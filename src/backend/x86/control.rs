//! Walks a function: its structured control flow becomes blocks and jumps.

use iced_x86::{Code, Register};
use regalloc2::VReg;

use super::machine::{Arg, Inst, Machine, Op, Reg, Size};
use super::selector::{Innermost, Parts, Selector};
use super::{allocate, calls, flags, floats, integers, masks, memory, shuffles, singles};
use crate::lir::{self, Block, Function, Kind, Operand, Pure};

pub fn select(function: &Function, is_windows: bool) -> Machine {
    let mut s = Selector::new(function, is_windows);
    let params = &function.body.params;
    assert_eq!((params.len(), params[0]), (2, function.report));
    let parts = fresh(&mut s, params);
    let fixed = parts.iter().zip([Register::RDI, Register::RSI]);
    s.m.effect(Inst {
        fixed: fixed
            .map(|(&id, at)| allocate::defined_in(id, at))
            .collect(),
        ..Inst::new(Op::Entry, &[])
    });
    assign(&mut s, params, &parts);
    insts(&mut s, &function.body);
    (s.m).end_block(s.m.current, Inst::new(Op::Return, &[]), &[], Vec::new());
    s.m
}

/// New registers for every part of values like these.
fn fresh(s: &mut Selector, like: &[Operand]) -> Vec<VReg> {
    let mut parts = Vec::new();
    for &x in like {
        let size = s.size(x);
        parts.extend((0..s.part_count(x)).map(|_| s.m.fresh(size).id));
    }
    parts
}

fn assign(s: &mut Selector, results: &[Operand], mut parts: &[VReg]) {
    for &result in results {
        let own = parts.split_off(..s.part_count(result));
        s.assign(result, own.expect("a register for each part").into());
    }
}

/// Leaves the selector ready for the block's results.
fn insts(s: &mut Selector, block: &Block) {
    for inst in &block.insts {
        s.begin(&inst.args);
        instruction(s, inst);
    }
    s.begin(&block.results);
}

fn instruction(s: &mut Selector, inst: &lir::Inst) {
    let lir::Inst { results, op, args } = inst;
    match op {
        lir::Op::Pure(op) => pure(s, *op, args, results[0]),
        lir::Op::Divide => integers::divide(s, args, results[0], Register::RAX),
        lir::Op::Remainder => integers::divide(s, args, results[0], Register::RDX),
        lir::Op::SlotAddress(slot) => s.define(results[0], &[], |s, _| {
            s.m.op(
                Code::Lea_r64_m,
                Size::Qword,
                &[Arg::Memory(s.slots[slot.0])],
            )
        }),
        lir::Op::Load(lir::Access::Deferred) if !results[0].is_vector() => {
            s.assign(results[0], Parts::new())
        }
        lir::Op::Load(access) => memory::load(s, *access, args[0], inst.mask(), results[0]),
        lir::Op::Store(access) => memory::store(s, *access, args[0], args[1], inst.mask()),
        lir::Op::AddTo => {
            let factors = &args[1..args.len() - usize::from(inst.mask().is_some())];
            memory::add_to(s, args[0], factors, inst.mask());
        }
        lir::Op::Gather => memory::gather(s, args[0], args[1], results[0]),
        lir::Op::CallAddress => calls::call(s, args[0], &args[1..], results),
        lir::Op::If { sides, is_cold } => branch(s, args[0], sides, *is_cold, results),
        lir::Op::Loop(body, _) => repeat(s, args, body, results),
        lir::Op::Fail(is) => fail(s, args[0], *is, &args[1..]),
        lir::Op::Address(_) | lir::Op::Call(_) => unreachable!("outlining passes in the symbols"),
    }
}

fn pure(s: &mut Selector, op: Pure, args: &[Operand], result: Operand) {
    use Pure::*;
    let make = match (op, result.kind, result.is_vector()) {
        (Splat(_) | Concat | Half(_) | Extract(_) | Bitcast(_) | Sum | Dot, ..) => {
            return shuffles::pure(s, op, args, result);
        }
        (ToSingle, ..) => return s.define(result, &[], |s, k| singles::narrow(s, args[0], k)),
        (FromSingle, ..) => {
            return s.define(result, &[], |s, k| singles::widen(s, args[0], result, k));
        }
        (_, Kind::Single, _) => singles::pure,
        (Select, _, true) | (_, Kind::Bool, true) => masks::pure,
        (Compare(_) | Any, ..) => {
            return s.define(result, &[], |s, _| {
                let test = flags::of_operation(s, op, args).expect("a test");
                flags::set(s, test)
            });
        }
        (_, Kind::Float, _) => floats::pure,
        (.., true) => integers::of_vectors,
        (.., false) => integers::of_scalars,
    };
    s.define(result, args, |s, k| make(s, op, args, k));
}

fn branch(
    s: &mut Selector,
    condition: Operand,
    sides: &[Block; 2],
    is_cold: bool,
    results: &[Operand],
) {
    let test = flags::test(s, condition);
    let (before, was_cold) = (s.m.current, s.m.is_cold());
    let ends = [(&sides[0], false), (&sides[1], is_cold)].map(|(side, is_cold)| {
        let start = s.m.start_block(was_cold || is_cold);
        insts(s, side);
        (start, s.all_parts(&side.results), s.m.current)
    });
    let exit = Inst::new(Op::Branch, &[]).under(test);
    s.m.end_block(before, exit, &[ends[0].0, ends[1].0], Vec::new());
    let (done, params) = (s.m.start_block(was_cold), fresh(s, results));
    for (_, passed, end) in ends {
        s.m.end_block(end, Inst::new(Op::Jump, &[]), &[done], passed);
    }
    assign(s, results, &params);
    s.m.blocks[done].params = params;
}

fn repeat(s: &mut Selector, first: &[Operand], body: &Block, results: &[Operand]) {
    let (mut passed, preheader, is_cold) = (s.all_parts(first), s.m.current, s.m.is_cold());
    let is_innermost = !is_cold && is_light(body);
    let is_apart = is_innermost && s.has_calls;
    if is_apart {
        passed = copies(s, first, &passed);
    }
    let outer = (s.loop_start, s.innermost.take());
    s.epoch += 1;
    s.loop_start = s.epoch;
    s.innermost = is_innermost.then(|| Innermost {
        preheader,
        copies: Default::default(),
    });
    let (head, params) = (s.m.start_block(is_cold), fresh(s, first));
    assign(s, &body.params, &params);
    (s.m.blocks[head].params, s.m.blocks[head].is_aligned) = (params, is_innermost);
    insts(s, body);
    let mut next = s.all_parts(&body.results[1..]);
    let (again, end) = (flags::test(s, body.results[0]), s.m.current);
    let [latch, exit] = [(); 2].map(|()| s.m.start_block(is_cold));
    s.m.end_block(preheader, Inst::new(Op::Jump, &[]), &[head], passed);
    let branch = Inst::new(Op::Branch, &[]).under(again);
    s.m.end_block(end, branch, &[latch, exit], Vec::new());
    s.m.end_block(latch, Inst::new(Op::Jump, &[]), &[head], next.clone());
    s.epoch += 1;
    (s.loop_start, s.innermost) = outer;
    if is_apart {
        next = copies(s, results, &next);
    }
    assign(s, results, &next);
}

/// Copies a loop's state on the way in or out. The register allocator would otherwise treat it as
/// one with what lives across calls, and spill it.
fn copies(s: &mut Selector, like: &[Operand], parts: &[VReg]) -> Vec<VReg> {
    let (mut parts, mut copies) = (parts.iter(), Vec::new());
    for &x in like {
        let size = s.size(x);
        for &id in parts.by_ref().take(s.part_count(x)) {
            let original = Arg::Any(Reg { id, size });
            copies.push(s.m.give(size, Inst::new(Op::Copy, &[original])).id);
        }
    }
    copies
}

/// Whether it has no loop and no call on its usual path.
fn is_light(block: &Block) -> bool {
    block.insts.iter().all(|inst| match &inst.op {
        lir::Op::Loop(..) | lir::Op::CallAddress => false,
        lir::Op::If { sides, is_cold } => is_light(&sides[0]) && (*is_cold || is_light(&sides[1])),
        _ => true,
    })
}

fn fail(s: &mut Selector, condition: Operand, is: bool, report: &[Operand]) {
    let mut offsets = [0; 3];
    (offsets.iter_mut().zip(report)).for_each(|(offset, x)| *offset = x.constant);
    for k in 0..s.part_count(condition) {
        let bits = condition
            .is_vector()
            .then(|| masks::bits(s, condition, k, !is));
        let test = match bits {
            Some(bits) => flags::is_nonzero(bits),
            None if is => flags::test(s, condition),
            None => flags::test(s, condition).inverse(),
        };
        let arg = |&x: &Operand| match x.value {
            Some(_) => Arg::Any(s.original(x.bare(), k)),
            None => Arg::Qword(0),
        };
        let args: Vec<Arg> = report.iter().map(arg).chain(bits.map(Arg::Any)).collect();
        s.m.effect(Inst::new(Op::Fail(offsets), &args).under(test));
    }
}
