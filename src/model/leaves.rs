//! Between values and the data of their leaves, in the builder's layout.

use std::cell::LazyCell;
use std::mem::discriminant;
use std::sync::Arc;

use super::array::{Storage, Stored, volume};
use super::{Array, Value, refusal};
use crate::builder::{Annotation, Size, Ty};
use crate::ir::{self, Datum, Elements, Literal, Scalar};
use crate::syntax::Signature;
use crate::{Error, ErrorKind, Result};

pub fn scalar_value(literal: Literal) -> Value {
    match literal.scalar {
        Scalar::F64 => Value::F64(literal.float()),
        Scalar::F32 => Value::F32(literal.float() as f32),
        Scalar::I64 => Value::I64(literal.int()),
        Scalar::I32 => Value::I32(literal.int() as i32),
        Scalar::Bool => Value::Bool(literal.is_true()),
    }
}

pub fn literal(value: &Value) -> Option<Literal> {
    Some(match *value {
        Value::F64(x) => x.into(),
        Value::F32(x) => x.into(),
        Value::I64(x) => x.into(),
        Value::I32(x) => x.into(),
        Value::Bool(x) => x.into(),
        _ => return None,
    })
}

fn push(column: &mut Elements, datum: Datum) {
    match (column, datum) {
        (Elements::F64(column), Datum::Scalar(x)) => column.push(x.float()),
        (Elements::F32(column), Datum::Scalar(x)) => column.push(x.float() as f32),
        (Elements::I64(column), Datum::Scalar(x)) => column.push(x.int()),
        (Elements::I32(column), Datum::Scalar(x)) => column.push(x.int() as i32),
        (Elements::Bool(column), Datum::Scalar(x)) => column.push(x.is_true()),
        (Elements::Arrays(column), Datum::Array(row)) => column.push(row),
        _ => unreachable!("a column has its leaf's type"),
    }
}

fn placeholder(ty: ir::Type) -> Datum {
    match ty {
        ir::Type::Scalar(scalar) => Datum::Scalar(Literal::zero(scalar)),
        _ => Datum::Array(Arc::new(ir::Array {
            shape: vec![0; ty.rank()],
            elements: Elements::none(ty.element()),
        })),
    }
}

/// The children of a tuple or variant that are in use, each at its position. `None` if the value
/// is not of the type's kind.
fn children<'v>(value: &'v Value, ty: &Ty) -> Option<Vec<Option<&'v Value>>> {
    Some(match (value, ty) {
        (Value::Tuple(parts), Ty::Tuple(types)) if parts.len() == types.len() => {
            parts.iter().map(Some).collect()
        }
        (Value::Option(payload), Ty::Option(_)) => vec![payload.as_deref()],
        (Value::Left(payload), Ty::Either(_)) => vec![Some(payload), None],
        (Value::Right(payload), Ty::Either(_)) => vec![None, Some(payload)],
        _ => return None,
    })
}

/// Whether the array shows this axis: a 0 after a 0 does not.
fn shows(shape: &[usize], axis: usize) -> bool {
    shape[axis] != 0 || !shape[..axis].contains(&0)
}

/// Records each named size that the value shows.
fn note_sizes(value: &Value, annotation: Annotation, named: &mut [usize]) {
    if let Value::Array(array) = value {
        let shape = array.shape();
        for (&size, &length) in annotation.own().iter().zip(shape) {
            if let Size::Named(name) = size {
                named[name] = named[name].max(length);
            }
        }
        if annotation.ty.rank() > 0 && !annotation.element().sizes.is_empty() {
            for element in array.as_slice::<Value>().unwrap_or_default() {
                note_sizes(element, annotation.element(), named);
            }
        }
    } else if let Some(children) = children(value, annotation.ty) {
        for (child, annotation) in children.into_iter().zip(annotation.children()) {
            child.inspect(|child| note_sizes(child, annotation, named));
        }
    }
}

