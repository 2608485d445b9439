//! The variables of a run, and the running of regions.

use std::rc::Rc;
use std::sync::atomic::AtomicBool;

use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;

use super::array::{Number, Shape, Value};
use super::liveness::{self, Plan, Step};
use super::memory::Memory;
use super::provenance::Mark;
use super::{Fallible, Limits, Stop, convert, stop};
use crate::ir::{Datum, Failure, Fault, Op, Position, Region, Table, Var, Vars};

pub struct Machine<'a, M> {
    pub vars: &'a Vars,
    pub memory: Rc<Memory>,
    pub interrupted: &'a AtomicBool,
    #[cfg(test)]
    pub most_steps: u64,
    /// The constants that have been imported so far.
    pub tables: FxHashMap<Table, Value<M>>,
    /// The position of the running statement.
    at: Position,
    values: Vec<Value<M>>,
}

impl<'a, M: Mark> Machine<'a, M> {
    pub fn new(vars: &'a Vars, limits: &'a Limits) -> Self {
        let initial = |index| match vars.literal(Var::new(index)) {
            Some(literal) => Value::Number(Number::new(literal)),
            None => Value::Dead,
        };
        Self {
            vars,
            memory: Memory::new(limits.memory),
            interrupted: &limits.interrupted,
            #[cfg(test)]
            most_steps: u64::MAX,
            tables: FxHashMap::default(),
            at: Position::default(),
            values: (0..vars.count()).map(initial).collect(),
        }
    }

    pub fn call(&mut self, body: &Region, args: Vec<Datum>) -> Result<Vec<Value<M>>, Fault> {
        for (&param, arg) in body.params.iter().zip(args) {
            let value = convert::import(&arg, self.vars.ty(param));
            self.set(param, value.map_err(|stop| self.locate(*stop))?);
        }
        let plan = liveness::plan(self.vars, body, &[]);
        self.run(&plan).map_err(|stop| self.locate(*stop))?;
        Ok(body.results.iter().map(|&v| self.peek(v).clone()).collect())
    }

    pub fn locate(&self, Stop(failure, values): Stop) -> Fault {
        let at = self.at;
        Fault {
            failure,
            values,
            at,
        }
    }

    /// Runs a region's statements. The caller reads the results, then empties `plan.yielded`.
    pub fn run(&mut self, plan: &Plan) -> Fallible<()> {
        let outer = self.at;
        self.empty(&plan.unread);
        for step in &plan.steps {
            self.at = step.stmt.at;
            self.memory.count_steps(1);
            self.execute(step)?;
            self.empty(&step.finished);
        }
        self.at = outer;
        Ok(())
    }

    fn execute(&mut self, step: &Step) -> Fallible<()> {
        let plan = match &step.stmt.op {
            Op::Prim(prim, args) => return self.prim(prim, args, step),
            Op::Loop(looped) => return self.repeat(looped, step),
            Op::External(call) => return self.external(call, step),
            Op::If(condition, _) => &step.plans[usize::from(self.int(*condition) == 0)],
            Op::Recompute(_) => &step.plans[0],
            Op::Custom(custom) => {
                self.assign(&custom.forward.params, &custom.args);
                &step.plans[0]
            }
            Op::Derive(_) => {
                let text = "internal error: a derivative was left for the interpreter to take";
                return Err(stop(Failure::Raised(text.into()), 0, 0));
            }
        };
        self.run(plan)?;
        self.assign(&step.stmt.results, &plan.region.results);
        self.empty(&plan.yielded);
        Ok(())
    }

    fn assign(&mut self, to: &[Var], from: &[Var]) {
        for (&to, &from) in to.iter().zip(from) {
            self.set(to, self.read(from));
        }
    }

    pub fn set(&mut self, var: Var, value: Value<M>) {
        self.values[var.index()] = value;
    }

    pub fn empty(&mut self, dead: &[Var]) {
        dead.iter().for_each(|&var| self.set(var, Value::Dead));
    }

    pub fn peek(&self, var: Var) -> &Value<M> {
        &self.values[var.index()]
    }

    /// A variable's value, for the running statement to pass on.
    pub fn read(&self, var: Var) -> Value<M> {
        match self.peek(var) {
            Value::Number(number) => Value::Number(self.stamp(*number)),
            other => other.clone(),
        }
    }

    pub fn number(&self, var: Var) -> Number<M> {
        self.stamp(self.peek(var).number())
    }

    /// An integer, or a `bool` as 0 or 1.
    pub fn int(&self, var: Var) -> i64 {
        self.peek(var).number().value.int()
    }

    pub fn ints(&self, vars: &[Var]) -> impl ExactSizeIterator<Item = i64> {
        vars.iter().map(|&var| self.int(var))
    }

    /// Sizes, of which a negative one counts as 0.
    pub fn shape(&self, sizes: &[Var]) -> Shape {
        self.ints(sizes).map(|size| size.max(0) as usize).collect()
    }

    pub fn stamp(&self, Number { value, mark }: Number<M>) -> Number<M> {
        let mark = mark.stamp(value, self.at, self.memory.steps());
        Number { value, mark }
    }
}
