//! The methods that consume an iterator.

use super::Tracer;
use super::calls::Method;
use super::iterators::Iter;
use super::places::Change;
use super::types::{Data, Type};
use super::values::Val;
use crate::builder::integers::IntType;
use crate::builder::statements::Flow;
use crate::builder::{BinaryOp, Term, UnaryOp};
use crate::ir::Scalar;

impl Tracer<'_> {
    pub(super) fn consume(&self, items: &Iter, method: &Method) -> Flow<Val> {
        let (name, site) = (method.name, method.site);
        let fold = |init: Data, step: &dyn Fn(Data, Val) -> Flow<Data>| {
            let state = self.variable(site, Some(init.into()))?;
            self.each(items, &|item| {
                self.assign(&state, &step(self.read(&state)?, item)?)
            })?;
            self.read(&state)
        };
        // As `fold`, but ends once a step gives `true`.
        let search = |init: Data, step: &dyn Fn(Data, Val) -> Flow<(Data, Term)>| {
            let state = self.variable(site, Some(init.into()))?;
            self.until(items, &|item| {
                let (next, is_done) = step(self.read(&state)?, item)?;
                self.assign(&state, &next).map(|()| is_done)
            })?;
            self.read(&state)
        };
        let reduce = |combine: &dyn Fn(Data, Data) -> Flow<Data>| {
            let state = self.variable(site, Some(self.empty(method.result()).into()))?;
            self.each(items, &|item| {
                let (old, item) = (self.read(&state)?, self.load(&item)?);
                self.assign(&state, &self.some(&item))?;
                self.when(&old.term.tag(), || {
                    self.assign(&state, &self.some(&combine(old.parts().remove(0), item)?))
                })
            })?;
            self.read(&state)
        };
        let call = |f, arguments: Vec<Val>| self.stored(self.call(f, arguments)?);
        let count = |n| Type::USIZE.of(self.size(n));
        Ok(Val::Data(match (name, method.arguments, items) {
            ("sum", [], Iter::Indexed(count, item)) => {
                self.sum(method.result(), count, &|k| item(self, k))?
            }
            ("sum", [], _) => fold(self.float(method.result(), -0.0)?, &|sum, x| {
                self.binary(BinaryOp::Add, &sum, &self.load(&x)?)
            })?,
            ("product", [], _) => fold(self.float(method.result(), 1.0)?, &|product, x| {
                self.binary(BinaryOp::Mul, &product, &self.load(&x)?)
            })?,
            ("fold", [init, f], _) => fold(self.stored(init.clone())?, &|state, x| {
                call(f, vec![state.into(), x])
            })?,
            ("reduce", [f], _) => reduce(&|a, b| call(f, vec![a.into(), b.into()]))?,
            ("max", [], _) => reduce(&|a, b| self.extreme(BinaryOp::Max, &a, &b))?,
            ("min", [], _) => reduce(&|a, b| self.extreme(BinaryOp::Min, &a, &b))?,
            ("last", [], _) => reduce(&|_, b| Ok(b))?,
            ("len", [], Iter::Indexed(count, _)) => {
                Type::USIZE.of(self.integers.at_least_zero(&self.exact(count)?)?)
            }
            ("count", [], _) => fold(count(0), &|n, _| self.binary(BinaryOp::Add, &n, &count(1)))?,
            ("for_each", [f], _) => {
                self.each(items, &|item| self.call(f, vec![item]).map(drop))?;
                return Ok(self.unit());
            }
            ("collect", [], Iter::Indexed(..)) => {
                self.collect_indexed(items, &|item| self.stored(item))?
            }
            ("collect", [], _) => {
                let vector = self.variable(site, Some(self.empty(method.result()).into()))?;
                self.each(items, &|item| {
                    self.change(&vector, Change::Push, &self.stored(item)?)
                })?;
                self.as_array(&self.read(&vector)?)?
            }
            ("any", [f], _) => search(self.truth(false), &|_, x| {
                call(f, vec![x]).map(|holds| (holds.clone(), holds.term))
            })?,
            ("all", [f], _) => search(self.truth(true), &|_, x| {
                let holds = call(f, vec![x])?;
                Ok((holds.clone(), self.b.unary(UnaryOp::Not, &holds.term)?))
            })?,
            ("find", [f], _) => search(self.empty(method.result()), &|_, x| {
                let is_found = self.passes(f, &x)?;
                Ok((self.tagged(&is_found, &self.stored(x)?), is_found))
            })?,
            ("position", [f], _) => {
                let before_first = self.tagged(&self.truth(false).term, &count(usize::MAX));
                search(before_first, &|last, x| {
                    let is_found = call(f, vec![x])?.term;
                    let position = self.binary(BinaryOp::Add, &last.parts()[0], &count(1))?;
                    Ok((self.tagged(&is_found, &position), is_found))
                })?
            }
            _ => return Err(self.no_method(name)),
        }))
    }

    /// An `Option` that keeps its payload even as `None`.
    fn tagged(&self, is_some: &Term, payload: &Data) -> Data {
        let mut option = self.some(payload);
        option.term.leaves[0] = is_some.leaves[0];
        option
    }

    /// A sum in any grouping. Integers wrap, so they may be added at their widest.
    fn sum(&self, ty: &Type, count: &Term, item: &dyn Fn(&Term) -> Flow<Val>) -> Flow<Data> {
        let wide = match ty {
            Type::Int(_) => Type::Int(IntType::I64),
            _ => Type::Float(Scalar::F64),
        };
        let total = self
            .statements
            .sum(count, &self.float(&wide, -0.0)?.term, |k| {
                Ok(self
                    .cast(&self.load(&item(&self.integers.below(&k, count)?)?)?, &wide)?
                    .term)
            })?;
        self.cast(&wide.of(total), ty)
    }
}
