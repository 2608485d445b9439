//! Bound data: values that are known while a function is built.

use std::sync::Arc;

use super::{Builder, Built, Term, Ty};
use crate::error::Result;
use crate::ir::{Array, Binary, Datum, Elements, Emitter, Prim, Table, Type, Var};

impl Builder {
    /// A constant of any type, from its leaves. Its size costs no compile time.
    pub fn known(&self, ty: &Ty, leaves: &[Datum]) -> Term {
        let types = ty.leaf_types();
        let leaves = types.iter().zip(leaves);
        Term {
            leaves: self.emit(|e| leaves.map(|(ty, leaf)| constant(e, ty, leaf)).collect()),
            ty: ty.clone(),
        }
    }
}

impl Built {
    /// The function of the parameters for which `data` has no leaves.
    pub fn bind(&self, data: &[Option<Vec<Datum>>]) -> Result<Self> {
        let (b, mut params) = (Builder::new(self.locations[0].clone()), Vec::new());
        let argument = |(ty, leaves): (&Ty, &Option<Vec<Datum>>)| match leaves {
            Some(leaves) => b.known(ty, leaves),
            None => params.push_mut(b.parameter(ty)).clone(),
        };
        let arguments: Vec<Term> = self.params.iter().zip(data).map(argument).collect();
        let result = b.call(self, &arguments)?;
        Ok(b.finish(&params, &result))
    }
}

fn constant(e: &mut Emitter, ty: &Type, leaf: &Datum) -> Var {
    match leaf {
        Datum::Scalar(literal) => e.constant(*literal),
        Datum::Array(array) => match &array.elements {
            Elements::Arrays(rows) => ragged(e, ty.element(), &array.shape, rows),
            _ => e.prim(Prim::Table(Table(ty.scalar(), array.clone())), &[]),
        },
    }
}

/// An array of arrays, as views of one vector. Fusion then reads the vector directly.
fn ragged(e: &mut Emitter, row: &Type, shape: &[usize], rows: &[Arc<Array>]) -> Var {
    let (mut joined, mut ends, mut total) = (Elements::none(row.element()), vec![0], 0);
    for row in rows {
        joined.append(&row.elements);
        total += row.elements.count();
        ends.push(total as i64);
    }
    let joined = vector(e, row.element(), joined);
    let ends = vector(e, &Type::I64, Elements::I64(ends));
    let sizes_of = |axis| {
        let sizes = rows.iter().map(|row| row.shape[axis] as i64).collect();
        vector(e, &Type::I64, Elements::I64(sizes))
    };
    let axes = if row.rank() > 1 { row.rank() } else { 0 };
    let sizes: Vec<Var> = (0..axes).map(sizes_of).collect();
    let (count, one) = (e.constant(rows.len() as i64), e.constant(1_i64));
    let list = e.build(&[count], &mut |e, at| {
        let next = e.binary(Binary::Add, at[0], one);
        let (from, to) = (e.index(ends, at), e.index(ends, &[next]));
        let elements = e.prim(Prim::Slice, &[joined, from, to]);
        let sizes: Vec<Var> = sizes.iter().map(|&sizes| e.index(sizes, at)).collect();
        shaped(e, elements, &sizes)
    });
    let sizes: Vec<Var> = shape.iter().map(|&size| e.constant(size as i64)).collect();
    shaped(e, list, &sizes)
}

fn vector(e: &mut Emitter, element: &Type, elements: Elements) -> Var {
    let shape = vec![elements.count()];
    let vector = Datum::Array(Arc::new(Array { shape, elements }));
    constant(e, &Type::array(element.clone(), 1), &vector)
}

fn shaped(e: &mut Emitter, vector: Var, sizes: &[Var]) -> Var {
    match sizes.len() {
        0 | 1 => vector,
        _ => e.prim(Prim::Reshape, &[&[vector], sizes].concat()),
    }
}