pub fn named_sizes(signature: &Signature, arguments: &[Value]) -> Vec<usize> {
    let mut named = vec![0; signature.size_names.len()];
    for (argument, (_, declared)) in arguments.iter().zip(&signature.params) {
        note_sizes(argument, declared.annotation(), &mut named);
    }
    for (size, length) in named.iter_mut().enumerate() {
        if let Some(&Value::I64(given)) = signature.parameter_for_size(size).map(|k| &arguments[k])
        {
            *length = usize::try_from(given).unwrap_or(0);
        }
    }
    named
}

/// A value that does not fit: the way to it from the parameter, and what is wrong there.
pub struct Misfit {
    path: String,
    problem: String,
}

impl Misfit {
    fn new(expected: &Ty, found: &Value) -> Self {
        let found = match (literal(found), found) {
            (Some(literal), _) => format!("a value of type `{}`", literal.scalar),
            (_, Value::Tuple(parts)) => format!("a tuple of {}", parts.len()),
            (_, Value::Array(array)) => format!("an array of rank {}", array.shape().len()),
            (_, Value::Option(_)) => "an `Option`".into(),
            _ => "an `Either`".into(),
        };
        Self {
            path: String::new(),
            problem: format!("expected `{expected}`, found {found}"),
        }
    }

    pub fn message(self, parameter: &str) -> String {
        let Self { path, problem } = self;
        format!("the argument `{parameter}{path}` does not fit: {problem}")
    }

    pub fn inside(mut self, step: String) -> Self {
        self.path.insert_str(0, &step);
        self
    }
}

#[inline]
pub fn require_count(signature: &Signature, found: usize) -> Result<()> {
    let (name, expected) = (&signature.name, signature.params.len());
    if expected != found {
        return Err(refusal(format!(
            "wrong number of arguments: `{name}` takes {expected}, but is given {found}"
        )));
    }
    Ok(())
}

/// The leaves of all the arguments. Sizes are checked by the function itself.
pub fn flatten(signature: &Signature, arguments: &[Value]) -> Result<Vec<Datum>> {
    require_count(signature, arguments.len())?;
    // Only an empty array asks for a named size.
    let sizes = LazyCell::new(|| named_sizes(signature, arguments));
    let named = |name: usize| sizes[name];
    let mut leaves = Vec::with_capacity(arguments.len());
    for (argument, (name, declared)) in arguments.iter().zip(&signature.params) {
        spread(argument, declared.annotation(), &named, &mut leaves)
            .map_err(|misfit| refusal(misfit.message(name)))?;
    }
    Ok(leaves)
}

/// As [`flatten`], with a list for each argument.
pub fn by_parameter(signature: &Signature, arguments: &[Value]) -> Result<Vec<Vec<Datum>>> {
    let mut leaves = flatten(signature, arguments)?.into_iter();
    let widths = signature.params.iter().map(|param| param.1.ty.width());
    Ok(widths.map(|n| leaves.by_ref().take(n).collect()).collect())
}

pub fn spread(
    value: &Value,
    annotation: Annotation,
    named: &dyn Fn(usize) -> usize,
    leaves: &mut Vec<Datum>,
) -> Result<(), Misfit> {
    let ty = annotation.ty;
    match (value, literal(value)) {
        (_, Some(literal)) if ty.as_scalar() == Some(literal.scalar) => {
            leaves.push(Datum::Scalar(literal))
        }
        (Value::Array(array), _) if array.shape().len() == ty.rank() => {
            spread_array(array, annotation, named, leaves)?
        }
        _ => {
            let children = children(value, ty).ok_or_else(|| Misfit::new(ty, value))?;
            if ty.own_leaves() == 1 {
                leaves.push(Datum::Scalar(
                    matches!(children.first(), Some(Some(_))).into(),
                ));
            }
            for (k, (child, annotation)) in
                children.into_iter().zip(annotation.children()).enumerate()
            {
                let step = || {
                    if let Ty::Tuple(_) = ty {
                        format!(".{k}")
                    } else {
                        String::new()
                    }
                };
                match child {
                    Some(child) => spread(child, annotation, named, leaves)
                        .map_err(|misfit| misfit.inside(step()))?,
                    None => leaves.extend(annotation.ty.leaf_types().into_iter().map(placeholder)),
                }
            }
        }
    }
    Ok(())
}

