//! Between the IR's data and the interpreter's values.

use std::rc::Rc;
use std::sync::Arc;

use super::Fallible;
use super::array::{Array, Buffer, Cells, Number, Value, element_count};
use super::memory::{Lease, Memory};
use super::provenance::Mark;
use crate::ir::{self, Datum, Elements, Literal, Scalar, Type};

/// Arguments and constants count against no limit, and cost no steps.
pub fn import<M: Mark>(datum: &Datum, ty: &Type) -> Fallible<Value<M>> {
    import_into(&Memory::new(usize::MAX), datum, ty)
}

fn import_into<M: Mark>(memory: &Rc<Memory>, datum: &Datum, ty: &Type) -> Fallible<Value<M>> {
    let array = match datum {
        Datum::Scalar(literal) => return Ok(Value::Number(Number::new(*literal))),
        Datum::Array(array) => array,
    };
    let count = element_count(&array.shape);
    let mut buffer = Buffer::new(memory, ty.element(), count)?;
    match (&mut buffer.cells, &array.elements) {
        (Cells::Numbers(_, words), Elements::F64(floats)) => {
            words.extend(floats.iter().map(|x| (x.to_bits(), M::default())));
        }
        (_, elements) => {
            for offset in 0..count {
                let element = import_into(memory, &elements.get(offset), ty.element())?;
                buffer.push(&element, 1)?;
            }
        }
    }
    Ok(Value::Array(buffer.finish(array.shape[..].into())))
}

/// The copies have a limit of their own, since rows that share a buffer no longer do afterwards.
pub fn export(values: &[Value<()>], limit: usize) -> Fallible<Vec<Datum>> {
    let mut lease = Lease::new(&Memory::new(limit), 0);
    let datum = |value: &Value<()>| match value {
        Value::Number(number) => Ok(Datum::Scalar(number.value)),
        _ => export_array(&mut lease, value.array()).map(Datum::Array),
    };
    values.iter().map(datum).collect()
}

fn export_array(lease: &mut Lease, array: &Array<()>) -> Fallible<Arc<ir::Array>> {
    let elements = match array.cells() {
        &Cells::Numbers(scalar, ref words) => {
            let words = words[array.range()].iter();
            let all = words.map(|&(bits, ())| Literal { scalar, bits });
            match scalar {
                Scalar::F64 => Elements::F64(gather(lease, all.map(Literal::float))?),
                Scalar::F32 => Elements::F32(gather(lease, all.map(|x| x.float() as f32))?),
                Scalar::I64 => Elements::I64(gather(lease, all.map(Literal::int))?),
                Scalar::I32 => Elements::I32(gather(lease, all.map(|x| x.int() as i32))?),
                Scalar::Bool => Elements::Bool(gather(lease, all.map(Literal::is_true))?),
            }
        }
        Cells::Arrays(rows) => {
            let mut copies = Vec::new();
            lease.reserve(&mut copies, array.range().len())?;
            for row in &rows[array.range()] {
                copies.push(export_array(lease, row)?);
            }
            Elements::Arrays(copies)
        }
    };
    let shape = array.window.shape.to_vec();
    Ok(Arc::new(ir::Array { shape, elements }))
}

fn gather<T>(lease: &mut Lease, items: impl ExactSizeIterator<Item = T>) -> Fallible<Vec<T>> {
    let mut gathered = Vec::new();
    lease.reserve(&mut gathered, items.len())?;
    gathered.extend(items);
    Ok(gathered)
}
