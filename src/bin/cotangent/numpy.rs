//! Reads a value of a known type from NumPy's `.npy` format.
//!
//! Any real dtype serves, provided that every element converts to the wanted type exactly.

use std::io::{self, Read};

use cotangent::model::{Array, Element, Type, Value};
use npyz::half::f16;
use npyz::{DType, Deserialize, NpyFile, Order, TypeChar};

use crate::Result;

#[derive(Clone, Copy)]
enum Number {
    Integer(i128),
    Float(f64),
}

type Numbers<'a> = Box<dyn Iterator<Item = io::Result<Number>> + 'a>;

impl Number {
    fn double(self) -> Option<f64> {
        match self {
            Self::Float(value) => Some(value),
            Self::Integer(value) => Some(value as f64).filter(|&float| float as i128 == value),
        }
    }

    fn single(self) -> Option<f32> {
        let wide = self.double()?;
        Some(wide as f32).filter(|&narrow| f64::from(narrow) == wide || wide.is_nan())
    }

    fn integer<T: TryFrom<i128>>(self) -> Option<T> {
        match self {
            Self::Integer(value) => value.try_into().ok(),
            Self::Float(value) if value.fract() == 0.0 => (value as i128).try_into().ok(),
            Self::Float(_) => None,
        }
    }

    fn boolean(self) -> Option<bool> {
        self.integer::<u8>()
            .filter(|&value| value <= 1)
            .map(|value| value == 1)
    }
}

impl std::fmt::Display for Number {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Integer(value) => write!(f, "{value}"),
            Self::Float(value) => write!(f, "{value:?}"),
        }
    }
}

fn integers<'a, T: Deserialize + Into<i128> + 'a>(
    file: NpyFile<impl Read + 'a>,
) -> Result<Numbers<'a>> {
    Ok(Box::new(
        file.data::<T>()?.map(|x| Ok(Number::Integer(x?.into()))),
    ))
}

fn floats<'a, T: Deserialize + Into<f64> + 'a>(
    file: NpyFile<impl Read + 'a>,
) -> Result<Numbers<'a>> {
    Ok(Box::new(
        file.data::<T>()?.map(|x| Ok(Number::Float(x?.into()))),
    ))
}

fn numbers<'a>(file: NpyFile<impl Read + 'a>) -> Result<Numbers<'a>> {
    let kind = match file.dtype() {
        DType::Plain(plain) => Some((plain.type_char(), plain.size_field())),
        _ => None,
    };
    match kind {
        Some((TypeChar::Bool, 1)) => integers::<bool>(file),
        Some((TypeChar::Int, 1)) => integers::<i8>(file),
        Some((TypeChar::Int, 2)) => integers::<i16>(file),
        Some((TypeChar::Int, 4)) => integers::<i32>(file),
        Some((TypeChar::Int, 8)) => integers::<i64>(file),
        Some((TypeChar::Uint, 1)) => integers::<u8>(file),
        Some((TypeChar::Uint, 2)) => integers::<u16>(file),
        Some((TypeChar::Uint, 4)) => integers::<u32>(file),
        Some((TypeChar::Uint, 8)) => integers::<u64>(file),
        Some((TypeChar::Float, 2)) => floats::<f16>(file),
        Some((TypeChar::Float, 4)) => floats::<f32>(file),
        Some((TypeChar::Float, 8)) => floats::<f64>(file),
        _ => Err(format!(
            "the dtype {} is not bool, an integer, or a float of up to 64 bits",
            file.dtype().descr()
        )
        .into()),
    }
}

/// The scalar at the bottom of a type's arrays and options, and the number of axes above it.
fn innermost(ty: &Type) -> (&Type, usize) {
    match ty {
        Type::Option(payload) => innermost(payload),
        Type::Array(element, rank) => {
            let (scalar, below) = innermost(element);
            (scalar, rank + below)
        }
        _ => (ty, 0),
    }
}

