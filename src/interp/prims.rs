//! Runs the operations that have no regions.

use smallvec::{SmallVec, smallvec};

use super::accumulator::Accumulator;
use super::array::{Buffer, Number, Value, Window, element_count};
use super::liveness::Step;
use super::machine::Machine;
use super::provenance::Mark;
use super::{Fallible, check, convert, scalar, stop};
use crate::ir::{Binary, Datum, Failure, Prim, Type, Var};

impl<M: Mark> Machine<'_, M> {
    pub fn prim(&mut self, prim: &Prim, args: &[Var], step: &Step) -> Fallible<()> {
        let result_type = || self.vars.ty(step.stmt.results[0]);
        let value = match (prim, args) {
            (Prim::Check(failure), &[a, b]) => return check(failure, self.int(a), self.int(b)),
            (Prim::Table(table), _) => {
                if !self.tables.contains_key(table) {
                    let value = convert::import(&Datum::Array(table.1.clone()), result_type())?;
                    self.tables.insert(table.clone(), value);
                }
                self.tables[table].clone()
            }
            (Prim::Empty(ty), _) => {
                let buffer = Buffer::new(&self.memory, ty.element(), 0)?;
                Value::Array(buffer.finish(smallvec![0; ty.rank()]))
            }
            (Prim::Pack, _) => {
                let mut buffer = Buffer::new(&self.memory, result_type().element(), args.len())?;
                (args.iter()).try_for_each(|&arg| buffer.push(&self.read(arg), 1))?;
                Value::Array(buffer.finish(smallvec![args.len()]))
            }
            (Prim::Fill, [value, sizes @ ..]) => {
                let shape = self.shape(sizes);
                let mut buffer = Buffer::new(&self.memory, &Type::F64, 0)?;
                buffer.push(&self.read(*value), element_count(&shape))?;
                Value::Array(buffer.finish(shape))
            }
            (Prim::Dim(axis), &[array]) => {
                Value::Number(Number::new(self.peek(array).window().shape[*axis] as i64))
            }
            (Prim::Index, [array, indices @ ..]) => self.index(self.peek(*array), indices)?,
            (Prim::Slice, &[array, from, to]) => {
                let whole = self.peek(array);
                whole.view(whole.window().slice(self.int(from), self.int(to))?)
            }
            (Prim::Reshape, [array, sizes @ ..]) => {
                let whole = self.peek(*array);
                whole.view(whole.window().reshape(self.ints(sizes))?)
            }
            (Prim::Update, [array, indices @ .., value]) => {
                let (mut array, value) = (self.peek(*array).array().clone(), self.read(*value));
                let indices: SmallVec<[i64; 4]> = self.ints(indices).collect();
                self.empty(&step.consumed);
                array.update(&self.memory, &indices, value)?;
                Value::Array(array)
            }
            (Prim::Open, &[array]) => {
                let array = self.peek(array).array().clone();
                self.empty(&step.consumed);
                Value::Accumulator(Box::new(Accumulator::open(&self.memory, array)?))
            }
            (Prim::Accumulate, [total, indices @ .., value]) => {
                let total = self.peek(*total).accumulator();
                let offset = total.window.locate(self.ints(indices))?;
                let add = |old| self.combine(Binary::Add, old, self.number(*value));
                total.modify(&self.memory, offset, add)?;
                self.empty(&step.consumed);
                return Ok(());
            }
            (Prim::Close, &[total]) => Value::Array(self.peek(total).accumulator().close()),
            (_, &[a]) => Value::Number(self.compute(prim, [self.number(a)])?),
            (_, &[a, b]) => Value::Number(self.compute(prim, [self.number(a), self.number(b)])?),
            (_, &[a, b, c]) => {
                Value::Number(self.compute(prim, [a, b, c].map(|v| self.number(v)))?)
            }
            _ => Value::Number(self.compute(prim, [])?),
        };
        self.empty(&step.consumed);
        self.set(step.stmt.results[0], value);
        Ok(())
    }

    fn index(&self, whole: &Value<M>, indices: &[Var]) -> Fallible<Value<M>> {
        let offset = whole.window().locate(self.ints(indices))?;
        Ok(match (&whole.window().shape[indices.len()..], whole) {
            ([], Value::Accumulator(total)) => Value::Accumulator(Box::new(total.element(offset))),
            ([], _) => match whole.array().element(offset) {
                Value::Number(number) => Value::Number(self.stamp(number)),
                inner => inner,
            },
            (rest, _) => {
                let shape = rest.into();
                whole.view(Window { offset, shape })
            }
        })
    }

    pub fn combine(&self, op: Binary, a: Number<M>, b: Number<M>) -> Fallible<Number<M>> {
        self.compute(&Prim::Binary(op), [a, b])
    }

    #[inline]
    fn compute<const N: usize>(&self, prim: &Prim, args: [Number<M>; N]) -> Fallible<Number<M>> {
        let Some(value) = scalar(prim, &args.map(|arg| arg.value)) else {
            return Err(match prim {
                Prim::NanGuard => stop(Failure::Fallback, 0, 0),
                _ => stop(Failure::DivisionByZero, args[0].value.int(), 0),
            });
        };
        let mark = M::inherit(prim, &args, value);
        Ok(self.stamp(Number { value, mark }))
    }
}
