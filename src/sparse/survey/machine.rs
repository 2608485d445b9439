//! The variables of a survey, and the running of regions and scalar operations.

use std::sync::atomic::Ordering;

use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::value::{Graph, NONE, Value};
use super::{arrays, cells, loops, scalars, totals};
use crate::interp::Limits;
use crate::ir::*;

pub struct Machine<'a> {
    pub vars: &'a Vars,
    pub graph: &'a mut dyn Graph,
    pub vague: Option<Position>,
    limits: &'a Limits,
    values: Vec<Value>,
    tables: FxHashMap<Table, Value>,
    at: Position,
}

impl<'a> Machine<'a> {
    pub fn new(vars: &'a Vars, graph: &'a mut dyn Graph, limits: &'a Limits) -> Self {
        let initial = |k| vars.literal(Var::new(k)).map_or(Value::ANY, Value::Known);
        Self {
            vars,
            graph,
            vague: None,
            limits,
            values: (0..vars.count()).map(initial).collect(),
            tables: FxHashMap::default(),
            at: Position::default(),
        }
    }

    #[inline]
    pub fn get(&self, var: Var) -> &Value {
        &self.values[var.index()]
    }

    pub fn get_all(&self, vars: &[Var]) -> SmallVec<[Value; 4]> {
        vars.iter().map(|&var| self.get(var).clone()).collect()
    }

    #[inline]
    pub fn set(&mut self, var: Var, value: Value) {
        self.values[var.index()] = value;
    }

    /// Notes that floats have decided where this value came from or goes.
    pub fn note_vague(&mut self, value: &Value) {
        if value.node() != NONE {
            self.vague.get_or_insert(self.at);
        }
    }

    /// Fails if the run is interrupted, or has passed its memory.
    pub fn proceed(&self) -> Result<(), Fault> {
        if self.limits.interrupted.load(Ordering::Relaxed) {
            return Err(self.fault(Failure::Interrupted, [0, 0]));
        }
        self.afford(0)
    }

    /// An empty list with room for so many items.
    pub fn room<T>(&self, count: usize) -> Result<Vec<T>, Fault> {
        let mut list = Vec::new();
        self.afford(count.saturating_mul(size_of::<T>()))?;
        match list.try_reserve_exact(count) {
            Ok(()) => Ok(list),
            Err(_) => Err(self.fault(Failure::Memory, [0, 0])),
        }
    }

    fn afford(&self, more: usize) -> Result<(), Fault> {
        let held = self.graph.bytes().saturating_add(cells::held_bytes());
        match held.saturating_add(more) < self.limits.memory {
            true => Ok(()),
            false => Err(self.fault(Failure::Memory, [0, 0])),
        }
    }

    fn fault(&self, failure: Failure, values: [i64; 2]) -> Fault {
        let at = self.at;
        Fault {
            failure,
            values,
            at,
        }
    }

    /// Runs a region's statements, and gives the first of its own checks that must fail.
    pub fn run(&mut self, region: &Region) -> Result<Option<Fault>, Fault> {
        let (outer, mut failed) = (self.at, None);
        // The indices that a check has bounded, and what they were.
        let mut narrowed = Vec::new();
        for stmt in &region.stmts {
            // The code that reads the direction has no line of the user's.
            if stmt.at.location != 0 {
                self.at = stmt.at;
            }
            match &stmt.op {
                Op::Prim(Prim::Check(failure), args) => {
                    match [0, 1].map(|k| self.get(args[k]).int()) {
                        [Some(a), Some(b)]
                            if !failure.test().passes(a, b) && *failure != Failure::Fallback =>
                        {
                            failed.get_or_insert(self.fault(failure.clone(), [a, b]));
                        }
                        [None, Some(size @ 1..)] if failure.test() == Test::Within => {
                            let within = self.get(args[0]).within(size);
                            narrowed.push((
                                args[0],
                                std::mem::replace(&mut self.values[args[0].index()], within),
                            ));
                        }
                        _ => {}
                    }
                }
                Op::Prim(Prim::Accumulate, args) => totals::accumulate(self, args),
                Op::Prim(prim, args) => {
                    let value = self.prim(prim, args)?;
                    self.set(stmt.results[0], value);
                }
                Op::If(condition, sides) => self.branch(*condition, sides, &stmt.results)?,
                Op::Loop(looped) => loops::repeat(self, looped, &stmt.results)?,
                Op::External(call) => self.external(call, &stmt.results),
                Op::Recompute(_) | Op::Custom(_) | Op::Derive(_) => {
                    unreachable!("a core program has no such operation")
                }
            }
        }
        for (index, before) in narrowed.into_iter().rev() {
            self.set(index, before);
        }
        self.at = outer;
        Ok(failed)
    }