fn spread_array(
    array: &Array,
    annotation: Annotation,
    named: &dyn Fn(usize) -> usize,
    leaves: &mut Vec<Datum>,
) -> Result<(), Misfit> {
    let given = array.shape();
    let size = |(axis, &size): (usize, &Size)| match size {
        Size::Fixed(size) if !shows(given, axis) => size as usize,
        Size::Named(name) if !shows(given, axis) => named(name),
        _ => given[axis],
    };
    let shape = annotation.own().iter().enumerate().map(size);
    let element = annotation.element();
    let is_stored_as = |elements: &Elements, scalar| {
        discriminant(elements) == discriminant(&Elements::none(&ir::Type::Scalar(scalar)))
    };
    if let (Storage::Scalars(stored), Some(scalar)) = (&array.0, element.ty.as_scalar())
        && is_stored_as(&stored.elements, scalar)
        && shape.clone().eq(given.iter().copied())
    {
        leaves.push(Datum::Array(stored.clone()));
        return Ok(());
    }
    let mut columns: Vec<Elements> = element.ty.leaf_types().iter().map(Elements::none).collect();
    let mut row = Vec::new();
    for (offset, value) in array.values().enumerate() {
        spread(&value, element, named, &mut row)
            .map_err(|misfit| misfit.inside(format!("{:?}", indices(given, offset))))?;
        columns
            .iter_mut()
            .zip(row.drain(..))
            .for_each(|(column, datum)| push(column, datum));
    }
    let leaf = |elements| {
        Datum::Array(Arc::new(ir::Array {
            shape: shape.clone().collect(),
            elements,
        }))
    };
    leaves.extend(columns.into_iter().map(leaf));
    Ok(())
}

fn indices(shape: &[usize], mut offset: usize) -> Vec<usize> {
    let mut indices = shape.to_vec();
    for index in indices.iter_mut().rev() {
        (*index, offset) = (offset % *index, offset / *index);
    }
    indices
}

/// The value of a type, from exactly its leaves.
pub fn assemble(ty: &Ty, leaves: &[Datum]) -> Result<Value> {
    let mut rest = &leaves[ty.own_leaves()..];
    let mut children = ty.children().iter().map(|child| {
        let own;
        (own, rest) = rest.split_at(child.width());
        (child, own)
    });
    let mut payload = |k: usize| {
        let (ty, leaves) = children.nth(k).expect("the variant has this payload");
        assemble(ty, leaves).map(Box::new)
    };
    Ok(match (ty, &leaves[0]) {
        (Ty::Tuple(types), _) => {
            let mut parts = Vec::with_capacity(types.len());
            for (ty, leaves) in children {
                parts.push(assemble(ty, leaves)?);
            }
            Value::Tuple(parts)
        }
        (Ty::Option(_), Datum::Scalar(tag)) => {
            Value::Option(tag.is_true().then(|| payload(0)).transpose()?)
        }
        (Ty::Either(_), Datum::Scalar(tag)) if tag.is_true() => Value::Left(payload(0)?),
        (Ty::Either(_), _) => Value::Right(payload(1)?),
        (_, Datum::Scalar(literal)) => scalar_value(*literal),
        (_, Datum::Array(array)) if ty.element().as_scalar().is_some() => {
            Array(Storage::Scalars(array.clone())).into()
        }
        (_, Datum::Array(array)) => assemble_array(ty.element(), &array.shape, leaves)?.into(),
    })
}

fn assemble_array(element: &Ty, shape: &[usize], columns: &[Datum]) -> Result<Array> {
    let count = volume(shape).expect("the elements are in memory");
    let mut values = Vec::new();
    let refused = |_| {
        Error::new(
            ErrorKind::Limit,
            format!("memory refused for a result of {count} elements"),
        )
    };
    values.try_reserve_exact(count).map_err(refused)?;
    for offset in 0..count {
        let read = |column: &Datum| match column {
            Datum::Array(column) => column.elements.get(offset),
            Datum::Scalar(_) => unreachable!("an array's leaves are arrays"),
        };
        values.push(assemble(
            element,
            &columns.iter().map(read).collect::<Vec<_>>(),
        )?);
    }
    Ok(Value::array(shape.to_vec(), values))
}
