//! Checks a function's scopes and types.

use super::print::heading;
use super::*;

const INT: (Kind, u8) = (Kind::Int, 1);
const BOOL: (Kind, u8) = (Kind::Bool, 1);

pub fn verify(function: &Function) -> Result<(), String> {
    let mut verifier = Verifier {
        isa: function.isa,
        slot_count: function.slots.len(),
        states: vec![State::Undefined; function.value_count],
    };
    verifier.block(&function.body)
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Undefined,
    Visible((Kind, u8)),
    OutOfScope,
}

struct Verifier {
    isa: Isa,
    slot_count: usize,
    states: Vec<State>,
}

fn types(operands: &[Operand]) -> Vec<(Kind, u8)> {
    operands.iter().map(|operand| operand.ty()).collect()
}

impl Verifier {
    fn state(&mut self, operand: &Operand) -> Option<&mut State> {
        self.states.get_mut(operand.value?.index())
    }

    fn define(&mut self, operand: &Operand) -> Result<(), String> {
        match self.state(operand) {
            Some(state @ State::Undefined) => *state = State::Visible(operand.ty()),
            _ => return Err(format!("{operand} is defined twice, or is no value")),
        }
        Ok(())
    }

    fn read(&mut self, operand: &Operand) -> Result<(), String> {
        let has_offset = operand.value.is_some() && operand.constant != 0;
        if !operand.lanes.is_power_of_two() || (has_offset && operand.ty() != INT) {
            return Err(format!("{operand} is malformed"));
        }
        let is_visible = self.state(operand) == Some(&mut State::Visible(operand.ty()));
        match is_visible || operand.value.is_none() {
            true => Ok(()),
            false => Err(format!("{operand} is out of scope, or has another type")),
        }
    }

    fn block(&mut self, block: &Block) -> Result<(), String> {
        block.params.iter().try_for_each(|x| self.define(x))?;
        for inst in &block.insts {
            let checked = self.inst(inst);
            checked.map_err(|problem| format!("{problem}\n  in {}", heading(inst)))?;
        }
        block.results.iter().try_for_each(|x| self.read(x))?;
        for local in (block.insts.iter().flat_map(|inst| &inst.results)).chain(&block.params) {
            *self.state(local).expect("it was defined") = State::OutOfScope;
        }
        Ok(())
    }

    fn inst(&mut self, inst: &Inst) -> Result<(), String> {
        inst.args.iter().try_for_each(|x| self.read(x))?;
        let (mut args, results) = (types(&inst.args), types(&inst.results));
        let is_wide = |lanes: u8| self.isa.is_wide(lanes.into());
        if let Some(mask) = inst.mask() {
            args.pop();
            let is_narrow = matches!(
                inst.op,
                Op::Load(Access::Narrow) | Op::Store(Access::Narrow)
            );
            let lanes = results.last().or(args.last()).map(|ty| ty.1);
            if lanes != Some(mask.lanes)
                || !is_wide(mask.lanes)
                || (is_narrow && self.isa != Isa::Avx512)
            {
                return Err("it takes no such mask".into());
            }
        }
        let fits = match (&inst.op, &args[..], &results[..]) {
            (Op::Pure(op), ..) if op.needs_avx512(&inst.args) && self.isa != Isa::Avx512 => false,
            (Op::Pure(op), _, &[result]) => op.result(&inst.args) == Some(result),
            (Op::Divide | Op::Remainder, [INT, INT], [INT]) | (Op::Address(_), [], [INT]) => true,
            (Op::SlotAddress(slot), [], [INT]) => slot.0 < self.slot_count,
            (Op::Load(access), [INT], &[ty]) | (Op::Store(access), &[INT, ty], []) => {
                ty.0 != Kind::Bool || (ty == BOOL && *access != Access::Narrow)
            }
            (Op::AddTo, [INT, (Kind::Float, _)], []) => true,
            (Op::AddTo, [INT, a @ (Kind::Float, _), b], []) => a == b,
            (Op::Call(symbol), ..) => !matches!(symbol, Symbol::Table(_) | Symbol::Kernel(_)),
            (Op::CallAddress, [INT, ..], _) => self.isa != Isa::Portable,
            (Op::Gather, &[INT, (Kind::Int, lanes)], &[(Kind::Int | Kind::Float, loaded)]) => {
                lanes == loaded && is_wide(lanes)
            }
            (Op::Fail(_), [BOOL, INT] | [BOOL, INT, INT, INT], []) => true,
            (Op::Fail(_), &[(Kind::Bool, lanes), INT, a, b], []) => {
                is_wide(lanes) && [a, b].iter().all(|&x| x == INT || x == (Kind::Int, lanes))
            }
            (Op::If { sides, .. }, [BOOL], _) => {
                sides.iter().try_for_each(|side| self.block(side))?;
                (sides.iter()).all(|side| side.params.is_empty() && types(&side.results) == results)
            }
            (Op::Loop(body, _), ..) => {
                self.block(body)?;
                let yielded = types(&body.results) == [&[BOOL], &args[..]].concat();
                yielded && types(&body.params) == args && results == args
            }
            _ => false,
        };
        if !fits {
            return Err("operands and results do not fit".into());
        }
        inst.results.iter().try_for_each(|x| self.define(x))
    }
}