pub fn read(name: &str, ty: &Type, reader: impl Read) -> Result<Value> {
    let file = NpyFile::new(reader).map_err(|cause| format!("not a valid .npy file: {cause}"))?;
    let shape = file
        .shape()
        .iter()
        .map(|&size| usize::try_from(size))
        .collect::<std::result::Result<Vec<_>, _>>()?;
    let (scalar, rank) = innermost(ty);
    if shape.len() != rank {
        return Err(format!(
            "expected `{ty}`, of rank {rank}, found rank {} with the shape {shape:?}",
            shape.len()
        )
        .into());
    }
    if shape
        .iter()
        .try_fold(1usize, |count, &size| count.checked_mul(size.max(1)))
        .is_none()
    {
        return Err(format!("the shape {shape:?} is too large").into());
    }
    let stored = Stored {
        name,
        ty,
        order: file.order(),
        shape,
        numbers: numbers(file)?,
    };
    match scalar {
        Type::F64 => stored.convert(Number::double),
        Type::F32 => stored.convert(Number::single),
        Type::I64 => stored.convert(Number::integer::<i64>),
        Type::I32 => stored.convert(Number::integer::<i32>),
        Type::Bool => stored.convert(Number::boolean),
        _ => Err(format!("a NumPy array cannot hold `{ty}`: use JSON").into()),
    }
}

struct Stored<'a> {
    name: &'a str,
    ty: &'a Type,
    order: Order,
    shape: Vec<usize>,
    numbers: Numbers<'a>,
}

/// The indices of the element at an offset.
fn indices(shape: &[usize], order: Order, mut offset: usize) -> Vec<usize> {
    let mut indices = shape.to_vec();
    let split = |index: &mut usize| (*index, offset) = (offset % *index, offset / *index);
    match order {
        Order::C => indices.iter_mut().rev().for_each(split),
        Order::Fortran => indices.iter_mut().for_each(split),
    }
    indices
}

impl Stored<'_> {
    fn convert<T: Element + Copy + Into<Value>>(
        self,
        exactly: fn(Number) -> Option<T>,
    ) -> Result<Value> {
        let Self {
            name,
            ty,
            order,
            shape,
            numbers,
        } = self;
        let mut elements = Vec::new();
        for number in numbers {
            let number = number
                .map_err(|cause| format!("the .npy data is cut short or damaged: {cause}"))?;
            elements.push(exactly(number).ok_or_else(|| {
                let (at, scalar) = (indices(&shape, order, elements.len()), innermost(ty).0);
                let at = if at.is_empty() { String::new() } else { format!("at `{name}{at:?}`, ") };
                format!("{at}{number} does not convert to `{scalar}` without loss; use `astype` if that is meant")
            })?);
        }
        if order == Order::Fortran {
            let stored_at = |offset| {
                let at = indices(&shape, Order::C, offset).into_iter().zip(&shape);
                at.rev()
                    .fold(0, |stored, (index, size)| stored * size + index)
            };
            elements = (0..elements.len())
                .map(|offset| elements[stored_at(offset)])
                .collect();
        }
        nest(ty, &shape, &elements)
    }
}

/// A value of the type from row-major elements, whose shape has the axes of all its arrays.
fn nest<T: Element + Copy + Into<Value>>(
    ty: &Type,
    shape: &[usize],
    elements: &[T],
) -> Result<Value> {
    Ok(match ty {
        Type::Option(payload) => Value::Option(Some(nest(payload, shape, elements)?.into())),
        Type::Array(element, rank) if matches!(**element, Type::Array(..) | Type::Option(_)) => {
            let (outer, inner) = shape.split_at(*rank);
            let (count, length): (usize, usize) = (outer.iter().product(), inner.iter().product());
            let mut rows = Vec::new();
            rows.try_reserve_exact(count)?;
            for row in 0..count {
                rows.push(nest(element, inner, &elements[row * length..][..length])?);
            }
            Array::new(outer, rows)?.into()
        }
        Type::Array(..) => Array::new(shape, elements.to_vec())?.into(),
        _ => elements[0].into(),
    })
}
