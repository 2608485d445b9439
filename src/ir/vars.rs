//! Variables and their side tables.

use cranelift_entity::{PrimaryMap, entity_impl};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::{Literal, Scalar, Type};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Var(u32);
entity_impl!(Var, "v");

pub type VarList = SmallVec<[Var; 4]>;
pub type VarMap<T> = FxHashMap<Var, T>;
pub type VarSet = FxHashSet<Var>;

#[derive(Clone, Default)]
pub struct Vars {
    entries: PrimaryMap<Var, (Type, Option<Literal>)>,
    literals: FxHashMap<Literal, Var>,
}

impl Vars {
    pub fn fresh(&mut self, ty: Type) -> Var {
        self.entries.push((ty, None))
    }

    pub fn fresh_like(&mut self, var: Var) -> Var {
        self.fresh(self.ty(var).clone())
    }

    /// The one variable that stands for this value.
    pub fn constant(&mut self, value: impl Into<Literal>) -> Var {
        let value = value.into();
        let entry = self.literals.entry(value);
        *entry.or_insert_with(|| self.entries.push((Type::Scalar(value.scalar), Some(value))))
    }

    pub fn ty(&self, var: Var) -> &Type {
        &self.entries[var].0
    }

    pub fn literal(&self, var: Var) -> Option<Literal> {
        self.entries[var].1
    }

    pub fn int(&self, var: Var) -> Option<i64> {
        let literal = self.literal(var)?;
        (literal.scalar == Scalar::I64).then(|| literal.int())
    }

    pub fn float(&self, var: Var) -> Option<f64> {
        let literal = self.literal(var)?;
        (literal.scalar == Scalar::F64).then(|| literal.float())
    }

    pub fn count(&self) -> usize {
        self.entries.len()
    }
}
