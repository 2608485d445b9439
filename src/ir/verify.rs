//! Checks a program's scopes and types, and that it uses only the operations of its stage.

use cranelift_entity::SecondaryMap;

use super::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    /// As built, or with some derivatives still to take.
    Source,
    /// No derivatives are left to take, but linear values are still monoid operations.
    Differentiated,
    /// Only what a back end must know.
    Core,
}

pub fn verify(program: &Program, stage: Stage) -> Result<(), String> {
    let mut verifier = Verifier {
        vars: &program.vars,
        stage,
        states: SecondaryMap::with_capacity(program.vars.count()),
    };
    verifier.region(&program.body, &[])
}

struct Verifier<'a> {
    vars: &'a Vars,
    stage: Stage,
    states: SecondaryMap<Var, State>,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum State {
    #[default]
    Undefined,
    Visible,
    OutOfScope,
}

fn require(holds: bool, problem: &str) -> Result<(), String> {
    holds.then_some(()).ok_or_else(|| problem.to_string())
}

impl Verifier<'_> {
    fn define(&mut self, var: Var) -> Result<(), String> {
        let before = std::mem::replace(&mut self.states[var], State::Visible);
        match before == State::Undefined && self.vars.literal(var).is_none() {
            true => Ok(()),
            false => Err(format!("{var} is defined twice")),
        }
    }

    fn read(&self, var: Var) -> Result<(), String> {
        if self.states[var] == State::Visible || self.vars.literal(var).is_some() {
            return Ok(());
        }
        Err(format!("{var} is out of scope"))
    }

    fn types(&self, list: &[Var]) -> Vec<Type> {
        list.iter().map(|&var| self.vars.ty(var).clone()).collect()
    }

    fn float_types(&self, list: &[Var]) -> Vec<Type> {
        let types = self.types(list).into_iter();
        types.filter(Type::holds_floats).collect()
    }

    fn region(&mut self, region: &Region, carried: &[Var]) -> Result<(), String> {
        let mut locals = [&region.params, carried].concat();
        locals.iter().try_for_each(|&var| self.define(var))?;
        let mut open = VarSet::default();
        for stmt in &region.stmts {
            let checked = self.stmt(stmt, &mut open);
            let heading = || print::heading(self.vars, &stmt.op);
            checked.map_err(|problem| format!("{problem}\n  in {}", heading()))?;
            locals.extend(&stmt.results);
        }
        for &result in &region.results {
            self.read(result)?;
            require(
                !self.vars.ty(result).is_accumulator(),
                "an accumulator escapes",
            )?;
        }
        for var in locals {
            self.states[var] = State::OutOfScope;
        }
        Ok(())
    }

    fn stmt(&mut self, stmt: &Stmt, open: &mut VarSet) -> Result<(), String> {
        let mut operands = VarList::new();
        stmt.op.operands(|&var| operands.push(var));
        operands.into_iter().try_for_each(|var| self.read(var))?;
        let carried = stmt.as_loop().into_iter().flat_map(Loop::carried);
        let carried: Vec<Var> = carried.map(|(param, ..)| param).collect();
        for region in stmt.op.regions() {
            self.region(region, &carried)?;
        }
        let last_stage = match &stmt.op {
            Op::Derive(_) => Stage::Source,
            Op::External(call) if call.operation.is_attachment() => Stage::Source,
            Op::External(call) if !call.functions.is_empty() => Stage::Differentiated,
            Op::Custom(_) | Op::Recompute(_) | Op::Prim(Prim::StopGradient, _) => {
                Stage::Differentiated
            }
            Op::Prim(prim, _) if prim.is_monoid() => Stage::Differentiated,
            _ => Stage::Core,
        };
        require(self.stage <= last_stage, "an operation of an earlier stage")?;
        require(self.fits(&stmt.op), "operands and regions do not fit")?;
        let types = stmt
            .op
            .result_types(self.vars)
            .ok_or("ill-typed operands")?;
        let declared = stmt.results.iter().map(|&var| self.vars.ty(var));
        require(types.iter().eq(declared), "ill-typed results")?;
        match stmt.prim() {
            Some((Prim::Open, _)) => _ = open.insert(stmt.results[0]),
            Some((Prim::Close, &[total])) => {
                require(open.remove(&total), "not opened in this region")?;
                self.states[total] = State::OutOfScope;
            }
            _ => {}
        }
        stmt.results.iter().try_for_each(|&var| self.define(var))
    }

    fn fits(&self, op: &Op) -> bool {
        let same = |a: &[Var], b: &[Var]| self.types(a) == self.types(b);
        match op {
            Op::Prim(..) | Op::Recompute(_) => true,
            Op::If(condition, branches) => {
                *self.vars.ty(*condition) == Type::BOOL
                    && same(&branches[0].results, &branches[1].results)
            }
            Op::Loop(looped) => self.loop_fits(looped),
            Op::Custom(custom) => {
                let (values, tape) = custom.forward.results.split_at(custom.value_count);
                let given = [self.types(tape), self.float_types(values)].concat();
                same(&custom.args, &custom.forward.params)
                    && given == self.types(&custom.backward.params)
                    && self.float_types(&custom.args) == self.types(&custom.backward.results)
            }
            Op::External(call) => {
                let args = self.types(&call.args);
                let is_flat = |ty: &Type| {
                    !ty.is_accumulator() && [Type::F64, Type::I64].contains(ty.element())
                };
                let mut sizes = call.results.iter().flat_map(|(_, dims)| dims);
                args.iter().all(is_flat)
                    && call.result_types().all(|ty| is_flat(&ty))
                    && sizes.all(|&size| *self.vars.ty(size) == Type::I64)
                    && (call.functions.iter()).all(|f| args.starts_with(&self.types(&f.params)))
            }
            Op::Derive(derive) => {
                let seeded = self.float_types(match derive.mode {
                    Mode::Forward => &derive.function.params,
                    Mode::Reverse => &derive.function.results,
                });
                same(&derive.at, &derive.function.params)
                    && self.float_types(&derive.at).len() == derive.at.len()
                    && seeded
                        .iter()
                        .map(|ty| derive.linear_type(ty))
                        .eq(self.types(&derive.seeds))
            }
        }
    }

    fn loop_fits(&self, looped: &Loop) -> bool {
        let ty = |var| self.vars.ty(var);
        let iterations = match looped.iterations {
            Iterations::Count(count) => *ty(count) == Type::I64,
            Iterations::While(test) => {
                *ty(test) == Type::BOOL && looped.carried().any(|c| c.0 == test)
            }
        };
        let yield_fits = |(output, &value): (&Output, &Var)| {
            let number = [Type::F64, Type::I64].contains(ty(value));
            match output {
                Output::Carry { param, init, .. } => [ty(*param), ty(*init)] == [ty(value); 2],
                Output::Sum(init) => number && ty(*init) == ty(value),
                Output::Max => *ty(value) == Type::F64,
                Output::ArgMax | Output::ArgMin => number,
                Output::Collect => true,
                Output::Stack(dims) => !dims.is_empty() && dims.len() == ty(value).rank(),
            }
        };
        iterations
            && self.types(&looped.body.params) == [Type::I64]
            && looped.outputs.len() == looped.body.results.len()
            && (looped.outputs.iter().zip(&looped.body.results)).all(yield_fits)
    }
}
