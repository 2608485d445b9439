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

/// Lends the buffers in which the leaves from `first` on could be built.
pub fn lend<'o>(
    ty: &Ty,
    value: &'o mut Value,
    mut first: usize,
    buffers: &mut OutputBuffers<'o, '_>,
) {
    if let Ty::Tuple(types) = ty {
        if let Value::Tuple(parts) = value
            && parts.len() == types.len()
        {
            for (ty, part) in types.iter().zip(parts) {
                lend(ty, part, first, buffers);
                first += ty.width();
            }
        }
    } else if ty.element().as_scalar().is_some()
        && let Some(array) = own_array(value)
    {
        call::lend(array, first, buffers);
    }
}

/// Gives the reader of the next value.
pub fn read<'r>(ty: &Ty, value: &mut Value, mut from: Reader<'r>) -> Result<Reader<'r>> {
    match (ty, value) {
        (Ty::Scalar(_), value) => *value = leaves::scalar_value(call::read_scalar(from.leaf()?)?),
        (Ty::Tuple(types), Value::Tuple(parts)) if parts.len() == types.len() => {
            from = from.skip(ty.own_leaves());
            for (ty, part) in types.iter().zip(parts) {
                from = read(ty, part, from)?;
            }
            return Ok(from);
        }
        (Ty::Tuple(types), value) => {
            *value = Value::Tuple(types.iter().map(|_| Value::Bool(false)).collect());
            return read(ty, value, from);
        }
        (Ty::Array(element, _), value) if element.as_scalar().is_some() => match own_array(value) {
            Some(array) => call::read_over(from.leaf()?, array)?,
            None => *value = Array(Storage::Scalars(call::read_array(from.leaf()?)?)).into(),
        },
        (_, value) => {
            let data = (0..ty.width()).map(|leaf| call::read(from.skip(leaf).leaf()?));
            *value = leaves::assemble(ty, &data.collect::<Result<Vec<_>>>()?)?;
            return Ok(from.skip(ty.width()));
        }
    }
    Ok(from.skip(1))
}
