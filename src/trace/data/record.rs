//! A user's struct of named parameters.

/// Declares a struct that can be an argument or a result, and its traced form.
///
/// The name after `=>` becomes a `Copy` struct with the same fields, each of its
/// [`Data::Traced`](crate::Data::Traced) type. A gradient with respect to it comes back as the
/// first struct. Attributes apply to the first struct alone. Records may hold records.
///
/// ```
/// use cotangent::prelude::*;
///
/// record! {
///     #[derive(Debug, PartialEq)]
///     struct Line => TracedLine {
///         weights: Vec<f64>,
///         bias: f64,
///     }
/// }
///
/// let predict = trace(|line: TracedLine, x: Vector| line.weights.dot(x) + line.bias)?;
/// let slope = predict.wrt(|(line, _)| line).grad().compile()?;
///
/// let line = Line { weights: vec![1.0, 2.0], bias: 0.5 };
/// let gradient = slope.call((&line, [3.0, 4.0]))?;
/// assert_eq!(gradient, Line { weights: vec![3.0, 4.0], bias: 1.0 });
/// # Ok::<(), cotangent::Error>(())
/// ```
#[macro_export]
macro_rules! record {
    ($(
        $(#[$attribute:meta])*
        $visibility:vis struct $name:ident => $traced:ident {
            $($(#[$field_attribute:meta])* $field_visibility:vis $field:ident: $ty:ty),+ $(,)?
        }
    )+) => {$(
        $(#[$attribute])*
        $visibility struct $name {
            $($(#[$field_attribute])* $field_visibility $field: $ty,)+
        }

        #[doc = ::core::concat!("[`", ::core::stringify!($name), "`] in a traced function.")]
        #[derive(Clone, Copy, Debug)]
        $visibility struct $traced {
            $(
                #[doc = ::core::concat!("The traced `", ::core::stringify!($field), "`.")]
                $field_visibility $field: <$ty as $crate::Data>::Traced,
            )+
        }

        $crate::__record_impls!($name => $traced { $($field: $ty),+ });
    )+};
}

/// The traits of a record and of its traced form.
#[doc(hidden)]
#[macro_export]
macro_rules! __record_impls {
    ($name:ident => $traced:ident { $($field:tt: $ty:ty),+ }) => {
        impl $crate::IntoValue for $traced {
            type Value = Self;

            fn into_value(self) -> Self {
                self
            }
        }

        impl $crate::Value for $traced {
            type Data = $name;

            $crate::__value_fields!($($field: <$ty as $crate::Data>::Traced),+);

            fn from_node(node: $crate::__private::Node) -> Self {
                let mut fields = node.fields();
                Self { $($field: fields.take(),)+ }
            }
        }

        impl $crate::Data for $name {
            type Traced = $traced;

            fn blank() -> Self {
                Self { $($field: $crate::Data::blank(),)+ }
            }
        }

        impl $crate::__private::Summable for $name {
            $crate::__summable_fields!($($field),+);

            fn zeros(extents: &mut $crate::__private::Extents) -> Self {
                Self { $($field: $crate::__private::Summable::zeros(extents),)+ }
            }
        }

        impl $crate::Input<$traced> for $name {
            $crate::__input_fields!($($field: <$ty as $crate::Data>::Traced),+);
        }

        impl $crate::Output<$traced> for $name {
            $crate::__output_fields!($($field: <$ty as $crate::Data>::Traced),+);
        }

        // A bound with `for` is checked where it is used, so a field may be outside the subset.
        #[allow(private_bounds)]
        impl $crate::__private::plain::Plain for $name
        where
            $(for<'any> $ty: $crate::__private::plain::Plain,)+
        {
            type Traced = $traced;

            fn plain_type() -> $crate::__private::plain::Type {
                $crate::__private::plain::Type::tuple(
                    &[$(::core::stringify!($field)),+],
                    [$(<$ty as $crate::__private::plain::Plain>::plain_type()),+],
                )
            }

            fn constant(&self) -> $crate::__private::plain::Constant {
                $crate::__private::plain::Constant::Parts(::std::vec![
                    $($crate::__private::plain::Plain::constant(&self.$field)),+
                ])
            }
        }
    };
}
