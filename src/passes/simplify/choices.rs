//! Follows integers that are one of a few constants, as a pivot's row is. A read or write of a
//! small array at such an index becomes selects, so the array stays in registers.
//!
//! ```text
//! p = select c, 0, 1;  x = [a, b, d][p + 1]    =>    x = select c, b, d
//! ```

use smallvec::{SmallVec, smallvec};

use super::Simplifier;
use crate::analysis::plus_constant;
use crate::interp;
use crate::ir::*;

const MOST_VALUES: usize = 8;
/// The most places that a read or write may choose among.
const MOST_PLACES: usize = 16;
/// The most elements of an array in memory that a write takes apart.
const MOST_LOADS: usize = 16;

/// In increasing order.
pub type Values = SmallVec<[i64; MOST_VALUES]>;

impl Simplifier<'_> {
    pub fn values(&self, var: Var) -> Option<Values> {
        match self.e.vars.int(var) {
            Some(value) => Some(smallvec![value]),
            None => self.choices.get(&var).cloned(),
        }
    }

    fn set_values(&mut self, var: Var, mut values: Values) {
        values.sort_unstable();
        values.dedup();
        if values.len() <= MOST_VALUES {
            self.choices.insert(var, values);
        }
    }

    /// Records that a variable is one or the other of two.
    pub fn note_either(&mut self, var: Var, [a, b]: [Var; 2]) {
        if let (Some(mut values), Some(more)) = (self.values(a), self.values(b)) {
            values.extend(more);
            self.set_values(var, values);
        }
    }

    pub fn note_choices(&mut self, result: Var, prim: &Prim, args: &[Var]) {
        use Binary::*;
        match (prim, args) {
            (Prim::Select, &[_, a, b]) => self.note_either(result, [a, b]),
            (Prim::Binary(Add | Sub | Mul | Min | Max), &[a, b])
                if let (Some(left), Some(right)) = (self.values(a), self.values(b)) =>
            {
                let pairs = (left.iter()).flat_map(|&a| right.iter().map(move |&b| [a, b]));
                let results = pairs.filter_map(|pair| interp::scalar(prim, &pair.map(Into::into)));
                self.set_values(result, results.map(Literal::int).collect());
            }
            _ => {}
        }
    }

    /// Whether an integer has this value, in terms of the conditions that chose it.
    pub fn fold_equal(&mut self, var: Var, value: i64) -> Option<Var> {
        let may_be = |var| self.values(var).is_none_or(|all| all.contains(&value));
        if !may_be(var) {
            return Some(self.e.constant(false));
        }
        let (prim, args) = self.definition(var)?;
        if let Some((base, offset)) = plus_constant(prim, args, &self.e.vars) {
            return Some(self.equals(base, value.wrapping_sub(offset)));
        }
        // Only one side is followed, and only to fewer values, so that a long chain costs no more.
        let is_fewer = |side| self.values(side) != self.values(var);
        match (prim, args) {
            (Prim::Select, &[condition, a, b])
                if !(may_be(a) && may_be(b)) && is_fewer(a) && is_fewer(b) =>
            {
                let [a, b] = [a, b].map(|side| self.equals(side, value));
                Some(self.prim(Prim::Select, &[condition, a, b]))
            }
            _ => None,
        }
    }

    fn equals(&mut self, var: Var, value: i64) -> Var {
        let value = self.e.constant(value);
        self.binary(Binary::Eq, var, value)
    }

    /// The parts of an array that these indices may name, each as its row-major number and the
    /// condition that they do. `None` unless they are few and in bounds.
    fn places(&mut self, array: Var, indices: &[Var]) -> Option<Vec<(usize, Var)>> {
        let sizes = self.constant_dims(&self.dims(array))?;
        let values = indices.iter().map(|&index| self.values(index));
        let values: Vec<Values> = values.collect::<Option<_>>()?;
        let count = (values.iter()).try_fold(1, |all: usize, some| all.checked_mul(some.len()))?;
        if count > MOST_PLACES || !self.is_in_bounds(array, indices) {
            return None;
        }
        let mut places = vec![(0, self.e.constant(true))];
        for ((&index, values), size) in indices.iter().zip(values).zip(sizes) {
            for (number, is_there) in std::mem::take(&mut places) {
                for &value in &values {
                    let is_here = self.equals(index, value);
                    let is_here = self.binary(Binary::And, is_there, is_here);
                    places.push((number * size + value as usize, is_here));
                }
            }
        }
        Some(places)
    }

    /// A scalar of an array whose elements are known.
    pub fn chosen_element(&mut self, array: Var, indices: &[Var]) -> Option<Var> {
        let ty = self.e.ty(array);
        if ty.is_nested() || ty.rank() != indices.len() {
            return None;
        }
        let places = self.places(array, indices)?;
        let mut element = self.elements[&array][places[0].0];
        for &(number, is_here) in &places[1..] {
            let other = self.elements[&array][number];
            element = self.prim(Prim::Select, &[is_here, other, element]);
        }
        Some(element)
    }

    pub fn fold_update(&mut self, array: Var, indices: &[Var], value: Var) -> Option<Var> {
        let (size, dims) = (self.constant_size(array)?, self.dims(array));
        let (known, row) = (self.elements.get(&array).cloned(), &dims[indices.len()..]);
        let is_filled = matches!(self.definition(array), Some((Prim::Fill, _)));
        let may_take_apart = match self.e.ty(array).is_nested() {
            true => {
                let is_constant = |&index: &Var| self.e.vars.int(index).is_some();
                known.is_some() && row.is_empty() && indices.iter().all(is_constant)
            }
            // Until producers are fused, `parallelise` may still look for the write.
            false => {
                known.is_some() || (self.goal.fuse_producers && (is_filled || size <= MOST_LOADS))
            }
        };
        if !may_take_apart || !(row.is_empty() || self.dims(value)[..] == *row) {
            return None;
        }
        let places = self.places(array, indices)?;
        let mut elements = known.unwrap_or_else(|| self.unpack(array, &dims));
        let written = match row {
            [] => vec![value],
            _ => self.unpack(value, row),
        };
        for (number, is_here) in places {
            for (old, &new) in elements[number * written.len()..].iter_mut().zip(&written) {
                *old = self.prim(Prim::Select, &[is_here, new, *old]);
            }
        }
        Some(self.pack(&elements, &dims))
    }
}
