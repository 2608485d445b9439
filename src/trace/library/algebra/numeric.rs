//! What a user's operation takes and gives, and how its function sees that.

use std::slice::{Iter, IterMut};

use cotangent_runtime::kernel::Operand;

use crate::trace::{Array, Scalar, TensorView, Value, Vector};

/// What an [`Operation`](crate::Operation) can take or give: a scalar or an array of `f64` or
/// `i64`, or a tuple of 2 to 12 of these.
pub trait Numeric: Value {
    /// How the operation's function is given it: as a number, a slice, a [`TensorView`], or a tuple
    /// of those.
    type View<'a>;

    #[doc(hidden)]
    fn view<'a>(operands: &mut Iter<'a, Operand>) -> Self::View<'a>;

    #[doc(hidden)]
    fn store(data: &Self::Data, results: &mut IterMut<Operand>) -> Result<(), String>;
}

fn next<T>(leaves: &mut impl Iterator<Item = T>) -> T {
    leaves.next().expect("an operand for each leaf")
}

/// The next result, which must have the shape of what the function gave.
fn shaped<'a>(
    results: &mut IterMut<'a, Operand>,
    given: &[usize],
) -> Result<&'a mut Operand, String> {
    let result = next(results);
    match result.shape() {
        shape if shape == given => Ok(result),
        shape => Err(format!(
            "it gave an array of shape {given:?}, where the call expects {shape:?}"
        )),
    }
}

macro_rules! elements {
    ($($element:ty: $read:ident $write:ident;)*) => {$(
        impl Numeric for Scalar<$element> {
            type View<'a> = $element;

            fn view(operands: &mut Iter<Operand>) -> $element {
                next(operands).$read()[0]
            }

            fn store(data: &$element, results: &mut IterMut<Operand>) -> Result<(), String> {
                next(results).$write()[0] = *data;
                Ok(())
            }
        }

        impl Numeric for Vector<$element> {
            type View<'a> = &'a [$element];

            fn view<'a>(operands: &mut Iter<'a, Operand>) -> Self::View<'a> {
                next(operands).$read()
            }

            fn store(data: &Self::Data, results: &mut IterMut<Operand>) -> Result<(), String> {
                shaped(results, &[data.len()])?.$write().copy_from_slice(data);
                Ok(())
            }
        }

        elements!(@ranks $element: $read $write, 2 3 4 5 6 7 8);
    )*};
    (@ranks $element:ty: $read:ident $write:ident, $($rank:literal)*) => {$(
        impl Numeric for Array<Scalar<$element>, $rank> {
            type View<'a> = TensorView<'a, $element, $rank>;

            fn view<'a>(operands: &mut Iter<'a, Operand>) -> Self::View<'a> {
                let operand = next(operands);
                let shape = std::array::from_fn(|axis| operand.shape()[axis]);
                TensorView::new(shape, operand.$read()).expect("an operand fills its shape")
            }

            fn store(data: &Self::Data, results: &mut IterMut<Operand>) -> Result<(), String> {
                shaped(results, &data.shape())?.$write().copy_from_slice(data.as_slice());
                Ok(())
            }
        }
    )*};
}

elements! {
    f64: floats floats_mut;
    i64: ints ints_mut;
}

macro_rules! tuple {
    () => {};
    ($field:tt $part:ident $_unused:ident) => {};
    ($($field:tt $part:ident $_unused:ident),*) => {
        impl<$($part: Numeric),*> Numeric for ($($part,)*) {
            type View<'a> = ($($part::View<'a>,)*);

            fn view<'a>(operands: &mut Iter<'a, Operand>) -> Self::View<'a> {
                ($($part::view(operands),)*)
            }

            fn store(data: &Self::Data, results: &mut IterMut<Operand>) -> Result<(), String> {
                $($part::store(&data.$field, results)?;)*
                Ok(())
            }
        }
    };
}

crate::trace::value::for_tuples!(tuple);
