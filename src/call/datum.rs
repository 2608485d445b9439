//! Between the interpreter's values and the layout of native code.

use std::sync::Arc;

use super::place::stride;
use super::scratch::{Scratch, refused};
use super::view::Kind;
use super::{Executable, OutputBuffers, Place, Primitive, View, Workspace};
use crate::Result;
use crate::ir::{Array, Datum, Elements, Literal, Scalar, Type};

/// Evaluates `$body` with `$native` as the Rust type of a scalar.
macro_rules! with_native {
    ($scalar:expr, $native:ident => $body:expr) => {
        with_native!($scalar, $native => $body, F64 f64, F32 f32, I64 i64, I32 i32, Bool bool)
    };
    ($scalar:expr, $native:ident => $body:expr, $($variant:ident $ty:ty),*) => {
        match $scalar {
            $(Scalar::$variant => {
                type $native = $ty;
                $body
            })*
        }
    };
}

impl Executable {
    /// Calls a function of a vector, which gives a float and a vector. It allocates nothing, since
    /// a solver calls it millions of times.
    pub fn call_gradient(
        &self,
        workspace: &mut Workspace,
        position: &[f64],
        gradient: &mut [f64],
    ) -> Result<f64> {
        let mut results = (0.0, gradient);
        self.call(
            workspace,
            1,
            |_, place| place.borrow(&[position.len()], position),
            &mut results,
            |(_, gradient), buffers| buffers.lend(1, gradient),
            |(value, gradient), reader| {
                *value = reader.leaf()?.scalar()?;
                reader.skip(1).leaf()?.copy_to(gradient)
            },
        )?;
        Ok(results.0)
    }
}

/// A copy of the leaves of these types, which `write` gives one by one.
pub fn collect<'a>(
    types: &[Type],
    write: impl Fn(usize, Place<'a, '_>) -> Result<()>,
) -> Result<Vec<Datum>> {
    let mut scratch = Scratch::default();
    let leaf = |(leaf, ty)| {
        scratch.clear();
        let mut words = vec![0_u64; stride(ty).div_ceil(8)];
        let memory = words.as_mut_ptr().cast();
        // SAFETY: the words are as many as the type takes. What they point at is borrowed for `'a`
        // or in the scratch memory, and is read before either is let go.
        unsafe {
            write(leaf, Place::new(ty, memory, false, 0, &mut scratch))?;
            read(View::new(ty, memory, Kind::Whole))
        }
    };
    types.iter().enumerate().map(leaf).collect()
}

pub fn write<'a>(datum: &'a Datum, place: Place<'a, '_>) -> Result<()> {
    match datum {
        Datum::Scalar(literal) => write_scalar(*literal, place),
        Datum::Array(array) => write_array(array, place),
    }
}

#[inline]
pub fn write_scalar(literal: Literal, place: Place) -> Result<()> {
    with_native!(literal.scalar, T => place.scalar(T::from_word(literal.bits)))
}

fn write_array<'a>(array: &'a Array, place: Place<'a, '_>) -> Result<()> {
    let shape = &array.shape;
    match &array.elements {
        Elements::F64(elements) => place.borrow(shape, elements),
        Elements::F32(elements) => place.borrow(shape, elements),
        Elements::I64(elements) => place.borrow(shape, elements),
        Elements::I32(elements) => place.borrow(shape, elements),
        Elements::Bool(elements) => place.borrow(shape, elements),
        Elements::Arrays(rows) => place.gather(shape, rows.iter(), |row, to| write_array(row, to)),
    }
}

pub fn read(view: View) -> Result<Datum> {
    Ok(match view.ty() {
        Type::Scalar(_) => Datum::Scalar(read_scalar(view)?),
        _ => Datum::Array(read_array(view)?),
    })
}

#[inline(always)]
pub fn read_scalar(view: View) -> Result<Literal> {
    Ok(with_native!(view.ty().scalar(), T => view.scalar::<T>()?.into()))
}

/// Lends an array's buffer for a leaf of the result.
#[inline]
pub fn lend<'o>(array: &'o mut Array, leaf: usize, buffers: &mut OutputBuffers<'o, '_>) {
    match &mut array.elements {
        Elements::F64(elements) => buffers.lend(leaf, elements),
        Elements::F32(elements) => buffers.lend(leaf, elements),
        Elements::I64(elements) => buffers.lend(leaf, elements),
        Elements::I32(elements) => buffers.lend(leaf, elements),
        Elements::Bool(_) | Elements::Arrays(_) => {}
    }
}

/// Whether the result was built in this array, and has its shape.
#[inline]
pub fn is_delivered(view: View, array: &Array) -> bool {
    let is_there = match &array.elements {
        Elements::F64(elements) => view.is_delivered_to(elements),
        Elements::F32(elements) => view.is_delivered_to(elements),
        Elements::I64(elements) => view.is_delivered_to(elements),
        Elements::I32(elements) => view.is_delivered_to(elements),
        Elements::Bool(_) | Elements::Arrays(_) => false,
    };
    is_there && array.shape.iter().eq(view.shape())
}

/// Overwrites an array, in its own buffer if that is of the right type.
#[inline]
pub fn read_over(view: View, array: &mut Array) -> Result<()> {
    match (view.ty().element(), &mut array.elements) {
        (Type::Scalar(Scalar::F64), Elements::F64(elements)) => overwrite(view, elements)?,
        (Type::Scalar(Scalar::F32), Elements::F32(elements)) => overwrite(view, elements)?,
        (Type::Scalar(Scalar::I64), Elements::I64(elements)) => overwrite(view, elements)?,
        (Type::Scalar(Scalar::I32), Elements::I32(elements)) => overwrite(view, elements)?,
        (Type::Scalar(Scalar::Bool), Elements::Bool(elements)) => overwrite(view, elements)?,
        _ => *array = Arc::unwrap_or_clone(read_array(view)?),
    }
    if !array.shape.iter().eq(view.shape()) {
        array.shape = view.shape().to_vec();
    }
    Ok(())
}

#[inline]
fn overwrite<T: Primitive>(view: View, elements: &mut Vec<T>) -> Result<()> {
    resize(elements, view.count(), T::default)?;
    view.copy_to(elements)
}

pub fn read_array(view: View) -> Result<Arc<Array>> {
    let elements = match view.ty().element() {
        Type::Scalar(scalar) => with_native!(scalar, T => read_scalars::<T>(view)?),
        _ => {
            let rows = (0..view.count()).map(|offset| read_array(view.element(offset)?));
            Elements::Arrays(rows.collect::<Result<_>>()?)
        }
    };
    let shape = view.shape().to_vec();
    Ok(Arc::new(Array { shape, elements }))
}

fn read_scalars<T: Primitive>(view: View) -> Result<Elements> {
    let mut elements = Vec::new();
    overwrite(view, &mut elements)?;
    Ok(T::elements(elements))
}

/// `Vec::resize_with`, with an error where memory is refused.
#[inline]
pub fn resize<T>(list: &mut Vec<T>, count: usize, blank: impl FnMut() -> T) -> Result<()> {
    if count != list.len() {
        let more = count.saturating_sub(list.len());
        list.try_reserve_exact(more).map_err(|_| refused(count))?;
        cotangent_runtime::advise_huge_pages(list.spare_capacity_mut());
        list.resize_with(count, blank);
    }
    Ok(())
}