    fn branch(&mut self, test: Var, sides: &[Region; 2], results: &[Var]) -> Result<(), Fault> {
        if let Some(holds) = self.get(test).int() {
            let side = &sides[usize::from(holds == 0)];
            self.run(side)?;
            for (&result, &var) in results.iter().zip(&side.results) {
                self.set(result, self.get(var).clone());
            }
            return Ok(());
        }
        results.iter().for_each(|&v| self.set(v, Value::Nothing));
        for side in sides {
            // A side that must fail gives only placeholders.
            if self.run(side)?.is_none() {
                for (&result, &var) in results.iter().zip(&side.results) {
                    let (first, second) = (&self.values[result.index()], &self.values[var.index()]);
                    self.values[result.index()] = first.join(second, self.graph);
                }
            }
        }
        Ok(())
    }

    /// Every float of the results may depend on every float of the arguments.
    fn external(&mut self, call: &External, results: &[Var]) {
        let mut all = NONE;
        for mut value in self.get_all(&call.args) {
            if matches!(value, Value::Array(_) | Value::Blur(_)) {
                value = value.any_element(self.graph);
            }
            all = self.graph.sum(all, value.node());
        }
        for (&result, (scalar, dims)) in results.iter().zip(&call.results) {
            let mut value = Value::Unknown(if scalar.is_float() { all } else { NONE });
            if !dims.is_empty() {
                let sizes = dims.iter().map(|&size| self.get(size).size());
                value = Value::blur(sizes.collect(), value);
            }
            self.set(result, value);
        }
    }

    #[inline]
    fn prim(&mut self, prim: &Prim, args: &[Var]) -> Result<Value, Fault> {
        Ok(match prim {
            Prim::Table(table) => {
                let import = || Value::import(&Datum::Array(table.1.clone()), true);
                let entry = self.tables.entry(table.clone());
                entry.or_insert_with(import).clone()
            }
            Prim::Empty(ty) => Value::array(Vec::new(), &vec![0; ty.rank()]),
            Prim::Pack => Value::array(self.get_all(args).into_vec(), &[args.len()]),
            Prim::Fill => arrays::fill(self, args)?,
            Prim::Dim(axis) => {
                let size = self.get(args[0]).sizes(axis + 1)[*axis];
                size.map_or(Value::ANY, |size| Value::Known((size as i64).into()))
            }
            Prim::Index => arrays::index(self, args),
            Prim::Slice => arrays::slice(self, args),
            Prim::Reshape => arrays::reshape(self, args),
            Prim::Update => arrays::update(self, args),
            Prim::Open => totals::open(self, args[0])?,
            Prim::Close => totals::close(self, args[0]),
            Prim::Select => {
                let [a, b] = [1, 2].map(|k| &self.values[args[k].index()]);
                match self.get(args[0]).int() {
                    Some(0) => b.clone(),
                    Some(_) => a.clone(),
                    None => a.join(b, self.graph),
                }
            }
            Prim::Call(function) if function.family == Family::MulAdd => {
                let [factor, x, rest] = [0, 1, 2].map(|k| &self.values[args[k].index()]);
                Value::Unknown(self.graph.multiply_add(factor, x.node(), rest.node()))
            }
            _ => match *args {
                [a] => self.scalar(prim, [a]),
                [a, b] => self.scalar(prim, [a, b]),
                [a, b, c] => self.scalar(prim, [a, b, c]),
                _ => unreachable!("a core operation on scalars has operands"),
            },
        })
    }

    #[inline]
    fn scalar<const N: usize>(&mut self, prim: &Prim, args: [Var; N]) -> Value {
        let is_integer = self.vars.ty(args[0]).is(Scalar::I64);
        let args = args.map(|arg| &self.values[arg.index()]);
        scalars::apply(prim, &args, is_integer, self.graph)
    }
}
