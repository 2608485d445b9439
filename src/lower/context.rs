//! The state of lowering one native function.

use std::mem::offset_of;

use cotangent_runtime::Context;

use super::buffers::Destination;
use super::facts::Facts;
use super::lanes::Lanes;
use super::ownership::Frame;
use super::value::{Array, Val, kind_of};
use crate::ir::{Failure, Position, Var, VarMap, Vars};
use crate::lir::{Builder, Function, FunctionId, Operand, outline};
use crate::schedule::{Axes, Pairs, Schedule, Uniformity};

/// What the functions of one program share.
pub struct Unit<'a> {
    pub vars: &'a Vars,
    pub schedule: &'a Schedule,
    pub failures: &'a mut Vec<(Failure, Position)>,
    pub define: &'a mut dyn FnMut(Function) -> FunctionId,
}

pub struct Lowering<'a> {
    pub lir: Builder,
    /// The address of the runtime's context.
    pub context: Operand,
    pub vars: &'a Vars,
    pub schedule: &'a Schedule,
    failures: &'a mut Vec<(Failure, Position)>,
    define: &'a mut dyn FnMut(Function) -> FunctionId,
    pub values: VarMap<Val>,
    /// What an earlier statement's call has given for a statement still to come.
    pub computed_early: VarMap<Val>,
    pub at: Position,
    /// The bytes of the frame that arrays may still take.
    pub stack_room: i64,
    /// The innermost region's arrays.
    pub frame: Frame,
    pub facts: Facts,
    pub destinations: VarMap<Destination>,
    /// Values still to be tested for NaN.
    pub guarded: Vec<Val>,
    /// Set inside a vectorised loop.
    pub lanes: Option<Lanes<'a>>,
}

impl<'a> Lowering<'a> {
    pub fn new(unit: Unit<'a>, lir: Builder, context: Operand) -> Self {
        Self {
            lir,
            context,
            vars: unit.vars,
            schedule: unit.schedule,
            failures: unit.failures,
            define: unit.define,
            values: VarMap::default(),
            computed_early: VarMap::default(),
            at: Position::default(),
            stack_room: 64 << 10,
            frame: Frame::default(),
            facts: Facts::default(),
            destinations: VarMap::default(),
            guarded: Vec::new(),
            lanes: None,
        }
    }

    /// Starts another function, which takes the context first, and gives its parameters.
    pub fn callee<const N: usize>(&mut self) -> (Lowering<'_>, [Operand; N]) {
        let unit = Unit {
            vars: self.vars,
            schedule: self.schedule,
            failures: self.failures,
            define: self.define,
        };
        let (lir, params) = Builder::new(self.schedule.isa);
        let mut callee = Lowering::new(unit, lir, params[0]);
        callee.at = self.at;
        (callee, params)
    }

    pub fn finish(self) -> FunctionId {
        let report = self.context.plus(offset_of!(Context, values) as i64);
        let rest = outline(self.lir.finish(report), self.define);
        (self.define)(rest)
    }

    /// The status that reports this failure at the current position.
    pub fn status(&mut self, failure: Failure) -> Operand {
        self.failures.push((failure, self.at));
        Operand::int(self.failures.len() as i64)
    }

    pub fn val(&self, var: Var) -> Val {
        match self.vars.literal(var) {
            Some(literal) => {
                Val::Uniform(Operand::constant(kind_of(literal.scalar), literal.int()))
            }
            None => self.values[&var].clone(),
        }
    }

    /// A scalar that is the same in all lanes.
    pub fn scalar(&self, var: Var) -> Operand {
        self.val(var).scalar()
    }

    pub fn array(&self, var: Var) -> Array {
        let mut array = self.values[&var].array().clone();
        (array.dims.iter_mut()).for_each(|size| *size = self.facts.canonical(*size));
        array
    }

    pub fn width(&self) -> usize {
        self.lanes.as_ref().map_or(1, |lanes| lanes.width)
    }

    pub fn uniformity(&self) -> Option<&'a Uniformity> {
        Some(&self.lanes.as_ref()?.plan.uniformity)
    }

    pub fn varies(&self, var: Var) -> bool {
        self.uniformity().is_some_and(|found| found.varies(var))
    }

    pub fn uneven(&self, array: Var) -> Axes {
        self.uniformity().map_or(0, |found| found.uneven(array))
    }

    /// The mask of the lanes that took the branches around this point, unless all did.
    pub fn active(&self) -> Option<Operand> {
        self.lanes.as_ref()?.active
    }

    /// The mask of the lanes that have an iteration, unless all have.
    pub fn present(&self) -> Option<Operand> {
        Some(self.lanes.as_ref()?.tail?.present)
    }

    /// Whether some lane that has an iteration may be inactive.
    pub fn diverges(&self) -> bool {
        self.active() != self.present()
    }

    /// The accesses that are made two at a time. A narrow block of a wide loop has none.
    pub fn pairs(&self) -> Option<&'a Pairs> {
        Some(&self.lanes.as_ref()?.plan.pairs).filter(|_| self.is_wide())
    }

    /// Whether the lanes are for the x86 emitter.
    pub fn is_wide(&self) -> bool {
        self.schedule.isa.is_wide(self.width())
    }
}
