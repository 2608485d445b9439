//! Writes a call's result over a value, whose tuples and arrays of scalars it reuses.

use std::sync::Arc;

use super::array::Storage;
use super::{Array, Value, leaves};
use crate::Result;
use crate::builder::Ty;
use crate::call::{self, OutputBuffers, Reader};
use crate::ir;

/// The array of scalars that this value alone holds.
#[inline]
fn own_array(value: &mut Value) -> Option<&mut ir::Array> {
    match value {
        Value::Array(Array(Storage::Scalars(array))) => Arc::get_mut(array),
        _ => None,
    }
}

/// Lends the buffers in which the leaves from `first` on could be built. Gives the leaf after them.
#[inline(always)]
pub fn lend<'o>(
    ty: &Ty,
    value: &'o mut Value,
    first: usize,
    buffers: &mut OutputBuffers<'o, '_>,
) -> usize {
    match ty {
        Ty::Scalar(_) => first + 1,
        _ => lend_parts(ty, value, first, buffers),
    }
}

fn lend_parts<'o>(
    ty: &Ty,
    value: &'o mut Value,
    first: usize,
    buffers: &mut OutputBuffers<'o, '_>,
) -> usize {
    match ty {
        Ty::Tuple(types) => {
            if let Value::Tuple(parts) = value
                && parts.len() == types.len()
            {
                let mut next = first + ty.own_leaves();
                for (ty, part) in types.iter().zip(parts) {
                    next = lend(ty, part, next, buffers);
                }
                return next;
            }
        }
        Ty::Array(element, _) if element.as_scalar().is_some() => {
            if let Some(array) = own_array(value) {
                call::lend(array, first, buffers);
            }
            return first + 1;
        }
        _ => {}
    }
    first + ty.width()
}

/// Reads the leaves from `first` on, and gives the leaf after them. A copy of the reader or of a
/// value would wait for the stores that made it, so a float is written in place.
#[inline(always)]
pub fn read(ty: &Ty, value: &mut Value, from: &Reader, first: usize) -> Result<usize> {
    if let (Ty::Scalar(ir::Scalar::F64), Value::F64(x)) = (ty, &mut *value) {
        *x = call::read_scalar(from.skip(first).leaf()?)?.float();
        return Ok(first + 1);
    }
    read_parts(ty, value, from, first)
}

fn read_parts(ty: &Ty, value: &mut Value, from: &Reader, first: usize) -> Result<usize> {
    let leaf = |k: usize| from.skip(first + k).leaf();
    match (ty, value) {
        (Ty::Scalar(_), value) => *value = leaves::scalar_value(call::read_scalar(leaf(0)?)?),
        (Ty::Tuple(types), Value::Tuple(parts)) if parts.len() == types.len() => {
            let mut next = first + ty.own_leaves();
            for (ty, part) in types.iter().zip(parts) {
                next = read(ty, part, from, next)?;
            }
            return Ok(next);
        }
        (Ty::Tuple(types), value) => {
            *value = Value::Tuple(types.iter().map(|_| Value::Bool(false)).collect());
            return read_parts(ty, value, from, first);
        }
        // Claiming the array again would take an atomic instruction.
        (Ty::Array(..), Value::Array(Array(Storage::Scalars(array))))
            if ty.element().as_scalar().is_some() && call::is_delivered(leaf(0)?, array) => {}
        (Ty::Array(element, _), value) if element.as_scalar().is_some() => match own_array(value) {
            Some(array) => call::read_over(leaf(0)?, array)?,
            None => *value = Array(Storage::Scalars(call::read_array(leaf(0)?)?)).into(),
        },
        (_, value) => {
            let data = (0..ty.width()).map(|k| call::read(leaf(k)?));
            *value = leaves::assemble(ty, &data.collect::<Result<Vec<_>>>()?)?;
            return Ok(first + ty.width());
        }
    }
    Ok(first + 1)
}
