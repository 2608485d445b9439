//! What can be traced: the handles, and tuples and fixed arrays of them.

use std::fmt::Debug;

use super::{Data, Node, Scalar};
use crate::builder::Ty;

/// A value in a traced function: a [`Scalar`], an [`Array`](crate::Array) of rank 1 to 8, a
/// [`Maybe`](crate::Maybe) or a [`Choice`](crate::Choice); or a tuple of up to 12, a fixed array or
/// a [`record!`](crate::record) of values.
///
/// Any value can be a parameter, a result, an array's element or a loop's state.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a traced value",
    note = "a traced function takes handles: `Scalar` for `f64`, `Vector` for `&[f64]`, `Matrix`, \
            and tuples of them"
)]
pub trait Value: Copy + Debug + IntoValue<Value = Self> + 'static {
    /// What a compiled function returns for it: `f64` for a `Scalar`, a `Vec` at rank 1, a
    /// [`Tensor`](crate::Tensor) above that, and so on.
    type Data: Data<Traced = Self>;

    #[doc(hidden)]
    const LEAVES: usize;

    #[doc(hidden)]
    fn ty() -> Type;

    #[doc(hidden)]
    fn node(self) -> Node;

    #[doc(hidden)]
    fn from_node(node: Node) -> Self;
}

/// A [`Value`], or one with constants in it, such as `(0.0, x)`.
///
/// A bare number is an `f64` or an `i64`. Write the narrow types as `Scalar::from(1.0_f32)`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a traced value or a constant",
    note = "constants are `f64`, `i64` and `bool`; for the others use `Scalar::from`",
    note = "`array(items)` makes a value of a `Vec` of values, and `constant(&data)` of a slice"
)]
pub trait IntoValue {
    /// The value that it becomes.
    type Value: Value;

    /// Turns each constant into a handle.
    fn into_value(self) -> Self::Value;
}

/// The type of a [`Value`].
pub struct Type(pub(super) Ty);

impl Type {
    /// The tuple of these.
    pub fn tuple<const N: usize>(fields: [Self; N]) -> Self {
        Self(Ty::tuple(fields.map(|field| field.0)))
    }

    /// The leaves of a tuple whose fields have so many: the unit has one.
    pub const fn tuple_leaves(of_fields: usize) -> usize {
        if of_fields == 0 { 1 } else { of_fields }
    }
}

/// All but `Data` and `from_node` of `Value`, for a type with these fields.
#[doc(hidden)]
#[macro_export]
macro_rules! __value_fields {
    ($($field:tt: $traced:ty),*) => {
        const LEAVES: usize =
            $crate::__private::Type::tuple_leaves(0 $(+ <$traced as $crate::Value>::LEAVES)*);

        fn ty() -> $crate::__private::Type {
            $crate::__private::Type::tuple([$(<$traced as $crate::Value>::ty()),*])
        }

        fn node(self) -> $crate::__private::Node {
            $crate::__private::Node::tuple(&[$($crate::Value::node(self.$field)),*])
        }
    };
}

/// Calls a macro for each length of tuple, with each field's position and two type names.
macro_rules! for_tuples {
    ($each:ident) => {
        $crate::trace::value::for_tuples!($each []
            0 A0 H0 1 A1 H1 2 A2 H2 3 A3 H3 4 A4 H4 5 A5 H5
            6 A6 H6 7 A7 H7 8 A8 H8 9 A9 H9 10 A10 H10 11 A11 H11);
    };
    ($each:ident [$($field:tt $a:ident $b:ident)*]) => {
        $each!($($field $a $b),*);
    };
    ($each:ident [$($done:tt)*] $field:tt $a:ident $b:ident $($rest:tt)*) => {
        $crate::trace::value::for_tuples!($each [$($done)*]);
        $crate::trace::value::for_tuples!($each [$($done)* $field $a $b] $($rest)*);
    };
}
pub(crate) use for_tuples;

macro_rules! tuple {
    ($($field:tt $part:ident $_unused:ident),*) => {
        #[allow(clippy::unused_unit, reason = "the tuple of no fields")]
        impl<$($part: Value),*> Value for ($($part,)*) {
            type Data = ($($part::Data,)*);

            __value_fields!($($field: $part),*);

            fn from_node(node: Node) -> Self {
                let _fields = &mut node.fields();
                ($(_fields.take::<$part>(),)*)
            }
        }

        #[allow(clippy::unused_unit, reason = "the tuple of no fields")]
        impl<$($part: IntoValue),*> IntoValue for ($($part,)*) {
            type Value = ($($part::Value,)*);

            fn into_value(self) -> Self::Value {
                ($(self.$field.into_value(),)*)
            }
        }
    };
}

for_tuples!(tuple);

impl<V: Value, const N: usize> Value for [V; N] {
    type Data = [V::Data; N];

    const LEAVES: usize = Type::tuple_leaves(N * V::LEAVES);

    fn ty() -> Type {
        Type(Ty::tuple(vec![V::ty().0; N]))
    }

    fn node(self) -> Node {
        Node::tuple(&self.map(V::node))
    }

    fn from_node(node: Node) -> Self {
        let mut fields = node.fields();
        std::array::from_fn(|_| fields.take())
    }
}

impl<V: IntoValue, const N: usize> IntoValue for [V; N] {
    type Value = [V::Value; N];

    fn into_value(self) -> Self::Value {
        self.map(V::into_value)
    }
}

// With one float and one integer here, rustc knows a bare number's type before any closure's.
macro_rules! constants {
    ($($native:ty),*) => {$(
        impl IntoValue for $native {
            type Value = Scalar<$native>;

            fn into_value(self) -> Self::Value {
                self.into()
            }
        }
    )*};
}

constants!(f64, i64, bool);

/// For a struct of a node and a marker: `Copy` and `Debug`, or given its data and leaves, `Value`.
macro_rules! handle {
    ([$($generics:tt)*] $handle:ty) => {
        impl<$($generics)*> Clone for $handle {
            fn clone(&self) -> Self {
                *self
            }
        }

        impl<$($generics)*> Copy for $handle {}

        /// Shows the type alone: there is no number until the function is called.
        impl<$($generics)*> std::fmt::Debug for $handle {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                write!(f, "traced {}", Self::language_type())
            }
        }

        impl<$($generics)*> $handle {
            pub(super) fn wrap(node: $crate::trace::Node) -> Self {
                Self(node, std::marker::PhantomData)
            }
        }
    };
    ([$($generics:tt)*] $handle:ty, $data:ty, $leaves:expr) => {
        impl<$($generics)*> $crate::trace::Value for $handle {
            type Data = $data;

            const LEAVES: usize = $leaves;

            fn ty() -> $crate::trace::Type {
                $crate::trace::Type(Self::language_type())
            }

            fn node(self) -> $crate::trace::Node {
                self.0
            }

            fn from_node(node: $crate::trace::Node) -> Self {
                Self::wrap(node)
            }
        }

        impl<$($generics)*> $crate::trace::IntoValue for $handle {
            type Value = Self;

            fn into_value(self) -> Self {
                self
            }
        }
    };
}
pub(super) use handle;
